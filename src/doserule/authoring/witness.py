"""A table of evidence that shows what a rule does, in the form that `run` reads."""

import csv
import io
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import computed_field

from doserule.core.errors import Finding, Place
from doserule.core.numbers import show
from doserule.core.values import Values, plain
from doserule.evidence import InlineText
from doserule.records.base import Record
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.rule import Rule

Cell = float | bool | str
_READ_BY_ALL = ("group", "cohort", "dose", "n", "dlt", "backfill")
_FORMULA_STARTS = ("=", "+", "-", "@")


class Witness(Record):
    role: Literal["summary", "data"]
    """The keyword of `run` that reads it."""
    columns: dict[str, list[Cell]]

    def cells(self) -> dict[str, list[str]]:
        return {header: list(map(_shown, values)) for header, values in self.columns.items()}

    def csv(self) -> str:
        """A space before a text keeps a spreadsheet from running it, and `run` ignores outer spaces."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.columns)
        for row in zip(*self.columns.values(), strict=True):
            writer.writerow(
                f" {cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else _shown(cell)
                for cell in row
            )
        return text.getvalue()

    def run(self, rule: Rule) -> Trace:
        table = InlineText(self.csv(), Place("witness"))
        if self.role == "summary":
            return rule.run(summary=table)
        # Where two rules are compared, one may read an outcome that the other does not.
        read = {*_READ_BY_ALL, *rule.needs.columns, *rule.needs.outcomes}
        if rule.needs.window:
            read.add("followup")
        ignore = [header for header in self.columns if header not in read]
        # Or only one may borrow. The trial's own patients stand last.
        groups = self.columns.get("group", [])
        where = {"group": groups[-1]} if len(set(groups)) > 1 and not rule.needs.groups else None
        return rule.run(data=table, ignore=ignore, where=where)


class Shown(NamedTuple):
    finding: Finding
    witness: Witness | None = None


def decision_in(trace: Trace, name: str) -> Decision:
    return next(one for one in trace.decisions if one.name == name)


def _shown(value: Cell) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return show(value, 15) if isinstance(value, float) else value


def summary_witness(columns: Mapping[str, Values]) -> Witness:
    return Witness(role="summary", columns={header: plain(values) for header, values in columns.items()})


class Witnessed(Record):
    """Something that one trial may show."""

    trial: Witness | None
    """The shortest that does. `run` has confirmed it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def witness(self) -> str | None:
        """The same trial as the text of a CSV file."""
        return self.trial.csv() if self.trial else None
