"""What simulation gives: operating characteristics and decision paths. Lists by dose are in dose order."""

from typing import Literal

from doserule.records.base import Record
from doserule.records.curve import Band
from doserule.records.decision import Outcome
from doserule.records.trace import Finding, Plugin, RuleFile
from doserule.trial.doses import Doses, Order

StopReason = Literal["none", "max_patients", "undecided", "unknown_size", "several_doses"]
"""Why a trial ends: `next_dose` gives none, is undecided or gives a set; the size is unknown; it is full."""


class SourceFile(Record):
    name: str
    sha256: str | None
    """Of the file's bytes. Objects passed in Python have none."""


class Study(Record):
    """The rule and the trial that a result is about."""

    format: Literal[1]
    versions: dict[str, str]
    plugins: list[Plugin]
    rule: RuleFile
    doses: list[str]
    unit: str | None
    dose_order: Order
    max_patients: int
    result: str
    """The decision that is a trial's result."""
    findings: list[Finding]

    @property
    def dose_list(self) -> Doses:
        return Doses(tuple(self.doses), self.unit, self.dose_order)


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


class Figures(Record):
    """Shares of trials, and means per trial."""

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


class SizeShare(Record):
    patients: int
    share: float


class Scenario(Figures):
    name: str
    tox: list[float]
    """The true DLT probabilities."""
    true_bands: list[list[str]]
    """The bands in which each dose truly lies."""
    sample_sizes: list[SizeShare]
    standard_errors: Figures | None
    """None if the figures are exact, or rest on one trial."""


class UndecidedExample(Record):
    """A trial that ended undecided."""

    data: str
    cause: str


class Characteristics(Study):
    method: Literal["exact", "sampled"]
    trials: int | None
    """In each scenario."""
    seed: int | None
    states: int
    """The distinct states of a trial on which the rule was run."""
    scenario_file: SourceFile
    bands: list[Band]
    scenarios: list[Scenario]
    undecided_examples: list[UndecidedExample]


class Cohort(Record):
    dose: str
    n: int
    dlt: int


class Path(Record):
    """Where the trial stands after some hypothetical cohorts."""

    cohorts: list[Cohort]
    n: list[int]
    dlt: list[int]
    values: dict[str, list[float]]
    """The posterior quantities."""
    next_dose: Outcome
    """Before any patient, this is the trial's `start`."""
    size: int | None
    """Of the next cohort, if there is one."""
    stop: StopReason | None
    result: Outcome | None
    """Where the trial ends."""


class Paths(Study):
    data_file: SourceFile | None
    cohorts: int
    cutoffs: dict[str, list[float]]
    """The constants with which the rule compares each posterior quantity."""
    paths: list[Path]
    """The present state first. Each path is followed by those that continue it."""
    undecided_examples: list[UndecidedExample]
