"""Functions, selectors and models by name. The built-ins register exactly as plug-ins do."""

import inspect
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.plugin_kinds import Function as Function
from doserule.core.plugin_kinds import Model as Model
from doserule.core.plugin_kinds import Selector as Selector
from doserule.core.plugin_kinds import meaning_fault
from doserule.core.values import Type
from doserule.core.words import RESERVED

ENTRY_POINT_GROUP = "doserule.plugins"
Plugin = Function | Selector | Model
Kind = TypeVar("Kind", Function, Selector, Model)


class Provider(NamedTuple):
    """The distribution that a plug-in came from. It has no version if it was registered by a call."""

    distribution: str
    version: str | None


_BUILT_IN_MODULES = {Function: "doserule.engine.functions", Selector: "doserule.engine.selectors"}
_BUILT_IN_MODELS = {
    "blrm": "doserule.models.blrm.model",
    "beta": "doserule.models.beta",
    "combination": "doserule.models.combination",
    "crm": "doserule.models.crm",
}
"""Each is imported only when a rule names it, which keeps commands quick to start."""
_plugins: dict[tuple[type, str], Plugin] = {}
_defaults: dict[tuple[type, str], Plugin] = {}
_providers: dict[Plugin, Provider] = {}
_entry_points_loaded = False


def register(plugin: Plugin) -> None:
    """Make a function, selector or model available to every rule that is compiled afterwards."""
    if not isinstance(plugin, Plugin):
        raise refusal(f"a plug-in is a Function, a Selector or a Model, not {type(plugin).__name__}")
    kind = type(plugin)
    _load_built_in(kind, str(plugin.name))
    if fault := _fault(plugin):
        raise refusal(f"cannot register the {kind.__name__.lower()} `{plugin.name}`: {fault}")
    _plugins[kind, plugin.name] = plugin


def register_default(plugin: Plugin) -> None:
    """Add a built-in that gives way to a plug-in of its name, so that rules which use that one keep it."""
    _defaults[type(plugin), plugin.name] = plugin


def find(kind: type[Kind], name: str) -> Kind | None:
    """The plug-in of this name. Entry points are slow to scan, so only a name that is free does that."""
    if (kind, name) not in _plugins:
        _load_built_in(kind, name)
    if (kind, name) not in _plugins:
        _load_entry_points()
    found = _plugins.get((kind, name)) or _defaults.get((kind, name))
    return found if isinstance(found, kind) else None


def setting_functions() -> dict[str, Function]:
    """What a setting may call. No plug-in can change these, and so none can change a prior."""
    import_module(_BUILT_IN_MODULES[Function])
    return {one.name: one for one in _defaults.values() if isinstance(one, Function) and one.arithmetic}


def names(kind: type[Plugin]) -> list[str]:
    loaded = [name for registered, name in _plugins | _defaults if registered is kind]
    return list(dict.fromkeys([*_BUILT_IN_MODELS, *loaded])) if kind is Model else loaded


def provider(plugin: Plugin) -> Provider | None:
    """Where a plug-in came from; None for a built-in."""
    package = (getattr(_code_of(plugin), "__module__", None) or "python").partition(".")[0]
    return _providers.get(plugin, None if package == "doserule" else Provider(package, None))


class blamed_on:
    """Turn a failure inside a plug-in into a refusal, so that it gives no decision."""

    def __init__(self, name: str, place: Place | None = None) -> None:
        self._name, self._place = name, place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (Exception, SystemExit)) and not isinstance(error, (DoseRuleError, MemoryError)):
            message = f"`{self._name}` failed: {type(error).__name__}: {error}"
            raise refusal(message, self._place, "no decision is made; report this to its authors") from error


def _load_built_in(kind: type[Plugin], name: str) -> None:
    module = _BUILT_IN_MODELS.get(name) if kind is Model else _BUILT_IN_MODULES[kind]
    if module:
        import_module(module)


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
        if fault := meaning_fault(plugin):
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
