"""Located problems: the one way that doserule refuses, and the findings that it reports."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_EXCERPT_WIDTH = 76


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c in "\t\xa0\u202f" else ascii(c)[1:-1] for c in text)


class Place(NamedTuple):
    """Where something stands in a file. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None
    excerpt: str = ""
    """The line itself. `width` characters of it are underlined, from `column`."""
    width: int = 1

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)

    def shown(self) -> list[str]:
        """The excerpt, cut to fit a screen, over its underline."""
        if not self.excerpt.strip():
            return []
        start = (self.column or 1) - 1
        first = 0 if start + min(self.width, 40) < _EXCERPT_WIDTH else max(0, start - 24)
        visible = self.excerpt[first : first + _EXCERPT_WIDTH]
        lead = "..." if first else ""
        line = lead + printable(visible) + ("..." if first + len(visible) < len(self.excerpt) else "")
        if self.column is None:
            return [line]
        before, marked = visible[: start - first], visible[start - first :][: self.width]
        return [line, " " * len(lead + printable(before)) + "^" * max(1, len(printable(marked)))]


class Problem(NamedTuple):
    """One reason for a refusal, and what to do about it."""

    message: str
    place: Place | None = None
    advice: str = ""

    def __str__(self) -> str:
        head = f"{self.place}: {self.message}" if self.place else self.message
        below = [*(self.place.shown() if self.place else []), *map(printable, self.advice.splitlines())]
        return "\n  ".join([printable(head), *below])


class Finding(NamedTuple):
    """Something that a person should look at, which does not stop a decision.

    Findings go into traces, so a message names no directory and no patient.
    """

    code: str
    message: str
    place: Place | None = None
    advice: str = ""


class DoseRuleError(Exception):
    """A refusal: a bad rule, bad evidence or bad usage."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.problems))

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback through our code, which says nothing to an author."""
        return str(self).splitlines()


def refusal(message: str, place: Place | None = None, advice: str = "") -> DoseRuleError:
    return DoseRuleError(Problem(message, place, advice))


def each_or_refuse(action: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result for every item, or one refusal with the problems of them all."""
    results: list[Result] = []
    problems: list[Problem] = []
    for item in items:
        try:
            results.append(action(item))
        except DoseRuleError as error:
            problems += error.problems
    if problems:
        raise DoseRuleError(*problems)
    return results


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Advice that names the known word nearest to `word`; empty if none is near."""
    from difflib import get_close_matches

    words = sorted(known)
    shuffled = [other for other in words if sorted(other.lower()) == sorted(word.lower())]
    nearest = shuffled or get_close_matches(word.lower(), words, n=1, cutoff=0.7)
    return f"did you mean `{nearest[0]}`?" if nearest else ""
