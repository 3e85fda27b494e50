"""A stage's states, cut into tasks. The cuts depend only on the states, so no executor changes a result."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import lru_cache, partial

import numpy as np

from doserule.rule import parse
from doserule.simulation.design import Design
from doserule.simulation.states import States
from doserule.simulation.steps import Steps, joined, steps_of

_DATA_SETS, _SEARCHED_DATA_SETS, _UNFITTED_DATA_SETS = 1_000, 16, 10_000
"""In one task: enough to outweigh sending it, and few enough that Ctrl-C need not wait."""


def decided(
    design: Design, states: States, executor: Executor | None, report: Callable[[int], object]
) -> Steps:
    data = design.layout.data_sets(states)
    starts = np.flatnonzero((data[1:] != data[:-1]).any(axis=1)) + 1
    size = _task_size(design)
    tasks, parts = np.split(states, starts[size - 1 :: size]), []
    rule = design.rule.text, design.program.source.name
    futures = [executor.submit(_in_worker, *rule, task) for task in tasks] if executor else []
    results = (future.result() for future in futures) if executor else map(partial(steps_of, design), tasks)
    try:
        for steps in results:
            parts.append(steps)
            report(len(steps.stop))
    finally:
        for future in futures[len(parts) :]:
            future.cancel()
    return joined(parts)


def _in_worker(text: str, name: str, states: States) -> Steps:
    return steps_of(_compiled(text, name), states)


@lru_cache(maxsize=16)
def _compiled(text: str, name: str) -> Design:
    """A worker gets the rule's text with each task, and compiles it once, with its own plug-ins."""
    return Design(parse(text, name))


def _task_size(design: Design) -> int:
    if any(node.statistic in ("median", "quantile") for node in design.posterior):
        return _SEARCHED_DATA_SETS
    return _DATA_SETS if design.posterior else _UNFITTED_DATA_SETS
