"""The trace: a record of one run that stands alone."""

from typing import Any, Literal

from pydantic_core import to_json

from doserule.records.base import Record
from doserule.records.curve import Curve, CurvePoint
from doserule.records.decision import Condition, Decision, Value
from doserule.records.format_1 import drop_later_keys
from doserule.records.meeting import Link
from doserule.records.seal import Sealed
from doserule.records.tidy import Columns, tidy
from doserule.records.trial_record import TrialRecord
from doserule.trial.doses import Doses, Drug, Order

FORMAT: Literal[2] = 2


class RuleFile(Record):
    name: str
    text: str
    meaning: str
    """The rule digest: a SHA-256 digest that ignores layout, comments and letter case."""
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


class ColumnSource(Record):
    name: str
    origin: Literal["summary", "data", "draws", "model", "rule"]
    definition: str | None
    """As the rule has it. A summary that supplies a defined name cannot be checked against this."""
    probability: bool = False
    same_as: str | None = None
    """The column behind a definition that only gives it another name."""


class Row(Record):
    dose: str
    values: dict[str, Value]
    mcse: dict[str, float | None]
    ess: dict[str, float | None]
    draws: dict[str, float | None]
    error: dict[str, float | None]
    """Bounds on the errors of a direct calculation."""
    rounding: dict[str, float | None] = {}
    """Half a unit of the last digit, for supplied values that were written to few digits."""


class Finding(Record):
    code: str
    message: str
    line: int | None
    """In the rule."""
    safety: bool = False
    """It bears on whether the dose is safe, so it is shown beside the outcome."""


class DrugAmounts(Record):
    name: str
    amounts: list[float]
    unit: str | None


class Options(Record):
    """How the user asked for the evidence to be read, besides `headers`."""

    ignore: list[str] = []
    where: dict[str, list[str]] = {}
    sheet: str | None = None
    add_doses: list[float] = []


class Trace(Sealed):
    format: Literal[1, 2]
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
    columns: list[ColumnSource]
    table: list[Row]
    conditions: list[Condition]
    decisions: list[Decision]
    findings: list[Finding]
    drugs: list[DrugAmounts] = []
    options: Options = Options()
    trial: TrialRecord | None = None
    """The trial data, if there was any."""
    curve: Curve | None = None
    """Where `tox` came as draws. An exact model gives it again from `trial` whenever it is needed."""
    cutoff: str | None = None
    """The date of the data cut-off, as ISO 8601."""
    effort: int = 1
    """The multiple of the usual number of draws at which a sampled fit ended."""
    platform: str | None = None
    code_digest: str | None = None
    """Of the installed code that made this trace."""
    previous: Link | None = None

    # A `model_serializer` would serve both, and take three times as long over every trace.
    def model_dump(self, **options: Any) -> dict[str, Any]:
        document = super().model_dump(**options)
        if self.format == 1:
            drop_later_keys(document)
        return document

    def model_dump_json(self, **options: Any) -> str:
        if self.format != 1:
            return super().model_dump_json(**options)
        layout = {name: options.pop(name) for name in ("indent", "ensure_ascii") if name in options}
        return to_json(self.model_dump(mode="json", **options), **layout).decode()

    def _content(self) -> dict[str, Any]:
        return self.model_dump(exclude={"digest"}) if self.format == 1 else vars(self)

    @property
    def doses(self) -> Doses:
        drugs = tuple(Drug(drug.name, tuple(drug.amounts), drug.unit) for drug in self.drugs)
        return Doses(tuple(row.dose for row in self.table), self.unit, self.dose_order, drugs)

    def tables(self) -> dict[str, Columns]:
        """`decisions`, `table` (a row for each dose), `errors`, `findings`, `cohorts` and `curve`.

        They hold only what the trace does, so `curve` is empty unless `tox` came as draws.
        """
        decisions = [{**dict(d), "dose": d.doses, "provisional": d.provisional} for d in self.decisions]
        rows = [{**row.values, "dose": row.dose} for row in self.table]
        errors = [
            {"dose": row.dose, "name": name, "value": row.values.get(name)}
            | {kind: getattr(row, kind).get(name) for kind in _ERRORS}
            for row in self.table
            for name in row.mcse | row.error
        ]
        cohorts = self.trial.cohorts if self.trial else []
        outcomes = list(cohorts[0].outcomes) if cohorts else []
        points = self.curve.points if self.curve else []
        return {
            "decisions": tidy(_OF_DECISION, decisions),
            "table": tidy(["dose", *(column.name for column in self.columns)], rows),
            "errors": tidy(["dose", "name", "value", *_ERRORS], errors),
            "findings": tidy(Finding.model_fields, [dict(finding) for finding in self.findings]),
            "cohorts": tidy([*_OF_COHORT, *outcomes], [dict(one) | one.outcomes for one in cohorts]),
            "curve": tidy(CurvePoint.model_fields, [dict(point) for point in points]),
        }


_OF_DECISION = (
    *("name", "outcome", "dose", "label", "stability", "provisional"),
    *("alerts", "interim", "stopped", "cause"),
)
_OF_COHORT = ("dose", "n", "dlt", "pending", "not_evaluable", "backfill", "departure")
_ERRORS = ("mcse", "ess", "draws", "error")
