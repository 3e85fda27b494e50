"""Integrals over a grid, with their errors.

The density vanishes at a grid's edges, so plain sums converge geometrically. What a grid misses shows
in the integrand's spectrum near the highest frequency that the grid can hold. The amplitude there is
the error estimate. It is about the change from dropping every other point, but has no phase that could
make it small by luck.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.posterior.models.density import inverse_logit
from doserule.posterior.models.grids import Grid

_FREQUENCY = 0.9 * np.pi


class Integral(NamedTuple):
    """Every array is (data sets, values), or can be broadcast to that."""

    value: Numbers
    row_error: Numbers
    column_error: Numbers
    mass: Numbers


def _probes(points: int) -> Numbers:
    """Weights of (3, points) that give a sum, and the two parts of the spectrum at `_FREQUENCY`."""
    angles = _FREQUENCY * np.arange(points)
    return np.array([np.ones(points), np.cos(angles), np.sin(angles)])


def _amplitude(parts: Numbers) -> Numbers:
    amplitude: Numbers = np.sqrt(parts[0] ** 2 + parts[1] ** 2)
    return amplitude


def row_sums(blocks: Iterable[tuple[Numbers, Numbers]]) -> Numbers:
    """As (rows, data sets, weights), from the density and the weights of each block of rows."""
    return np.concatenate([cells @ weights for cells, weights in blocks])


class Below(NamedTuple):
    """The probability that the logit lies below each cut. Both fields have one entry per value."""

    log_ratios: tuple[float, ...]
    cuts: tuple[float, ...]

    @property
    def width(self) -> int:
        return 3 + len(self.cuts)

    def weights(self, grid: Grid) -> Numbers:
        """As (rows, columns, width). In each row, a cut on the logit is a limit on the intercept."""
        limits = np.array(self.cuts) - grid.rows.slope * np.array(self.log_ratios)
        shares = (limits - grid.left) / (grid.step * grid.columns)
        weights = np.empty((len(shares), self.width, grid.columns))
        weights[:, :3] = _probes(grid.columns)
        weights[:, 3:] = (shares >= 1)[:, :, None]
        inside = (shares > 0) & (shares < 1)
        weights[:, 3:][inside] = _partial_weights(shares[inside], grid.columns)
        weights *= grid.area[:, :, None]
        return weights.swapaxes(1, 2)

    def integral(self, sums: Numbers) -> Integral:
        totals = np.tensordot(_probes(len(sums)), sums, 1)
        mass = totals[0, :, :1]
        value = totals[0, :, 3:] / mass
        row_error = _amplitude(totals[1:, :, 3:] - value * totals[1:, :, :1])
        column_error = _amplitude(sums.T[1:3]).sum(1)[:, None] / 2
        return Integral(value, row_error / mass, column_error / mass, mass)


def _partial_weights(shares: Numbers, columns: int) -> Numbers:
    """Weights that integrate a row's Fourier series over the first share of its window."""
    turns = np.empty((len(shares), columns // 2 + 1), complex)
    turns[:] = np.exp(-2j * np.pi * shares)[:, None]
    waves = turns[:, 1:]
    np.cumprod(waves, axis=1, out=waves)
    waves -= 1
    waves *= 1j * columns / (2 * np.pi * np.arange(1, columns // 2 + 1))
    turns[:, 0] = shares * columns
    return np.fft.irfft(turns, columns)


class Moment(NamedTuple):
    """The mean of `tox` at each dose (order 1), or its variance (order 2)."""

    log_ratios: tuple[float, ...]
    order: int

    @property
    def width(self) -> int:
        return 3 * (1 + self.order * len(self.log_ratios))

    def weights(self, grid: Grid) -> Numbers:
        """As (rows, columns, width): each probe times 1, `tox` and, for a variance, its square."""
        tox = inverse_logit(grid.rows.logits(np.array(self.log_ratios), grid.intercepts))
        tox = np.maximum(tox, 1e-30)
        powers = np.concatenate([np.ones_like(tox[:, :1]), tox, tox * tox][: self.order + 1], axis=1)
        weights = (powers * grid.area[:, :, None])[:, None] * _probes(grid.columns)[:, None]
        return weights.reshape(len(tox), self.width, grid.columns).swapaxes(1, 2)

    def integral(self, sums: Numbers) -> Integral:
        doses = len(self.log_ratios)
        by_probe = np.moveaxis(sums.reshape(*sums.shape[:2], 3, -1), 2, 0)
        ones, first, second = np.split(by_probe, [1, 1 + doses], axis=-1)
        mass = ones[0].sum(0)
        value = first[0].sum(0) / mass
        # Centring the integrand on its result leaves only the error that survives division by the mass.
        centred = first - value * ones
        if self.order == 2:
            squares = second - value * (first + centred)
            value = squares[0].sum(0) / mass
            centred = squares - value * ones
        row_error = _amplitude(np.tensordot(_probes(len(sums))[1:], centred[0], 1))
        return Integral(value, row_error / mass, _amplitude(centred[1:]).sum(0) / mass, mass)


Integrand = Below | Moment
