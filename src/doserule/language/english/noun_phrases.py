"""Numbers and texts as noun phrases."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from doserule.core import registry
from doserule.core.memo import Answers, remembered
from doserule.core.values import Type
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.english.vocabulary import (
    COUNTED,
    Phrase,
    exactly,
    is_condition,
    is_tried,
    measure_of_one_dose,
    names_another_dose,
    noun,
    quoted,
)
from doserule.language.queries import is_named, varies_by_dose
from doserule.language.tree import Node

_OPERATIONS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_SIGNS = {"+": "+", "-": "−", "*": "×", "/": "/"}
_STATISTICS = {"mean": "mean", "sd": "standard deviation", "median": "median"}
_AFTER_SUPERLATIVE = re.compile(r"(?:highest|lowest|largest|smallest|greatest|best) \{(\d+)\}")
IT, CANDIDATE, SELECTED = "it", "the candidate dose", "the selected dose"


class ValuePhrases(ABC):
    """Speaks of the dose in hand as `subject`, and of the doses that a function runs over as "the dose"."""

    def __init__(
        self, unit: str | None, subject: str | None = IT, by_subject: dict[str | None, Answers] | None = None
    ) -> None:
        self._unit, self.subject, self._by_subject = unit, subject, by_subject or {}
        # A condition may be tried in one form and then put in another, at every level of nesting.
        self._answers = self._by_subject.setdefault(subject, {})

    @abstractmethod
    def condition(self, node: Node, holds: bool = True) -> Phrase:
        """A clause that says that the condition holds, or that it does not."""

    @abstractmethod
    def which(self, condition: Node, plural: bool = False) -> Phrase:
        """A relative clause that picks out doses: "that have been tried"."""

    def speaking_of(self, subject: str | None) -> Self:
        return self if subject == self.subject else type(self)(self._unit, subject, self._by_subject)

    def for_sentence(self, expressions: Sequence[Node], name: str = CANDIDATE) -> Self:
        """Once a sentence names a second dose, "it" could be either, so the dose in hand gets its name."""
        return self.speaking_of(name if any(map(names_another_dose, expressions)) else IT)

    @property
    def of_others(self) -> Self:
        return self.speaking_of(None)

    def worded(self, plugin: registry.Function | registry.Selector, arguments: Sequence[Node]) -> str:
        """A function's or selector's own wording, with its arguments in their places."""
        wording, last = plugin.wording, len(plugin.arguments) - 1
        texts = []
        for index, node in enumerate(arguments):
            place = min(index, last)
            phrase = self.condition(node) if plugin.arguments[place] is Type.TRUTH else self.value(node)
            texts.append(phrase.bare if str(place) in _AFTER_SUPERLATIVE.findall(wording) else phrase.tight)
        if len(texts) > last + 1:
            texts[last:] = [listed(texts[last:])]
            wording = wording.replace(f" and {{{last}}}", f", {{{last}}}")
        if registry.provider(plugin) is None:
            return wording.format(*texts)
        # A plug-in's wording may be that of another, or leave an argument out.
        unplaced = [text for place, text in enumerate(texts) if f"{{{place}}}" not in wording]
        inputs = f", from {listed(unplaced)}" if unplaced else ""
        return f"{wording.format(*texts)} (by the plug-in {quoted(plugin.name)}{inputs})"

    @remembered
    def value(self, node: Node) -> Phrase:
        if is_condition(node) and not isinstance(node, tree.Literal):
            return Phrase(f"whether {self.condition(node).text}", trailing=True)
        if measure := measure_of_one_dose(node):
            return self._position(node) if measure == "dose" else self._position(node).after("the level of")
        match node:
            case tree.Literal() if isinstance(node.value, float):
                return Phrase(exactly(node.value))
            case tree.Literal():
                return Phrase(quoted(node.value) if isinstance(node.value, str) else str(node.value).lower())
            case tree.Name() | tree.Defined():
                return Phrase(self._named(node))
            case tree.Negative():
                operand = self.value(node.operand).tight
                return Phrase(f"−{operand}") if operand[0].isdigit() else Phrase(f"minus {operand}", True)
            case tree.Arithmetic(left=tree.Literal(), operator="/", right=tree.Literal()):
                return Phrase(f"{self.value(node.left).text}/{self.value(node.right).text}", loose=True)
            case tree.Arithmetic():
                return Phrase(self._arithmetic(node), loose=True)
            case tree.If():
                then, otherwise = self.value(node.then), self.value(node.otherwise)
                rest = otherwise.text if isinstance(node.otherwise, tree.If) else otherwise.closed
                test = self.condition(node.condition).closed
                return Phrase(f"{then.closed} if {test}, and otherwise {rest}", trailing=True)
            case tree.At():
                return self._the_dose(node.condition).after(f"{self.of_others.value(node.subject).tight} at")
            case tree.Posterior(statistic="p"):
                event = self.condition(node.argument).text
                return Phrase(f"the posterior probability that {event}", trailing=True)
            case tree.Posterior():
                statistic = _STATISTICS.get(node.statistic, f"{exactly(node.share)} quantile")
                return Phrase(f"the posterior {statistic} of {self.value(node.argument).tight}", loose=True)
        assert isinstance(node, tree.Call)
        return self._call(node)

    def _named(self, node: tree.Name | tree.Defined) -> str:
        if node.name == "dose":
            return "the dose" if self.subject in (IT, None) else str(self.subject)
        if self.subject is None or not varies_by_dose(node):
            return f"the {noun(node)}"
        return f"its {noun(node)}" if self.subject == IT else f"{self.subject}'s {noun(node)}"

    def _arithmetic(self, node: tree.Arithmetic, in_formula: bool = False) -> str:
        """One operation in words; several as a formula, with the usual precedence."""
        in_formula = in_formula or any(isinstance(side, tree.Arithmetic) for side in tree.children(node))

        def operand(side: Node, on_left: bool) -> str:
            if on_left and isinstance(side, tree.At) and not measure_of_one_dose(side):
                return f"({self.value(side).text})"  # "at the current dose plus 1" would name another dose
            if not isinstance(side, tree.Arithmetic):
                return self.value(side).tight
            binds = node.operator in "+-" and side.operator in "*/"
            runs_on = on_left and (node.operator in "+-" or side.operator == "*")
            text = self._arithmetic(side, in_formula=True)
            return text if binds or runs_on else f"({text})"

        sign = (_SIGNS if in_formula else _OPERATIONS)[node.operator]
        start = f"{operand(node.left, True)} {sign}"
        return f"{'twice' if start == '2 times' else start} {operand(node.right, False)}"

    def _call(self, node: tree.Call) -> Phrase:
        function, first = node.function, node.arguments[0]
        ends_in_condition = Type.TRUTH in function.arguments
        if (
            function.is_size
            and function.keeps_scale
            and isinstance(first, tree.Arithmetic)
            and first.operator == "-"
        ):
            start, end = self.value(first.left), self.value(first.right)
            return Phrase(f"the distance of {start.tight} from {end.tight}", loose=True)
        if not function.takes_where:
            return Phrase(self.worded(function, node.arguments), True, ends_in_condition)
        scope = self.which(node.where, plural=True) if node.where else None
        if function.adds and is_named(first, *COUNTED):
            total = f"the total {self.of_others.value(first).bare}"
            return (
                Phrase(f"{total} at the doses {scope.text}", True, scope.trailing) if scope else Phrase(total)
            )
        if function.counts and not scope:
            return self.which(first, plural=True).after("the number of doses")
        text = self.of_others.worded(function, node.arguments)
        if ends_in_condition:
            return Phrase(f"{text} (among the doses {scope.text})" if scope else text, trailing=True)
        if len(node.arguments) > 1:
            text += ","
        if scope:
            return Phrase(f"{text} over the doses {scope.text}", True, scope.trailing)
        return Phrase(f"{text} over all doses", loose=not function.aggregate)

    @remembered
    def _position(self, node: Node) -> Phrase:
        """The dose whose amount or level this is."""
        if isinstance(node, tree.At):
            return self._the_dose(node.condition)
        assert isinstance(node, tree.Call)
        end = f"the {node.function.extreme}"
        if node.where is None:
            return Phrase(f"{end} of all the doses")
        if is_tried(node.where):
            return Phrase(f"{end} dose tried so far")
        return self.which(node.where).after(f"{end} dose")

    def _the_dose(self, condition: Node) -> Phrase:
        match condition:
            case tree.Name(name="current" | "selected"):
                return Phrase(f"the {condition.name} dose")
            case tree.Name(kind="decision"):
                return Phrase(f"the dose selected as {quoted(condition.name)}")
        return self.which(condition).after("the one dose")
