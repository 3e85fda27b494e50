"""Quantiles on a shared grid, where each data set seeks a cut of its own at each dose.

Each row's Fourier series gives its mass below every column. That mass and the density, at the five columns
around a cut, fix a polynomial of degree 9 (Hermite's), whose last coefficients show its error.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import inverse_logit
from doserule.models.blrm.quadrature import BelowTally, probes
from doserule.models.blrm.shared_grid import STRIP_ROWS, Reach, SharedGrid
from doserule.models.interface import Estimate, Indexes

_DATA_SETS_AT_ONCE, _LIMITS_AT_ONCE = 128, 40_000
_EDGE = 27.0
"""Logits beyond this are within 2e-12 of a probability of 0 or 1."""
_CLOSE, _LAST_STEP, _MOST_STEPS = 0.03, 2e-3, 40
_NODES, _MARGIN = 5, 2
"""Of a polynomial: in all, and on each side of the middle one."""
_FIRST_DEGREE = 4
"""Enough for a first step, which only has to come near."""


def shared_quantiles(
    grid: SharedGrid, log_ratios: Numbers, shares: Sequence[float], n: Numbers, dlt: Numbers
) -> Estimate:
    """As (data sets, shares × doses). The error is 1 where the search did not end."""
    ratios, wanted = np.tile(log_ratios, len(shares)), np.repeat(shares, len(log_ratios))[:, None]
    reaches, found = list(grid.reaches(n, dlt, _DATA_SETS_AT_ONCE)), []
    # Fresh memory for each batch would cost more than filling it.
    room = np.zeros((_NODES + STRIP_ROWS * max(_lengths(reach).sum() for reach in reaches), 2))
    for reach in reaches:
        rows = _tabulated(grid, reach, room)
        roots = _rough_roots(rows, ratios, wanted)
        # A few data sets at a time, so that the work stays in the processor's cache.
        size = max(1, _LIMITS_AT_ONCE // (len(rows.slope) * len(ratios)))
        for part in (slice(first, first + size) for first in range(0, len(reach.missed), size)):
            found.append(_refined(_Cdf(room, rows, part, ratios), roots[:, part], wanted, reach.missed[part]))
    return Estimate(*(np.hstack(field).T for field in zip(*found, strict=True)))


class _Rows(NamedTuple):
    finest_step: float
    """The shortest step between columns in the whole grid."""
    number: Indexes
    """Each row's place in the grid."""
    slope: Numbers
    step: Numbers
    area: Numbers
    """As (rows, 1)."""
    left: Numbers
    start: Indexes
    length: Indexes
    """As (rows, data sets): the first intercept, its place in the table, and how many nodes follow."""
    probes: Numbers
    """As (rows, 3, data sets)."""
    mean: Numbers
    sd: Numbers
    """Of the intercept, as (rows, data sets)."""


def _lengths(reach: Reach) -> Indexes:
    """The nodes of each row: the edges of its cells, and a margin so that a polynomial can reach the last."""
    return np.where(reach.end > 0, reach.end - reach.first + 1 + 2 * _MARGIN, 0)


