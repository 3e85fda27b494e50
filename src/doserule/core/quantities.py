"""The quantities that a rule asks of a posterior."""

from typing import Literal, NamedTuple

from doserule.core.intervals import Region

Statistic = Literal["p", "mean", "sd", "median", "quantile"]

PROBABILITIES = frozenset({"target", "overdose", "underdose"})


class Quantity(NamedTuple):
    """A posterior quantity of one model's variable alone, which an exact model can calculate."""

    statistic: Statistic
    region: Region = ()
    """For `p`: the values of the variable that count, within 0 to 1."""
    share: float = 0.5
    """For `median` and `quantile`: the share of the posterior that lies below."""
