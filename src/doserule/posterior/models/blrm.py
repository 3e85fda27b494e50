"""`model blrm`: the settings of the two-parameter Bayesian logistic regression model."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from doserule.core.doses import Doses
from doserule.core.errors import Finding, refusal
from doserule.core.models import SETTINGS, Posterior, ToxicityModel
from doserule.core.numbers import show
from doserule.core.values import Numbers

_FAR = 10
"""A reference dose more than this many times outside the doses suggests another unit."""
_COMPONENTS = 10
_SMALLEST_SD, _LARGEST = 1e-6, 1000
_EXAMPLE = "normal(mean = [-1.1, 0], sd = [2, 1])"


def _fault(message: str) -> PydanticCustomError:
    """Unlike a ValueError, this reaches the reader with no prefix."""
    return PydanticCustomError("blrm", "{message}", {"message": message})


class Normal(BaseModel):
    """A bivariate normal prior for (log α, log β), or one component of a mixture."""

    model_config = SETTINGS

    kind: Literal["normal"] = "normal"
    mean: tuple[float, float]
    sd: tuple[float, float]
    correlation: float = 0.0
    weight: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_normal(cls, given: Any) -> Any:
        if isinstance(given, cls) or (isinstance(given, Mapping) and given.get("kind", "normal") == "normal"):
            return given
        raise _fault(f"a prior is written `{_EXAMPLE}`, or as a list of these with weights")

    @field_validator("mean", "sd", mode="before")
    @classmethod
    def _is_pair(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise _fault("give two numbers in brackets: the first for log α, the second for log β")
        return given

    @field_validator("mean")
    @classmethod
    def _means_in_range(cls, mean: tuple[float, float]) -> tuple[float, float]:
        if max(map(abs, mean)) > _LARGEST:
            raise _fault(f"these means are on the log scale, and must lie between -{_LARGEST} and {_LARGEST}")
        return mean

    @field_validator("sd")
    @classmethod
    def _sds_in_range(cls, sd: tuple[float, float]) -> tuple[float, float]:
        if min(sd) < _SMALLEST_SD or max(sd) > _LARGEST:
            raise _fault(f"a standard deviation must be positive, from {show(_SMALLEST_SD)} to {_LARGEST}")
        return sd

    @field_validator("correlation")
    @classmethod
    def _is_correlation(cls, correlation: float) -> float:
        if abs(correlation) > 0.9999:
            raise _fault("a correlation must lie between -0.9999 and 0.9999; divide a covariance by both SDs")
        return correlation

    @field_validator("weight")
    @classmethod
    def _is_share(cls, weight: float | None) -> float | None:
        if weight is not None and not 0 < weight <= 1:
            raise _fault("a weight must be above 0 and at most 1")
        return weight

    @property
    def spread(self) -> float:
        """The SD of log α, given log β."""
        return self.sd[0] * math.sqrt(1 - self.correlation**2)

    def wording(self) -> str:
        return (
            f"means {show(self.mean[0])} and {show(self.mean[1])}, standard deviations "
            f"{show(self.sd[0])} and {show(self.sd[1])}, and correlation {show(self.correlation)}"
        )


class Blrm(ToxicityModel):
    """logit p(d) = log α + β log(d / reference)."""

    reference: float = Field(gt=0)
    prior: tuple[Normal, ...] = ()

    @field_validator("prior", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        components = given if isinstance(given, list | tuple) else [given]
        if given == [] or len(components) > _COMPONENTS:
            raise _fault(f"a mixture prior has from 1 to {_COMPONENTS} components, such as `{_EXAMPLE}`")
        return components

    @field_validator("prior")
    @classmethod
    def _weights_sum_to_one(cls, prior: tuple[Normal, ...]) -> tuple[Normal, ...]:
        if len(prior) > 1 and any(normal.weight is None for normal in prior):
            raise _fault("each component of a mixture needs a weight, as in `normal(weight = 0.8, ...)`")
        total = math.fsum(normal.weight or 1.0 for normal in prior)
        if prior and abs(total - 1) > 1e-9:
            raise _fault(f"the weights must sum to 1, but they sum to {show(total)}")
        return prior

    @property
    def can_fit(self) -> bool:
        return bool(self.prior)

    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        from doserule.posterior.models.blrm_posterior import BlrmPosterior

        if not self.prior:
            raise refusal(
                "`model blrm` needs a prior to calculate the posterior from trial data",
                advice=f"add the protocol's prior, as in `prior = {_EXAMPLE}`, or supply draws",
            )
        return BlrmPosterior(self.prior, self._log_ratios(doses), n, dlt, shared_grid)

    def tox_from_parameters(self, doses: Doses, parameters: Mapping[str, Numbers]) -> Numbers:
        from doserule.posterior.models.density import inverse_logit, slope_from

        logit = np.multiply.outer(self._log_ratios(doses), slope_from(parameters["log_beta"]))
        logit += parameters["log_alpha"]
        return inverse_logit(logit)

    def wording(self) -> str:
        curve = (
            "The DLT probability p(d) at dose d follows the Bayesian logistic regression model "
            f"logit p(d) = log α + β log(d / {show(self.reference)})."
        )
        if len(self.prior) < 2:
            prior = " The prior for (log α, log β) is bivariate normal, with {}."
            return curve + "".join(prior.format(normal.wording()) for normal in self.prior)
        parts = "; ".join(f"weight {show(part.weight or 1)} with {part.wording()}" for part in self.prior)
        return f"{curve} The prior for (log α, log β) is a mixture of bivariate normals: {parts}."

    def findings(self, doses: Doses) -> list[Finding]:
        amounts = doses.amounts
        if amounts is None or amounts.min() / _FAR <= self.reference <= amounts.max() * _FAR:
            return []
        above = self.reference > amounts.max()
        side, nearest = (
            ("above the highest", amounts.argmax()) if above else ("below the lowest", amounts.argmin())
        )
        message = (
            f"the model's reference dose, {show(self.reference)}, is more than {_FAR} times "
            f"{side} dose, {doses.named(int(nearest))}"
        )
        advice = "check that the reference and the doses are in the same unit"
        return [Finding("reference-far-from-doses", message, advice=advice)]

    def _log_ratios(self, doses: Doses) -> Numbers:
        amounts = doses.amounts
        if amounts is None:
            raise refusal(
                f"`model blrm` needs each dose's amount, but these are labels: `{doses.labels[0]}`",
                advice="give amounts, as in `doses 10, 20, 40 mg`, or supply draws of `tox` for each dose",
            )
        if amounts.min() <= 0:
            raise refusal(
                "`model blrm` takes the logarithm of each dose, so it cannot use a dose of 0",
                advice="leave placebo out of the doses and the data",
            )
        # One logarithm function for both, so that the ratio is exactly 0 at the reference dose.
        return np.array([math.log(amount) - math.log(self.reference) for amount in amounts])
