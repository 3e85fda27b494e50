import numpy as np
import pytest
from helpers import MAX_TARGET, decided, run, values
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

import doserule

GAP = [1.0, None, 3.0, 4.0]
T, F, U = True, False, None


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + 2 * 3 - 8 / 4 / 2", [6] * 4),
        ("-n at (level == 2) + 1", [-5] * 4),
        ("7% == 0.07", [T] * 4),
        ("dlt / n", [0, 1 / 6, 1 / 3, U]),
        ("1e200 * 1e200 * n", [U] * 4),
        ("10 < dose <= 40", [F, T, T, F]),
        ("gap > 2", [F, U, T, T]),
        ("gap != 3", [T, U, F, T]),
        ("gap > 2 and n < 6", [F, F, T, T]),
        ("gap > 2 or n == 6", [F, T, T, T]),
        ("(gap > 2) == (n == 3)", [F, U, T, F]),
        ("(gap > 2) != (n == 3)", [T, U, F, T]),
        ("if n == 6 then 0 else gap", [1, 0, 3, 4]),
        ('if gap > 2 then "a" else "long"', ["long", U, "a", "a"]),
        ("n at (n == 3)", [U] * 4),
        ("n at (n == 9)", [U] * 4),
        ("n at (gap == 1)", [U] * 4),
        ("n at true", [U] * 4),
        ("gap at (level == 1)", [1] * 4),
        ("sum(gap)", [U] * 4),
        ("sum(gap where n < 6)", [8] * 4),
        ("sum(n where gap > 2)", [U] * 4),
        ("sum(1)", [4] * 4),
        ("sum(n where false)", [0] * 4),
        ("min(n where false)", [U] * 4),
        ("max(-dose where n > 0)", [-10] * 4),
        ("count(n > 0 where false)", [0] * 4),
        ("count(gap > 0)", [U] * 4),
        ("any(true where false)", [F] * 4),
        ("all(false where false)", [T] * 4),
        ("any(gap > 3)", [T] * 4),
        ("any(gap > 4)", [U] * 4),
        ("all(gap > 1)", [F] * 4),
        ("all(n == 6 where gap > 4)", [T] * 4),
        ("greatest(gap, n, 3.5)", [3.5, U, 3.5, 4]),
        ("least(gap, n)", [1, U, 3, 0]),
        ("abs(2 - gap)", [1, U, 1, 2]),
        ("isotonic(n, 1 where level != 2)", [2, U, 2, 2]),
        ("isotonic(gap, 1)", [U] * 4),
        ("isotonic(dlt, n)", [U] * 4),
    ],
)
def test_an_expression_has_these_values(expression, expected):
    assert values(expression, gap=GAP) == expected


@pytest.mark.parametrize("scale", [0.0, 0.25, -0.25, 1e6, -1e6])
@pytest.mark.parametrize(
    ("sign", "expected"),
    [("<", "TFFF"), ("<=", "TTTF"), (">", "FFFT"), (">=", "FTTT"), ("==", "FTTF"), ("!=", "TFFT")],
)
def test_numbers_within_the_tolerance_are_equal(sign, expected, scale):
    near = [scale + step * 1e-12 * max(1, abs(scale)) for step in (-1.1, -0.9, 0.9, 1.1)]
    verdicts = [letter == "T" for letter in expected]
    assert values(f"near {sign} {scale}", near=near) == verdicts
    assert values(f"near {sign} bound", near=near, bound=[scale] * 4) == verdicts
    assert values(f"{scale} {sign} near", near=near[::-1]) == verdicts


def test_a_difference_of_exactly_the_tolerance_is_equality():
    near = [-1e-12, 1e-12, 0, 0]
    assert values("near <= 0 and near >= 0 and not near < 0 and not near > 0", near=near) == [T] * 4


def test_rankings_use_the_same_tolerance():
    assert decided(MAX_TARGET, target=[0.1, 0.3, 0.3 + 0.9e-12, 0.9]) == ["20"]
    assert decided(MAX_TARGET, target=[0.1, 0.3, 0.3 + 1.1e-12, 0.9]) == ["40"]


def test_texts_are_compared_without_case_or_outer_spaces():
    schedule = [" Weekly", "WEEKLY", "daily", None]
    assert values('schedule == "weekly "', schedule=schedule) == [T, T, F, U]
    assert values('schedule != "Weekly"', schedule=schedule) == [F, F, T, U]


def test_labelled_doses_rank_and_compare_but_stay_labels():
    labels = ["D1", "D2", "D3", "D10"]
    assert values("max(dose where n > 0)", dose=labels) == ["D3"] * 4
    assert values('dose == "d2"', dose=labels) == [F, T, F, F]
    assert values('dose <= "D3"', dose=labels) == [T, T, T, F]
    assert values("dose < dose at (n == 6)", dose=labels) == [T, F, F, F]
    assert values("dose == cap", dose=labels, cap=["D1", "D1", "D9", None]) == [T, F, U, U]


def test_yes_and_no_serve_as_a_condition_or_as_texts():
    assert values("open and true", open=["yes", "No", "yes", None]) == [T, F, T, U]
    assert values('open == "yes"', open=["yes", "No", "yes", None]) == [T, F, T, U]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0.01, 100)), min_size=1, max_size=8))
def test_isotonic_agrees_with_scipy(points):
    rates, weights = np.array(points).T
    rule = doserule.parse("define fit = isotonic(rate, weight); select highest dose; else none")
    trace = rule.run(summary={"dose": range(1, len(points) + 1), "rate": rates, "weight": weights})
    expected = isotonic_regression(rates, weights=weights).x
    assert [row.values["fit"] for row in trace.table] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "eligible where gap > 0; select all; else none",
            "whether 20 is eligible is not known: `gap` is unknown at 20",
        ),
        ("select highest dlt / n; else none", "how 60 ranks is not known: `dlt / n` divides by zero at 60"),
        (
            "select lowest dose; require sum(gap) > 0 else none; else none",
            "`require` is not known: `gap` is unknown at 20",
        ),
        ("eligible where dose <= dose at (n == 3); select all; else none", "`n == 3` holds at 2 doses"),
        ("eligible where dose <= max(dose where n > 9); select all; else none", "covers no dose"),
        ("eligible where n == 3; select highest n; else none", "10 and 40 are tied after `highest n`"),
        (
            "decision mtd { eligible where false; select all; else none }"
            "decision b { eligible where dose <= dose at mtd; select all; else none }",
            "guard it with `any(mtd) and",
        ),
        (
            "decision mtd { select highest 1; else none }"
            "decision b { eligible where mtd; select all; else none }",
            "the decision `mtd` is undecided",
        ),
    ],
)
def test_an_undecided_outcome_names_the_dose_and_the_value(text, cause):
    decision = run(text, gap=GAP).decisions[-1]
    assert decision.outcome == "undecided" and cause in decision.cause


def test_an_unknown_in_the_ranking_of_one_dose_does_not_matter():
    assert decided("eligible where n == 6; select highest gap; else none", gap=GAP) == ["20"]


def test_a_definition_that_no_decision_uses_needs_no_evidence():
    assert decided(f"define estimate = mean(tox); {MAX_TARGET}") == ["40"]
