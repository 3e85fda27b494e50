"""One table through the evaluator, to a trace."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from doserule.core.alert_codes import bears_on_safety
from doserule.core.errors import Finding
from doserule.core.installation import code_digest, platform_name
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import plain
from doserule.evidence.supplied import Evidence
from doserule.inference.fitting import prior_conflict
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.language.reads import columns_read, says_how_to_treat_pending
from doserule.language.tree import quote
from doserule.records import trace as records
from doserule.records.decision import Value
from doserule.rule.alerts import with_current
from doserule.rule.binding import computable_definitions, types_of
from doserule.rule.conclusion import Conclusion, Evaluation, conclusions_of, evaluation_of, with_alerts
from doserule.rule.curves import curve_record
from doserule.rule.earlier_meetings import departure_findings, earlier_advice
from doserule.rule.evidence_alerts import with_evidence_alerts
from doserule.rule.following import following_trial
from doserule.rule.pending import conclusions_across_ways, uncounted_pending
from doserule.rule.provenance import Provenance, plugins_of, versions
from doserule.rule.recorder import Recorder, column_behind
from doserule.rule.stability import distrusting_thin_summary
from doserule.rule.start import starting_program
from doserule.rule.table_findings import findings_of, model_findings
from doserule.rule.tipping import tipping_points
from doserule.rule.trial_records import trial_record
from doserule.trial.columns import COUNT_COLUMNS
from doserule.trial.course import Course
from doserule.trial.table import Table


def trace_of(
    program: tree.Program,
    rule: records.RuleFile,
    table: Table,
    evidence: Evidence,
    provenance: Provenance,
    findings: Iterable[Finding],
    *,
    follows_trial: bool = True,
) -> records.Trace:
    """`findings` are those of the rule and of the evidence. Those of the table are added here.

    A trace of format 1 was made without `follows_trial`.
    """
    if follows_trial:
        table = with_current(program, distrusting_thin_summary(table), evidence.course)
    is_new = follows_trial and table.enrolled(evidence.course) == 0
    acting = starting_program(program) if is_new else program
    columns = table.batch()
    types = types_of(acting, table.doses, columns)
    evaluation = evaluation_of(acting, table)
    conclusions, found = _concluded(acting, evaluation, evidence.course, provenance.effort, follows_trial)

    trial = None
    if evidence.course is not None:
        advice = earlier_advice(program, table, evidence.course, provenance.options.add_doses)
        trial = trial_record(table.doses, evidence.course, evidence.account, advice)
        found += departure_findings(table.doses, evidence.course, advice)

    recorder = Recorder(evaluation.evaluate, types, program.waivers)
    tipping = tipping_points(acting, columns, evaluation.evaluate, evaluation.decided)
    decisions = []
    for one in acting.decisions:
        conclusion = conclusions[one.name]
        points = tipping[one.name] if conclusion.settled_by in ("clauses", "start") else []
        decisions.append(recorder.decision(one, evaluation.decided[one.name], conclusion, points))

    used = {"overdose", *COUNT_COLUMNS, *columns_read(program.expressions(), table.columns)}
    if evidence.course and evidence.course.pending:
        used.add("pending")
    values = {name: plain(column.values) for name, column in table.columns.items() if name in used}
    values |= {one.name: recorder.values(one) for one in computable_definitions(program, table.columns)}
    return records.Trace(
        format=records.FORMAT,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        versions=versions(),
        plugins=list(plugins_of(program)),
        rule=rule,
        inputs=list(provenance.inputs),
        headers=dict(provenance.headers),
        unit=table.doses.unit,
        dose_order=table.doses.order,
        columns=[_column(program, table, name) for name in values],
        table=_rows(table, values),
        conditions=recorder.conditions,
        decisions=decisions,
        findings=[finding_record(one) for one in dict.fromkeys((*findings, *table.findings, *found))],
        drugs=[records.DrugAmounts(**drug._asdict()) for drug in table.doses.drugs],
        options=provenance.options,
        trial=trial,
        curve=curve_record(program, table.doses, table.curve) if table.curve else None,
        cutoff=provenance.cutoff,
        effort=provenance.effort,
        platform=platform_name(),
        code_digest=code_digest(),
    )


def _concluded(
    program: tree.Program, evaluation: Evaluation, course: Course | None, effort: int, follows_trial: bool
) -> tuple[dict[str, Conclusion], list[Finding]]:
    table = evaluation.table
    if course and course.pending and not says_how_to_treat_pending(program):
        conclusions, findings = conclusions_across_ways(program, table, course, effort)
    else:
        conclusions, findings = with_alerts(program, evaluation, conclusions_of(program, evaluation)), []
        if course and course.pending:
            findings += uncounted_pending(program, course, conclusions)
    if program.trial and follows_trial:
        conclusions = following_trial(program.trial, evaluation, conclusions, table.enrolled(course))
    of_models = model_findings(program, table.doses)
    conclusions = with_evidence_alerts(program, evaluation, conclusions, of_models)
    findings += [*findings_of(program, table, conclusions), *of_models]
    if course and any(column.origin == "model" for column in table.columns.values()):
        findings += prior_conflict(program, table.doses, course)
    return conclusions, findings


def finding_record(finding: Finding) -> records.Finding:
    message = f"{finding.message}; {finding.advice}" if finding.advice else finding.message
    line = finding.place.line if finding.place and finding.place.column else None
    return records.Finding(
        code=finding.code, message=message, line=line, safety=bears_on_safety(finding.code)
    )


def _column(program: tree.Program, table: Table, name: str) -> records.ColumnSource:
    definition = program.definitions.get(name)
    behind = column_behind(definition) if definition else None
    return records.ColumnSource(
        name=name,
        origin=table.columns[name].origin if name in table.columns else "rule",
        definition=quote(program.source, definition.body.span) if definition else None,
        probability=is_probability(definition) if definition else name in PROBABILITIES,
        same_as=None if behind == name else behind,
    )


def _rows(table: Table, values: Mapping[str, list[Value]]) -> list[Any]:
    """As the fields of each `records.Row`, which the trace validates all together."""
    rows: list[dict[str, Any]] = [
        {"dose": dose, "values": {}, "mcse": {}, "ess": {}, "draws": {}, "error": {}, "rounding": {}}
        for dose in table.doses.labels
    ]
    for field, name, cells in _figures(table, values):
        for row, cell in zip(rows, cells, strict=True):
            row[field][name] = cell
    return rows


def _figures(table: Table, values: Mapping[str, list[Value]]) -> Iterator[tuple[str, str, list[Value]]]:
    """Each field of a row, for each column that has it."""
    for name, cells in values.items():
        yield "values", name, cells
    for name, column in table.columns.items():
        for field in ("mcse", "ess", "draws", "error", "rounding"):
            if name in values and (figures := getattr(column, field)) is not None:
                yield field, name, plain(figures)
