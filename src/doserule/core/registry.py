"""Functions, selectors and models by name. The built-ins register exactly as plug-ins do."""

import inspect
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, get_args

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.values import Type
from doserule.core.words import RESERVED

if TYPE_CHECKING:
    from doserule.core.settings import ModelSettings

ENTRY_POINT_GROUP = "doserule.plugins"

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


Plugin = Function | Selector | Model
Kind = TypeVar("Kind", Function, Selector, Model)


class Provider(NamedTuple):
    """The distribution that a plug-in came from. It has no version if it was registered by a call."""

    distribution: str
    version: str | None


_BUILT_IN_MODULES = {
    Function: "doserule.engine.functions",
    Selector: "doserule.engine.selectors",
    Model: "doserule.models.built_in",
}
_plugins: dict[tuple[type, str], Plugin] = {}
_defaults: dict[tuple[type, str], Plugin] = {}
_providers: dict[Plugin, Provider] = {}
_entry_points_loaded = False


def register(plugin: Plugin) -> None:
    """Make a function, selector or model available to every rule that is compiled afterwards."""
    if not isinstance(plugin, Plugin):
        raise refusal(f"a plug-in is a Function, a Selector or a Model, not {type(plugin).__name__}")
    kind = type(plugin)
    import_module(_BUILT_IN_MODULES[kind])
    if fault := _fault(plugin):
        raise refusal(f"cannot register the {kind.__name__.lower()} `{plugin.name}`: {fault}")
    _plugins[kind, plugin.name] = plugin


def register_default(plugin: Plugin) -> None:
    """Add a built-in that gives way to a plug-in of its name, so that rules which use that one keep it."""
    _defaults[type(plugin), plugin.name] = plugin


def find(kind: type[Kind], name: str) -> Kind | None:
    """The plug-in of this name. Entry points are slow to scan, so only a name that is free does that."""
    import_module(_BUILT_IN_MODULES[kind])
    if (kind, name) not in _plugins:
        _load_entry_points()
    found = _plugins.get((kind, name)) or _defaults.get((kind, name))
    return found if isinstance(found, kind) else None


def setting_functions() -> dict[str, Function]:
    """What a setting may call. No plug-in can change these, and so none can change a prior."""
    import_module(_BUILT_IN_MODULES[Function])
    return {one.name: one for one in _defaults.values() if isinstance(one, Function) and one.arithmetic}


def names(kind: type[Plugin]) -> list[str]:
    return [name for registered, name in _plugins | _defaults if registered is kind]


def provider(plugin: Plugin) -> Provider | None:
    """Where a plug-in came from; None for a built-in."""
    package = (getattr(_code_of(plugin), "__module__", None) or "python").partition(".")[0]
    return _providers.get(plugin, None if package == "doserule" else Provider(package, None))


@contextmanager
def blamed_on(name: str, place: Place | None = None) -> Iterator[None]:
    """Turn a failure inside a plug-in into a refusal, so that it gives no decision."""
    try:
        yield
    except (DoseRuleError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        message = f"`{name}` failed: {type(error).__name__}: {error}"
        raise refusal(message, place, "no decision is made; report this to its authors") from error


def _load_entry_points() -> None:
    global _entry_points_loaded
    if _entry_points_loaded:
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        with blamed_on(entry.value):
            loaded = entry.load()
        for plugin in loaded if isinstance(loaded, list | tuple) else [loaded]:
            if not any(plugin is known for known in _plugins.values()):
                register(plugin)
            if entry.dist:
                _providers[plugin] = Provider(entry.dist.name, entry.dist.version)
    _entry_points_loaded = True


def _code_of(plugin: Plugin) -> Callable[..., Any]:
    if isinstance(plugin, Model):
        return plugin.settings
    return plugin.compute if isinstance(plugin, Function) else plugin.choose


def _fault(plugin: Plugin) -> str | None:
    if not isinstance(plugin.name, str) or not re.fullmatch("[a-z_][a-z0-9_]*", plugin.name):
        return "a name is made of small letters, digits and underscores"
    if (type(plugin), plugin.name) in _plugins:
        return "that name is taken"
    if plugin.name in RESERVED and provider(plugin):
        return "that name is a word of the language"
    if isinstance(plugin, Model):
        from doserule.core.settings import ModelSettings

        complete = inspect.isclass(plugin.settings) and not inspect.isabstract(plugin.settings)
        sound = complete and issubclass(plugin.settings, ModelSettings)
        return None if sound else "its settings must be a complete subclass of ToxicityModel"
    return _signature_fault(plugin)


def _signature_fault(plugin: Function | Selector) -> str | None:
    is_function = isinstance(plugin, Function)
    allowed = (Type.NUMBER, Type.TRUTH, Type.TEXT)
    result = plugin.result if isinstance(plugin, Function) else Type.TRUTH
    if not isinstance(plugin.arguments, tuple) or any(t not in allowed for t in (*plugin.arguments, result)):
        return "`arguments` is a tuple, and each type is Type.NUMBER, Type.TRUTH or Type.TEXT"
    if is_function and not plugin.arguments:
        return "a function takes at least one argument"
    count = len(plugin.arguments)
    keywords: dict[str, None] = {}
    if isinstance(plugin, Function):
        if fault := _meaning_fault(plugin):
            return fault
        if plugin.takes_where:
            keywords["where"] = None
        if plugin.sees_order:
            keywords["above"] = None
    try:
        inspect.signature(_code_of(plugin)).bind(*[None] * (count + (not is_function)), **keywords)
    except (TypeError, ValueError) as error:
        return f"its signature does not fit the declared arguments ({error})"
    try:
        plugin.wording.format(*[""] * count)
    except (AttributeError, LookupError, ValueError):
        return f"its wording must be a text with places for at most {count} arguments, from {{0}}"
    return None


def _meaning_fault(function: Function) -> str | None:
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
