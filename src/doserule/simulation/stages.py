"""All trials of all scenarios, advanced together.

A stage holds the states with the same number of patients. Equal states can only meet there, so each is
decided once, even where cohort sizes vary. Chance stays in this process, and only deciding is spread.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from doserule.evidence import Scenarios
from doserule.simulation.budget import Budget
from doserule.simulation.design import Design
from doserule.simulation.outcome_weights import Chance, Weights
from doserule.simulation.states import States, distinct
from doserule.simulation.steps import Steps
from doserule.simulation.tasks import decided


class Reached(NamedTuple):
    states: States
    weights: list[Weights]
    """One for each scenario."""


class Stage(NamedTuple):
    patients: int
    states: States
    weights: list[Weights]
    steps: Steps


def stages(
    design: Design,
    scenarios: Scenarios,
    trials: int | None,
    seed: int | None,
    executor: Executor | None = None,
    report: Callable[[int, int], object] = lambda patients, states: None,
) -> Iterator[Stage]:
    """Exact without `trials` and `seed`. `report` hears of each batch of states that has been decided."""
    chances = [Chance(name, tox, seed) for name, tox in zip(scenarios.names, scenarios.tox, strict=True)]
    everything = Weights(np.zeros(1, np.int32), np.array([float(trials or 1)]))
    waiting: dict[int, list[Reached]] = defaultdict(list)
    waiting[0].append(Reached(design.layout.first(design.trial.max_patients), [everything] * len(chances)))
    budget = Budget(design.trial.max_patients, exact=trials is None)
    while waiting:
        patients = min(waiting)
        states, weights = _merged(waiting.pop(patients))
        budget.decide(patients, len(states))
        stage = Stage(patients, states, weights, decided(design, states, executor, partial(report, patients)))
        yield stage
        for size in np.unique(stage.steps.size[stage.steps.size > 0]).tolist():
            reached = _treated(design, stage, size, chances, budget)
            if len(reached.states):  # a probability may underflow to nothing
                waiting[patients + size].append(reached)


def _treated(design: Design, stage: Stage, size: int, chances: Sequence[Chance], budget: Budget) -> Reached:
    """Where the trials go whose next cohort has this size."""
    dose, divided = stage.steps.dose, []
    for chance, (state, weight) in zip(chances, stage.weights, strict=True):
        going, parts = stage.steps.size[state] == size, []
        for part in chance.divide(Weights(state[going], weight[going]), dose, size):
            budget.hold(stage.patients + size, pairs=len(part.state))
            parts.append(part)
        divided.append(_together(parts))
    outcomes = np.sort(np.concatenate([weights.state for weights in divided]))
    outcomes = outcomes[np.diff(outcomes, prepend=-1) > 0]
    budget.hold(stage.patients + size, state_bytes=len(outcomes) * stage.states[0].nbytes)
    before, dlts = np.divmod(outcomes, size + 1)
    return Reached(
        design.layout.after_cohort(stage.states[before], dose[before], size, dlts),
        [Weights(np.searchsorted(outcomes, state).astype(np.int32), weight) for state, weight in divided],
    )


def _merged(arrivals: Sequence[Reached]) -> Reached:
    states, positions = distinct(np.concatenate([reached.states for reached in arrivals]))
    places = np.split(positions, np.cumsum([len(reached.states) for reached in arrivals]))[:-1]
    merged = []
    for parts in zip(*(reached.weights for reached in arrivals), strict=True):
        moved = _together(
            [Weights(at[part.state], part.weight) for at, part in zip(places, parts, strict=True)]
        )
        state, same = np.unique(moved.state, return_inverse=True)
        merged.append(Weights(state, np.bincount(same, moved.weight).astype(np.float64, copy=False)))
    return Reached(states, merged)


def _together(parts: Sequence[Weights]) -> Weights:
    return Weights(*map(np.concatenate, zip(*parts, strict=True)))
