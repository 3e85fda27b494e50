import re
from html.parser import HTMLParser
from typing import NamedTuple

import pytest
from helpers import EXAMPLES, MAX_TARGET, TABLE, command, run
from hypothesis import given, settings
from hypothesis import strategies as st
from random_rules import as_floats, rules, tables
from shown_traces import KINDS, shown_trace

import doserule
from doserule.records.trace import Plugin
from doserule.render.report import notebook_view, report


class Element(NamedTuple):
    tag: str
    attributes: dict
    children: list

    def all(self, tag=None, kind=None):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and kind in (None, *child.attributes.get("class", "").split()):
                    found.append(child)
                found += child.all(tag, kind)
        return found

    @property
    def raw(self):
        return "".join(child if isinstance(child, str) else child.raw for child in self.children)

    @property
    def text(self):
        return " ".join(self.raw.split())


class Page(HTMLParser):
    """Parses strictly: every element must be closed in turn."""

    def __init__(self, html):
        super().__init__()
        self.open = [Element("", {}, [])]
        self.feed(html)
        (self.root,) = self.open

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes), [])
        self.open[-1].children.append(element)
        self.open += [element] * (tag not in ("meta", "col", "br"))

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def page(trace, verification=()):
    return Page(report(trace, verification)).root


def section(trace, title):
    return next(one for one in page(trace).all("section") if one.all("h2")[0].text == title)


def chart_of(trace):
    return section(trace, "The evidence by dose")


def titles(chart):
    return [heading.text for heading in chart.all("thead")[0].all("th")[1:]]


def rows(table):
    return [[cell.text for cell in row.all("th") + row.all("td")] for row in table.all("tbody")[0].all("tr")]


