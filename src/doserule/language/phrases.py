"""English for expressions. Brackets appear only where the words alone would leave the grouping in doubt."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from doserule.core import registry
from doserule.core.numbers import MIRRORED, NEGATED, Operator, show
from doserule.core.values import Type
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.queries import conjuncts, constant, is_named, unaliased, varies_by_dose
from doserule.language.tree import Node, once_per_node

_SIZES = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "==": "exactly", "!=": "other than"}
_COUNTS = {**_SIZES, "<": "fewer than", ">": "more than"}
_POSITIONS = {
    "<": "below ",
    "<=": "at or below ",
    ">": "above ",
    ">=": "at or above ",
    "==": "",
    "!=": "not ",
}
_OPERATIONS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_SIGNS = {"+": "+", "-": "−", "*": "×", "/": "/"}
_NOUNS = {
    "n": "number of patients",
    "dlt": "number of DLTs",
    "cohorts": "number of cohorts",
    "last_n": "number of patients in the last cohort",
    "last_dlt": "number of DLTs in the last cohort",
    "dose": "dose",
    "tox": "DLT probability",
}
_COUNTED = {"n": "patient", "dlt": "DLT", "cohorts": "cohort"}
_STATISTICS = {"mean": "mean", "sd": "standard deviation", "median": "median"}
_PLURALS = {"is": "are", "has": "have", "meets": "meet", "does": "do"}
_AFTER_SUPERLATIVE = r"(highest|lowest|largest|smallest|greatest|best) \{%d\}"


class Phrase(NamedTuple):
    text: str
    loose: bool = False
    """It has parts of its own, so it needs brackets inside a phrase of the same kind."""
    trailing: bool = False
    """It ends in a condition, which would swallow any words that came after."""

    @property
    def tight(self) -> str:
        return f"({self.text})" if self.loose or self.trailing else self.text

    @property
    def closed(self) -> str:
        return f"({self.text})" if self.trailing else self.text

    @property
    def bare(self) -> str:
        """To follow "the highest"."""
        return self.text[4:] if self.tight.startswith("the ") else f"value of {self.tight}"


def quoted(text: str) -> str:
    return f"“{text}”"


def exactly(value: float) -> str:
    """With every digit that the number has."""
    return next(text for digits in range(12, 18) if float(text := show(value, digits)) == value)


@once_per_node
def is_condition(node: Node) -> bool:
    match node:
        case tree.Literal():
            return isinstance(node.value, bool)
        case tree.Name():
            return node.kind in ("set", "decision") or node.name == "current"
        case tree.Defined() | tree.At():
            return is_condition(tree.children(node)[0])
        case tree.If():
            return is_condition(node.then) or is_condition(node.otherwise)
        case tree.Call():
            return node.function.result is Type.TRUTH
    return isinstance(node, tree.Compare | tree.Logic | tree.Not)


def noun(node: tree.Name | tree.Defined) -> str:
    """What a column or a definition is called, without an article."""
    body = unaliased(node)
    is_chance = isinstance(body, tree.Posterior) and body.statistic == "p"
    if node.name in ("target", "overdose", "underdose") and (is_chance or isinstance(body, tree.Name)):
        return f"{node.name} probability"
    if is_chance:
        return f"probability {quoted(node.name)}"
    is_word = node.name.isalpha() and len(node.name) > 3
    return _NOUNS.get(node.name, node.name if is_word else f"value {quoted(node.name)}")


class Phrases:
    """Speaks of the dose in hand as "it", and of the doses that a function runs over as "the dose"."""

    def __init__(self, unit: str | None, in_hand: bool = True) -> None:
        self._unit, self._in_hand = unit, in_hand
        self._values: dict[Node, Phrase] = {}

    @cached_property
    def of_others(self) -> "Phrases":
        return Phrases(self._unit, in_hand=False) if self._in_hand else self

    def value(self, node: Node) -> Phrase:
        if node not in self._values:
            self._values[node] = self._value(node)
        return self._values[node]

    def condition(self, node: Node, holds: bool = True) -> Phrase:
        if predicate := self._predicate(node, holds):
            return predicate._replace(text=f"{'it' if self._in_hand else 'the dose'} {predicate.text}")
        match node:
            case tree.Not():
                return self.condition(node.operand, not holds)
            case tree.Literal():
                return Phrase(f"a condition that is {'always' if node.value == holds else 'never'} met holds")
            case tree.Name() | tree.Defined():
                return Phrase(f"the condition {quoted(node.name)} {'holds' if holds else 'does not hold'}")
            case tree.Compare():
                return self._comparison(node, node.operator if holds else NEGATED[node.operator])
            case tree.At():
                place = self._the_dose(node.condition)
                if predicate := self.of_others._predicate(node.subject, holds):
                    return predicate._replace(text=f"{place.closed} {predicate.text}")
                inner = self.of_others.condition(node.subject, holds)
                return Phrase(f"at {place.closed}, {inner.tight}", trailing=True)
            case tree.Call() if node.function.name == "any" and not node.where:
                if predicate := self.of_others._predicate(node.arguments[0]):
                    return predicate._replace(text=f"{'some' if holds else 'no'} dose {predicate.text}")
        stated = self._compound(node)
        return stated if holds else Phrase(f"it is not true that {stated.tight}", trailing=True)

    def worded(self, plugin: registry.Function | registry.Selector, arguments: Sequence[Node]) -> str:
        """A function's or selector's own wording, with its arguments in their places."""
        wording, last = plugin.wording, len(plugin.arguments) - 1
        phrases = [
            self.condition(node) if plugin.arguments[min(index, last)] is Type.TRUTH else self.value(node)
            for index, node in enumerate(arguments)
        ]
        texts = [
            phrase.bare if re.search(_AFTER_SUPERLATIVE % min(index, last), wording) else phrase.tight
            for index, phrase in enumerate(phrases)
        ]
        if len(texts) > last + 1:
            texts[last:] = [listed(texts[last:])]
            wording = wording.replace(f" and {{{last}}}", f", {{{last}}}")
        text = wording.format(*texts)
        if registry.provider(plugin) is None:
            return text
        unplaced = [argument for argument in texts if argument not in text]
        return (
            f"{text} (by the plug-in {quoted(plugin.name)}{(unplaced and f', from {listed(unplaced)}') or ''})"
        )

    def which(self, condition: Node, plural: bool = False) -> Phrase:
        """A relative clause that picks out doses: "that have been tried"."""
        parts = conjuncts(condition)
        predicates = [predicate for part in parts if (predicate := self.of_others._predicate(part))]
        if len(predicates) < len(parts) or any(predicate.trailing for predicate in predicates):
            return Phrase(f"at which {self.of_others.condition(condition).tight}", trailing=True)
        verbs = [predicate.text.split(" ", 1) for predicate in predicates]
        text = listed([f"{_PLURALS[verb] if plural else verb} {rest}" for verb, rest in verbs])
        return Phrase(f"that {text}", loose=predicates[0].loose, trailing=len(parts) > 1)

    def _value(self, node: Node) -> Phrase:
        if is_condition(node) and not isinstance(node, tree.Literal):
            return Phrase(f"whether {self.condition(node).text}", trailing=True)
        if position := self._position(node):
            return position if _measure(node) == "dose" else _before("the level of", position)
        match node:
            case tree.Literal(value=float(number)):
                return Phrase(exactly(number))
            case tree.Literal(value=str(text)):
                return Phrase(quoted(text))
            case tree.Literal():
                return Phrase(str(node.value).lower())
            case tree.Name() | tree.Defined():
                own = self._in_hand and varies_by_dose(node) and node.name != "dose"
                return Phrase(f"{'its' if own else 'the'} {noun(node)}")
            case tree.Negative():
                operand = self.value(node.operand).tight
                return Phrase(f"−{operand}") if operand[0].isdigit() else Phrase(f"minus {operand}", True)
            case tree.Arithmetic():
                return Phrase(self._arithmetic(node), loose=True)
            case tree.If():
                then, otherwise = self.value(node.then), self.value(node.otherwise)
                rest = otherwise.text if isinstance(node.otherwise, tree.If) else otherwise.closed
                test = self.condition(node.condition).text
                return Phrase(f"{then.closed} if {test}, and otherwise {rest}", trailing=True)
            case tree.At():
                return _before(
                    f"{self.of_others.value(node.subject).tight} at", self._the_dose(node.condition)
                )
            case tree.Posterior(statistic="p"):
                event = self.condition(node.argument).text
                return Phrase(f"the posterior probability that {event}", trailing=True)
            case tree.Posterior():
                statistic = _STATISTICS.get(node.statistic, f"{exactly(node.share)} quantile")
                return Phrase(f"the posterior {statistic} of {self.value(node.argument).tight}", loose=True)
        assert isinstance(node, tree.Call)
        return self._call(node)

    def _arithmetic(self, node: tree.Arithmetic, in_formula: bool = False) -> str:
        """One operation in words; several as a formula, with the usual precedence."""
        in_formula = in_formula or any(isinstance(side, tree.Arithmetic) for side in tree.children(node))

        def operand(side: Node, on_left: bool) -> str:
            if not isinstance(side, tree.Arithmetic):
                return self.value(side).tight
            binds = side.operator in "*/" if node.operator in "+-" else False
            runs_on = on_left and (node.operator in "+-" or side.operator == "*")
            text = self._arithmetic(side, in_formula=True)
            return text if binds or runs_on else f"({text})"

        sign = (_SIGNS if in_formula else _OPERATIONS)[node.operator]
        return f"{operand(node.left, True)} {sign} {operand(node.right, False)}"

    def _call(self, node: tree.Call) -> Phrase:
        function, first = node.function, node.arguments[0]
        if function.name == "abs" and isinstance(first, tree.Arithmetic) and first.operator == "-":
            return Phrase(
                f"the distance of {self.value(first.left).tight} from {self.value(first.right).tight}", True
            )
        if not function.takes_where:
            return Phrase(self.worded(function, node.arguments), True, Type.TRUTH in function.arguments)
        if function.name == "sum" and is_named(first, *_COUNTED):
            text = f"the total {self.of_others.value(first).bare}"
            if not node.where:
                return Phrase(text)
        elif function.name == "count" and not node.where:
            return Phrase(f"the number of doses {self.which(first, plural=True).text}", trailing=True)
        else:
            text = self.of_others.worded(function, node.arguments)
        if function.arguments[-1] is Type.TRUTH:
            scope = f" (among the doses {self.which(node.where, plural=True).text})" if node.where else ""
            return Phrase(text + scope, trailing=True)
        if node.where is None:
            return Phrase(f"{text} over all doses", loose=not function.aggregate)
        which = self.which(node.where, plural=True)
        return Phrase(f"{text} over the doses {which.text}", True, which.trailing)

    def _position(self, node: Node) -> Phrase | None:
        """The dose whose amount or level this is."""
        if _measure(node) is None:
            return None
        if isinstance(node, tree.At):
            return self._the_dose(node.condition)
        assert isinstance(node, tree.Call)
        end = f"the {'highest' if node.function.name == 'max' else 'lowest'}"
        if node.where is None:
            return Phrase(f"{end} candidate dose")
        return (
            Phrase(f"{end} dose tried so far")
            if _is_tried(node.where)
            else _before(f"{end} dose", self.which(node.where))
        )

    def _the_dose(self, condition: Node) -> Phrase:
        if is_named(condition, "current", "selected"):
            return Phrase(f"the {'current' if is_named(condition, 'current') else 'selected'} dose")
        if isinstance(condition, tree.Name) and condition.kind == "decision":
            return Phrase(f"the dose selected as {quoted(condition.name)}")
        return _before("the one dose", self.which(condition))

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
            case tree.Compare() if _is_tried(node):
                return Phrase("has been tried" if holds else "has not been tried")
            case tree.Compare():
                subject, operator, bound = _turned(node, node.operator if holds else NEGATED[node.operator])
                if isinstance(subject, tree.Name) and not varies_by_dose(bound):
                    return self._measured(subject.name, operator, bound)
        return None

    def _measured(self, name: str, operator: Operator, bound: Node) -> Phrase | None:
        """A dose's amount, level or count, against a bound."""
        if name in _COUNTED and isinstance(bound, tree.Literal):
            things = _COUNTED[name] + "s" * (bound.value != 1)
            return Phrase(f"has {_COUNTS[operator]} {self.value(bound).text} {things}")
        if _measure(bound) == name and (position := self._position(bound)):
            return _before(f"is {_POSITIONS[operator]}".strip(), position)
        if name == "dose":
            unit = f" {self._unit}" if self._unit and isinstance(bound, tree.Literal) else ""
            amount = self.value(bound)
            return amount._replace(text=f"is {_SIZES[operator]} {amount.text}{unit}")
        match bound:
            case tree.Arithmetic(operator="+" | "-", right=tree.Literal(value=float(steps))) if steps > 0:
                if _measure(bound.left) == name and (position := self._position(bound.left)):
                    side, size = (
                        ("above", operator) if bound.operator == "+" else ("below", MIRRORED[operator])
                    )
                    levels = f"{exactly(steps)} level{'s' * (steps != 1)}"
                    return _before(f"is {_COUNTS[size]} {levels} {side}", position)
        return None

    def _comparison(self, node: tree.Compare, operator: Operator) -> Phrase:
        subject, operator, bound = _turned(node, operator)
        if isinstance(bound, tree.Literal) and isinstance(bound.value, bool):
            return self.condition(subject, bound.value == (operator == "=="))
        if is_condition(subject) or is_condition(bound):
            pair = f"({self.condition(subject).text}) and ({self.condition(bound).text})"
            return Phrase(
                f"of the statements {pair}, {'both or neither' if operator == '==' else 'exactly one'} must hold",
                True,
            )
        limit = self._against(operator, bound)
        return Phrase(f"{self.value(subject).closed} is {limit.text}", trailing=limit.trailing)

    def _against(self, operator: Operator, bound: Node) -> Phrase:
        size = {"==": "equal to", "!=": "not equal to"}.get(operator, _SIZES[operator])
        limit = self.value(bound)
        if isinstance(bound, tree.Literal) or (constant(bound) is not None and not limit.loose):
            size = {"==": "", "!=": "not"}.get(operator, size)
        return Phrase(f"{size} {limit.closed}".strip())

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

    def all_of(self, conditions: Sequence[Node]) -> Phrase:
        return Phrase(listed([self.condition(part).tight for part in conditions]), loose=True)

    def _chain(self, links: list[tree.Compare]) -> Phrase:
        """`a < b < c`, which names each value once."""
        first, rest = links[0], [self._against(link.operator, link.right).text for link in links[1:]]
        if len(rest) > 1:
            steps = ", which is ".join([self._against(first.operator, first.right).text, *rest])
            return Phrase(f"{self.value(first.left).closed} is {steps}", loose=True)
        lower = self._against(MIRRORED[first.operator], first.left).text
        return Phrase(f"{self.value(first.right).closed} is {lower} and {rest[0]}", loose=True)


def _before(words: str, phrase: Phrase) -> Phrase:
    return phrase._replace(text=f"{words} {phrase.text}")


def _turned(node: tree.Compare, operator: Operator) -> tuple[Node, Operator, Node]:
    """With the side that is about the dose first."""

    def weight(side: Node) -> tuple[bool, bool]:
        return varies_by_dose(side), constant(side) is None and not isinstance(side, tree.Literal)

    if weight(node.right) > weight(node.left):
        return node.right, MIRRORED[operator], node.left
    return node.left, operator, node.right


def _measure(node: Node) -> str | None:
    """`dose` or `level`, if the node is that of one particular dose."""
    if isinstance(node, tree.At) or (isinstance(node, tree.Call) and node.function.name in ("min", "max")):
        return next((name for name in ("dose", "level") if is_named(tree.children(node)[0], name)), None)
    return None


def _is_tried(node: Node) -> bool:
    match node:
        case tree.Compare(left=tree.Name(name="n"), operator=">", right=tree.Literal(value=0)):
            return True
    return False
