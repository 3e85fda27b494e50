"""What `verify` found, of one trace or of a trial's records."""

from pydantic import Field

from doserule.records.base import Record, Result
from doserule.records.fault import Difference
from doserule.records.meeting import Advice, Choice, Meeting
from doserule.records.tidy import Columns, tidy
from doserule.records.trace import Trace


class Verdict(Result):
    ok: bool
    complete: bool = False
    """It passed, and had the rule and all the evidence."""
    to_supply: list[str] = []
    """What would make it complete."""
    checked: list[str]
    not_checked: list[str]
    """What is still taken on trust. Empty after a fault, when nothing is assured."""
    remarks: list[str] = []
    """Where this release sees something that the record does not, or the reverse. None is a fault."""
    difference: Difference | None
    """The first fault. Checking stops there."""

    def __bool__(self) -> bool:
        return self.ok

    def tables(self) -> dict[str, Columns]:
        """`statements`: each one's `kind` and `text`."""
        rows = [{"kind": "fault", "text": self.difference.message}] if self.difference else []
        for kind in ("to_supply", "remarks", "checked", "not_checked"):
            rows += [{"kind": kind, "text": text} for text in getattr(self, kind)]
        return {"statements": tidy(["kind", "text"], rows)}


class Verification(Verdict):
    trace: Trace | None = Field(default=None, exclude=True, repr=False)
    """If it passed: the trace with the replay's wording, alerts and findings, for display. Its digest is
    that of the original."""


class Adopted(Record):
    file: str
    digest: str
    created: str
    choice: Choice


class LoggedMeeting(Record):
    file: str
    meeting: Meeting
    advice: Advice
    """Of the decision that the committee answered, or else of the one that leads the trial."""
    adopted: list[Adopted]
    given: list[str] | None
    """The doses that patients had before the next meeting. None if no later record shows it."""
    above_adopted: bool
    """One of those lies above the adopted dose, or came after a stop."""
    verification: Verification


class TrialLog(Verdict):
    meetings: list[LoggedMeeting]
    """In order. Empty after a fault."""

    def tables(self) -> dict[str, Columns]:
        """`meetings`, with a row for each, and `statements`."""
        rows = []
        for number, one in enumerate(self.meetings, 1):
            row: dict[str, object] = {"meeting": number, "cutoff": one.meeting.cutoff, "given": one.given}
            if one.adopted:
                choice = one.adopted[0].choice
                row |= {**dict(choice), "adopted": choice.dose or "stop"}
            row |= {"outcome": one.advice.outcome, "dose": one.advice.doses, "trace": one.meeting.trace}
            rows.append(row)
        names = ("meeting", "cutoff", "outcome", "dose", "adopted", "marks", "by", "reason", "given", "trace")
        return {"meetings": tidy(names, rows), **super().tables()}
