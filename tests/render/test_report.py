"""The report's sections for a reviewer, and what holds of every report."""

import re

import pytest
from helpers import EXAMPLES, MAX_TARGET, command, run
from hypothesis import given, settings
from hypothesis import strategies as st
from parsed_pages import Page, headings, rows
from random_rules import as_floats, rules, tables
from shown_traces import KINDS, shown_trace, with_text_everywhere

import doserule
from doserule.records.trace import Plugin
from doserule.render.report import notebook_view, report

FOR_THE_REVIEWER = [
    "Doses and conditions",
    "Why each other dose lost",
    "Tipping points",
    "Findings",
    "Provenance",
    "What the result rests on",
    "Signatures",
]


def page(trace):
    return Page(report(trace)).root


def section(trace, title):
    return next(one for one in page(trace).all("section") if one.all()[0].text == title)


@pytest.mark.parametrize("kind", KINDS)
def test_every_report_has_the_reviewers_parts_and_needs_no_script_or_network(kind):
    html = report(shown_trace(kind))
    root = Page(html).root
    assert [heading.text for heading in root.all("h2")][-7:] == FOR_THE_REVIEWER
    assert "conditional on the model, the prior and the rule" in root.text
    assert not re.search(r"<script|<link|<img|href=|src=|url\(|@import|://| on\w+=", html)
    assert root.all("meta")[2].attributes["content"].startswith("default-src 'none';")
    assert all("scope" in heading.attributes for heading in root.all("th"))


@settings(max_examples=60)
@given(rules(), st.integers(1, 5).flatmap(tables))
def test_any_rule_gets_a_report_that_marks_only_its_recommended_doses(rule, table):
    trace = doserule.parse(rule[0]).run(summary=as_floats(table))
    marked = {row.all("bdi")[0].text for row in page(trace).all("tr", "chosen")}
    assert marked == {dose for decision in trace.decisions for dose in decision.doses}


def test_the_rule_stands_whole_with_its_english():
    trace = shown_trace("three-decisions")
    assert [line.raw for line in section(trace, "As written").all("li")] == trace.rule.text.splitlines()
    words = [word for word in " ".join(trace.rule.reading).replace("`", "").split() if word != "-"]
    assert section(trace, "In English").text.split()[2:] == words


def test_the_cohorts_are_listed_with_what_the_rule_gave_before_each():
    listed = rows(section(shown_trace("meeting"), "What was read"))
    assert listed[1] == ["2nd", "10 mg", "3", "0", "1", "10 mg"]
    assert len(listed) == 6


def test_the_grid_gives_each_verdict_in_words():
    assert rows(section(shown_trace("dose"), "Doses and conditions"))[5:7] == [
        ["20 mg", "-", "0.222 ✓ yes", "0.402 ★ best"],
        ["25 mg", "2/2", "0.372 ✗ no", ""],
    ]


def test_a_wide_grid_goes_on_in_further_tables_and_loses_no_condition():
    part = section(shown_trace("many-conditions"), "Doses and conditions")
    assert len(part.all("table")) > 1
    assert sum("biomarker" in code.text for table in part.all("table") for code in table.all("code")) == 14


def test_a_requirement_is_one_sentence_and_no_column():
    part = section(shown_trace("meeting"), "Doses and conditions")
    assert len(part.all("table")) == 2
    assert "sum(dlt) >= 1 holds, with 2" in part.all("li")[-1].text


def test_a_near_miss_has_its_deciding_digit_wherever_it_is_shown():
    root = page(run(MAX_TARGET, overdose=[0.0123456, 0.1, 0.250004, 0.4]))
    assert len(root.all("svg")) == 1 and len(root.all("table")) == 4
    assert all("0.250004" in part.text for part in (*root.all("svg"), *root.all("table")[:3]))


def test_values_are_listed_with_their_errors():
    part = section(run(MAX_TARGET, ess=[1600] * 4, overdose=[0.01, 0.1, 0.2, 0.5]), "Provenance")
    listed = dict(zip(headings(part), rows(part)[2], strict=True))
    assert [listed[f"overdose {kind}"] for kind in ("value", "MCSE", "ESS")] == ["0.20", "0.010", "1,600"]


def test_provenance_names_everything_that_the_result_came_from():
    plugin = Plugin(kind="selector", name="utility", distribution="trial-tools", version="1.4")
    trace = shown_trace("dose").model_copy(update={"plugins": [plugin]})
    text = section(trace, "Provenance").text
    expected = [trace.digest, trace.rule.meaning, trace.created[:10], "utility, from trial-tools 1.4"]
    expected += [part for given in trace.inputs for part in (given.name, given.sha256)]
    expected += [f"{name} {version}" for name, version in trace.versions.items()]
    assert [part for part in expected if part not in text] == []


def test_the_signatures_are_for_one_trace():
    part = section(shown_trace("dose"), "Signatures")
    assert shown_trace("dose").digest in part.text
    assert headings(part) == ["Role", "Name", "Signature", "Date"]


@pytest.mark.parametrize("view", [report, notebook_view])
@pytest.mark.parametrize("text", ["<b>5 & up</b>", '" title="x', "</style></title></svg>", "{{ 7 * 7 }}"])
def test_users_text_adds_no_markup(view, text):
    def shape(root):
        return [(element.tag, sorted(set(element.attributes) - {"class"})) for element in root.all()]

    plain, marked = (Page(view(with_text_everywhere(one))).root for one in ("z" * len(text), text))
    assert shape(marked) == shape(plain)
    shown, expected = (root.all(kind="doserule")[0].text for root in (marked, plain))
    assert shown.count(text) == expected.count("z" * len(text)) > 15


@pytest.mark.parametrize("character", ["\x00", "\x1b", "\u202e", "\u2067", "\u200b"])
def test_invisible_characters_are_spelt_out(character):
    html = report(with_text_everywhere(f"2{character}0"))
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
