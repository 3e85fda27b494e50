"""A rule is run for every way in which its pending patients can turn out."""

from itertools import product

import pytest
from helpers import BLRM, outcome, problems
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule

THREE_PLUS_THREE = """doses 10, 20, 40, 60 mg;
define toxic = dlt >= 2; define cleared = (n >= 3 and dlt == 0) or n >= 6;
admissible where not any(toxic) or level < min(level where toxic);
admissible where level <= level at current + (if cleared at current and last_dlt == 0 then 1 else 0);
select highest dose; else none"""
EWOC = f"""doses 10, 20, 40, 60 mg; {BLRM} define overdose = P(tox >= 0.33);
admissible where overdose <= 0.25 and dose <= 2 * dose at current; select highest dose; """


def listing(*cohorts, **more):
    """Each cohort is a dose and a letter a patient: Y, N, or P for pending."""
    rows = [(number, dose, mark) for number, (dose, marks) in enumerate(cohorts, 1) for mark in marks]
    return {
        "patient": [f"S{index}" for index in range(len(rows))],
        "cohort": [row[0] for row in rows],
        "dose": [row[1] for row in rows],
        "dlt": [row[2].replace("P", "pending") for row in rows],
        **more,
    }


def decision(text, *cohorts, **more):
    return doserule.parse(text).run(data=listing(*cohorts, **more)).decisions[-1]


@settings(max_examples=25)
@pytest.mark.parametrize("text", [THREE_PLUS_THREE, EWOC + "else none"], ids=["3+3", "blrm"])
@given(
    st.lists(st.tuples(st.sampled_from([10, 20, 40]), st.text("NNYP", min_size=1, max_size=3)), max_size=2)
)
def test_a_dose_is_given_only_if_every_completed_listing_gives_it(text, later):
    cohorts, rule = [(10, "NNP"), *later], doserule.parse(text)
    data = listing(*cohorts)
    rows = [row for row, mark in enumerate(data["dlt"]) if mark == "pending"]
    completed = set()
    for marks in product("YN", repeat=len(rows)):
        filled = dict(zip(rows, marks, strict=True))
        known = {**data, "dlt": [filled.get(row, mark) for row, mark in enumerate(data["dlt"])]}
        completed.add(str(outcome(rule.run(data=known).decisions[0])))
    (found,) = rule.run(data=data).decisions
    assert {str(outcome(way)) for way in found.ways} == completed
    assert str(outcome(found)) == (completed.pop() if len(completed) == 1 else "undecided")


def test_an_undecided_outcome_lists_what_each_way_gives():
    found = decision(THREE_PLUS_THREE, (10, "NNN"), (20, "NPP"))
    assert (found.outcome, found.settled_by) == ("undecided", "pending")
    assert "2 pending patients" in found.cause
    assert [(way.counts["dlt"], way.doses) for way in found.ways] == [
        ({"20": 0}, ["40"]),
        ({"20": 1}, ["20"]),
        ({"20": 2}, ["10"]),
    ]


def test_an_alert_that_only_some_ways_raise_still_makes_the_dose_provisional():
    careless = (
        "doses 10, 20, 40 mg; admissible where level <= level at current + 1; select highest dose; else none"
    )
    found = decision(careless, (10, "YNP"))
    assert (found.doses, found.alerts) == (["20"], ["above-toxic-dose"])
    assert "pending" in found.alert_reasons["above-toxic-dose"]


def test_a_rule_that_reads_pending_is_run_once_on_the_known_outcomes():
    found = decision(EWOC + 'require sum(pending) == 0 else none "wait"; else none', (10, "NNP"))
    assert (outcome(found), found.ways) == ("none: wait", [])


def test_a_decision_that_leaves_out_pending_patients_says_so_where_another_waits_for_them():
    text = """doses 10, 20 mg;
    decision next_dose { select highest dose; require sum(pending) == 0 else none "wait"; else none }
    decision mtd { eligible where n > 0 and dlt == 0; select highest dose; else none }"""
    findings = doserule.parse(text).run(data=listing((10, "NNP"))).findings
    assert [one.message for one in findings if one.code == "pending-left-out"] == [
        "`mtd` leaves out 1 pending patient"
    ]


def test_another_outcome_of_a_pending_patient_is_open_too():
    text = "doses 10, 20 mg; admissible where sum(g2) == 0 or level == 1; select highest dose; else none"
    assert decision(text, (10, "NNP"), g2=["N", "N", "pending"]).outcome == "undecided"
    assert decision(text, (10, "NNP"), g2=["N", "N", "Y"]).doses == ["10"]


def test_supplied_probabilities_cannot_stand_for_every_way():
    summary = {"dose": [10, 20], "overdose": [0.01, 0.2]}
    rule = "admissible where overdose <= 0.25; select highest dose; else none"
    (problem,) = problems(rule, summary=summary, data=listing((10, "NNP")))
    assert "the pending patient" in problem.message and "sum(pending)" in problem.advice


def test_too_many_ways_are_refused():
    (problem,) = problems(THREE_PLUS_THREE, data=listing(*[(10, "PPP")] * 6))
    assert "limit of 2,000 ways" in problem.message


def test_a_stop_that_holds_in_every_way_is_a_stop():
    text = (
        'doses 10, 20 mg; eligible where current; select highest dose; stop when n >= 3 "enough"; else none'
    )
    found = decision(text, (10, "NNP"))
    assert (outcome(found), found.stopped_at) == ("none: enough", ["10"])
    assert all(way.stopped for way in found.ways)
