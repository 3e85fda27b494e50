"""Linking a trace to the last meeting's record, with what has changed since."""

from collections.abc import Iterator, Mapping, Sequence

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.words import listed, ordinal
from doserule.language.compiler import compile_rule
from doserule.language.meaning import unshared_statements
from doserule.records.adoption import Adoption
from doserule.records.meeting import Choice, Link, Meeting, Patients, Revision, RuleChange, Shift
from doserule.records.opening import RecordSource, load_record, name_of
from doserule.records.trace import Finding, Trace
from doserule.rule.meetings import (
    above_choice,
    described,
    key_of,
    meeting_of,
    patients_of,
    probabilities_of,
    summed,
)


def linked(trace: Trace, previous: RecordSource) -> Trace:
    """`previous` is the last meeting's trace or the decision adopted from it, or a path to either."""
    record = load_record(previous)
    if isinstance(record, Adoption):
        meeting, adopted = record.meeting, record.adopted
    else:
        meeting, adopted = meeting_of(record), None
    if trace.cutoff and meeting.cutoff and trace.cutoff < meeting.cutoff:
        message = f"this record's data cut-off, {meeting.cutoff}, is later than this run's, {trace.cutoff}"
        raise refusal(message, Place(name_of(previous)), "check --cutoff and --previous")
    return with_link(trace, record.digest, meeting, adopted)


def with_link(trace: Trace, digest: str, meeting: Meeting, adopted: Choice | None) -> Trace:
    now = patients_of(trace)
    new_cohorts, revisions = _compared(meeting.patients, now)
    link = Link(
        digest=digest,
        meeting=meeting,
        adopted=adopted,
        compares_patients=meeting.patients is not None and now is not None,
        new_cohorts=new_cohorts,
        revisions=revisions,
        shifts=list(_shifts(meeting, trace)),
        rule_changes=_rule_changes(meeting, trace),
    )
    findings = list(_findings(trace, link))
    if meeting.patients and now is None:
        message = "the last meeting counted patients and DLTs, and this evidence has none to compare"
        findings.append(Finding(code="earlier-outcomes-unchecked", message=message, line=None))
    return trace.resealed(previous=link, findings=[*trace.findings, *findings])


def _compared(
    before: Sequence[Patients] | None, now: Sequence[Patients] | None
) -> tuple[list[Patients], list[Revision]]:
    """The new patients, and the earlier ones whose record differs."""
    if before is None or now is None:
        return [], []
    if before and _has_cohorts(before) != _has_cohorts(now):
        before, now = _by_dose(before), _by_dose(now)
    unmatched = {key_of(one): one for one in now}
    revisions = []
    for earlier in before:
        later = unmatched.pop(key_of(earlier), None)
        if later is None or _tallies(earlier, later) != _tallies(later, earlier):
            revisions.append(Revision(before=earlier, now=later, expected=_follows(earlier, later)))
    return list(unmatched.values()), revisions


def _has_cohorts(entries: Sequence[Patients]) -> bool:
    return any(one.cohort for one in entries)


def _by_dose(entries: Sequence[Patients]) -> list[Patients]:
    return summed(one.model_copy(update={"cohort": None, "backfill": False}) for one in entries)


def _tallies(patients: Patients, other: Patients) -> list[int]:
    """The counts that can only grow as a trial goes on, for the outcomes that both meetings read."""
    shared = sorted(patients.outcomes.keys() & other.outcomes.keys())
    events = [patients.dlt, *(patients.outcomes[name] for name in shared)]
    return [patients.treated, patients.not_evaluable, *events, *(patients.n - count for count in events)]


def _follows(earlier: Patients, later: Patients | None) -> bool:
    if later is None:
        return False
    return all(a <= b for a, b in zip(_tallies(earlier, later), _tallies(later, earlier), strict=True))


def _shifts(meeting: Meeting, trace: Trace) -> Iterator[Shift]:
    for name, values in probabilities_of(trace).items():
        for dose, now in values.items():
            before = meeting.probabilities.get(name, {}).get(dose)
            if before is not None and now is not None:
                yield Shift(name=name, dose=dose, before=before, now=now)


def _rule_changes(meeting: Meeting, trace: Trace) -> list[RuleChange]:
    if meeting.rule_digest == trace.rule.meaning:
        return []
    texts = meeting.rule_text, trace.rule.text
    try:
        before, now = (compile_rule(text, "<rule>", replay=True) for text in texts)
        unshared = list(unshared_statements(before, now))
    except DoseRuleError:
        # The last meeting's rule may use a plug-in that has gone.
        lines = [[line.strip() for line in text.splitlines()] for text in texts]
        unshared = [
            (side, number, line)
            for side in (0, 1)
            for number, line in enumerate(lines[side], 1)
            if line and line not in lines[1 - side]
        ]
    return [
        RuleChange(change="added" if side else "removed", line=line, text=text)
        for side, line, text in unshared
    ]


def _findings(trace: Trace, link: Link) -> Iterator[Finding]:
    doses = trace.doses
    names = link.meeting.doses | {label: doses.named(index) for index, label in enumerate(doses.labels)}
    for revision in link.revisions:
        if not revision.expected:
            message = _revised(revision, names)
            yield Finding(code="earlier-outcome-changed", message=message, line=None, safety=True)
    if link.adopted is None:
        return
    limit = link.adopted.dose
    beyond = [names.get(dose, dose) for dose in above_choice(doses, link.given, link.adopted, link.meeting)]
    if beyond:
        chosen = "decided to stop" if limit is None else f"adopted {names.get(limit, limit)}"
        message = f"the last meeting {chosen}, but patients have since been given {listed(beyond)}"
        yield Finding(code="above-adopted-dose", message=message, line=None, safety=True)


def _revised(revision: Revision, names: Mapping[str, str]) -> str:
    before, now = revision.before, revision.now
    who = "the backfill" if before.backfill else "the patients"
    if before.cohort:
        who = f"the {ordinal(before.cohort)} cohort"
    where = f"{before.dose} in “{before.group}”" if before.group else names.get(before.dose, before.dose)
    then = f"at the last meeting, {who} at {where} had {described(before)}"
    return f"{then}; the data now has {described(now)}" if now else f"{then}; that is no longer in the data"
