"""Integrals over a grid, with their errors.

The density vanishes at a grid's edges, so plain sums converge geometrically. What a grid misses shows
in the integrand's spectrum near the highest frequency that the grid can hold. The amplitude there is
the error estimate. It is about the change from dropping every other point, but has no phase that could
make it small by luck.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doserule.core.values import Numbers, some
from doserule.models.blrm.density import inverse_logit
from doserule.models.blrm.grids import Grid
from doserule.models.interface import Indexes

Complex = NDArray[np.complex128]

_FREQUENCY = 0.9 * np.pi
_SHORT_ROW = 128
"""Up to this many columns, a matrix product is quicker than an FFT."""


class Integral(NamedTuple):
    """Every array is (data sets, values), or can be broadcast to that."""

    value: Numbers
    row_error: Numbers
    column_error: Numbers
    mass: Numbers


@lru_cache(maxsize=256)
def probes(points: int) -> Numbers:
    """Weights of (3, points) that give a sum, and the two parts of the spectrum at `_FREQUENCY`."""
    angles = _FREQUENCY * np.arange(points)
    return np.array([np.ones(points), np.cos(angles), np.sin(angles)])


def _waves(cells: Numbers) -> Complex:
    """The waves of each row's Fourier series, once integrated."""
    points = cells.shape[-1]
    if points > _SHORT_ROW:
        return _transformed(cells)
    return (cells.reshape(-1, points) @ _as_matrix(points)).view(complex).reshape(*cells.shape[:-1], -1)


