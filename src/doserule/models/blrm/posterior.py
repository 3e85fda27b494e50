"""The BLRM's posterior: each integral is tried on finer grids until its error is small enough."""

from collections.abc import Iterator, Sequence

import numpy as np

from doserule.core.values import Flags, Numbers, flagged
from doserule.models.blrm.own_grid import OwnGrid
from doserule.models.blrm.quadrature import Below, Moment
from doserule.models.blrm.shared_grid import (
    LEVELS,
    QUANTILE_LEVELS,
    Level,
    SharedGrid,
    information,
    shared_grid,
)
from doserule.models.interface import QUANTILE_ACCURACY, Estimate, Indexes, Posterior
from doserule.models.priors import Normal

_MOMENT_ACCURACY = 5e-8
_ROUNDING, _VARIANCE_ROUNDING = 2e-13, 4e-15
_KEPT_CELLS = 8_000_000


class BlrmPosterior(Posterior):
    resolution = 1e-7

    def __init__(
        self, prior: tuple[Normal, ...], log_ratios: Numbers, n: Numbers, dlt: Numbers, shared: bool
    ) -> None:
        self._prior, self._n, self._dlt, self._shared = prior, n, dlt, shared
        self._log_ratios = tuple(log_ratios.tolist())
        self._own: dict[int, OwnGrid] = {}
        self._kept_cells = 0

    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        logits = (np.log(tox) - np.log1p(-tox)).reshape(-1, tox.shape[2]).T
        integrands = [Below(self._log_ratios * len(tox), tuple(cuts)) for cuts in logits.tolist()]
        value, error = self._integrate(integrands, accuracy)
        shape = (*tox.shape[:2], -1)
        return Estimate(value.reshape(shape), error.reshape(shape) + _ROUNDING)

    def mean(self) -> Estimate:
        value, error = self._moment(1)
        return Estimate(value, error + _ROUNDING)

    def sd(self) -> Estimate:
        variance, error = self._moment(2)
        sd, error = np.sqrt(np.maximum(variance, 0)), error + _VARIANCE_ROUNDING
        return Estimate(sd, error / np.maximum(sd, np.sqrt(error)) + _ROUNDING)

    def direct_quantiles(self, shares: Sequence[float]) -> Estimate:
        from doserule.models.blrm.shared_quantiles import shared_quantiles

        doses, data_sets = self._n.shape
        value, error = np.zeros((2, data_sets, len(shares) * doses))
        pending, ratios = np.ones(data_sets, bool), np.array(self._log_ratios)
        for grid, tried in self._shared_grids(QUANTILE_LEVELS, 0, pending):
            value[tried], error[tried] = shared_quantiles(
                grid, ratios, shares, self._n[:, tried], self._dlt[:, tried]
            )
            pending[tried] = ~(error[tried] <= QUANTILE_ACCURACY).all(axis=1)
        error[pending] = 1
        return Estimate(*(part.T.reshape(len(shares), doses, -1) for part in (value, error + _ROUNDING)))

    def _moment(self, order: int) -> Estimate:
        return self._integrate([Moment(self._log_ratios, order)], np.full(self._n.shape[1], _MOMENT_ACCURACY))

    def _integrate(self, integrands: list[Below] | list[Moment], accuracy: Numbers) -> Estimate:
        """As (values, data sets), for one integrand or for one per data set."""
        first = integrands[0]
        value, error = np.empty((2, len(accuracy), len(first.log_ratios)))
        pending = np.ones(len(accuracy), bool)
        if len(integrands) == 1:
            for grid, tried in self._shared_grids(LEVELS, first.width, pending):
                value[tried], error[tried] = grid.integrate(first, self._n[:, tried], self._dlt[:, tried])
                pending[tried] = ~(error[tried] <= first.allowed(value[tried], accuracy[tried, None])).all(1)
        for index in flagged(pending):
            integrand = integrands[index % len(integrands)]
            value[index], error[index] = self._on_own_grid(index, integrand, accuracy[index])
        return Estimate(value.T, error.T)

    def _shared_grids(
        self, levels: Sequence[Level], width: int, pending: Flags
    ) -> Iterator[tuple[SharedGrid, Indexes]]:
        """Each level's grid, with the data sets that it may suit and that are by then still pending."""
        if not self._shared:
            return
        informed = information(self._n, self._dlt)
        for level in levels:
            tried = np.flatnonzero(pending & (informed <= level.information))
            grid = shared_grid(self._prior, self._log_ratios, width, level) if len(tried) else None
            if grid:
                yield grid, tried

    def _on_own_grid(self, index: int, integrand: Below | Moment, accuracy: Numbers) -> Estimate:
        if index not in self._own:
            log_ratios = np.array(self._log_ratios)
            self._own[index] = OwnGrid(self._prior, log_ratios, self._n[:, index], self._dlt[:, index])
        grid = self._own[index]
        others = self._kept_cells - grid.cells
        found = grid.integrate(integrand, accuracy)
        if others and others + grid.cells > _KEPT_CELLS:
            grid.forget_cells()
        self._kept_cells = others + grid.cells
        return found
