"""A fault in a record. Unlike a refusal, it is an answer: it ends a verification."""

import json
from collections.abc import Iterable
from typing import Any

from doserule.records.base import Record

_LONGEST_SHOWN = 120


class Difference(Record):
    message: str
    where: str | None = None
    """A place in the record, such as `decisions[0].doses`."""
    details: list[str] = []


class Fault(Exception):
    def __init__(self, message: str, where: str | None = None, details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.difference = Difference(message=message, where=where, details=list(details))


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
