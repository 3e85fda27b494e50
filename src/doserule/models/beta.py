"""`model beta`: an independent beta prior at each dose."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from doserule.core.numbers import show
from doserule.core.registry import Model, register
from doserule.core.values import Numbers
from doserule.models.interface import Estimate, Posterior, ToxicityModel
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from numpy.random import Generator

_ROUNDING = 1e-13
_QUANTILE_MARGIN = 1e-10
_MOST_TERMS = 10_000


class Beta(ToxicityModel):
    a: float = Field(gt=0, le=1e6)
    b: float = Field(gt=0, le=1e6)

    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        return _BetaPosterior(self.a + dlt, self.b + (n - dlt))

    def joint_draws(self, n: Numbers, dlt: Numbers, count: int, rng: "Generator") -> Numbers:
        return rng.beta((self.a + dlt)[:, None], (self.b + (n - dlt))[:, None], (len(n), count))

    def prior_counts(self, n: int) -> Numbers:
        """The probability of 0 to `n` DLTs among `n` patients at one dose: a beta-binomial distribution."""
        k = np.arange(n)
        log_ratios = np.log((n - k) / (k + 1)) + np.log(self.a + k) - np.log(self.b + (n - k - 1))
        logs = np.append(0, log_ratios.cumsum())
        weights = np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())

    def wording(self) -> str:
        return (
            f"The DLT probability at each dose has its own beta prior, with a = {show(self.a)} and "
            f"b = {show(self.b)}, and is updated only by the patients treated at that dose."
        )


class _BetaPosterior(Posterior):
    """A batch has few different posteriors, so each is worked out once."""

    def __init__(self, a: Numbers, b: Numbers) -> None:
        pairs, positions = np.unique(a + 1j * b, return_inverse=True)
        self._a, self._b, self._positions = pairs.real, pairs.imag, positions.reshape(a.shape)

    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        if (tox != tox[:, :1, :1]).any():
            return beta_cdf(self._a[self._positions], self._b[self._positions], tox)
        return self._spread(*beta_cdf(self._a, self._b, tox[:, 0, :1]))

    def mean(self) -> Estimate:
        return self._spread(self._a / (self._a + self._b))

    def sd(self) -> Estimate:
        total = self._a + self._b
        return self._spread(np.sqrt(self._a / total * self._b / total / (total + 1)))

    def direct_quantiles(self, shares: Sequence[float]) -> Estimate:
        from scipy.special import betainc, betaincinv

        wanted = np.array(shares)[:, None]
        value = np.nan_to_num(np.asarray(betaincinv(self._a, self._b, wanted), float))
        ends = value + _QUANTILE_MARGIN * np.array([-1, 1])[:, None, None]
        low, high = betainc(self._a, self._b, ends.clip(0, 1))
        return self._spread(value, np.where((low <= wanted) & (wanted <= high), _QUANTILE_MARGIN, 1.0))

    def _spread(self, value: Numbers, error: Numbers | float = _ROUNDING) -> Estimate:
        return Estimate(*(part.take(self._positions, axis=-1) for part in (value, error + 0 * value)))


def beta_cdf(a: Numbers, b: Numbers, x: Numbers) -> Estimate:
    """By the continued fraction 8.17.22 of NIST's DLMF. Importing scipy would take longer than a command."""
    log_gammas = np.vectorize(math.lgamma, otypes=[float])(np.array([a + b, a, b]))
    log_powers = a * np.log(x) + b * np.log1p(-x)
    # The fraction converges fast only below the mean, so above it the other tail is found.
    is_upper = x > (a + 1) / (a + b + 2)
    a, b, x = np.where(is_upper, b, a), np.where(is_upper, a, b), np.where(is_upper, 1 - x, x)
    tail = np.exp(log_powers + log_gammas[0] - log_gammas[1] - log_gammas[2] - np.log(a))
    # Lentz's method: each term multiplies the result by a ratio that tends to 1.
    above, below = np.ones_like(x), 1 / (1 - (a + b) * x / (a + 1))
    tail *= below
    is_open = np.ones(x.shape, bool)
    for m in range(1, _MOST_TERMS):
        even = m * (b - m) * x / ((a + (2 * m - 1)) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + (2 * m + 1)))
        for term in (even, odd):
            above, below = 1 + term / above, 1 / (1 + term * below)
            ratio = above * below
            np.multiply(tail, ratio, out=tail, where=is_open)
        is_open &= np.abs(ratio - 1) > 1e-15
        if not is_open.any():
            break
    rounding = 1e-15 * (np.abs(log_gammas).sum(axis=0) + np.abs(log_powers))
    return Estimate(np.where(is_upper, 1 - tail, tail), _ROUNDING + tail * rounding + is_open)


register(Model("beta", Beta))
