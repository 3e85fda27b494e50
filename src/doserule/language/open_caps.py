"""Caps that are set from the top of the dose list, as in `level <= max(level) + 1`, and so always hold."""

from collections.abc import Callable
from functools import cache

from doserule.core.errors import Problem
from doserule.core.numbers import MIRRORED
from doserule.core.source import Source
from doserule.language import tree
from doserule.language.drugs import measures_dose
from doserule.language.pitfalls import stated_numbers
from doserule.language.queries import extreme_over_doses, unaliased
from doserule.language.tree import Node, children, once_per_node, quote, walk

_ELSEWHERE, _AT_THE_TOP, _PAST_THE_TOP = range(3)
"""Where a bound lies against the highest of all the doses."""
_NO_CHANGE = {"+": 0.0, "-": 0.0, "*": 1.0, "/": 1.0}


def open_cap(source: Source, node: Node) -> Problem | None:
    if not (isinstance(node, tree.Compare) and _has_top(node)) or node.operator in ("==", "!="):
        return None
    for capped, sign, bound in (
        (node.left, node.operator, node.right),
        (node.right, MIRRORED[node.operator], node.left),
    ):
        # `>` is the denial of `<=`, and never holds where that always does.
        enough = _AT_THE_TOP if sign in ("<=", ">") else _PAST_THE_TOP
        own, height = _capped(unaliased(capped), bound)
        if own and height >= enough:
            top = next(part for part in walk([node]) if _top_of(part) == own)
            return source.problem(
                node.span,
                f"this {'always' if '<' in sign else 'never'} holds: `{quote(source, top.span)}` "
                "is that of the highest dose in the list, tried or not",
                f"for the highest dose tried so far, write `max({own} where n > 0)`",
            )
    return None


def _capped(side: Node, bound: Node) -> tuple[str | None, int]:
    """The name that is capped, and where the cap lies."""
    if isinstance(side, tree.Name) and measures_dose(side):
        return side.name, _height_against(side.name)(bound)
    if isinstance(side, tree.Arithmetic) and side.operator in "-/":
        own = unaliased(side.left)
        if isinstance(own, tree.Name) and _top_of(unaliased(side.right)) == own.name:
            return own.name, _moved(_AT_THE_TOP, side.operator, bound)
    return None, _ELSEWHERE


def _height_against(name: str) -> Callable[[Node], int]:
    @cache
    def height(node: Node) -> int:
        match node:
            case tree.Defined():
                return height(node.body)
            case tree.Arithmetic(operator="+" | "*"):
                sides = (children(node), children(node)[::-1])
                return max(_moved(height(start), node.operator, step) for start, step in sides)
            case tree.If():
                # The top itself is a fair way to say "no cap" in one arm. A step past it is a slip.
                arms = height(node.then), height(node.otherwise)
                return _PAST_THE_TOP if _PAST_THE_TOP in arms else min(arms)
            case tree.Call() if node.function.extreme and not node.function.takes_where:
                parts = list(map(height, node.arguments))
                counts = node.function.extreme == "highest" or _PAST_THE_TOP in parts
                return max(parts) if counts else min(parts)
        return _AT_THE_TOP if _top_of(node) == name else _ELSEWHERE

    return height


def _moved(height: int, operator: str, step: Node) -> int:
    """Where a bound lies after a step of stated numbers."""
    if height == _ELSEWHERE:
        return _ELSEWHERE
    steps = stated_numbers(step)
    if not steps or min(steps) < _NO_CHANGE[operator]:
        return _ELSEWHERE
    return _PAST_THE_TOP if min(steps) > _NO_CHANGE[operator] else height


def _top_of(node: Node) -> str | None:
    """`dose`, `level` or a drug, if the node is its highest value over all the doses."""
    if isinstance(node, tree.Call) and extreme_over_doses(node) == "highest":
        subject = unaliased(node.arguments[0])
        if node.where is None and isinstance(subject, tree.Name) and measures_dose(subject):
            return subject.name
    return None


@once_per_node
def _has_top(node: Node) -> bool:
    return _top_of(node) is not None or any(map(_has_top, children(node)))
