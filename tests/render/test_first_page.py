"""What the clinicians see: the outcome, the pictures, the table by dose and the outlook."""

import itertools
import re
from pathlib import Path

import pytest
from helpers import MAX_TARGET, TABLE, cohorts, run
from hypothesis import given, settings
from hypothesis import strategies as st
from parsed_pages import Page, headings, rows
from scipy import stats
from shown_traces import KINDS, PROTOCOL, SO_FAR, listing, meeting, shown_trace

import doserule
from doserule.render import shapes
from doserule.render.document import Chart, Section
from doserule.render.report import document_of

BETA = """doses 10, 20, 40 mg; model beta(a = 1, b = 1);
trial cohorts(start = 10, size = 3, max_patients = 18, result = next_dose);
decision next_dose {
  admissible where level <= level at current + (if last_dlt == 0 then 1 else 0);
  select highest dose;
  stop when last_dlt >= 2 "too toxic";
  else none;
}"""


def page(trace):
    return Page(doserule.report(trace)).root


def section(trace, title):
    return next(one for one in page(trace).all("section") if one.all()[0].text == title)


def by_dose(trace):
    table = section(trace, "Each dose")
    return {row[0]: dict(zip(headings(table), row, strict=True)) for row in rows(table)}


def charts(blocks):
    for block in blocks:
        if isinstance(block, Chart):
            yield block
        elif isinstance(block, Section):
            yield from charts(block.blocks)


def drawn(trace, number=0):
    return list(charts(document_of(trace).blocks))[number].shapes


def of_kind(kind, every, **fields):
    found = (shape for shape in every if isinstance(shape, kind))
    return [one for one in found if all(getattr(one, name) == value for name, value in fields.items())]


def test_the_first_page_has_the_protocol_the_cutoff_and_the_outcome_and_no_code():
    html = doserule.report(shown_trace("meeting"))
    first = Page(html[html.index("<header>") : html.index('<section class="new-page">')]).root
    assert first.text.startswith("Dose selection report: ABC-101, section 9.4 Data cut-off 2026-03-02.")
    assert [one.text for one in first.all(kind="headline")] == [
        "45 mg is recommended for the next cohort of 3 patients.",
        "Interim MTD: 45 mg, if the trial ended now.",
    ]
    assert [one.text for one in first.all(kind="small")] == [first.all(kind="headline")[1].text]
    assert first.all(kind="note")[0].text.startswith("Numerically stable")
    assert not first.all("code")


def test_alerts_and_findings_on_safety_stand_beside_the_outcome():
    trace = meeting((5, "NNN"), (30, "NNN"))
    outcome, findings, *_ = page(trace).all(kind="callout")
    assert "the 2nd cohort was given 30 mg, where the rule gave 10 mg" in findings.text
    assert "recommended" in outcome.text
    assert "where 3 of 3 had a DLT" in page(shown_trace("alert")).all(kind="bad")[0].text
    assert by_dose(shown_trace("alert"))["60 mg"]["By the rule"] == "provisional"


def test_the_table_has_the_models_figures_without_any_define():
    row = by_dose(doserule.parse(BETA).run(data=cohorts((10, 3, 0), (20, 6, 1))))["20 mg"]
    posterior = stats.beta(2, 6)
    assert list(row.values())[1:7] == [
        "1/6",
        "25%",
        "{:.0%} to {:.0%}".format(*posterior.ppf([0.025, 0.975])),
        f"{posterior.cdf(0.16):.3f}",
        f"{posterior.cdf(0.33) - posterior.cdf(0.16):.3f}",
        f"{posterior.sf(0.33):.3f}",
    ]


def test_the_table_takes_the_rules_bands_and_says_why_a_dose_is_out():
    table = by_dose(shown_trace("dose"))
    assert table["20 mg"]["P(target) 20–35%"] == "0.402"
    assert table["25 mg"]["P(overdose) above 35%"] == "0.372"
    assert [table[dose]["By the rule"] for dose in ("15 mg", "20 mg", "25 mg")] == [
        "",
        "recommended",
        "overdose risk too high",
    ]
    assert by_dose(meeting((5, "NNN")))["20 mg"]["By the rule"] == "above the dose limit"


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ("0.25 >= overdose", "overdose risk too high"),
        ("not (overdose > 0.25)", "overdose risk too high"),
        ("overdose >= 0.5", "not admissible"),
        ("dose >= 100", "not admissible"),
    ],
)
def test_only_an_upper_limit_is_said_to_be_exceeded(limit, said):
    assert (
        by_dose(run(f"admissible where {limit}; select highest dose; else none"))["60"]["By the rule"] == said
    )


