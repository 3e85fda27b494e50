import operator
import re
from decimal import Decimal

import pytest
from helpers import MAX_TARGET, run
from hypothesis import given, settings
from hypothesis import strategies as st
from shown_traces import KINDS, LONG_LABELS, PROTOCOL, SO_FAR, STEP_UP, listing, meeting, shown_trace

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
        (
            "meeting",
            "ABC-101, section 9.4 next_dose: 45 mg is recommended for the next cohort of 3 patients.",
        ),
        ("two-drugs", "ABC-102, section 8 next_dose: 6+600 mg is recommended for the next cohort of 3 or 4"),
        ("stop", "ABC-101, section 9.4 next_dose: Stop: the MTD is found (at 45 mg)."),
        (
            "alert",
            "next_dose: Provisional: the rule gives 60 mg, but that is above 40 mg, where 3 of 3 had a DLT",
        ),
        ("long-labels", f'Provisional: dose "{LONG_LABELS[12]}" is recommended.'),
    ],
)
def test_the_outcome_comes_first(kind, opening):
    assert flowing(screen(shown_trace(kind))).startswith(opening)


@pytest.mark.parametrize(("kind", "marked"), [("dose", ["20"]), ("none", []), ("tie", [])])
def test_only_a_recommended_dose_is_marked(kind, marked):
    assert re.findall(r"^> +(\S+)", screen(shown_trace(kind)), re.MULTILINE) == marked


def test_a_stop_is_never_worded_as_no_dose():
    assert "no dose" not in screen(shown_trace("stop")).split("Decision mtd")[0].lower()


def test_a_full_trial_says_so_and_its_result_is_final():
    text = flowing(screen(meeting(*SO_FAR, rule=PROTOCOL.replace("max_patients = 36", "max_patients = 18"))))
    assert "next_dose: No further cohort: the trial is full. mtd: 45 mg is recommended." in text


def test_the_result_is_interim_and_recommends_nothing_while_the_trial_goes_on():
    assert "mtd: Interim result: 45 mg, if the trial ended now." in screen(shown_trace("meeting"))


def test_an_outcome_that_the_pending_patients_cannot_change_says_so():
    rule = "doses 10, 20, 40 mg; eligible where n >= 1 and dlt <= 2; select highest dose; else none"
    text = screen(meeting((10, "NNN"), (20, "NPP"), rule=rule))
    assert text.startswith("20 mg is recommended, whatever happens to the 2 pending patients.")


def test_each_way_of_the_pending_patients_is_listed_with_what_a_run_would_then_give():
    text = screen(shown_trace("pending"))
    for events, letters in (("no more DLTs", "NNN"), ("1 more DLT", "NND"), ("2 more DLTs", "NDD")):
        (dose,) = meeting((5, "NNN"), (10, "NNN"), (20, "NNN"), (30, letters)).decisions[0].doses
        assert f"with {events} at 30 mg: {dose} mg" in text


def test_many_ways_are_summed_up_by_outcome():
    rule = "doses 10, 20, 40 mg; eligible where dlt == 0; select highest dose; else none"
    text = flowing(screen(meeting((10, "PP"), (20, "PP"), (40, "PP"), rule=rule)))
    assert re.findall(r"(\d+ mg|no dose) in (\d+) of 27 ways", text) == [
        ("40 mg", "9"),
        ("20 mg", "6"),
        ("10 mg", "4"),
        ("no dose", "8"),
    ]


def test_every_finding_is_on_the_screen_and_those_on_safety_come_before_the_steps():
    trace = meeting((10, "NNN"), (40, "NNN"), rule=STEP_UP.replace("highest dose", "lowest n"))
    text = flowing(screen(trace))
    assert {one.safety for one in trace.findings} == {True, False}
    for finding in trace.findings:
        assert (text.index(finding.message) < text.index("DLTs/n")) == finding.safety


def test_the_screen_says_what_was_read_and_what_was_not():
    data = listing((5, "NDNX"), (7.5, "NP"), (10, "NNN"))
    data |= {"arm": [*"AAAAAABBB"], "age": list(range(50, 59)), "batch": list(range(9))}
    trace = doserule.parse(PROTOCOL).run(data=data, where={"arm": "A"}, ignore=["batch"], add_doses=[7.5])
    assert flowing(screen(trace)).endswith(
        "4 patients counted, 1 with a DLT; 1 pending; 1 not evaluable; 3 left out, keeping only arm = A. "
        "Columns passed over: age, batch. Added to the rule's doses: 7.5 mg."
    )


def test_combinations_are_never_run_together_as_a_range():
    text = flowing(screen(shown_trace("two-drugs")))
    assert "3+400, 3+600, 3+800, 4.5+400" in text and not re.search(r"\+\d+ to ", text)


@settings(max_examples=100)
@given(
    st.lists(st.floats(1e-6, 1), min_size=4, max_size=4).map(sorted),
    st.sampled_from(["<", "<="]),
    st.sampled_from([0.1, 0.25, 0.3333]),
)
def test_each_printed_end_of_a_tipping_range_gives_the_outcome(overdose, sign, limit):
    def at(threshold):
        return run(
            f"admissible where overdose {sign} {threshold}; select highest dose; else none", overdose=overdose
        )

    trace = at(limit)
    span = re.search(r"were anything (.*?);", flowing(screen(trace)))[1]
    for end in re.findall(r"(?:from|to) ([0-9.]+)", span):
        assert at(end).decisions[0].doses == trace.decisions[0].doses, span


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
    cells = re.findall(rf"^[> ]*\d+ +\S+ +({FIGURE})(?: {sign} ({FIGURE}))? (yes|NO)", text, re.MULTILINE)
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
    cells = re.findall(rf"^[> ]*\d+ +\S+ +({FIGURE})( best)?$", text, re.MULTILINE)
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
