"""Posterior columns from a rule's models: exact where they can be, and otherwise sampled."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from doserule.core.errors import refusal
from doserule.core.values import Numbers
from doserule.inference.independent_events import factors_of
from doserule.inference.likelihood import Observations, is_followed_in_part
from doserule.inference.model_access import exact_estimates, is_exact, model_of
from doserule.language import tree
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.history import History
from doserule.trial.table import Column, Table

if TYPE_CHECKING:
    from doserule.inference.sampled_batch import SampledBatch


def model_tables(
    program: tree.Program,
    doses: Doses,
    history: History,
    nodes: Sequence[tree.Posterior],
    *,
    course: Course | None = None,
    supplied: Mapping[str, Column] = {},
    effort: int = 1,
    progress: bool = False,
) -> list[Table]:
    """For a run: a table of the nodes' columns for each trial of the history, with their errors.

    `course` gives the borrowed patients, and the follow-up of those whom the history has as `pending`.
    `supplied` has other columns that a posterior expression may read. `effort` multiplies the draws.
    """
    exact, sampled = _by_method(program, nodes, course)
    tables = [Table(doses, {})] * len(history)
    if sampled:
        from doserule.inference.sampled_tables import sampled_tables

        tables = list(sampled_tables(program, doses, history, sampled, course, supplied, effort, progress))
    estimates = exact_estimates(program, doses, history, exact, shared_grid=False)
    for trial, table in enumerate(tables):
        columns = dict(table.columns)
        for name, (value, error) in estimates.items():
            columns[name] = Column(value[:, trial], "model", error=error[:, trial])
        tables[trial] = table._replace(columns={node.column: columns[node.column] for node in nodes})
    return tables


def model_draws(program: tree.Program, doses: Doses, course: Course, name: str, count: int) -> Numbers:
    """One variable's draws as (doses, count), to pair with supplied ones. Neighbours may correlate."""
    from doserule.inference.chains import CHAINS
    from doserule.inference.variable_draws import VariableDraws

    with model_of(program, name) as model:
        observations = Observations(program, name, doses, course)
        counts = observations.counts(History.of_course(course, len(doses.labels), ["pending", model.events]))
        steps = max(8, -(-count // CHAINS))
        variable = VariableDraws(observations, counts, steps * CHAINS, lambda: None)
        variable.turn_to(0)
        draws = variable.draws(steps)
        if variable.doubt:
            raise refusal(
                f"the fit of `{name}` {variable.doubt}", advice="check the prior, or supply its draws"
            )
    return draws[:, np.arange(count) * draws.shape[1] // count]


class BatchFit:
    """For many trials: slower to start than `model_tables`, and far faster for each.

    A trial's values do not depend on the batch that it came in. It keeps its draws, so make one and reuse it.
    """

    def __init__(
        self,
        program: tree.Program,
        doses: Doses,
        nodes: Sequence[tree.Posterior],
        course: Course | None = None,
    ) -> None:
        self._given = program, doses, nodes
        self._factors = {node.column: factors_of(node) for node in nodes}
        parts = [factor for factors in self._factors.values() for factor in factors]
        self._exact, sampled = _by_method(program, parts, course)
        self._sampled: SampledBatch | None = None
        if sampled:
            from doserule.inference import sampled_batch

            self._sampled = sampled_batch.SampledBatch(program, doses, sampled, course)

    @property
    def is_sampled(self) -> bool:
        return self._sampled is not None

    @property
    def draws_for_each_trial(self) -> bool:
        """Rather than weighting shared draws, which is some thirty times faster."""
        return self._sampled is not None and self._sampled.draws_for_each_trial

    def __call__(self, history: History) -> dict[str, Numbers]:
        """Each node's column, as (doses, trials)."""
        program, doses, nodes = self._given
        if not len(history):
            return {node.column: np.empty((len(doses.labels), 0)) for node in nodes}
        estimates = exact_estimates(program, doses, history, self._exact, shared_grid=True)
        columns = {name: estimate.value for name, estimate in estimates.items()}
        if self._sampled:
            columns |= self._sampled(history)
        return {
            name: reduce(np.multiply, [columns[factor.column] for factor in factors])
            for name, factors in self._factors.items()
        }


def _by_method(
    program: tree.Program, nodes: Sequence[tree.Posterior], course: Course | None
) -> tuple[list[tree.Posterior], list[tree.Posterior]]:
    in_part = is_followed_in_part(course)
    exact = {node: None for node in nodes if is_exact(program, node, in_part)}
    return list(exact), [node for node in nodes if node not in exact]
