"""Conditions as clauses. Brackets appear only where the words alone would leave the grouping in doubt."""

from collections.abc import Sequence

from doserule.core.memo import remembered
from doserule.core.numbers import MIRRORED, NEGATED, Operator
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.english.noun_phrases import ValuePhrases
from doserule.language.english.vocabulary import (
    COUNTED,
    Phrase,
    exactly,
    is_condition,
    is_tried,
    measure_of_one_dose,
    quoted,
)
from doserule.language.queries import conjuncts, constant, extreme_over_doses, shape, varies_by_dose
from doserule.language.tree import Node

_SIZES = {
    "<": "below",
    "<=": "at most",
    ">": "above",
    ">=": "at least",
    "==": "equal to",
    "!=": "not equal to",
}
_COUNTS = {**_SIZES, "<": "fewer than", ">": "more than", "==": "exactly", "!=": "other than"}
_POSITIONS = {**_SIZES, "<=": "at or below", ">=": "at or above"}
_PLURALS = {"is": "are", "has": "have", "meets": "meet", "does": "do"}


class Phrases(ValuePhrases):
    def condition(self, node: Node, holds: bool = True) -> Phrase:
        if predicate := self._predicate(node, holds):
            return predicate.after(self.subject or "the dose")
        match node:
            case tree.Not():
                return self.condition(node.operand, not holds)
            case tree.Literal():
                return Phrase(f"a condition that is {'always' if node.value == holds else 'never'} met holds")
            case tree.Name() | tree.Defined():
                return Phrase(f"the condition {quoted(node.name)} {'holds' if holds else 'does not hold'}")
            case tree.Compare() if node.partial and not holds:
                return Phrase(f"it is not true that {self.condition(node).tight}", trailing=True)
            case tree.Compare():
                return self._comparison(node, node.operator if holds else NEGATED[node.operator])
            case tree.At():
                place = self._the_dose(node.condition).tight
                if predicate := self.of_others._predicate(node.subject, holds):
                    return predicate.after(place)
                return Phrase(
                    f"at {place}, {self.of_others.condition(node.subject, holds).tight}", trailing=True
                )
            case tree.Call() if node.function.quantifies:
                if quantified := self.of_others._quantified(node, holds):
                    return quantified
        stated = self._compound(node)
        return stated if holds else Phrase(f"it is not true that {stated.tight}", trailing=True)

    def which(self, condition: Node, plural: bool = False) -> Phrase:
        parts = conjuncts(condition, chains=False)
        predicates = [predicate for part in parts if (predicate := self.of_others._predicate(part))]
        # After a clause of its own, a further "and is" could go with either.
        nests = len(parts) > 1 and any(" that " in predicate.text for predicate in predicates)
        if len(predicates) < len(parts) or nests or any(predicate.trailing for predicate in predicates):
            return Phrase(f"at which {self.of_others.condition(condition).tight}", trailing=True)
        verbs = [predicate.text.split(" ", 1) for predicate in predicates]
        text = listed([f"{_PLURALS[verb] if plural else verb} {rest}" for verb, rest in verbs])
        return Phrase(f"that {text}", loose=True, trailing=len(parts) > 1)

    def all_of(self, conditions: Sequence[Node]) -> Phrase:
        return Phrase(listed([self.condition(part).tight for part in conditions]), loose=True)

    @remembered
    def _predicate(self, node: Node, holds: bool = True) -> Phrase | None:
        """A condition as a verb and what follows it, if it can have a dose as its subject."""
        verb = "is" if holds else "is not"
        match node:
            case tree.Not():
                return self._predicate(node.operand, not holds)
            case tree.Name(kind="set"):
                return Phrase(f"{verb} {node.name}")
            case tree.Name(kind="decision"):
                return Phrase(f"{verb} selected as {quoted(node.name)}")
            case tree.Name(name="current"):
                return Phrase(f"{verb} the current dose")
            case tree.Name() | tree.Defined() if varies_by_dose(node):
                return Phrase(f"{'meets' if holds else 'does not meet'} the condition {quoted(node.name)}")
            case tree.Compare() if is_tried(node):
                return Phrase("has been tried" if holds else "has not been tried")
            case tree.Compare() if node.partial and not holds:
                # Combinations that are not in one order need not be in the other.
                stated = self._predicate(node)
                return stated and stated._replace(text=stated.text.replace("is ", "is not ", 1))
            case tree.Call() if node.function.closes_upwards:
                marks = tree.Logic(node.span, "and", tree.children(node)) if node.where else node.arguments[0]
                some = "is at or above a dose" if holds else "is not at or above any dose"
                return self.which(marks).after(some)
            case tree.Logic() if holds and (closed := closing_condition(node)):
                return self.which(closed).after("is below every dose")
            case tree.Compare():
                subject, operator, bound = _turned(node, node.operator if holds else NEGATED[node.operator])
                if isinstance(subject, tree.Name) and not varies_by_dose(bound):
                    measured = self._measured(subject.name, operator, bound)
                    return measured and measured._replace(loose=False)
        return None

    def _measured(self, name: str, operator: Operator, bound: Node) -> Phrase | None:
        """A dose's amount, level or count, against a bound."""
        if measure_of_one_dose(bound) == name:
            return self._position(bound).after(f"is {_POSITIONS[operator]}")
        match bound:
            case tree.Literal(value=float(count)) if name in COUNTED:
                size = "no" if (operator, count) == ("==", 0) else f"{_COUNTS[operator]} {exactly(count)}"
                return Phrase(f"has {size} {_plural(COUNTED[name], count)}")
            case tree.Literal(value=str(label)) if name == "dose" and operator not in ("==", "!="):
                return Phrase(f"is {_POSITIONS[operator]} {quoted(label)}")
            case _ if name == "dose":
                return Phrase(f"is {self._against(operator, bound)}{self._unit_for(bound)}")
            case tree.Arithmetic(operator="+" | "-", right=tree.Literal(value=float(steps))) if steps > 0:
                if measure_of_one_dose(bound.left) == name:
                    up = bound.operator == "+"
                    levels = f"{_COUNTS[operator if up else MIRRORED[operator]]} {exactly(steps)}"
                    side = "above" if up else "below"
                    return self._position(bound.left).after(f"is {levels} {_plural('level', steps)} {side}")
        return None

    def _quantified(self, node: tree.Call, holds: bool) -> Phrase | None:
        """`any` or `all` as "some dose", "no dose" or "every dose"."""
        part, wanted = node.arguments[0], node.function.extreme == "highest"
        exists = holds == wanted
        while isinstance(part, tree.Not):
            part, wanted = part.operand, not wanted
        if isinstance(part, tree.Name) and part.kind == "decision" and wanted and not node.where:
            return Phrase(f"the decision {quoted(part.name)} has selected {'a' if exists else 'no'} dose")
        predicate = self._predicate(part, wanted or not exists)
        if predicate is None:
            return None
        subject = "some dose" if exists else "no dose" if wanted else "every dose"
        scope = self.which(node.where) if node.where else None
        return predicate.after(f"{subject} {scope.closed}" if scope else subject)

    def _comparison(self, node: tree.Compare, operator: Operator) -> Phrase:
        subject, operator, bound = _turned(node, operator)
        if isinstance(bound, tree.Literal) and isinstance(bound.value, bool):
            return self.condition(subject, bound.value == (operator == "=="))
        if is_condition(subject) or is_condition(bound):
            pair = f"({self.condition(subject).text}) and ({self.condition(bound).text})"
            alike = "both true or both false" if operator == "==" else "neither both true nor both false"
            return Phrase(f"{pair} are {alike}", loose=True)
        unit = self._unit_for(bound) if measure_of_one_dose(subject) == "dose" else ""
        return Phrase(f"{self.value(subject).closed} is {self._against(operator, bound)}{unit}")

    def _unit_for(self, amount: Node) -> str:
        return f" {self._unit}" if self._unit and isinstance(amount, tree.Literal) else ""

    def _against(self, operator: Operator, bound: Node) -> str:
        limit = self.value(bound).closed
        if isinstance(bound, (tree.Literal, tree.Negative)) and operator in ("==", "!="):
            return limit if operator == "==" else f"not {limit}"
        return f"{_SIZES[operator]} {limit}"

    def _compound(self, node: Node) -> Phrase:
        match node:
            case tree.Logic(chained=True):
                return self._chain([link for link in node.parts if isinstance(link, tree.Compare)])
            case tree.Logic(operator="and"):
                return self.all_of(node.parts)
            case tree.Logic():
                parts = [self.condition(part).tight for part in node.parts]
                return Phrase(f"either {' or '.join(parts)}", loose=True)
            case tree.If():
                test, then, otherwise = (self.condition(part).tight for part in tree.children(node))
                return Phrase(f"{then} when {test}, and otherwise {otherwise}", loose=True, trailing=True)
        assert isinstance(node, tree.Call)
        return self._call(node)

    def _chain(self, links: list[tree.Compare]) -> Phrase:
        """`a < b < c`, which names each value once."""
        first, steps = links[0], [self._against(link.operator, link.right) for link in links]
        if len(links) > 2:
            return Phrase(f"{self.value(first.left).closed} is {', which is '.join(steps)}", loose=True)
        lower = self._against(MIRRORED[first.operator], first.left)
        return Phrase(f"{self.value(first.right).closed} is {lower} and {steps[1]}", loose=True)


def _turned(node: tree.Compare, operator: Operator) -> tuple[Node, Operator, Node]:
    """With the side that is about the dose first."""

    def weight(side: Node) -> tuple[bool, bool]:
        return varies_by_dose(side), constant(side) is None and not isinstance(side, tree.Literal)

    if weight(node.right) > weight(node.left):
        return node.right, MIRRORED[operator], node.left
    return node.left, operator, node.right


def _plural(word: str, count: float) -> str:
    return word if count == 1 else f"{word}s"


def closing_condition(node: Node) -> Node | None:
    """C, if the node is `not any(C) or level < min(level where C)`: the usual way to close doses."""
    match node:
        case tree.Logic(
            operator="or",
            parts=(
                tree.Not(operand=tree.Call(where=None) as some),
                tree.Compare(
                    left=tree.Name(name="dose" | "level") as own, operator="<", right=tree.Call() as first
                ),
            ),
        ):
            is_any = some.function.quantifies and some.function.extreme == "highest"
            is_first = extreme_over_doses(first) == "lowest" and measure_of_one_dose(first) == own.name
            if is_any and is_first and first.where and shape(first.where) == shape(some.arguments[0]):
                return first.where
    return None
