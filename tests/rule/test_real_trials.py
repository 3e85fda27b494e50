"""Alerts and departures where a trial strays from its plan: gaps in numbering, backfill, pending patients."""

import pytest
from helpers import BLRM, cohorts, problems

import doserule

DOSES = "doses 10, 20, 40, 60, 80 mg;"
ONE_UP = "level <= level at current + 1"
PAST_THE_HIGHEST = "level <= max(level where n > 0) + 1"


def run(data, cap=ONE_UP, more=""):
    return doserule.parse(
        f"""{DOSES} trial cohorts(start = 10, size = 3, max_patients = 30);
        decision next_dose {{
          admissible where not at_or_above(dlt >= 2) and {cap}; select highest dose; {more} else none;
        }}"""
    ).run(data=data)


def listing(*groups):
    """Each is a cohort's number, its dose, and a letter a patient: Y, N, Pending, Backfill or eXcluded."""
    rows = [(number, dose, mark) for number, dose, marks in groups for mark in marks]
    return {
        "cohort": [number for number, _, _ in rows],
        "dose": [dose for _, dose, _ in rows],
        "dlt": [{"Y": "Y", "P": "pending"}.get(mark, "N") for _, _, mark in rows],
        "backfill": [mark == "B" for _, _, mark in rows],
        "evaluable": [mark != "X" for _, _, mark in rows],
    }


def departures(trace):
    assert doserule.verify(trace).ok
    return [one.message for one in trace.findings if one.code == "departure"]


def test_a_cohort_is_named_by_its_place_and_never_by_another_cohorts_number():
    trace = run(listing((1, 10, "NNN"), (2, 10, "B"), (3, 20, "NNN"), (4, 80, "NNN")))
    assert departures(trace) == ["the 3rd cohort was given 80 mg, where the rule gave 40 mg"]


@pytest.mark.parametrize(
    ("first", "dose", "gave"),
    [
        ("NNP", 20, None),
        ("NNP", 40, "20 mg"),
        ("NYP", 20, None),
        ("NYP", 40, "less, however the pending patients turn out"),
    ],
)
def test_a_pending_patient_hides_no_departure(first, dose, gave):
    found = departures(run(listing((1, 10, first), (2, dose, "NNN"))))
    assert found == ([f"the 2nd cohort was given {dose} mg, where the rule gave {gave}"] if gave else [])


def test_a_cohort_that_did_not_wait_as_the_rule_says_is_a_departure():
    trace = run(listing((1, 10, "NNP"), (2, 20, "NNN")), more='require sum(pending) == 0 else none "wait";')
    assert departures(trace) == ["the 2nd cohort was given 20 mg, where the rule gave no dose (wait)"]


def test_backfill_is_a_departure_only_beyond_every_cohort():
    assert departures(run(listing((1, 10, "NNN"), (1, 20, "B"), (2, 20, "NNN")))) == []
    assert departures(run(listing((1, 10, "NNN"), (1, 60, "B")))) == [
        "backfill patients were given 60 mg, which no cohort has reached"
    ]


@pytest.mark.parametrize(
    ("data", "alerts"),
    [
        (cohorts((10, 3, 0), (20, 1, 0)), ["short-cohort"]),
        (cohorts((10, 3, 0), (40, 3, 1), (20, 1, 0)), ["short-cohort"]),
        (cohorts((10, 1, 0), (20, 3, 0)), []),
        ({"dose": [10, 20], "n": [3, 1], "dlt": [0, 0]}, ["short-cohort"]),
        ({"dose": [10, 20], "n": [1, 3], "dlt": [0, 0]}, []),
    ],
)
def test_a_short_cohort_is_seen_by_a_rule_that_never_reads_current(data, alerts):
    trace = run(data, PAST_THE_HIGHEST)
    assert trace.decisions[0].alerts == alerts
    assert doserule.verify(trace, data=data).remarks == []


def test_pending_patients_whom_a_rule_passes_over_do_not_make_a_cohort_whole():
    (decision,) = run(listing((1, 10, "PPP")), f"{ONE_UP} and n + pending < 12").decisions
    assert (decision.doses, decision.alerts) == (["20"], ["short-cohort"])


def test_the_cohort_that_replaces_the_first_is_not_called_the_first():
    assert "for the next cohort of 3" in doserule.report(run(listing((1, 10, "XXX"))))


@pytest.mark.parametrize(
    ("name", "is_toxicity"), [("mean_tox", True), ("dlt_rate", True), ("grade3", True), ("dropout", False)]
)
def test_a_limit_on_toxicity_under_another_name_rules_a_dose_out(name, is_toxicity):
    rule = doserule.parse(f"admissible where {name} <= 0.25; select highest dose; else none")
    (decision,) = rule.run(summary={"dose": [10, 20, 40], name: [0.05, 0.4, 0.06]}).decisions
    assert ("above-excluded-dose" in decision.alerts) == is_toxicity


def test_a_supplied_proportion_is_never_said_to_hold_whatever_happens_to_a_pending_patient():
    text, data = "admissible where x <= 0.25; select highest dose; else none", listing((1, 10, "NP"))
    (problem,) = problems(text, summary={"dose": [10, 20], "x": [0.01, 0.2]}, data=data)
    assert "cannot show how the pending patient may change it" in problem.message
    exposures = {"dose": [10, 20], "x": [0.2, 30]}
    assert doserule.parse(text).run(summary=exposures, data=data).decisions[0].doses == ["10"]


