"""The pass that refuses forms which have a meaning, but seldom the one that their author had in mind.

The replay of a trace skips it, so that a trace outlives the compiler's opinions.
"""

from collections.abc import Collection, Iterator

from doserule.core.errors import Problem
from doserule.language import tree
from doserule.language.pitfalls import pitfall
from doserule.language.safety import fallback_problems
from doserule.language.tree import Node, walk


def unwise_expressions(program: tree.Program, in_parentheses: Collection[Node]) -> Iterator[Problem]:
    for node in walk(program.expressions()):
        if problem := pitfall(program.source, node, in_parentheses):
            yield problem


def unwise_fallbacks(program: tree.Program) -> Iterator[Problem]:
    for decision in program.decisions:
        if len(decision.branches) == 1:
            continue
        if not decision.admissible:
            message = "a decision with a fallback needs an `admissible` clause"
            advice = "a fallback drops the `eligible` clauses: move safety limits to `admissible`"
            yield program.source.problem(decision.branches[1].span, message, advice)
        elif all(branch.steps for branch in decision.branches):
            yield from fallback_problems(program.source, decision)
