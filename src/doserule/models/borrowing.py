"""Borrowing: each group has its own parameters, around a shared mean or standing alone.

This is the EXNEX model of Neuenschwander, Wandel, Roychoudhury and Bailey (2016), Pharmaceutical
Statistics 15(2). With `exchangeable = 1` it is the ordinary hierarchical model.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from doserule.core.errors import did_you_mean, refusal
from doserule.core.numbers import show
from doserule.core.settings import fault
from doserule.core.values import Values
from doserule.core.words import listed
from doserule.models.interface import Indexes
from doserule.models.priors import (
    Part,
    Prior,
    as_list,
    blended,
    normal_count,
    normal_quantile,
    parameter_count,
    prior_draws,
    prior_wording,
)

_EXAMPLES = {1: "lognormal(median = 0.125, sd = 0.707)", 2: "lognormal(median = [0.25, 0.125], sd = 0.707)"}


class Lognormal(Part):
    """The prior for the SDs between groups. `sd` is that of their logarithms."""

    kinds = ("lognormal",)
    how_to_write = f"`between` is written `{_EXAMPLES[2]}`, or as a list of these"

    kind: Literal["lognormal"] = "lognormal"
    median: tuple[Annotated[float, Field(ge=0, le=100)], ...]
    sd: tuple[Annotated[float, Field(ge=0, le=3)], ...]
    groups: tuple[str, ...] = ()

    _listed = field_validator("median", "sd", "groups", mode="before")(as_list)

    def wording(self) -> str:
        medians, sds = (listed([show(number) for number in numbers]) for numbers in (self.median, self.sd))
        plural = "s" if len(self.median) > 1 else ""
        return f"log-normal with median{plural} {medians}, and a standard deviation of {sds} on the log scale"


def _strata(given: Any) -> Any:
    if not as_list(given):
        raise fault(Lognormal.how_to_write)
    return as_list(given)


def _each_group_once(strata: tuple[Lognormal, ...]) -> tuple[Lognormal, ...]:
    if strata[0].groups or not all(stratum.groups for stratum in strata[1:]):
        raise fault(
            "the first item is for all other groups, and each later one names its own: `groups = […]`"
        )
    names = [name for stratum in strata for name in stratum.groups]
    keys = [name.lower() for name in names]
    for index, name in enumerate(names):
        if keys[index] in keys[:index]:
            raise fault(f'the group "{name}" is listed twice')
    return strata


Between = Annotated[tuple[Lognormal, ...], BeforeValidator(_strata), AfterValidator(_each_group_once)]
Share = Annotated[float, Field(ge=0, le=1)]


class Hierarchy:
    """The prior for one part's parameters in every group: a drug's (log α, log β), or an interaction's η.

    Its normal numbers are those that all groups share, and then each group's own, as (numbers, groups).
    """

    def __init__(
        self, prior: Prior, between: Sequence[Lognormal], exchangeable: float | None, alone: Prior
    ) -> None:
        self.prior, self.between, self.exchangeable, self.alone = prior, between, exchangeable, alone
        self._may_stand_alone = exchangeable is not None and exchangeable < 1

    def require_sound_settings(self) -> None:
        if not self.between and (self.exchangeable is not None or self.alone):
            raise fault("`exchangeable` and `alone` say how groups differ, so they need `between` too")
        if self.alone and self.exchangeable is None:
            raise fault("`alone` is for a group that is not exchangeable, so it needs `exchangeable` too")
        if self.between and not self.prior:
            raise fault("`between` needs a `prior` for the mean that the groups share")
        for stratum in self.between:
            size = parameter_count(self.prior)
            if len(stratum.median) != size or len(stratum.sd) not in (1, size):
                medians = "two medians, for log α and log β" if size == 2 else "one median and one `sd`"
                raise fault(f"`between` takes {medians} here, as in `{_EXAMPLES[size]}`")

    def check_groups(self, part: str, groups: tuple[str, ...]) -> None:
        if len(groups) > 1 and not self.between:
            example = _EXAMPLES[parameter_count(self.prior)]
            raise refusal(
                f"this rule borrows from other groups, but {part} has no `between`",
                advice=f"say how much groups may differ: `between = {example}`",
            )
        known = [group.lower() for group in groups]
        for name in (name for stratum in self.between for name in stratum.groups):
            if name.lower() not in known:
                raise refusal(
                    f'`between` of {part} names "{name}", which is not in the rule\'s `group` statement',
                    advice=did_you_mean(name, groups),
                )

    @cached_property
    def _shared_count(self) -> int:
        size = parameter_count(self.prior)
        for_correlation = 2 if self.between and size == 2 else 0
        return normal_count(self.prior) + size * len(self.between) + for_correlation

    @cached_property
    def _own_count(self) -> int:
        if self._may_stand_alone:
            return normal_count(self.alone or self.prior) + 1
        return parameter_count(self.prior) if self.between else 0

    def normals(self, groups: int) -> int:
        return self._shared_count + self._own_count * groups

    def group_normals(self, groups: int) -> Indexes:
        return np.arange(self._shared_count, self.normals(groups)).reshape(self._own_count, groups)

    def parameters(self, z: Values, groups: Sequence[str]) -> Values:
        """As (parameters, groups, draws). Without `between` there is only one group."""
        mean = prior_draws(self.prior, z)[:, None]
        if not self.between:
            return mean
        own = z[self._shared_count :].reshape(self._own_count, len(groups), -1)
        values = self._departures(z[normal_count(self.prior) : self._shared_count], own, groups)
        values += mean
        if self._may_stand_alone:
            stands_alone = own[-1] > normal_quantile(self.exchangeable or 0.0)
            return blended(stands_alone, prior_draws(self.alone or self.prior, own), values)
        return values

    def _departures(self, z: Values, own: Values, groups: Sequence[str]) -> Values:
        """How far each group lies from the shared mean."""
        size, strata = parameter_count(self.prior), self.between
        medians = np.array([stratum.median for stratum in strata], z.dtype).T[:, :, None]
        spreads = np.array([(stratum.sd[0], stratum.sd[-1])[:size] for stratum in strata], z.dtype).T
        sds = medians * np.exp(spreads[:, :, None] * z[: size * len(strata)].reshape(size, len(strata), -1))
        if len(strata) > 1:
            place = {name.lower(): at for at, stratum in enumerate(strata) for name in stratum.groups}
            sds = sds[:, [place.get(group.lower(), 0) for group in groups]]
        departures = own[:size].copy()
        if size == 2:
            # For two standard normal numbers, exp(-(x² + y²) / 2) is uniform from 0 to 1.
            correlation = 2 * np.exp((z[-2] * z[-2] + z[-1] * z[-1]) / -2) - 1
            departures[1] *= np.sqrt(1 - correlation * correlation)
            departures[1] += correlation * own[0]
        departures *= sds
        return departures

    def wording(self, symbol: str) -> str:
        if not self.between:
            return f"The prior for {symbol} is {prior_wording(self.prior)}."
        is_pair = parameter_count(self.prior) == 2
        text = (
            f"Each group has its own {symbol}, which is {'bivariate normal' if is_pair else 'normal'} around "
            f"a shared mean. The prior for that mean is {prior_wording(self.prior)}. The standard "
            f"{'deviations between groups are' if is_pair else 'deviation between groups is'} "
            f"{self.between[0].wording()}."
        )
        for stratum in self.between[1:]:
            names = listed([f"“{name}”" for name in stratum.groups])
            text += f" For {names}, {'they are' if is_pair else 'it is'} instead {stratum.wording()}."
        if is_pair:
            text += " The correlation between groups' two departures from the mean is uniform from -1 to 1."
        if self._may_stand_alone:
            text += (
                f" A group follows this with probability {show(self.exchangeable or 0.0)}. Otherwise it "
                f"stands alone, and its prior is {prior_wording(self.alone or self.prior)}."
            )
        return text
