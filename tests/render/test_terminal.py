import operator
import re
from decimal import Decimal

import pytest
from helpers import MAX_TARGET, run
from hypothesis import given, settings
from hypothesis import strategies as st
from shown_traces import KINDS, LONG_LABELS, shown_trace

import doserule
from doserule.render import figures
from doserule.render.terminal import screen

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
FIGURE = r"<?-?[0-9][0-9.e+-]*"


def flowing(text):
    return " ".join(text.split())


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_result_fits_80_columns(kind):
    assert max(map(len, screen(shown_trace(kind)).splitlines())) <= 80


@pytest.mark.parametrize(
    ("kind", "opening"),
    [
        ("dose", "20 mg is recommended. Numerically stable:"),
        ("none", "No dose is recommended: all doses too toxic."),
        ("tie", "Undecided: 20 and 40 are tied"),
        ("provisional", "Provisional: dose 40 is recommended."),
        ("three-decisions", "ABC-101, section 9.4 next_dose: 80 mg is recommended."),
        ("long-labels", f'Provisional: dose "{LONG_LABELS[12]}" is recommended.'),
    ],
)
def test_the_outcome_comes_first(kind, opening):
    assert flowing(screen(shown_trace(kind))).startswith(opening)


@pytest.mark.parametrize(("kind", "marked"), [("dose", ["20"]), ("none", []), ("tie", [])])
def test_only_a_recommended_dose_is_marked(kind, marked):
    assert re.findall(r"^> +(\S+)", screen(shown_trace(kind)), re.MULTILINE) == marked


def test_a_label_or_value_wider_than_the_screen_is_wrapped_and_not_cut():
    text = screen(
        run(
            'eligible where arm != "b"; select all; else none',
            dose=["A", "B", "C", "Ж" * 200],
            arm=["a", "b", "a", "Ю" * 150],
        )
    )
    table = text.split("\n\n", 1)[1]
    assert max(map(len, text.splitlines())) <= 80
    assert table.count("Ж") >= 200 and table.count("Ю") == 150


def test_a_provisional_dose_keeps_the_capitals_of_its_label():
    rule = doserule.parse(MAX_TARGET)
    trace = rule.run(summary={"dose": ["DL1"], "target": [0.4], "overdose": [0.249], "draws": [1000]})
    assert screen(trace.model_copy(update={"unit": "mg"})).startswith("Provisional: DL1 mg is")


def test_keeping_every_dose_calls_none_of_them_best():
    assert "best" not in screen(run("select all; else none"))


@pytest.mark.parametrize("character", ["\x1b", "\x07", "\x9b", "\r", "\u202e", "\u2066"])
def test_control_characters_in_a_trace_are_spelt_out(character):
    trace = run(
        'protocol "a§b"; eligible where arm == "a§b"; select highest target; require n > 9 else none "a§b";'
        "else none",
        dose=["a§b", "B", "C", "D"],
        arm=["a§b"] * 4,
    )
    document = trace.model_dump_json().replace("§", f"\\u{ord(character):04x}")
    text = screen(type(trace).model_validate_json(document))
    assert character not in text
    assert text.count(f"a{ascii(character)[1:-1]}b") >= 6


def test_a_near_miss_shows_the_digit_that_decided_it():
    text = flowing(screen(run(MAX_TARGET, overdose=[0.01, 0.2499996, 0.2500004, 0.4])))
    assert "0.2499996 yes" in text and "0.2500004 NO" in text and "with 0.2500004" in text


def test_a_tipping_point_near_zero_is_a_number():
    text = flowing(screen(run(MAX_TARGET, target=[0.5, 0.3, 0.2, 0.1], overdose=[0.000312, 0.1, 0.2, 0.3])))
    assert "if 0.25 were anything from 0.000312 upwards; next below is no dose" in text


def read(text):
    """The lowest and highest number that a reader could take a figure for."""
    return (Decimal("1e-999"), Decimal("0.001") - Decimal("1e-25")) if text == "<0.001" else (Decimal(text),)


def agrees(left, sign, right, verdict):
    return all(OPERATORS[sign](a, b) == verdict for a in read(left) for b in read(right))


bounds = st.builds(
    lambda digits, power: float(f"{digits}e{power}"),
    st.sampled_from([0, 1, 5, 25, 12345, -3]) | st.integers(-(10**9), 10**9),
    st.integers(-10, 6),
)
nudges = st.builds(lambda size, power: size * 10.0**power, st.floats(-9, 9), st.integers(-16, -1))


def nudged(bound, nudge):
    return bound + nudge * max(1, abs(bound))


@settings(max_examples=150)
@given(bounds, st.lists(nudges, min_size=4, max_size=4), st.sampled_from(list(OPERATORS)), st.booleans())
def test_printed_figures_never_contradict_a_verdict(bound, offsets, sign, is_literal):
    literal = format(Decimal(repr(bound)), "f")
    rule = f"eligible where x {sign} {literal if is_literal else 'y'}; select all; else none"
    text = screen(run(rule, x=[nudged(bound, offset) for offset in offsets], y=[bound] * 4))
    cells = re.findall(rf"^[> ] \d+ +\S+ +({FIGURE})(?: {sign} ({FIGURE}))? (yes|NO)", text, re.MULTILINE)
    assert len(cells) == 4
    for left, right, verdict in cells:
        assert agrees(left, sign, right or literal, verdict == "yes"), text
    for left, right in re.findall(rf"fails, with ({FIGURE})(?: against ({FIGURE}))?", flowing(text)):
        assert agrees(left, sign, right or literal, False), text


@settings(max_examples=500)
@given(bounds, nudges, nudges)
def test_two_figures_stand_in_the_order_that_the_rule_gives_them(bound, first, second):
    left, right = nudged(bound, first), nudged(bound, second)
    gap = abs(left - right) / max(1, abs(left), abs(right))
    sign = "==" if gap <= 1e-12 else "<" if left < right else ">"
    shown = figures.pair(left, right)
    assert agrees(shown[0], sign, shown[1], True), shown


@settings(max_examples=100)
@given(bounds, st.lists(nudges, min_size=4, max_size=4))
def test_the_best_dose_is_printed_above_those_that_it_beat(bound, offsets):
    text = screen(run("select highest x; else none", x=[nudged(bound, offset) for offset in offsets]))
    cells = re.findall(rf"^[> ] \d+ +\S+ +({FIGURE})( best)?$", text, re.MULTILINE)
    winners, losers = ([value for value, best in cells if bool(best) == won] for won in (True, False))
    assert len(cells) == 4 and len(set(winners)) == 1, text
    assert all(agrees(winners[0], ">", loser, True) for loser in losers), text


def test_a_grid_that_can_fit_is_not_split():
    cap = "dose <= (if overdose > 0.1 then 1 else 2) * max(dose where n > 0)"
    rule = doserule.parse(
        f"admissible where overdose <= 0.25 and {cap}; select highest target; require sum(n) < 30 else none;"
        "else none"
    )
    table = {"dose": [10, 20], "n": [3, 0], "dlt": [0, 0], "target": [0.1, 0.3], "overdose": [0.01, 0.05]}
    lines = screen(rule.run(summary=table)).splitlines()
    assert sum(line.startswith("> 20") for line in lines) == 1 and max(map(len, lines)) <= 80
