"""Short ways for tests to run a rule or the command."""

import contextlib
import io
from pathlib import Path
from typing import NamedTuple

import pytest

import doserule
from doserule.cli import main

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
REAL_TRIAL = EXAMPLES / "neuenschwander-2008.csv"
MAX_TARGET = "admissible where overdose <= 0.25; select highest target; ties lowest dose; else none"
BLRM = "model blrm(reference = 60, prior = normal(mean = [-1.1, 0], sd = [2, 1]));"
TABLE = {
    "dose": [10, 20, 40, 60],
    "target": [0.10, 0.30, 0.42, 0.45],
    "overdose": [0.01, 0.08, 0.22, 0.40],
    "n": [3, 6, 3, 0],
    "dlt": [0, 1, 1, 0],
}


class Done(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Done(status, out.getvalue(), err.getvalue())


def run(text, **columns):
    """The trace of a rule on TABLE, with some columns added or replaced."""
    return doserule.parse(text).run(summary={**TABLE, **columns})


def cohorts(*treated):
    """Trial data from each cohort's dose, patients and DLTs."""
    dose, n, dlt = map(list, zip(*treated, strict=True))
    return {"cohort": list(range(1, len(dose) + 1)), "dose": dose, "n": n, "dlt": dlt}


def decisions(trace):
    return {decision.name: decision for decision in trace.decisions}


def outcome(decision):
    """The doses, or `undecided`, `none` or `none: LABEL`."""
    if decision.outcome == "dose":
        return decision.doses
    return f"none: {decision.label}" if decision.label else decision.outcome


def decided(text, **columns):
    return outcome(run(text, **columns).decisions[-1])


def values(expression, **columns):
    trace = run(f"define x = {expression}; select highest dose; else none", **columns)
    return [row.values["x"] for row in trace.table]


def problems(text, **evidence):
    with pytest.raises(doserule.DoseRuleError) as refused:
        rule = doserule.parse(text, "case.rule")
        if evidence:
            rule.run(**evidence)
    return refused.value.problems


def underlined(problem):
    place = problem.place
    return place.excerpt[place.column - 1 :][: place.width]
