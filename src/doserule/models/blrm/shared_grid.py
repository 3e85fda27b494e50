"""Grids for many data sets, fixed by the prior and the doses, and never by the batch.

On such a grid, the log densities are one matrix product, and the integrals another.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.models.blrm.density import Rows, best_log_likelihood, density, term_counts
from doserule.models.blrm.grids import SIDES, Grid, Spacing
from doserule.models.blrm.quadrature import Integrand
from doserule.models.interface import Estimate, Indexes
from doserule.models.priors import Normal

STRIP_ROWS = _TILE = 8
_MOST_CELLS, _GRID_NUMBERS = 900_000, 128_000_000
"""At most. Only the strips that some data set needs are ever built."""
_MOST_SHEAR = 1.5
"""How far a row may be shifted from the prior's centre, in its SDs."""
_LOWEST_TERM = -1000.0
"""For bounds only, which stay bounds if a term is raised, and must fit single precision."""
_BATCH_NUMBERS = 8_000_000
_SUMS_AT_ONCE, _BOUNDED_AT_ONCE, _PATCH_ROWS = 16_000, 256, 800
"""Sums in a row, data sets to bound, and rows in a patch: so few that they stay in the processor's cache."""


class Level(NamedTuple):
    """One grid of a fixed series. A data set moves on to the next if it fails its error check."""

    information: float
    """Data sets with more would fail, so they pass it by."""
    radius: float
    """In prior SDs."""
    depth: float
    """A tile is skipped if its log mass must lie this far below that of a data set's heaviest cell."""
    row_step: float
    column_step: float


LEVELS = (
    Level(7, 8.2, 14.5, 0.087, 0.178),
    Level(9.5, 8.2, 14.5, 0.079, 0.158),
    Level(12.5, 8.2, 14.5, 0.073, 0.135),
    Level(19, 9.0, 22, 0.05, 0.115),
    Level(50, 10.0, 30, 0.03, 0.09),
)
QUANTILE_LEVELS = tuple(
    Level(one.information, one.radius, one.depth - 2.5, one.row_step * 0.64, one.column_step * 1.07)
    for one in LEVELS
)
"""A quantile needs its CDF less exactly, but closer rows: far from the data, its cut moves fast."""


def information(n: Numbers, dlt: Numbers) -> Numbers:
    """For each data set: about the most precision that it can give the intercept, as on a flat curve."""
    patients, dlts = n.sum(axis=0), dlt.sum(axis=0)
    return np.asarray((dlts + 1) * (patients - dlts + 1) / (patients + 2))


class Reach(NamedTuple):
    """Where on a grid each data set has any mass to speak of."""

    counts: Numbers
    """As (terms, data sets)."""
    first: Indexes
    end: Indexes
    """As (strips, data sets): the columns that are needed. Both are 0 where none is."""
    missed: Numbers
    """A bound on the mass elsewhere."""

    def of(self, data_sets: Indexes) -> "Reach":
        fields: Iterable[Values] = self
        return Reach(*(field.take(data_sets, axis=-1) for field in fields))


class Patch(NamedTuple):
    """The density in one strip, for some data sets that need the same columns."""

    data_sets: slice
    """Of those that need the strip."""
    columns: slice
    cells: Numbers
    """As (rows, columns, data sets)."""


