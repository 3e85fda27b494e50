"""Whether a trial climbs its doses when nobody has a DLT."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doserule.authoring.clause_parts import caps_in, conditions_of
from doserule.core.values import flagged
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.language.tree import NEXT_DOSE
from doserule.simulation.design import Design
from doserule.simulation.moves import PLAIN_SIZE, Moves, Plans, after, outcomes_of, trial_plans
from doserule.simulation.steps import batches
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History

COHORTS_IN_A_ROW = 4


class Stall(NamedTuple):
    decision: tree.Decision
    dose: int
    course: Course
    """On this, the decision gives the dose to a fourth cohort in a row."""


def stalls(design: Design, max_patients: int) -> Iterator[Stall]:
    """Of the harmless trial with the smallest cohorts that `trial` allows, and of that with the largest."""
    decision = escalating_decision(design)
    if decision is None:
        return
    is_below_highest = design.doses.below_any(np.ones((len(design.doses.labels), 1), bool))[:, 0]
    sizes_vary = design.trial is not None and len(design.trial.sizes) > 1
    for largest in [False, True] if sizes_vary else [False]:
        treated: list[Cohort] = []
        for cohorts in _harmless_trial(design, decision, max_patients, largest):
            dose = cohorts[0].dose
            earlier = [one.dose for one in treated if not one.backfill][1 - COHORTS_IN_A_ROW :]
            if [*earlier, dose] == [dose] * COHORTS_IN_A_ROW:
                if is_below_highest[dose]:
                    yield Stall(decision, dose, Course(tuple(treated), borrowed=design.course.borrowed))
                break
            treated += cohorts


def escalating_decision(design: Design) -> tree.Decision | None:
    """`next_dose`, or a rule's only decision if it has a cap that starts from the current dose."""
    if NEXT_DOSE in design.decisions:
        return design.decisions[NEXT_DOSE]
    first, *others = design.decisions.values()
    caps = [cap.comparison for cap in caps_in(list(conditions_of(first)))]
    return first if not others and "current" in columns_read(caps) else None


def _harmless_trial(
    design: Design, decision: tree.Decision, max_patients: int, largest: bool
) -> Iterator[list[Cohort]]:
    """Each cohort, with its backfill."""
    history = History.empty(len(design.doses.labels), design.tracked, max_patients)
    outcomes = outcomes_of(history)
    while history.enrolled()[0] < max_patients:
        plans = _next_plans(design, decision, history)
        if plans is None or not len(plans.state):
            return
        plan = plans.of(np.array([plans.size[0].argmax() if largest else plans.size[0].argmin()]))
        move = Moves(plan, np.zeros((len(outcomes), *plan.size.shape), np.int16))
        yield move.cohorts(0, outcomes)
        history = after(history, move)


def _next_plans(design: Design, decision: tree.Decision, history: History) -> Plans | None:
    [batch], enrolled = batches(design, history), int(history.enrolled()[0])
    if design.trial and batch.steps:
        return trial_plans(design.trial, batch.steps, enrolled)
    doses = flagged(batch.decided[decision.name].outcomes.selected[:, 0]) if enrolled else [0]
    if len(doses) != 1:
        return None
    return Plans(np.zeros(1, int), np.ones(1), np.array([doses]), np.array([[PLAIN_SIZE]]))
