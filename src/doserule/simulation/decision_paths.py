"""`paths`: the rule's decision after every outcome of the next cohorts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from doserule.core.errors import DoseRuleError, refusal
from doserule.core.limits import PATIENTS
from doserule.core.values import Values
from doserule.evidence import Evidence, gather
from doserule.language import tree
from doserule.language.queries import thresholds, unaliased
from doserule.records.characteristics import Cohort, Path, Paths, SourceFile
from doserule.rule import Rule
from doserule.rule.recorder import outcome_record
from doserule.simulation import budget
from doserule.simulation.design import Design
from doserule.simulation.states import States
from doserule.simulation.steps import GOES_ON, Steps, columns_of, steps_of, stop_reason
from doserule.simulation.undecided_examples import Causes
from doserule.trial.columns import COHORT_COLUMNS

DEFAULT_COHORTS = 2


def paths(
    rule: Rule, data: Any = None, *, cohorts: int = DEFAULT_COHORTS, columns: Mapping[str, str] | None = None
) -> Paths:
    """Each DLT count in the next `cohorts` cohorts, with the decision that follows it.

    `data` is the trial so far, as `Rule.run` takes it. Without it, the paths begin with the first cohort.
    """
    cohorts, design = budget.whole_number("cohorts", cohorts, 1, PATIENTS), Design(rule)
    if data is None and columns:
        raise refusal("--column names a header, but there is no data", advice="give the file with --data")
    evidence = Evidence(design.doses, {}) if data is None else _trial_so_far(design, data, columns)
    states = design.layout.first(design.trial.max_patients, evidence.columns)
    histories: list[list[Cohort]] = [[]]
    rows: list[Path] = []
    causes, unread = Causes(design), design.unread_probabilities()
    for depth in range(cohorts + 1):
        table = columns_of(design, states, unread)
        steps = steps_of(design, states, table)
        causes.note(states, steps)
        values = {node.column: table[node.column] for node in (*design.posterior, *unread)}
        rows += _rows(design, states, histories, values, steps)
        outcomes = np.where(steps.stop == GOES_ON, steps.size + 1, 0)
        if depth == cohorts or not outcomes.any():
            break
        if len(rows) + outcomes.sum() > budget.PATH_ROWS:
            message = f"{cohorts} cohorts give more than the limit of {budget.PATH_ROWS:,} rows"
            raise refusal(message, advice=f"use --cohorts {depth} or fewer; `simulate` covers whole trials")
        before = np.repeat(np.arange(len(states)), outcomes)
        dlts = np.concatenate([np.arange(count) for count in outcomes])
        dose, size = steps.dose[before], steps.size[before]
        states = design.layout.after_cohort(states[before], dose, size, dlts)
        histories = [
            [*histories[index], Cohort(dose=design.doses.labels[level], n=n, dlt=dlt)]
            for index, level, n, dlt in np.column_stack([before, dose, size, dlts]).tolist()
        ]
    return Paths(
        **design.study(evidence.findings),
        data_file=next((SourceFile(name=one.name, sha256=one.sha256) for one in evidence.inputs), None),
        cohorts=cohorts,
        cutoffs=_cutoffs(design),
        paths=sorted(rows, key=lambda row: [cohort.dlt for cohort in row.cohorts]),
        undecided_examples=causes.examples,
    )


def _trial_so_far(design: Design, data: Any, columns: Mapping[str, str] | None) -> Evidence:
    evidence = gather(design.rule.needs, data=data, columns=columns)
    if not evidence.columns["n"].values.any():
        return evidence._replace(columns={})
    for name in COHORT_COLUMNS:
        if name in design.uses and name not in evidence.columns:
            message = (
                f"`{name}` needs trial data with a `cohort` column, and {evidence.inputs[0].name} has none"
            )
            advice = "the order of cohorts is never guessed from the rows"
            raise DoseRuleError(design.program.source.problem(design.uses[name].span, message, advice))
    return evidence


def _rows(
    design: Design,
    states: States,
    histories: Sequence[list[Cohort]],
    values: Mapping[str, Values],
    steps: Steps,
) -> Iterator[Path]:
    labels = design.doses.labels
    n, dlt = (design.layout.counts(states, name).tolist() for name in ("n", "dlt"))
    for index, history in enumerate(histories):
        stop = int(steps.stop[index])
        yield Path(
            cohorts=history,
            n=n[index],
            dlt=dlt[index],
            values={name: column[:, index].tolist() for name, column in values.items()},
            next_dose=outcome_record(design.next_dose, labels, steps.next_dose, index),
            size=int(steps.size[index]) or None,
            stop=None if stop == GOES_ON else stop_reason(stop),
            result=None if stop == GOES_ON else outcome_record(design.result, labels, steps.result, index),
        )


def _cutoffs(design: Design) -> dict[str, list[float]]:
    cutoffs: dict[str, list[float]] = {}
    for bound in thresholds(design.expressions):
        subject = unaliased(bound.subject)
        subject = unaliased(subject.subject) if isinstance(subject, tree.At) else subject
        if isinstance(subject, tree.Posterior):
            cutoffs.setdefault(subject.column, []).append(bound.value)
    return cutoffs
