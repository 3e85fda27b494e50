"""Quantiles on a shared grid, where each data set seeks a cut of its own at each dose.

Each row's Fourier series gives its mass below every column. That mass and the density, at the five columns
around a cut, fix a polynomial of degree 9 (Hermite's), whose last coefficient shows its error.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import inverse_logit
from doserule.models.blrm.quadrature import BelowTally, probes
from doserule.models.blrm.shared_grid import STRIP_ROWS, Reach, SharedGrid
from doserule.models.interface import Estimate, Indexes

_DATA_SETS_AT_ONCE, _LIMITS_AT_ONCE = 256, 32_000
_EDGE = 27.0
"""Logits beyond this are within 2e-12 of a probability of 0 or 1."""
_CLOSE, _LAST_STEP, _MOST_STEPS = 0.03, 2e-3, 40


class _Detail(NamedTuple):
    rows: slice
    nodes: int


_FINE, _ROUGH = _Detail(slice(None), 5), _Detail(slice(1, None, 2), 2)
"""Rows and columns lie close enough for a few of them to bring the search near its end."""


def shared_quantiles(
    grid: SharedGrid, log_ratios: Numbers, shares: Sequence[float], n: Numbers, dlt: Numbers
) -> Estimate:
    """As (data sets, shares × doses). The error is 1 where the search did not end."""
    ratios, wanted = np.tile(log_ratios, len(shares)), np.repeat(shares, len(log_ratios))
    reaches, found = list(grid.reaches(n, dlt, _DATA_SETS_AT_ONCE)), []
    # Fresh memory for each batch would cost more than filling it.
    room = np.zeros((_FINE.nodes + STRIP_ROWS * max((one.end - one.first).sum() for one in reaches), 2))
    for reach in reaches:
        rows = _tabulated(grid, reach, room)
        roots = np.vstack([_rough_root(cdf, wanted) for _, cdf in _parts(room, rows, _ROUGH, ratios)])
        for part, cdf in _parts(room, rows, _FINE, ratios):
            found.append(_refined(cdf, roots[part], wanted, reach.missed[part, None]))
    return Estimate(*map(np.concatenate, zip(*found, strict=True)))


class _Rows(NamedTuple):
    slope: Numbers
    step: Numbers
    area: Numbers
    """As (rows, 1)."""
    left: Numbers
    start: Indexes
    length: Indexes
    """As (rows, data sets): the first intercept, its place in the table, and how many columns follow."""
    probes: Numbers


@lru_cache(maxsize=64)
def _kernel(columns: int) -> Numbers:
    """From a row's cells to its mass below each column and its density there, as (columns, columns × 2)."""
    angles = 2 * np.pi * np.arange(1, (columns + 1) // 2) / columns
    waves = np.exp(1j * np.outer(np.arange(columns), angles))
    below = (waves.conj() / (1j * angles) @ waves.T).real * 2 / columns
    below += np.arange(columns) / columns - below[:, :1]
    return np.dstack([below, np.eye(columns)]).reshape(columns, -1)


@lru_cache(maxsize=2)
def _hermite(nodes: int) -> Numbers:
    """From the mass and the density at each node to the coefficients of a polynomial about their middle."""
    places, powers = np.arange(nodes)[:, None] - (nodes - 1) / 2, np.arange(2 * nodes)
    conditions = np.hstack([places**powers, powers * places ** np.abs(powers - 1)])
    return np.asarray(np.linalg.inv(conditions.reshape(2 * nodes, -1)))


def _tabulated(grid: SharedGrid, reach: Reach, table: Numbers) -> _Rows:
    """Lay the rows end to end in the table. It begins with zeros, which stand for any row that is skipped."""
    needed = np.flatnonzero(reach.end.any(axis=1))
    first, end = (np.repeat(part[needed], STRIP_ROWS, axis=0) for part in (reach.first, reach.end))
    strips = [grid.strips[index] for index in needed]
    slope, left, step, area = np.hstack([(one.rows.slope, one.left, one.step, one.area) for one in strips])
    start, probed, filled = np.zeros_like(first), np.zeros((*first.shape, 3)), _FINE.nodes
    for index, (_, data_sets, patches) in enumerate(grid.patches(reach)):
        for part, _, cells in patches:
            place = np.s_[index * STRIP_ROWS : (index + 1) * STRIP_ROWS, data_sets[part]]
            columns, own = cells.shape[2], table[filled : filled + cells.size]
            np.matmul(cells.reshape(-1, columns), _kernel(columns), out=own.reshape(-1, 2 * columns))
            start[place] = np.arange(filled, filled + cells.size, columns).reshape(STRIP_ROWS, -1)
            probed[place] = cells @ probes(columns).T
            filled += cells.size
    return _Rows(slope, step, area, left + first * step, start, end - first, probed * area[..., None])


class _Cdf:
    """Of the logit, for some rows and data sets. Arrays are (rows, data sets, values), or lack the rows."""

    def __init__(self, table: Numbers, rows: _Rows, detail: _Detail, part: slice, ratios: Numbers) -> None:
        some, self._nodes = detail
        # As one item, a window of the table is copied far faster than as an array.
        self._windows = np.ndarray(
            len(table) - self._nodes + 1,
            f"V{self._nodes * table.strides[0]}",
            table,
            strides=table.strides[:1],
        )
        self._probes, self._start = rows.probes[some, part], rows.start[some, part, None]
        self._area, self._per_step = rows.area[some, :, None], 1 / rows.step[some, :, None]
        self._mass = self._probes[..., :1].sum(axis=0)
        shifts = rows.left[some, part, None] + (rows.slope[some] * ratios)[:, None]
        self._offsets = shifts * self._per_step + (self._nodes - 1) / 2
        self._last = np.maximum(rows.length[some, part, None] - self._nodes, 0.0)

    def centre(self) -> Numbers:
        centres = ((self._offsets + self._last / 2) / self._per_step).clip(-8, 8)
        return np.asarray((self._probes[..., :1] * centres).sum(axis=0) / self._mass)

    def at(self, logit: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Its value and two derivatives, of which the second is rough."""
        past = logit * self._per_step
        past -= self._offsets
        np.minimum(np.maximum(past, 0, out=past), self._last, out=past)
        column = np.rint(past)
        past -= column
        windows = self._windows[(column.astype(np.intp) + self._start).ravel()]
        self._terms = terms = (
            _hermite(self._nodes) @ windows.view(float).reshape(len(windows), -1).T
        ).reshape(-1, *past.shape)
        below, rise = terms[-1].copy(), np.zeros_like(past)
        for term in terms[-2::-1]:
            rise *= past
            rise += below
            below *= past
            below += term
        self._below, bend = below, 2 * terms[2] + 6 * past * terms[3]
        return self._total(below, 0), self._total(rise, 1), self._total(bend, 2)

    def error(self, missed: Numbers) -> Numbers:
        """Of the value that `at` gave last."""
        tally = BelowTally(*self._below.shape)
        tally.add(0, slice(None), np.concatenate([self._probes, self._below * self._area], axis=2))
        found = tally.integral()
        of_polynomial = np.abs(self._total(self._terms[-1], 0)) / 2
        return found.row_error + 2 * found.column_error + of_polynomial + missed / found.mass

    def _total(self, rows: Numbers, order: int) -> Numbers:
        weights = (self._area * self._per_step**order).ravel()
        return np.asarray((weights @ rows.reshape(len(rows), -1)).reshape(rows.shape[1:]) / self._mass)


def _parts(table: Numbers, rows: _Rows, detail: _Detail, ratios: Numbers) -> Iterator[tuple[slice, _Cdf]]:
    """A few data sets at a time, so that the work stays in the processor's cache."""
    size = max(1, _LIMITS_AT_ONCE // (len(rows.slope[detail.rows]) * len(ratios)))
    for first in range(0, rows.start.shape[1], size):
        part = slice(first, first + size)
        yield part, _Cdf(table, rows, detail, part, ratios)


@np.errstate(all="ignore")
def _rough_root(cdf: _Cdf, shares: Numbers) -> Numbers:
    """Newton's method on the logit of the CDF, which bisects when it strays."""
    wanted = np.log(shares / (1 - shares))
    logit = np.nan_to_num(cdf.centre() + wanted / 2).clip(-_EDGE, _EDGE)
    low, high = np.full_like(logit, -_EDGE), np.full_like(logit, _EDGE)
    searching = np.ones(logit.shape, bool)
    for _ in range(_MOST_STEPS):
        below, rise, _ = cdf.at(logit)
        low, high = np.where(below < shares, logit, low), np.where(below < shares, high, logit)
        step = (wanted - np.log(below / (1 - below))) * below * (1 - below) / rise
        moved = (logit + step.clip(-6, 6)).clip(-_EDGE, _EDGE)
        moved = np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
        searching, logit = searching & (np.abs(moved - logit) > _CLOSE), np.where(searching, moved, logit)
        if not searching.any():
            break
    return logit


@np.errstate(all="ignore")
def _refined(cdf: _Cdf, logit: Numbers, shares: Numbers, missed: Numbers) -> Estimate:
    """Halley's method, whose error is of the order of its last step cubed."""
    value, error, is_open = np.zeros_like(logit), np.ones_like(logit), np.ones(logit.shape, bool)
    for _ in range(4):
        below, rise, bend = cdf.at(logit)
        slack, step = cdf.error(missed), (shares - below) / rise
        step = np.nan_to_num(step / (1 + step * bend / rise / 2)).clip(-1, 1)
        is_beyond = (np.abs(logit) == _EDGE) & ((shares - below) * np.sign(logit) > slack)
        logit = np.where(is_beyond, logit, logit + step).clip(-_EDGE, _EDGE)
        tox, margin = (
            inverse_logit(logit.copy()),
            slack / np.abs(rise) + 10 * np.abs(step) ** 3 + step**2 / 20,
        )
        # The logit's error becomes one of `tox` at the steepest point within it.
        within = np.where(is_beyond, 2e-12, np.fmin(margin * tox * (1 - tox) * np.exp(margin), 1))
        is_found = is_open & (is_beyond | (np.abs(step) < _LAST_STEP))
        value[is_found], error[is_found] = tox[is_found], within[is_found]
        is_open &= ~is_found
        if not is_open.any():
            break
    return Estimate(value, error)
