"""One meeting as the next one sees it, what its committee chose, and what has changed since."""

from typing import Literal

from doserule.records.base import Record
from doserule.records.decision import Outcome

Mark = Literal["differs", "higher", "inadmissible", "provisional", "undecided"]


class Patients(Record):
    """One cohort, or all the patients at one dose where the data has no cohorts."""

    cohort: int | None
    """Its place in the order of treatment, from 1. None for backfill, which is summed by dose."""
    group: str | None
    """Only for borrowed patients."""
    dose: str
    backfill: bool
    n: int
    dlt: int
    pending: int
    not_evaluable: int
    outcomes: dict[str, int]

    @property
    def treated(self) -> int:
        return self.n + self.pending + self.not_evaluable


class Advice(Outcome):
    """What one decision of the rule gave."""

    decision: str
    provisional: bool
    interim: bool
    stopped: bool


class Meeting(Record):
    """As much of a trace as the next meeting is compared with."""

    trace: str
    """The trace's digest."""
    created: str
    cutoff: str | None
    protocol: str | None
    rule_text: str
    rule_digest: str
    doses: dict[str, str]
    """Each dose's label, with its name in a sentence."""
    advice: list[Advice]
    patients: list[Patients] | None
    """None where the evidence did not count them."""
    probabilities: dict[str, dict[str, float | None]]
    """Each estimate that lies from 0 to 1, at each dose."""


class Choice(Record):
    """What the committee decided."""

    decision: str
    """The decision of the rule that this answers."""
    dose: str | None
    """None is a stop."""
    by: str
    reason: str | None
    marks: list[Mark]
    """The choice `differs` from the rule's, is `higher` or `inadmissible`; or the rule's answer was
    `provisional` or `undecided`. Each needs a reason."""


class Revision(Record):
    """Patients of the last meeting whose record is now different."""

    before: Patients
    now: Patients | None
    """None if they have gone."""
    expected: bool
    """Nothing known was taken back: pending outcomes came in, or more patients joined."""


class Shift(Record):
    name: str
    dose: str
    before: float
    now: float


class RuleChange(Record):
    change: Literal["added", "removed"]
    line: int
    text: str


class Link(Record):
    """A trace's link to the last meeting."""

    digest: str
    """Of the last record: the decision adopted if there is one, or else the trace."""
    meeting: Meeting
    adopted: Choice | None
    compares_patients: bool
    """The evidence of both meetings counted them."""
    new_cohorts: list[Patients]
    revisions: list[Revision]
    shifts: list[Shift]
    rule_changes: list[RuleChange]

    @property
    def given(self) -> list[str]:
        """The doses that the trial's own patients have had since."""
        grown = [r.now for r in self.revisions if r.now and r.now.treated > r.before.treated]
        own = [one for one in (*grown, *self.new_cohorts) if one.group is None]
        return list(dict.fromkeys(one.dose for one in own))
