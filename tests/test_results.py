"""Every result shows itself in a notebook, becomes a report, and gives tables that frames take."""

import pandas as pd
import polars as pl
import pytest
from helpers import EXAMPLES, cohorts

import doserule


def trace(**more):
    return doserule.load("full-protocol").run(data=cohorts((5, 3, 0), (10, 3, 1)), **more)


def adopted():
    return doserule.adopt(trace(), dose="5", by="the committee", reason="caution")


def chain():
    first = trace()
    return doserule.verify([first, trace(previous=first)])


def simulated(*names):
    rules = [doserule.load(name) for name in names]
    given = rules if len(rules) > 1 else rules[0]
    return doserule.simulate(given, EXAMPLES / "scenarios.csv", trials=200.0, same_doses=len(rules) > 1)


RESULTS = {
    "run": trace,
    "adopt": adopted,
    "verify": lambda: doserule.verify(trace()),
    "verify a chain": chain,
    "check": lambda: doserule.check(EXAMPLES / "past-a-toxic-dose.rule"),
    "test": lambda: doserule.run_tests(["max-target"]),
    "compare": lambda: doserule.compare("max-target", "highest-qualifying"),
    "prior": lambda: doserule.prior("full-protocol"),
    "simulate": lambda: simulated("full-protocol"),
    "simulate side by side": lambda: simulated("full-protocol", "three-plus-three"),
    "paths": lambda: doserule.paths(doserule.load("full-protocol"), cohorts=1.0),
    "step table": lambda: doserule.step_table(doserule.load("boin-design")),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_result_is_shown_reported_and_tabled(make):
    result = make()
    assert "doserule" in result._repr_html_() and "<script" not in result._repr_html_()
    assert doserule.report(result).startswith("<!DOCTYPE html>")
    assert doserule.word_report(result).startswith(b"PK")
    tables = result.tables()
    assert any(len(pd.DataFrame(columns)) for columns in tables.values())
    for columns in tables.values():
        assert pl.DataFrame(columns).shape == pd.DataFrame(columns).shape


def test_a_notebook_shows_a_refusal_as_its_message():
    with pytest.raises(doserule.DoseRuleError) as caught:
        doserule.parse("select highest;")
    assert caught.value._render_traceback_() == str(caught.value).splitlines()
    assert "<rule>:1:" in caught.value._render_traceback_()[0]
