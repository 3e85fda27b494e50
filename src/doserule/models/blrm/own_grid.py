"""A grid around one data set's posterior, which grows finer until an integral is accurate."""

import math
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, some
from doserule.models.blrm.density import (
    DataSet,
    Profile,
    Rows,
    best_log_likelihood,
    density,
    highest_log_prior,
    slope_from,
)
from doserule.models.blrm.grids import SIDES, Grid, Spacing
from doserule.models.blrm.quadrature import Integral, Integrand
from doserule.models.interface import Estimate
from doserule.models.priors import Normal

_ROWS, _COLUMNS = 64, 48
_DEPTHS = (23.0, 48.0)
"""The grid reaches to where the log density lies this far below its peak: at first, and if need be."""
_MOST_CELLS = 16_000_000
_BLOCK_NUMBERS = 200_000
_SCAN_STEP, _SCAN_ROWS = 0.3, (33, 4097)
"""The distance between scanned rows, within these limits on their number."""


class _Extent(NamedTuple):
    """The range of log β that holds one component's posterior, with the mode of some rows across it."""

    normal: Normal
    log_beta: Numbers
    modes: Numbers
    peak: float


class OwnGrid:
    def __init__(self, prior: tuple[Normal, ...], log_ratios: Numbers, n: Numbers, dlt: Numbers) -> None:
        self._prior, self._data, self._spacing = prior, DataSet(log_ratios, n, dlt), Spacing.of(log_ratios)
        self._rows, self._columns = _ROWS, _COLUMNS
        self._filled: tuple[Grid, Numbers] | None = None
        self._locate(_DEPTHS[0])

    def _locate(self, depth: float) -> None:
        extents = [_extent(normal, self._data, depth) for normal in self._prior]
        peak = max(extent.peak for extent in extents)
        # Below the depth, the density may stretch as wide as the prior, however narrow its peak.
        outside = [2 * math.pi * e.normal.spread * e.normal.sd[1] * math.exp(e.peak - peak) for e in extents]
        self._outside = 4 * math.exp(-depth) * sum(outside)
        self._extents = [e for e, mass in zip(extents, outside, strict=True) if mass > self._outside * 1e-6]
        self._depth, self._counts = depth, self._data.counts(peak)
        for normal, log_beta, *_ in self._extents:
            self._rows = max(self._rows, self._spacing.fewest_rows(normal, log_beta[0], log_beta[-1]))

    @property
    def cells(self) -> int:
        """How many values of the density are being kept for the next integral."""
        return self._filled[1].size if self._filled else 0

    def forget_cells(self) -> None:
        self._filled = None

    def integrate(self, integrand: Integrand, accuracy: Numbers) -> Estimate:
        """As (values,). The error exceeds `accuracy` only if the grid can grow no further."""
        while True:
            found = self._integral(integrand)
            error = found.row_error + found.column_error + self._outside / found.mass
            allowed = integrand.allowed(found.value, accuracy)
            if (error <= allowed).all() or not self._refine(found, allowed / 3, integrand.width):
                return Estimate(found.value[0], error[0])

    def _refine(self, found: Integral, allowed: Numbers, width: int) -> bool:
        columns = _grown(self._columns, found.column_error / allowed)
        # Too few columns put noise into each row's integral, which more rows would not cure.
        rows = _grown(self._rows, found.row_error / np.maximum(allowed, found.column_error))
        deepen = self._depth < _DEPTHS[-1] and (self._outside / found.mass > allowed).any()
        too_large = len(self._extents) * rows * max(columns, width) > _MOST_CELLS
        if too_large or not (deepen or rows > self._rows or columns > self._columns):
            return False
        self._rows, self._columns, self._filled = rows, columns, None
        if deepen:
            self._locate(_DEPTHS[-1])
        return True

    def _integral(self, integrand: Integrand) -> Integral:
        grid, cells = self._filled = self._filled or self._fill()
        first, tally = 0, integrand.tally(len(cells), 1)
        for block in grid.blocks(_BLOCK_NUMBERS // integrand.width):
            rows = slice(first, first + len(block.left))
            tally.add(rows, slice(None), integrand.row_sums(block, cells[rows]).mT)
            first = rows.stop
        return tally.integral()

    def _fill(self) -> tuple[Grid, Numbers]:
        parts = []
        for normal, scanned, scanned_modes, peak in self._extents:
            log_beta, widths = self._spacing.rows(scanned[0], scanned[-1], self._rows)
            rows = Rows.of(normal, log_beta)
            start = np.interp(rows.slope, slope_from(scanned), scanned_modes)
            modes, profile = _modes(rows, self._data, start)
            parts.append((rows, _windows(rows, self._data, modes, profile, peak, self._depth), widths))
        grid = Grid.of(parts, self._columns)
        blocks = grid.blocks(_BLOCK_NUMBERS // self._counts.size)
        terms = (block.rows.log_terms(self._data.log_ratios, block.intercepts) for block in blocks)
        return grid, np.concatenate([density(self._counts, table).mT for table in terms])


def _grown(points: int, excess: Numbers) -> int:
    """How many points to try next, when the error is `excess` times what is allowed."""
    worst = excess.max()
    return 2 * points if worst > 300 else 3 * points // 2 if worst > 1 else points


def _extent(normal: Normal, data: DataSet, depth: float) -> _Extent:
    """Scan log β, first wherever the prior leaves room for the posterior, then ever more closely."""
    mean, sd = normal.mean[1], normal.sd[1]
    ceiling = float(best_log_likelihood(data.n, data.dlt)) + highest_log_prior(normal)
    reach = sd * math.sqrt(2 * (depth + 14))
    scan = _scan(normal, data, mean - reach, mean + reach)
    # No row is higher than its prior times the best likelihood, so none beyond this reach can count.
    if (needed := sd * math.sqrt(2 * (depth + max(0, ceiling - scan.peak)))) > reach:
        scan = _scan(normal, data, mean - needed, mean + needed)
    for _ in range(200):
        kept = scan.worth_keeping(depth)
        log_beta = scan.log_beta[kept]
        if 3 * len(log_beta) > len(scan.log_beta):
            break
        scan = _scan(normal, data, log_beta[0], log_beta[-1])
    return _Extent(normal, log_beta, scan.modes[kept], scan.peak)


class _Scan(NamedTuple):
    """Some rows, with their modes, the log density there, and the part of it that is the prior of log β."""

    log_beta: Numbers
    modes: Numbers
    heights: Numbers
    priors: Numbers
    peak: float

    def worth_keeping(self, depth: float) -> slice:
        """The rows around every gap in which the density may come within `depth` of its peak.

        A narrow mode can hide in a gap where the prior falls and the fit to the data rises, so each is
        taken at its best. Beside a local maximum, the fit may rise as far as its flanks point.
        """
        fits = self.heights - self.priors
        rise, fall = fits[1:-1] - fits[:-2], fits[1:-1] - fits[2:]
        fits[1:-1] += np.maximum(rise, fall) * (np.minimum(rise, fall) > 0)
        possible = np.maximum(fits[1:], fits[:-1]) + np.maximum(self.priors[1:], self.priors[:-1])
        gaps = (~(possible < self.peak - depth)).nonzero()[0]
        return slice(gaps[0], gaps[-1] + 2)


def _scan(normal: Normal, data: DataSet, low: float, high: float) -> _Scan:
    count = int(min(max((high - low) / _SCAN_STEP, _SCAN_ROWS[0]), _SCAN_ROWS[1]))
    log_beta = low + (high - low) / (count - 1) * np.arange(count)
    rows = Rows.of(normal, log_beta)
    modes, profile = _modes(rows, data, data.likely_modes(rows))
    heights = profile.heights[:, 0]
    return _Scan(log_beta, modes[:, 0], heights, rows.log_height[:, 0], float(heights.max()))


def _modes(rows: Rows, data: DataSet, start: Numbers) -> tuple[Numbers, Profile]:
    """Each row's only mode: Newton's method, which bisects when it would overshoot."""
    variance = 1 / rows.precision
    low, high = rows.centre - variance * (data.patients - data.dlts), rows.centre + variance * data.dlts
    modes = np.minimum(np.maximum(start, low), high)
    for _ in range(200):
        profile = data.profile(rows, modes)
        step = profile.gradient / profile.curvature
        moving = profile.gradient * step > 0.04
        if not some(moving):
            break
        rising = step > 0
        low, high = np.where(rising, modes, low), np.where(rising, high, modes)
        half = (high - low) / 2
        modes = modes + moving * np.minimum(np.maximum(step, -half), half)
    return modes, profile


def _windows(rows: Rows, data: DataSet, modes: Numbers, top: Profile, peak: float, depth: float) -> Numbers:
    """Where each row falls to `depth` below the peak, as (rows, 2).

    A row is log-concave, so a Newton step lands outside that point, and cuts nothing off.
    """
    drop = (top.heights + (depth - peak)).clip(4.0, depth)
    deviations, floor = np.sqrt(2 * drop), top.heights - drop
    widest, reach = (deviations + 0.2) / np.sqrt(rows.precision), deviations / np.sqrt(top.curvature)
    ends = data.profile(rows, modes + SIDES * reach)
    step = (ends.heights - floor) / np.maximum(-SIDES * ends.gradient, 1e-9)
    window: Numbers = modes + SIDES * np.minimum(np.maximum(reach + step, reach / 100), widest)
    return window
