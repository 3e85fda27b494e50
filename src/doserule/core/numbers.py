"""Arithmetic, the one comparison of numbers, and how to print numbers so that it can be followed."""

from typing import Literal

import numpy as np

from doserule.core.values import Numbers, Truths, truths

Operator = Literal["<", "<=", ">", ">=", "==", "!="]

TOLERANCE = 1e-12
MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
NEGATED: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@np.errstate(all="ignore")
def calculate(left: Numbers, operator: str, right: Numbers) -> Numbers:
    """`left OPERATOR right`. A division by zero, or an overflow, is unknown."""
    result: Numbers = _ARITHMETIC[operator](left, right)
    result[np.isinf(result)] = np.nan
    return result


def slack(bound: Numbers) -> Numbers:
    """How far a number may lie from `bound` and still equal it.

    The definition scales by the larger of the two numbers. Where that could matter they agree to
    twelve digits, so scaling by `bound` alone moves the edge by less than a float can show.
    """
    return TOLERANCE * np.maximum(1.0, np.abs(bound))


def least_equal(bound: Numbers) -> Numbers:
    """The lowest number that still equals `bound`."""
    return bound - slack(bound)


@np.errstate(over="ignore")  # The edge of the largest float is infinite, and still compares rightly.
def compare(value: Numbers, operator: Operator, bound: Numbers) -> Truths:
    """`value OPERATOR bound`; unknown where either is NaN."""
    if operator in ("<=", ">"):
        edge = bound + slack(bound)
        holds, fails = value <= edge, value > edge
    elif operator in (">=", "<"):
        edge = least_equal(bound)
        holds, fails = value >= edge, value < edge
    else:
        equal = np.minimum(compare(value, "<=", bound), compare(value, ">=", bound))
        return equal if operator == "==" else -equal
    return truths(holds, fails) if "=" in operator else truths(fails, holds)


def show(value: float, digits: int = 12) -> str:
    """A number to `digits` significant digits, with an exponent only if very large or small."""
    text = f"{value + 0.0:.{digits}g}"
    if "e" in text and 1e-6 <= abs(value) < 1e15:
        return np.format_float_positional(float(text), trim="-")
    return text


def digits_apart(first: float, second: float, at_least: int = 3) -> int:
    """The fewest significant digits at which two numbers look equal only if they are equal."""
    if compare(np.array([first]), "==", np.array([second]))[0] > 0:
        return 12
    return next((d for d in range(at_least, 17) if show(first, d) != show(second, d)), 17)
