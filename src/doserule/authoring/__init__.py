"""Tools for the author of a rule: check it, run its tests, and compare it with another."""

from doserule.authoring.checking import Checks, check
from doserule.authoring.comparison import Comparison, compare
from doserule.authoring.testing import Results, run_tests

__all__ = ["Checks", "Comparison", "Results", "check", "compare", "run_tests"]
