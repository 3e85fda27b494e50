"""The cohorts that a trace holds, once they are seen to be what trial data can give."""

from collections.abc import Mapping, Sequence

from doserule.evidence import Needs
from doserule.evidence.supplied import Account
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.records.trial_record import BorrowedPatients, TreatedCohort, TrialRecord
from doserule.rule.trial_records import course_of
from doserule.trial.columns import COHORT_COLUMNS, FROM_HISTORY
from doserule.trial.course import Course
from doserule.trial.history import counted_columns
from doserule.trial.table import Column

_MOST_PATIENTS = 10**9
_IMPOSSIBLE = "no trial data gives these patients"


def stored_course(trace: Trace, trial: TrialRecord, needs: Needs) -> tuple[Course, Account]:
    doses = trace.doses
    outcomes = {name for cohort in trial.cohorts for name in cohort.outcomes}
    for index, cohort in enumerate(trial.cohorts):
        if not (cohort.dose in doses.labels and _is_cohort(cohort, outcomes, needs)):
            raise Fault(_IMPOSSIBLE, f"trial.cohorts[{index}]")
    for index, patients in enumerate(trial.borrowed):
        if not _is_borrowed(patients, max(1, len(doses.drugs)), needs):
            raise Fault(_IMPOSSIBLE, f"trial.borrowed[{index}]")
    if not trial.ordered and len({cohort.dose for cohort in trial.cohorts}) < len(trial.cohorts):
        raise Fault("without an order of cohorts, there is one entry for each dose", "trial.ordered")
    if trial.left_out < 0:
        raise Fault(_IMPOSSIBLE, "trial.left_out")
    course = course_of(trace)
    assert course is not None
    return course, Account(trial.left_out, trial.sheet, tuple(trial.passed_over), tuple(trial.skipped_lines))


def course_columns(trace: Trace, course: Course, needs: Needs) -> dict[str, Column]:
    """The columns that the trace has from its data, counted again from its cohorts."""
    origins = {column.name: column.origin for column in trace.columns}
    outcomes = {name for cohort in course.cohorts for name in cohort.outcomes}
    countable = FROM_HISTORY | outcomes | (needs.columns.keys() - needs.probabilities) | needs.outcomes
    names = {name for name, origin in origins.items() if origin == "data" and name in countable}
    # A run also counts these, though a trace holds only the columns that its rule reads.
    unread = {*outcomes, *needs.outcomes}
    if names & COHORT_COLUMNS.keys():
        unread |= COHORT_COLUMNS.keys()
    if course.pending:
        unread.add("pending")
    names |= unread - origins.keys()
    counts = counted_columns(course, len(trace.table), names)
    return {name: column for name, column in counts.items() if name in names}


def _is_cohort(cohort: TreatedCohort, outcomes: set[str], needs: Needs) -> bool:
    readable = (needs.columns.keys() | needs.outcomes) - FROM_HISTORY
    open_ranges = cohort.pending_outcomes.values()
    return (
        _are_counts(cohort.n, cohort.dlt, cohort.outcomes)
        and 0 <= cohort.pending <= _MOST_PATIENTS
        and 0 <= cohort.not_evaluable <= _MOST_PATIENTS
        and cohort.pending_outcomes.keys() <= outcomes <= readable
        and all(len(ends) == 2 and 0 <= ends[0] <= ends[1] <= cohort.pending for ends in open_ranges)
        and len(cohort.followup) == (cohort.pending if needs.window else 0)
        and _is_within_window(cohort.followup, needs)
    )


def _is_borrowed(patients: BorrowedPatients, drugs: int, needs: Needs) -> bool:
    return (
        _are_counts(patients.n, patients.dlt, patients.outcomes)
        and patients.group in needs.groups[1:]
        and len(patients.amounts) == drugs
        and min(patients.amounts) >= 0
        and _is_within_window(patients.followup, needs)
    )


def _are_counts(n: int, dlt: int, outcomes: Mapping[str, int]) -> bool:
    return n <= _MOST_PATIENTS and all(0 <= count <= n for count in (dlt, *outcomes.values()))


def _is_within_window(followup: Sequence[float], needs: Needs) -> bool:
    return all(needs.window and 0 <= time <= needs.window for time in followup)
