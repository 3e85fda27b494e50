"""The runs that these tests verify and forge, and the published schemas.

`python tests/audit/kept.py` writes the schemas.
"""

import json
from functools import cache
from pathlib import Path

import doserule

KEPT = Path(__file__).parent / "traces" / "format-1"
INPUTS = KEPT / "inputs"
LATER_INPUTS = Path(__file__).parent / "inputs"
DOCS = Path(__file__).parents[2] / "docs"
SCHEMAS = {doserule.Trace: DOCS / "trace.schema.json", doserule.Adoption: DOCS / "adoption.schema.json"}
FORMAT_1 = {
    "counts": {"summary": INPUTS / "counts.csv"},
    "draws": {"draws": [INPUTS / "chain-1.csv", INPUTS / "chain-2.csv"], "data": INPUTS / "cohorts.csv"},
    "model": {"data": INPUTS / "cohorts.csv"},
    "decisions": {"summary": INPUTS / "decisions.csv", "data": INPUTS / "cohorts.csv"},
    "undecided": {"summary": INPUTS / "undecided.csv"},
    "labelled": {"summary": INPUTS / "labelled.csv"},
}
"""The runs of which a trace in that format is kept."""
EVIDENCE = {
    **FORMAT_1,
    "alerted": {"summary": LATER_INPUTS / "alerted.csv"},
    **{
        name: {"data": LATER_INPUTS / f"{name}.csv"} for name in ("listing", "borrowing", "window", "sampled")
    },
}
OPTIONS = {
    "counts": {"columns": {"overdose": "POVER"}},
    "listing": {"where": {"Arm": "A"}, "ignore": ["ECOG"], "add_doses": [30], "cutoff": "2026-03-01"},
}


def rule_file(name):
    return (INPUTS if name in FORMAT_1 else LATER_INPUTS) / f"{name}.rule"


def fresh(name):
    return doserule.load(rule_file(name)).run(**EVIDENCE[name], **OPTIONS.get(name, {}))


@cache
def text_of(name):
    return fresh(name).model_dump_json()


def schema(kind):
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **kind.model_json_schema(mode="serialization"),
    }


if __name__ == "__main__":
    for kind, path in SCHEMAS.items():
        path.write_text(json.dumps(schema(kind), indent=2) + "\n")
