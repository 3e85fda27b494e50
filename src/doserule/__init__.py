"""A phase I trial's dose-selection rule as one small text file, run with a full audit trace."""

from importlib import import_module
from typing import TYPE_CHECKING

from doserule.core.errors import DoseRuleError
from doserule.core.version import __version__ as __version__

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    **dict.fromkeys(("Rule", "load", "parse"), "rule"),
    "adopt": "audit.adopting",
    "verify": "audit.verifier",
    **dict.fromkeys(("load_record", "load_trace"), "records.opening"),
    "Adoption": "records.adoption",
    **dict.fromkeys(("check", "compare", "run_tests"), "authoring"),
    "paths": "simulation.decision_paths",
    "simulate": "simulation.operating_characteristics",
    "step_table": "simulation.step_table",
    "prior": "authoring.prior_summary",
    "Trace": "records.trace",
    "format_rule": "language.formatter",
    **dict.fromkeys(("report", "word_report"), "render.report"),
}

__all__ = [
    "Adoption",
    "DoseRuleError",
    "Rule",
    "Trace",
    "adopt",
    "check",
    "compare",
    "format_rule",
    "load",
    "load_record",
    "load_trace",
    "parse",
    "paths",
    "prior",
    "report",
    "run_tests",
    "simulate",
    "step_table",
    "verify",
    "word_report",
]

if TYPE_CHECKING:
    from doserule.audit.adopting import adopt
    from doserule.audit.verifier import verify
    from doserule.authoring import check, compare, run_tests
    from doserule.authoring.prior_summary import prior
    from doserule.language.formatter import format_rule
    from doserule.records.adoption import Adoption
    from doserule.records.opening import load_record, load_trace
    from doserule.records.trace import Trace
    from doserule.render.report import report, word_report
    from doserule.rule import Rule, load, parse
    from doserule.simulation.decision_paths import paths
    from doserule.simulation.operating_characteristics import simulate
    from doserule.simulation.step_table import step_table
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'doserule' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"doserule.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return __all__
