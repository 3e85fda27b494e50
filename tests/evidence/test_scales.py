"""A percentage is never held against a proportion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doserule


def eligible(condition, header, cells, defines=""):
    rule = doserule.parse(f"{defines} eligible where {condition}; select all; else none")
    summary = {"dose": [10, 20], "overdose": [0.02, 0.18], "n": [3, 3], "dlt": [0, 1], header: cells}
    columns = {"level_x": header} if "ng/" in header else None
    return rule.run(summary=summary, columns=columns).decisions[0].doses


@pytest.mark.parametrize(
    ("condition", "header", "cells"),
    [
        ("efficacy >= 0.20", "efficacy", [5, 12]),
        ("0.20 <= efficacy", "efficacy", [0.1, 1.5]),
        ("efficacy >= 20%", "efficacy", [0, 12]),
        ("efficacy >= 20", "efficacy", [0.05, 0.32]),
        ("efficacy >= 1 / 5", "efficacy", [5, 12]),
        ("efficacy > overdose", "efficacy", [5, 12]),
        ("efficacy > dlt / n", "efficacy", [5, 12]),
        ("efficacy - 2 * overdose > 0", "efficacy", [5, 12]),
        ("0.5 * efficacy - overdose > 0", "efficacy", [5, 12]),
        ("efficacy >= max(efficacy) - 0.05", "efficacy", [5, 12]),
        ("efficacy - min(efficacy) >= 0.05", "efficacy", [5, 12]),
        ("isotonic(orr, n) >= 0.2", "orr", [5, 12]),
        ("shrinkage >= 0.3", "shrinkage", [0, 45]),
        ("shrinkage >= 30%", "shrinkage", [0.2, 45]),
        ("qtc <= 20", "qtc", [0.08, 0.45]),
        ("qtc <= 20", "qtc (%)", [8, 45]),
        ("qtc <= 1", "qtc %", [0.5, 45]),
        ("qtc <= 20", "qtc", ["8%", "45%"]),
        ("qtc <= 20%", "qtc", ["8%", "45"]),
        ("abs(change) >= 30", "change (%)", [-8, -45]),
        ("change <= -30", "change (%)", [-8, -45]),
        ("qtc_pct <= 0.2", "qtc_pct", [0.1, 45]),
    ],
)
def test_a_scale_in_doubt_is_refused_by_its_header(condition, header, cells):
    with pytest.raises(doserule.DoseRuleError) as caught:
        eligible(condition, header, cells)
    assert f"`{header}`" in str(caught.value) and "%" in str(caught.value)


def test_a_definition_hides_neither_the_column_nor_the_limit():
    with pytest.raises(doserule.DoseRuleError, match="may hold percentages"):
        eligible(
            "gain >= least_gain", "efficacy", [5, 12], "define gain = efficacy; define least_gain = 0.2;"
        )


@pytest.mark.parametrize(
    ("condition", "header", "cells", "doses"),
    [
        ("efficacy >= 0.20", "efficacy", [0.05, 0.32], ["20"]),
        ("efficacy >= 20", "efficacy", [0.5, 32], ["20"]),
        ("efficacy >= 0.20", "efficacy (%)", [5, 32], ["20"]),
        ("efficacy / 100 >= 0.20", "efficacy", [5, 32], ["20"]),
        ("100 * efficacy >= 20", "efficacy", [0.05, 0.32], ["20"]),
        ("efficacy >= 0.9 * max(efficacy)", "efficacy", [5, 32], ["20"]),
        ("1 - efficacy < 0.8", "efficacy", ["5%", "32%"], ["20"]),
        ("qtc <= 20%", "qtc (%)", [8, 45], ["10"]),
        ("qtc <= 20", "qtc", [8, 45], ["10"]),
        ("change >= 150%", "change", [0.4, 1.8], ["20"]),
        ("auc >= 0.5", "auc", [5, 12], ["10", "20"]),
        ("cmax <= 5", "cmax", [0.2, 0.8], ["10", "20"]),
        ("marker >= 0.5", "marker", [0.3, 12], ["20"]),
        ("marker >= 0.8", "marker", [1.1, 1.4], ["10", "20"]),
        ("level_x >= 0.5", "level (ng/mL)", [5, 12], ["10", "20"]),
        ("responses >= 3", "responses", [0, 1], []),
        ("response >= 2", "response", [0, 1], []),
        ("response >= 1", "response", [0, 3], ["20"]),
    ],
)
def test_values_on_the_scale_of_their_limit_are_read(condition, header, cells, doses):
    assert eligible(condition, header, cells) == doses


@given(
    st.lists(st.integers(2, 99), min_size=2, max_size=2),
    st.integers(2, 99),
    st.sampled_from([("efficacy", "{}"), ("efficacy", "{}%"), ("efficacy (%)", "{}"), ("efficacy", "{}e-2")]),
    st.sampled_from(["{}", "{}%", "0.{:02}"]),
)
def test_however_a_rate_and_its_limit_are_written_the_doses_are_right_or_refused(rates, limit, column, form):
    header, cell = column
    try:
        found = eligible(f"efficacy >= {form.format(limit)}", header, list(map(cell.format, rates)))
    except doserule.DoseRuleError:
        assert (form == "{}") != (column == ("efficacy", "{}"))
    else:
        assert found == [dose for dose, rate in zip(("10", "20"), rates, strict=True) if rate >= limit]


def test_draws_in_percent_are_not_held_against_a_proportion():
    rule = doserule.parse("doses 10, 20; define works = P(eff > 0.3); select highest works; else none")
    eff = np.random.default_rng(0).beta([2, 4], 8, (500, 2))
    assert rule.run(draws={"eff": eff}).decisions[0].doses == ["20"]
    with pytest.raises(doserule.DoseRuleError, match="`eff` reaches"):
        rule.run(draws={"eff": 100 * eff})
