"""`model blrm`: the settings of the two-parameter Bayesian logistic regression model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from doserule.core.errors import Finding, refusal
from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.models.blrm.prior import EXAMPLE, Normal, fault
from doserule.models.interface import Posterior, ToxicityModel
from doserule.trial.doses import Doses

_FAR = 10
"""A reference dose more than this many times outside the doses suggests another unit."""
_COMPONENTS = 10


class Blrm(ToxicityModel):
    """logit p(d) = log α + β log(d / reference)."""

    reference: float = Field(gt=0)
    prior: tuple[Normal, ...] = ()

    @field_validator("prior", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        components = given if isinstance(given, list | tuple) else [given]
        if given == [] or len(components) > _COMPONENTS:
            raise fault(f"a mixture prior has from 1 to {_COMPONENTS} components, such as `{EXAMPLE}`")
        return components

    @field_validator("prior")
    @classmethod
    def _weights_sum_to_one(cls, prior: tuple[Normal, ...]) -> tuple[Normal, ...]:
        if len(prior) > 1 and any(normal.weight is None for normal in prior):
            raise fault("each component of a mixture needs a weight, as in `normal(weight = 0.8, ...)`")
        total = math.fsum(normal.weight or 1.0 for normal in prior)
        if prior and abs(total - 1) > 1e-9:
            raise fault(f"the weights must sum to 1, but they sum to {show(total)}")
        return prior

    @property
    def can_fit(self) -> bool:
        return bool(self.prior)

    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        from doserule.models.blrm.posterior import BlrmPosterior

        if not self.prior:
            raise refusal(
                "`model blrm` needs a prior to calculate the posterior from trial data",
                advice=f"add the protocol's prior, as in `prior = {EXAMPLE}`, or supply draws",
            )
        return BlrmPosterior(self.prior, self._log_ratios(doses), n, dlt, shared_grid)

    def tox_from_parameters(self, doses: Doses, parameters: Mapping[str, Numbers]) -> Numbers:
        from doserule.models.blrm.density import inverse_logit, slope_from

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
