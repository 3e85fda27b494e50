"""What the `trial` statement makes of `next_dose`: the start, the end, and the next cohort's size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.numbers import compare
from doserule.core.values import TRUE, Flags, Numbers, Values
from doserule.engine.evaluator import count, position
from doserule.engine.selection import NO_LABEL, Outcomes
from doserule.language import tree

GOES_ON, FULL, UNDECIDED, UNKNOWN_SIZE, SEVERAL_DOSES, IMPOSSIBLE_SIZE = range(-1, -7, -1)
TRIAL_IS_FULL = "the trial is full"


class Enrolment(NamedTuple):
    """The last axis of each array is the trial."""

    next_dose: Outcomes
    """Before any patient, this is the trial's `start`."""
    stop: Values
    """An index into the labels of `next_dose`, or one of the codes above."""
    sizes: Values
    """(sizes, trials): those of `trial`, cut to the room that is left; 0 where the trial ends."""
    planned: Numbers
    """The same as the rule gives them."""

    @property
    def dose(self) -> Values:
        return position(self.next_dose.selected)


def enrolment(
    trial: tree.Trial, next_dose: Outcomes, sizes: Sequence[Numbers], enrolled: Values
) -> Enrolment:
    """`sizes` are the values of `trial.sizes`, and `enrolled` each trial's patients so far."""
    room, is_new = trial.max_patients - enrolled, enrolled == 0
    next_dose = overruled(next_dose, is_new, undecided=False)
    next_dose.selected[trial.start] |= is_new

    dose, trials = position(next_dose.selected), np.arange(len(enrolled))
    planned = np.array([np.broadcast_to(size, next_dose.selected.shape)[dose, trials] for size in sizes])
    whole = np.round(planned)
    endings: list[tuple[Flags, Values | int]] = [
        (next_dose.label != NO_LABEL, next_dose.label),
        (room <= 0, FULL),
        (next_dose.undecided, UNDECIDED),
        (count(next_dose.selected) > 1, SEVERAL_DOSES),
        (np.asarray(np.isnan(planned).any(axis=0)), UNKNOWN_SIZE),
        (((whole < 1) | (compare(planned, "==", whole) != TRUE)).any(axis=0), IMPOSSIBLE_SIZE),
    ]
    stop = np.select([when for when, _ in endings], [code for _, code in endings], GOES_ON).astype(np.int16)
    cut = np.where(stop == GOES_ON, np.minimum(whole, room), 0).astype(np.int16)
    return Enrolment(next_dose, stop, cut, planned)


def overruled(outcomes: Outcomes, where: Flags, undecided: bool) -> Outcomes:
    """The outcomes with neither a dose nor a label in some trials."""
    return Outcomes(
        outcomes.selected & ~where,
        np.where(where, undecided, outcomes.undecided),
        np.where(where, np.int16(NO_LABEL), outcomes.label),
    )
