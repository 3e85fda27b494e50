"""A phase I trial's dose-selection rule as one small text file, run with a full audit trace."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from doserule.core.errors import DoseRuleError
from doserule.core.version import __version__

if TYPE_CHECKING:
    from doserule.records.trace import Trace
    from doserule.rule import Rule, load, parse

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "Rule": "rule",
    "load": "rule",
    "parse": "rule",
    "Trace": "records.trace",
}

__all__ = ["DoseRuleError", "Rule", "Trace", "__version__", "load", "parse"]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'doserule' has no attribute {name!r}")
        return getattr(import_module(f"doserule.{_HOMES[name]}"), name)
