"""Very large rules, from text to a sealed trace.

Set DOSERULE_BEFORE to the `doserule` command of release 0.1.0, to compare whole commands with it.
"""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import doserule
from benchmarks import inputs
from benchmarks.goals import HEADER, Row, faster, within
from benchmarks.measure import Command, seconds

__all__ = ["HEADER", "PARTS"]

_SAFE = "admissible where overdose <= 0.25;"
_BEST = "select highest target; ties lowest dose; else none"


def many_decisions(count: int) -> str:
    blocks = (f"decision d{i} {{ eligible where target >= {i / 1000}; {_BEST} }}" for i in range(count))
    return _SAFE + "\n".join(blocks)


def chained_decisions(count: int) -> str:
    """Each stays at or below the one before it."""
    blocks = [f"decision d0 {{ {_BEST} }}"]
    for i in range(1, count):
        clauses = f"eligible where target >= {i / 1000}; eligible where dose <= dose at d{i - 1};"
        blocks.append(f"decision d{i} {{ {clauses} {_BEST} }}")
    return _SAFE + "\n".join(blocks)


def many_definitions(count: int) -> str:
    definitions = "\n".join(f"define x{i} = target * {i + 1} + overdose;" for i in range(count))
    return f"{definitions} {_SAFE} eligible where {' and '.join(f'x{i} >= 0' for i in range(count))}; {_BEST}"


_SUMMARY = {**inputs.summary(10), "draws": [4000] * 10}
_RULES = (
    ("independent decisions", 100, many_decisions),
    ("chained decisions", 100, chained_decisions),
    ("definitions", 2000, many_definitions),
)


def large_rules(folder: Path) -> Iterator[Row]:
    if not (before := os.environ.get("DOSERULE_BEFORE")):
        return
    summary, path = inputs.table_file(folder / "summary.csv", _SUMMARY), folder / "large.rule"
    for what, count, rule in _RULES:
        path.write_text(rule(count))
        arguments = ("run", path, "--summary", summary, "--json")
        ours, released = seconds(Command(*arguments), Command(*arguments, program=shlex.split(before)))
        yield faster(f"`run` with {count:,} {what}", ours, "release 0.1.0", released, 3)


def growth(folder: Path) -> Iterator[Row]:
    for what, count, rule in _RULES:
        large, small = seconds(
            *(
                lambda text=text: doserule.parse(text).run(summary=_SUMMARY).digest
                for text in (rule(count), rule(count // 10))
            )
        )
        yield within(f"a rule with {count:,} {what}", large, f"one with {count // 10}", small, 12)


PARTS = (large_rules, growth)
