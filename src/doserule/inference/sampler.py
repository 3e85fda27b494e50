"""From the prior to posterior draws: tempering, a warm-up of measured length, and tests of convergence."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.inference.chains import CHAINS, POPULATIONS, Chains, effective_share
from doserule.inference.likelihood import Observations
from doserule.models.interface import Treatments

_KEPT_AT_FIRST, _KEPT_BY_TEMPERING = 0.05, 0.7
_MOST_STAGES, _SWEEPS_A_STAGE = 300, 3
_WARM_UP_TIMES = 3
"""The warm-up lasts this many autocorrelation times."""
_LONGEST_WARM_UP, _MOST_SWEEPS = 600, 20_000
_MOST_NORMALS_SWEPT = 2_000_000
"""A sweep takes time in proportion to its normal numbers, so a large model gets fewer."""
FIRST_STEPS = 16
"""Enough to test convergence, and to measure how many more are needed."""
_ATTEMPTS = 3
_MOST_PROBES = 12
_CONFLICT, _GROSS_MISFIT = 6.0, 30.0
_ALWAYS_SEARCHED, _SEARCHED_IN_CONFLICT = 24, 48
"""The most normal numbers for which a mixture's modes are sought. The time grows faster than their square."""
_FEWEST_JUMPS = 0.02
_DRIFT_LIMIT = 4.0
_POPULATION_LIMIT = 3.0
"""The populations' variance, over what their chains lead one to expect. Chance passes it once in 13,000."""

Tick = Callable[[], object]


class FirstDraws(NamedTuple):
    states: list[Values]
    probes: Numbers
    """The probabilities at the few doses that the tests of convergence read."""
    has_converged: bool


