"""What functions and selectors are given, and what they may give back."""

import numpy as np
import pytest
from helpers import decided, values

import doserule
from doserule.plugins import Function, Selector, Type, register

NUMBER = (Type.NUMBER,)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("min(target)", [0.1] * 4),
        ("min(target where dlt == 1)", [0.3] * 4),
        ("count(dlt == 1)", [2] * 4),
        ("count(dlt == 0 where n > 0)", [1] * 4),
        ("isotonic(dlt / n, n where n > 0)", pytest.approx([0, 1 / 6, 1 / 3, None])),
        ("isotonic(-dose, n where n == 3)", [-25, None, -25, None]),
        ("isotonic(dose, n)", [None] * 4),
    ],
)
def test_a_function_of_many_doses_reads_those_of_its_where(expression, expected):
    assert values(expression) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("min(dose)", "D1"),
        ("greatest(dose, min(dose), max(dose))", "D4"),
        ("least(dose, dose, min(dose))", "D1"),
    ],
)
def test_a_function_that_picks_a_value_works_on_labelled_doses(expression, expected):
    assert values(expression, dose=["D1", "D2", "D3", "D4"]) == [expected] * 4


def test_isotonic_is_refused_where_the_doses_have_no_order():
    with pytest.raises(doserule.DoseRuleError, match="order"):
        doserule.parse('doses "a", "b" unordered; select highest isotonic(dlt, n); else none')


def test_isotonic_pools_several_doses_into_their_weighted_mean():
    assert values("isotonic(y, 1)", y=[1, 6, 2, 1]) == [1, 3, 3, 3]


def test_a_ranking_counts_a_difference_of_exactly_the_tolerance_as_a_tie():
    assert decided("select highest y; ties all; else none", y=[-1, -1e-12, 0, -2e-12]) == ["20", "40"]


def test_a_selector_gets_plain_truth_values_and_only_tables_that_it_can_decide():
    seen = []

    def choose(candidates, preferred, risk):
        seen.append((candidates.T.tolist(), preferred.dtype))
        return candidates & preferred

    register(Selector("preferring", choose, arguments=(Type.TRUTH, Type.NUMBER), wording="{0}, {1}"))
    rule = doserule.parse("eligible where n > 0; select by preferring(level == 1, risk); else none")
    tables = {"dose": [1, 2], "n": [[3, 3], [0, 3], [3, 3]], "risk": [[0, 0], [0, 0], [0, np.nan]]}
    assert rule.run_batch(tables)["final"].selected.tolist() == [[True, False], [False, True], [False, False]]
    assert seen == [([[True, True], [False, False], [False, False]], bool)]


def test_a_selector_that_empties_one_table_of_a_batch_is_refused():
    register(Selector("tried", lambda candidates, n: candidates & (n > 0), arguments=NUMBER, wording="{0}"))
    with pytest.raises(doserule.DoseRuleError, match="kept none"):
        doserule.parse("select by tried(n); else none").run_batch({"dose": [1, 2], "n": [[3, 0], [0, 0]]})


@pytest.mark.parametrize(
    ("name", "result", "compute"),
    [
        ("above_true", Type.TRUTH, lambda n: np.where(n > 0, 2, 0)),
        ("below_false", Type.TRUTH, lambda n: np.where(n > 0, -2, 0)),
        ("no_text", Type.TEXT, lambda n: n),
    ],
)
def test_a_result_that_is_not_of_the_declared_type_is_refused(name, result, compute):
    register(Function(name, compute, arguments=NUMBER, result=result, wording="{0}", sees_unknown=True))
    with pytest.raises(doserule.DoseRuleError, match=f"where a {result.value} is needed"):
        values(f"{name}(n)")
