"""The digest of a trace. It shows change; it is not a signature."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any


def digest_of(document: Mapping[str, Any]) -> str:
    import rfc8785

    content = {key: value for key, value in document.items() if key != "digest"}
    return sha256(rfc8785.dumps(content)).hexdigest()
