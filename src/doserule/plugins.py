"""All that a plug-in needs. The built-in functions, selectors and models use these same names."""

from doserule.core.errors import Finding, refusal
from doserule.core.numbers import compare
from doserule.core.registry import Function, Model, Selector, register
from doserule.core.values import FALSE, TRUE, UNKNOWN, Type
from doserule.models.interface import Estimate, Posterior, SampledModel, ToxicityModel, Treatments
from doserule.trial.doses import Doses

__all__ = [
    "FALSE",
    "TRUE",
    "UNKNOWN",
    "Doses",
    "Estimate",
    "Finding",
    "Function",
    "Model",
    "Posterior",
    "SampledModel",
    "Selector",
    "ToxicityModel",
    "Treatments",
    "Type",
    "compare",
    "refusal",
    "register",
]
