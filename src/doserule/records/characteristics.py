"""What simulation gives: operating characteristics. Lists by dose are in dose order."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from doserule.records.base import Record, Result
from doserule.records.curve import Band
from doserule.records.tidy import Columns, names_in, tidy
from doserule.records.trace import Finding, Plugin, RuleFile
from doserule.trial.doses import Order

StopReason = Literal["none", "max_patients", "undecided", "unknown_size", "several_doses"]
"""Why a trial ends: `next_dose` gives none, is undecided or gives a set; the size is unknown; it is full."""
HEADLINES = ("correct", "overdose_selected", "overdose_patients", "early_stop", "dlts", "sample_size")
"""The figures by which designs are compared."""


class SourceFile(Record):
    name: str
    sha256: str | None
    """Of the file's bytes. Objects passed in Python have none."""


class UndecidedExample(Record):
    """A trial that ended undecided."""

    data: str
    cause: str


class Study(Result):
    """The rule and the trial that a result is about."""

    format: Literal[1]
    versions: dict[str, str]
    plugins: list[Plugin]
    rule: RuleFile
    doses: list[str]
    unit: str | None
    dose_order: Order
    dose_names: list[str]
    """With their units."""
    max_patients: int
    result: str
    """The decision that is a trial's result."""
    data_file: SourceFile | None
    """The trial so far, and any borrowed patients."""
    enrolled: int
    """The trial's own patients in that file."""
    pending: int
    """Those of them whose outcome is not yet known."""
    borrowed: int
    model_is_sampled: bool
    """Its probabilities then have a Monte Carlo error, which no standard error here takes in."""
    window: float | None
    """That of a time-to-event model."""
    findings: list[Finding]
    undecided_examples: list[UndecidedExample]


class NoneShare(Record):
    label: str | None
    share: float


class StopShare(Record):
    reason: StopReason
    label: str | None
    """That of `next_dose`, where it gave none."""
    share: float


class BandShare(Record):
    name: str
    selected: float
    """The share of trials whose result has a dose in the band."""
    patients: float
    """The share of all patients, over all trials, who are treated in the band."""


class AlertShare(Record):
    code: str
    share: float
    """Of the trials that raise it at least once, in a decision that they act on."""
    waived: bool


class Figures(Record):
    """Shares of trials, and means per trial."""

    correct: float
    """The result has one of the `correct_doses` and no overdose, or has no dose where none is correct."""
    overdose_selected: float
    overdose_patients: float
    early_stop: float
    """The trial ends with no dose before it is full."""
    selected: list[float]
    """A result of several doses counts at each of them."""
    several: float
    none: float
    none_labels: list[NoneShare]
    undecided: float
    stops: list[StopShare]
    patients: list[float]
    dlts_by_dose: list[float]
    sample_size: float
    dlts: float
    bands: list[BandShare]
    outcomes: dict[str, list[float]]
    """The patients at each dose who have each outcome other than a DLT."""
    alerts: list[AlertShare]
    """Those that some trial raises, in any scenario."""


class SizeShare(Record):
    patients: int
    share: float


class Scenario(Figures):
    name: str
    tox: list[float]
    """The true DLT probabilities."""
    true_outcomes: dict[str, list[float]]
    correct_doses: list[str]
    """Those in the target band; failing that, the most toxic that are no overdose."""
    true_bands: list[list[str]]
    """The bands in which each dose truly lies."""
    sample_sizes: list[SizeShare]
    standard_errors: Figures | None
    """None if the figures are exact, or rest on one trial."""


class Spread(Record):
    """How one of `HEADLINES` varies among random scenarios."""

    figure: str
    mean: float
    low: float
    """The 10th percentile."""
    median: float
    high: float
    """The 90th percentile."""


class RandomScenarios(Record):
    count: int
    seed: int
    target: float
    """In each scenario, a dose chosen at random is the nearest to this DLT probability."""
    spreads: list[Spread]


class Characteristics(Study):
    method: Literal["exact", "sampled"]
    trials: int | None
    """In each scenario."""
    seed: int | None
    states: int
    """The states of a trial on which the rule was run."""
    scenario_file: SourceFile | None
    random_scenarios: RandomScenarios | None
    bands: list[Band]
    overdose: Band
    """The true DLT probabilities that count as an overdose."""
    scenarios: list[Scenario]
    courses: Columns | None = Field(default=None, exclude=True, repr=False)
    """If asked for: each sampled trial's cohorts, as columns."""

    def tables(self) -> dict[str, Columns]:
        """`summary` has a row for each scenario, and `doses` one for each scenario and dose."""
        summary, doses, stops, alerts = [], [], [], []
        for one in self.scenarios:
            key = {"design": self.rule.name, "scenario": one.name}
            summary.append(key | {name: getattr(one, name) for name in (*HEADLINES, "none", "undecided")})
            stops += [key | dict(stop) for stop in one.stops]
            alerts += [key | dict(alert) for alert in one.alerts]
            for at, dose in enumerate(self.doses):
                row = {"dose": dose, "tox": one.tox[at], "selected": one.selected[at]}
                row |= {"patients": one.patients[at], "dlts": one.dlts_by_dose[at]}
                doses.append(key | row)
        found = {
            "summary": tidy(names_in(summary), summary),
            "doses": tidy(names_in(doses), doses),
            "stops": tidy(names_in(stops), stops),
            "alerts": tidy(["design", "scenario", *AlertShare.model_fields], alerts),
        }
        return found | {"courses": self.courses} if self.courses else found


class SideBySide(Result):
    """Several rules, on the same scenarios and patients, judged by the same bands."""

    designs: list[Characteristics]

    def tables(self) -> dict[str, Columns]:
        own = [design.tables() for design in self.designs]
        return {name: _stacked([tables[name] for tables in own]) for name in own[0]}


def _stacked(tables: Sequence[Columns]) -> Columns:
    stacked: Columns = {name: [] for table in tables for name in table}
    for table in tables:
        blank = [None] * len(table.get("design", ()))
        for name, column in stacked.items():
            column += table.get(name, blank)
    return stacked
