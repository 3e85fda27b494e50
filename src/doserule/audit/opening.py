"""A trace's text to its records, once its digest and its form are seen to be right."""

import json
import os
from collections import Counter
from typing import Any

from pydantic import ValidationError

from doserule.audit.differences import Fault, shown
from doserule.core.errors import Place, refusal
from doserule.core.files import PathLike, decode, read_bytes
from doserule.records.seal import digest_of
from doserule.records.trace import Trace

TRACE_BYTES = 200_000_000
_FORMAT = 1
_ADVICE = "give the file that `doserule run --trace` wrote"


def load_trace(path: PathLike) -> Trace:
    """A trace whose digest and form are right. Only `verify` shows that its content follows from its rule."""
    try:
        return open_trace(path)
    except Fault as fault:
        where = f" (at {fault.difference.where})" if fault.difference.where else ""
        raise refusal(f"{fault}{where}", Place(os.fspath(path)), "get a copy of the original") from None


def open_trace(given: PathLike | Trace) -> Trace:
    """A damaged trace is a Fault. What is no trace at all is refused."""
    if isinstance(given, Trace):
        document = _document(given.model_dump_json(warnings=False), "<trace>")
    elif isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        document = _document(decode(read_bytes(given, TRACE_BYTES), name), name)
    else:
        raise refusal(f"a trace is a path or a Trace, not {type(given).__name__}")
    try:
        digest = digest_of(document)
    except (ValueError, RecursionError):
        raise Fault(
            "the trace holds what no run writes, such as NaN, an infinite number or broken text"
        ) from None
    if document.get("digest") != digest:
        raise Fault("the content does not match the digest: it was changed after it was written", "digest")
    try:
        trace = Trace.model_validate(document, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise Fault(f"the trace does not fit its schema: {first['msg'].lower()}", where[1:]) from None
    if document["format"] is True:  # Python takes it for 1
        raise Fault("the trace does not fit its schema: input should be 1", "format")
    return trace


def _document(text: str, name: str) -> dict[str, Any]:
    repeated: list[str] = []

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    try:
        document = json.loads(text, object_pairs_hook=members, parse_int=_number, parse_float=_number)
    except json.JSONDecodeError as error:
        place = Place(name, error.lineno, error.colno)
        raise refusal(f"this is not a whole JSON document: {error.msg.lower()}", place, _ADVICE) from None
    except RecursionError:
        raise refusal("this is nested too deeply to be a trace", Place(name), _ADVICE) from None
    fields = document if isinstance(document, dict) else {}
    if "digest" in fields and type(fields.get("format")) is int and fields["format"] > _FORMAT:
        message = f"this trace has format {fields['format']}, and this release reads up to format {_FORMAT}"
        raise refusal(message, Place(name), "install a later release of doserule")
    if 2 * len(fields.keys() & Trace.model_fields.keys()) <= len(Trace.model_fields):
        raise refusal("this is not a trace", Place(name), _ADVICE)
    if repeated:
        raise Fault(f"the key {shown(repeated[0])} stands twice, so two readers could see different traces")
    return fields


def _number(text: str) -> float:
    """RFC 8785 has one kind of number, so a copy may spell 3.0 as 3, or 1e20 in full."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
