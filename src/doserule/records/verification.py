"""What `verify` found."""

from pydantic import Field

from doserule.records.base import Record
from doserule.records.fault import Difference
from doserule.records.trace import Trace


class Verification(Record):
    ok: bool
    checked: list[str]
    not_checked: list[str]
    """What a trace that passed still takes on trust. Empty after a fault, when nothing is assured."""
    difference: Difference | None
    """The first fault. Checking stops there."""
    trace: Trace | None = Field(default=None, exclude=True, repr=False)
    """If it passed: the trace with the replay's wording, for display. Its digest is that of the original."""

    def __bool__(self) -> bool:
        return self.ok
