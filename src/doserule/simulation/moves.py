"""From one state to the next: the patients whom a trial may treat, and how they can turn out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.language.tree import Trial
from doserule.simulation.steps import Steps
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Cohort
from doserule.trial.doses import Doses
from doserule.trial.history import History

PLAIN_SIZE = 3
PLAIN_COLUMNS = ("current", "last_dlt")
"""What the plain trial reads."""

Waited = Sequence[Sequence[float]]
"""For each group of a plan, the share of the DLT window that each of its patients has passed with no DLT."""


class Plans(NamedTuple):
    """The treatments that can follow some states. The last axis is the plan, in the order of the states."""

    state: Values
    share: Numbers
    """How likely each is among the plans of its state."""
    dose: Values
    """(groups, plans): of the cohort, and of the backfill patients if the trial has any."""
    size: Values
    """(groups, plans)"""

    def of(self, plans: Values) -> "Plans":
        return Plans(*(field.take(plans, axis=-1) for field in self))


class Moves(NamedTuple):
    """Treatments with their outcomes. The last axis is the move."""

    plans: Plans
    events: Values
    """(outcomes, groups, moves): how many patients had each of `outcomes_of` the history."""

    def of(self, moves: Values) -> "Moves":
        return Moves(self.plans.of(moves), self.events.take(moves, axis=-1))

    def cohorts(self, move: int, outcomes: Sequence[str]) -> list[Cohort]:
        """One move's cohort, and then any backfill."""
        found = []
        for group, size in enumerate(self.plans.size[:, move].tolist()):
            counts = dict(zip(outcomes, self.events[:, group, move].tolist(), strict=True))
            dose, dlt = int(self.plans.dose[group, move]), counts.pop("dlt")
            if size:
                found.append(Cohort(dose, size, dlt, backfill=group > 0, outcomes=counts))
        return found


def outcomes_of(history: History) -> list[str]:
    return ["dlt", *(name for name in history.places if name not in FROM_HISTORY)]


def remaining_risk(tox: Numbers, waited: float) -> Numbers:
    """Of a DLT in the rest of the window. As in the model, its time is uniform within the window."""
    return tox * (1 - waited) / (1 - tox * waited) if waited < 1 else np.zeros_like(tox)


def trial_plans(trial: Trial, steps: Steps, enrolled: Values | int) -> Plans:
    """A plan for each different size that a state's next cohort may have."""
    state, which = np.nonzero(steps.sizes.T)
    size = steps.sizes[which, state]
    is_same = steps.sizes[:, state] == size
    is_first = is_same.argmax(axis=0) == which
    state, size, share = state[is_first], size[is_first], is_same.mean(axis=0)[is_first]
    if not trial.backfill:
        return Plans(state, share, steps.dose[None, state], size[None])
    room = trial.max_patients - np.broadcast_to(enrolled, steps.stop.shape)[state] - size
    beside = steps.backfill[state]
    added = np.where(beside < 0, 0, np.minimum(trial.backfill_size, room)).astype(size.dtype)
    return Plans(state, share, np.array([steps.dose[state], beside.clip(0)]), np.array([size, added]))


def plain_plans(doses: Doses, history: History) -> Plans:
    """From the lowest dose: stay, go up one while under a third have had a DLT, or down one after a DLT."""
    current, trials = history.counts("current")[:, 0].astype(np.int16) - 1, np.arange(len(history))
    has_begun, here = current >= 0, current.clip(0)
    n, dlt = (history.counts(name)[trials, here].astype(np.int32) for name in ("n", "dlt"))
    may_rise, may_fall = has_begun & (3 * dlt < n), history.counts("last_dlt")[:, 0] > 0

    targets, allowed, stride = [here], [np.ones(len(history), bool)], 1
    for levels in doses.levels.T[::-1]:  # one drug at a time, from the one that changes fastest
        targets += [here + stride, here - stride]
        allowed += [may_rise & (levels[here] < levels.max()), may_fall & (levels[here] > 1)]
        stride *= int(levels.max())
    state, which = np.nonzero(np.transpose(allowed))
    share = 1 / np.bincount(state)[state]
    return Plans(state, share, np.array(targets)[None, which, state], np.full((1, len(state)), PLAIN_SIZE))


def ways_to_turn_out(plans: Plans, outcomes: int) -> Numbers:
    """How many moves each plan has. As floats, since the number may be vast."""
    return np.asarray(((plans.size + 1.0) ** outcomes).prod(axis=0))


def every_move(plans: Plans, outcomes: int) -> Moves:
    """Every count of every outcome, for each plan in turn, with the cohort's DLTs changing slowest."""
    ways = ways_to_turn_out(plans, outcomes).astype(np.int64)
    repeated = plans.of(np.repeat(np.arange(len(ways)), ways))
    number = np.arange(ways.sum()) - np.repeat(ways.cumsum() - ways, ways)
    events = np.empty((outcomes, *repeated.size.shape), np.int16)
    for group in reversed(range(len(plans.size))):
        for outcome in reversed(range(outcomes)):
            number, events[outcome, group] = np.divmod(number, repeated.size[group] + 1)
    return Moves(repeated, events)


def after(history: History, moves: Moves) -> History:
    """The state that each move leads to."""
    reached, outcomes = history[moves.plans.state], outcomes_of(history)
    for group, (dose, size) in enumerate(zip(moves.plans.dose, moves.plans.size, strict=True)):
        counts = {"n": size, **dict(zip(outcomes, moves.events[:, group], strict=True))}
        reached = reached.after_backfill(dose, counts) if group else reached.after_cohort(dose, counts)
    return reached
