"""The table that a rule decides on: named columns with one value per dose."""

from typing import Literal, NamedTuple

from doserule.core.intervals import Region
from doserule.core.values import Numbers, Type, Values

Origin = Literal["summary", "data", "draws", "model"]
Statistic = Literal["p", "mean", "sd", "median", "quantile"]

PROBABILITIES = frozenset({"target", "overdose", "underdose"})
COUNT_COLUMNS = {"n": Type.NUMBER, "dlt": Type.NUMBER}
COHORT_COLUMNS = {
    "current": Type.TRUTH,
    "cohorts": Type.NUMBER,
    "last_n": Type.NUMBER,
    "last_dlt": Type.NUMBER,
}
"""These need the order of cohorts. `last_n` and `last_dlt` are the same at every dose."""


class Column(NamedTuple):
    """Every array has the shape (doses,). NaN in `mcse` or `ess` means that there is none."""

    values: Values
    origin: Origin
    mcse: Numbers | None = None
    ess: Numbers | None = None
    error: Numbers | None = None
    """A bound on the error of a direct calculation."""
    draws: Numbers | None = None
    """How many draws each value rests on. With no `ess`, `mcse` takes them as independent."""
    rounding: Numbers | None = None
    """Half a unit of the last digit, for supplied values that were written to few digits."""


class Quantity(NamedTuple):
    """A posterior quantity of `tox` alone, which a model can calculate."""

    statistic: Statistic
    region: Region = ()
    """For `p`: the values of `tox` that count, within 0 to 1."""
    share: float = 0.5
    """For `median` and `quantile`: the share of the posterior that lies below."""
