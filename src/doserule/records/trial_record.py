"""The trial data as a trace holds it: counts by cohort, with no identifier and no date."""

from doserule.records.base import Record
from doserule.records.decision import Outcome


class TreatedCohort(Record):
    """See `trial.course.Cohort`."""

    dose: str
    n: int
    dlt: int
    pending: int
    not_evaluable: int
    backfill: bool
    outcomes: dict[str, int]
    pending_outcomes: dict[str, list[int]]
    followup: list[float]
    advised: Outcome | None
    """What `next_dose` gave before this cohort, where that can be worked out."""
    departure: bool
    """The cohort was treated above that."""


class BorrowedPatients(Record):
    """See `trial.course.Borrowed`."""

    group: str
    amounts: list[float]
    n: int
    dlt: int
    outcomes: dict[str, int]
    followup: list[float]


class TrialRecord(Record):
    ordered: bool
    """The cohorts stand in the order of treatment. Otherwise there is one entry for each dose."""
    cohorts: list[TreatedCohort]
    borrowed: list[BorrowedPatients]
    left_out: int
    """Patients whom `where` did not choose."""
    sheet: str | None
    skipped_lines: list[int]
    """Titles and notes around the table."""
    passed_over: list[str]
    """Headers that are harmless, or that the user set aside."""
