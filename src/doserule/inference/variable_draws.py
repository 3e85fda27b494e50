"""One variable's posterior draws for each trial of a run, from any kind of model."""

import math
from functools import partial

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.inference.chains import CHAINS, effective_share, resampled
from doserule.inference.direct import marginal_draws
from doserule.inference.likelihood import Observations
from doserule.inference.sampler import FIRST_STEPS, Sampler, Tick, draws_per_effective, has_converged
from doserule.models.interface import SampledModel, ToxicityModel

_LEAST_SHARE = 0.3
"""A fit serves another trial if weighting leaves this share of its draws."""


def exact_model_draws(observations: Observations, counts: Values, count: int) -> Numbers:
    """Independent draws, as (doses, count)."""
    model = observations.model
    assert isinstance(model, ToxicityModel)
    events, others = counts[: 2 * len(observations.doses.labels)].reshape(2, -1).astype(float)
    rng = np.random.default_rng(observations.seed(counts))
    found = model.joint_draws(events + others, events, count, rng)
    if found is None:
        return marginal_draws(model, observations.doses, events + others, events, rng.random(count))
    found = np.asarray(found, float)
    if found.shape != (len(events), count) or not 0 <= found.min() <= found.max() <= 1:
        raise ValueError(f"its joint draws must lie from 0 to 1, in the shape {(len(events), count)}")
    return found


class _Fit:
    """The draws so far, given some counts. They can be weighted to counts that add patients to those."""

    def __init__(self, observations: Observations, counts: Values, effective: float, tick: Tick) -> None:
        self.counts, self._observations = counts, observations
        self._sampler = Sampler(observations, counts, tick)
        states, probes, self.has_converged = self._sampler.first_draws()
        doses = len(observations.doses.labels)
        # With more doses than probes, the first states wait, so that a large array of draws is made once.
        self._draws, self._waiting = (
            (probes, []) if len(probes) == doses else (np.empty((doses, CHAINS, 0)), states)
        )
        self._lengthen(1)
        self.fits_badly = self._sampler.fits_badly
        self.steps, self.most_steps = FIRST_STEPS, self._sampler.most_steps
        if self.has_converged:
            self.steps = math.ceil(effective * draws_per_effective(probes) / CHAINS)

    def share_for(self, counts: Values) -> float:
        if (counts < self.counts).any():
            # Taking patients away would give weights with no bound, and errors that cannot be trusted.
            return 0.0
        return effective_share(self._log_weights(counts, self._draws[:, :, 0]))

    def draws(self, counts: Values, steps: int) -> Numbers:
        self._lengthen(steps)
        draws = self._draws[:, :, :steps].reshape(len(self._draws), -1)
        if (counts == self.counts).all():
            return draws
        rng = np.random.default_rng(self._observations.seed(counts))
        return draws.take(resampled(self._log_weights(counts, draws), draws.shape[1], rng), axis=1)

    def _lengthen(self, steps: int) -> None:
        held = self._draws.shape[2]
        if steps <= held:
            return
        self._draws = np.pad(self._draws, [(0, 0), (0, 0), (0, steps - held)], "empty")
        for step in range(held, steps):
            z = self._waiting.pop(0) if self._waiting else next(self._sampler.states(1))
            self._draws[..., step] = self._observations.probabilities(z, self._observations.candidates)
        if steps > FIRST_STEPS:
            self.has_converged = self.has_converged and has_converged(self._draws)

    def _log_weights(self, counts: Values, draws: Numbers) -> Values:
        return np.asarray((counts - self.counts).astype(np.float32) @ self._observations.log_terms(draws))


class VariableDraws:
    """Trials that differ by a few patients, as the ways of pending ones do, share one fit."""

    def __init__(self, observations: Observations, counts: Values, effective: float, tick: Tick) -> None:
        self._observations, self._counts = observations, counts
        self._fit_of = partial(_Fit, observations, effective=effective, tick=tick)
        self._steps = math.ceil(effective / CHAINS)
        self._common: _Fit | None = None
        self._fit: _Fit | None = None

    @property
    def has_converged(self) -> bool:
        return self._fit is None or self._fit.has_converged

    @property
    def doubt(self) -> str | None:
        """What is wrong with the fit, as the end of a sentence."""
        if not self.has_converged:
            return "did not converge: its chains still drift, or its populations differ"
        if self._fit and self._fit.fits_badly:
            return "may have missed part of the posterior, since the data go so far against the model"
        return None

    def affordable(self, steps: int) -> int:
        return min(steps, self._fit.most_steps) if self._fit else steps

    def turn_to(self, trial: int) -> int:
        """Make this trial the one that `draws` is about. Returns a guess at the steps that it needs."""
        self._own = self._counts[trial]
        if not isinstance(self._observations.model, SampledModel):
            return self._steps
        self._common = self._common or self._fit_of(self._counts.min(axis=0))
        best = max(filter(None, (self._common, self._fit)), key=lambda fit: fit.share_for(self._own))
        share = best.share_for(self._own)
        if share < _LEAST_SHARE:
            best, share = self._fit_of(self._own), 1.0
        self._fit = best
        return math.ceil(best.steps / share)

    def draws(self, steps: int) -> Numbers:
        """As (doses, draws): each population in turn, and within it each chain."""
        if self._fit is None:
            return exact_model_draws(self._observations, self._own, steps * CHAINS)
        return self._fit.draws(self._own, steps)
