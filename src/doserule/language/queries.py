"""Questions that are answered from the tree alone. They know comparisons of a name with a bound."""

import math
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple, TypeGuard

import numpy as np

from doserule.core.intervals import UNIT, Interval, Region, complement, intersection, union
from doserule.core.numbers import MIRRORED, Operator, calculate
from doserule.core.plugin_kinds import Extreme
from doserule.core.quantities import PROBABILITIES, Quantity
from doserule.core.registry import Function, blamed_on
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.tree import Node, children, once_per_node, outside_posterior, walk
from doserule.trial.columns import SAME_AT_EVERY_DOSE


class Bound(NamedTuple):
    """A comparison with a constant, turned to read `subject OPERATOR value`."""

    comparison: tree.Compare
    subject: Node
    operator: Operator
    node: Node
    value: float

    @property
    def region(self) -> Region:
        if self.operator in ("==", "!="):
            point = (Interval(self.value, self.value, True, True),)
            return point if self.operator == "==" else complement(point)
        if "<" in self.operator:
            return (Interval(high=self.value, includes_high="=" in self.operator),)
        return (Interval(low=self.value, includes_low="=" in self.operator),)


def unaliased(node: Node) -> Node:
    while isinstance(node, tree.Defined):
        node = node.body
    return node


def is_named(node: Node, *names: str) -> bool:
    return isinstance(node, (tree.Name, tree.Defined)) and node.name in names


def ranked_by(step: tree.Step) -> Node | None:
    """The expression after `highest` or `lowest`; None for any other selector."""
    return step.arguments[0] if step.selector and step.selector.extreme else None


def extreme_over_doses(node: Node) -> Extreme | None:
    """For the highest or the lowest of a number over the doses: which of the two."""
    if isinstance(node, tree.Call) and node.function.aggregate and node.function.picks:
        return node.function.extreme
    return None


def conjuncts(condition: Node, chains: bool = True) -> list[Node]:
    """The parts that a written `and` joins. Without `chains`, `a < b < c` stays whole."""
    if _is_and(condition) and (chains or not getattr(condition, "chained", False)):
        return [inner for part in children(condition) for inner in conjuncts(part, chains)]
    return [condition]


def implied(conditions: Iterable[Node]) -> Iterator[Node]:
    """The conditions, and those parts of them that must hold too, seen through definitions."""
    return walk(conditions, lambda node: isinstance(node, tree.Defined) or _is_and(node))


def _is_and(node: Node) -> bool:
    return isinstance(node, tree.Logic) and node.operator == "and"


@once_per_node
def shape(node: Node) -> int:
    """A hash that is the same for expressions that differ only in layout or in the names of definitions."""
    if isinstance(node, tree.Defined):
        return shape(node.body)
    if isinstance(node, tree.Literal):
        return hash(repr(node.value).lower())
    details = [
        getattr(node, detail, None) for detail in ("name", "operator", "function", "statistic", "share")
    ]
    return hash((type(node), *details, *map(shape, children(node))))


@once_per_node
def constant(node: Node) -> float | None:
    """The number that an expression always has, if it is arithmetic on numbers alone."""
    match node:
        case tree.Literal():
            return node.value if isinstance(node.value, float) else None
        case tree.Defined():
            return constant(node.body)
        case tree.Negative() if (operand := constant(node.operand)) is not None:
            return -operand
        case tree.Arithmetic():
            left, right = constant(node.left), constant(node.right)
            if left is not None and right is not None:
                result = float(calculate(np.array([left]), node.operator, np.array([right]))[0])
                return None if math.isnan(result) else result
        case tree.Call() if node.function.arithmetic:
            values = [known for known in map(constant, node.arguments) if known is not None]
            if len(values) == len(node.arguments):
                result = float(calculated(node.function, np.array(values)[:, None])[0])
                return result if math.isfinite(result) else None
    return None


def calculated(function: Function, arguments: Numbers) -> Numbers:
    """A function that works dose by dose, of numbers that are given as (arguments, cases)."""
    with blamed_on(function.name), np.errstate(all="ignore"):
        return np.asarray(function.compute(*arguments[:, :, None]), float).reshape(arguments.shape[1])


