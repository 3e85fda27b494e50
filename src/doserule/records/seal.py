"""The digest of a trace. It shows change; it is not a signature."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import rfc8785

from doserule.records.trace import Trace


def digest_of(document: Mapping[str, Any]) -> str:
    return sha256(
        rfc8785.dumps({key: value for key, value in document.items() if key != "digest"})
    ).hexdigest()


def sealed(trace: Trace) -> Trace:
    return trace.model_copy(update={"digest": digest_of(trace.model_dump())})
