"""One drug's logistic curve, alone or as a part of a combination."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.settings import SETTINGS
from doserule.core.values import Numbers, Values
from doserule.models.borrowing import Between, Hierarchy, Share
from doserule.models.interface import Treatments
from doserule.models.priors import Mixture, Part

_FAR = 10
"""A reference dose more than this many times outside the doses suggests another unit."""
_LOG_LIMIT = 40.0
"""Past this, a logit is certainty and a slope is a step. Two such odds multiply within single precision."""


def bounded_exp(logs: Values) -> Values:
    """In place."""
    return np.exp(logs.clip(-_LOG_LIMIT, _LOG_LIMIT, out=logs), out=logs)


class LogisticCurve(BaseModel):
    """logit p(d) = log α + β log(d / reference)."""

    model_config = SETTINGS

    reference: float = Field(gt=0)
    prior: Mixture = ()
    between: Between = ()
    exchangeable: Share | None = None
    alone: Mixture = ()

    @model_validator(mode="after")
    def _borrowing_is_complete(self) -> Self:
        self.hierarchy.require_sound_settings()
        return self

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.prior, self.between, self.exchangeable, self.alone)

    def odds(self, z: Values, treatments: Treatments, amounts: Numbers) -> Values:
        """As (rows, draws). They are 0 in a row where the drug is not given."""
        log_alpha, log_beta = self.hierarchy.parameters(z, treatments.groups)
        given = amounts > 0
        log_ratios = np.log(np.where(given, amounts, self.reference) / self.reference)
        design = np.hstack([treatments.membership, treatments.membership * log_ratios[:, None]])
        slope = np.exp(np.minimum(log_beta, _LOG_LIMIT))
        odds = bounded_exp(design.astype(z.dtype) @ np.concatenate([log_alpha, slope]))
        odds[~given] = 0
        return odds

    def reference_findings(self, amounts: Numbers, unit: str | None, drug: str = "") -> list[Finding]:
        if amounts.min() / _FAR <= self.reference <= amounts.max() * _FAR:
            return []
        if self.reference > amounts.max():
            side, nearest = "above the highest", amounts.max()
        else:
            side, nearest = "below the lowest", amounts.min()
        whose = f"the reference dose of `{drug}`" if drug else "the model's reference dose"
        dose = f"{show(nearest)} {unit}" if unit else show(nearest)
        message = f"{whose}, {show(self.reference)}, is more than {_FAR} times {side} dose, {dose}"
        advice = "check that the reference and the doses are in the same unit"
        return [Finding("reference-far-from-doses", message, advice=advice)]


class DrugCurve(LogisticCurve, Part):
    kinds = ("blrm",)
    how_to_write = "each drug has its own curve: `blrm(reference = …, prior = normal(mean = […], sd = […]))`"

    kind: Literal["blrm"] = "blrm"
    prior: Mixture
