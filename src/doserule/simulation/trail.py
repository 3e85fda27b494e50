"""How the states of a walk were reached."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from doserule.core.values import Values
from doserule.simulation.moves import Moves, outcomes_of
from doserule.simulation.stages import Stage
from doserule.trial.course import Cohort, Course


class _Ways(NamedTuple):
    """For each state of a stage, the last move of the shortest trial that reaches it."""

    cohorts: Values
    arrival: Values
    move: Values
    """An index into the moves of that arrival."""
    sources: list[tuple[int, Moves]]


class Trail:
    """`roots` are the trials behind the states of the first stage."""

    def __init__(self, roots: Sequence[Course] = ()) -> None:
        self._roots = roots
        self._ways: dict[int, _Ways] = {}
        self._outcomes: list[str] = []

    def add(self, stage: Stage[Any]) -> None:
        count, self._outcomes = len(stage.history), outcomes_of(stage.history)
        fewest = np.full(count, np.iinfo(np.int16).max if stage.arrivals else 0, np.int16)
        ways = _Ways(fewest, np.zeros(count, np.int16), np.zeros(count, np.int32), [])
        for number, (source, moves, states) in enumerate(stage.arrivals):
            cohorts = self._ways[source].cohorts[moves.plans.state] + np.int16(1)
            np.minimum.at(fewest, states, cohorts)
            shortest = np.flatnonzero(cohorts == fewest[states])
            reached, first = np.unique(states[shortest], return_index=True)
            ways.arrival[reached], ways.move[reached] = number, np.arange(len(reached))
            ways.sources.append((source, moves.of(shortest[first])))
        self._ways[stage.patients] = ways

    def course(self, patients: int, state: int) -> Course:
        cohorts: list[Cohort] = []
        while self._ways[patients].sources:
            ways = self._ways[patients]
            (patients, moves), move = ways.sources[ways.arrival[state]], int(ways.move[state])
            cohorts[:0] = moves.cohorts(move, self._outcomes)
            state = int(moves.plans.state[move])
        return self._roots[state]._replace(cohorts=(*self._roots[state].cohorts, *cohorts))
