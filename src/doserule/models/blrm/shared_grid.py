"""Grids for many data sets, fixed by the prior and the doses, and never by the batch.

On such a grid, the log densities are one matrix product, and the integrals another.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import Rows, best_log_likelihood, density, term_counts
from doserule.models.blrm.grids import SIDES, Grid, Spacing
from doserule.models.blrm.quadrature import Integrand
from doserule.models.interface import Estimate, Indexes
from doserule.models.priors import Normal

STRIP_ROWS, _TILE_COLUMNS = 8, 8
_MOST_CELLS, _GRID_NUMBERS = 600_000, 90_000_000
"""At most. Only the strips that some data set needs are ever built."""
_BATCH_NUMBERS = 8_000_000


class Level(NamedTuple):
    """One grid of a fixed series. A data set moves on to the next if it fails its error check."""

    patients: int
    """Larger data sets would fail, so they pass it by."""
    radius: float
    """In prior SDs."""
    depth: float
    """A tile is skipped if its log mass must lie this far below that of a data set's heaviest."""
    row_step: float
    column_step: float


LEVELS = (
    Level(36, 8.5, 22, 0.075, 0.19),
    Level(66, 8.5, 22, 0.07, 0.135),
    Level(80, 9.0, 26, 0.05, 0.125),
    Level(200, 10.0, 34, 0.03, 0.09),
)


class Reach(NamedTuple):
    """Where on a grid each data set has any mass to speak of."""

    counts: Numbers
    first: Indexes
    end: Indexes
    """As (strips, data sets): the columns that are needed. Both are 0 where none is."""
    missed: Numbers
    """A bound on the mass elsewhere."""


class Patch(NamedTuple):
    """The density in one strip, for some data sets that need the same columns."""

    data_sets: slice
    """Of those that need the strip."""
    columns: slice
    cells: Numbers
    """As (rows, data sets, columns)."""


