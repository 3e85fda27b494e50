"""Are the files that a reviewer gives the files that the run used?"""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from doserule.audit.differences import require_same
from doserule.core.errors import Place, refusal
from doserule.core.files import PathLike, reason
from doserule.core.words import counted, listed
from doserule.evidence import Evidence, Input
from doserule.evidence.sources import is_path
from doserule.records.fault import Fault
from doserule.records.trace import InputFile, Trace

RESAVED = "a copy that was saved again, or whose line ends were changed as Git may do, is another file"


def recorded(trace: Trace, role: str) -> list[InputFile]:
    return [one for one in trace.inputs if one.role == role]


def file_hash(path: PathLike) -> str:
    place = Place(os.fspath(path))
    if not os.path.exists(path):
        raise refusal("there is no such file", place, "check its name and folder")
    if not os.path.isfile(path):
        raise refusal("this is not a regular file", place, "name a file, not a folder or a pipe")
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise refusal(f"cannot read this file: {reason(error)}", place) from None


def are_the_files(trace: Trace, evidence: Evidence) -> bool:
    """For evidence that has passed `require_same_files`."""
    return all(_are_hashed([one, *recorded(trace, one.role)]) for one in evidence.inputs)


def require_same_files(ours: Sequence[InputFile], theirs: Sequence[Input]) -> None:
    """Names and order may differ. Objects passed in Python have no bytes, so only their values count."""
    if not (_are_hashed(ours) and _are_hashed(theirs)):
        return
    _require_hashes(ours, [(one.name, one.sha256 or "") for one in theirs])
    by_hash = {one.sha256: one for one in theirs}
    for own in ours:
        found = by_hash[own.sha256]
        require_same(dict(own), found._asdict(), "inputs", source=found.name, skip=("name",))


def require_recorded_bytes(trace: Trace, given: Mapping[str, Any]) -> bool:
    """A file that cannot be read as evidence may simply be another file, which is the better answer.

    False where the bytes cannot tell.
    """
    can_tell = True
    for role, source in given.items():
        ours, paths = recorded(trace, role), source if isinstance(source, list | tuple) else [source]
        if not (_are_hashed(ours) and all(is_path(path) and os.path.isfile(path) for path in paths)):
            can_tell = False
            continue
        hashes = [(os.path.basename(path), file_hash(path)) for path in paths]
        for name, sha256 in hashes:
            _require_among(ours, name, sha256)
        can_tell &= len(hashes) == len(ours)
    return can_tell


def _are_hashed(inputs: Sequence[Input | InputFile]) -> bool:
    return all(one.sha256 for one in inputs)


def _require_hashes(ours: Sequence[InputFile], theirs: Sequence[tuple[str, str]]) -> None:
    for name, sha256 in theirs:
        _require_among(ours, name, sha256)
    if sorted(one.sha256 or "" for one in ours) != sorted(sha256 for _, sha256 in theirs):
        names = listed([one.name for one in ours])
        raise Fault(f"the run used {counted(len(ours), 'file')}, each once: {names}", "inputs")


def _require_among(ours: Sequence[InputFile], name: str, sha256: str) -> None:
    if all(one.sha256 != sha256 for one in ours):
        details = [f"given: {name}, file hash {sha256}"]
        details += [f"used: {one.name}, file hash {one.sha256}" for one in ours]
        details.append(RESAVED)
        raise Fault(f"{name} is not the {ours[0].role} file that the run used", "inputs", details)