def _transformed(cells: Numbers) -> Complex:
    orders = np.arange(1, (cells.shape[-1] + 1) // 2)
    waves: Complex = np.fft.rfft(cells)[..., 1 : 1 + len(orders)] * (-1j / np.pi / orders)
    return waves


@lru_cache(maxsize=8)
def _as_matrix(points: int) -> Numbers:
    return _transformed(np.eye(points)).view(np.float64)


def _across_rows(sums: Numbers) -> Numbers:
    return (probes(len(sums)) @ sums.reshape(len(sums), -1)).reshape(3, *sums.shape[1:])


def _amplitude(cosine: Numbers, sine: Numbers) -> Numbers:
    amplitude: Numbers = np.sqrt(cosine * cosine + sine * sine)
    return amplitude


class Below(NamedTuple):
    """The probability that the logit lies below each cut. Both fields have one entry per value."""

    log_ratios: tuple[float, ...]
    cuts: tuple[float, ...]

    @property
    def width(self) -> int:
        return 3 + len(self.cuts)

    def tally_size(self, rows: int) -> int:
        """How many numbers a data set takes while it is integrated."""
        return 12 * self.width

    def allowed(self, value: Numbers, accuracy: Numbers) -> Numbers:
        return accuracy

    def row_sums(self, grid: Grid, cells: Numbers) -> Numbers:
        """As (rows, data sets, width): the three probes of each row, then its mass below each cut.

        In a row, a cut on the logit is a limit on the intercept. Masking the cells beyond it would
        converge slowly, so the row's Fourier series is integrated up to it instead.
        """
        limits = np.array(self.cuts) - grid.rows.slope * np.array(self.log_ratios)
        shares = ((limits - grid.left) / (grid.step * grid.columns)).clip(0.0, 1.0)
        waves = _waves(cells)
        turns = _powers(_turned(shares), waves.shape[-1]).swapaxes(0, 1)
        sums = np.empty((len(shares), cells.shape[-2], self.width))
        sums[..., :3] = cells @ probes(grid.columns).T
        swings = (waves @ turns).real - waves.real.sum(axis=-1, keepdims=True)
        np.add(swings, sums[..., :1] * shares[:, None], out=sums[..., 3:])
        sums *= grid.area[:, :, None]
        return sums

    def tally(self, rows: int, data_sets: int) -> "BelowTally":
        return BelowTally(rows, data_sets, len(self.cuts))


class BelowTally:
    """Takes the sums of a few rows at a time, in order. A data set may skip rows where it has no mass."""

    def __init__(self, rows: int, data_sets: int, cuts: int) -> None:
        self._probes, self._totals = probes(rows), np.zeros((data_sets, 3, 3 + cuts))
        self._last_sides, self._last_mass = np.zeros((data_sets, cuts), np.int8), np.zeros(data_sets)
        self._misplaced, self._column_error = np.zeros((data_sets, cuts)), np.zeros(data_sets)

    def add(self, rows: Indexes | slice, data_sets: Indexes | slice, sums: Numbers) -> None:
        """`sums` is (rows, width, data sets)."""
        across = self._probes[:, None, rows] @ sums.reshape(len(sums), -1)
        self._totals[data_sets] += across.reshape(3, *sums.shape[1:]).transpose(2, 0, 1)
        self._column_error[data_sets] += _amplitude(sums[:, 1], sums[:, 2]).sum(0) / 4
        self._add_jumps(data_sets, sums[:, :1], sums[:, 3:])

    def _add_jumps(self, data_sets: Indexes | slice, mass: Numbers, below: Numbers) -> None:
        """The mass that may be misplaced where a cut crosses most of the density between two rows.

        On a steep flank, the spectrum sees only the lighter row, and the truth may be near the heavier.
        """
        sides = np.empty((1 + len(below), *below.shape[1:]), np.int8)
        sides[0] = self._last_sides[data_sets].T
        np.subtract((below > 0.75 * mass).view(np.int8), (below < 0.25 * mass).view(np.int8), out=sides[1:])
        if some(jumps := sides[1:] * sides[:-1] < 0):
            row, cut, place = np.unravel_index(np.flatnonzero(jumps), below.shape)
            masses = np.vstack([self._last_mass[data_sets], mass[:, 0]])
            owners = np.arange(len(self._misplaced))[data_sets][place]
            np.add.at(self._misplaced, (owners, cut), np.abs(masses[row + 1, place] - masses[row, place]))
        self._last_sides[data_sets], self._last_mass[data_sets] = sides[-1].T, mass[-1, 0]

    def integral(self) -> Integral:
        totals = self._totals.swapaxes(0, 1)
        mass = totals[0, :, :1]
        value = totals[0, :, 3:] / mass
        row_error = _amplitude(*(totals[1:, :, 3:] - value * totals[1:, :, :1])) + self._misplaced
        return Integral(value, row_error / mass, self._column_error[:, None] / mass, mass)


def _turned(shares: Numbers) -> Complex:
    """exp(2πi × share), from the tangent of half the angle, which takes a quarter of the time."""
    tangent, turns = np.tan(np.pi * shares), np.empty(shares.shape, complex)
    scale = 2 / (1 + tangent * tangent)
    turns.real, turns.imag = scale - 1, scale * tangent
    return turns


def _powers(turns: Complex, count: int) -> Complex:
    """The first `count` powers of (rows, cuts), as (count, rows, cuts). Doubling is far faster than exp."""
    powers = np.empty((count, *turns.shape), complex)
    powers[0], known = turns, 1
    while known < count:
        more = min(known, count - known)
        np.multiply(powers[:more], powers[known - 1], out=powers[known : known + more])
        known += more
    return powers


class Moment(NamedTuple):
    """The mean of `tox` at each dose (order 1), or its variance (order 2)."""

    log_ratios: tuple[float, ...]
    order: int

    @property
    def width(self) -> int:
        return 3 * (1 + self.order * len(self.log_ratios))

    def tally_size(self, rows: int) -> int:
        return 3 * rows * self.width

    def allowed(self, value: Numbers, accuracy: Numbers) -> Numbers:
        """The error that the integral may have. For a variance, `accuracy` applies to its square root."""
        return accuracy if self.order == 1 else accuracy * np.sqrt(np.maximum(value, 16 * accuracy**2))

    def row_sums(self, grid: Grid, cells: Numbers) -> Numbers:
        """As (rows, data sets, width): each probe times 1, `tox` and, for a variance, its square."""
        tox = inverse_logit(grid.rows.logits(np.array(self.log_ratios), grid.intercepts)).swapaxes(0, 1)
        tox = np.maximum(tox, 1e-30)
        powers = np.concatenate([np.ones_like(tox[:, :1]), tox, tox * tox][: self.order + 1], axis=1)
        weights = (powers * grid.area[:, :, None])[:, None] * probes(grid.columns)[:, None]
        return cells @ weights.reshape(len(tox), self.width, grid.columns).swapaxes(1, 2)

    def tally(self, rows: int, data_sets: int) -> "MomentTally":
        return MomentTally(self, np.zeros((rows, data_sets, self.width)))


class MomentTally(NamedTuple):
    """It keeps every row's sums, since the error of each depends on the result."""

    moment: Moment
    sums: Numbers

    def add(self, rows: Indexes | slice, data_sets: Indexes | slice, sums: Numbers) -> None:
        self.sums[rows, data_sets] = sums.mT

    def integral(self) -> Integral:
        doses, sums = len(self.moment.log_ratios), self.sums
        by_probe = np.moveaxis(sums.reshape(*sums.shape[:2], 3, -1), 2, 0)
        ones, first, second = np.split(by_probe, [1, 1 + doses], axis=-1)
        mass = ones[0].sum(0)
        value = first[0].sum(0) / mass
        # Centring the integrand on its result leaves only the error that survives division by the mass.
        centred = first - value * ones
        if self.moment.order == 2:
            squares = second - value * (first + centred)
            value = squares[0].sum(0) / mass
            centred = squares - value * ones
        row_error = _amplitude(*_across_rows(centred[0])[1:])
        return Integral(value, row_error / mass, _amplitude(*centred[1:]).sum(0) / mass, mass)


Integrand = Below | Moment
