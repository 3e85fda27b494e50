"""A search for the modes of a posterior, which gives chains a way to jump between them.

Tempering loses a mode that the prior makes rare and only the whole likelihood favours. So scouts start far
apart, and each fits a normal distribution to the mode nearest to it, by importance sampling with clipped
weights (Koblents and Míguez, 2015). Jumps are accepted by Metropolis and Hastings's rule, so a poor fit
makes them rare, and never wrong.
"""

from collections.abc import Callable

import numpy as np

from doserule.core.values import Numbers, Values

_SCOUTS, _ROUNDS = 64, 20
_START_SD, _FIRST_SD = 2.0, 0.2
"""Twice the prior's SD sends a few scouts even to a component with a weight of 0.001."""
_UNINFORMED = 0.4
_NEGLIGIBLE = 1e-6

LogDensity = Callable[[Values], Values]
"""Of the posterior, up to a constant, at (normals, draws)."""


class Modes:
    """A mixture of the scouts' normal distributions."""

    def __init__(self, log_posterior: LogDensity, normals: int, rng: np.random.Generator) -> None:
        self._rng = rng
        centres = _START_SD * rng.standard_normal((_SCOUTS, normals, 1))
        roots = np.tile(_FIRST_SD * np.eye(normals), (_SCOUTS, 1, 1))
        for _ in range(_ROUNDS + normals):
            centres, roots = _refitted(centres, roots, *self._weighted_draws(log_posterior, centres, roots))
        _, log_weights = self._weighted_draws(log_posterior, centres, roots)
        masses = np.exp(log_weights - log_weights.max()).sum(axis=1)
        kept = masses > _NEGLIGIBLE * masses.max()
        self._centres, self._roots = centres[kept], roots[kept]
        self._whiten = np.linalg.inv(self._roots)
        # A small mode is proposed far more often than its mass, so that chains come and go.
        self._shares = (masses[kept] / masses[kept].sum() + 1 / kept.sum()) / 2

    def draws(self, count: int) -> Numbers:
        """As (normals, count)."""
        scouts = self._rng.choice(len(self._shares), count, p=self._shares)
        white = self._rng.standard_normal((count, self._centres.shape[1], 1))
        return np.asarray((self._centres[scouts] + self._roots[scouts] @ white)[..., 0].T)

    def log_density(self, z: Values) -> Numbers:
        """Up to a constant."""
        white = self._whiten @ z
        white -= self._whiten @ self._centres
        logs = np.einsum("sij,sij->sj", white, white) / -2
        logs += np.log(self._shares)[:, None] - _log_volumes(self._roots)
        highest = logs.max(axis=0)
        return np.asarray(highest + np.log(np.exp(np.maximum(logs - highest, -40)).sum(axis=0)))

    def _weighted_draws(
        self, log_posterior: LogDensity, centres: Numbers, roots: Numbers
    ) -> tuple[Numbers, Numbers]:
        """As (scouts, normals, draws); and their log weights, as (scouts, draws)."""
        normals = centres.shape[1]
        white = self._rng.standard_normal((_SCOUTS, normals, 64 + 16 * normals), np.float32)
        z = centres + roots @ white
        heights = log_posterior(np.concatenate(z, axis=1, dtype=np.float32)).reshape(_SCOUTS, -1)
        return z, heights + (white * white).sum(axis=1) / 2 + _log_volumes(roots)


def _refitted(centres: Numbers, roots: Numbers, z: Numbers, log_weights: Numbers) -> tuple[Numbers, Numbers]:
    """Each scout's mean and the root of its covariance, moved toward those of its best draws."""
    ceiling = np.sort(log_weights, axis=1)[:, [-log_weights.shape[1] // 4]]
    weights = np.exp((log_weights - ceiling).clip(-40, 0))
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    # About the old centre, so that a scout on a slope lengthens its stride.
    offsets = z - centres
    covariances = (offsets * weights) @ offsets.mT
    variances, axes = np.linalg.eigh((covariances + roots @ roots.mT) / 2)
    # The data narrow a few directions. The others are the prior's, which is known better than it is measured.
    variances = np.where(variances > _UNINFORMED, 1, variances.clip(1e-12))
    return z @ weights.mT, np.linalg.cholesky((axes * variances[:, None]) @ axes.mT)


def _log_volumes(roots: Numbers) -> Numbers:
    return np.asarray(np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True))