def test_a_supplied_summary_is_never_shown_under_the_figures_of_the_rules_own_model():
    rule = doserule.parse(f"doses 5, 10 mg; model beta(a = 1, b = 1); {MAX_TARGET}")
    summary = {"dose": [5, 10], "target": [0.111, 0.222], "overdose": [0.011, 0.022]}
    table = by_dose(rule.run(summary=summary, data=cohorts((5, 3, 0))))
    assert list(table["10 mg"].values()) == ["10 mg", "-", "0.222", "0.022", "recommended"]


def test_a_model_of_another_outcome_is_never_drawn_as_dlts():
    rule = doserule.parse(
        "doses 10, 20; model beta(a = 1, b = 1, events = rash); define rate = mean(tox);"
        "select lowest rate; ties lowest dose; else none"
    )
    text = section(rule.run(data={**cohorts((10, 3, 0)), "rash": [2]}), "Each dose").text
    assert "DLT rate" not in text and "model is of rash" in text


def test_a_target_range_that_is_not_the_rules_is_said_to_be_a_usual_one():
    assert "a usual one" in section(doserule.parse(BETA).run(data=cohorts((10, 3, 0))), "Each dose").text
    assert "a usual one" not in section(shown_trace("meeting"), "Each dose").text


def test_once_the_trial_has_stopped_its_result_is_the_dose_that_is_marked():
    assert [row.text.split()[0] for row in section(shown_trace("stop"), "Each dose").all("tr", "chosen")] == [
        "45"
    ]
    assert by_dose(shown_trace("stop"))["45 mg"]["By the rule"] == "MTD"


def test_the_table_counts_pending_patients_apart_and_says_what_it_rests_on():
    assert "rests on the known outcomes" in section(shown_trace("pending"), "Each dose").text
    assert by_dose(shown_trace("pending"))["30 mg"]["Pending"] == "2"


def test_each_patient_has_a_mark_at_their_dose():
    every = drawn(meeting((5, "NNN"), (10, "NDX"), (10, "NPP")))
    heights = {label.text: label.y for label in of_kind(shapes.Label, every, anchor="end")}
    foot = heights["Cohort"]

    def doses(marks):
        return [min(("5 mg", "10 mg"), key=lambda dose: abs(heights[dose] - y)) for y in marks if y < foot]

    assert doses(dot.y for dot in of_kind(shapes.Dot, every, fill=shapes.RED)) == ["10 mg"]
    assert (
        doses(dot.y for dot in of_kind(shapes.Dot, every, fill=shapes.WHITE)) == ["5 mg"] * 3 + ["10 mg"] * 2
    )
    triangles = [area for area in of_kind(shapes.Area, every) if len(area.points) == 3]
    assert doses(area.points[0][1] for area in triangles) == ["10 mg"] * 2
    assert {"pending", "not evaluable"} <= {label.text for label in of_kind(shapes.Label, every)}


def test_the_picture_shows_what_the_rule_gave_where_a_cohort_had_more():
    every = drawn(meeting((5, "NNN"), (30, "NNN")))
    heights = {label.text: label.y for label in of_kind(shapes.Label, every, anchor="end")}
    advised = of_kind(shapes.Box, every, fill=shapes.WHITE, height=16)
    assert [box.y + 8 for box in advised] == pytest.approx([heights["5 mg"], heights["10 mg"]])
    assert [label.text for label in of_kind(shapes.Label, every, colour=shapes.RED)] == ["2nd"]


def test_the_curve_its_band_and_the_observed_rates_are_drawn_to_scale():
    every = drawn(doserule.parse(BETA).run(data=cohorts((10, 3, 0), (20, 6, 1))))
    marks = {label.text: label.y for label in of_kind(shapes.Label, every)}

    def rate(y):
        return (y - marks["0%"]) / (marks["100%"] - marks["0%"])

    mean, band = of_kind(shapes.Line, every, thickness=1.5)[0], of_kind(shapes.Area, every)[0]
    assert [rate(y) for _, y in mean.points] == pytest.approx([1 / 5, 2 / 8, 1 / 2])
    assert [rate(y) for x, y in band.points if x == mean.points[1][0]] == pytest.approx(
        stats.beta(2, 6).ppf([0.975, 0.025]), abs=1e-3
    )
    assert [rate(dot.y) for dot in of_kind(shapes.Dot, every, fill=shapes.INK)[:2]] == pytest.approx(
        [0, 1 / 6]
    )
    target = max(of_kind(shapes.Box, every), key=lambda box: box.width)
    assert (rate(target.y + target.height), rate(target.y)) == pytest.approx((0.16, 0.33))


