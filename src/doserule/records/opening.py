"""A record's text to the record, once its digest and its form are seen to be right."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from doserule.core.errors import Place, refusal
from doserule.core.files import PathLike, decode, read_bytes
from doserule.records.adoption import Adoption
from doserule.records.fault import Fault, shown
from doserule.records.seal import digest_of
from doserule.records.trace import FORMAT, Trace

RecordSource = PathLike | Trace | Adoption
RECORD_BYTES = 200_000_000
_ADVICE = "give the file that `doserule run --trace` or `doserule adopt` wrote"


def load_trace(path: PathLike | Trace) -> Trace:
    """A trace whose digest and form are right. Only `verify` shows that its content follows from its rule."""
    record = load_record(path)
    if isinstance(record, Adoption):
        advice = f"give its trace, whose digest is {record.meeting.trace}"
        raise refusal("this is an adopted decision, not a trace", Place(name_of(path)), advice)
    return record


def load_record(source: RecordSource) -> Trace | Adoption:
    """A trace or an adopted decision. A damaged one is refused."""
    try:
        return open_record(source)
    except Fault as fault:
        where = f" (at {fault.difference.where})" if fault.difference.where else ""
        raise refusal(f"{fault}{where}", Place(name_of(source)), "get a copy of the original") from None


def name_of(source: RecordSource) -> str:
    if isinstance(source, Trace):
        return "<trace>"
    if isinstance(source, Adoption):
        return "<adopted decision>"
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    raise refusal(f"a record is a path, a Trace or an Adoption, not {type(source).__name__}")


def open_record(source: RecordSource) -> Trace | Adoption:
    """A damaged record is a Fault. What is no record at all is refused."""
    name = name_of(source)
    if isinstance(source, Trace | Adoption):
        text = source.model_dump_json(warnings=False)
    else:
        text = decode(read_bytes(source, RECORD_BYTES), name)
    document, repeated = _parsed(text, name)
    kind = _kind_of(document, name)
    if repeated:
        raise Fault(f"the key {shown(repeated[0])} stands twice, so two readers could see different records")
    try:
        digest = digest_of(document)
    except (ValueError, RecursionError):
        message = "the record holds what no run writes, such as NaN, an infinite number or broken text"
        raise Fault(message) from None
    if document.get("digest") != digest:
        raise Fault("the content does not match the digest: it was changed after it was written", "digest")
    return _validated(kind, document)


def _parsed(text: str, name: str) -> tuple[Any, list[str]]:
    """The document, and any keys that stand twice in one object."""
    repeated: list[str] = []

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    try:
        return json.loads(text, object_pairs_hook=members, parse_int=_number, parse_float=_number), repeated
    except json.JSONDecodeError as error:
        place = Place(name, error.lineno, error.colno)
        raise refusal(f"this is not a whole JSON document: {error.msg.lower()}", place, _ADVICE) from None
    except RecursionError:
        raise refusal("this is nested too deeply to be a trace", Place(name), _ADVICE) from None


def _number(text: str) -> float:
    """RFC 8785 has one kind of number, so a copy may spell 3.0 as 3, or 1e20 in full."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _kind_of(document: Any, name: str) -> type[Trace] | type[Adoption]:
    """By most of its keys, so that a record which has lost one is damaged, and not some other file."""
    fields = document if isinstance(document, dict) else {}
    if "digest" in fields and type(fields.get("format")) is int and fields["format"] > FORMAT:
        message = f"this record has format {fields['format']}, and this release reads up to format {FORMAT}"
        raise refusal(message, Place(name), "install a later release of doserule")
    for kind in (Trace, Adoption):
        required = {key for key, field in kind.model_fields.items() if field.is_required()}
        if 2 * len(fields.keys() & required) > len(required):
            return kind
    raise refusal("this is not a trace or an adopted decision", Place(name), _ADVICE)


def _validated(kind: type[Trace] | type[Adoption], document: dict[str, Any]) -> Trace | Adoption:
    try:
        record = kind.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise _misfit(first["msg"].lower(), first["loc"]) from None
    # So no default filled a gap, no value was converted, and format 1 has no key of format 2.
    written = record.model_dump(mode="json")
    if digest_of(written) != record.digest:
        raise _misfit(f"format {record.format} has something else here", _first_difference(document, written))
    return record


def _first_difference(ours: Any, theirs: Any) -> list[str | int]:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return []
    for key in ours | theirs:
        if key not in ours or key not in theirs:
            return [key]
        if digest_of({"value": ours[key]}) != digest_of({"value": theirs[key]}):
            return [key, *_first_difference(ours[key], theirs[key])]
    return []


def _misfit(reason: str, path: Sequence[str | int]) -> Fault:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return Fault(f"the record does not fit its schema: {reason}", where[1:])
