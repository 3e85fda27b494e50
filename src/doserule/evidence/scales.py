"""Percentages against proportions: what a rule holds each column against, and when the two may not match."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.queries import constant, is_named, is_posterior, is_probability, unaliased
from doserule.language.tree import Node, once_per_node, quote, walk

_SHARE_WORDS = frozenset(
    {"eff", "efficacy", "response", "resp", "orr", "dcr", "cbr", "toxicity", "futility", "occupancy"}
    | {"p", "pr", "prob", "probability", "proportion", "prop", "share", "fraction", "incidence", "risk"}
    | {"rate", "pct", "perc", "percent", "percentage", "inhibition"}
)
_AMOUNT_WORDS = frozenset(
    {"auc", "cmax", "cmin", "cavg", "ctrough", "trough", "exposure", "conc", "concentration", "clearance"}
    | {"ratio", "fold", "odds", "score", "utility", "loss", "cost", "grade", "count", "n", "heart"}
    | {"ms", "mg", "ng", "hours", "days", "weeks", "months"}
)
_PLAINLY_ABOVE_ONE = 2
"""A ratio may lie a little above 1, where a percentage seldom does."""


class Yardstick(NamedTuple):
    """Something that a column is compared with, or added to."""

    text: str
    """The comparison or sum, as the rule writes it."""
    size: float | None
    """Of a constant, without its sign. None for a probability."""
    percent: bool
    """The constant is written with %."""
    compared: bool


class Doubt(NamedTuple):
    """`message` follows the column's title."""

    message: str
    advice: str


class Yardsticks:
    """Those of each column. A run on trial data alone never asks for them."""

    def __init__(self, program: tree.Program) -> None:
        self._program = program

    def of(self, name: str) -> Sequence[Yardstick]:
        return self._found.get(name, ())

    @cached_property
    def _found(self) -> dict[str, list[Yardstick]]:
        return _yardsticks(self._program)


def _yardsticks(program: tree.Program) -> dict[str, list[Yardstick]]:
    found: dict[str, list[Yardstick]] = {}
    for node in program.nodes():
        if not isinstance(node, (tree.Compare, tree.Arithmetic)) or node.operator in ("*", "/"):
            continue
        compared = isinstance(node, tree.Compare)
        for side, other in ((node.left, node.right), (node.right, node.left)):
            names, value = _on_its_scale(side), constant(other)
            if not names or value == 0 or (value is None and not _is_proportion(other)):
                continue
            size = None if value is None else abs(value)
            yardstick = Yardstick(quote(program.source, node.span), size, _has_percent(other), compared)
            for name in names:
                found.setdefault(name, []).append(yardstick)
    return found


@once_per_node
def _on_its_scale(node: Node) -> frozenset[str]:
    """The columns and variables that are measured as this expression is."""
    parts: Sequence[Node] = ()
    match node:
        case tree.Name(kind="column" | "draws"):
            return frozenset({node.name})
        case tree.Defined() if is_posterior(node.body):
            return _on_its_scale(node.body) | {node.name}
        case tree.Defined() | tree.Negative() | tree.Arithmetic(operator="+" | "-"):
            parts = tree.children(node)
        case tree.Arithmetic(operator="*") if (weighted := _weighted(node)) is not None:
            parts = [weighted]
        case tree.Posterior() if node.statistic != "p":
            parts = [node.argument]
        case tree.At():
            parts = [node.subject]
        case tree.If():
            parts = [node.then, node.otherwise]
        case tree.Call() if node.function.picks:
            parts = node.arguments
        case tree.Call() if node.function.keeps_scale:
            parts = node.arguments[:1]
    return frozenset().union(*map(_on_its_scale, parts))


def _weighted(product: tree.Arithmetic) -> Node | None:
    """The `x` of `2 * x`. A factor such as 100 or 0.01 is there to change the scale."""
    for factor, other in ((product.left, product.right), (product.right, product.left)):
        if 0.1 <= abs(constant(factor) or 0) < 10:
            return other
    return None


def _is_proportion(node: Node) -> bool:
    body = unaliased(node)
    if isinstance(body, tree.Arithmetic) and body.operator == "/":
        return is_named(body.left, "dlt", "last_dlt") and is_named(body.right, "n", "last_n")
    if isinstance(body, tree.Arithmetic) and body.operator == "*" and (weighted := _weighted(body)):
        return _is_proportion(weighted)
    return is_probability(node)


def _has_percent(node: Node) -> bool:
    return any(isinstance(part, tree.Literal) and part.percent for part in walk([node]))


def doubt_about_percentages(against: Sequence[Yardstick]) -> Doubt | None:
    """For a column that is written in percent, and so is read as proportions."""
    for yardstick in against:
        if yardstick.size is None or yardstick.percent:
            continue
        # `1 - efficacy` takes a proportion from its whole.
        if yardstick.size > 1 or (yardstick.size == 1 and yardstick.compared):
            limit = show(yardstick.size)
            message = f"is in percent, but the {limit} of the rule's `{yardstick.text}` has no % sign"
            return Doubt(message, f"write {limit}% in the rule")
    return None


def doubt_about_numbers(names: str, values: Numbers, against: Sequence[Yardstick]) -> Doubt | None:
    """For bare numbers. The words of `names` may say that they are a share, or an amount such as an AUC."""
    words = set(re.findall("[a-z]+", names.lower()))
    is_amount = bool(words & _AMOUNT_WORDS)
    is_share = bool(words & _SHARE_WORDS) and not is_amount
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return None
    largest = sizes.max()
    for yardstick in against:
        if not is_share and (is_amount or not yardstick.compared) and not yardstick.percent:
            continue
        if _may_be_percentages(sizes, yardstick, is_share):
            return Doubt(
                f"reaches {show(largest, 4)}, so it may hold percentages, "
                f"but the rule's `{yardstick.text}` needs proportions",
                "give proportions, or write each value with its % sign",
            )
        if _may_be_proportions(sizes, yardstick, is_share):
            return Doubt(
                "has no value above 1, so it may hold proportions, "
                f"but the rule's `{yardstick.text}` needs percentages",
                f"write {show(yardstick.size or 0)}% in the rule",
            )
    return None


def _may_be_percentages(sizes: Numbers, yardstick: Yardstick, is_share: bool) -> bool:
    if sizes.max() <= 1:
        return False
    if yardstick.size is None or yardstick.percent:
        # A change of 150% is 1.5, and a rule that expects as much has a limit to match.
        return bool(sizes.max() > _PLAINLY_ABOVE_ONE * (yardstick.size or 0))
    if is_share:
        return yardstick.size < 1
    # A limit that tells some doses from others is on their scale.
    return bool(yardstick.size < min(1, np.min(sizes)) and _PLAINLY_ABOVE_ONE < sizes.max() <= 100)


def _may_be_proportions(sizes: Numbers, yardstick: Yardstick, is_share: bool) -> bool:
    if yardstick.size is None or yardstick.percent or sizes.max() > 1 or sizes.min() == 1:
        return False
    return (1 if is_share else _PLAINLY_ABOVE_ONE) < yardstick.size <= 100
