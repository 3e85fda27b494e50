"""The patients of a listing's rows, summed into cohorts and borrowed groups."""

from collections.abc import Mapping, Sequence

from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.listing.row_counts import Patients
from doserule.evidence.needs import Needs
from doserule.trial.course import Borrowed, Cohort


def cohorts_of(
    read: ReadRows, dose_of: Mapping[int, int], numbers: Mapping[int, float] | None
) -> tuple[Cohort, ...]:
    """Backfill stands after the cohort of its number. With no `numbers`, there is one entry for each dose."""
    together: dict[tuple[float, bool, int], list[Patients]] = {}
    for row, dose in dose_of.items():
        patients = read.patients[row]
        place = (0, False, dose) if numbers is None else (numbers[row], patients.backfill, dose)
        together.setdefault(place, []).append(patients)
    return tuple(_summed(dose, backfill, rows) for (_, backfill, dose), rows in sorted(together.items()))


def borrowed_of(
    read: ReadRows, amounts_of: Mapping[int, tuple[float, ...]], needs: Needs
) -> tuple[Borrowed, ...]:
    together: dict[tuple[int, tuple[float, ...]], list[Patients]] = {}
    for row, amounts in amounts_of.items():
        if read.patients[row].pending and needs.window is None:
            advice = "only known outcomes can be borrowed: until then, mark the patient as no in `evaluable`"
            raise read.table.refusal("this patient of another group is pending", advice, row)
        together.setdefault((read.groups[row], amounts), []).append(read.patients[row])
    found = []
    for (group, amounts), rows in sorted(together.items()):
        total = _summed(0, False, rows)
        found.append(
            Borrowed(needs.groups[group], amounts, total.n, total.dlt, total.outcomes, total.followup)
        )
    return tuple(found)


def _summed(dose: int, backfill: bool, rows: Sequence[Patients]) -> Cohort:
    n = dlt = pending = not_evaluable = 0
    outcomes = dict.fromkeys(rows[0].outcomes, 0)
    pending_outcomes = dict.fromkeys(outcomes, (0, 0))
    followup: list[float] = []
    for row in rows:
        n += row.n
        dlt += row.dlt
        pending += row.pending
        not_evaluable += row.not_evaluable
        followup += row.followup
        for name, (fewest, most) in row.pending_outcomes.items():
            outcomes[name] += row.outcomes[name]
            pending_outcomes[name] = (pending_outcomes[name][0] + fewest, pending_outcomes[name][1] + most)
    return Cohort(
        dose,
        n=n,
        dlt=dlt,
        pending=pending,
        not_evaluable=not_evaluable,
        backfill=backfill,
        outcomes=outcomes,
        pending_outcomes=pending_outcomes if pending else {},
        followup=tuple(sorted(followup)),
    )
