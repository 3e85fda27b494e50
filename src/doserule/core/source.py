"""A rule's text, and spans of it."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from doserule.core.errors import Place, Problem


class Span(NamedTuple):
    """Character offsets into a text; `end` is excluded."""

    start: int
    end: int

    def through(self, last: "Span") -> "Span":
        return Span(self.start, last.end)


class Source:
    """A named text, in which every kind of line break has become `\\n`."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.lines = text.removeprefix("\ufeff").splitlines() or [""]
        self.text = "\n".join(self.lines) + "\n"
        self._starts = list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def line(self, span: Span) -> int:
        return bisect_right(self._starts, span.start)

    def place(self, span: Span) -> Place:
        line = self.line(span)
        column = span.start - self._starts[line - 1] + 1
        return Place(self.name, line, column, self.lines[line - 1], span.end - span.start)

    def problem(self, span: Span, message: str, advice: str = "") -> Problem:
        return Problem(message, self.place(span), advice)
