"""A trial's course, written as the trial data that `run` reads back as that course."""

from collections import Counter
from collections.abc import Iterator, Sequence

from doserule.authoring.witness import Cell, Witness
from doserule.rule import Rule
from doserule.simulation.eligibility import likely_outcomes
from doserule.trial.course import Borrowed, Cohort, Course
from doserule.trial.doses import Doses, combination_label

_Row = dict[str, Cell]


def trial_witness(rules: Sequence[Rule], doses: Doses, course: Course) -> Witness:
    """With the columns that any of the rules needs."""
    window = max((rule.needs.window or 0 for rule in rules), default=0)
    groups = [rule.needs.groups[0] for rule in rules if rule.needs.groups]
    outcomes = outcomes_of_any(rules)

    rows: list[_Row] = []
    for other in course.borrowed:
        shared: _Row = {"group": other.group, "dose": combination_label(other.amounts)}
        rows += [shared | row for row in _patients(other, window)]
    number = 0.0
    for cohort in course.cohorts or [Cohort(shared_doses(rules, doses)[0], 0, 0)]:
        if not cohort.backfill or not number:
            number += 1
        shared = {"cohort": number, "dose": doses.labels[cohort.dose], "backfill": cohort.backfill}
        if groups:
            shared["group"] = groups[0]
        # An outcome that no decision reads was not followed, and any count of it will do.
        followed = cohort._replace(outcomes={**dict.fromkeys(outcomes, 0), **cohort.outcomes})
        rows += [shared | row for row in _patients(followed, window)]

    wanted = {
        "group": bool(groups),
        "cohort": course.ordered,
        **dict.fromkeys(("dose", "n", "dlt", *sorted(outcomes)), True),
        "followup": window > 0,
        "backfill": any(cohort.backfill for cohort in course.cohorts),
    }
    columns = {name: [row.get(name, "") for row in rows] for name, is_wanted in wanted.items() if is_wanted}
    return Witness(role="data", columns=columns)


def outcomes_of_any(rules: Sequence[Rule]) -> set[str]:
    """The columns that any of the rules takes to count patients."""
    return set().union(*(likely_outcomes(rule.program) for rule in rules))


def shared_doses(rules: Sequence[Rule], doses: Doses) -> list[int]:
    """Those of `doses` that every rule has."""
    others = [rule.program.doses.positions() for rule in rules if rule.program.doses]
    return [index for key, index in doses.positions().items() if all(key in own for own in others)]


def _patients(patients: Cohort | Borrowed, window: float) -> Iterator[_Row]:
    """Those whose outcome is known, and then those who are pending."""
    pending = patients.pending if isinstance(patients, Cohort) else len(patients.followup)
    if patients.n or not pending:
        counts = {"n": patients.n, "dlt": patients.dlt, **patients.outcomes, "followup": window}
        yield {name: float(count) for name, count in counts.items()}
    for time, count in Counter(patients.followup or [0.0] * pending).items():
        yield {"n": float(count), "dlt": "pending", "followup": time}
