"""Changing a trace as someone would who can recompute its digest."""

import json

from doserule import verify
from doserule.records.seal import digest_of

OTHER_WORDS = {
    "dose": "none",
    "none": "dose",
    "undecided": "none",
    "stable": "unstable",
    "unstable": "stable",
    "unknown": "stable",
    "summary": "data",
    "data": "summary",
    "draws": "model",
    "model": "summary",
    "rule": "summary",
    "stated": "amount",
    "amount": "stated",
    "label number": "row",
    "<=": "<",
    ">=": ">",
    "==": "!=",
    "comparison": "other",
    "other": "and",
    "admissible": "eligible",
    "eligible": "select",
    "select": "ties",
    "require": "select",
}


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


def another(value):
    """A change that keeps to the schema where it can, so that the replay has to find it."""
    match value:
        case bool():
            return not value
        case int():
            return value + 1
        case float():
            return 3 * value + 1 if value.is_integer() else value * 0.4
        case str():
            return OTHER_WORDS.get(value, f"{value}x")
        case list():
            return value[:-1] if value else ["10"]
        case dict():
            return dict(list(value.items())[:-1]) if value else {"target": 0.001}
    return 1


def changes(node, path=(), change=another):
    """Changes `node` in place, one field at a time, and gives each one's path."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        value = node[key]
        node[key] = change(value)
        yield ".".join(map(str, (*path, key)))
        node[key] = value
        if isinstance(value, dict | list):
            yield from changes(value, (*path, key), change)
