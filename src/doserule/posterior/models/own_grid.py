"""A grid around one data set's posterior, which grows finer until an integral is accurate."""

import math
from typing import NamedTuple

import numpy as np

from doserule.core.models import Estimate
from doserule.core.values import Numbers
from doserule.posterior.models.blrm import Normal
from doserule.posterior.models.density import Rows, Trial, best_log_likelihood, density
from doserule.posterior.models.grids import SIDES, Grid, Spacing
from doserule.posterior.models.quadrature import Integral, Integrand

_DEPTH = 36.0
"""The grid reaches to where the log density lies this far below its peak."""
_START = (80, 56)
_MOST_CELLS = 16_000_000
_BLOCK_NUMBERS = 200_000
_SCAN = np.linspace(0, 1, 33)


class _Extent(NamedTuple):
    """The range of log β that holds one component's posterior, with the mode of some rows across it."""

    normal: Normal
    log_beta: Numbers
    modes: Numbers
    peak: float


class OwnGrid:
    def __init__(self, prior: tuple[Normal, ...], log_ratios: Numbers, n: Numbers, dlt: Numbers) -> None:
        self._trial, self._spacing = Trial(log_ratios, n, dlt), Spacing.of(log_ratios)
        extents = [_extent(normal, self._trial) for normal in prior]
        peak = max(extent.peak for extent in extents)
        # A wide component may outweigh one with a higher peak, hence the margin.
        self._extents = [extent for extent in extents if extent.peak > peak - 3 * _DEPTH]
        self._counts = self._trial.counts(peak)
        self._rows, self._columns = _START
        self._filled: tuple[Grid, Numbers] | None = None

    @property
    def cells(self) -> int:
        """How many values of the density are being kept for the next integral."""
        return self._filled[1].size if self._filled else 0

    def forget_cells(self) -> None:
        self._filled = None

    def integrate(self, integrand: Integrand, accuracy: Numbers) -> Estimate:
        """As (values,). The error exceeds `accuracy` only if the grid can grow no further."""
        while True:
            found = integrand.integral(self._row_sums(integrand))
            error = found.row_error + found.column_error + 8 * math.exp(-_DEPTH)
            allowed = integrand.allowed(found.value, accuracy)
            if (error <= allowed).all() or not self._refine(found, allowed, integrand.width):
                return Estimate(found.value[0], error[0])

    def _refine(self, found: Integral, allowed: Numbers, width: int) -> bool:
        rows, columns = self._rows, self._columns
        columns *= 2 if (found.column_error > allowed / 3).any() else 1
        # Too few columns put noise into each row's integral, which more rows would not cure.
        rows *= 2 if (found.row_error > np.maximum(allowed / 3, found.column_error)).any() else 1
        too_large = len(self._extents) * rows * max(columns, width) > _MOST_CELLS
        if too_large or (rows, columns) == (self._rows, self._columns):
            return False
        self._rows, self._columns, self._filled = rows, columns, None
        return True

    def _row_sums(self, integrand: Integrand) -> Numbers:
        grid, cells = self._filled = self._filled or self._fill()
        first, sums = 0, []
        for block in grid.blocks(_BLOCK_NUMBERS // integrand.width):
            sums.append(integrand.row_sums(block, cells[first : first + len(block.left)]))
            first += len(block.left)
        return np.concatenate(sums)

    def _fill(self) -> tuple[Grid, Numbers]:
        parts = []
        for normal, scanned, scanned_modes, peak in self._extents:
            log_beta, widths = self._spacing.rows(scanned[0], scanned[-1], self._rows)
            rows = Rows.of(normal, log_beta)
            modes, curvature = _modes(rows, self._trial, np.interp(log_beta, scanned, scanned_modes)[:, None])
            parts.append((rows, _windows(rows, self._trial, modes, curvature, peak), widths))
        grid = Grid.of(parts, self._columns)
        blocks = grid.blocks(_BLOCK_NUMBERS // self._counts.size)
        terms = (block.rows.log_terms(self._trial.log_ratios, block.intercepts) for block in blocks)
        return grid, np.concatenate([density(self._counts, table) for table in terms])


def _extent(normal: Normal, trial: Trial) -> _Extent:
    """Scan log β, first wherever the prior leaves room for the posterior, then ever more closely."""
    ceiling = (
        best_log_likelihood(trial.n, trial.dlt) + Rows.of(normal, np.array(normal.mean[1:])).log_height.item()
    )
    mean, sd = normal.mean[1], normal.sd[1]
    reach = sd * math.sqrt(2 * (_DEPTH + 14))
    scan = _scan(normal, trial, mean - reach, mean + reach)
    # No row is higher than its prior times the best likelihood, so none beyond this reach can count.
    if (needed := sd * math.sqrt(2 * (_DEPTH + max(0, ceiling - scan[2].max())))) > reach:
        scan = _scan(normal, trial, mean - needed, mean + needed)
    for _ in range(200):
        log_beta, modes, heights = scan
        kept = _worth_keeping(heights)
        if kept.stop - kept.start > len(_SCAN) // 3:
            break
        scan = _scan(normal, trial, log_beta[kept][0], log_beta[kept][-1])
    return _Extent(normal, log_beta[kept], modes[kept], float(heights.max()))


def _scan(normal: Normal, trial: Trial, low: float, high: float) -> tuple[Numbers, Numbers, Numbers]:
    log_beta = low + (high - low) * _SCAN
    rows = Rows.of(normal, log_beta)
    modes, _ = _modes(rows, trial, rows.centre)
    return log_beta, modes[:, 0], trial.log_density(rows, modes)[:, 0]


def _worth_keeping(heights: Numbers) -> slice:
    """The scanned rows that may be within _DEPTH of the peak, and one more on each side."""
    rise, fall = heights[1:-1] - heights[:-2], heights[1:-1] - heights[2:]
    possible = heights.copy()
    # A second, narrow mode may hide beside a local maximum, but no higher than its flanks point.
    possible[1:-1] += np.where((rise > 0) & (fall > 0), np.maximum(rise, fall), 0)
    high = np.flatnonzero(possible >= heights.max() - _DEPTH)
    return slice(max(high[0] - 1, 0), min(high[-1] + 2, len(heights)))


def _modes(rows: Rows, trial: Trial, start: Numbers) -> tuple[Numbers, Numbers]:
    """Each row's only mode and its curvature: Newton's method, which bisects when it would overshoot."""
    low = rows.centre - rows.spread**2 * (trial.patients - trial.dlts)
    high = rows.centre + rows.spread**2 * trial.dlts
    modes = start
    for _ in range(200):
        gradient, curvature = trial.derivatives(rows, modes)
        step = gradient / curvature
        moving = gradient * step > 0.01
        if not moving.any():
            break
        rising = gradient > 0
        low, high = np.where(rising, modes, low), np.where(rising, high, modes)
        half = (high - low) / 2
        modes = modes + moving * np.minimum(np.maximum(step, -half), half)
    return modes, curvature


def _windows(rows: Rows, trial: Trial, modes: Numbers, curvature: Numbers, peak: float) -> Numbers:
    """Where each row falls to _DEPTH below the peak, as (rows, 2).

    A row is log-concave, so every Newton step lands outside that point: stopping early cuts nothing off.
    """
    heights = trial.log_density(rows, modes)
    drop = np.clip(heights - peak + _DEPTH, 4, _DEPTH)
    widest = rows.spread * (np.sqrt(2 * drop) + 0.2)
    reach = np.sqrt(2 * drop / curvature)
    for _ in range(2):
        ends = modes + SIDES * reach
        excess = trial.log_density(rows, ends) - heights + drop
        steepness = np.maximum(-SIDES * trial.derivatives(rows, ends)[0], 1e-9)
        reach = np.clip(reach + excess / steepness, reach / 100, widest)
    window: Numbers = modes + SIDES * reach
    return window
