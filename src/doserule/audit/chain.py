"""A trial's records, put in order by their links. A changed, replaced or missing link is a Fault."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from doserule.audit.choices import decision_named, marks_of
from doserule.audit.differences import require_same
from doserule.core.words import listed
from doserule.records.adoption import Adoption
from doserule.records.fault import Fault
from doserule.records.meeting import Choice
from doserule.records.trace import Trace
from doserule.rule.meetings import meeting_of

_GONE = "it is missing, or was changed or replaced"


class Filed(NamedTuple):
    name: str
    record: Trace | Adoption


class Sitting(NamedTuple):
    """One meeting's trace, with the decisions adopted from it under their files' names."""

    name: str
    trace: Trace
    adoptions: list[tuple[str, Adoption]]


@contextmanager
def faults_of(name: str) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        found = fault.difference
        raise Fault(found.message, f"{name}: {found.where}" if found.where else name, found.details) from None


def in_order(records: Iterable[Filed]) -> list[Sitting]:
    """By their digests alone. Copies of one record count once."""
    by_digest = {one.record.digest: one for one in records}
    sittings = {d: Sitting(name, one, []) for d, (name, one) in by_digest.items() if isinstance(one, Trace)}
    for name, record in by_digest.values():
        if isinstance(record, Adoption):
            with faults_of(name):
                _attach(name, record, sittings)

    following: dict[str | None, list[Sitting]] = {}
    for sitting in sittings.values():
        with faults_of(sitting.name):
            following.setdefault(_earlier_trace(sitting.trace, by_digest), []).append(sitting)
    for digest, rivals in following.items():
        if len(rivals) > 1:
            names = listed(sorted(one.name for one in rivals))
            role = f"follow {sittings[digest].name}" if digest else "have no earlier meeting"
            advice = "link each run to the last with --previous, and give only the runs that were used"
            raise Fault(f"these records are not one chain: {names} all {role}", details=[advice])

    # No digest can be among its own ancestors, so every trace is on the way from the first.
    chain = following[None]
    while chain[-1].trace.digest in following:
        chain += following[chain[-1].trace.digest]
    return chain


def require_true_accounts(chain: Sequence[Sitting]) -> None:
    """What each record says of the one before it is so. The traces must have been verified."""
    accounts: dict[str, tuple[str, dict[str, object]]] = {}
    for name, trace, adoptions in chain:
        if trace.previous:
            source, account = accounts[trace.previous.digest]
            with faults_of(name):
                require_same(
                    trace.previous.model_dump(include=set(account)), account, "previous", source=source
                )
        meeting = meeting_of(trace).model_dump()
        accounts[trace.digest] = name, {"meeting": meeting, "adopted": None}
        for own_name, adoption in adoptions:
            with faults_of(own_name):
                require_same(adoption.meeting.model_dump(), meeting, "meeting", source=name)
                _require_marked(trace, adoption.adopted)
            accounts[adoption.digest] = (
                own_name,
                {"meeting": meeting, "adopted": adoption.adopted.model_dump()},
            )


def _attach(name: str, adoption: Adoption, sittings: Mapping[str, Sitting]) -> None:
    sitting = sittings.get(adoption.meeting.trace)
    if sitting is None:
        message = f"the trace that this decision was adopted from is not among the records: {_GONE}"
        raise Fault(message, "meeting.trace", [f"its digest: {adoption.meeting.trace}"])
    for other_name, other in sitting.adoptions:
        if other.adopted.decision == adoption.adopted.decision:
            raise Fault(
                f"{other_name} is another decision adopted from {sitting.name}, and only one can hold"
            )
    sitting.adoptions.append((name, adoption))


def _require_marked(trace: Trace, choice: Choice) -> None:
    decision = decision_named(trace, choice.decision)
    if decision is None:
        raise Fault("the rule has no such decision", "adopted.decision")
    if choice.dose is not None and choice.dose not in trace.doses.labels:
        raise Fault("the trace has no such dose", "adopted.dose")
    marks = marks_of(trace, decision, choice.dose)
    # The release that adopted it may have raised an alert that the trace's own did not.
    if choice.marks != [*marks, "provisional"] or {"provisional", "undecided"} & set(marks):
        require_same(choice.marks, marks, "adopted.marks", source="this choice")
    if choice.marks and not (choice.reason or "").strip():
        raise Fault("this choice needs a reason, and has none", "adopted.reason")
    if not choice.by.strip():
        raise Fault("nobody is named", "adopted.by")


def _earlier_trace(trace: Trace, by_digest: Mapping[str, Filed]) -> str | None:
    """The digest of the last meeting's trace; None for a first meeting."""
    link = trace.previous
    if link is None:
        return None
    if link.digest not in by_digest:
        kind = "adopted decision" if link.adopted else "trace"
        message = f"the {kind} that this meeting follows is not among the records: {_GONE}"
        raise Fault(message, "previous.digest", [f"its digest: {link.digest}"])
    record = by_digest[link.digest].record
    return record.meeting.trace if isinstance(record, Adoption) else record.digest
