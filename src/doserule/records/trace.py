"""The trace, format 1: a record of one run that stands alone."""

from typing import Literal

from doserule.core.doses import Doses, Order
from doserule.records.decision import Condition, Decision, Record, Value


class RuleFile(Record):
    name: str
    text: str
    meaning: str
    """A SHA-256 digest that ignores layout, comments and letter case."""
    protocol: str | None
    reading: list[str]
    """The rule in English, a paragraph an entry."""


class Plugin(Record):
    kind: Literal["function", "selector", "model"]
    name: str
    distribution: str
    version: str | None


class InputFile(Record):
    role: Literal["rule", "summary", "draws", "data"]
    name: str
    sha256: str | None
    """Of the file's bytes. Objects passed in Python have none."""
    format: str
    warmup_dropped: int


class Column(Record):
    name: str
    origin: Literal["summary", "data", "draws", "model", "rule"]
    definition: str | None
    """As the rule has it. A summary that supplies a defined name cannot be checked against this."""


class Row(Record):
    dose: str
    values: dict[str, Value]
    mcse: dict[str, float | None]
    ess: dict[str, float | None]
    draws: dict[str, float | None]
    error: dict[str, float | None]
    """Bounds on the errors of a direct calculation."""


class Finding(Record):
    code: str
    message: str
    line: int | None
    """In the rule."""


class Trace(Record):
    format: Literal[1]
    digest: str
    """SHA-256, in hex, of the RFC 8785 form of this document without this key."""
    created: str
    """In UTC, as ISO 8601."""
    versions: dict[str, str]
    plugins: list[Plugin]
    rule: RuleFile
    inputs: list[InputFile]
    headers: dict[str, str]
    """The names that were mapped to other headers."""
    unit: str | None
    dose_order: Order
    columns: list[Column]
    table: list[Row]
    conditions: list[Condition]
    decisions: list[Decision]
    findings: list[Finding]

    @property
    def doses(self) -> Doses:
        return Doses(tuple(row.dose for row in self.table), self.unit, self.dose_order)

    def _repr_html_(self) -> str:
        from doserule.render.report import notebook_view

        return notebook_view(self)