def test_two_drugs_are_a_grid_with_each_combination_in_its_place():
    trace = shown_trace("two-drugs")
    assert "That is drug_a 6 mg with drug_b 600 mg." in page(trace).all(kind="callout")[0].text
    every = drawn(trace)
    labels = of_kind(shapes.Label, every)
    grid = labels[[label.text for label in labels].index("DLT rate by combination") :]
    place = {label.text: label for label in grid}
    table = by_dose(trace)
    for a, b in itertools.product(("3", "4.5", "6", "8"), ("400", "600", "800")):
        inside = [
            one.text for one in grid if one.x == pytest.approx(place[a].x) and abs(one.y - place[b].y) < 9
        ]
        row = table[f"{a}+{b} mg"]
        assert inside == [text for text in (row["DLT rate mean"], row["DLTs/ patients"]) if text != "-"]
    (frame,) = of_kind(shapes.Box, every, thickness=2)
    a, b = trace.decisions[0].doses[0].split("+")
    assert (frame.x + frame.width / 2, frame.y + frame.height / 2) == pytest.approx((place[a].x, place[b].y))


def test_a_third_drug_gives_a_grid_for_each_of_its_amounts():
    rule = doserule.parse("doses a = 1, 2 mg with b = 10, 20 mg with c = 5, 7 mg; select all; else none")
    trace = rule.run(data={"dose": ["2+10+5", "1+20+7"], "n": [3, 6], "dlt": [1, 2]})
    texts = [[one.text for one in of_kind(shapes.Label, drawn(trace, number))] for number in (0, 1)]
    assert [(one[0], one[2]) for one in texts] == [
        ("DLTs by combination, c 5 mg", "1/3"),
        ("DLTs by combination, c 7 mg", "2/6"),
    ]


def test_bars_cutoffs_and_errors_stand_at_their_values():
    rule = (
        "define limit = 25%; define risk = overdose; admissible where limit >= risk;"
        "eligible where 0.2 <= target < 0.44; select highest dose; else none"
    )
    every = drawn(run(rule, draws=[1600] * 4, overdose=[0.01, 0.1, 0.2, 0.5]))
    zeros, ones = ([one.x for one in of_kind(shapes.Label, every, text=text)] for text in "01")

    def value(x):
        panel = x >= zeros[1]
        return (x - zeros[panel]) / (ones[panel] - zeros[panel])

    bars = of_kind(shapes.Box, every, height=7)
    assert [value(bar.x + bar.width) for bar in bars] == pytest.approx(
        [*TABLE["target"], 0.01, 0.1, 0.2, 0.5]
    )
    assert [bar.fill == shapes.WHITE for bar in bars[:4]] == [False, False, False, True]
    cutoffs = [value(line.points[0][0]) for line in of_kind(shapes.Line, every, dashed=True)]
    assert cutoffs == pytest.approx([0.2, 0.44, 0.25])
    error = of_kind(shapes.Line, every, thickness=1.2)[-1]
    assert [value(x) for x, _ in error.points] == pytest.approx([0.475, 0.525], abs=0.001)


def test_an_unknown_value_has_no_bar_and_an_unknown_error_is_said():
    trace = run(MAX_TARGET, target=[0.1, None, 0.3, 0.4])
    assert len(of_kind(shapes.Box, drawn(trace), height=7)) == 7
    assert "No error is recorded for target or overdose" in section(trace, "The evidence by dose").text


def assert_charts_hold_their_shapes(trace):
    for chart in charts(document_of(trace).blocks):
        assert chart.width <= shapes.PAGE_WIDTH + 0.01
        for shape in chart.shapes:
            corners = getattr(shape, "points", None) or [(shape.x, shape.y)]
            if isinstance(shape, shapes.Box):
                corners.append((shape.x + shape.width, shape.y + shape.height))
            assert all(-0.01 <= x <= chart.width + 0.01 and 0 <= y <= chart.height for x, y in corners), shape


