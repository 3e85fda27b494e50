"""A stage's states, cut into tasks. The cuts depend only on the states, so no executor changes a result."""

import math
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from doserule.rule import Rule
from doserule.simulation.design import Design
from doserule.simulation.eligibility import simulated_decisions
from doserule.simulation.steps import Steps, joined, steps_of
from doserule.simulation.trial_so_far import program_of
from doserule.trial.course import Course
from doserule.trial.history import History

_TASK_COST, _FEWEST = 50_000, 512
"""Data sets times their cost: enough to outweigh sending a task, and so little that Ctrl-C need not wait."""


class Recipe(NamedTuple):
    """All that another process needs to make a design. A rule travels as its text."""

    rule: Rule
    add_doses: Sequence[float]
    outcomes: Sequence[str]
    course: Course

    def design(self) -> Design:
        program = program_of(self.rule, self.add_doses)
        return Design(program, simulated_decisions(program, self.outcomes), self.outcomes, self.course)


class Decider:
    def __init__(self, recipe: Recipe, executor: Executor | None) -> None:
        self.design, self._executor = recipe.design(), executor
        self._recipe = pickle.dumps(recipe) if executor else b""

    def steps(self, history: History, report: Callable[[int], object]) -> Steps:
        """`report` hears how many states each task has decided."""
        data = history.data_sets().rows
        starts = np.flatnonzero((data[1:] != data[:-1]).any(axis=1)) + 1
        size = _task_size(len(starts) + 1, self.design.cost)
        tasks = [history.with_rows(rows) for rows in np.split(history.rows, starts[size - 1 :: size])]
        futures, parts = [], []
        results = map(partial(steps_of, self.design), tasks)
        if self._executor:
            futures = [self._executor.submit(_in_worker, self._recipe, task) for task in tasks]
        try:
            for steps in (future.result() for future in futures) if futures else results:
                parts.append(steps)
                report(len(steps.stop))
        finally:
            for future in futures[len(parts) :]:
                future.cancel()
        return joined(parts)


def _task_size(data_sets: int, cost: float) -> int:
    """For an even number of equal tasks: a stage ends only with its last, and cores come in pairs."""
    most = max(_FEWEST, _TASK_COST / cost)
    if data_sets < most / 4:
        return data_sets
    return math.ceil(data_sets / (2 * math.ceil(data_sets / most / 2)))


def _in_worker(recipe: bytes, history: History) -> Steps:
    return steps_of(_made(recipe), history)


@lru_cache(maxsize=16)
def _made(recipe: bytes) -> Design:
    """A worker gets the recipe with each task, and compiles the rule once, with its own plug-ins."""
    design: Design = pickle.loads(recipe).design()
    return design
