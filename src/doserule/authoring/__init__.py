"""Tools for the author of a rule: check it, run its tests, and compare it with another."""

from importlib import import_module
from typing import TYPE_CHECKING

# Imported on first use, so that `check` does not load the other two.
_HOMES = {
    **dict.fromkeys(("Checks", "check"), "checking"),
    **dict.fromkeys(("Comparison", "compare"), "comparison"),
    **dict.fromkeys(("Results", "run_tests"), "testing"),
}

__all__ = ["Checks", "Comparison", "Results", "check", "compare", "run_tests"]

if TYPE_CHECKING:
    from doserule.authoring.checking import Checks, check
    from doserule.authoring.comparison import Comparison, compare
    from doserule.authoring.testing import Results, run_tests
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
