"""One real trial, cohort by cohort. It holds counts only: no identifier, and no date."""

from collections.abc import Mapping
from typing import NamedTuple


class Cohort(NamedTuple):
    """Patients of the rule's own group who had one dose together."""

    dose: int
    """An index into the doses."""
    n: int
    """Evaluable patients whose outcome is known."""
    dlt: int
    pending: int = 0
    not_evaluable: int = 0
    backfill: bool = False
    outcomes: Mapping[str, int] = {}
    """How many of the `n` had each other outcome that the rule reads."""
    pending_outcomes: Mapping[str, tuple[int, int]] = {}
    """The fewest and the most of the pending patients who can have each of those outcomes."""
    followup: tuple[float, ...] = ()
    """Under a model with a `window`: the follow-up of each pending patient, shortest first."""


class Borrowed(NamedTuple):
    """The patients of another group at one dose, which need not be a candidate."""

    group: str
    amounts: tuple[float, ...]
    """Of each drug, in the order of the `doses` statement."""
    n: int
    dlt: int
    outcomes: Mapping[str, int] = {}
    followup: tuple[float, ...] = ()


class Course(NamedTuple):
    cohorts: tuple[Cohort, ...] = ()
    ordered: bool = True
    """The cohorts stand in the order of treatment. Otherwise there is one entry for each dose."""
    borrowed: tuple[Borrowed, ...] = ()

    @property
    def pending(self) -> int:
        return sum(cohort.pending for cohort in self.cohorts)

    @property
    def enrolled(self) -> int:
        """The patients who count towards `max_patients`."""
        return sum(cohort.n + cohort.pending for cohort in self.cohorts)
