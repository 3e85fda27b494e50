"""The constants of a rule whose value can tip a decision."""

from collections.abc import Iterable
from typing import NamedTuple

from doserule.core.numbers import calculate
from doserule.core.values import Numbers
from doserule.engine.evaluator import Evaluator
from doserule.language import tree
from doserule.language.queries import bound_of, constant, varies_by_dose
from doserule.language.tree import Node, once_per_node, outside_posterior, walk

_UNDONE_BY = {"*": "/", "+": "-"}


class Threshold(NamedTuple):
    """A cutoff, as in `overdose <= 0.25`, or the constant of a cap, as in `dose <= 2 * dose at current`."""

    comparison: tree.Compare
    subject: Node
    node: Node
    value: float
    base: Node | None = None
    """What the constant of a cap multiplies, or is added to."""
    operator: str = "*"

    def turning_values(self, evaluate: Evaluator) -> Numbers:
        """The constant's values at which the comparison turns, at some dose."""
        if self.base is None:
            return evaluate(self.subject)
        return calculate(evaluate(self.subject), _UNDONE_BY[self.operator], evaluate(self.base))


def thresholds_in(expressions: Iterable[Node]) -> list[Threshold]:
    return [found for node in walk(expressions, outside_posterior) if (found := _threshold_of(node))]


@once_per_node
def _threshold_of(node: Node) -> Threshold | None:
    if not isinstance(node, tree.Compare) or node.operator in ("==", "!="):
        return None
    if bound := bound_of(node):
        return Threshold(node, bound.subject, bound.node, bound.value)
    for subject, cap in ((node.left, node.right), (node.right, node.left)):
        is_cap = varies_by_dose(subject) and not varies_by_dose(cap)
        if is_cap and isinstance(cap, tree.Arithmetic) and cap.operator in _UNDONE_BY:
            for factor, base in ((cap.left, cap.right), (cap.right, cap.left)):
                if (value := constant(factor)) is not None:
                    return Threshold(node, subject, factor, value, base, cap.operator)
    return None
