"""`model beta`: an independent beta prior at each dose."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.models.interface import Estimate, Posterior, ToxicityModel
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from numpy.random import Generator

_ROUNDING = 1e-13


class Beta(ToxicityModel):
    a: float = Field(gt=0, le=1e6)
    b: float = Field(gt=0, le=1e6)

    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        return _BetaPosterior(self.a + dlt, self.b + (n - dlt))

    def joint_draws(self, n: Numbers, dlt: Numbers, count: int, rng: "Generator") -> Numbers:
        return rng.beta((self.a + dlt)[:, None], (self.b + (n - dlt))[:, None], (len(n), count))

    def wording(self) -> str:
        return (
            f"The DLT probability at each dose has its own beta prior, with a = {show(self.a)} and "
            f"b = {show(self.b)}, and is updated only by the patients treated at that dose."
        )


class _BetaPosterior(Posterior):
    def __init__(self, a: Numbers, b: Numbers) -> None:
        self.a, self.b = a, b

    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        from scipy.special import betainc

        return _rounded(np.asarray(betainc(self.a, self.b, tox), float))

    def mean(self) -> Estimate:
        return _rounded(self.a / (self.a + self.b))

    def sd(self) -> Estimate:
        total = self.a + self.b
        return _rounded(np.sqrt(self.a / total * self.b / total / (total + 1)))


def _rounded(value: Numbers) -> Estimate:
    return Estimate(value, np.full_like(value, _ROUNDING))
