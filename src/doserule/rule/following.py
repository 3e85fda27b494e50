"""A run's conclusions, once the `trial` statement has had its say."""

import numpy as np

from doserule.engine.selection import empty_outcomes
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.language.tree import NEXT_DOSE
from doserule.rule.conclusion import Conclusion, Evaluation
from doserule.rule.conduct import FULL, GOES_ON, enrolment
from doserule.rule.stability import Assessment


def following_trial(
    trial: tree.Trial, evaluation: Evaluation, conclusions: dict[str, Conclusion], enrolled: int | None
) -> dict[str, Conclusion]:
    if NEXT_DOSE not in conclusions:
        return conclusions
    next_dose = conclusions[NEXT_DOSE]
    if enrolled == 0:
        next_dose = next_dose._replace(settled_by="start")
    if enrolled is not None and next_dose.outcomes.label[0] < 0:
        next_dose = _with_next_cohort(trial, evaluation, next_dose, enrolled)

    followed = {**conclusions, NEXT_DOSE: next_dose}
    # An undecided `next_dose` does not end the trial either.
    goes_on = next_dose.outcomes.label[0] < 0
    if trial.result != NEXT_DOSE and (goes_on or _awaits_outcomes(evaluation, followed[trial.result])):
        followed[trial.result] = followed[trial.result]._replace(interim=True)
    return followed


def _awaits_outcomes(evaluation: Evaluation, result: Conclusion) -> bool:
    """A `next_dose` that only waits for pending patients gives no dose, and yet the trial is not over."""
    pending = evaluation.table.columns.get("pending")
    if pending is None or pending.origin != "data" or result.ways:
        return False
    return bool(pending.values.any())


def _with_next_cohort(
    trial: tree.Trial, evaluation: Evaluation, next_dose: Conclusion, enrolled: int
) -> Conclusion:
    table, evaluate, _ = evaluation
    # A size that follows the outcomes is as open as they are.
    reads = columns_read(trial.sizes, table.columns).keys()
    is_known = reads <= table.columns.keys() and not (next_dose.ways and reads)
    sizes = [evaluate(size) if is_known else np.array([[np.nan]]) for size in trial.sizes]
    step = enrolment(trial, next_dose.outcomes, sizes, np.array([enrolled]))
    if step.stop[0] == FULL:
        ended = empty_outcomes(len(table.doses.labels), 1)
        ended.label[:] = 0
        return Conclusion(ended, Assessment(0, [], []), settled_by="full")
    if step.stop[0] == GOES_ON and next_dose.outcomes.selected.any():
        return next_dose._replace(cohort_sizes=tuple(sorted(set(step.sizes[:, 0].tolist()))))
    return next_dose
