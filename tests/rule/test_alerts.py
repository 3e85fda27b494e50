"""However a rule is worded, its dose is held against the evidence."""

import pytest
from helpers import BLRM, cohorts, command, decisions
from hypothesis import given
from hypothesis import strategies as st

import doserule

DOSES = "doses 10, 20, 40, 60, 80 mg;"
ONE_UP = "admissible where level <= level at current + 1; select highest dose; else none"


def final(text, **evidence):
    return doserule.parse(text).run(**evidence).decisions[-1]


def test_a_dose_above_three_dlts_in_three_is_provisional_and_the_headline_says_why(tmp_path):
    (tmp_path / "a.rule").write_text(f"{DOSES} admissible where dlt < 2; {ONE_UP}")
    (tmp_path / "a.csv").write_text("cohort,dose,n,dlt\n1,10,3,0\n2,20,3,0\n3,40,3,3\n")
    status, out, _ = command("run", tmp_path / "a.rule", "--data", tmp_path / "a.csv")
    assert status == 4
    assert "Provisional: the rule gives 60 mg, but that is above 40 mg, where 3 of 3 had a DLT" in " ".join(
        out.split()
    )


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=4, max_size=4), st.integers(0, 3))
def test_the_alert_on_toxic_doses_follows_its_definition(counts, chosen):
    n, dlt = [max(pair) for pair in counts], [min(pair) for pair in counts]
    decision = final(
        f"eligible where level == {chosen + 1}; select all; else none",
        summary={"dose": [1, 2, 3, 4], "n": n, "dlt": dlt},
    )
    passed = any(dlt[lower] >= 2 and dlt[lower] / n[lower] >= 0.5 for lower in range(chosen))
    own = dlt[chosen] >= 3 and dlt[chosen] / n[chosen] > 0.75
    assert ("above-toxic-dose" in decision.alerts) == (passed or own)
    assert decision.doses == [str(chosen + 1)]


@pytest.mark.parametrize(
    "limit",
    [
        "admissible where dlt < 2",
        "admissible where not (dlt >= 2)",
        "admissible where n == 0 or dlt / n < 0.33",
        "admissible where 3 * dlt <= n - dlt and dose > 0",
        "define closed = dlt > 1; admissible where closed == false",
        "admissible where not (current and sum(dlt where current) >= 2)",
        "model beta(a = 1, b = 1); define safe = P(tox < 0.3); admissible where n == 0 or safe > 0.5",
        "model beta(a = 0.1, b = 1); define rate = mean(tox); admissible where rate < 0.25",
    ],
)
def test_a_dose_that_was_ruled_out_for_toxicity_is_seen_however_the_limit_is_worded(limit):
    decision = final(f"{DOSES} {limit}; {ONE_UP}", data=cohorts((10, 3, 0), (20, 3, 1), (20, 3, 1)))
    assert (decision.doses, decision.alerts) == (["40"], ["above-excluded-dose"])
    assert "above 20 mg" in decision.alert_reasons["above-excluded-dose"]


@pytest.mark.parametrize(
    "floor",
    [
        "admissible where level >= level at current",
        "admissible where dlt at current != 1 or current",
        "admissible where n >= 6 and dlt < 3",
        f"{BLRM} define target = P(0.16 <= tox < 0.33); admissible where target > 0.17",
    ],
)
def test_a_lower_dose_that_was_ruled_out_for_another_reason_raises_no_alert(floor):
    trace = doserule.parse(f"{DOSES} {floor}; {ONE_UP}").run(data=cohorts((10, 3, 0), (20, 3, 1), (20, 3, 0)))
    (decision,) = trace.decisions
    assert decision.outcome == "dose" and "10" not in decision.admissible
    assert decision.alerts == []


def test_with_two_drugs_only_a_combination_that_lies_above_raises_the_alert():
    rule = "doses a = 1, 2 mg with b = 10, 20 mg; eligible where a == {} and b == {}; select all; else none"
    data = {"a": [1, 2], "b": [10, 10], "n": [3, 3], "dlt": [0, 2]}
    assert final(rule.format(1, 20), data=data).alerts == []
    assert final(rule.format(2, 20), data=data).alerts == ["above-toxic-dose"]


