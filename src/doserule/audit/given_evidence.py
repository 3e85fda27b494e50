"""Is the evidence that a reviewer gives the evidence that the run used?"""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from doserule.audit.differences import require_same
from doserule.core.errors import DoseRuleError, Problem
from doserule.core.words import counted, listed
from doserule.evidence import Evidence, Input, Needs, gather
from doserule.records.fault import Fault
from doserule.records.trace import InputFile, Trace

ROLES = ("summary", "draws", "data")
"""In the order in which they name the doses."""


def recorded(trace: Trace, role: str) -> list[InputFile]:
    return [one for one in trace.inputs if one.role == role]


def read_given(
    trace: Trace, needs: Needs, given: Mapping[str, Any], columns: Mapping[str, str] | None, progress: bool
) -> Evidence:
    """Any of the run's inputs, read as the run read them. Another file is a Fault."""
    roles = [role for role in ROLES if recorded(trace, role)]
    if unused := [role for role in given if role not in roles]:
        raise Fault(f"the run used no {unused[0]}", "inputs")
    if roles[0] not in given:
        needs = needs._replace(doses=trace.doses)
    try:
        evidence = gather(needs, **given, columns=columns or trace.headers, progress=progress)
    except DoseRuleError as error:
        _require_recorded_bytes(trace, given)
        rest = listed([f"--{role}" for role in roles if role not in given])
        if not (columns or rest) and (message := error.problems[0].message).startswith("--column"):
            raise Fault(f"the evidence does not fit the run's {message}", "headers") from None
        more = [Problem("the run had more evidence", advice=f"give {rest} as well")] if rest else []
        raise DoseRuleError(*error.problems, *more) from None
    for role in given:
        _require_same_files(recorded(trace, role), [one for one in evidence.inputs if one.role == role])
    if roles[0] in given:
        require_same(list(trace.doses.labels), list(evidence.doses.labels), "table", source="the evidence")
    if len(given) == len(roles) or evidence.doses.unit:
        require_same(trace.unit, evidence.doses.unit, "unit", source="the evidence")
    if are_the_files(trace, evidence):
        return evidence
    # The same values in another form have other digits and other findings.
    values = {name: column._replace(rounding=None) for name, column in evidence.columns.items()}
    return evidence._replace(columns=values, findings=())


def are_the_files(trace: Trace, evidence: Evidence) -> bool:
    """Whether evidence that `read_given` accepted is known by its bytes, and not by its values alone."""
    return all(_are_hashed([one, *recorded(trace, one.role)]) for one in evidence.inputs)


def _are_hashed(inputs: Sequence[Input | InputFile]) -> bool:
    return all(one.sha256 for one in inputs)


def _require_same_files(ours: Sequence[InputFile], theirs: Sequence[Input]) -> None:
    """Names and order may differ. Objects passed in Python have no bytes, so only their values count."""
    if not (_are_hashed(ours) and _are_hashed(theirs)):
        return
    for one in theirs:
        _require_among(ours, one.name, one.sha256)
    if sorted(one.sha256 or "" for one in ours) != sorted(one.sha256 or "" for one in theirs):
        names = listed([one.name for one in ours])
        raise Fault(f"the run used {counted(len(ours), 'file')}, each once: {names}", "inputs")
    by_hash = {one.sha256: one for one in theirs}
    for own in ours:
        found = by_hash[own.sha256]
        require_same(dict(own), found._asdict(), "inputs", source=found.name, skip=("name",))


def _require_among(ours: Sequence[InputFile], name: str, sha256: str | None) -> None:
    if all(one.sha256 != sha256 for one in ours):
        details = [f"given: {name}, SHA-256 {sha256}", *(f"used: {o.name}, SHA-256 {o.sha256}" for o in ours)]
        raise Fault(f"{name} is not the {ours[0].role} file that the run used", "inputs", details)


def _require_recorded_bytes(trace: Trace, given: Mapping[str, Any]) -> None:
    """A file that cannot be read as evidence may simply be another file, which is the better answer."""
    for role, source in given.items():
        ours = recorded(trace, role)
        for path in source if isinstance(source, list | tuple) else [source]:
            if _are_hashed(ours) and isinstance(path, str | os.PathLike) and os.path.isfile(path):
                with suppress(OSError), open(path, "rb") as file:
                    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                    _require_among(ours, os.path.basename(path), sha256)
