"""An expression as a sum of multiples, so that a cap is the same however it is arranged."""

from collections.abc import Mapping

from doserule.language import tree
from doserule.language.queries import constant
from doserule.language.tree import Node, once_per_node

Terms = Mapping[Node | None, float]
"""Each node's multiple. None stands for the number 1."""


@once_per_node
def terms_of(node: Node) -> Terms:
    if (value := constant(node)) is not None:
        return {None: value}
    match node:
        case tree.Defined() if node.name != "overdose":
            return terms_of(node.body)
        case tree.Negative():
            return added({}, terms_of(node.operand), -1)
        case tree.Arithmetic(operator="+" | "-"):
            return added(terms_of(node.left), terms_of(node.right), 1 if node.operator == "+" else -1)
        case tree.Arithmetic() if factor := constant(node.right):
            return added({}, terms_of(node.left), factor if node.operator == "*" else 1 / factor)
        case tree.Arithmetic(operator="*") if factor := constant(node.left):
            return added({}, terms_of(node.right), factor)
    return {node: 1.0}


def added(first: Terms, second: Terms, factor: float) -> Terms:
    return {**first, **{term: first.get(term, 0.0) + factor * weight for term, weight in second.items()}}
