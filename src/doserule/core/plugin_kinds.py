"""A registry entry: all that doserule knows of a function, a selector or a model."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

from doserule.core.values import Type

if TYPE_CHECKING:
    from doserule.core.settings import ModelSettings

Trend = Literal["rises", "falls", "size"]
"""How a result moves as an argument grows. With `size`, it rises with the argument's distance from 0."""
Extreme = Literal["highest", "lowest"]


@dataclass(frozen=True, eq=False)
class Function:
    """`NAME(ARGUMENTS)` in an expression.

    `compute` gets one array of (doses, tables) per argument, and returns an array of that shape.
    Truth values are bool, and the result is made unknown wherever an argument is.
    """

    name: str
    compute: Callable[..., Any]
    _: KW_ONLY
    arguments: tuple[Type, ...]
    result: Type
    wording: str
    """English for a call, with `{0}`, `{1}`, … for the arguments."""
    across_doses: bool = False
    """It reads many doses at once. `compute` also gets `where`: which doses of each table count."""
    aggregate: bool = False
    """It reads many doses, as above, and returns one value per table: an array of (tables,)."""
    repeats_last: bool = False
    """The last argument may be repeated. In `wording`, its place stands for the whole list."""
    picks: bool = False
    """The result is one of the arguments' values, so it works on labelled doses too."""
    needs_order: bool = False
    """It relies on the order of the doses, so a rule with unordered doses cannot use it."""
    sees_unknown: bool = False
    """`compute` handles unknowns itself. Truth values, in and out, are then TRUE, FALSE or UNKNOWN."""
    sees_order: bool = False
    """`compute` also gets `above`, of (doses, doses): whether the row's dose lies above the column's."""
    trends: tuple[Trend | None, ...] = ()
    """One for each argument, if it works dose by dose. The checks follow a safety limit through these."""
    range: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest result."""
    extreme: Extreme | None = None
    """The result is the highest or the lowest of the values that it reads. True is higher than false."""
    adds: bool = False
    """The result is the total of its argument over the doses, where true counts as 1."""
    averages: bool = False
    """The result at a dose is a weighted mean of its first argument at that dose and its neighbours."""
    keeps_scale: bool = False
    """The result is in the unit of its first argument. With `picks`, that goes without saying."""
    arithmetic: bool = False
    """On constants it is a constant, which is worked out once as the rule is compiled."""

    @property
    def takes_where(self) -> bool:
        return self.across_doses or self.aggregate

    @property
    def counts(self) -> bool:
        """The result is a number of doses."""
        return self.adds and self.arguments[0] is Type.TRUTH

    @property
    def is_size(self) -> bool:
        """The result measures how far its one argument lies from 0."""
        return self.trends == ("size",)

    @property
    def quantifies(self) -> bool:
        """It says whether a condition holds at some dose (if `highest`) or at every one (if `lowest`)."""
        return self.aggregate and self.extreme is not None and self.result is Type.TRUTH

    @property
    def closes_upwards(self) -> bool:
        """It says whether a condition holds at the dose itself or at one below it."""
        return self.sees_order and self.extreme == "highest" and not self.aggregate

    def trend(self, argument: int) -> Trend | None:
        if self.takes_where or not self.trends:
            return None
        return self.trends[min(argument, len(self.trends) - 1)]


@dataclass(frozen=True, eq=False)
class Selector:
    """`select by NAME(ARGUMENTS)`.

    `choose` gets the candidates (bool) and each argument as arrays of (doses, tables), and returns
    which candidates stay: at least one, in every table that has any.
    """

    name: str
    choose: Callable[..., Any]
    _: KW_ONLY
    arguments: tuple[Type, ...]
    wording: str
    """English for what stays, such as "the dose with the highest {0}"."""
    ranks: bool = False
    """It only uses the order of its arguments' values, so it works on labelled doses too."""
    extreme: Extreme | None = None
    """It keeps exactly the candidates at which its one argument is highest, or lowest."""


@dataclass(frozen=True, eq=False)
class Model:
    """`model NAME(SETTINGS)`. `settings` is a pydantic model, whose instances do the fitting."""

    name: str
    settings: "type[ModelSettings]"


def meaning_fault(function: Function) -> str | None:
    """What is wrong with the claims that a function makes of itself."""
    trends, limits = function.trends, function.range
    fits = isinstance(trends, tuple) and len(trends) in (0, len(function.arguments))
    if not fits or any(trend not in (*get_args(Trend), None) for trend in trends):
        return '`trends` is a tuple with "rises", "falls", "size" or None for each argument'
    is_pair = isinstance(limits, tuple) and len(limits) == 2
    if not (is_pair and all(isinstance(end, int | float) for end in limits) and limits[0] <= limits[1]):
        return "`range` is a tuple of the least and the greatest result"
    if function.sees_order and not function.takes_where:
        return "`sees_order` needs `across_doses` or `aggregate`"
    if function.arithmetic and (
        function.takes_where or {*function.arguments, function.result} != {Type.NUMBER}
    ):
        return "`arithmetic` is for a function from numbers to a number, which works dose by dose"
    return None
