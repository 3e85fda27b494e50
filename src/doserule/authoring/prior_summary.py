"""`doserule prior`: what a rule's model says of each dose before the trial's first patient."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from doserule.core.errors import Finding, Place, refusal
from doserule.core.files import PathLike
from doserule.core.values import FALSE, flagged
from doserule.core.words import counted
from doserule.evidence import Evidence, gather
from doserule.inference.fitting import can_calculate, is_sampled, model_curve
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.language.tree import NEXT_DOSE, quote
from doserule.records.characteristics import SourceFile
from doserule.records.prior_result import Prior, Start
from doserule.records.trace import DrugAmounts
from doserule.rule import Rule, as_rule
from doserule.rule.binding import with_fitted
from doserule.rule.conclusion import conclusions_of, evaluation_of
from doserule.rule.curves import curve_record
from doserule.rule.provenance import plugins_of, versions
from doserule.rule.run_keywords import options_of
from doserule.rule.stability import verdict
from doserule.rule.start import ZERO_AT_FIRST, starting_decision
from doserule.rule.table_findings import model_findings
from doserule.rule.tracing import finding_record
from doserule.simulation.trial_so_far import nothing_borrowed
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.table import Column, Table

_MEDIAN = "median(tox)"


def prior(
    rule: Rule | PathLike,
    *,
    guesses: Any = None,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    add_doses: Iterable[float | str] = (),
) -> Prior:
    """Each dose's DLT rate under the prior, and whether the starting dose is admissible.

    With `data`, it is the prior after the patients that the rule borrows. With `guesses`, a table of
    quantiles of the rate at two or more doses, it is the BLRM prior that comes nearest to them.
    """
    options = options_of(ignore, where, sheet, add_doses)
    rule = as_rule(rule).with_doses(options.add_doses)
    program, doses, place = rule.program, rule.program.doses, Place(rule.program.source.name)
    if doses is None:
        raise refusal("this rule does not state its doses", place, "list them, as in `doses 10, 20, 40 mg;`")
    evidence = Evidence(doses, {})
    if data is not None:
        if program.groups is None:
            advice = "to borrow, add `group … borrows from …`; for the posterior, use `run`"
            raise refusal("this rule borrows no patients, so no data can change its prior", place, advice)
        evidence = gather(
            rule.needs, data=data, columns=columns, ignore=options.ignore, where=options.where, sheet=sheet
        )
    elif columns or options.ignore or options.where or sheet:
        raise refusal("these options say how to read --data, and there is none", advice="give --data")

    fit, findings = None, [*evidence.findings, *_own_patients(evidence.course)]
    findings += nothing_borrowed(program, has_data=data is not None)
    if guesses is not None:
        from doserule.authoring.prior_fit import fitted_to_guesses, unmet_guesses

        program, fit = fitted_to_guesses(program, doses, guesses)
        findings += unmet_guesses(fit, doses)
    if program.model is None or not program.model.settings.can_fit:
        advice = "add `model blrm(reference = …, prior = …)`, or fit a prior with --guesses"
        raise refusal("this rule has no model of `tox` with a prior", place, advice)

    course = Course(borrowed=evidence.course.borrowed if evidence.course else ())
    tox = tree.Name(program.model.span, "tox", "draws", program.model.events)
    median = tree.Posterior(program.model.span, "median", tox, 0.5, _MEDIAN)
    starting = _starting(program, doses)
    uses = columns_read(starting.clause_expressions()).values()
    nodes = [median, *(use for use in uses if isinstance(use, tree.Posterior))]
    nobody = dict.fromkeys(ZERO_AT_FIRST, Column(np.zeros(len(doses.labels)), "data"))
    table = with_fitted(program, Table(doses, nobody), course, nodes)
    start, ruled_out = _admissibility(starting, table)
    findings += [*table.findings, *model_findings(program, doses)]
    return Prior(
        versions=versions(),
        plugins=list(plugins_of(program)),
        rule=rule.record,
        model=program.model.settings.wording(),
        unit=doses.unit,
        dose_order=doses.order,
        drugs=[DrugAmounts(**drug._asdict()) for drug in doses.drugs],
        curve=curve_record(program, doses, table.curve or model_curve(program, doses, course)),
        medians=table.columns[_MEDIAN].values.tolist(),
        is_sampled=is_sampled(program, [median]),
        ruled_out=ruled_out,
        start=start,
        data_file=next((SourceFile(name=one.name, sha256=one.sha256) for one in evidence.inputs), None),
        borrowed=sum(patients.n + len(patients.followup) for patients in course.borrowed),
        fit=fit,
        findings=list(map(finding_record, findings)),
    )


def _own_patients(course: Course | None) -> list[Finding]:
    if course is None or not course.enrolled:
        return []
    message = f"the prior leaves out the {counted(course.enrolled, 'patient')} of the rule's own group"
    return [Finding("own-patients-left-out", message, advice="`run` gives the posterior")]


def _starting(program: tree.Program, doses: Doses) -> tree.Program:
    """The decision that places the first cohort, with those limits on toxicity that the model settles."""
    first = next((one for one in program.decisions if one.name == NEXT_DOSE), program.decisions[0])
    start, span = (program.trial.start, program.trial.start_span) if program.trial else (0, first.span)
    decision = starting_decision(first, doses, start, span)

    def can_settle(clause: tree.Clause) -> bool:
        uses = [use for name, use in columns_read([clause.condition]).items() if name not in ZERO_AT_FIRST]
        return all(isinstance(use, tree.Posterior) and can_calculate(program, use) for use in uses)

    return program._replace(
        decisions=(decision._replace(admissible=tuple(filter(can_settle, decision.admissible))),)
    )


def _admissibility(starting: tree.Program, table: Table) -> tuple[Start, dict[str, str]]:
    (decision,), labels = starting.decisions, table.doses.labels
    evaluation = evaluation_of(starting, table)
    ruled_out: dict[str, str] = {}
    for clause in decision.admissible:
        for dose in flagged(evaluation.evaluate.per_dose(clause.condition) == FALSE):
            ruled_out.setdefault(labels[dose], quote(starting.source, clause.span))
    outcomes, assessment = conclusions_of(starting, evaluation)[decision.name][:2]
    changed = sum(share for _, share in assessment.alternatives)
    is_settled = bool(decision.admissible) and not outcomes.undecided[0]
    start = Start(
        dose=labels[starting.trial.start if starting.trial else 0],
        stated=starting.trial is not None,
        admissible=bool(outcomes.selected.any()) if is_settled else None,
        close=verdict(changed, bool(assessment.distrusted), False) == "unstable",
    )
    return start, ruled_out
