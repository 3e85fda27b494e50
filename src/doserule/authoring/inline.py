"""Evidence held as text, read exactly as `run` would read it from a file."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from doserule.core.errors import DoseRuleError, Place, Problem
from doserule.records.trace import Trace
from doserule.rule import Rule


class Inline(NamedTuple):
    text: str
    place: Place
    """Where the text starts."""


def run_inline(rule: Rule, tables: Mapping[str, Inline], **others: Any) -> Trace:
    """`tables` go by their role. A refusal points to the text's own place."""
    with TemporaryDirectory() as folder:
        paths = {role: str(Path(folder, f"{role}.csv")) for role in tables}
        for role, table in tables.items():
            Path(paths[role]).write_text(table.text, encoding="utf-8")
        others.update(paths)
        try:
            return rule.run(**others)
        except DoseRuleError as error:
            starts = {paths[role]: table.place for role, table in tables.items()}
            raise DoseRuleError(*(_moved(problem, starts) for problem in error.problems)) from None


def _moved(problem: Problem, starts: Mapping[str, Place]) -> Problem:
    place = problem.place
    if place is None or place.file not in starts:
        return problem
    start = starts[place.file]
    return problem._replace(
        place=place._replace(file=start.file, line=(start.line or 1) + (place.line or 1) - 1)
    )
