"""The least and the greatest value that an expression can take, whatever the evidence.

A condition counts as 0 or 1. The bounds may be wider than the truth, and are never narrower.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from doserule.core.numbers import NEGATED, Operator, least_equal, slack
from doserule.core.plugin_kinds import Function
from doserule.core.values import Numbers, Type
from doserule.language import tree
from doserule.language.drugs import drug_columns
from doserule.language.queries import calculated, is_named, is_probability
from doserule.language.tree import Node
from doserule.trial.doses import Doses

_HUGE = 1e100
"""Stands for infinity, which arithmetic would turn into NaN."""
_COUNTS = ("n", "dlt", "cohorts", "last_n", "last_dlt")


class Range(NamedTuple):
    """Each end is one number, or one for each dose."""

    low: Numbers
    high: Numbers


def between(low: float | Numbers, high: float | Numbers) -> Range:
    return Range(np.array(low, float, ndmin=1), np.array(high, float, ndmin=1))


def just(value: float | Numbers) -> Range:
    values = np.array(value, float, ndmin=1)
    return Range(values, values)


_ANYTHING, _POSITIVE, _UNIT = between(-_HUGE, _HUGE), between(0, _HUGE), between(0, 1)


class Bounds:
    """`suppose` narrows the question, by giving some nodes a range. It is not asked about other doses."""

    def __init__(
        self, doses: Doses | None = None, suppose: Callable[["Bounds", Node], Range | None] | None = None
    ) -> None:
        self._doses, self._suppose = doses, suppose
        self._drugs = drug_columns(doses) if doses else {}
        self._other_doses = Bounds(doses) if suppose else None
        self._known: dict[Node, Range] = {}

    def __call__(self, node: Node) -> Range:
        if node not in self._known:
            self._known[node] = (self._suppose and self._suppose(self, node)) or self.derived(node)
        return self._known[node]

    def may_be(self, condition: Node, truth: bool = True) -> Numbers:
        """1 at the doses where the condition may have this value, and otherwise 0."""
        if isinstance(condition, tree.Compare):
            operator = condition.operator if truth else NEGATED[condition.operator]
            return _may_compare(self(condition.left), operator, self(condition.right))
        low, high = self(condition)
        return np.asarray(high > 0 if truth else low < 1, float)

    def derived(self, node: Node) -> Range:
        """The range that follows from those of the node's parts."""
        match node:
            case tree.Literal() if not isinstance(node.value, str):
                return just(node.value)
            case tree.Name():
                return self._column(node)
            case tree.Defined():
                return self(node.body)
            case tree.Negative():
                return Range(-self(node.operand).high, -self(node.operand).low)
            case tree.Not():
                return Range(1 - self.may_be(node.operand), self.may_be(node.operand, False))
            case tree.Logic():
                join = np.minimum if node.operator == "and" else np.maximum
                fails = [1 - self.may_be(part, False) for part in node.parts]
                return Range(reduce(join, fails), reduce(join, map(self.may_be, node.parts)))
            case tree.Compare():
                return Range(1 - self.may_be(node, False), self.may_be(node))
            case tree.Arithmetic():
                return self._arithmetic(node)
            case tree.If():
                arms = [
                    (self.may_be(node.condition, t), self(arm))
                    for t, arm in ((True, node.then), (False, node.otherwise))
                ]
                lows = [np.where(taken, arm.low, _HUGE) for taken, arm in arms]
                highs = [np.where(taken, arm.high, -_HUGE) for taken, arm in arms]
                return Range(np.minimum(*lows), np.maximum(*highs))
            case tree.Posterior():
                return _POSITIVE if node.statistic == "sd" else self(node.argument)
            case tree.At():
                return self._at_any_dose(node.subject)
            case tree.Call():
                return self._call(node)
        return _ANYTHING

    def _column(self, node: tree.Name) -> Range:
        if node.kind == "drug":
            return just(self._drugs[node.name][:, 0]) if self._drugs else _POSITIVE
        if node.name == "level":
            return just(np.arange(1.0, len(self._doses.labels) + 1)) if self._doses else between(1, _HUGE)
        if node.name == "dose":
            amounts = self._doses.amounts if self._doses else None
            return _POSITIVE if amounts is None else just(amounts)
        if is_probability(node) or node.kind in ("set", "decision") or node.name == "current":
            return _UNIT
        return _POSITIVE if node.name in _COUNTS else _ANYTHING

    def _at_any_dose(self, node: Node) -> Range:
        low, high = (self._other_doses or self)(node)
        return between(low.min(), high.max())

    def _arithmetic(self, node: tree.Arithmetic) -> Range:
        left, right = self(node.left), self(node.right)
        if node.operator == "/" and ((right.low <= 0) & (right.high >= 0)).any():
            if is_named(node.left, "dlt") and is_named(node.right, "n"):
                return _UNIT
            return _POSITIVE if min(left.low.min(), right.low.min()) >= 0 else _ANYTHING
        operation = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}[node.operator]
        with np.errstate(all="ignore"):
            corners = [operation(a, b) for a in left for b in right]
        return Range(
            *np.array([reduce(np.minimum, corners), reduce(np.maximum, corners)]).clip(-_HUGE, _HUGE)
        )

    def _call(self, node: tree.Call) -> Range:
        function, first = node.function, node.arguments[0]
        if function.result is Type.TRUTH:
            return _UNIT
        if function.averages or (function.aggregate and function.extreme):
            return self._at_any_dose(first)
        if function.extreme and not function.takes_where:
            pick = np.maximum if function.extreme == "highest" else np.minimum
            return Range(*(reduce(pick, ends) for ends in zip(*map(self, node.arguments), strict=True)))
        if function.adds and self._at_any_dose(first).low[0] >= 0:
            return _POSITIVE
        declared = between(*np.clip(function.range, -_HUGE, _HUGE))
        if (function.trends or function.arithmetic) and not function.takes_where:
            return _through(function, list(map(self, node.arguments)), declared)
        return declared


def _through(function: Function, arguments: list[Range], declared: Range) -> Range:
    """A function's range, from its values at the ends of its arguments' ranges."""
    if {*function.arguments, function.result} != {Type.NUMBER}:
        return declared
    lows, highs = [], []
    for index, (low, high) in enumerate(arguments):
        trend = function.trend(index)
        if trend is None and (low != high).any():
            return declared
        if trend == "size":
            low, high = np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)
        lows.append(high if trend == "falls" else low)
        highs.append(low if trend == "falls" else high)
    ends = []
    for corner, limit in zip((lows, highs), declared, strict=True):
        given = np.array(np.broadcast_arrays(*corner))
        values = calculated(function, given)
        # A trend holds where the function is meant to be used, which an open end may lie far beyond.
        is_open = np.isnan(values) | (np.abs(given) > _HUGE**0.5).any(axis=0)
        ends.append(np.where(is_open, limit, values.clip(-_HUGE, _HUGE)))
    return Range(*ends) if (ends[0] <= ends[1]).all() else declared


@np.errstate(over="ignore")
def _may_compare(left: Range, operator: Operator, right: Range) -> Numbers:
    if operator == "==":
        return np.minimum(_may_compare(left, "<=", right), _may_compare(left, ">=", right))
    if operator == "!=":
        return np.maximum(_may_compare(left, "<", right), _may_compare(left, ">", right))
    if ">" in operator:
        left, right = right, left
    if "=" not in operator:
        return (left.low < least_equal(right.high)).astype(float)
    return (left.low <= right.high + slack(right.high)).astype(float)
