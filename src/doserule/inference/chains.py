"""Thousands of Markov chains in one array, in the prior's space of standard normal numbers.

The main move is the t-preconditioned Crank-Nicolson step of Grumitt, Karamanis and Seljak (2024), about
the chains' own mean and covariance. Its heavy tails keep a chain from sticking far from the others.
"""

import math
import operator

import numpy as np

from doserule.core.errors import refusal
from doserule.core.values import Numbers, Values
from doserule.inference.likelihood import Likelihood
from doserule.models.interface import Indexes, SampledModel, Treatments

POPULATIONS, CHAINS = 16, 2048
"""Populations never exchange chains, so each is a check on the others."""

_ACCEPTANCE = 0.3
_MOST_NORMALS = 2_000
_RIDGE = 1e-7


class Chains:
    def __init__(self, likelihood: Likelihood, seed: int) -> None:
        self._likelihood, self._rng = likelihood, np.random.Generator(np.random.SFC64(seed))
        model, treatments = likelihood.observations.model, likelihood.observations.candidates
        assert isinstance(model, SampledModel)
        self.z = self._normals(checked_normals(model, treatments))
        likelihood.refuse_impossible_events(self.z)
        self._fits = likelihood(self.z)
        self._blocks = model.group_normals(treatments)
        self._check_blocks()
        self.power = 0.0
        """The likelihood counts to this power."""
        self._step, self._block_steps = 1.0, [np.ones((len(self._fits), 1), np.float32) for _ in self._blocks]
        self._freedom = max(8, 2 * len(self.z))
        self.reshape_moves([self.z])

    @property
    def log_likelihood(self) -> Numbers:
        return np.asarray(self._fits.sum(axis=0, dtype=np.float64))

    def raise_power(self, power: float) -> None:
        """Resample each population, so that it follows the likelihood to this higher power."""
        chosen = resampled((power - self.power) * self.log_likelihood, self._rng)
        self.z, self._fits, self.power = self.z.take(chosen, axis=1), self._fits.take(chosen, axis=1), power

    def reshape_moves(self, states: list[Values]) -> None:
        """Centre and shape the main move on these states of the chains."""
        pooled = np.hstack(states)
        self._centre = pooled.mean(axis=1, keepdims=True)
        pooled -= self._centre
        covariance = (pooled @ pooled.T).astype(np.float64) / pooled.shape[1]
        # Resampling can leave too few different chains to span every direction.
        covariance += np.diag(np.diag(covariance) * 1e-5 + _RIDGE)
        root = np.linalg.cholesky(covariance)
        self._root, self._whiten = root.astype(np.float32), np.linalg.inv(root).astype(np.float32)

    def sweep(self, tune: bool = False) -> None:
        """Tuning uses the chains' own state, so draws that are kept come after it has stopped."""
        accepted = self._move_all()
        if tune:
            self._step = min(1.0, self._step * math.exp(1.5 * (accepted - _ACCEPTANCE)))
        for block, steps in zip(self._blocks, self._block_steps, strict=True):
            shares = self._move_groups(block, steps)
            if tune:
                steps[:, 0] = np.minimum(1.0, steps[:, 0] * np.exp(1.5 * (shares - 0.15)))

    def _move_all(self) -> float:
        z, freedom = self.z, self._freedom
        white = self._whiten @ (z - self._centre)
        distance = freedom + _squares(white)
        shape = (freedom + len(z)) / 2
        scale = np.sqrt(distance / (2 * self._rng.standard_gamma(shape, CHAINS, np.float32)))
        noise = self._normals(len(z))
        noise *= self._step * scale
        white *= math.sqrt(1 - self._step**2)
        white += noise
        proposed = np.dot(self._root, white)
        proposed += self._centre
        fits = self._likelihood(proposed)
        log_ratio = self.power * (fits - self._fits).sum(axis=0) + (_squares(z) - _squares(proposed)) / 2
        log_ratio += shape * np.log((freedom + _squares(white)) / distance)
        accepted = self._accepted(log_ratio)
        self.z, self._fits = _chosen(accepted, proposed, z), _chosen(accepted, fits, self._fits)
        return np.count_nonzero(accepted) / CHAINS

    def _move_groups(self, block: Indexes, steps: Values) -> Numbers:
        """A step that keeps the prior, so each group accepts it by its own likelihood alone."""
        old = self.z[block]
        new = self._normals(block.size).reshape(old.shape)
        if steps.min() < 1:
            new *= steps
            new += np.sqrt(1 - steps * steps) * old
        self.z[block] = new
        fits = self._likelihood(self.z)
        accepted = self._accepted(self.power * (fits - self._fits))
        self.z[block], self._fits = _chosen(accepted, new, old), _chosen(accepted, fits, self._fits)
        return np.asarray(accepted.mean(axis=1))

    def _accepted(self, log_ratio: Values) -> Values:
        return np.asarray(np.log(1 - self._rng.random(log_ratio.shape, np.float32)) < log_ratio)

    def _normals(self, rows: int) -> Values:
        uniforms = self._rng.random((2, rows * CHAINS // 2), np.float32)
        return normals_from(uniforms).reshape(rows, CHAINS)

    def _check_blocks(self) -> None:
        """A number that reached another group would make accepting by group wrong, and unnoticed."""
        groups = len(self._fits)
        for block in self._blocks:
            if block.ndim != 2 or block.shape[1] != groups or len(np.unique(block)) < block.size:
                raise ValueError(
                    f"each block of its `group_normals` must be different rows, as (numbers, {groups})"
                )
        for group in range(groups if self._blocks else 0):
            moved = self.z[:, :16].copy()
            before = self._likelihood(moved)
            moved[np.concatenate([block[:, group] for block in self._blocks])] += 1
            is_same = np.isclose(self._likelihood(moved), before, rtol=1e-4, atol=1e-4)
            if not np.delete(is_same, group, axis=0).all():
                raise ValueError("a column of its `group_normals` affects another group")


def checked_normals(model: SampledModel, treatments: Treatments) -> int:
    count = operator.index(model.normals(treatments))
    if not 1 <= count <= _MOST_NORMALS:
        raise refusal(
            f"a draw of this model takes {count:,} numbers, and only 1 to {_MOST_NORMALS:,} can be sampled",
            advice="use fewer groups, or fit the model elsewhere and supply its draws",
        )
    return count


def normals_from(uniforms: Values) -> Values:
    """Box and Muller's method, in place, on pairs along the first axis. It is faster than numpy's."""
    radius, angle = uniforms
    radius = np.sqrt(-2 * np.log(1 - radius))
    angle *= 2 * math.pi
    np.cos(angle, out=uniforms[0])
    np.sin(angle, out=angle)
    uniforms *= radius
    return uniforms


def resampled(log_weights: Values, rng: np.random.Generator) -> Indexes:
    """As many positions as there are weights, each population keeping its own."""
    logs = log_weights.reshape(POPULATIONS, -1)
    return systematic(np.exp(logs - logs.max(axis=1, keepdims=True)), logs.shape[1], rng)


def systematic(weights: Values, count: int, rng: np.random.Generator) -> Indexes:
    """`count` positions from each row of weights, counted through all rows. Copies stand side by side."""
    totals = weights.cumsum(axis=1, dtype=np.float64)
    edges = (totals / totals[:, -1:] * count + rng.random((len(weights), 1)) * (1 - 1e-9)).astype(np.intp)
    return np.repeat(np.arange(weights.size), np.diff(edges, axis=1, prepend=0).ravel())


def effective_share(log_weights: Values) -> float:
    """Kish's effective sample size, as a share of the draws."""
    weights = np.exp(log_weights - log_weights.max(), dtype=np.float64)
    return float(weights.mean() ** 2 / (weights * weights).mean())


def _squares(values: Values) -> Values:
    return np.asarray(np.einsum("ij,ij->j", values, values))


def _chosen(accepted: Values, new: Values, old: Values) -> Values:
    """`np.where`, in place of `new`. Arithmetic is many times faster on an irregular pattern."""
    weight = accepted.astype(np.float32)
    new *= weight
    new += (1 - weight) * old
    return new