@lru_cache(maxsize=64)
def _kernel(columns: int) -> Numbers:
    """From a row's cells to its mass below each node and its density there, as (columns, nodes × 2)."""
    angles = 2 * np.pi * np.arange(1, (columns + 1) // 2) / columns
    waves = np.exp(1j * np.outer(np.arange(columns), angles))
    below = (waves.conj() / (1j * angles) @ waves.T).real * 2 / columns
    below += np.arange(columns) / columns - below[:, :1]
    kernel = np.pad(np.dstack([below, np.eye(columns)]), [(0, 0), (_MARGIN, _MARGIN + 1), (0, 0)])
    kernel[:, _MARGIN + columns :, 0] = 1
    return kernel.reshape(columns, -1)


@lru_cache(maxsize=64)
def _summaries(columns: int) -> Numbers:
    """From a row's cells to its three probes, and its first two moments in nodes."""
    nodes = _MARGIN + np.arange(columns)
    return np.column_stack([*probes(columns), nodes, nodes**2])


@cache
def _hermite() -> Numbers:
    """From the mass and the density at each node to the coefficients of a polynomial about their middle."""
    places, powers = np.arange(_NODES)[:, None] - float(_MARGIN), np.arange(2 * _NODES)
    conditions = np.hstack([places**powers, powers * places ** np.abs(powers - 1)])
    return np.asarray(np.linalg.inv(conditions.reshape(2 * _NODES, -1)))


def _tabulated(grid: SharedGrid, reach: Reach, table: Numbers) -> _Rows:
    """Lay the rows end to end in the table. It begins with zeros, which stand for any row that is skipped."""
    needed = np.flatnonzero(reach.end.any(axis=1))
    first, length = (np.repeat(part[needed], STRIP_ROWS, axis=0) for part in (reach.first, _lengths(reach)))
    strips = [grid.strips[index] for index in needed]
    slope, left, step, area = np.hstack([(one.rows.slope, one.left, one.step, one.area) for one in strips])
    start, summed, filled = np.zeros(first.shape, np.intp), np.zeros((*first.shape, 5)), _NODES
    for index, (_, data_sets, patches) in enumerate(grid.patches(reach, len(reach.missed))):
        for part, _, cells in patches:
            place = np.s_[index * STRIP_ROWS : (index + 1) * STRIP_ROWS, data_sets[part]]
            kernel, rows = _kernel(cells.shape[1]), cells.mT.reshape(-1, cells.shape[1])
            nodes = kernel.shape[1] // 2
            end = filled + len(rows) * nodes
            np.matmul(rows, kernel, out=table[filled:end].reshape(len(rows), -1))
            start[place] = np.arange(filled, end, nodes).reshape(STRIP_ROWS, -1)
            summed[place] = (rows @ _summaries(len(kernel))).reshape(STRIP_ROWS, -1, 5)
            filled = end
    number = (STRIP_ROWS * needed[:, None] + np.arange(STRIP_ROWS)).ravel()
    left, probed = left + (first - _MARGIN) * step, np.multiply(summed.mT[:, :3], area[..., None], order="C")
    mean, square = (summed[..., moment] / np.maximum(summed[..., 0], 1e-300) for moment in (3, 4))
    mean, sd = left + mean * step, step * np.sqrt(np.maximum(square - mean**2, 1))
    return _Rows(grid.finest_step, number, slope, step, area, left, start, length, probed, mean, sd)


class _Cdf:
    """Of the logit, for some data sets. Arrays are (rows, values, data sets), or lack the rows."""

    def __init__(self, table: Numbers, rows: _Rows, part: slice, ratios: Numbers) -> None:
        # As one item, a window of the table is copied far faster than as an array.
        self._windows = np.ndarray(
            len(table) - _NODES + 1, f"V{_NODES * table.strides[0]}", table, strides=table.strides[:1]
        )
        needed = np.flatnonzero(rows.length[:, part].any(axis=1))
        some = slice(needed[0], needed[-1] + 1)
        self._numbers, self._probes = rows.number[some], rows.probes[some, :, part]
        self._area, self._per_step = rows.area[some, :, None], 1 / rows.step[some, :, None]
        self._mass, self._start = self._probes[:, 0].sum(axis=0), rows.start[some, None, part]
        origin = rows.left[some, None, part] * self._per_step + _MARGIN
        self._offsets = origin + (rows.slope[some] * ratios)[..., None] * self._per_step
        self._last = np.maximum(rows.length[some, None, part] - _NODES, 0.0)
        self._anchor, self.finest_step = np.full(self._offsets.shape[1:], np.inf), rows.finest_step

    def at(self, logit: Numbers, degree: int) -> tuple[Numbers, Numbers, Numbers]:
        """Its value and two derivatives."""
        # A polynomial holds for a column each way, so the same ones serve a logit that has moved little.
        has_moved = np.abs(logit - self._anchor) > self.finest_step / 2
        if has_moved.any():
            self._anchor = np.where(has_moved, logit, self._anchor)
            self._column = np.rint(self._place(self._anchor))
            windows = self._windows[(self._column.astype(np.intp) + self._start).ravel()]
            terms = _hermite() @ windows.view(float).reshape(len(windows), -1).T
            self._terms = terms.reshape(-1, *self._column.shape)
        past, terms = self._place(logit) - self._column, self._terms[: degree + 1]
        below, rise, bend = terms[-1] * past + terms[-2], terms[-1].copy(), np.zeros_like(past)
        for term in terms[-3::-1]:
            for higher, lower in ((bend, rise), (rise, below), (below, term)):
                higher *= past
                higher += lower
        self._below = below
        return self._total(below, 0), self._total(rise, 1), 2 * self._total(bend, 2)

    def _place(self, logit: Numbers) -> Numbers:
        place = logit * self._per_step
        place -= self._offsets
        return np.asarray(np.minimum(place.clip(0, np.inf, out=place), self._last, out=place))

    def error(self, missed: Numbers) -> Numbers:
        """Of the value that `at` gave last."""
        _, values, data_sets = self._below.shape
        tally = BelowTally(self._numbers[-1] + 1, data_sets, values)
        tally.add(self._numbers, slice(None), np.hstack([self._probes, self._below * self._area]))
        found = tally.integral()
        of_grid = found.row_error + 2 * found.column_error + missed[:, None] / found.mass
        # One coefficient can vanish by luck, but not its neighbour as well.
        last_two = np.abs(self._total(self._terms[-1], 0)) / 2 + np.abs(self._total(self._terms[-2], 0)) / 8
        return np.asarray(of_grid.T + last_two)

    def _total(self, rows: Numbers, order: int) -> Numbers:
        weights = (self._area * self._per_step**order).ravel()
        return np.asarray((weights @ rows.reshape(len(rows), -1)).reshape(rows.shape[1:]) / self._mass)


@np.errstate(all="ignore")
def _rough_roots(rows: _Rows, ratios: Numbers, shares: Numbers) -> Numbers:
    """As (values, data sets), taking some rows as logistic. Newton's method, which bisects when it strays."""
    masses, rates = rows.probes[1::4, 0], 1.7 / rows.sd[1::4]
    masses = masses / masses.sum(axis=0)
    centres = rows.mean[1::4, None] + (rows.slope[1::4] * ratios)[..., None]
    wanted = np.log(shares / (1 - shares))
    logit = (np.einsum("rd,rvd->vd", masses, centres.clip(-8, 8)) + wanted / 2).clip(-_EDGE, _EDGE)
    low, high = np.full_like(logit, -_EDGE), np.full_like(logit, _EDGE)
    searching = np.ones(logit.shape, bool)
    for _ in range(_MOST_STEPS):
        each = inverse_logit((logit - centres) * rates[:, None])
        below = np.einsum("rd,rvd->vd", masses, each)
        rise = np.einsum("rd,rvd->vd", masses * rates, each * (1 - each))
        low, high = np.where(below < shares, logit, low), np.where(below < shares, high, logit)
        moved = (logit + _newton_step(below, rise, shares).clip(-6, 6)).clip(-_EDGE, _EDGE)
        moved = np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
        searching, logit = searching & (np.abs(moved - logit) > _CLOSE), np.where(searching, moved, logit)
        if not searching.any():
            break
    return np.asarray(np.nan_to_num(logit))


def _newton_step(below: Numbers, rise: Numbers, shares: Numbers) -> Numbers:
    """On the logit of the CDF, which is nearly straight even far out in a tail."""
    return np.asarray(np.log(shares / below * (1 - below) / (1 - shares)) * below * (1 - below) / rise)


@np.errstate(all="ignore")
def _refined(cdf: _Cdf, logit: Numbers, shares: Numbers, missed: Numbers) -> Estimate:
    """Halley's method near the root, whose error is of the order of its last step cubed.

    No density that passes the checks bends faster than its columns lie, which bounds the factor.
    """
    value, error, is_open = np.zeros_like(logit), np.ones_like(logit), np.ones(logit.shape, bool)
    for attempt in range(8):
        below, rise, bend = cdf.at(logit, 2 * _NODES - 1 if attempt else _FIRST_DEGREE)
        step = (shares - below) / rise
        step = np.where(
            np.abs(step) < 0.1, step / (1 + step * bend / rise / 2), _newton_step(below, rise, shares)
        )
        step = np.where(np.isfinite(step), step, np.sign(shares - below)).clip(-1, 1)
        last, logit = logit, (logit + step).clip(-_EDGE, _EDGE)
        if not attempt:
            continue
        slack = cdf.error(missed)
        is_beyond = (np.abs(last) == _EDGE) & ((shares - below) * np.sign(last) > slack)
        tox = inverse_logit(np.where(is_beyond, last, logit))
        margin = slack / np.abs(rise) + np.abs(step) ** 3 / cdf.finest_step**2
        # The logit's error becomes one of `tox` at the steepest point within it.
        within = np.where(is_beyond, 2e-12, np.fmin(margin * tox * (1 - tox) * np.exp(margin), 1))
        is_found = is_open & (is_beyond | (np.abs(step) < _LAST_STEP))
        value[is_found], error[is_found] = tox[is_found], within[is_found]
        is_open &= ~is_found
        if not is_open.any():
            break
    return Estimate(value, error)
