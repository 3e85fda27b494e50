"""The priors that a rule can write, and how standard normal numbers become draws from each."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator, model_validator

from doserule.core.numbers import show
from doserule.core.settings import SETTINGS, fault
from doserule.core.values import Flags, Values

if TYPE_CHECKING:
    from numpy.random import Generator

SMALLEST_SD, LARGEST = 1e-6, 1000
EXAMPLE = "normal(mean = [-1.1, 0], sd = [2, 1])"
_COMPONENTS = 10


class Part(BaseModel):
    """Settings within a model's, written `KIND(...)`."""

    model_config = SETTINGS

    kinds: ClassVar[tuple[str, ...]]
    how_to_write: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _is_of_its_kind(cls, given: Any) -> Any:
        is_call = isinstance(given, Mapping) and given.get("kind", cls.kinds[0]) in cls.kinds
        if is_call or isinstance(given, cls):
            return given
        raise fault(cls.how_to_write)


def as_list(given: Any) -> Any:
    """One item stands for a list of one."""
    return given if isinstance(given, list | tuple) else [given]


class Normal(Part):
    """A bivariate normal prior for (log α, log β), or one component of a mixture."""

    kinds = ("normal",)
    how_to_write = f"a prior is written `{EXAMPLE}`, or as a list of these with weights"

    kind: Literal["normal"] = "normal"
    mean: tuple[float, float]
    sd: tuple[float, float]
    correlation: float = 0.0
    weight: float | None = None

    @field_validator("mean", "sd", mode="before")
    @classmethod
    def _is_pair(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple) or len(given) != 2:
            raise fault("give two numbers in brackets: the first for log α, the second for log β")
        return given

    @field_validator("mean")
    @classmethod
    def _means_in_range(cls, mean: tuple[float, float]) -> tuple[float, float]:
        if max(map(abs, mean)) > LARGEST:
            raise fault(f"these means are on the log scale, and must lie between -{LARGEST} and {LARGEST}")
        return mean

    @field_validator("sd")
    @classmethod
    def _sds_in_range(cls, sd: tuple[float, float]) -> tuple[float, float]:
        if min(sd) < SMALLEST_SD or max(sd) > LARGEST:
            raise fault(f"a standard deviation must be positive, from {show(SMALLEST_SD)} to {LARGEST}")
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

    def draws(self, z: Values) -> Values:
        """(log α, log β) along the first axis, from two standard normal numbers there."""
        draws = np.empty_like(z[:2])
        np.add(self.spread * z[0], self.mean[0], out=draws[0])
        np.add(self.sd[1] * z[1], self.mean[1], out=draws[1])
        if self.correlation:
            draws[0] += self.correlation * self.sd[0] * z[1]
        return draws

    def normals_of(self, draws: Values) -> Values:
        """The inverse of `draws`."""
        second = (draws[1] - self.mean[1]) / self.sd[1]
        return np.array(
            [(draws[0] - self.mean[0] - self.correlation * self.sd[0] * second) / self.spread, second]
        )


def _components(given: Any) -> Any:
    if not 1 <= len(as_list(given)) <= _COMPONENTS:
        raise fault(f"a mixture prior has from 1 to {_COMPONENTS} components, such as `{EXAMPLE}`")
    return as_list(given)


def _weights_sum_to_one(prior: tuple[Normal, ...]) -> tuple[Normal, ...]:
    if len(prior) > 1 and any(normal.weight is None for normal in prior):
        raise fault("each component of a mixture needs a weight, as in `normal(weight = 0.8, ...)`")
    total = math.fsum(normal.weight or 1.0 for normal in prior)
    if abs(total - 1) > 1e-9:
        raise fault(f"the weights must sum to 1, but they sum to {show(total)}")
    return prior


Mixture = Annotated[tuple[Normal, ...], BeforeValidator(_components), AfterValidator(_weights_sum_to_one)]


class Univariate(Part):
    """A normal prior for one number."""

    kinds = ("normal",)
    how_to_write = "this prior is written `normal(mean = 0, sd = 1)`"

    kind: Literal["normal"] = "normal"
    mean: Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
    sd: Annotated[float, Field(ge=0, le=LARGEST)]

    def wording(self) -> str:
        return f"mean {show(self.mean)} and standard deviation {show(self.sd)}"

    def draws(self, z: Values) -> Values:
        return self.mean + self.sd * z[:1]


Prior = Sequence[Normal] | Sequence[Univariate]
"""The components of a mixture, of which there is mostly one."""


def parameter_count(prior: Prior) -> int:
    return 2 if isinstance(prior[0], Normal) else 1


def normal_count(prior: Prior) -> int:
    """A mixture takes one more number, to pick its component."""
    return parameter_count(prior) + (1 if len(prior) > 1 else 0)


def prior_draws(prior: Prior, z: Values) -> Values:
    """The parameters along the first axis, from `normal_count` numbers there."""
    draws = prior[0].draws(z)
    weights = [component.weight or 1.0 for component in prior if isinstance(component, Normal)]
    for index, before in enumerate(accumulate(weights[:-1]), 1):
        draws = blended(z[2] > normal_quantile(before), prior[index].draws(z), draws)
    return draws


def redraw_component(prior: Prior, z: Values, rng: "Generator") -> None:
    """In place: each draw keeps its parameters, and takes a component by how likely each makes them."""
    parts = [component for component in prior if isinstance(component, Normal)]
    if len(parts) < 2:
        return
    from scipy.special import ndtri

    parameters, draws = prior_draws(prior, z[:3].astype(float)), np.arange(z.shape[1])
    normals = np.array([part.normals_of(parameters) for part in parts])
    weights = np.array([part.weight or 1.0 for part in parts])
    heights = np.log(weights / [part.spread * part.sd[1] for part in parts])[:, None]
    log_densities = heights - (normals**2).sum(axis=1) / 2
    chosen = (log_densities + rng.gumbel(size=log_densities.shape)).argmax(axis=0)
    # Staying clear of the ends keeps rounding from moving a draw into the next component.
    within = rng.uniform(1e-4, 1 - 1e-4, len(draws))
    z[:2], z[2] = normals[chosen, :, draws].T, ndtri(weights.cumsum()[chosen] - within * weights[chosen])


def blended(takes_first: Flags, first: Values, second: Values) -> Values:
    """`np.where` for finite numbers, in place of `first`. It is many times faster on an irregular pattern."""
    weight = takes_first.astype(first.dtype)
    first *= weight
    first += (1 - weight) * second
    return first


@lru_cache(maxsize=64)
def normal_quantile(share: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(share) if 0 < share < 1 else math.copysign(math.inf, share - 0.5)


def prior_wording(prior: Prior) -> str:
    if isinstance(prior[0], Univariate):
        return f"normal, with {prior[0].wording()}"
    if len(prior) == 1:
        return f"bivariate normal, with {prior[0].wording()}"
    parts = [
        f"weight {show(part.weight or 1)} with {part.wording()}" for part in prior if isinstance(part, Normal)
    ]
    return f"a mixture of bivariate normals: {'; '.join(parts)}"
