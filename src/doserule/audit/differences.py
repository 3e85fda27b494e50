"""The first place where a trace differs from what it should hold."""

import json
import math
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from doserule.core.errors import DoseRuleError
from doserule.records.verification import Difference

ROUNDING = 1e-9
"""Far more than two machines' arithmetic differs by. Verdicts and outcomes are compared exactly."""
_LONGEST_SHOWN = 120


class Fault(Exception):
    """Ends a verification. Unlike a refusal, it is an answer."""

    def __init__(self, message: str, where: str | None = None, details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.difference = Difference(message=message, where=where, details=list(details))


@contextmanager
def refusal_is_fault(message: str, where: str | None = None) -> Iterator[None]:
    """What a run would have refused cannot be in an honest trace."""
    try:
        yield
    except DoseRuleError as error:
        raise Fault(f"{message}: {error.problems[0].message}", where) from None


def require_same(
    stored: Any,
    found: Any,
    where: str = "",
    *,
    source: str = "the replay",
    skip: Container[str] = (),
    tolerance: float = ROUNDING,
) -> None:
    """Compare two JSON values throughout. `skip` holds paths without their indexes, as `decisions.cause`."""

    def walk(ours: Any, theirs: Any, path: str, field: str) -> None:
        if field in skip:
            return
        if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
            for key in ours:
                walk(ours[key], theirs[key], f"{path}.{key}", f"{field}.{key}".lstrip("."))
        elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
            for index, (one, other) in enumerate(zip(ours, theirs, strict=True)):
                walk(one, other, f"{path}[{index}]", field)
        elif not _is_same(ours, theirs, tolerance):
            raise Fault(f"the trace has {shown(ours)}, but {source} gives {shown(theirs)}", path.lstrip("."))

    walk(stored, found, where, "")


def _is_same(ours: Any, theirs: Any, tolerance: float) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance)
    return type(ours) is type(theirs) and ours == theirs


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