class Sampler:
    """Each chain gives one draw in a step, which is as many sweeps as make it nearly a new one."""

    def __init__(self, observations: Observations, counts: Values, tick: Tick = lambda: None) -> None:
        likelihood = observations.likelihood(counts)
        self._observations, self._tick = observations, tick
        self._chains = Chains(likelihood, observations.seed(counts))
        self._probed = observations.treatments(_spread(len(observations.doses.labels)))
        self.is_warm = self._temper()
        """False if the budget ran out before the chains had forgotten where they began."""
        if likelihood.needs_double_precision(self._chains.z):
            likelihood.precision = np.float64
            self._chains = Chains(likelihood, observations.seed(counts))
            self.is_warm = self._temper()
        most_normals = _SEARCHED_IN_CONFLICT if self._chains.misfit > _CONFLICT else _ALWAYS_SEARCHED
        if self._chains.is_mixture and len(self._chains.z) <= most_normals:
            self._chains.find_modes()
        # With many doses, a draw costs more to keep than to make, so it pays to keep fewer and better ones.
        self._sweeps = (math.ceil(self._warm_up() / 2) + 1) * (1 + len(observations.doses.labels) // 200)

    @property
    def fits_badly(self) -> bool:
        """So badly that a mode which no chain has met, however rare in the prior, could outweigh this one."""
        is_unexplored = self._chains.is_mixture and self._chains.jumped < _FEWEST_JUMPS
        return self._chains.misfit > (_CONFLICT if is_unexplored else _GROSS_MISFIT)

    @property
    def most_steps(self) -> int:
        """The budget, which keeps a slowly mixing fit to minutes."""
        sweeps = min(_MOST_SWEEPS, _MOST_NORMALS_SWEPT // len(self._chains.z))
        return max(FIRST_STEPS, sweeps // self._sweeps)

    def states(self, steps: int) -> Iterator[Values]:
        """The chains' normal numbers after each of the next steps, as (normals, chains)."""
        for _ in range(steps):
            for _ in range(self._sweeps):
                self._sweep()
            yield self._chains.z.astype(float)

    def draws(self, steps: int) -> Numbers:
        """The candidates' probabilities in the next steps, as (doses, chains, steps)."""
        return self._probabilities(self.states(steps), steps, self._observations.candidates)

    def first_draws(self) -> FirstDraws:
        """Draws that fail to converge are more warm-up, and the next lie further apart."""
        for attempt in range(_ATTEMPTS):
            if attempt:
                self._sweeps *= 2
            states = list(self.states(FIRST_STEPS))
            probes = self._probabilities(states, FIRST_STEPS, self._probed)
            converged = self.is_warm and has_converged(probes)
            if converged or not self.is_warm:
                break
        return FirstDraws(states, probes, converged)

    def _probabilities(self, states: Iterable[Values], steps: int, treatments: Treatments) -> Numbers:
        found = np.empty((len(treatments.dose), CHAINS, steps))
        for step, z in enumerate(states):
            found[..., step] = self._observations.probabilities(z, treatments)
        return found

    def _sweep(self, tune: bool = False) -> None:
        self._chains.sweep(tune)
        self._tick()

    def _temper(self) -> bool:
        chains = self._chains
        for _ in range(_MOST_STAGES):
            chains.raise_power(_next_power(chains.log_likelihood, chains.power))
            chains.reshape_moves([chains.z])
            for _ in range(_SWEEPS_A_STAGE):
                self._sweep(tune=True)
            if chains.power == 1:
                return True
        chains.raise_power(1.0)
        return False

    def _warm_up(self) -> float:
        """Returns the longest autocorrelation time. A mean over t sweeps has time / t of the variance."""
        chains = self._chains
        states: list[Values] = []
        low, high = _central_range(self._probes())
        sums = np.zeros((len(low), CHAINS))
        for sweeps in range(1, _LONGEST_WARM_UP + 1):
            self._sweep(tune=True)
            states = [*states[-7:], chains.z.copy()]
            if sweeps.bit_count() == 1 and sweeps > 1:
                chains.reshape_moves(states)
            probes = self._probes().clip(low, high)
            sums += probes
            variance = probes.var(axis=1)
            moves = variance > 1e-10 * high[:, 0] ** 2
            time = float(np.max(sums.var(axis=1)[moves] / variance[moves] / sweeps, initial=1.0))
            if sweeps >= _WARM_UP_TIMES * time:
                return time
        self.is_warm = False
        return min(time, 20.0)

    def _probes(self) -> Numbers:
        probabilities = self._observations.probabilities(self._chains.z, self._probed)
        return np.asarray(probabilities, np.float64)


def has_converged(draws: Numbers) -> bool:
    """Whether draws of (doses, chains, steps) neither drift nor differ between the populations.

    Many short chains can agree with each other and all be wrong, so agreement between chains is no test.
    """
    probes, steps = draws[_spread(len(draws))], draws.shape[2]
    low, high = _central_range(probes[:, :, -1])[..., None]
    probes.clip(low, high, out=probes)
    contrasts = np.column_stack([np.linspace(-1, 1, steps), np.full(steps, 1 / steps)])
    drift, means = np.moveaxis(probes @ contrasts, 2, 0)[:, (high > low * (1 + 1e-5)).ravel()]
    drifts = np.abs(drift.mean(axis=1)) > _DRIFT_LIMIT * drift.std(axis=1) / math.sqrt(CHAINS)
    means = means.reshape(len(means), POPULATIONS, CHAINS // POPULATIONS)
    expected = means.var(axis=2, ddof=1).mean(axis=1) / means.shape[2]
    differs = means.mean(axis=2).var(axis=1, ddof=1) > _POPULATION_LIMIT * expected
    return not (drifts | differs).any()


def draws_per_effective(draws: Numbers) -> float:
    """For a probability of one half at the worst dose, from how much the chains differ in it."""
    probes = draws[_spread(len(draws))]
    above = probes > np.median(probes[:, :, -1], axis=1)[:, None, None]
    return max(1.0, float(above.mean(axis=2).var(axis=1).max()) * draws.shape[2] / 0.25)


def _central_range(probes: Numbers) -> Numbers:
    """As (2, doses, 1). Clipping to it keeps a long tail from hiding how the bulk of the draws behaves."""
    return np.sort(probes, axis=1).T[[CHAINS // 20, -CHAINS // 20], :, None]


def _spread(doses: int) -> Values:
    """A few doses that stand for them all."""
    return np.linspace(0, doses - 1, min(doses, _MOST_PROBES)).round().astype(np.intp)


def _next_power(log_likelihood: Numbers, power: float) -> float:
    """About as high as leaves the chains a set share of their effective number."""
    step, kept = 1 - power, _KEPT_BY_TEMPERING if power else _KEPT_AT_FIRST
    if effective_share(step * log_likelihood) >= kept:
        return 1.0
    while effective_share(step * log_likelihood) < kept:
        step *= 0.7
    return power + step
