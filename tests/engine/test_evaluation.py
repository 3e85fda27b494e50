"""Values at the edges: unknowns on either side, the largest numbers, and work that is done once."""

import math
import sys
from decimal import ROUND_HALF_UP, Decimal
from functools import partial

import numpy as np
import pytest
from helpers import decided, run, values
from hypothesis import given
from hypothesis import strategies as st

import doserule
from doserule.core.numbers import digits_apart, show
from doserule.plugins import Function, Type, register


@pytest.mark.parametrize("sign", ["==", "!="])
def test_an_unknown_text_or_truth_on_either_side_makes_a_comparison_unknown(sign):
    expected = [sign == "==", None, None, None]
    assert values(f"a {sign} b", a=["x", None, "x", None], b=["X", "x", None, None]) == expected
    assert values(f"(a > 0) {sign} (b > 0)", a=[1, None, 1, None], b=[2, 1, None, None]) == expected


def test_spaces_around_a_text_do_not_count_wherever_it_comes_from():
    padded = partial(np.strings.center, width=9)
    register(Function("padded", padded, arguments=(Type.TEXT,), result=Type.TEXT, wording="{0}"))
    assert values('padded(arm) == " A "', arm=["a", "b", "A", "b"]) == [True, False, True, False]


def test_the_largest_float_compares_and_ranks_without_a_warning():
    huge = [0, 1, sys.float_info.max, -sys.float_info.max]
    assert values("huge == max(huge)", huge=huge) == [False, False, True, False]
    assert values("huge <= min(huge)", huge=huge) == [False, False, False, True]
    assert decided("select lowest huge; else none", huge=huge) == ["60"]


@pytest.mark.parametrize(
    "text",
    ["define x = {}(n); eligible where x > 1 and x < 5", "eligible where 1 < {}(n) < 5"],
    ids=["definition", "chain"],
)
def test_a_value_that_is_used_twice_is_worked_out_once(text, request):
    calls, name = [], f"once_in_{request.node.callspec.id}"
    register(
        Function(
            name, lambda n: calls.append(n) or n, arguments=(Type.NUMBER,), result=Type.NUMBER, wording="{0}"
        )
    )
    rule = doserule.parse(text.format(name) + "; select all; else none")
    assert rule.run_batch({"dose": [1, 2], "n": [3, 6]})["final"].selected.tolist() == [[True, False]]
    assert len(calls) == 1


def test_at_joins_a_column_that_differs_by_table_with_one_that_does_not():
    tables = {"dose": [10, 20, 40], "n": [[3, 0, 0], [0, 3, 0]], "cap": [[20, 0, 0], [10, 0, 0]]}
    for bound, expected in (("dose at (n > 0)", [0, 1]), ("cap at (level == 1)", [1, 0])):
        rule = doserule.parse(f"eligible where dose <= ({bound}); select highest dose; else none")
        assert rule.run_batch(tables)["final"].selected.argmax(axis=1).tolist() == expected


@pytest.mark.parametrize("doses", [255, 256, 257])
def test_a_tie_among_all_doses_is_undecided_however_many_there_are(doses):
    rule = doserule.parse("select highest target; else none")
    tables = {"dose": range(1, doses + 1), "target": np.zeros(doses)}
    assert rule.run_batch(tables)["final"].undecided.tolist() == [True]


@pytest.mark.parametrize(
    ("text", "edge", "beyond"),
    [
        ("eligible where overdose <= 0.25; select highest dose; else none", 0.40, ("dose", None)),
        (
            'select highest dose; require overdose <= 0.25 else none; require n > 0 else none "b"; else none',
            0.40,
            ("none", "b"),
        ),
        (
            "select highest dose; require overdose <= 0.25 else none; require gap > 0 else none; else none",
            0.40,
            ("undecided", None),
        ),
    ],
)
def test_another_dose_another_label_and_undecided_each_count_as_a_change(text, edge, beyond):
    high = run(text, gap=[1, 1, 1, None]).decisions[0].tipping_points[0].high
    assert (high.value, (high.beyond.outcome, high.beyond.label)) == (edge, beyond)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (-0.0, "0"),
        (1 / 3, "0.333333333333"),
        (1e-6, "0.000001"),
        (-1e-6, "-0.000001"),
        (9e-7, "9e-07"),
        (9e14, "900000000000000"),
        (1e15, "1e+15"),
    ],
)
def test_only_very_large_and_small_numbers_are_shown_with_an_exponent(number, text):
    assert show(number) == text


@pytest.mark.parametrize(
    ("first", "second", "digits"),
    [(0.25, 0.4, 3), (0.25, 0.25001, 5), (1, 1 + 2e-12, 13), (0.3, 0.1 + 0.2, 12)],
)
def test_numbers_are_shown_with_just_enough_digits_to_tell_them_apart(first, second, digits):
    assert digits_apart(first, second) == digits


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("log(y)", [None, None, -math.log(4), math.log(2)]),
        ("exp(y)", [1 / math.e, 1, math.exp(0.25), math.exp(2)]),
        ("logit(y)", [None, None, -math.log(3), None]),
        ("sqrt(y)", [None, 0, 0.5, math.sqrt(2)]),
        ("power(y, -2)", [1, None, 16, 0.25]),
        ("power(y, 0.5)", [None, 0, 0.5, math.sqrt(2)]),
        ("round(y, 0.5)", [None] * 4),
    ],
)
def test_a_function_is_unknown_where_it_has_no_value(expression, expected):
    assert values(expression, y=[-1, 0, 0.25, 2]) == pytest.approx(expected)


@given(st.decimals(-1000, 1000, places=4), st.integers(-2, 4))
def test_a_half_is_rounded_away_from_zero_as_it_is_by_hand(number, digits):
    by_hand = number.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP)
    assert values(f"round(y, {digits})", y=[float(number), 0.285, 0, 0])[0] == float(by_hand)


def test_a_half_that_a_float_holds_as_slightly_less_is_still_a_half():
    assert values("round(y, 2)", y=[0.285, 1.005, -0.145, 0.125]) == [0.29, 1.01, -0.15, 0.13]


def test_an_unknown_to_the_power_of_zero_stays_unknown():
    assert values("power(y, 0)", y=[None, 2, 2, 2]) == [None, 1, 1, 1]


def test_at_or_above_reaches_up_from_the_first_dose_that_counts():
    assert values("at_or_above(dlt >= 1)") == [False, True, True, True]
    assert values("at_or_above(dlt >= 1 where n < 6)") == [False, False, True, True]
