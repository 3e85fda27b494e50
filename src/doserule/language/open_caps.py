"""Caps that are set from the top of the dose list, as in `level <= max(level) + 1`, and so always hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence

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


def open_caps(source: Source, nodes: Sequence[Node]) -> Iterator[Problem]:
    if not any(map(_top_of, nodes)):
        return
    for node in nodes:
        if isinstance(node, tree.Compare) and (problem := _open_cap(source, node)):
            yield problem


def _open_cap(source: Source, node: tree.Compare) -> Problem | None:
    if node.operator in ("==", "!="):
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
        return side.name, _heights(bound).get(side.name, _ELSEWHERE)
    if isinstance(side, tree.Arithmetic) and side.operator in "-/":
        own = unaliased(side.left)
        if isinstance(own, tree.Name) and _top_of(unaliased(side.right)) == own.name:
            return own.name, _moved(_AT_THE_TOP, side.operator, bound)
    return None, _ELSEWHERE


@once_per_node
def _heights(node: Node) -> Mapping[str, int]:
    """Where a bound lies against the top of each name. It lies elsewhere for any that is left out."""
    match node:
        case tree.Defined():
            return _heights(node.body)
        case tree.Arithmetic(operator="+" | "*"):
            sides = (children(node), children(node)[::-1])
            moved = (
                (name, _moved(h, node.operator, step))
                for start, step in sides
                for name, h in _heights(start).items()
            )
            return {name: height for name, height in moved if height != _ELSEWHERE}
        case tree.If():
            return _joined((node.then, node.otherwise), min)
        case tree.Call() if node.function.extreme and not node.function.takes_where:
            return _joined(node.arguments, max if node.function.extreme == "highest" else min)
    name = _top_of(node)
    return {name: _AT_THE_TOP} if name else {}


def _joined(parts: Sequence[Node], pick: Callable[[list[int]], int]) -> Mapping[str, int]:
    """The top itself is a fair way to say "no cap" in one part. A step past it is a slip in any."""
    joined = {}
    for name in {name for part in parts for name in _heights(part)}:
        heights = [_heights(part).get(name, _ELSEWHERE) for part in parts]
        joined[name] = _PAST_THE_TOP if _PAST_THE_TOP in heights else pick(heights)
    return joined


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