@pytest.mark.parametrize("header", ["Name", "Last name", "MRN", "Screening No."])
def test_a_filter_cannot_put_a_patients_name_or_number_into_the_trace(header):
    data = {header: ["Ames", "Ames", "Bo"], "dose": [10] * 3, "dlt": ["N"] * 3}
    (problem,) = problems("eligible where n > 0; select all; else none", data=data, where={header: "Ames"})
    assert "could identify a patient" in problem.message


@pytest.mark.parametrize(("header", "value"), [("weight", 0.5), ("Actual dose", 5), ("Dose intensity", 40)])
def test_a_column_that_says_the_same_of_every_patient_may_still_change_how_they_count(header, value):
    data = {"dose": [10] * 3, "dlt": ["N"] * 3, header: [value] * 3}
    (problem,) = problems("eligible where n > 0; select all; else none", data=data)
    assert header in problem.message


@pytest.mark.parametrize(
    ("limit", "doses"),
    [
        ("overdose <= (if sum(n) < 6 then 0.25 else 0.9)", []),
        ("overdose <= 0.25 + sum(n) / 100", []),
        ("overdose <= 0.25 or n >= 6", []),
        ("overdose <= (if sum(n) < 6 then 0.9 else 0.25)", ["80"]),
        ("overdose <= 0.9 - max(dlt / n where n > 0)", ["80"]),
        ("dlt / n < 0.33", ["80"]),
    ],
)
def test_a_limit_that_moves_with_the_number_of_patients_binds_the_first_cohort(limit, doses):
    rule = f"""{DOSES} {BLRM} trial cohorts(start = 80, size = 3, max_patients = 30);
        define overdose = P(tox >= 0.33);
        decision next_dose {{ admissible where {limit}; select highest dose; else none; }}"""
    (decision,) = doserule.parse(rule).run(data=cohorts((80, 0, 0))).decisions
    assert (decision.outcome, decision.doses) == ("dose" if doses else "none", doses)


def test_each_added_dose_counts_as_a_level_only_from_its_own_first_cohort():
    rule = f"""doses 10, 20, 40, 60 mg or between;
        decision next_dose {{ admissible where dlt < 2 and {ONE_UP}; select highest dose; else none; }}"""
    data = cohorts((10, 3, 0), (15, 3, 0), (20, 3, 0), (40, 3, 2), (30, 3, 0))
    trace = doserule.parse(rule).run(data=data, add_doses=[15, 30])
    assert [cohort.advised.doses for cohort in trace.trial.cohorts[1:4]] == [["15"], ["20"], ["40"]]
    assert departures(trace) == []


@pytest.mark.parametrize(("marks", "interim"), [("NNNP", True), ("NNNN", False)])
def test_the_result_is_interim_while_the_rule_waits_for_a_pending_patient(marks, interim):
    rule = f"""{DOSES} trial cohorts(start = 10, size = 4, max_patients = 4, result = mtd);
        admissible where dlt < 2;
        decision next_dose {{ select lowest dose; require sum(pending) == 0 else none "wait"; else none; }}
        decision mtd {{ eligible where n >= 3; select highest dose; else none; }}"""
    next_dose, mtd = doserule.parse(rule).run(data=listing((1, 10, marks))).decisions
    assert (next_dose.outcome, mtd.doses, mtd.interim) == ("none", ["10"], interim)


def test_an_alert_is_put_down_to_the_pending_patients_only_if_they_bear_on_it():
    assert run(listing((1, 10, "NP"))).decisions[0].alert_reasons["short-cohort"].startswith("that is an")


def test_ways_with_the_same_counts_are_listed_as_one():
    cap = "level <= level at current + (if last_dlt > 0 then 0 else 1)"
    report = doserule.report(run(listing((1, 10, "NNP"), (2, 10, "NNP")), cap))
    assert "with 1 more DLT at 10 mg: 20 mg or 10 mg, depending on the cohort" in report


@pytest.mark.parametrize(("limit", "is_named"), [(1, True), (5, False)])
def test_the_ways_name_another_outcome_only_if_the_decision_turns_on_it(limit, is_named):
    cap = f"level <= level at current + (if sum(g2) >= {limit} then 0 else 1)"
    report = doserule.report(run({**listing((1, 10, "NYP")), "g2": ["N", "N", None]}, cap))
    assert "with no more DLTs at 10 mg" in report and ("1 more g2" in report) == is_named


@pytest.mark.parametrize("borrows", [False, True])
def test_another_groups_rows_need_only_the_outcomes_that_a_model_borrows(borrows):
    curve = "reference = 40, prior = normal(mean = [-1, 0], sd = [2, 1])"
    curve += ", between = lognormal(median = [0.25, 0.125], sd = 0.7)"
    eff = f"blrm({curve}, events = response)" if borrows else "beta(a = 1, b = 1, events = response)"
    rule = f"""doses 10 mg; group "Ours" borrows from "Old"; model blrm({curve}); model eff = {eff};
        define works = P(eff > 0.2); eligible where works > 0.1; select all; else none"""
    data = {"group": ["Ours", "Old"], "dose": [10, 15], "n": [3, 6], "dlt": [0, 1], "response": [1, None]}
    if borrows:
        assert "`response` gives no outcome" in problems(rule, data=data)[0].message
    else:
        trace = doserule.parse(rule).run(data=data)
        assert trace.decisions[0].doses == ["10"] and doserule.verify(trace, data=data).ok
