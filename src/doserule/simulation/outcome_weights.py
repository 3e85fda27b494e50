"""How a scenario's weight in a state divides among the DLT counts of the next cohort."""

import math
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values

_CELLS_AT_ONCE = 500_000


class Weights(NamedTuple):
    """The states that one scenario reaches, and the probability of each, or its number of trials."""

    state: Values
    weight: Numbers


class Chance:
    """One scenario. Without a seed, weights are probabilities, and divide exactly."""

    def __init__(self, name: str, tox: Numbers, seed: int | None) -> None:
        self._tox = tox
        # A stream for each name, so that a scenario's trials do not depend on the other scenarios.
        stream = int.from_bytes(sha256(name.encode(errors="surrogatepass")).digest())
        self._random = None if seed is None else np.random.default_rng([stream, seed])

    def divide(self, weights: Weights, dose: Values, size: int) -> Iterator[Weights]:
        """The outcomes with some weight, in parts. Each is numbered `state * (size + 1) + DLTs`."""
        shares, rows = _binomial(self._tox, size), _CELLS_AT_ONCE // (size + 1)
        for first in range(0, len(weights.state) or 1, rows):
            state, weight = weights.state[first : first + rows], weights.weight[first : first + rows]
            if self._random is None:
                divided = weight[:, None] * shares[dose[state]]
            else:
                divided = self._random.multinomial(weight.astype(np.int64), shares[dose[state]]).astype(float)
            row, dlts = np.nonzero(divided)
            yield Weights(state[row].astype(np.int64) * (size + 1) + dlts, divided[row, dlts])


def _binomial(tox: Numbers, size: int) -> Numbers:
    """The probability of each DLT count, as (doses, size + 1)."""
    dlts, p = np.arange(size + 1), tox[:, None]
    shares: Numbers = _ways(size) * p**dlts * (1 - p) ** (size - dlts)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


@lru_cache(maxsize=64)
def _ways(size: int) -> Numbers:
    return np.array([float(math.comb(size, dlts)) for dlts in range(size + 1)])