@once_per_node
def varies_by_dose(node: Node) -> bool:
    match node:
        case tree.Name():
            return node.name not in SAME_AT_EVERY_DOSE
        case tree.At():
            return False
        case tree.Call() if node.function.takes_where:
            return not node.function.aggregate
    return any(map(varies_by_dose, children(node)))


@once_per_node
def is_posterior(node: Node) -> bool:
    """Whether a posterior function is written in this very expression, not in a definition that it uses."""
    if isinstance(node, tree.Defined):
        return False
    return isinstance(node, tree.Posterior) or any(map(is_posterior, children(node)))


@once_per_node
def is_probability(node: Node) -> bool:
    match node:
        case tree.Name():
            return node.name in PROBABILITIES or node.events is not None
        case tree.Defined():
            return node.name in PROBABILITIES or is_probability(node.body)
        case tree.Posterior():
            return node.statistic == "p" or is_probability(node.argument)
        case tree.At():
            return is_probability(node.subject)
        case tree.Call() if node.function.picks:
            return all(map(is_probability, node.arguments))
    return False


@once_per_node
def bound_of(node: Node) -> Bound | None:
    if not isinstance(node, tree.Compare):
        return None
    left, right = constant(node.left), constant(node.right)
    if left is None and right is not None:
        return Bound(node, node.left, node.operator, node.right, right)
    if right is None and left is not None:
        return Bound(node, node.right, MIRRORED[node.operator], node.left, left)
    return None


def truth_tested(node: Node) -> tuple[Node, bool] | None:
    """For `C == true` and its like: C, and the value that it has where the comparison holds."""
    if isinstance(node, tree.Compare):
        for condition, other in (children(node), children(node)[::-1]):
            if isinstance(other, tree.Literal) and isinstance(other.value, bool):
                return condition, other.value == (node.operator == "==")
    return None


def thresholds(expressions: Iterable[Node]) -> list[Bound]:
    """Every comparison of a value with a constant, outside the posterior functions."""
    return [bound for node in walk(expressions, outside_posterior) if (bound := bound_of(node))]


def is_tox(node: Node) -> bool:
    return isinstance(node, tree.Name) and (node.kind, node.name) == ("draws", "tox")


def is_toxicity(node: Node) -> bool:
    """`tox`, or the variable of a further model of the DLTs."""
    return is_tox(node) or (isinstance(node, tree.Name) and node.events == "dlt")


@once_per_node
def draws_in(node: Node) -> list[tree.Name]:
    return list(filter(is_variable, walk([node])))


@once_per_node
def variable_of(node: Node) -> str | None:
    """The one variable that a posterior function reads, if that is `tox` or the variable of a model."""
    if not isinstance(node, tree.Posterior):
        return None
    drawn = draws_in(node)
    if len({part.name for part in drawn}) == 1 and drawn[0].events:
        return drawn[0].name
    return None


def _region(condition: Node) -> Region | None:
    """The values of a variable that meet a condition; None unless it only compares that with constants."""
    bound = bound_of(condition)
    if bound and is_variable(bound.subject):
        return bound.region
    if not isinstance(condition, (tree.Logic, tree.Not)):
        return None
    parts = [region for part in children(condition) if (region := _region(part)) is not None]
    if len(parts) < len(children(condition)):
        return None
    if isinstance(condition, tree.Not):
        return complement(parts[0])
    return reduce(intersection if condition.operator == "and" else union, parts)


def is_variable(node: Node) -> TypeGuard[tree.Name]:
    return isinstance(node, tree.Name) and node.kind == "draws"


@once_per_node
def quantity_of(node: Node) -> Quantity | None:
    """A posterior function of its `variable_of`, as an exact model calculates it; None if it takes draws."""
    if not (isinstance(node, tree.Posterior) and variable_of(node)):
        return None
    if node.statistic != "p":
        return Quantity(node.statistic, share=node.share) if is_variable(node.argument) else None
    region = _region(node.argument)
    return None if region is None else Quantity("p", intersection(region, (UNIT,)))


def events(program: tree.Program) -> dict[str, Region]:
    """The definitions that are the probability of some values of `tox`, with those values."""
    bodies = {name: one.body for name, one in program.definitions.items() if variable_of(one.body) == "tox"}
    quantities = {name: quantity_of(body) for name, body in bodies.items()}
    return {name: q.region for name, q in quantities.items() if q and q.statistic == "p"}
