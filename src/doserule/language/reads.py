"""What a rule reads from its table."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from doserule.language import tree
from doserule.language.queries import is_posterior, is_variable
from doserule.language.tree import Node, children, once_per_node, walk

_FROM_THE_DOSES = ("dose", "level")


class Reads(NamedTuple):
    columns: list[str]
    posterior: list[str]
    """Definitions over the posterior, which draws or a model give, or which a summary supplies."""


def reads(program: tree.Program) -> Reads:
    posterior = posterior_definitions(program)
    names = columns_read(program.clause_expressions(), posterior)
    return Reads(
        [name for name in names if name not in posterior], [name for name in names if name in posterior]
    )


def posterior_definitions(program: tree.Program) -> dict[str, tree.Defined]:
    """The definitions with a posterior function in them. A summary may supply these instead."""
    return {name: one for name, one in program.definitions.items() if is_posterior(one.body)}


def columns_read(expressions: Iterable[Node], supplied: Container[str] = ()) -> dict[str, Node]:
    """Each column that the expressions need, with its first use. `supplied` definitions are columns too."""

    def is_worked_out(node: Node) -> bool:
        return not (isinstance(node, tree.Defined) and node.name in supplied)

    uses: dict[str, Node] = {}
    for node in walk(expressions, is_worked_out if supplied else None):
        if isinstance(node, tree.Name):
            if node.kind == "column" and node.name not in _FROM_THE_DOSES:
                uses.setdefault(node.name, node)
        elif isinstance(node, tree.Posterior):
            uses.setdefault(node.column, node)
        elif isinstance(node, tree.Defined) and node.name in supplied:
            uses.setdefault(node.name, node)
    return uses


def says_how_to_treat_pending(program: tree.Program) -> bool:
    return bool(program.window) or "pending" in columns_read(program.clause_expressions())


def draws_read(expressions: Iterable[Node]) -> dict[str, Node]:
    return {node.name: node for node in walk(expressions) if is_variable(node)}


def depended_on(program: tree.Program, decision: tree.Decision) -> list[tree.Decision]:
    """The decision, after the earlier ones that it uses directly or through others."""
    names, used = {decision.name}, []
    for other in reversed(program.decisions):
        if other.name in names:
            used.append(other)
            names |= decisions_behind(program, other)
    return used[::-1]


def decisions_behind(program: tree.Program, decision: tree.Decision) -> set[str]:
    """The earlier decisions that it uses directly."""
    if decision is program.decisions[0]:
        return set()
    return set().union(*map(decisions_used, decision.expressions()))


@once_per_node
def decisions_used(node: Node) -> frozenset[str]:
    if isinstance(node, tree.Name) and node.kind == "decision":
        return frozenset({node.name})
    return frozenset().union(*map(decisions_used, children(node)))


def expressions_of(decisions: Iterable[tree.Decision]) -> list[Node]:
    return [node for decision in decisions for node in decision.expressions()]