def test_a_waived_alert_is_a_finding_with_its_reason():
    rule = f'{DOSES} waive "above-toxic-dose" because "section 8.3"; {ONE_UP}'
    trace = doserule.parse(rule).run(data=cohorts((10, 3, 2)))
    assert (trace.decisions[0].doses, trace.decisions[0].provisional) == (["20"], False)
    (finding,) = (one for one in trace.findings if one.code == "above-toxic-dose")
    assert "2 of 3" in finding.message and "section 8.3" in finding.message and finding.safety


@pytest.mark.parametrize(("overdose", "alerts"), [(0.25, []), (0.251, ["no-overdose-control"])])
def test_an_uncontrolled_decision_is_provisional_only_at_a_likely_overdose(overdose, alerts):
    summary = {"dose": [1, 2], "overdose": [0.01, overdose]}
    assert final("select highest overdose; else none", summary=summary).alerts == alerts


@pytest.mark.parametrize(
    ("size", "treated", "alerts"),
    [("3", 2, ["short-cohort"]), ("3", 3, []), ("[2, 3]", 2, []), ("[3, 4]", 2, ["short-cohort"])],
)
def test_escalating_after_a_short_cohort_is_provisional(size, treated, alerts):
    rule = f"{DOSES} trial cohorts(start = 10, size = {size}, max_patients = 30);"
    rule += f"decision next_dose {{ {ONE_UP} }}"
    assert final(rule, data=cohorts((10, treated, 0))).alerts == alerts


@pytest.mark.parametrize(
    ("clauses", "alerts"),
    [
        ("admissible where overdose <= 0.25; select highest dose", ["rounded-at-cutoff"]),
        ("admissible where overdose < 0.25; select highest dose", ["rounded-at-cutoff"]),
        ("admissible where overdose <= 0.25; select lowest dose", []),
        ("admissible where overdose <= 0.3; select highest dose", []),
    ],
)
def test_a_rounded_probability_is_an_alert_only_where_it_settles_the_dose(clauses, alerts, tmp_path):
    (tmp_path / "summary.csv").write_text("dose,overdose\n10,0.04\n20,0.25\n")
    assert final(f"{clauses}; else none", summary=tmp_path / "summary.csv").alerts == alerts


def test_a_summary_is_held_against_its_own_patients():
    text = f"{DOSES} {BLRM} define overdose = P(tox >= 0.33); admissible where overdose <= 0.25;"
    rule = doserule.parse(text + "select lowest dose; else none")
    fitted = rule.run(data=cohorts((10, 3, 0), (20, 3, 0))).tables()["table"]
    summary = {**fitted, "overdose": [round(value, 2) for value in fitted["overdose"]]}
    assert decisions(rule.run(summary=summary))["final"].alerts == []
    stale = {**summary, "n": [3, 3, 3, 0, 0], "dlt": [0, 0, 3, 0, 0]}
    assert decisions(rule.run(summary=stale))["final"].alerts == ["summary-differs-from-model"]


def test_a_reference_dose_in_another_unit_alerts_only_the_decisions_that_rest_on_the_model():
    rule = f"{DOSES} {BLRM.replace('60', '60000')} define overdose = P(tox >= 0.33);"
    rule += "decision a { admissible where overdose <= 0.25; select highest dose; else none }"
    rule += "decision b { admissible where dlt < 2; select lowest dose; else none }"
    found = decisions(doserule.parse(rule).run(data=cohorts((10, 3, 0))))
    assert (found["a"].alerts, found["b"].alerts) == (["reference-far-from-doses"], [])


def test_a_summarys_overdose_is_held_against_a_rule_that_never_names_it():
    rule = doserule.parse("select highest target; ties lowest dose; else none")
    summary = {"dose": [10, 20], "target": [0.2, 0.4], "overdose": [0.05, 0.45]}
    trace = rule.run(summary=summary)
    assert (trace.decisions[0].doses, trace.decisions[0].alerts) == (["20"], ["no-overdose-control"])
    assert doserule.verify(trace).ok and doserule.verify(trace, rule=rule, summary=summary).ok
