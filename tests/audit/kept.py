"""The traces that every release must open and verify, and the published schema.

`python tests/audit/kept.py` writes the schema, and any of these traces that is missing. A trace that
a release has shipped is never written again.
"""

import json
from pathlib import Path

import doserule

KEPT = Path(__file__).parent / "traces" / "format-1"
INPUTS = KEPT / "inputs"
SCHEMA = Path(__file__).parents[2] / "docs" / "trace.schema.json"
EVIDENCE = {
    "counts": {"summary": INPUTS / "counts.csv"},
    "draws": {"draws": [INPUTS / "chain-1.csv", INPUTS / "chain-2.csv"], "data": INPUTS / "cohorts.csv"},
    "model": {"data": INPUTS / "cohorts.csv"},
    "decisions": {"summary": INPUTS / "decisions.csv", "data": INPUTS / "cohorts.csv"},
    "undecided": {"summary": INPUTS / "undecided.csv"},
    "labelled": {"summary": INPUTS / "labelled.csv"},
}


def fresh(name):
    columns = {"overdose": "POVER"} if name == "counts" else None
    return doserule.load(INPUTS / f"{name}.rule").run(**EVIDENCE[name], columns=columns)


def schema():
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **doserule.Trace.model_json_schema(mode="serialization"),
    }


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(schema(), indent=2) + "\n")
    for name in EVIDENCE:
        if not (path := KEPT / f"{name}.json").exists():
            path.write_text(fresh(name).model_dump_json(indent=2) + "\n", encoding="utf-8")