class SharedGrid:
    """It comes in strips of a few rows. What it keeps never changes, so threads can share it."""

    def __init__(self, grids: list[Grid], log_ratios: Numbers, level: Level) -> None:
        self.strips = [strip for grid in grids for strip in grid.blocks(STRIP_ROWS * grid.columns)]
        self._log_ratios, self._level = log_ratios, level
        self._kept_terms = cache(self._log_terms)
        tiles = max(grid.columns for grid in grids) // _TILE_COLUMNS
        # Log terms that give a bound on each tile's mass, and a guess at it.
        summaries = np.zeros((2, 2 * len(log_ratios) + 2, len(self.strips), tiles))
        summaries[:, -2] = -1e300
        for index, strip in enumerate(self.strips):
            terms = self._log_terms(index)
            own = summaries[:, :, index, : strip.columns // _TILE_COLUMNS]
            highest = terms.max(axis=0)
            own[0] = np.maximum.reduceat(highest, np.arange(0, strip.columns, _TILE_COLUMNS), axis=1)
            own[1] = terms[STRIP_ROWS // 2, :, _TILE_COLUMNS // 2 :: _TILE_COLUMNS]
            own[:, -2] += math.log(strip.area.sum() * _TILE_COLUMNS)
        self._highest, self._typical = summaries.reshape(*summaries.shape[:2], -1)

    def _log_terms(self, strip: int) -> Numbers:
        return self.strips[strip].rows.log_terms(self._log_ratios, self.strips[strip].intercepts)

    def integrate(self, integrand: Integrand, n: Numbers, dlt: Numbers) -> Estimate:
        """As (data sets, values)."""
        rows, weights = len(self.strips) * STRIP_ROWS, _weights(self, integrand)
        found = []
        for reach in self.reaches(n, dlt, _BATCH_NUMBERS // integrand.tally_size(rows)):
            tally = integrand.tally(rows, len(reach.counts))
            for strip, data_sets, patches in self.patches(reach):
                sums = np.empty((STRIP_ROWS, len(data_sets), integrand.width))
                for part, columns, cells in patches:
                    np.matmul(cells, weights(strip)[:, columns], out=sums[:, part])
                tally.add(strip * STRIP_ROWS, data_sets, sums)
            integral = tally.integral()
            error = integral.row_error + integral.column_error + reach.missed[:, None] / integral.mass
            found.append((integral.value, error))
        return Estimate(*map(np.concatenate, zip(*found, strict=True)))

    def reaches(self, n: Numbers, dlt: Numbers, at_once: int) -> Iterator[Reach]:
        """For the data sets in batches."""
        counts = term_counts(n, dlt, best_log_likelihood(n, dlt))
        for batch in np.array_split(counts, math.ceil(len(counts) / max(1, at_once))):
            parts = [self._reach(part) for part in np.array_split(batch, math.ceil(len(batch) / 64))]
            yield Reach(batch, *(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))

    def _reach(self, counts: Numbers) -> tuple[Indexes, Indexes, Numbers]:
        least = np.exp((counts @ self._typical).max(axis=1, keepdims=True) - self._level.depth)
        bounds = density(counts, self._highest)
        is_skipped = bounds <= least
        # The scaled likelihood is at most 1, so the mass outside the grid is at most the prior's.
        missed = np.vecdot(bounds, is_skipped) + math.exp(-(self._level.radius**2) / 2)
        needed = ~is_skipped.reshape(len(counts), len(self.strips), -1)
        first, end = needed.argmax(axis=2), needed.shape[2] - needed[..., ::-1].argmax(axis=2)
        # Rounding to pairs of tiles lets far more data sets share one product.
        first, end = first // 2 * 2, (end + 1) // 2 * 2 * needed.any(axis=2)
        return first.T * _TILE_COLUMNS, end.T * _TILE_COLUMNS, missed

    def patches(self, reach: Reach) -> Iterator[tuple[int, Indexes, Iterator[Patch]]]:
        """Each strip that is needed, in order, with the data sets that need it and their density."""
        for strip in np.flatnonzero(reach.end.any(axis=1)).tolist():
            data_sets = np.flatnonzero(reach.end[strip])
            data_sets = data_sets[np.lexsort((reach.first[strip, data_sets], reach.end[strip, data_sets]))]
            yield strip, data_sets, self._patches(strip, reach, data_sets)

    def _patches(self, strip: int, reach: Reach, data_sets: Indexes) -> Iterator[Patch]:
        first, end, counts = (
            reach.first[strip, data_sets],
            reach.end[strip, data_sets],
            reach.counts[data_sets],
        )
        changes = np.flatnonzero((first[1:] != first[:-1]) | (end[1:] != end[:-1])) + 1
        # Most doses are untried, and add nothing to the density.
        used = np.flatnonzero(counts.any(axis=0))
        counts, terms = counts.take(used, axis=1), self._kept_terms(strip).take(used, axis=1)
        for start, stop in pairwise([0, *changes.tolist(), len(data_sets)]):
            columns = slice(first[start], end[start])
            yield Patch(slice(start, stop), columns, density(counts[start:stop], terms[:, :, columns]))


@lru_cache(maxsize=9)
def _weights(grid: SharedGrid, integrand: Integrand) -> Callable[[int], Numbers]:
    """For each strip, as (rows, columns, width): what each cell adds to its row's sums."""
    return cache(lambda strip: integrand.row_sums(grid.strips[strip], np.eye(grid.strips[strip].columns)))


def shared_grid(
    prior: tuple[Normal, ...], log_ratios: tuple[float, ...], width: int, level: Level
) -> SharedGrid | None:
    """None if, with an integrand of this width, the grid would take too much memory."""
    spacing = Spacing.of(np.array(log_ratios))
    cells = sum(math.prod(_size(normal, spacing, level)) for normal in prior)
    if cells > _MOST_CELLS or cells * (2 * len(log_ratios) + width) > _GRID_NUMBERS:
        return None
    return _grid(prior, log_ratios, level)


@lru_cache(maxsize=6)
def _grid(prior: tuple[Normal, ...], log_ratios: tuple[float, ...], level: Level) -> SharedGrid:
    ratios = np.array(log_ratios)
    return SharedGrid([_around(normal, Spacing.of(ratios), level) for normal in prior], ratios, level)


def _size(normal: Normal, spacing: Spacing, level: Level) -> tuple[int, int]:
    """Rows and columns. The level's steps suit what data can pin down, but a tight prior needs finer ones."""
    low, high = normal.mean[1] + SIDES * level.radius * normal.sd[1]
    rows = max(spacing.position(high) - spacing.position(low), level.radius * 0.5) / level.row_step
    rows = max(rows, spacing.fewest_rows(normal, low, high))
    columns = 2 * level.radius * math.hypot(normal.spread, 0.4) / level.column_step
    pair = 2 * _TILE_COLUMNS
    return STRIP_ROWS * math.ceil(rows / STRIP_ROWS), pair * math.ceil(columns / pair)


def _around(normal: Normal, spacing: Spacing, level: Level) -> Grid:
    """Everything within the level's radius. That leaves out less than exp(-radius² / 2) of the prior."""
    low, high = normal.mean[1] + SIDES * level.radius * normal.sd[1]
    row_count, columns = _size(normal, spacing, level)
    log_beta, widths = spacing.rows(low, high, row_count)
    rows = Rows.of(normal, log_beta)
    window = rows.centre + SIDES * level.radius * normal.spread
    return Grid.of([(rows, window, widths)], columns)
