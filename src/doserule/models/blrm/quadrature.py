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

from doserule.core.values import Numbers
from doserule.models.blrm.density import inverse_logit
from doserule.models.blrm.grids import Grid
from doserule.models.interface import Indexes

_FREQUENCY = 0.9 * np.pi


class Integral(NamedTuple):
    """Every array is (data sets, values), or can be broadcast to that."""

    value: Numbers
    row_error: Numbers
    column_error: Numbers
    mass: Numbers


@lru_cache(maxsize=32)
def probes(points: int) -> Numbers:
    """Weights of (3, points) that give a sum, and the two parts of the spectrum at `_FREQUENCY`."""
    angles = _FREQUENCY * np.arange(points)
    return np.array([np.ones(points), np.cos(angles), np.sin(angles)])


def _across_rows(sums: Numbers) -> Numbers:
    return (probes(len(sums)) @ sums.reshape(len(sums), -1)).reshape(3, *sums.shape[1:])


def _amplitude(parts: Numbers) -> Numbers:
    amplitude: Numbers = np.sqrt(parts[0] ** 2 + parts[1] ** 2)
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
        return 32 * self.width

    def allowed(self, value: Numbers, accuracy: Numbers) -> Numbers:
        return accuracy

    def row_sums(self, grid: Grid, cells: Numbers) -> Numbers:
        """As (rows, data sets, width): the three probes of each row, then its mass below each cut.

        In a row, a cut on the logit is a limit on the intercept. Masking the cells beyond it would
        converge slowly, so the row's Fourier series is integrated up to it instead.
        """
        limits = np.array(self.cuts) - grid.rows.slope * np.array(self.log_ratios)
        shares = np.clip((limits - grid.left) / (grid.step * grid.columns), 0, 1)
        spectrum = np.fft.rfft(cells)
        orders = np.arange(1, (grid.columns + 1) // 2)
        terms = spectrum[..., orders] / (1j * np.pi * orders)
        waves = (terms @ _powers(np.exp(2j * np.pi * shares), len(orders))).real
        below = spectrum[..., :1].real * shares[:, None] + waves - terms.real.sum(-1, keepdims=True)
        probed = np.broadcast_to(cells @ probes(grid.columns).T, (*below.shape[:2], 3))
        return np.concatenate([probed, below], axis=-1) * grid.area[:, :, None]

    def tally(self, rows: int, data_sets: int) -> "BelowTally":
        return BelowTally(rows, data_sets, len(self.cuts))


class BelowTally:
    """Takes the sums of a few rows at a time, in order. A data set may skip rows where it has no mass."""

    def __init__(self, rows: int, data_sets: int, cuts: int) -> None:
        self._probes, self._totals = probes(rows), np.zeros((3, data_sets, 3 + cuts))
        self._last_row, self._misplaced = np.zeros((2, data_sets, 3 + cuts))
        self._column_error = np.zeros(data_sets)

    def add(self, first_row: int, data_sets: Indexes | slice, sums: Numbers) -> None:
        across = self._probes[:, first_row : first_row + len(sums)] @ sums.reshape(len(sums), -1)
        self._totals[:, data_sets] += across.reshape(3, *sums.shape[1:])
        self._column_error[data_sets] += _amplitude(np.moveaxis(sums[..., 1:3], 2, 0)).sum(0) / 4
        self._misplaced[data_sets] += _in_jumps(np.concatenate([self._last_row[None, data_sets], sums]))
        self._last_row[data_sets] = sums[-1]

    def integral(self) -> Integral:
        totals = self._totals
        mass = totals[0, :, :1]
        value = totals[0, :, 3:] / mass
        row_error = _amplitude(totals[1:, :, 3:] - value * totals[1:, :, :1]) + self._misplaced[:, 3:]
        return Integral(value, row_error / mass, self._column_error[:, None] / mass, mass)


def _in_jumps(sums: Numbers) -> Numbers:
    """The mass that may be misplaced where a cut crosses most of the density between two rows.

    On a steep flank, the spectrum sees only the lighter row, and the truth may be near the heavier.
    """
    masses = sums[..., 0].copy()
    shares = np.divide(sums, np.where(masses > 0, masses, np.nan)[..., None], out=sums)
    low, high = shares < 0.25, shares > 0.75
    jumps = np.flatnonzero((low[1:] & high[:-1]) | (high[1:] & low[:-1]))
    changes = np.abs(masses[1:] - masses[:-1]).ravel()[jumps // sums.shape[2]]
    return np.bincount(jumps % sums[0].size, changes, sums[0].size).reshape(sums.shape[1:]).astype(float)


def _powers(turns: NDArray[np.complex128], count: int) -> NDArray[np.complex128]:
    """The first `count` powers of (rows, cuts), as (rows, count, cuts). Doubling is far faster than exp."""
    powers = np.empty((count, *turns.shape), complex)
    powers[0], known = turns, 1
    while known < count:
        more = min(known, count - known)
        np.multiply(powers[:more], powers[known - 1], out=powers[known : known + more])
        known += more
    return powers.swapaxes(0, 1)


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
        tox = inverse_logit(grid.rows.logits(np.array(self.log_ratios), grid.intercepts))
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

    def add(self, first_row: int, data_sets: Indexes | slice, sums: Numbers) -> None:
        self.sums[first_row : first_row + len(sums), data_sets] = sums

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
        row_error = _amplitude(_across_rows(centred[0])[1:])
        return Integral(value, row_error / mass, _amplitude(centred[1:]).sum(0) / mass, mass)


Integrand = Below | Moment
