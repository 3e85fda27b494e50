"""`run --previous`: the link to the last meeting, and what has changed since."""

import pandas
import pytest
from audit.kept import EVIDENCE, KEPT, rule_file
from audit.meetings import DATA, RULE, cohorts
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule

TEXT = """
doses 10, 20, 40 mg; model beta(a = 1, b = 4); define overdose = P(tox >= 0.33);
admissible where overdose <= 0.25; select highest dose; else none
"""
PLAIN = doserule.parse(TEXT)
FIRST = [(10, 3, 0), (20, 3, 1)]


def following(before, now, **choice):
    previous = PLAIN.run(data=before)
    if choice:
        previous = doserule.adopt(previous, by="SRC", reason="as minuted", **choice)
    trace = PLAIN.run(data=now, previous=previous)
    assert trace.previous.digest == previous.digest
    assert doserule.verify(trace).difference is None
    return trace


def found(trace, code):
    return [finding.message for finding in trace.findings if finding.code == code and finding.safety]


def test_the_link_lists_new_cohorts_and_the_shift_in_probabilities():
    trace = following(cohorts(*FIRST), cohorts(*FIRST, (20, 3, 0)))
    link = trace.previous
    assert [(one.cohort, one.dose, one.n, one.dlt) for one in link.new_cohorts] == [(3, "20", 3, 0)]
    assert (link.revisions, link.rule_changes, link.given) == ([], [], ["20"])
    shifts = {one.dose: (one.before, one.now) for one in link.shifts}
    # Under beta(1, 4), 0 DLTs in 3 leave P(tox >= 0.33) = 0.67 ** 7.
    assert shifts["10"] == pytest.approx((0.67**7, 0.67**7))
    assert shifts["20"][0] > shifts["20"][1] == trace.table[1].values["overdose"]


@pytest.mark.parametrize(
    ("now", "message"),
    [
        ([(10, 3, 0), (20, 3, 0)], "the 2nd cohort at 20 mg had 1 DLT in 3; the data now has 0 DLTs in 3"),
        ([(10, 3, 1), (20, 3, 1)], "the 1st cohort at 10 mg had 0 DLTs in 3; the data now has 1 DLT in 3"),
        ([(10, 3, 0), (20, 2, 1)], "the data now has 1 DLT in 2"),
        ([(10, 3, 0)], "the 2nd cohort at 20 mg had 1 DLT in 3; that is no longer in the data"),
        ([(10, 3, 0), (40, 3, 1)], "the 2nd cohort at 20 mg had 1 DLT in 3; that is no longer in the data"),
    ],
)
def test_an_earlier_outcome_that_has_changed_or_gone_is_a_safety_finding(now, message):
    (finding,) = found(following(cohorts(*FIRST), cohorts(*now)), "earlier-outcome-changed")
    assert message in finding


def test_a_dlt_cannot_move_between_cohorts_unnoticed():
    trace = following(cohorts((10, 3, 1), (10, 3, 0)), cohorts((10, 3, 0), (10, 3, 1)))
    assert len(found(trace, "earlier-outcome-changed")) == 2


def test_a_pending_outcome_that_comes_in_is_listed_and_is_no_finding():
    rule = doserule.load(RULE)
    trace = rule.run(data=DATA[2], previous=rule.run(data=DATA[1]))
    (revision,) = trace.previous.revisions
    assert (revision.before.pending, revision.now.pending, revision.expected) == (1, 0, True)
    assert found(trace, "earlier-outcome-changed") == []


def test_a_patient_with_a_known_outcome_who_is_now_not_evaluable_is_a_finding():
    patients = {"patient": [1, 2, 3], "cohort": [1] * 3, "dose": [10] * 3, "dlt": ["no"] * 3}
    trace = following(patients, {**patients, "evaluable": ["yes", "yes", "no"]})
    assert "0 DLTs in 2, 1 not evaluable" in found(trace, "earlier-outcome-changed")[0]


def test_data_without_cohorts_is_compared_dose_by_dose():
    by_dose = {"dose": [10, 20], "n": [3, 6], "dlt": [0, 1]}
    assert found(following(cohorts(*FIRST), by_dose), "earlier-outcome-changed") == []
    assert following(cohorts(*FIRST), by_dose).previous.given == ["20"]
    assert found(following(by_dose, cohorts(*FIRST)), "earlier-outcome-changed")


def test_evidence_without_counts_is_said_to_be_unchecked():
    summary = {"dose": [10, 20, 40], "overdose": [0.1, 0.2, 0.3]}
    trace = PLAIN.run(summary=summary, previous=PLAIN.run(data=cohorts(*FIRST)))
    assert not trace.previous.compares_patients
    assert "earlier-outcomes-unchecked" in [finding.code for finding in trace.findings]


