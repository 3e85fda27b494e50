"""The trace, format 1: a record of one run that stands alone."""

from functools import cached_property
from typing import Any, Literal, Self

from pydantic import computed_field, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from doserule.records.base import Record, Result
from doserule.records.curve import Curve
from doserule.records.decision import Condition, Decision, Value
from doserule.records.seal import digest_of
from doserule.records.trial_record import TrialRecord
from doserule.trial.doses import Doses, Drug, Order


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


class ColumnSource(Record):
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


class Trace(Result):
    format: Literal[1]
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

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def digest(self) -> str:
        """SHA-256, in hex, of the RFC 8785 form of this document without this key."""
        # It costs as much as the decision, so it waits until the trace is first written or shown.
        return digest_of(self.model_dump(exclude={"digest"}))

    @model_validator(mode="wrap")
    @classmethod
    def _keep_stated_digest(cls, document: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Reading a trace must never seal it anew, which would hide a change."""
        if not (isinstance(document, dict) and isinstance(document.get("digest"), str)):
            return validate(document)
        trace = validate({key: value for key, value in document.items() if key != "digest"})
        vars(trace)["digest"] = document["digest"]
        return trace

    @property
    def doses(self) -> Doses:
        drugs = tuple(Drug(drug.name, tuple(drug.amounts), drug.unit) for drug in self.drugs)
        return Doses(tuple(row.dose for row in self.table), self.unit, self.dose_order, drugs)