def percent(element, attribute):
    return float(element.attributes[attribute].removesuffix("%"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_report_has_the_same_parts_and_needs_no_script_or_network(kind):
    html = report(shown_trace(kind))
    root = Page(html).root
    assert [heading.text for heading in root.all("h2")] == [
        "Recommendation",
        "The rule",
        "The evidence by dose",
        "Doses and conditions",
        "Why each other dose lost",
        "Tipping points",
        "Findings",
        "Provenance",
        "What the result rests on",
    ]
    assert "conditional on the model, the prior and the rule" in root.all("section")[-1].text
    assert not re.search(r"<script|<link|<img|href=|src=|url\(|@import|://| on\w+=", html)
    assert root.all("meta")[1].attributes["content"].startswith("default-src 'none';")
    assert all("scope" in heading.attributes for heading in root.all("th"))


@pytest.mark.parametrize(
    ("kind", "headlines", "tags"),
    [
        ("dose", ["20 mg is recommended."], ["20 mg recommended"]),
        ("none", ["No dose is recommended: all doses too toxic."], []),
        (
            "tie",
            ["Undecided: 20 and 40 are tied after highest target, and the rule has no further ties."],
            [],
        ),
        ("provisional", ["Provisional: dose 40 is recommended."], ["40 provisional"]),
        (
            "three-decisions",
            [
                "80 mg is recommended.",
                "No dose is recommended: no dose confirmed.",
                "10 and 20 mg are recommended.",
            ],
            ["10 mg backfill", "20 mg backfill", "80 mg next_dose"],
        ),
    ],
)
def test_the_chart_marks_in_words_exactly_the_doses_of_the_headlines(kind, headlines, tags):
    trace = shown_trace(kind)
    assert [one.text for one in page(trace).all(kind="headline")] == headlines
    assert [row.all("th")[0].text for row in chart_of(trace).all("tr", "chosen")] == tags


@settings(max_examples=60)
@given(rules(), st.integers(1, 5).flatmap(tables))
def test_any_rule_gets_a_report_that_marks_only_its_recommended_doses(rule, table):
    trace = doserule.parse(rule[0]).run(summary=as_floats(table))
    marked = {row.all("bdi")[0].text for row in page(trace).all("tr", "chosen")}
    assert marked == {dose for decision in trace.decisions for dose in decision.doses}


def test_the_rule_stands_whole_beside_its_reading():
    trace = shown_trace("three-decisions")
    part = section(trace, "The rule")
    assert [line.raw for line in part.all("li")] == trace.rule.text.splitlines()
    assert [paragraph.text for paragraph in part.all("p")] == trace.rule.reading


def test_bars_cutoff_and_error_bars_stand_at_their_values():
    chart = chart_of(run(MAX_TARGET, draws=[1600] * 4, overdose=[0.01, 0.1, 0.2, 0.5]))
    assert titles(chart) == ["Target probability", "Overdose probability"]
    target, overdose = chart.all("tbody")[0].all("tr")[3].all("td", "plot")
    assert [percent(cell.all("rect")[0], "width") for cell in (target, overdose)] == [45, 50]
    assert [percent(line, "x1") for line in overdose.all("line", "cutoff")] == [25]
    assert not target.all("line", "cutoff")
    assert [percent(cap, "x1") for cap in overdose.all("line", "cap")] == pytest.approx(
        [47.5, 52.5], abs=0.05
    )
    assert overdose.all("rect", "open") and "±2 Monte Carlo standard errors" in chart.text


def test_every_cutoff_is_drawn_however_it_is_written():
    rule = (
        "define limit = 25%; define risk = overdose; admissible where limit >= risk;"
        "eligible where 0.2 <= target < 0.44; select highest dose; else none"
    )
    first = chart_of(run(rule)).all("tbody")[0].all("tr")[0]
    lines = [[percent(line, "x1") for line in cell.all("line", "cutoff")] for cell in first.all("td", "plot")]
    assert lines == [[20, 44], [25]]


def test_the_chart_says_when_it_has_no_error_to_draw():
    chart = chart_of(run(MAX_TARGET))
    assert not chart.all(kind="error")
    assert "No error is recorded for target or overdose" in chart.text


def test_an_unknown_value_has_no_bar():
    row = chart_of(run(MAX_TARGET, target=[0.1, None, 0.3, 0.4])).all("tbody")[0].all("tr")[1]
    assert "unknown" in row.text
    assert [len(cell.all("rect")) for cell in row.all("td", "plot")] == [0, 1]


def test_probabilities_under_other_names_are_charted():
    rule = doserule.parse(
        "model beta(a = 1, b = 1); define toxic = P(tox > 0.3); admissible where toxic < 0.6;"
        "select highest dose; else none"
    )
    chart = chart_of(rule.run(data={name: TABLE[name] for name in ("dose", "n", "dlt")}))
    assert titles(chart) == ["toxic P(tox > 0.3)"]
    assert {percent(line, "x1") for line in chart.all("line", "cutoff")} == {60}


def test_a_renamed_probability_keeps_its_error_bars_and_is_drawn_once():
    rule = doserule.parse(
        "model beta(a = 1, b = 1); define toxic = P(tox > 0.3); define overdose = toxic;"
        "admissible where toxic < 0.6; select highest dose; else none"
    )
    chart = chart_of(rule.run(data={name: TABLE[name] for name in ("dose", "n", "dlt")}))
    assert titles(chart) == ["Overdose probability toxic"]
    assert chart.all("line", "cutoff") and "Error bars show" in chart.text


def test_a_rule_on_counts_gets_a_chart_of_patients():
    chart = chart_of(shown_trace("counts"))
    assert [row[:2] for row in rows(chart)][1:3] == [["20 mg recommended", "1/6"], ["40 mg", "2/5"]]
    treated, with_dlt = chart.all("tbody")[0].all("tr")[2].all("rect")
    assert percent(with_dlt, "width") / percent(treated, "width") == pytest.approx(2 / 5, abs=0.001)


def test_other_numbers_get_a_scale_of_their_own_and_unordered_doses_a_note():
    chart = chart_of(shown_trace("unordered"))
    assert [tick.text for tick in chart.all("text", "tick")].count("400") == 1
    assert "no order" in chart.text


@settings(max_examples=40)
@given(st.lists(st.floats(allow_infinity=False), min_size=4, max_size=4), st.integers(-500, 500))
def test_every_bar_stays_within_its_panel(values, cutoff):
    chart = chart_of(run(f"eligible where x > {cutoff}; select all; else none", x=values))
    for bar in chart.all("rect"):
        assert 0 <= percent(bar, "x") <= percent(bar, "x") + percent(bar, "width") <= 100.01


def test_a_rule_with_no_numbers_says_so():
    trace = doserule.parse("select highest dose; else none").run(summary={"dose": [1, 2], "arm": ["a", "b"]})
    assert "no numbers to chart" in chart_of(trace).text


def test_the_grid_gives_each_verdict_in_words():
    assert rows(section(shown_trace("dose"), "Doses and conditions"))[5:7] == [
        ["20 mg recommended", "-", "0.222 ✓ yes", "0.402 ★ best"],
        ["25 mg", "2/2", "0.372 ✗ no", ""],
    ]


def test_a_wide_grid_goes_on_in_further_tables_and_loses_no_condition():
    part = section(shown_trace("many-conditions"), "Doses and conditions")
    assert len(part.all("table")) > 1
    assert sum("biomarker" in code.text for code in part.all("code")) == 14


def test_a_near_miss_has_its_deciding_digit_wherever_it_is_shown():
    root = page(run(MAX_TARGET, overdose=[0.0123456, 0.1, 0.250004, 0.4]))
    assert len(root.all("table")) == 3
    assert all("0.250004" in table.text for table in root.all("table"))


def test_values_are_listed_with_their_errors():
    part = section(run(MAX_TARGET, ess=[1600] * 4, overdose=[0.01, 0.1, 0.2, 0.5]), "Provenance")
    headings = [heading.text for heading in part.all("thead")[0].all("th")]
    listed = dict(zip(headings, rows(part)[2], strict=True))
    assert [listed[f"overdose {kind}"] for kind in ("value", "MCSE", "ESS")] == ["0.20", "0.010", "1,600"]


def test_provenance_names_everything_that_the_result_came_from():
    plugin = Plugin(kind="selector", name="utility", distribution="trial-tools", version="1.4")
    trace = shown_trace("dose").model_copy(update={"plugins": [plugin]})
    text = section(trace, "Provenance").text
    expected = [trace.digest, trace.rule.meaning, trace.created[:10], "utility, from trial-tools 1.4"]
    expected += [part for given in trace.inputs for part in (given.name, given.sha256)]
    expected += [f"{name} {version}" for name, version in trace.versions.items()]
    assert [part for part in expected if part not in text] == []


def test_verification_comes_before_all_else_with_its_verdict_first():
    box = page(shown_trace("dose"), ["Failed <b>", "The digest differs."]).all("main")[0].all()[0]
    assert [line.text for line in box.all("p")] == ["Failed <b>", "The digest differs."]
    assert not page(shown_trace("dose")).all(kind="verification")


def with_text_everywhere(text):
    """A trace with `text` in every place that a user or a foreign trace can fill."""
    trace = run(
        'protocol "§"; eligible where arm == "§" and target > 0.2; select highest target;'
        'require n > 9 else none "§"; else none',
        dose=["§", "B", "C", "D"],
        arm=["§", "§", "§", "x"],
    )

    def filled(part):
        if isinstance(part, dict):
            return {key: filled(value) for key, value in part.items()}
        if isinstance(part, list):
            return list(map(filled, part))
        return part.replace("§", text) if isinstance(part, str) else part

    document = trace.model_dump() | {"digest": "§", "created": "§", "unit": "§", "headers": {"arm": "§"}}
    document["findings"] = [{"code": "§", "message": "`target` at §", "line": None}]
    document["inputs"][-1]["name"] = "§"
    return type(trace).model_validate(filled(document))


@pytest.mark.parametrize("view", [report, notebook_view])
@pytest.mark.parametrize("text", ["<b>5 & up</b>", '" title="x', "</style></title></svg>", "{{ 7 * 7 }}"])
def test_users_text_adds_no_markup(view, text):
    def shape(root):
        return [(element.tag, sorted(set(element.attributes) - {"class"})) for element in root.all()]

    plain, marked = (Page(view(with_text_everywhere(one))).root for one in ("z" * len(text), text))
    assert shape(marked) == shape(plain)
    assert marked.text.count(text) == plain.text.count("z" * len(text)) > 15


@pytest.mark.parametrize("character", ["\x00", "\x1b", "\u202e", "\u2067", "\u200b"])
def test_invisible_characters_are_spelt_out(character):
    html = report(with_text_everywhere(f"2{character}0"), [f"2{character}0"])
    assert character not in html
    assert f"2{ascii(character)[1:-1]}0" in html


@pytest.mark.parametrize("label", ["a`b", "`low`", "``x"])
def test_a_backtick_in_a_label_is_kept_and_only_the_rule_is_set_as_code(label):
    trace = with_text_everywhere(label)
    part = section(trace, "Why each other dose lost")
    assert {code.text for code in part.all("code")} == {
        f'arm == "{label}"',
        "target > 0.2",
        "highest target",
        "require",
        "n > 9",
    }
    assert page(trace).all(kind="headline")[0].text == f"No dose is recommended: {label}."


def test_a_notebook_shows_the_same_view():
    trace = shown_trace("three-decisions")
    view = Page(trace._repr_html_()).root
    assert [one.text for one in view.all("section")] == [one.text for one in page(trace).all("section")]
    assert not view.all("body") and not any("id" in element.attributes for element in view.all())


def test_run_writes_the_report(tmp_path):
    data, out = EXAMPLES / "neuenschwander-2008-data.csv", tmp_path / "report.html"
    assert command("run", EXAMPLES / "neuenschwander.rule", "--data", data, "--html", out).status == 0
    html = out.read_text(encoding="utf-8")
    assert "20 mg is recommended." in html and str(EXAMPLES) not in html
