"""Trials one step off their plan. Rules that agree in every planned state may still part in a real trial."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from doserule.authoring.clause_parts import names_in, numbers_in, parts_of
from doserule.core.values import Values
from doserule.language import tree
from doserule.simulation.moves import PLAIN_SIZE
from doserule.simulation.walk import Batch, Walk
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History

_STATES, _STATES_OF_A_BATCH = 300, 40
_ROOM = 3
"""Patients. A state that is nearer than this to a full trial is not departed from."""
_USUAL_SIZE = 6
"""Of a larger cohort, only the smallest parts are tried, and the cohort less one."""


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

    def __init__(self, walk: Walk, *, pending: Collection[int], share: float = 1.0) -> None:
        """`pending` is from `pending_counts`. `share` scales the states, for a model that is slow to fit."""
        self._walk, self._pending, self._share = walk, pending, share
        self._histories: list[History] = []
        self._courses: list[Course] = []

    def see(self, batch: Batch) -> None:
        if batch.patients + _ROOM <= self._walk.max_patients:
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
        size = max((one.n for course in self._courses for one in course.cohorts[-1:]), default=0)
        room = self._walk.max_patients - history.enrolled()
        for kind in _unplanned_patients(max(size, PLAIN_SIZE), self._pending):
            fits = np.flatnonzero(room >= kind.n + kind.pending)
            if len(fits):
                treat = history[fits].after_backfill if kind.backfill else history[fits].after_cohort
                after = treat(doses[fits], {"n": kind.n, "dlt": kind.dlt, "pending": kind.pending})
                yield Departed(after, [planned[state] for state in fits], doses[fits], kind)


def pending_counts(expressions: Iterable[tree.Node]) -> set[int]:
    """One, and those on and beside each number that `pending` is compared with. Empty if it is not read."""
    counts = set()
    for node in parts_of(expressions):
        if "pending" in names_in(node):
            counts.add(1)
            if isinstance(node, tree.Compare):
                counts |= {int(number) + step for number in numbers_in(node) for step in (-1, 0, 1)}
    return {count for count in counts if count > 0}


def _unplanned_patients(size: int, counts: Collection[int]) -> Iterator[Cohort]:
    """`size` is that of a whole cohort. The dose is filled in later."""
    short = [n for n in range(size - 1, 0, -1) if n < _USUAL_SIZE or n == size - 1]
    for n in short:
        yield from (Cohort(0, n, dlt) for dlt in (0, 1))
    yield from (Cohort(0, 1, dlt, backfill=True) for dlt in (0, 1))
    if not counts:
        return
    for pending in sorted({*short, size, *counts}):
        if pending < size:
            yield from (Cohort(0, size - pending, dlt, pending=pending) for dlt in (0, 1))
        yield Cohort(0, 0, 0, pending=pending)
        # These can wait at a dose that is not the current one.
        yield Cohort(0, 0, 0, pending=pending, backfill=True)


def _spread(count: int, most: int) -> Values:
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))
