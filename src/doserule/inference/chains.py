"""Thousands of Markov chains in one array, in the prior's space of standard normal numbers.

The main move is the t-preconditioned Crank-Nicolson step of Grumitt, Karamanis and Seljak (2024), about
the chains' own mean and covariance. Its heavy tails keep a chain from sticking far from the others.
"""

import math
import operator
from dataclasses import dataclass, field

import numpy as np

from doserule.core.errors import refusal
from doserule.core.values import Flags, Numbers, Values
from doserule.inference.likelihood import Likelihood
from doserule.inference.mode_search import Modes
from doserule.models.interface import Indexes, SampledModel, Treatments
from doserule.models.priors import blended

POPULATIONS, CHAINS = 16, 2048
"""Populations never exchange chains, so each is a check on the others."""

_ACCEPTANCE, _GROUP_ACCEPTANCE = 0.25, 0.15
_FEWEST_DEGREES = 8
_STARTS_PER_CHAIN = 32
"""The first resampling picks each chain from this many draws, to find a mode that the prior makes rare."""
_MOST_NORMALS = 500
_MOST_MOVED_FREELY = 100
"""A move in every direction at once costs the square of their number, and its steps shrink to nothing."""
_RIDGE = 1e-7


@dataclass
class _Move:
    """Of some rows of the normal numbers, about a normal guess at them given all the others."""

    rows: slice | Indexes
    leaders: Indexes | None = None
    """If given, only these take a step, and the others follow by their regression on them."""
    step: float = 1.0
    """At 1 the proposal is a new draw from the guess, and near 0 it stays close."""
    root: Values = field(init=False)
    whiten: Values = field(init=False)

    def reshape(self, covariance: Numbers, precision: Numbers) -> None:
        if self.leaders is None:
            own = precision[self.rows][:, self.rows]
            root = np.linalg.inv(np.linalg.cholesky((own + own.T) / 2)).T
            whiten = root.T @ precision[self.rows]
        else:
            own = covariance[self.leaders][:, self.leaders]
            whiten = np.zeros((len(own), len(covariance)))
            whiten[:, self.leaders] = np.linalg.inv(np.linalg.cholesky(own))
            root = covariance @ whiten.T
        self.root, self.whiten = root.astype(np.float32), whiten.astype(np.float32)


