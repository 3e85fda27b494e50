"""The two ways to choose a grid: around one data set's posterior, or around the prior for all."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.posterior.models.blrm import Normal
from doserule.posterior.models.density import Rows, Trial, best_log_likelihood

DEPTH = 36.0
"""A data set's own grid reaches to where the log density lies this far below its peak."""
_SCAN = np.linspace(0, 1, 33)
_SIDES = np.array([-1.0, 1.0])


class Grid(NamedTuple):
    """Evenly spaced rows for each prior component in turn, each with its own evenly spaced columns."""

    rows: Rows
    left: Numbers
    step: Numbers
    area: Numbers
    """Each row's first intercept, the distance between its columns, and a cell's area, as (rows, 1)."""
    columns: int

    @property
    def intercepts(self) -> Numbers:
        return self.left + self.step * np.arange(self.columns)

    def blocks(self, cells: int) -> Iterator["Grid"]:
        """The grid in runs of rows, of about this many cells each."""
        size = max(1, cells // self.columns)
        for first in range(0, len(self.left), size):
            part = slice(first, first + size)
            rows = Rows(*(field[part] for field in self.rows))
            yield Grid(rows, self.left[part], self.step[part], self.area[part], self.columns)


def _grid(parts: Sequence[tuple[Rows, Numbers, Numbers]], columns: int) -> Grid:
    """From each component's rows, their windows as (rows, 2), and the distances between them."""
    all_rows, windows, spacings = zip(*parts, strict=True)
    rows = Rows(*map(np.concatenate, zip(*all_rows, strict=True)))
    left, right = np.concatenate(windows).T[:, :, None]
    step = (right - left) / columns
    return Grid(rows, left, step, step * np.concatenate(spacings)[:, None], columns)


def prior_grid(prior: Sequence[Normal], radius: float, row_count: int, columns: int) -> Grid:
    """Everything within `radius` SDs of each component. That leaves out exp(-radius² / 2) of the prior."""
    z = radius * (2 * (np.arange(row_count) + 0.5) / row_count - 1)
    parts = []
    for normal in prior:
        rows = Rows.of(normal, normal.mean[1] + normal.sd[1] * z)
        window = rows.centre + _SIDES * rows.spread * np.sqrt(radius**2 - z**2)[:, None]
        parts.append((rows, window, np.full(row_count, 2 * radius * normal.sd[1] / row_count)))
    return _grid(parts, columns)


class Extent(NamedTuple):
    """The range of log β that holds one component's posterior, with the mode of some rows across it."""

    normal: Normal
    log_beta: Numbers
    modes: Numbers
    peak: float


def extents(prior: Sequence[Normal], trial: Trial) -> list[Extent]:
    """Where the posterior lies, for each component that the data leave any weight."""
    found = [_extent(normal, trial) for normal in prior]
    # A wide component may outweigh one with a higher peak, hence the margin.
    lowest = max(extent.peak for extent in found) - 3 * DEPTH
    return [extent for extent in found if not extent.peak < lowest]


def own_grid(found: Sequence[Extent], trial: Trial, row_count: int, columns: int) -> Grid:
    parts = []
    for normal, scanned, scanned_modes, peak in found:
        log_beta, spacing = np.linspace(scanned[0], scanned[-1], row_count, retstep=True)
        rows = Rows.of(normal, log_beta)
        modes, curvature = _modes(rows, trial, np.interp(log_beta, scanned, scanned_modes)[:, None])
        parts.append((rows, _windows(rows, trial, modes, curvature, peak), np.full(row_count, spacing)))
    return _grid(parts, columns)


def _extent(normal: Normal, trial: Trial) -> Extent:
    """Scan log β, first wherever the prior leaves room for the posterior, then ever more closely."""
    ceiling = (
        best_log_likelihood(trial.n, trial.dlt) + Rows.of(normal, np.array(normal.mean[1:])).log_height.item()
    )
    mean, sd = normal.mean[1], normal.sd[1]
    reach = sd * math.sqrt(2 * (DEPTH + 14))
    scan = _scan(normal, trial, mean - reach, mean + reach)
    # No row is higher than its prior times the best likelihood, so none beyond this reach can count.
    if (needed := sd * math.sqrt(2 * (DEPTH + max(0, ceiling - scan[2].max())))) > reach:
        scan = _scan(normal, trial, mean - needed, mean + needed)
    for _ in range(200):
        log_beta, modes, heights = scan
        kept = _worth_keeping(heights)
        if kept.stop - kept.start > len(_SCAN) // 3:
            break
        scan = _scan(normal, trial, log_beta[kept][0], log_beta[kept][-1])
    return Extent(normal, log_beta[kept], modes[kept], float(heights.max()))


def _scan(normal: Normal, trial: Trial, low: float, high: float) -> tuple[Numbers, Numbers, Numbers]:
    log_beta = low + (high - low) * _SCAN
    rows = Rows.of(normal, log_beta)
    modes, _ = _modes(rows, trial, rows.centre)
    return log_beta, modes[:, 0], trial.log_density(rows, modes)[:, 0]


def _worth_keeping(heights: Numbers) -> slice:
    """The scanned rows that may be within DEPTH of the peak, and one more on each side."""
    rise, fall = heights[1:-1] - heights[:-2], heights[1:-1] - heights[2:]
    possible = heights.copy()
    # A second, narrow mode may hide beside a local maximum, but no higher than its flanks point.
    possible[1:-1] += np.where((rise > 0) & (fall > 0), np.maximum(rise, fall), 0)
    high = np.flatnonzero(possible >= heights.max() - DEPTH)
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
    """Where each row falls to DEPTH below the peak, as (rows, 2).

    A row is log-concave, so every Newton step lands outside that point: stopping early cuts nothing off.
    """
    heights = trial.log_density(rows, modes)
    drop = np.clip(heights - peak + DEPTH, 4, DEPTH)
    widest = rows.spread * (np.sqrt(2 * drop) + 0.2)
    reach = np.sqrt(2 * drop / curvature)
    for _ in range(3):
        ends = modes + _SIDES * reach
        excess = trial.log_density(rows, ends) - heights + drop
        steepness = np.maximum(-_SIDES * trial.derivatives(rows, ends)[0], 1e-9)
        reach = np.clip(reach + excess / steepness, reach / 100, widest)
    return modes + _SIDES * reach
