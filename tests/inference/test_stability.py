import numpy as np
import pytest
from helpers import MAX_TARGET
from scipy.special import expit, ndtri

import doserule
from benchmarks.stability_study import study
from doserule.render.terminal import screen

EVENTS = "define target = P(0.16 <= tox < 0.33); define overdose = P(tox >= 0.33);"
SUMMARY = doserule.parse(MAX_TARGET)
DRAWS = doserule.parse(f"doses 10, 20; {EVENTS} {MAX_TARGET}")


def from_summary(overdose, target=(0.2, 0.4), rule=SUMMARY, **more):
    return rule.run(summary={"dose": [10, 20], "target": target, "overdose": overdose, **more})


def said(trace):
    return " ".join(screen(trace).split())


def codes(trace):
    return [finding.code for finding in trace.findings]


def test_a_close_cutoff_is_provisional_and_says_what_else_why_and_how_many_draws():
    trace = from_summary([0.05, 0.245], draws=[4000] * 2)
    check = trace.decisions[0].stability_check
    (other,) = check.alternatives
    assert trace.decisions[0].stability == "unstable"
    # 0.005 is 0.735 standard errors, and 1% lies 2.326 away: ten times the draws.
    assert other.doses == ["10"] and other.share == pytest.approx(0.231, abs=0.03)
    assert (check.responsible, check.responsible_doses) == ("overdose <= 0.25", ["20"])
    assert check.draws_needed == pytest.approx(40_000, rel=0.25)
    assert said(trace).startswith(
        "Provisional"
    ) and f"{check.draws_needed:,.0f} draws would settle it" in said(trace)
    assert from_summary([0.05, 0.245], draws=[check.draws_needed] * 2).decisions[0].stability == "stable"


def test_no_number_of_draws_settles_an_estimate_on_its_cutoff():
    trace = from_summary([0.05, 0.25], draws=[10_000] * 2)
    assert trace.decisions[0].stability_check.draws_needed is None
    assert "No number of draws" in said(trace)


def test_a_close_race_names_the_ranking_and_its_rivals():
    check = from_summary([0.01, 0.05], [0.399, 0.4], draws=[4000] * 2).decisions[0].stability_check
    assert (check.responsible, check.responsible_doses) == ("highest target", ["10", "20"])


def test_a_summary_without_ess_says_how_many_draws_must_be_effective():
    trace = from_summary([0.02, 0.21], draws=[10_000] * 2)
    needed = trace.decisions[0].stability_check.ess_needed
    assert needed == pytest.approx(0.21 * 0.79 * (2.326 / 0.04) ** 2, rel=0.25)
    assert "assuming independent draws" in said(trace).partition(".")[0]
    stabilities = [
        from_summary([0.02, 0.21], ess=[size] * 2).decisions[0].stability for size in (needed, needed / 1.5)
    ]
    assert stabilities == ["stable", "unstable"]


def test_a_close_call_in_one_decision_unsettles_only_those_that_use_it():
    rule = doserule.parse(
        f"decision a {{ {MAX_TARGET} }} decision b {{ eligible where a; select all; else none }}"
        "decision c { eligible where overdose <= 0.1; select highest dose; else none }"
    )
    trace = from_summary([0.02, 0.249], rule=rule, draws=[4000] * 2)
    assert [decision.stability for decision in trace.decisions] == ["unstable", "unstable", "stable"]


def test_a_decision_needs_the_same_draws_whatever_follows_it():
    first = f"decision a {{ {MAX_TARGET} }}"
    second = "decision b { eligible where a and overdose < 0.205; select all; else none }"
    alone, followed = (
        from_summary([0.02, 0.2], rule=doserule.parse(text), draws=[4000] * 2).decisions
        for text in (first, first + second)
    )
    assert alone[0].stability_check == followed[0].stability_check
    assert [decision.stability for decision in followed] == ["stable", "unstable"]


def test_stability_is_unknown_where_an_estimate_has_no_error_and_certain_where_there_is_no_estimate():
    rule = doserule.parse("admissible where overdose <= 0.25; select highest score; else none")
    counted = {"draws": [10_000] * 2, "rule": rule}
    assert from_summary([0.02, 0.1], score=[0.31, 0.32], **counted).decisions[0].stability == "unknown"
    assert from_summary([0.02, 0.1], score=[3, 6], **counted).decisions[0].stability == "stable"
    assert from_summary([0, 0], draws=[8, 8]).decisions[0].stability != "stable"
    by_counts = doserule.parse("admissible where dlt < 2; select highest dose; else none")
    assert by_counts.run(data={"dose": [1], "n": [3], "dlt": [0]}).decisions[0].stability == "stable"


def test_errors_that_move_together_do_not_unsettle_a_ranking():
    tox = expit(np.random.default_rng(1).normal(-2.5, 0.5, (4000, 1)) + np.array([0, 0.005]))
    rule = doserule.parse("doses 10, 20; define estimate = mean(tox); select highest estimate; else none")
    trace = rule.run(draws=tox)
    low, high = trace.table
    assert high.values["estimate"] - low.values["estimate"] < low.mcse["estimate"]
    assert trace.decisions[0].stability == "stable"


def test_a_dose_that_no_draw_overdoses_is_admissible_and_stable():
    trace = DRAWS.run(draws=np.random.default_rng(2).uniform([0, 0.1], [0.1, 0.3], (1000, 2)))
    assert (trace.decisions[0].doses, trace.decisions[0].stability) == (["20"], "stable")
    assert [row.ess["overdose"] for row in trace.table] == [None, None]