class SharedGrid:
    """It comes in strips of a few rows. What it keeps never changes, so threads can share it."""

    def __init__(self, grids: list[Grid], log_ratios: Numbers, level: Level) -> None:
        self.strips = [strip for grid in grids for strip in grid.blocks(STRIP_ROWS * grid.columns)]
        self.components = np.arange(len(grids)).repeat([len(grid.left) // STRIP_ROWS for grid in grids])
        """Of the prior, for each strip."""
        self.steps = np.array([grid.step[0, 0] for grid in grids])
        """Between the columns, for each component."""
        self._log_ratios, self._level = log_ratios, level
        self._kept_terms = cache(lambda strip: self._log_terms(strip).mT.copy())
        tiles = max(grid.columns for grid in grids) // _TILE
        # Bounds need few digits, and single precision halves their cost.
        planes = np.zeros((2 * len(log_ratios) + 2, 4, len(self.strips), tiles), np.float32)
        planes[-2, :2] = -1e30
        for index, strip in enumerate(self.strips):
            terms = np.maximum(self._log_terms(index), _LOWEST_TERM)
            terms[-2] += np.log(strip.area)
            planes[:, :, index, : strip.columns // _TILE] = _planes(terms)
        self._planes = planes.reshape(len(planes), -1)

    def _log_terms(self, strip: int) -> Numbers:
        return self.strips[strip].rows.log_terms(self._log_ratios, self.strips[strip].intercepts)

    def integrate(self, integrand: Integrand, n: Numbers, dlt: Numbers) -> Estimate:
        """As (data sets, values)."""
        rows, weights = len(self.strips) * STRIP_ROWS, _weights(self, integrand)
        found = []
        for reach in self.reaches(n, dlt, _BATCH_NUMBERS // integrand.tally_size(rows)):
            tally = integrand.tally(rows, len(reach.missed))
            for strip, data_sets, patches in self.patches(reach, max(64, _SUMS_AT_ONCE // integrand.width)):
                sums = np.empty((STRIP_ROWS, integrand.width, len(data_sets)))
                for part, columns, cells in patches:
                    np.matmul(weights(strip)[:, columns].mT, cells, out=sums[..., part])
                tally.add(np.s_[strip * STRIP_ROWS : (strip + 1) * STRIP_ROWS], data_sets, sums)
            integral = tally.integral()
            error = integral.row_error + integral.column_error + reach.missed[:, None] / integral.mass
            found.append((integral.value, error))
        return Estimate(*map(np.concatenate, zip(*found, strict=True)))

    def reaches(self, n: Numbers, dlt: Numbers, at_once: int) -> Iterator[Reach]:
        """For the data sets in batches."""
        counts = term_counts(n, dlt, best_log_likelihood(n, dlt))
        for batch in _in_parts(counts, at_once):
            parts = [self._reach(part) for part in _in_parts(batch, _BOUNDED_AT_ONCE)]
            yield Reach(batch, *(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))

    def _reach(self, counts: Numbers) -> tuple[Indexes, Indexes, Numbers]:
        used = counts.any(axis=1)
        planes = self._planes[used].T @ counts[used].astype(np.float32)
        typical, heights, *tilts = planes.reshape(4, -1, counts.shape[1])
        heights -= (heaviest := typical.max(axis=0))
        bounds = _mass_under(heights, tilts)
        is_needed = bounds > math.exp(-self._level.depth)
        bounds *= ~is_needed
        # The scaled likelihood is at most 1, so the mass outside the grid is at most the prior's.
        missed = bounds.sum(axis=0) * np.exp(heaviest, dtype=float) + math.exp(-(self._level.radius**2) / 2)
        tiles = is_needed.reshape(len(self.strips), -1, len(missed))
        ends = np.arange(1, tiles.shape[1] + 1, dtype=np.min_scalar_type(tiles.shape[1]))[:, None]
        end = (tiles * ends).max(axis=1).astype(np.intp)
        first = np.minimum(ends[-1] - (tiles * ends[::-1]).max(axis=1), end)
        return first * _TILE, end * _TILE, missed

    def patches(
        self, reach: Reach, at_once: int, rows: slice = slice(None)
    ) -> Iterator[tuple[int, Indexes, Iterator[Patch]]]:
        """Each strip that is needed, in order, with some data sets that need it and their density."""
        for strip in np.flatnonzero(reach.end.any(axis=1)).tolist():
            data_sets = np.flatnonzero(reach.end[strip])
            data_sets = data_sets[np.lexsort((reach.first[strip, data_sets], reach.end[strip, data_sets]))]
            for some in _in_parts(data_sets, at_once):
                yield strip, some, self._patches(strip, rows, reach, some)

    def _patches(self, strip: int, rows: slice, reach: Reach, data_sets: Indexes) -> Iterator[Patch]:
        first, end = reach.first[strip, data_sets], reach.end[strip, data_sets]
        changes = np.flatnonzero((first[1:] != first[:-1]) | (end[1:] != end[:-1])) + 1
        starts = [
            start + part.start
            for start, stop in pairwise([0, *changes.tolist(), len(data_sets)])
            for part in _parts(stop - start, _PATCH_ROWS // len(range(STRIP_ROWS)[rows]))
        ]
        counts, offset = reach.counts.take(data_sets, axis=1), int(first.min())
        # Most doses are untried, and add nothing to the density.
        used = counts.any(axis=1)
        counts, terms = counts[used], self._kept_terms(strip)[used, offset : end[-1], rows]
        windows = zip(first[starts].tolist(), end[starts].tolist(), strict=True)
        for (start, stop), (left, right) in zip(pairwise([*starts, len(data_sets)]), windows, strict=True):
            cells = density(counts[:, start:stop], terms[:, left - offset : right - offset])
            yield Patch(slice(start, stop), slice(left, right), cells.swapaxes(0, 1))


def _planes(terms: Numbers) -> Numbers:
    """As (terms, 4, tiles): a typical value in each tile of a strip, and a plane that lies above the tile.

    A plane is its height in the middle, and its rise from there to the last row and to the last column.
    Planes add up as terms do, and their tilts then cancel near a mode, which makes the bound far tighter
    than a sum of maxima.
    """
    tiles = terms.reshape(*terms.shape[:2], -1, _TILE).transpose(1, 3, 0, 2).copy()
    middle, places = _TILE // 2, np.linspace(-1, 1, _TILE)[:, None, None]
    typical = tiles[middle, middle].copy()
    across = (tiles[-1, middle] - tiles[0, middle]) / 2
    along = (tiles[middle, -1] - tiles[middle, 0]) / 2
    tiles -= (places * across)[:, None]
    heights = (tiles.max(axis=0) - places * along).max(axis=0)
    return np.stack([typical, heights, across, along], axis=1)


def _mass_under(heights: Values, tilts: Sequence[Values]) -> Values:
    """At most, or at least 1 if that is more. It works in place."""
    for tilt in tilts:
        heights += np.abs(tilt, out=tilt)
    mass = np.exp(heights.clip(-80, 0, out=heights), out=heights)
    # From a plane's top corner, cells fall each way as a geometric series. Its sum is less than
    # 1 + 1 / its fall per cell, and no more than its length.
    for tilt in tilts:
        cells = np.divide((_TILE - 1) / 2, tilt.clip(0.5, np.inf, out=tilt), out=tilt)
        cells += 1
        mass *= cells
    return mass


def _parts(count: int, at_once: int) -> list[slice]:
    """Of about equal size."""
    size = math.ceil(count / math.ceil(count / max(1, at_once)))
    return [slice(first, first + size) for first in range(0, count, size)]


def _in_parts(values: Values, at_once: int) -> list[Values]:
    return [values[..., part] for part in _parts(values.shape[-1], at_once)]


@lru_cache(maxsize=15)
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


@lru_cache(maxsize=10)
def _grid(prior: tuple[Normal, ...], log_ratios: tuple[float, ...], level: Level) -> SharedGrid:
    ratios = np.array(log_ratios)
    spacing, pivot = Spacing.of(ratios), float(ratios.mean())
    return SharedGrid([_around(normal, spacing, pivot, level) for normal in prior], ratios, level)


def _size(normal: Normal, spacing: Spacing, level: Level) -> tuple[int, int]:
    """Rows and columns. The level's steps suit what data can pin down, but a tight prior needs finer ones."""
    low, high = normal.mean[1] + SIDES * level.radius * normal.sd[1]
    rows = max(spacing.position(high) - spacing.position(low), level.radius * 0.5) / level.row_step
    rows = max(rows, spacing.fewest_rows(normal, low, high))
    step = level.column_step * normal.spread / math.hypot(normal.spread, 0.4)
    columns = 2 * (level.radius + _MOST_SHEAR) * normal.spread / step
    return STRIP_ROWS * math.ceil(rows / STRIP_ROWS), _TILE * math.ceil(columns / _TILE)


def _around(normal: Normal, spacing: Spacing, pivot: float, level: Level) -> Grid:
    """Everything within the level's radius. That leaves out less than exp(-radius² / 2) of the prior."""
    low, high = normal.mean[1] + SIDES * level.radius * normal.sd[1]
    row_count, columns = _size(normal, spacing, level)
    log_beta, widths = spacing.rows(low, high, row_count)
    rows = Rows.of(normal, log_beta)
    # Data pin down the logit among the doses, and not at the reference. Columns that follow it through a
    # strip lie along the posterior's ridge, so fewer of them are needed.
    # The steeper the curve, the nearer to the reference the prior lets that place be.
    farthest = 2 * normal.spread
    logits = (rows.centre + farthest * np.arctan(rows.slope * pivot / farthest)).reshape(-1, STRIP_ROWS)
    shear = (logits.mean(axis=1, keepdims=True) - logits).reshape(-1, 1)
    most = _MOST_SHEAR * normal.spread
    window = rows.centre + shear.clip(-most, most) + SIDES * (level.radius * normal.spread + most)
    return Grid.of([(rows, window, widths)], columns)
