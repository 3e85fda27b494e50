"""The BLRM's posterior: each integral is tried on finer grids until its error is small enough."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from doserule.core.models import Estimate, Posterior
from doserule.core.values import Numbers
from doserule.posterior.models import grids
from doserule.posterior.models.blrm import Normal
from doserule.posterior.models.density import Trial, best_log_likelihood, density, term_counts
from doserule.posterior.models.quadrature import Below, Integral, Integrand, Moment, row_sums

RESOLUTION = 1e-7
_MOMENT_ACCURACY = RESOLUTION / 2
_VARIANCE_ROUNDING = 4e-15
_ROUNDING = 1e-13

_OWN_CELLS = 16_000_000
_KEPT_CELLS = 8_000_000
_SHARED_NUMBERS = 6_000_000
_BLOCK_NUMBERS = 200_000
_SHARED_BLOCK_CELLS = 1024
_SHARED_BATCH = 64
_SHARED_LEVELS = ((7.5, 0.12, 0.27), (8.0, 0.085, 0.19), (8.5, 0.06, 0.14), (9.5, 0.04, 0.11))
"""Radius in prior SDs, and the distances between rows and between columns."""


class BlrmPosterior(Posterior):
    resolution = RESOLUTION

    def __init__(
        self, prior: tuple[Normal, ...], log_ratios: Numbers, n: Numbers, dlt: Numbers, shared_grid: bool
    ) -> None:
        self._prior, self._n, self._dlt, self._shared_grid = prior, n, dlt, shared_grid
        self._log_ratios = tuple(log_ratios.tolist())
        self._own: dict[int, _OwnGrid] = {}
        self._kept_cells = 0

    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        logits = (np.log(tox) - np.log1p(-tox)).reshape(-1, tox.shape[2]).T
        integrands = [Below(self._log_ratios * len(tox), tuple(cuts)) for cuts in logits.tolist()]
        value, error = self._integrate(integrands, len(logits[0]), accuracy)
        shape = (*tox.shape[:2], -1)
        return Estimate(value.reshape(shape), error.reshape(shape) + _ROUNDING)

    def mean(self) -> Estimate:
        value, error = self._moment(1)
        return Estimate(value, error + _ROUNDING)

    def sd(self) -> Estimate:
        variance, error = self._moment(2)
        sd, error = np.sqrt(np.maximum(variance, 0)), error + _VARIANCE_ROUNDING
        return Estimate(sd, error / np.maximum(sd, np.sqrt(error)) + _ROUNDING)

    def _moment(self, order: int) -> Estimate:
        accuracy = np.full(self._n.shape[1], _MOMENT_ACCURACY)
        return self._integrate([Moment(self._log_ratios, order)], len(self._log_ratios), accuracy)

    def _integrate(self, integrands: list[Below] | list[Moment], values: int, accuracy: Numbers) -> Estimate:
        """As (values, data sets), for one integrand or for one per data set."""
        value, error = np.empty((2, len(accuracy), values))
        pending = np.arange(len(accuracy))
        for level in range(len(_SHARED_LEVELS) if self._shared_grid and len(integrands) == 1 else 0):
            if not len(pending) or not (
                shared := _shared(self._prior, self._log_ratios, integrands[0], level)
            ):
                break
            value[pending], error[pending] = shared.integrate(self._n[:, pending], self._dlt[:, pending])
            allowed = _allowed(integrands[0], value[pending], accuracy[pending, None])
            pending = pending[~(error[pending] <= allowed).all(1)]
        for index in pending.tolist():
            own = self._own_grid(index)
            value[index], error[index] = own.integrate(integrands[index % len(integrands)], accuracy[index])
            self._kept_cells += own.release(above=_KEPT_CELLS - self._kept_cells)
        return Estimate(value.T, error.T)

    def _own_grid(self, index: int) -> "_OwnGrid":
        if index not in self._own:
            trial = Trial(np.array(self._log_ratios), self._n[:, index], self._dlt[:, index])
            self._own[index] = _OwnGrid(self._prior, trial)
        self._kept_cells -= self._own[index].cells
        return self._own[index]


def _allowed(integrand: Integrand, value: Numbers, accuracy: Numbers) -> Numbers:
    """The error that an integral may have. A variance's is set by that of its square root."""
    if isinstance(integrand, Moment) and integrand.order == 2:
        return accuracy * np.sqrt(np.maximum(value, 4 * accuracy**2))
    return accuracy


