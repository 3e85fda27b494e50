"""Sampled columns for a batch of trials, from draws that the trials share."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from threading import Lock

import numpy as np

from doserule.core.values import TRUE, UNKNOWN, Numbers, Values
from doserule.engine.evaluator import Evaluator
from doserule.inference.draw_pool import Pool
from doserule.inference.likelihood import Observations
from doserule.inference.model_access import distinct_rows, model_of
from doserule.inference.variable_draws import exact_model_draws
from doserule.language import tree
from doserule.language.reads import columns_read, draws_read
from doserule.models.interface import SampledModel
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.history import History

_DRAWS = 16_384
"""For a trial that needs draws of its own: for a quantile, several variables, or an expression with data."""


class SampledBatch:
    def __init__(
        self, program: tree.Program, doses: Doses, nodes: Sequence[tree.Posterior], course: Course | None
    ) -> None:
        self._program, self._doses = program, doses
        averages: dict[str, list[tree.Posterior]] = {name: [] for name in draws_read(nodes)}
        self._others = []
        for node in nodes:
            name, *more = draws_read([node])
            is_fixed = not more and not columns_read([node.argument])
            is_pooled = isinstance(program.models[name].settings, SampledModel)
            if is_fixed and is_pooled and node.statistic in ("p", "mean", "sd"):
                averages[name].append(node)
            else:
                self._others.append(node)
        drawn = draws_read(self._others)
        self._variables = {
            name: _Variable(program, name, doses, own, course, name in drawn)
            for name, own in averages.items()
        }

    @property
    def draws_for_each_trial(self) -> bool:
        return bool(self._others)

    def __call__(self, history: History) -> dict[str, Numbers]:
        found: dict[str, Numbers] = {}
        for name, variable in self._variables.items():
            if variable.averages:
                with model_of(self._program, name):
                    found |= variable.means(history)
        if self._others:
            found |= self._one_by_one(history)
        return found

    def _one_by_one(self, history: History) -> dict[str, Numbers]:
        variables = {name: self._variables[name] for name in draws_read(self._others)}
        read = list(columns_read(node.argument for node in self._others))
        counts = [variable.observations.counts(history) for variable in variables.values()]
        places = [*read, "current"] if "streak" in read else read
        _, positions = distinct_rows(np.hstack([*counts, *map(history.counts, places)]))
        history = history[np.unique(positions, return_index=True)[1]]
        columns = history.columns()
        draws = {name: variable.draws(history) for name, variable in variables.items()}
        found = np.empty((len(self._others), len(self._doses.labels), len(history)))
        for trial in range(len(history)):
            inputs = {name: columns[name][:, trial : trial + 1] for name in read}
            for name, each in draws.items():
                with model_of(self._program, name):
                    inputs[name] = next(each)
            values = _arguments(self._program, self._doses, inputs, self._others)
            found[:, :, trial] = list(map(_statistic, self._others, values))
        return {node.column: values[:, positions] for node, values in zip(self._others, found, strict=True)}


class _Variable:
    """One model's pools: one from before the trial, and one from the trial as it stands."""

    def __init__(
        self,
        program: tree.Program,
        name: str,
        doses: Doses,
        averages: list[tree.Posterior],
        course: Course | None,
        gives_draws: bool,
    ) -> None:
        self.averages = averages
        self.observations = Observations(program, name, doses, course)
        # A bound method here would make a cycle, which keeps the pools' draws until a full collection.
        integrands = partial(_integrands, program, self.observations, averages)
        self._new_pool = partial(Pool, self.observations, integrands=integrands, keeps_draws=gives_draws)
        events = program.models[name].events
        so_far = History.of_course(course or Course(), len(doses.labels), [events])
        self._so_far = self.observations.counts(so_far)[0].astype(np.int64)
        self._pools: dict[bytes, Pool] = {}
        self._lock = Lock()

    def means(self, history: History) -> dict[str, Numbers]:
        counts, positions = distinct_rows(self.observations.counts(history))
        size = len(self.observations.doses.labels)
        means = np.empty((len(counts), size * sum(2 if n.statistic == "sd" else 1 for n in self.averages)))
        for _, trials, found, _ in self._served(counts):
            means[trials] = found
        parts, columns = iter(np.split(means.T, means.shape[1] // size)), {}
        for node in self.averages:
            values = next(parts)
            if node.statistic == "sd":
                values = np.sqrt(np.maximum(next(parts) - values**2, 0))
            if node.statistic == "p":
                values = values.clip(0, 1)
            columns[node.column] = values.take(positions, axis=1)
        return columns

    def draws(self, history: History) -> Iterator[Numbers]:
        """Each trial's in turn, as (doses, draws)."""
        last, draws = None, np.empty(0)
        for counts in self.observations.counts(history):
            if counts.tobytes() != last:
                last, draws = counts.tobytes(), self._draws_of(counts)
            yield draws

    def _draws_of(self, counts: Values) -> Numbers:
        if not isinstance(self.observations.model, SampledModel):
            return exact_model_draws(self.observations, counts, _DRAWS)
        pool, _, _, blocks = next(self._served(counts[None]))
        return pool.draws(counts, blocks[0], _DRAWS)

    def _served(self, counts: Values) -> Iterator[tuple[Pool, Values, Numbers, Values]]:
        """Pools, each with the trials that it serves, their means, and the blocks that they took."""
        counts = counts.astype(np.int64)
        waiting = np.ones(len(counts), bool)
        for base in (self._so_far, 0 * self._so_far):
            # Only added patients give weights that are bounded.
            trials = np.flatnonzero(waiting & (counts >= base).all(axis=1))
            if len(trials):
                pool = self._pool(base)
                means, blocks = pool.means(counts[trials])
                waiting[trials] = False
                if blocks.any():
                    yield pool, trials[blocks > 0], means[blocks > 0], blocks[blocks > 0]
                for trial in trials[blocks == 0]:
                    own = self._new_pool(counts[trial])
                    yield own, trial[None], *own.means(counts[trial][None])

    def _pool(self, base: Values) -> Pool:
        with self._lock:
            if base.tobytes() not in self._pools:
                self._pools[base.tobytes()] = self._new_pool(base)
            return self._pools[base.tobytes()]


def _integrands(
    program: tree.Program, observations: Observations, averages: Sequence[tree.Posterior], draws: Numbers
) -> Values:
    arguments = _arguments(program, observations.doses, {observations.name: draws}, averages)
    rows = [draws[:0]]
    for node, values in zip(averages, arguments, strict=True):
        rows += [values, values * values] if node.statistic == "sd" else [values]
    return np.vstack(rows)


def _arguments(
    program: tree.Program, doses: Doses, inputs: Mapping[str, Values], nodes: Sequence[tree.Posterior]
) -> Iterator[Numbers]:
    """What stands inside each posterior function, as (doses, draws). An event is 1, 0 or NaN for unknown."""
    evaluate = Evaluator(program.source, doses, inputs)
    for node in nodes:
        values = evaluate(node.argument)
        if node.statistic == "p":
            unknown, values = values == UNKNOWN, (values == TRUE).astype(float)
            values[unknown] = np.nan
        yield np.broadcast_to(values, (len(doses.labels), values.shape[1]))


def _statistic(node: tree.Posterior, values: Numbers) -> Numbers:
    if node.statistic in ("median", "quantile"):
        share = 0.5 if node.statistic == "median" else node.share
        rank = round(share * (values.shape[1] - 1))
        return np.where(np.isnan(values).any(axis=1), np.nan, np.partition(values, rank, axis=1)[:, rank])
    return np.asarray(values.std(axis=1) if node.statistic == "sd" else values.mean(axis=1))
