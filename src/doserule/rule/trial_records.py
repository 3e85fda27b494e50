"""A trial's course to the record that a trace holds, and back."""

from collections.abc import Mapping
from typing import Any

from doserule.evidence.supplied import Account
from doserule.records.trace import Trace
from doserule.records.trial_record import BorrowedPatients, TrialRecord
from doserule.rule.earlier_meetings import CohortAdvice
from doserule.trial.course import Borrowed, Cohort, Course
from doserule.trial.doses import Doses


def trial_record(
    doses: Doses, course: Course, account: Account, advice: Mapping[int, CohortAdvice]
) -> TrialRecord:
    cohorts: list[Any] = [cohort._asdict() for cohort in course.cohorts]
    for index, fields in enumerate(cohorts):
        fields["dose"] = doses.labels[fields["dose"]]
        fields["advised"], fields["departure"] = advice.get(index, (None, False))
    return TrialRecord(
        ordered=course.ordered,
        cohorts=cohorts,
        borrowed=[BorrowedPatients(**patients._asdict()) for patients in course.borrowed],
        **account._asdict(),
    )


def course_of(trace: Trace) -> Course | None:
    """None if the run had no trial data, or if its format did not keep the cohorts."""
    if trace.trial is None:
        return None
    positions = {row.dose: index for index, row in enumerate(trace.table)}
    cohorts = tuple(
        Cohort(
            positions[one.dose],
            one.n,
            one.dlt,
            one.pending,
            one.not_evaluable,
            one.backfill,
            one.outcomes,
            {name: (counts[0], counts[-1]) for name, counts in one.pending_outcomes.items()},
            tuple(one.followup),
        )
        for one in trace.trial.cohorts
    )
    borrowed = tuple(
        Borrowed(one.group, tuple(one.amounts), one.n, one.dlt, one.outcomes, tuple(one.followup))
        for one in trace.trial.borrowed
    )
    return Course(cohorts, trace.trial.ordered, borrowed)
