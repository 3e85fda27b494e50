"""Each sampled trial's cohorts, as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from doserule.core.values import Values
from doserule.simulation.design import Design
from doserule.simulation.sampled_trials import SampledTrials
from doserule.trial.course import Course


class Courses:
    """Lists the new cohorts, numbered on from those of `so_far`. Backfill has the number of its cohort."""

    def __init__(self, design: Design, so_far: Course) -> None:
        self._design, self._so_far = design, so_far
        self._parts: list[Values] = [np.zeros((7 + len(design.outcomes), 0), np.int32)]

    def add(self, sample: SampledTrials) -> None:
        assert sample.log is not None
        cohorts = np.full(len(sample.number), sum(not one.backfill for one in self._so_far.cohorts))
        for moves, (trial, move) in sample.log[1:] if self._so_far.pending else sample.log:
            cohorts[trial] += 1
            made = moves.of(move)
            for group, (dose, size) in enumerate(zip(made.plans.dose, made.plans.size, strict=True)):
                keys = [
                    sample.scenario[trial],
                    sample.number[trial] + 1,
                    cohorts[trial],
                    np.full_like(size, group),
                ]
                self._parts.append(
                    np.array([*keys, dose, size, *made.events[:, group]], np.int32)[:, size > 0]
                )

    def columns(self, name: str, scenarios: Sequence[str]) -> dict[str, list[Any]]:
        rows = np.concatenate(self._parts, axis=1)
        scenario, trial, cohort, group, dose, n, dlt, *others = rows[:, np.lexsort(rows[3::-1])].tolist()
        columns = {
            "design": [name] * len(scenario),
            "scenario": [scenarios[index] for index in scenario],
            "trial": trial,
            "cohort": cohort,
            "backfill": ["yes" if index else "no" for index in group],
            "dose": [self._design.doses.labels[index] for index in dose],
            "n": n,
            "dlt": dlt,
        }
        for outcome, counts in zip(self._design.outcomes, others, strict=True):
            columns[f"{outcome} (outcome)" if outcome in columns else outcome] = counts
        return columns
