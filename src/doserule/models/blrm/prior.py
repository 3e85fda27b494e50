"""The BLRM's prior: a bivariate normal for (log α, log β)."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, field_validator, model_validator
from pydantic_core import PydanticCustomError

from doserule.core.numbers import show
from doserule.core.settings import SETTINGS

_SMALLEST_SD, _LARGEST = 1e-6, 1000
EXAMPLE = "normal(mean = [-1.1, 0], sd = [2, 1])"


def fault(message: str) -> PydanticCustomError:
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
        raise fault(f"a prior is written `{EXAMPLE}`, or as a list of these with weights")

    @field_validator("mean", "sd", mode="before")
    @classmethod
    def _is_pair(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise fault("give two numbers in brackets: the first for log α, the second for log β")
        return given

    @field_validator("mean")
    @classmethod
    def _means_in_range(cls, mean: tuple[float, float]) -> tuple[float, float]:
        if max(map(abs, mean)) > _LARGEST:
            raise fault(f"these means are on the log scale, and must lie between -{_LARGEST} and {_LARGEST}")
        return mean

    @field_validator("sd")
    @classmethod
    def _sds_in_range(cls, sd: tuple[float, float]) -> tuple[float, float]:
        if min(sd) < _SMALLEST_SD or max(sd) > _LARGEST:
            raise fault(f"a standard deviation must be positive, from {show(_SMALLEST_SD)} to {_LARGEST}")
        return sd

    @field_validator("correlation")
    @classmethod
    def _is_correlation(cls, correlation: float) -> float:
        if abs(correlation) > 0.9999:
            raise fault("a correlation must lie between -0.9999 and 0.9999; divide a covariance by both SDs")
        return correlation

    @field_validator("weight")
    @classmethod
    def _is_share(cls, weight: float | None) -> float | None:
        if weight is not None and not 0 < weight <= 1:
            raise fault("a weight must be above 0 and at most 1")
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
