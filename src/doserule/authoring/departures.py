"""Trials one step off their plan. Rules that agree in every planned state may still part in a real trial."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.values import Values
from doserule.simulation.walk import Batch, Walk
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History

_STATES, _STATES_OF_A_BATCH = 300, 40
_SHORT_AND_BACKFILL = [
    *(Cohort(0, n, dlt) for n in (2, 1) for dlt in (0, 1)),
    *(Cohort(0, 1, dlt, backfill=True) for dlt in (0, 1)),
]
_PENDING = [Cohort(0, 2, 0, pending=1), Cohort(0, 0, 0, pending=1)]
_MOST_ADDED = 3


class Departed(NamedTuple):
    """Some planned states, each followed by the same unplanned patients at a dose of its own."""

    history: History
    planned: list[Course]
    doses: Values
    patients: Cohort

    def course(self, index: int) -> Course:
        before, added = self.planned[index], self.patients._replace(dose=int(self.doses[index]))
        return before._replace(cohorts=(*before.cohorts, added))


class Departures:
    """Keeps a spread of a walk's states to depart from."""

    def __init__(self, walk: Walk, *, pending: bool, share: float = 1.0) -> None:
        """`share` scales their number, for a model that is slow to fit."""
        self._walk, self._share = walk, share
        self._kinds = [*_SHORT_AND_BACKFILL, *_PENDING] if pending else _SHORT_AND_BACKFILL
        self._histories: list[History] = []
        self._courses: list[Course] = []

    def see(self, batch: Batch) -> None:
        if batch.patients + _MOST_ADDED <= self._walk.max_patients:
            kept = _spread(len(batch.history), _STATES_OF_A_BATCH)
            self._histories.append(batch.history[kept])
            self._courses += [self._walk.course(batch, state) for state in kept.tolist()]

    def __iter__(self) -> Iterator[Departed]:
        """At every dose up to one level above the highest that was tried."""
        if not self._courses:
            return
        kept = _spread(len(self._courses), int(_STATES * self._share))
        history, levels = History.joined(self._histories)[kept], self._walk.design.doses.levels.sum(axis=1)
        highest = np.where(history.counts("n") > 0, levels, levels.min() - 1).max(axis=1)
        states, doses = np.nonzero(levels <= highest[:, None] + 1)
        history, planned = history[states], [self._courses[state] for state in kept[states]]
        for kind in self._kinds:
            treat = history.after_backfill if kind.backfill else history.after_cohort
            yield Departed(
                treat(doses, {"n": kind.n, "dlt": kind.dlt, "pending": kind.pending}), planned, doses, kind
            )


def _spread(count: int, most: int) -> Values:
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))
