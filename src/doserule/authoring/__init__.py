"""Tools for the author of a rule: run its examples, and compare it with another."""

from doserule.authoring.comparison import Comparison, compare
from doserule.authoring.testing import Results, run_tests

__all__ = ["Comparison", "Results", "compare", "run_tests"]