@pytest.mark.parametrize(
    ("choice", "dose", "message"),
    [
        ({"dose": 20}, 40, "adopted 20 mg, but patients have since been given 40 mg"),
        ({"stop": True}, 10, "decided to stop, but patients have since been given 10 mg"),
        ({"dose": 20}, 20, None),
        ({"dose": 20}, 10, None),
    ],
)
def test_a_cohort_above_the_adopted_dose_or_after_a_stop_is_a_finding(choice, dose, message):
    trace = following(cohorts(*FIRST), cohorts(*FIRST, (dose, 3, 0)), **choice)
    assert found(trace, "above-adopted-dose") == ([f"the last meeting {message}"] if message else [])


def test_backfill_after_a_stop_is_a_finding_and_a_cohort_that_was_only_planned_is_none():
    before = {**cohorts(*FIRST, (40, 0, 0)), "backfill": [False] * 3}
    now = {**cohorts(*FIRST, (10, 2, 0)), "backfill": [False, False, True]}
    trace = following(before, now, stop=True)
    assert "have since been given 10 mg" in found(trace, "above-adopted-dose")[0]
    assert found(trace, "earlier-outcome-changed") == []


def test_an_interim_result_that_was_adopted_does_not_limit_the_next_cohort():
    rule = doserule.load(RULE)
    interim = doserule.adopt(rule.run(data=DATA[0]), dose=10, by="SRC", reason="so far", decision="mtd")
    assert found(rule.run(data=DATA[1], previous=interim), "above-adopted-dose") == []


def test_a_change_in_borrowed_patients_is_a_finding():
    rule, path = doserule.load(rule_file("borrowing")), EVIDENCE["borrowing"]["data"]
    data = pandas.read_csv(path)
    data.loc[3, "dlt"] = 0
    (message,) = found(rule.run(data=data, previous=rule.run(data=path)), "earlier-outcome-changed")
    assert "at 3+0 in “a alone” had 2 DLTs in 6; the data now has 0 DLTs in 6" in message


def test_a_last_rule_that_no_longer_compiles_is_compared_line_by_line():
    previous = PLAIN.run(data=cohorts(*FIRST))
    gone = previous.rule.model_copy(update={"text": "select by gone(n);\nelse none", "meaning": "other"})
    trace = doserule.parse("select lowest dose;\nelse none").run(
        data=cohorts(*FIRST), previous=previous.resealed(rule=gone)
    )
    assert [one.text for one in trace.previous.rule_changes] == ["select by gone(n);", "select lowest dose;"]


def test_a_change_to_the_rule_is_listed_and_a_change_of_layout_is_not():
    data, previous = cohorts(*FIRST), PLAIN.run(data=cohorts(*FIRST))
    assert doserule.parse(TEXT.upper()).run(data=data, previous=previous).previous.rule_changes == []
    amended = doserule.parse(TEXT.replace("0.25", "0.3")).run(data=data, previous=previous)
    assert [(one.change, one.text) for one in amended.previous.rule_changes] == [
        ("removed", "admissible where overdose <= 0.25"),
        ("added", "admissible where overdose <= 0.3"),
    ]


def test_a_trace_of_format_1_can_be_followed():
    old = doserule.load_trace(KEPT / "model.json")
    data = {"dose": [row.dose for row in old.table]} | {
        name: [row.values[name] for row in old.table] for name in ("n", "dlt")
    }
    trace = doserule.parse(old.rule.text).run(data=data, previous=KEPT / "model.json")
    assert trace.previous.revisions == []
    assert doserule.verify([trace, KEPT / "model.json"]).difference is None


def test_a_damaged_record_or_one_from_a_later_cut_off_is_refused():
    data = cohorts(*FIRST)
    previous = PLAIN.run(data=data, cutoff="2026-03-01")
    with pytest.raises(doserule.DoseRuleError, match="is later than this run's"):
        PLAIN.run(data=data, previous=previous, cutoff="2026-02-01")
    with pytest.raises(doserule.DoseRuleError, match="does not match the digest"):
        PLAIN.run(data=data, previous=previous.model_copy(update={"unit": "g", "digest": previous.digest}))


COHORT = st.tuples(st.sampled_from([10, 20, 40]), st.integers(3, 4), st.integers(0, 2))


@settings(max_examples=25)
@given(st.lists(COHORT, min_size=1, max_size=5), st.data())
def test_a_trial_that_only_grows_has_no_revision_and_any_recount_has_one(rows, data):
    cut = data.draw(st.integers(1, len(rows)))
    link = following(cohorts(*rows[:cut]), cohorts(*rows)).previous
    assert (link.revisions, len(link.new_cohorts)) == ([], len(rows) - cut)
    index = data.draw(st.integers(0, cut - 1))
    dose, n, dlt = rows[index]
    recounted = [*rows[:index], (dose, n, (dlt + 1) % 3), *rows[index + 1 :]]
    assert found(following(cohorts(*rows[:cut]), cohorts(*recounted)), "earlier-outcome-changed")
