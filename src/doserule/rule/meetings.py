"""A trace as a meeting: what the next one is compared with."""

from collections import Counter
from collections.abc import Iterable, Iterator

from doserule.core.words import counted
from doserule.language.tree import NEXT_DOSE
from doserule.records.meeting import Advice, Choice, Meeting, Patients
from doserule.records.trace import Trace
from doserule.records.trial_record import TrialRecord
from doserule.trial.doses import Doses, amount_of, combination_label

PatientsKey = tuple[str | None, int | None, bool, str]
_COUNTS = ("n", "dlt", "pending", "not_evaluable")


def meeting_of(trace: Trace) -> Meeting:
    doses = trace.doses
    advice = [
        Advice(
            decision=one.name,
            outcome=one.outcome,
            doses=one.doses,
            label=one.label,
            provisional=one.provisional,
            interim=one.interim,
            stopped=one.stopped,
        )
        for one in trace.decisions
    ]
    return Meeting(
        trace=trace.digest,
        created=trace.created,
        cutoff=trace.cutoff,
        protocol=trace.rule.protocol,
        rule_text=trace.rule.text,
        rule_digest=trace.rule.meaning,
        doses={label: doses.named(index) for index, label in enumerate(doses.labels)},
        advice=advice,
        patients=patients_of(trace),
        probabilities=probabilities_of(trace),
    )


def patients_of(trace: Trace) -> list[Patients] | None:
    if trace.trial:
        return summed(one for one in _of_trial(trace.trial) if one.treated)
    found = []
    for row in trace.table:
        n, dlt = row.values.get("n"), row.values.get("dlt")
        if not (isinstance(n, float) and isinstance(dlt, float)):
            return None
        if n:
            found.append(_patients(row.dose, int(n), int(dlt)))
    return found


def probabilities_of(trace: Trace) -> dict[str, dict[str, float | None]]:
    found = {}
    for column in trace.columns:
        values = {row.dose: row.values.get(column.name) for row in trace.table}
        shares = {dose: one for dose, one in values.items() if isinstance(one, float) and 0 <= one <= 1}
        # Format 1 does not say which columns are probabilities.
        is_estimate = column.origin in ("summary", "draws", "model") and (
            column.probability or trace.format == 1
        )
        if is_estimate and shares and all(dose in shares or one is None for dose, one in values.items()):
            found[column.name] = {dose: shares.get(dose) for dose in values}
    return found


def key_of(patients: Patients) -> PatientsKey:
    return patients.group, patients.cohort, patients.backfill, patients.dose


def summed(entries: Iterable[Patients]) -> list[Patients]:
    """One entry for each key."""
    found: dict[PatientsKey, Patients] = {}
    for one in entries:
        earlier = found.get(key_of(one))
        if earlier:
            outcomes = Counter(earlier.outcomes)
            outcomes.update(one.outcomes)
            counts = {name: getattr(earlier, name) + getattr(one, name) for name in _COUNTS}
            one = one.model_copy(update={**counts, "outcomes": dict(outcomes)})
        found[key_of(one)] = one
    return list(found.values())


def is_higher(doses: Doses, dose: str, other: str) -> bool:
    """Of combinations: whether any drug is higher. A label that `doses` lacks counts by its amount."""
    if doses.order == "unordered" or dose == other:
        return False
    if dose in doses.labels and other in doses.labels:
        return not doses.above[doses.labels.index(other), doses.labels.index(dose)]
    amount, limit = amount_of(dose), amount_of(other)
    return amount is None or limit is None or amount > limit


def above_choice(doses: Doses, given: Iterable[str], choice: Choice, meeting: Meeting) -> list[str]:
    """Every dose lies above a stop. While `next_dose` goes on, a choice for another decision is no limit."""
    goes_on = any(one.decision == NEXT_DOSE and one.outcome != "none" for one in meeting.advice)
    if goes_on and choice.decision != NEXT_DOSE:
        return []
    return [dose for dose in given if choice.dose is None or is_higher(doses, dose, choice.dose)]


def described(patients: Patients) -> str:
    """As in `1 DLT in 3, 1 pending`."""
    parts = [f"{counted(patients.dlt, 'DLT')} in {patients.n}"]
    parts += [f"{count} with {name}" for name, count in patients.outcomes.items()]
    if patients.pending:
        parts.append(f"{patients.pending} pending")
    if patients.not_evaluable:
        parts.append(f"{patients.not_evaluable} not evaluable")
    return ", ".join(parts)


def _of_trial(trial: TrialRecord) -> Iterator[Patients]:
    number = 0
    for one in trial.cohorts:
        known = {name: getattr(one, name) for name in ("backfill", "pending", "not_evaluable", "outcomes")}
        if trial.ordered and not one.backfill:
            number += 1
            known["cohort"] = number
        yield _patients(one.dose, one.n, one.dlt).model_copy(update=known)
    for other in trial.borrowed:
        known = {"group": other.group, "outcomes": other.outcomes, "pending": len(other.followup)}
        yield _patients(combination_label(other.amounts), other.n, other.dlt).model_copy(update=known)


def _patients(dose: str, n: int, dlt: int) -> Patients:
    return Patients(
        cohort=None,
        group=None,
        dose=dose,
        backfill=False,
        n=n,
        dlt=dlt,
        pending=0,
        not_evaluable=0,
        outcomes={},
    )
