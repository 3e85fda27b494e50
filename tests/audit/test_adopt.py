"""`adopt`: the committee's decision as a record of its own."""

import json

import pytest
from audit.forging import document_of, written
from audit.meetings import cohorts, saved
from helpers import ROOT, command

import doserule
from doserule.audit.adopting import TEXT_LIMIT

RULE = "doses 10, 20, 40, 60 mg; admissible where overdose <= 0.25; select highest target; else none"
RELEASED = ROOT / "tests" / "released" / "0.1.0" / "traces"


def trace_of(overdose=(0.01, 0.1, 0.2, 0.6), target=(0.1, 0.5, 0.4, 0.3), **more):
    summary = {"dose": [10, 20, 40, 60], "overdose": overdose, "target": target, **more}
    return doserule.parse(RULE).run(summary=summary)


@pytest.mark.parametrize("dose", [20, 20.0, "20", "20.0", "20 mg", " 20MG "])
def test_the_rules_own_dose_needs_no_reason(dose):
    trace = trace_of()
    adoption = doserule.adopt(trace, dose=dose, by="SRC")
    assert (adoption.adopted.dose, adoption.adopted.marks) == ("20", [])
    assert adoption.meeting.trace == trace.digest


@pytest.mark.parametrize(
    ("evidence", "choice", "marks"),
    [
        ({}, {"dose": 10}, ["differs"]),
        ({}, {"stop": True}, ["differs"]),
        ({}, {"dose": 40}, ["differs", "higher"]),
        ({}, {"dose": 60}, ["differs", "higher", "inadmissible"]),
        ({"overdose": [0.3, 0.4, 0.5, 0.6]}, {"dose": 10}, ["differs", "higher", "inadmissible"]),
        ({"target": [0.5, 0.5, 0.4, 0.3]}, {"dose": 20}, ["undecided"]),
        ({"target": [0.5, 0.5, 0.4, 0.3]}, {"dose": 40}, ["higher", "undecided"]),
        ({"target": [0.5, 0.5, 0.4, 0.3]}, {"stop": True}, ["undecided"]),
        ({"target": [0.1, 0.5, 0.499, 0.3], "draws": [400] * 4}, {"dose": 20}, ["provisional"]),
        ({"n": [3, 3, 0, 0], "dlt": [2, 0, 0, 0]}, {"dose": 20}, ["provisional"]),
    ],
)
def test_any_other_choice_needs_a_reason_and_is_marked(evidence, choice, marks):
    trace = trace_of(**evidence)
    for reason in (None, "", " \n"):
        with pytest.raises(doserule.DoseRuleError, match="needs a reason"):
            doserule.adopt(trace, **choice, by="SRC", reason=reason)
    adoption = doserule.adopt(trace, **choice, by="SRC", reason="PK")
    assert adoption.adopted.marks == marks
    assert doserule.verify([adoption, trace]).difference is None


def test_a_stop_agrees_with_a_rule_that_gives_no_dose():
    assert doserule.adopt(trace_of(overdose=[0.3, 0.4, 0.5, 0.6]), stop=True, by="SRC").adopted.marks == []


def test_a_combination_is_higher_if_any_drug_is():
    rule = doserule.parse("doses a = 1, 2 mg with b = 10, 20 mg; select highest score; else none")
    trace = rule.run(summary={"dose": ["1+10", "1+20", "2+10", "2+20"], "score": [1, 5, 2, 3]})
    marks = {
        dose: doserule.adopt(trace, dose=dose, by="SRC", reason="PK").adopted.marks
        for dose in ("1+10", "1 + 20.0", "2+10 mg")
    }
    assert marks == {"1+10": ["differs"], "1 + 20.0": [], "2+10 mg": ["differs", "higher"]}


def test_an_alert_that_an_old_trace_could_not_know_needs_a_reason():
    path = RELEASED / "above-toxic-dose.json"
    (dose,) = doserule.load_trace(path).decisions[0].doses
    with pytest.raises(doserule.DoseRuleError, match="is provisional"):
        doserule.adopt(path, dose=dose, by="SRC")
    adoption = doserule.adopt(path, dose=dose, by="SRC", reason="PK")
    assert adoption.adopted.marks == ["provisional"]
    assert doserule.verify([path, adoption]).difference is None


def test_one_of_several_decisions_must_be_named():
    text = "decision low { select lowest dose; else none } decision high { select highest dose; else none }"
    trace = doserule.parse(text).run(data=cohorts((10, 3, 0), (20, 3, 0)))
    with pytest.raises(doserule.DoseRuleError, match="`low` or `high`"):
        doserule.adopt(trace, dose=10, by="SRC")
    assert doserule.adopt(trace, dose=10, by="SRC", decision="low").adopted.marks == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --dose or --stop"),
        ({"dose": 20, "stop": True}, "either --dose or --stop"),
        ({"dose": 30}, "not a dose of this trace"),
        ({"dose": "20 g"}, "not a dose of this trace"),
        ({"dose": 20, "by": " "}, "say who decided"),
        ({"dose": 20, "by": "\udcff"}, "is not text"),
        ({"dose": 20, "reason": "x" * (TEXT_LIMIT + 1)}, "longer than the limit"),
        ({"dose": 20, "decision": "mtd"}, "no decision `mtd`"),
    ],
)
def test_an_unclear_choice_is_refused(options, message):
    with pytest.raises(doserule.DoseRuleError, match=message):
        doserule.adopt(trace_of(), **{"by": "SRC", **options})


def test_a_forged_trace_is_not_adopted(tmp_path):
    document = document_of(trace_of())
    document["decisions"][0]["doses"] = ["40"]
    done = command("adopt", written(tmp_path, document), "--dose", 40, "--by", "SRC", "--out", tmp_path / "a")
    assert (done.status, "fails verification" in done.err) == (2, True)
    assert not (tmp_path / "a").exists()


def test_the_command_writes_a_sealed_record_and_replaces_nothing(tmp_path):
    (trace,), out = saved(tmp_path, {"trace.json": trace_of()}), tmp_path / "adopted.json"
    before = trace.read_bytes()
    arguments = ["adopt", trace, "--dose", 60, "--by", "<b>SRC\x1b[2J", "--reason", "PK"]
    done = command(*arguments, "--out", out, "--html", tmp_path / "a.html")
    assert done.status == 0
    assert doserule.load_record(out).meeting.trace == json.loads(before)["digest"]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    for text in (" ".join(done.out.split()), page):
        assert "HIGHER than the rule" in text
        assert "NOT ADMISSIBLE" in text
        assert "\x1b" not in text
    assert "<b>SRC" not in page
    assert command(*arguments, "--out", out).status == 2
    assert command(*arguments, "--out", trace, "--force").status == 2
    assert trace.read_bytes() == before
    assert "not a trace" in command("adopt", out, "--stop", "--by", "SRC", "--out", tmp_path / "b").err
