"""The speed of `check`, `test` and `compare`, beside an exact simulation of the same states."""

from collections.abc import Iterator
from pathlib import Path

import doserule
from benchmarks.goals import EXAMPLES, HEADER, Row, within
from benchmarks.measure import Command, seconds

__all__ = ["HEADER", "PARTS"]


def walking_check(folder: Path) -> Iterator[Row]:
    scenarios, rule = EXAMPLES / "scenarios.csv", doserule.load("full-protocol")
    assert doserule.check(rule).rules[0].walk.complete
    ours, exact = seconds(
        Command("check", "full-protocol"),
        Command("simulate", "full-protocol", "--scenarios", scenarios, "--exact"),
    )
    yield within("`check full-protocol`", ours, "`simulate --exact`", exact, 3)
    ours, exact = seconds(
        lambda: doserule.check(rule), lambda: doserule.simulate(rule, scenarios, exact=True)
    )
    yield within("the same, from Python", ours, "`simulate(exact=True)`", exact, 3)


PARTS = (walking_check,)
