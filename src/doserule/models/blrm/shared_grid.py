"""Grids for many data sets, fixed by the prior and the doses, and never by the batch.

On such a grid, the log densities are one matrix product, and the integrals another.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import Rows, best_log_likelihood, density, term_counts
from doserule.models.blrm.grids import SIDES, Grid, Spacing
from doserule.models.blrm.quadrature import Integrand
from doserule.models.interface import Estimate
from doserule.models.priors import Normal

_TILE_ROWS, _TILE_COLUMNS = 8, 8
_GRID_NUMBERS = 12_000_000
_BATCH_NUMBERS = 3_000_000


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
    Level(80, 9.0, 26, 0.05, 0.125),
    Level(200, 10.0, 34, 0.03, 0.09),
)


class _Strip(NamedTuple):
    """A few rows, one tile high."""

    log_terms: Numbers
    weights: Numbers
    """As (rows, columns, width): what each cell adds to its row's sums."""
    highest: Numbers
    typical: Numbers
    """As (terms, tiles): log terms that give a bound on each tile's mass, and a guess at it."""

    @classmethod
    def of(cls, grid: Grid, log_ratios: Numbers, integrand: Integrand) -> "_Strip":
        terms = grid.rows.log_terms(log_ratios, grid.intercepts)
        tiles = terms.reshape(*terms.shape[:2], -1, _TILE_COLUMNS)
        summaries = np.array(
            [tiles.max(axis=0).max(axis=-1), tiles[_TILE_ROWS // 2, ..., _TILE_COLUMNS // 2]]
        )
        summaries[:, -2] += math.log(grid.area.sum() * _TILE_COLUMNS)
        return cls(terms, integrand.row_sums(grid, np.eye(grid.columns)), *summaries)


class SharedGrid:
    """It never changes, so threads can share it."""

    def __init__(self, strips: list[_Strip], integrand: Integrand, level: Level) -> None:
        self._strips, self._integrand, self._level = strips, integrand, level
        self._typical = np.hstack([strip.typical for strip in strips])

    def integrate(self, n: Numbers, dlt: Numbers) -> Estimate:
        """As (data sets, values)."""
        counts = term_counts(n, dlt, best_log_likelihood(n, dlt))
        numbers = len(counts) * len(self._strips) * _TILE_ROWS * self._integrand.width
        batches = np.array_split(counts, min(len(counts), math.ceil(numbers / _BATCH_NUMBERS)))
        return Estimate(*map(np.concatenate, zip(*map(self._batch, batches), strict=True)))

    def _batch(self, counts: Numbers) -> Estimate:
        sums = np.zeros((len(self._strips), _TILE_ROWS, len(counts), self._integrand.width))
        least = np.exp((counts @ self._typical).max(axis=1, keepdims=True) - self._level.depth)
        # The scaled likelihood is at most 1, so the mass outside the grid is at most the prior's.
        missed = np.full(len(counts), math.exp(-(self._level.radius**2) / 2))
        for strip, strip_sums in zip(self._strips, sums, strict=True):
            bounds = density(counts, strip.highest)
            needed = bounds > least
            missed += np.where(needed, 0, bounds).sum(axis=1)
            ends = needed.shape[1] + 1
            spans = needed.argmax(axis=1) * ends + ends - 1 - needed[:, ::-1].argmax(axis=1)
            spans *= needed.any(axis=1)
            for span in set(spans.tolist()) - {0}:
                alike = np.flatnonzero(spans == span)
                columns = slice(span // ends * _TILE_COLUMNS, span % ends * _TILE_COLUMNS)
                cells = density(counts[alike], strip.log_terms[:, :, columns])
                strip_sums[:, alike] = cells @ strip.weights[:, columns]
        found = self._integrand.integral(sums.reshape(-1, *sums.shape[2:]))
        return Estimate(found.value, found.row_error + found.column_error + missed[:, None] / found.mass)


@lru_cache(maxsize=9)
def shared_grid(
    prior: tuple[Normal, ...], log_ratios: tuple[float, ...], integrand: Integrand, level: Level
) -> SharedGrid | None:
    """None if the grid would take too much memory."""
    ratios = np.array(log_ratios)
    grids = [_around(normal, Spacing.of(ratios), level) for normal in prior]
    cells = sum(len(grid.left) * grid.columns for grid in grids)
    if cells * (2 * len(ratios) + integrand.width) > _GRID_NUMBERS:
        return None
    blocks = (block for grid in grids for block in grid.blocks(_TILE_ROWS * grid.columns))
    return SharedGrid([_Strip.of(block, ratios, integrand) for block in blocks], integrand, level)


def _around(normal: Normal, spacing: Spacing, level: Level) -> Grid:
    """Everything within the level's radius. That leaves out less than exp(-radius² / 2) of the prior."""
    low, high = normal.mean[1] + SIDES * level.radius * normal.sd[1]
    # The steps suit what data can pin down. A tight prior needs finer ones.
    row_count = max(spacing.position(high) - spacing.position(low), level.radius * 0.5) / level.row_step
    row_count = max(row_count, spacing.fewest_rows(normal, low, high))
    columns = 2 * level.radius * math.hypot(normal.spread, 0.4) / level.column_step
    log_beta, widths = spacing.rows(low, high, _TILE_ROWS * math.ceil(row_count / _TILE_ROWS))
    rows = Rows.of(normal, log_beta)
    window = rows.centre + SIDES * level.radius * normal.spread
    return Grid.of([(rows, window, widths)], _TILE_COLUMNS * math.ceil(columns / _TILE_COLUMNS))
