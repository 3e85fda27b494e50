"""One set of draws for many trials. Each trial weights them by its own counts, which is a matrix product."""

import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from doserule.core.errors import refusal
from doserule.core.values import Flags, Numbers, Values
from doserule.inference.chains import CHAINS, checked_normals, normals_from, systematic
from doserule.inference.likelihood import Observations
from doserule.inference.sampler import Sampler, draws_per_effective
from doserule.models.interface import SampledModel

EFFECTIVE = 10_000
"""Every trial's values rest on at least this many effective draws."""

_BLOCK = 2 * CHAINS
_MOST_PRIOR_BLOCKS, _MOST_POSTERIOR_BLOCKS = 512, 192
"""Past these, a fit of its own is the cheaper way to serve a trial."""
_MOST_NUMBERS = 80_000_000
_TRIALS_AT_ONCE = 32
"""Always padded to this, since a product of another shape may round differently."""
_LOG_LIMIT = 40.0

Integrands = Callable[[Numbers], Values]
"""From draws of (doses, draws) to the values whose means are wanted, as (values, draws)."""


class _Block(NamedTuple):
    draws: Values
    log_terms: Values
    integrands: Values
    """As (draws, 1 + values), with 1 first."""


class Pool:
    """Draws given the `base` counts, in a fixed series of blocks. A trial takes as many as it needs."""

    def __init__(
        self, observations: Observations, base: Values, integrands: Integrands, keeps_draws: bool
    ) -> None:
        """Only `draws` needs `keeps_draws`, which takes up to two thirds more memory."""
        self._keeps_draws = keeps_draws
        self.base, self._observations, self._integrands = base, observations, integrands
        self._blocks: list[_Block] = []
        self._lock = Lock()
        if observations.likelihood(base).is_flat:
            self._source, self._needed = _prior_blocks(observations), float(EFFECTIVE)
            most = _MOST_PRIOR_BLOCKS
        else:
            sampler = Sampler(observations, base)
            first = sampler.first_draws()
            if not first.has_converged:
                raise refusal(
                    "the model's fit did not converge for one of the trials",
                    advice="check the reference dose, and that `sd` has standard deviations, not variances",
                )
            self._source = _posterior_blocks(observations, sampler, first.states)
            self._needed, most = EFFECTIVE * draws_per_effective(first.probes), _MOST_POSTERIOR_BLOCKS
        self._most_blocks = min(most, _MOST_NUMBERS // sum(part.size for part in self._block(0)))

    def means(self, counts: Values) -> tuple[Numbers, Values]:
        """As (trials, values), and how many blocks each trial took: 0 if the pool cannot serve it."""
        added = (counts - self.base).astype(np.float32)
        added = np.hstack([added, -self._peaks(added)[:, None]])
        sums, squares = np.zeros((len(counts), self._block(0).integrands.shape[1])), np.zeros(len(counts))
        taken, waiting = np.zeros(len(counts), int), np.arange(len(counts))
        most_blocks = max(self._most_blocks, math.ceil(self._needed / _BLOCK))
        for index in range(most_blocks):
            block = self._block(index)
            for part, trials in _parts(added, waiting):
                weights = _weights(trials, block)
                sums[part] += (weights @ block.integrands)[: len(part)]
                squares[part] += np.vecdot(weights, weights)[: len(part)]
            share = sums[waiting, 0] ** 2 / squares[waiting] / self._needed
            taken[waiting[share >= 1]] = index + 1
            waiting = waiting[(share < 1) & _is_hopeful(share, index + 1, most_blocks)]
            if not len(waiting):
                break
        return sums[:, 1:] / sums[:, :1], taken

    def draws(self, counts: Values, blocks: int, size: int) -> Numbers:
        """One trial's equally weighted draws, as (doses, size)."""
        added = np.append(counts - self.base, 0).astype(np.float32)
        logs = np.concatenate([added @ block.log_terms for block in self._blocks[:blocks]])
        weights = np.exp(np.maximum(logs - logs.max(), -_LOG_LIMIT))
        chosen = systematic(weights[None], size, np.random.default_rng(self._observations.seed(counts)))
        parts = np.split(chosen % _BLOCK, np.searchsorted(chosen, _BLOCK * np.arange(1, blocks)))
        picked = [block.draws.take(part, axis=1) for block, part in zip(self._blocks, parts, strict=False)]
        return np.hstack(picked)

    def _peaks(self, added: Values) -> Values:
        """Each trial's highest log likelihood in the first block, by which its weights are scaled."""
        terms = self._block(0).log_terms[:-1]
        parts = _parts(added, np.arange(len(added)))
        return np.concatenate([(trials @ terms).max(axis=1)[: len(part)] for part, trials in parts])

    def _block(self, index: int) -> _Block:
        with self._lock:
            while len(self._blocks) <= index:
                draws, ones = next(self._source), np.ones((1, _BLOCK), np.float32)
                terms = np.vstack([self._observations.log_terms(draws), ones])
                integrands = np.vstack([ones, self._integrands(draws)], dtype=np.float32).T
                kept = draws if self._keeps_draws else np.empty((0, _BLOCK))
                self._blocks.append(_Block(kept, terms, integrands))
        return self._blocks[index]


def _is_hopeful(share: Numbers, blocks: int, most_blocks: int) -> Flags:
    """Whether the effective draws, growing as they have, would be enough by the last block."""
    return np.asarray((blocks < 8) | (share * most_blocks / blocks >= 1))


def _parts(added: Values, trials: Values) -> Iterator[tuple[Values, Values]]:
    for first in range(0, len(trials), _TRIALS_AT_ONCE):
        part = trials[first : first + _TRIALS_AT_ONCE]
        padded = np.zeros((_TRIALS_AT_ONCE, added.shape[1]), np.float32)
        padded[: len(part)] = added[part]
        yield part, padded


def _weights(added: Values, block: _Block) -> Values:
    logs = added @ block.log_terms
    return np.asarray(np.exp(logs.clip(-_LOG_LIMIT, _LOG_LIMIT, out=logs), out=logs))


def _prior_blocks(observations: Observations) -> Iterator[Numbers]:
    """Richtmyer's lattice covers the prior more evenly than random points, which makes errors smaller."""
    model, candidates = observations.model, observations.candidates
    assert isinstance(model, SampledModel)
    normals = checked_normals(model, candidates)
    primes = (n for n in count(2) if all(n % factor for factor in range(2, math.isqrt(n) + 1)))
    strides = np.sqrt(list(islice(primes, normals + normals % 2)))[:, None] % 1
    shifts = np.random.default_rng(observations.seed(np.zeros(0))).random(strides.shape)
    for first in count(0, _BLOCK):
        uniforms = shifts + strides * np.arange(first, first + _BLOCK)
        uniforms -= np.floor(uniforms)
        z = normals_from(uniforms.reshape(2, -1, _BLOCK)).reshape(-1, _BLOCK)
        yield np.asarray(observations.probabilities(z[:normals], candidates), np.float64)


def _posterior_blocks(observations: Observations, sampler: Sampler, first: list[Values]) -> Iterator[Numbers]:
    """A block's probabilities are worked out only when it is taken."""
    steps = _BLOCK // CHAINS
    while True:
        states, first = first[:steps] or list(sampler.states(steps)), first[steps:]
        z = np.dstack(states).reshape(-1, _BLOCK)
        yield np.asarray(observations.probabilities(z, observations.candidates), np.float64)
