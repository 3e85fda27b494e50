"""Very large rules, from text to a sealed trace, each against the same rule at a tenth of its size."""

from collections.abc import Iterator
from pathlib import Path

import doserule
from benchmarks import inputs
from benchmarks.goals import HEADER, Row, within
from benchmarks.measure import seconds

__all__ = ["HEADER", "PARTS"]

_SAFE = "admissible where overdose <= 0.25;"
_BEST = "select highest target; ties lowest dose; else none"


def many_decisions(count: int) -> str:
    blocks = (f"decision d{i} {{ eligible where target >= {i / 1000}; {_BEST} }}" for i in range(count))
    return _SAFE + "\n".join(blocks)


def many_definitions(count: int) -> str:
    definitions = "\n".join(f"define x{i} = target * {i + 1} + overdose;" for i in range(count))
    return f"{definitions} {_SAFE} eligible where {' and '.join(f'x{i} >= 0' for i in range(count))}; {_BEST}"


def growth(folder: Path) -> Iterator[Row]:
    summary = {**inputs.summary(10), "draws": [4000] * 10}
    for what, count, rule in (("decisions", 100, many_decisions), ("definitions", 2000, many_definitions)):
        large, small = seconds(
            *(
                lambda text=text: doserule.parse(text).run(summary=summary).digest
                for text in (rule(count), rule(count // 10))
            )
        )
        yield within(f"a rule with {count:,} {what}", large, f"one with {count // 10}", small, 12)


PARTS = (growth,)
