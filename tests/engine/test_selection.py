"""In a batch, tables take different ways through a decision, and none may disturb another."""

from itertools import product
from math import isnan, nan

import numpy as np
import pytest
from helpers import run

import doserule

RULE = doserule.parse(
    """
    decision first {
      admissible where dose > 0;
      eligible where a > 0; select highest b; ties highest c;
      require c > 0 else none "c"; require b > 0 else none "b";
      else eligible where b > 0; select lowest a; ties all;
      require count(selected) < 2 else none "both";
      else none "neither";
    }
    decision rest { eligible where not first; select all; else none }
    """
)
EVERY_TABLE = np.array(list(product([0, 1, nan], repeat=6))).reshape(-1, 3, 2)


def first_by_hand(a, b, c):
    def best(doses, values):
        if len(doses) > 1 and any(isnan(values[dose]) for dose in doses):
            return []
        return [dose for dose in doses if not any(values[other] > values[dose] for other in doses)]

    if np.isnan(a).any():
        return "undecided"
    if a.any():
        doses = best(best(np.flatnonzero(a).tolist(), b), c)
        if len(doses) != 1:
            return "undecided"
        for label, value in (("c", c[doses[0]]), ("b", b[doses[0]])):
            if value != 1:
                return "undecided" if isnan(value) else label
        return doses
    if np.isnan(b).any():
        return "undecided"
    return ["neither", np.flatnonzero(b).tolist(), "both"][int(b.sum())]


def outcomes(result):
    """Exactly one of doses, a label and undecided holds of each table."""
    assert (result.selected.any(axis=1).astype(int) + result.undecided + result.none == 1).all()
    return [
        "undecided" if undecided else result.labels[label] if label >= 0 else np.flatnonzero(doses).tolist()
        for doses, undecided, label in zip(result.selected, result.undecided, result.label, strict=True)
    ]


def test_every_table_of_a_batch_gets_its_own_outcome():
    batch = RULE.run_batch({"dose": [1, 2], **dict(zip("abc", EVERY_TABLE.swapaxes(0, 1), strict=True))})
    expected = [first_by_hand(*table) for table in EVERY_TABLE]
    assert outcomes(batch["first"]) == expected
    assert outcomes(batch["rest"]) == [
        first if first == "undecided" else [0, 1] if isinstance(first, str) else [1 - first[0]]
        for first in expected
    ]


@pytest.mark.parametrize("tables", [1, 2, 50_001])
def test_a_batch_has_as_many_outcomes_as_tables(tables):
    rule = doserule.parse("eligible where n > 0; select highest target; else none")
    target = np.tile([0.1, 0.2], (tables, 1))
    target[-1] = 0.2, 0.1
    selected = rule.run_batch({"dose": [1, 2], "n": [3, 3], "target": target})["final"].selected
    assert selected.argmax(axis=1).tolist() == [1] * (tables - 1) + [0]


def test_a_rule_that_reads_no_column_has_one_outcome():
    result = doserule.parse("select highest dose; else none").run_batch({"dose": [1, 2]})["final"]
    assert result.selected.tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("eligible", "steps", "requirements", "branches"),
    [("n == 6", 1, 1, 1), ("n == 3", 1, 2, 1), ("n > 9", 0, 0, 2)],
)
def test_a_trace_holds_only_what_the_decision_reached(eligible, steps, requirements, branches):
    decision = run(
        f"admissible where overdose < 0.3; eligible where {eligible}; select highest dose; ties lowest n;"
        "require n < 6 else none; require n > 0 else none; else select lowest dose; else none"
    ).decisions[0]
    first = decision.branches[0]
    assert (len(first.steps), len(first.requirements), len(decision.branches)) == (
        steps,
        requirements,
        branches,
    )


def test_a_rule_with_very_many_definitions_decides_a_batch_as_its_short_form_does():
    doubled = "".join(f"define x{i + 1} = (x{i} + x{i}) / 2;" for i in range(20))
    shifted = "".join(f"define y{i} = x20 + {i};" for i in range(200))
    limits = " and ".join(f"y{i} <= {i + 0.25}" for i in range(200))
    end = "select highest dose; else none"
    long = doserule.parse(f"define x0 = risk; {doubled} {shifted} admissible where {limits}; {end}")
    short = doserule.parse(f"admissible where risk <= 0.25; {end}")
    tables = {"dose": [1, 2, 3], "risk": np.random.default_rng(1).random((40_000, 3)).round(2)}
    assert np.array_equal(*(rule.run_batch(tables)["final"].selected for rule in (long, short)))
