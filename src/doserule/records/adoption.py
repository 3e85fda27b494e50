"""The committee's decision, as a sealed record of its own that points to the trace."""

from typing import Literal

from doserule.records.meeting import Choice, Meeting
from doserule.records.seal import Sealed
from doserule.records.tidy import Columns, tidy


class Adoption(Sealed):
    format: Literal[2]
    record: Literal["adoption"]
    created: str
    """In UTC, as ISO 8601."""
    versions: dict[str, str]
    meeting: Meeting
    """With the trace's digest."""
    adopted: Choice

    def tables(self) -> dict[str, Columns]:
        """`adopted`, with one row."""
        row = {**dict(self.adopted), "created": self.created, "trace": self.meeting.trace}
        return {"adopted": tidy(list(row), [row])}
