"""The CDF of the logit at each dose, as a polynomial near a cut that differs for each data set.

Each row's Fourier series gives its mass below every column. That mass and the density, in a window of five
columns around a cut, fix a polynomial of degree 9 (Hermite's), whose last coefficients show its error.
A cut that is rounded to a whole number of steps lies equally far from a row's nearest column in every data
set, so one matrix product adds up the rows' polynomials.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.grids import Grid
from doserule.models.blrm.quadrature import BelowTally, probes
from doserule.models.blrm.shared_grid import STRIP_ROWS, Patch, Reach, SharedGrid
from doserule.models.interface import Indexes

_WINDOW, _MIDDLE, _TERMS = 5, 2, 10
_FARTHEST = 1e9
"""Steps between a cut and a row: far past any row's end, and few enough for an integer."""
_CUTS_AT_ONCE = 10_000


class LocalCdf:
    """Arrays are (values, data sets), and each value has a log ratio. It holds from `low` to `high`.

    `error` is taken at the rounded cut, within a step of any other, as the grid's error changes only slowly.
    """

    def __init__(self, grid: SharedGrid, reach: Reach, ratios: Numbers, near: Numbers) -> None:
        # Each component of the prior has its own step, and so its own polynomial.
        self._steps = grid.steps[:, None, None]
        self._centres = np.rint(near / self._steps)
        self.low = ((self._centres - 1) * self._steps).max(axis=0)
        self.high = ((self._centres + 1) * self._steps).min(axis=0)

        (values, data_sets), weights_in = near.shape, _kept_weights(grid, tuple(ratios.tolist()))
        terms = np.zeros((len(grid.steps), data_sets, values, _TERMS))
        tally = BelowTally(len(grid.strips) * STRIP_ROWS, data_sets, values)
        for strip, some, patches in grid.patches(reach, max(32, _CUTS_AT_ONCE // values)):
            component = grid.components[strip]
            offsets, weights = weights_in(strip)
            columns = (
                self._centres[component].take(some, axis=1).astype(np.intp)[..., None] - offsets[:, None]
            )
            found, sums = _strip_sums(patches, columns, weights)
            terms[component, some] += found
            sums[:, :3] *= grid.strips[strip].area[..., None]
            tally.add(np.s_[strip * STRIP_ROWS : (strip + 1) * STRIP_ROWS], some, sums)

        total = tally.integral()
        self._terms = np.ascontiguousarray((terms / total.mass[..., None]).transpose(3, 0, 2, 1))
        of_grid = total.row_error + 2 * total.column_error + reach.missed[:, None] / total.mass
        # One coefficient can vanish by luck, but not its neighbour as well.
        last_two = np.abs(self._terms[-1]) / 2 + np.abs(self._terms[-2]) / 8
        self.error: Numbers = of_grid.T + last_two.sum(axis=0)

    def at(self, logit: Numbers) -> tuple[Numbers, Numbers]:
        """Its value and its derivative."""
        past = logit / self._steps - self._centres
        below, rise = self._terms[-1], np.zeros_like(past)
        for term in self._terms[-2::-1]:
            below, rise = below * past + term, rise * past + below
        return below.sum(axis=0), (rise / self._steps).sum(axis=0)


def _strip_sums(patches: Iterator[Patch], columns: Indexes, weights: Numbers) -> tuple[Numbers, Numbers]:
    """The strip's polynomial as (data sets, values, terms), and its rows' sums as a tally takes them.

    `columns` is (values, data sets, rows): the nearest to each cut.
    """
    values, data_sets, _ = columns.shape
    found, sums = (
        np.empty((values, data_sets, weights.shape[2])),
        np.empty((STRIP_ROWS, 3 + values, data_sets)),
    )
    for part, own, cells in patches:
        rows = cells.mT.reshape(-1, cells.shape[1])
        table = rows @ _kernel(rows.shape[1])
        sums[:, :3, part] = table[:, :3].reshape(STRIP_ROWS, -1, 3).mT
        places = (columns[:, part] + (_WINDOW - _MIDDLE - own.start)).clip(0, rows.shape[1] + _WINDOW)
        places += np.arange(2, table.size // 2, table.shape[1] // 2).reshape(STRIP_ROWS, -1).T
        np.matmul(_windows(table, places), weights, out=found[:, part])
    sums[:, 3:] = found[..., _TERMS:].transpose(2, 0, 1)
    return found[..., :_TERMS].swapaxes(0, 1), sums


def _windows(table: Numbers, places: Indexes) -> Numbers:
    """As one item, a window is copied far faster than as an array."""
    pair = 2 * table.itemsize
    items = np.ndarray(table.size // 2 - _WINDOW + 1, f"V{_WINDOW * pair}", table, strides=(pair,))
    return items[places.ravel()].view(float).reshape(*places.shape[:2], -1)


@lru_cache(maxsize=64)
def _kernel(columns: int) -> Numbers:
    """From a row's cells to pairs of numbers: two for its probes, then each column's mass and density.

    A window with no density is added on each side, for cuts beyond the row's ends.
    """
    places, angles = np.arange(columns), 2 * np.pi * np.arange(1, (columns + 1) // 2) / columns
    waves = np.exp(1j * np.outer(places, angles))
    below = (waves.conj() / (1j * angles) @ waves.T).real * 2 / columns
    below += places / columns - below[:, :1]
    pairs = np.pad(np.dstack([below, np.eye(columns)]), [(0, 0), (_WINDOW, _WINDOW), (0, 0)])
    pairs[:, -_WINDOW:, 0] = 1
    return np.column_stack([*probes(columns), np.zeros(columns), pairs.reshape(columns, -1)])


@lru_cache(maxsize=5)
def _kept_weights(grid: SharedGrid, ratios: tuple[float, ...]) -> Callable[[int], tuple[Indexes, Numbers]]:
    return cache(lambda strip: _weights(grid.strips[strip], np.array(ratios)))


def _weights(strip: Grid, ratios: Numbers) -> tuple[Indexes, Numbers]:
    """The steps from a logit of 0 to each row's first column, as (values, rows); and what windows add up to.

    That is (values, rows × window, terms + rows): the strip's polynomial, then each row's mass below the cut.
    """
    offsets = ((strip.left + strip.rows.slope * ratios) / strip.step).T.clip(-_FARTHEST, _FARTHEST)
    whole = np.rint(offsets)
    powers = np.vander((whole - offsets).ravel(), _TERMS, increasing=True)
    terms = (powers @ _hermite()).reshape(*offsets.shape, 2 * _WINDOW, _TERMS) * strip.area[..., None]
    weights = np.concatenate([terms, terms[..., :1] * np.eye(STRIP_ROWS)[:, None]], axis=-1)
    return whole.astype(np.intp), weights.reshape(len(ratios), -1, _TERMS + STRIP_ROWS)


@cache
def _hermite() -> Numbers:
    """From the powers of a distance past a window's middle to its polynomial there, as (window × terms)."""
    places, powers = np.arange(_WINDOW)[:, None] - float(_MIDDLE), np.arange(_TERMS)
    conditions = np.hstack([places**powers, powers * places ** np.abs(powers - 1)])
    about_middle = np.linalg.inv(conditions.reshape(_TERMS, -1))
    moved = np.zeros((_TERMS, 2 * _WINDOW, _TERMS))
    for power in range(_TERMS):
        for term in range(power + 1):
            moved[power - term, :, term] = math.comb(power, term) * about_middle[power]
    return moved.reshape(_TERMS, -1)