@pytest.mark.parametrize("kind", KINDS)
def test_every_shape_lies_within_its_chart(kind):
    assert_charts_hold_their_shapes(shown_trace(kind))


@settings(max_examples=40)
@given(st.lists(st.floats(allow_infinity=False), min_size=4, max_size=4), st.integers(-500, 500))
def test_any_numbers_are_drawn_within_their_chart(values, cutoff):
    assert_charts_hold_their_shapes(run(f"eligible where x > {cutoff}; select all; else none", x=values))


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from([10, 20, 40]), st.text("DNX", min_size=1, max_size=12)),
        min_size=1,
        max_size=40,
    )
)
def test_any_course_is_drawn_within_its_charts_with_every_dlt(treated):
    trace = doserule.parse("doses 10, 20, 40; select highest dose; else none").run(data=listing(*treated))
    assert_charts_hold_their_shapes(trace)
    pictures = list(charts(document_of(trace).blocks))
    marks = sum(len(of_kind(shapes.Dot, chart.shapes, fill=shapes.RED)) - 1 for chart in pictures)
    assert marks == sum(letters.count("D") for _, letters in treated)


def test_the_outlook_gives_each_outcome_its_chance_and_the_dose_that_a_run_would_give():
    rule, so_far = doserule.parse(BETA), [(10, 3, 0), (20, 6, 0)]
    table = section(rule.run(data=cohorts(*so_far)), "What the next cohort could lead to")
    found = [row[:3] for row in rows(table) if row[1]]
    assert [chance for _, chance, _ in found] == ["25.0%"] * 4
    for dlts, (_, _, then) in enumerate(found):
        decision = rule.run(data=cohorts(*so_far, (40, 3, dlts))).decisions[0]
        assert then.startswith("stop" if decision.stopped else f"{decision.doses[0]} mg")


def test_a_trial_that_has_ended_has_no_outlook():
    assert "next cohort could" not in doserule.report(shown_trace("stop"))


def test_the_second_page_says_what_has_changed_since_the_last_meeting():
    trace = meeting(*SO_FAR, previous=meeting(*SO_FAR[:-1]))
    assert "the 6th cohort at 45 mg" in section(trace, "Since the last meeting").text


def test_a_trace_whose_rule_cannot_be_run_here_is_still_shown():
    trace = shown_trace("meeting")
    elsewhere = trace.rule.model_copy(update={"text": PROTOCOL.replace("model blrm", "model theirs")})
    text = page(trace.resealed(rule=elsewhere)).text
    assert "45 mg is recommended" in text and "cannot be run here" in text and "95% interval" not in text


def test_no_curve_is_worked_out_from_another_rule_than_the_one_that_decided():
    trace = shown_trace("meeting")
    other = trace.rule.model_copy(update={"text": PROTOCOL.replace("-1.1", "-3")})
    assert "95% interval" not in page(trace.resealed(rule=other)).text


def test_a_trace_of_format_1_gets_the_curve_that_a_new_run_would():
    kept = Path(__file__).parent.parent / "audit" / "traces" / "format-1"
    old = doserule.load_trace(kept / "model.json")
    data = kept / "inputs" / next(given.name for given in old.inputs if given.role == "data")
    new = doserule.parse(old.rule.text).run(data=data)
    assert old.format == 1 and by_dose(old) == by_dose(new)
    assert re.search(r"\d+% to \d+%", section(old, "Each dose").text)


def test_with_no_patient_the_report_gives_the_start_and_the_prior():
    root = page(shown_trace("no-patients"))
    assert root.all(kind="headline")[0].text == "5 mg is recommended for the first cohort of 3 patients."
    assert "before any outcome" in root.text and "DLTs/ patients" not in root.text


def test_a_dose_that_the_pending_patients_may_yet_allow_is_not_shown_as_ruled_out():
    trace = meeting((5, "NNN"), (10, "NNN"), (20, "DPP"))
    assert "30" not in trace.decisions[0].admissible and trace.decisions[0].ways[0].doses == ["30"]
    said = {row[0]: row[-1] for row in rows(section(trace, "Each dose"))}
    assert (said["30 mg"], said["45 mg"]) == ("depends on the pending", "overdose risk too high")