class Chains:
    def __init__(self, likelihood: Likelihood, seed: int) -> None:
        self._likelihood, self._rng = likelihood, np.random.Generator(np.random.SFC64(seed))
        model, treatments = likelihood.observations.model, likelihood.observations.candidates
        assert isinstance(model, SampledModel)
        normals = checked_normals(model, treatments)
        starts = [self._normals(normals) for _ in range(_STARTS_PER_CHAIN)]
        likelihood.refuse_impossible_events(starts[0])
        self.z, self._fits = np.hstack(starts), np.hstack([likelihood(start) for start in starts])
        self._blocks = model.group_normals(treatments)
        self._model, self._treatments = model, treatments
        self._check_blocks()
        self.is_mixture = self._redraw_moves_chains()
        self._modes: Modes | None = None
        self.jumped = 0.0
        """The share of the chains that accepted the last jump between modes."""
        self.power = 0.0
        """The likelihood counts to this power."""
        self._block_steps = [np.ones((len(self._fits), 1), np.float32) for _ in self._blocks]
        self._moves = [_Move(slice(None))]
        if self._blocks:
            own = np.concatenate([block.ravel() for block in self._blocks])
            shared = np.delete(np.arange(len(self.z)), own)
            # Moving these few alone takes far longer steps, which is what lets a group change sides in EXNEX.
            if len(shared):
                leaders = shared if normals > _MOST_MOVED_FREELY else None
                self._moves = [_Move(slice(None), leaders), _Move(shared)]

    @property
    def log_likelihood(self) -> Numbers:
        return np.asarray(self._fits.sum(axis=0, dtype=np.float64))

    @property
    def misfit(self) -> float:
        """How far their log density lies below that of a usual draw of the prior that fits the data."""
        off_prior = (_squares(self.z).mean() - len(self.z)) / 2
        return float(off_prior + self._likelihood.of_a_good_fit - self.log_likelihood.mean())

    def raise_power(self, power: float) -> None:
        """Resample each population, so that it follows the likelihood to this higher power."""
        chosen = resampled((power - self.power) * self.log_likelihood, CHAINS, self._rng)
        self.z, self._fits, self.power = self.z.take(chosen, axis=1), self._fits.take(chosen, axis=1), power

    def reshape_moves(self, states: list[Values]) -> None:
        """Centre and shape the moves on these states of the chains."""
        pooled = np.hstack(states)
        self._centre = pooled.mean(axis=1, keepdims=True)
        pooled -= self._centre
        covariance = (pooled @ pooled.T).astype(np.float64) / pooled.shape[1]
        # Resampling can leave too few different chains to span every direction.
        covariance += np.diag(np.diag(covariance) * 1e-5 + _RIDGE)
        precision = np.linalg.inv(covariance)
        for move in self._moves:
            move.reshape(covariance, precision)

    def find_modes(self) -> None:
        """From now on, each sweep offers every chain a jump. The likelihood must count in full."""
        self._modes = Modes(
            lambda z: self._likelihood(z).sum(axis=0) - _squares(z) / 2, len(self.z), self._rng
        )

    def sweep(self, tune: bool = False) -> None:
        """Tuning uses the chains' own state, so draws that are kept come after it has stopped."""
        if self._modes:
            self._jump(self._modes)
        self._redraw(self.z)
        for move in self._moves:
            accepted = self._move(move)
            if tune:
                move.step = min(1.0, move.step * math.exp(1.5 * (accepted - _ACCEPTANCE)))
        for block, steps in zip(self._blocks, self._block_steps, strict=True):
            accepted_by_group = self._move_groups(block, steps)
            if tune:
                change = np.exp(1.5 * (accepted_by_group.mean(axis=1) - _GROUP_ACCEPTANCE))
                steps[:, 0] = np.minimum(1.0, steps[:, 0] * change)

    def _redraw(self, z: Values) -> None:
        self._model.redraw(z, self._treatments, self._rng)

    def _jump(self, modes: Modes) -> None:
        new = modes.draws(CHAINS).astype(np.float32, order="C")
        fits = self._likelihood(new)
        log_ratio = (fits - self._fits).sum(axis=0) + (_squares(self.z) - _squares(new)) / 2
        accepted = self._accepted(log_ratio + modes.log_density(self.z) - modes.log_density(new))
        self.z, self._fits = blended(accepted, new, self.z), blended(accepted, fits, self._fits)
        self.jumped = np.count_nonzero(accepted) / CHAINS

    def _move(self, move: _Move) -> float:
        """Returns the share of the chains that accepted it."""
        old = self.z[move.rows].copy()
        white = np.dot(move.whiten, self.z - self._centre)
        freedom = max(_FEWEST_DEGREES, 2 * len(white))
        shape = (freedom + len(white)) / 2
        distance = freedom + _squares(white)
        shift = self._normals(len(white))
        shift *= move.step * np.sqrt(distance / (2 * self._rng.standard_gamma(shape, CHAINS, np.float32)))
        shift += (math.sqrt(1 - move.step**2) - 1) * white
        white += shift
        new = np.dot(move.root, shift)
        new += old
        self.z[move.rows] = new
        fits = self._likelihood(self.z)
        log_ratio = self.power * (fits - self._fits).sum(axis=0) + (_squares(old) - _squares(new)) / 2
        log_ratio += shape * np.log((freedom + _squares(white)) / distance)
        accepted = self._accepted(log_ratio)
        self.z[move.rows], self._fits = blended(accepted, new, old), blended(accepted, fits, self._fits)
        return np.count_nonzero(accepted) / CHAINS

    def _move_groups(self, block: Indexes, steps: Values) -> Flags:
        """A step that keeps the prior, so each group accepts it by its own likelihood alone."""
        old = self.z[block]
        new = self._normals(block.size).reshape(old.shape)
        if steps.min() < 1:
            new *= steps
            new += np.sqrt(1 - steps * steps) * old
        self.z[block] = new
        fits = self._likelihood(self.z)
        accepted = self._accepted(self.power * (fits - self._fits))
        self.z[block], self._fits = blended(accepted, new, old), blended(accepted, fits, self._fits)
        return accepted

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

    def _redraw_moves_chains(self) -> bool:
        redrawn = self.z[:, :64].copy()
        self._redraw(redrawn)
        is_same = np.isclose(self._likelihood(redrawn), self._fits[:, :64], rtol=1e-3, atol=1e-3)
        # Rounding may tip a few draws of a very steep curve.
        if is_same.mean() < 0.9:
            raise ValueError("its `redraw` changes the probabilities")
        return bool((redrawn != self.z[:, :64]).any())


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


def resampled(log_weights: Values, count: int, rng: np.random.Generator) -> Indexes:
    """`count` positions, each population giving an equal share."""
    logs = log_weights.reshape(POPULATIONS, -1)
    return systematic(np.exp(logs - logs.max(axis=1, keepdims=True)), count // POPULATIONS, rng)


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
