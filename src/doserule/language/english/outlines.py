"""Conditions that have parts, as nested lists: a line that starts with "- " is an item."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from doserule.language import tree
from doserule.language.english.condition_phrases import Phrases, closing_condition
from doserule.language.queries import conjuncts
from doserule.language.tree import Node, children, walk

_RUNNING_TEXT = 150
"""Characters. Conditions that are longer than this, together, are easier to follow as a list."""
_CASES = "the first of these cases that applies"


class Outline(NamedTuple):
    text: str
    items: tuple["Outline", ...] = ()

    def after(self, words: str) -> "Outline":
        return Outline(f"{words} {self.text}", self.items)

    def sentence(self, lead: str) -> str:
        """From its first words to its full stop."""
        return "\n".join(self.after(lead)._lines(-1)).removesuffix(";") + "."

    def _lines(self, depth: int) -> Iterator[str]:
        bullet = f"{'  ' * depth}- " if depth >= 0 else ""
        yield f"{bullet}{self.text}{':' if self.items else ';'}"
        for item in self.items:
            yield from item._lines(depth + 1)


def all_of(conditions: Sequence[Node], phrases: Phrases) -> Outline:
    """The `and` of some conditions: in running text if they are simple, and otherwise as a list."""
    parts = tuple(part for condition in conditions for part in conjuncts(condition, chains=False))
    return _condition(parts[0] if len(parts) == 1 else tree.Logic(parts[0].span, "and", parts), phrases)


def value_of(node: Node, phrases: Phrases) -> Outline:
    """A number or a text, as a list of cases if it has more than two."""
    if not (isinstance(node, tree.If) and isinstance(node.otherwise, tree.If)):
        return Outline(phrases.value(node).text)
    cases = []
    while isinstance(node, tree.If):
        test = phrases.condition(node.condition).closed
        cases.append(Outline(f"if {test}, then {phrases.value(node.then).text}"))
        node = node.otherwise
    return Outline(f"given by {_CASES}", (*cases, Outline(f"otherwise, {phrases.value(node).text}")))


def _condition(node: Node, phrases: Phrases, holds: bool = True) -> Outline:
    node = _by_cases(node)
    match node:
        case tree.Not():
            return _condition(node.operand, phrases, not holds)
        case tree.If():
            return Outline(f"{_CASES} is met", tuple(_cases(node, phrases, holds)))
        case tree.Logic(chained=False) if not (holds and closing_condition(node)):
            return _joined(node, phrases, holds)
    return Outline(phrases.condition(node, holds).text)


def _joined(node: tree.Logic, phrases: Phrases, holds: bool) -> Outline:
    parts = conjuncts(node, chains=False) if node.operator == "and" else node.parts
    items = tuple(_condition(part, phrases) for part in parts)
    is_short = len(items) < 4 and sum(len(item.text) for item in items) <= _RUNNING_TEXT
    if holds and is_short and not any(item.items for item in items):
        stated = [phrases.condition(part) for part in parts]
        if not any(phrase.loose or phrase.trailing for phrase in stated):
            return Outline(
                (phrases.all_of(parts) if node.operator == "and" else phrases.condition(node)).text
            )
    if node.operator == "or":
        return Outline(f"{'at least one' if holds else 'none'} of the following holds", items)
    if holds:
        return Outline(f"{'all' if items[2:] else 'both'} of the following hold", items)
    return Outline("at least one of the following does not hold", items)


def _cases(node: Node, phrases: Phrases, holds: bool) -> Iterator[Outline]:
    while isinstance(node, tree.If):
        test = phrases.condition(node.condition).closed
        yield _condition(node.then, phrases, holds).after(f"if {test}, then")
        node = _by_cases(node.otherwise)
    yield _condition(node, phrases, holds).after("otherwise,")


def _by_cases(node: Node) -> Node:
    """A comparison with one `if` in its arithmetic, turned into an `if` of two plain comparisons."""
    if not isinstance(node, tree.Compare):
        return node
    parts = walk(children(node), lambda part: isinstance(part, tree.Arithmetic))
    choices = [part for part in parts if isinstance(part, tree.If)]
    if len(choices) != 1:
        return node
    (choice,) = choices
    arms = (_substituted(node, choice, arm) for arm in (choice.then, choice.otherwise))
    return tree.If(node.span, choice.condition, *arms)


def _substituted(node: Node, old: Node, new: Node) -> Node:
    if node is old:
        return new
    if not isinstance(node, (tree.Compare, tree.Arithmetic)):
        return node
    left, right = (_substituted(side, old, new) for side in children(node))
    if node.operator == "+" and node.right is old:
        if isinstance(new, tree.Literal) and new.value == 0:
            return left
        if isinstance(new, tree.Negative):
            return tree.Arithmetic(node.span, left, "-", new.operand)
    return replace(node, left=left, right=right, answers={})
