"""Changing a trace as someone would who can recompute its digest."""

import json

from doserule.audit import verify
from doserule.records.seal import digest_of


def document_of(trace):
    return json.loads(trace.model_dump_json())


def written(folder, document, reseal=True):
    path = folder / "trace.json"
    path.write_text(json.dumps({**document, "digest": digest_of(document)} if reseal else document))
    return path


def fault(folder, document, **given):
    """The first difference in a resealed trace, as `WHERE: MESSAGE`."""
    result = verify(written(folder, document), **given)
    assert not result.ok
    assert result.trace is None
    return f"{result.difference.where}: {result.difference.message}"


def passes(folder, document, **given):
    result = verify(written(folder, document), **given)
    assert result.ok, result.difference
    return result
