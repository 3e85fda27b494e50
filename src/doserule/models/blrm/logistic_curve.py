"""One drug's logistic curve, alone or as a part of a combination."""

from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.settings import SETTINGS
from doserule.core.values import Numbers, Values
from doserule.models.borrowing import Between, Hierarchy, Share
from doserule.models.interface import Indexes, Treatments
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

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.prior, self.between, self.exchangeable, self.alone)

    def odds(self, z: Values, treatments: Treatments, drug: int) -> Values:
        """As (rows, draws). They are 0 in a row where the drug is not given."""
        parameters = self.hierarchy.parameters(z, treatments.groups)
        bounded_exp(parameters[1])
        design, without = _design(treatments, drug, self.reference, z.dtype)
        odds = bounded_exp(design @ parameters.reshape(-1, z.shape[1]))
        if len(without):
            odds[without] = 0
        return odds

    def reference_findings(self, amounts: Numbers, unit: str | None, drug: str = "") -> list[Finding]:
        lowest, highest = min(amounts.tolist()), max(amounts.tolist())
        if lowest / _FAR <= self.reference <= highest * _FAR:
            return []
        if self.reference > highest:
            side, nearest = "above the highest", highest
        else:
            side, nearest = "below the lowest", lowest
        whose = f"the reference dose of `{drug}`" if drug else "the model's reference dose"
        dose = f"{show(nearest)} {unit}" if unit else show(nearest)
        message = f"{whose}, {show(self.reference)}, is more than {_FAR} times {side} dose, {dose}"
        advice = "check that the reference and the doses are in the same unit"
        return [Finding("reference-far-from-doses", message, advice=advice)]


@lru_cache(maxsize=64)
def _design(
    treatments: Treatments, drug: int, reference: float, dtype: np.dtype[Any]
) -> tuple[Values, Indexes]:
    """What turns every group's log α and β into each row's logit; and the rows without the drug."""
    amounts = treatments.amounts[:, drug]
    log_ratios = np.log(np.where(amounts > 0, amounts, reference) / reference)
    design = np.concatenate([treatments.membership, treatments.membership * log_ratios[:, None]], axis=1)
    return design.astype(dtype), (amounts == 0).nonzero()[0]


class DrugCurve(LogisticCurve, Part):
    kinds = ("blrm",)
    how_to_write = "each drug has its own curve: `blrm(reference = …, prior = normal(mean = […], sd = […]))`"

    kind: Literal["blrm"] = "blrm"
    prior: Mixture
