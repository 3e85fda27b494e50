"""A stage's states, cut into tasks. The cuts depend only on the states, so no executor changes a result."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

import numpy as np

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
    futures = [executor.submit(steps_of, design, task) for task in tasks] if executor else []
    results = (future.result() for future in futures) if executor else map(partial(steps_of, design), tasks)
    try:
        for steps in results:
            parts.append(steps)
            report(len(steps.stop))
    finally:
        for future in futures[len(parts) :]:
            future.cancel()
    return joined(parts)


def _task_size(design: Design) -> int:
    if any(node.statistic in ("median", "quantile") for node in design.posterior):
        return _SEARCHED_DATA_SETS
    return _DATA_SETS if design.posterior else _UNFITTED_DATA_SETS
