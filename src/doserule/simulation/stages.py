"""All trials under way, advanced together.

A stage holds the states with the same number of patients. Equal states can only meet there, so each is
decided once, even where cohort sizes vary. Chance stays in this process, and only deciding is spread.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.simulation.moves import Moves, Plans, Waited, after, outcomes_of
from doserule.simulation.steps import Steps
from doserule.trial.history import History

Load = TypeVar("Load")


class Ended(NamedTuple):
    """The trials that end in a stage: a scenario, a state, and a probability or a number of trials."""

    scenario: Values
    """In rising order."""
    state: Values
    weight: Numbers
    alerted: Mapping[int, Numbers]
    """For each alert's bit, the weight of those that raised it, by scenario."""


class Traffic(Protocol[Load]):
    """Which trials are followed: every one that can happen, or a sample. A load says where they stand."""

    def start(self) -> Load:
        """All the trials, in one state."""

    def move(
        self, load: Load, plans: Plans, outcomes: Sequence[str], patients: int, waited: Waited = ()
    ) -> Iterator[tuple[Moves, Load]]:
        """The moves that trials make, with their load, in parts that each add equally many patients."""

    def settle(self, load: Load, steps: Steps) -> tuple[Load, Ended]:
        """The load once it has taken in the alerts of its states, and the trials that end there."""

    def merge(self, loads: Sequence[Load], states: Sequence[Values], count: int) -> Load:
        """The load on `count` states, given the state that each move of each load leads to."""


class Arrival(NamedTuple):
    """Moves that left one stage for another."""

    source: int
    """The patients in the stage that they left."""
    moves: Moves
    states: Values
    """Where each leads."""


class Stage(NamedTuple, Generic[Load]):
    patients: int
    history: History
    load: Load
    arrivals: Sequence[Arrival]


class _UnderWay(NamedTuple, Generic[Load]):
    source: int
    moves: Moves
    reached: History
    load: Load


class Stages(Generic[Load]):
    """An iterator, fewest patients first. Trials leave a stage only if `advance` is called for it."""

    def __init__(self, traffic: Traffic[Load], start: History, load: Load) -> None:
        """The states of `start` have equally many patients."""
        self._traffic = traffic
        self._first: Stage[Load] | None = Stage(int(start.enrolled()[0]), start, load, ())
        self._waiting: dict[int, list[_UnderWay[Load]]] = defaultdict(list)

    def __iter__(self) -> "Stages[Load]":
        return self

    def __next__(self) -> Stage[Load]:
        if self._first is not None:
            first, self._first = self._first, None
            return first
        if not self._waiting:
            raise StopIteration
        patients = min(self._waiting)
        parts = self._waiting.pop(patients)
        history, positions = History.joined([part.reached for part in parts]).distinct()
        states = np.split(positions, np.cumsum([len(part.reached) for part in parts])[:-1])
        load = self._traffic.merge([part.load for part in parts], states, len(history))
        arrivals = [Arrival(part.source, part.moves, at) for part, at in zip(parts, states, strict=True)]
        return Stage(patients, history, load, arrivals)

    @property
    def moves_under_way(self) -> int:
        return sum(len(part.reached) for parts in self._waiting.values() for part in parts)

    def advance(self, stage: Stage[Load], plans: Plans) -> None:
        if not len(plans.state):
            return
        outcomes = outcomes_of(stage.history)
        for moves, load in self._traffic.move(stage.load, plans, outcomes, stage.patients):
            if len(moves.plans.state):
                patients = stage.patients + int(moves.plans.size[:, 0].sum())
                reached = after(stage.history, moves)
                self._waiting[patients].append(_UnderWay(stage.patients, moves, reached, load))