class _OwnGrid:
    """One data set's grid. It stays as fine as any integral has needed it."""

    def __init__(self, prior: tuple[Normal, ...], trial: Trial) -> None:
        self._trial, self._extents = trial, grids.extents(prior, trial)
        self._counts = trial.counts(max(extent.peak for extent in self._extents))
        self._rows, self._columns = 128, 64
        self._filled: tuple[grids.Grid, Numbers] | None = None

    @property
    def cells(self) -> int:
        return self._filled[1].size if self._filled else 0

    def release(self, above: int) -> int:
        if self.cells > above:
            self._filled = None
        return self.cells

    def integrate(self, integrand: Integrand, accuracy: Numbers) -> Estimate:
        while True:
            found = integrand.integral(row_sums(self._blocks(integrand)))
            error = found.row_error + found.column_error + 8 * math.exp(-grids.DEPTH)
            allowed = _allowed(integrand, found.value, accuracy)
            if (error <= allowed).all() or not self._refine(found, allowed, integrand.width):
                return Estimate(found.value[0], error[0])

    def _refine(self, found: Integral, allowed: Numbers, width: int) -> bool:
        rows, columns = self._rows, self._columns
        columns *= 2 if (found.column_error > allowed / 3).any() else 1
        # Too few columns put noise into each row's integral, which more rows would not cure.
        rows *= 2 if (found.row_error > np.maximum(allowed / 3, found.column_error)).any() else 1
        if (rows, columns) == (self._rows, self._columns):
            return False
        if len(self._extents) * rows * max(columns, width) > _OWN_CELLS:
            return False
        self._rows, self._columns, self._filled = rows, columns, None
        return True

    def _blocks(self, integrand: Integrand) -> Iterator[tuple[Numbers, Numbers]]:
        grid, cells = self._filled = self._filled or self._fill()
        first = 0
        for block in grid.blocks(_BLOCK_NUMBERS // integrand.width):
            yield cells[first : (first := first + len(block.left))], integrand.weights(block)

    def _fill(self) -> tuple[grids.Grid, Numbers]:
        grid = grids.own_grid(self._extents, self._trial, self._rows, self._columns)
        blocks = grid.blocks(_BLOCK_NUMBERS // self._counts.size)
        terms = (block.rows.log_terms(self._trial.log_ratios, block.intercepts) for block in blocks)
        return grid, np.concatenate([density(self._counts, table) for table in terms])


class _SharedGrid:
    """A grid fixed by the prior and the doses. It never changes, so threads can share it."""

    def __init__(self, grid: grids.Grid, radius: float, log_ratios: Numbers, integrand: Integrand) -> None:
        self._integrand, self._prior_outside = integrand, math.exp(-(radius**2) / 2)
        self._blocks = [
            (block.rows.log_terms(log_ratios, block.intercepts), integrand.weights(block).copy())
            for block in grid.blocks(_SHARED_BLOCK_CELLS)
        ]

    def integrate(self, n: Numbers, dlt: Numbers) -> Estimate:
        all_counts = term_counts(n, dlt, best_log_likelihood(n, dlt))
        values, errors = [], []
        for first in range(0, len(all_counts), _SHARED_BATCH):
            counts = all_counts[first : first + _SHARED_BATCH]
            sums = row_sums((density(counts, terms), weights) for terms, weights in self._blocks)
            found = self._integrand.integral(sums)
            values.append(found.value)
            # The scaled likelihood is at most 1, so the mass outside the grid is at most the prior's.
            errors.append(found.row_error + found.column_error + self._prior_outside / found.mass)
        return Estimate(np.concatenate(values), np.concatenate(errors))


@lru_cache(maxsize=12)
def _shared(
    prior: tuple[Normal, ...], log_ratios: tuple[float, ...], integrand: Integrand, level: int
) -> _SharedGrid | None:
    """None if the grid would take too much memory."""
    radius, row_step, column_step = _SHARED_LEVELS[level]
    spread = max(normal.sd[0] * math.sqrt(1 - normal.correlation**2) for normal in prior)
    rows = 8 * math.ceil(radius * max(max(normal.sd[1] for normal in prior), 0.4) / row_step / 4)
    columns = 8 * math.ceil(radius * max(spread, 0.7) / column_step / 4)
    if len(prior) * rows * columns * (2 * len(log_ratios) + integrand.width) > _SHARED_NUMBERS:
        return None
    return _SharedGrid(
        grids.prior_grid(prior, radius, rows, columns), radius, np.array(log_ratios), integrand
    )