@pytest.mark.parametrize(
    ("shift", "stability", "noted"), [(0, "stable", False), (0.4, "stable", True), (2, "unstable", True)]
)
def test_chains_that_disagree_are_noted_and_then_make_the_decision_provisional(shift, stability, noted):
    noise = np.random.default_rng(3).standard_normal((4, 1000, 1))
    noise[0] += shift
    trace = DRAWS.run(draws=0.01 * noise + [0.08, 0.22])
    assert (trace.decisions[0].doses, trace.decisions[0].stability) == (["20"], stability)
    assert ("high-rhat" in codes(trace)) == noted


def test_an_event_that_is_unknown_in_some_draw_is_unknown():
    rule = doserule.parse("doses 10; define x = P(1 / tox > 2); eligible where x > 0; select all; else none")
    assert rule.run(draws=np.array([[0.0], [0.1], [0.2]])).decisions[0].outcome == "undecided"


def test_posterior_functions_within_a_larger_definition_are_each_in_the_table():
    rule = doserule.parse(
        "doses 10; define loss = P(tox < 0.2) + 2 * P(tox > 0.35); select lowest loss; else none"
    )
    (row,) = rule.run(draws=np.array([[0.1], [0.3], [0.4], [0.5]])).table
    assert row.values == {"P(tox < 0.2)": 0.25, "P(tox > 0.35)": 0.5, "loss": 1.25}


@pytest.mark.parametrize(
    ("prior_mean", "reference", "agrees"), [(-2, 20, True), (-2.2, 20, False), (-2, 25, False)]
)
def test_draws_are_checked_against_the_rules_own_model(prior_mean, reference, agrees):
    model = f"model blrm(reference = {reference}, prior = normal(mean = [{prior_mean}, 0], sd = [0.7, 0.5]));"
    log_alpha, log_beta = np.random.default_rng(4).normal([-2, 0], [0.7, 0.5], (8000, 2)).T
    tox = expit(log_alpha[:, None] + np.exp(log_beta)[:, None] * np.log([0.5, 1]))
    no_patients = {"dose": [10], "n": [0], "dlt": [0]}
    trace = doserule.parse(f"doses 10, 20; {model} {EVENTS} {MAX_TARGET}").run(draws=tox, data=no_patients)
    assert {column.origin for column in trace.columns if column.definition} == {"draws"}
    assert ("draws-differ-from-model" not in codes(trace)) == agrees
    assert trace.decisions[0].stability == ("stable" if agrees else "unstable")


def test_a_calculated_value_within_its_error_of_a_cutoff_is_provisional():
    # With no patients, the logit at the reference dose is normal: overdose is 0.25 to rounding.
    mean = np.log(0.33 / 0.67) + ndtri(0.25)
    model = f"model blrm(reference = 20, prior = normal(mean = [{mean}, 0], sd = [1, 1]));"
    trace = doserule.parse(f"doses 10, 20; {model} {EVENTS} {MAX_TARGET}").run(
        data={"dose": [10], "n": [0], "dlt": [0]}
    )
    assert trace.decisions[0].stability == "unstable" and "closer than the calculation" in said(trace)


def test_a_supplied_value_beside_the_means_to_calculate_it_is_refused():
    with pytest.raises(doserule.DoseRuleError, match="`overdose` is supplied"):
        DRAWS.run(draws=np.full((4, 2), 0.2), summary={"dose": [10, 20], "overdose": [0, 0]})


def test_a_rounded_value_on_its_cutoff_is_a_finding(tmp_path):
    path = tmp_path / "summary.csv"
    for text, noted in (("0.25", True), ("0.24", False), ("0.2501", False)):
        path.write_text(f"dose,target,overdose\n10,0.2,0.01\n20,0.4,{text}\n")
        assert ("rounded-at-cutoff" in codes(SUMMARY.run(summary=path))) == noted


def test_few_decisions_near_the_cutoff_are_stable_yet_wrong_and_most_far_from_it_are_stable():
    near, far = study("near the cutoff", 2000, 0.8, 150), study("far from both", 2000, 0.8, 60)
    assert near.wrong > 0.1 and near.stable_yet_wrong <= 0.02
    assert far.stable >= 0.95


def scores_with_a_tail(usual, outlier):
    scores = np.random.default_rng(5).lognormal(np.log([usual, 0.27]), 0.1, (4001, 2))
    scores[1234, 0] = outlier
    return scores


@pytest.mark.parametrize(
    ("score", "choice"), [("mean(x)", "lowest"), ("mean(5 - x)", "highest"), ("sd(x)", "lowest")]
)
@pytest.mark.parametrize("outlier", [1e5, 7.6e12])
def test_a_huge_tail_raises_no_alarm_where_no_resampling_of_the_draws_changes_the_dose(
    score, choice, outlier
):
    rule = doserule.parse(f"doses 10, 20; define score = {score}; select {choice} score; else none")
    decision = rule.run(draws={"x": scores_with_a_tail(3, outlier)}).decisions[0]
    assert (decision.doses, decision.stability) == (["20"], "stable")


def test_a_dose_that_loses_by_one_draw_wins_as_often_as_a_bootstrap_leaves_that_draw_out():
    rule = doserule.parse("doses 10, 20; define score = mean(x); select lowest score; else none")
    (other,) = rule.run(draws={"x": scores_with_a_tail(0.1, 1e5)}).decisions[0].stability_check.alternatives
    assert other.doses == ["10"] and other.share == pytest.approx(np.exp(-1), abs=0.03)
