"""The first place where a trace differs from what it should hold."""

import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

from doserule.core.errors import DoseRuleError
from doserule.records.fault import Fault, shown

ROUNDING = 1e-9
"""Far more than two machines' arithmetic differs by. Verdicts and outcomes are compared exactly."""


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
        elif not _is_same_value(ours, theirs, tolerance):
            raise Fault(f"the trace has {shown(ours)}, but {source} gives {shown(theirs)}", path.lstrip("."))

    walk(stored, found, where, "")


def is_same(stored: Any, found: Any) -> bool:
    try:
        require_same(stored, found)
    except Fault:
        return False
    return True


def _is_same_value(ours: Any, theirs: Any, tolerance: float) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance)
    return type(ours) is type(theirs) and ours == theirs
