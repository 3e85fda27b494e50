import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from design_rules import TEN_DOSES
from helpers import command
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx
from simulated import (
    DESIGNS,
    DOSES,
    GRADES,
    SCENARIOS,
    TRIED,
    UP,
    Treated,
    every_trial,
    exact,
    expectations,
    step_by_run,
)

import doserule
from doserule import simulate
from doserule.core.alert_codes import ALERTS
from doserule.models.blrm.posterior import BlrmPosterior
from doserule.simulation import budget

KNOWN = json.loads(Path(__file__).with_name("known.json").read_text())
NO_DLT = {"scenario": ["none"], "10": [0], "20": [0], "40": [0]}


@cache
def enumerated(name):
    rule = doserule.parse(DESIGNS[name])
    return rule, list(every_trial(rule))


def trial(rest, size=3, max_patients=9):
    return f"{DOSES} trial cohorts(start = 10, size = {size}, max_patients = {max_patients}); {rest}"


def stops(scenario):
    return {stop.label or stop.reason: stop.share for stop in scenario.stops if stop.share}


@pytest.mark.parametrize("case", KNOWN, ids=lambda case: case["name"])
def test_exact_figures_match_known_values(case, tmp_path):
    (tmp_path / "a.rule").write_text(case["rule"])
    (tmp_path / "s.csv").write_text(case["scenarios"])
    done = command("simulate", tmp_path / "a.rule", "--scenarios", tmp_path / "s.csv", "--exact", "--json")
    for found, known in zip(json.loads(done.out)["scenarios"], case["characteristics"], strict=True):
        for name, value in known.items():
            assert found[name] == approx(value, abs=1e-6)


@pytest.mark.parametrize("name", DESIGNS)
@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), min_size=3, max_size=3))
@example(truth=[5e-324, 0.0, 0.5])
def test_exact_figures_are_those_of_every_trial_taken_through_run(name, truth):
    rule, trials = enumerated(name)
    tox = dict(zip(("10", "20", "40"), truth, strict=True))
    [found] = simulate(rule, {"scenario": ["s"], **{d: [p] for d, p in tox.items()}}, exact=True).scenarios
    sums = expectations(trials, tox)
    assert found.selected == approx([sums["selected", dose] for dose in tox])
    assert found.patients == approx([sums["n", dose] for dose in tox])
    assert found.dlts_by_dose == approx([sums["dlt", dose] for dose in tox])
    assert (found.undecided, found.several) == approx((sums["undecided"], sums["several"]))
    for one in found.none_labels:
        assert one.share == approx(sums["none", one.label or ""])
    for one in found.sample_sizes:
        assert one.share == approx(sums["size", one.patients])
    alerts = {code: share for code in ALERTS if (share := sums["alert", code]) > 1e-12}
    assert {one.code: one.share for one in found.alerts if one.share > 1e-12} == approx(alerts)
    assert sum(stop.share for stop in found.stops) == approx(1)
    assert found.none == approx(sum(one.share for one in found.none_labels))
    assert (found.sample_size, found.dlts) == approx((sum(found.patients), sum(found.dlts_by_dose)))


def test_other_outcomes_are_drawn_from_their_own_rows_of_the_scenario():
    truths = {"dlt": [0.1, 0.2, 0.4], "g2": [0.3, 0.5, 0.6], "response": [0.2, 0.7, 0.5]}
    labels, rule = ("10", "20", "40"), doserule.parse(GRADES)
    by_dose = {name: dict(zip(labels, row, strict=True)) for name, row in truths.items()}
    scenario = {"scenario": ["s"] * 3, "outcome": list(truths)}
    scenario |= {dose: [row[dose] for row in by_dose.values()] for dose in labels}
    text = GRADES.replace("max_patients = 4", "max_patients = 3")
    trials = every_trial(doserule.parse(text), outcomes=("g2", "response"))
    sums, [found] = expectations(trials, by_dose.pop("dlt"), **by_dose), exact(text, scenario).scenarios
    assert found.selected == approx([sums["selected", dose] for dose in labels])
    assert found.outcomes == {name: approx([sums[name, dose] for dose in labels]) for name in by_dose}

    [sampled], [weighed] = (
        simulate(rule, scenario, trials=40_000).scenarios,
        exact(GRADES, scenario).scenarios,
    )
    assert sampled.selected == approx(weighed.selected, abs=0.01)
    assert sampled.outcomes["response"] == approx(weighed.outcomes["response"], abs=0.02)


@pytest.mark.parametrize("name", DESIGNS)
def test_sampled_figures_lie_within_their_errors_of_the_exact_ones(name):
    def figures(of):
        headlines = [of.correct, of.overdose_selected, of.overdose_patients, of.early_stop, of.dlts]
        return np.array([*of.selected, *of.patients, *headlines, *(alert.share for alert in of.alerts)])

    sampled = simulate(doserule.parse(DESIGNS[name]), SCENARIOS, trials=20_000).scenarios
    for found, weighed in zip(sampled, exact(DESIGNS[name]).scenarios, strict=True):
        assert (abs(figures(found) - figures(weighed)) <= 4 * figures(found.standard_errors) + 2e-4).all()


@pytest.mark.parametrize("name", [*DESIGNS, "ten doses"])
def test_a_sampled_trial_replayed_through_run_gets_the_same_decisions(name):
    rule = doserule.parse(DESIGNS.get(name, TEN_DOSES))
    labels = rule.program.doses.labels
    truth = {"scenario": ["s"]} | {dose: [0.1 + 0.4 * at / len(labels)] for at, dose in enumerate(labels)}
    for seed in range(3):
        found = simulate(rule, truth, trials=1, seed=seed, courses=True)
        listed = found.tables()["courses"]
        kinds = [kind == "yes" for kind in listed["backfill"]]
        cohorts = list(map(Treated, listed["dose"], listed["n"], listed["dlt"], kinds))
        for index, cohort in enumerate(cohorts):
            if cohort.backfill:
                assert cohort.dose == step_by_run(rule, cohorts[: index - 1]).backfill
            else:
                step = step_by_run(rule, cohorts[:index])
                assert cohort.dose == step.dose and cohort.n in step.sizes
        last, [figures] = step_by_run(rule, cohorts), found.scenarios
        assert last.dose is None
        assert figures.patients == [sum(one.n for one in cohorts if one.dose == dose) for dose in labels]
        assert figures.selected == [isinstance(last.result, tuple) and dose in last.result for dose in labels]
        assert (figures.none, figures.undecided) == (isinstance(last.result, str), last.result is None)


def test_a_simulation_goes_on_from_the_trial_so_far():
    rule, tox = doserule.parse(DESIGNS["up and down"]), {"10": 0.3, "20": 0.5, "40": 0.7}
    sums = expectations(every_trial(rule, (Treated("10", 3, 0),)), tox, known=1)
    found = exact(rule.text, data={"cohort": [1], "dose": [10], "n": [3], "dlt": [0]})
    assert found.enrolled == 3
    assert found.scenarios[1].selected == approx([sums["selected", dose] for dose in tox])
    assert found.scenarios[1].patients == approx([sums["n", dose] for dose in tox])


def test_pending_patients_turn_out_by_the_scenario():
    def after(*outcomes, **method):
        data = {"cohort": [1] * 3, "dose": [20] * 3, "dlt": list(outcomes)}
        rule = doserule.parse(DESIGNS["up and down"])
        return np.array(
            simulate(rule, SCENARIOS, data=data, **method or {"exact": True}).scenarios[0].patients
        )

    mixed = (
        0.64 * after("no", "no", "no") + 0.32 * after("no", "no", "yes") + 0.04 * after("no", "yes", "yes")
    )
    assert after("no", "pending", "pending") == approx(mixed)
    assert after("no", "pending", "pending", trials=20_000) == approx(mixed, abs=0.04)


def test_trials_are_the_same_however_many_are_followed_at_once(monkeypatch):
    def sampled():
        return simulate(doserule.parse(DESIGNS["backfill"]), SCENARIOS, trials=100, courses=True)

    together = sampled()
    monkeypatch.setattr(budget, "TRIALS_AT_ONCE", 70)
    assert (sampled().scenarios, sampled().courses) == (together.scenarios, together.courses)


def test_standard_errors_describe_how_sampled_figures_vary_around_the_exact_ones():
    def figures(of):
        bands = [share for band in of.bands for share in (band.selected, band.patients)]
        return [*of.selected, of.none, *of.patients, of.sample_size, of.dlts, *bands]

    text = DESIGNS["accelerated titration"].replace("max_patients = 8", "max_patients = 16")
    text += "define target = P(0.3 <= tox < 0.4); define overdose = P(tox >= 0.4);"
    truth = {"scenario": ["s"], "10": [0.25], "20": [0.3], "40": [0.4]}
    copies = {
        **{name: cells * 400 for name, cells in truth.items()},
        "scenario": [f"s{i}" for i in range(400)],
    }
    sampled = simulate(doserule.parse(text), copies, trials=500).scenarios
    values = np.array([figures(one) for one in sampled])
    errors = np.mean([figures(one.standard_errors) for one in sampled], axis=0)
    assert errors == approx(values.std(axis=0, ddof=1), rel=0.12)
    assert (abs(values.mean(axis=0) - figures(exact(text, truth).scenarios[0])) < 4 * errors / 20).all()


def test_a_scenario_gives_the_same_trials_whatever_else_is_in_the_file():
    rule = doserule.parse(DESIGNS["model"])
    alone = simulate(rule, {name: values[1:] for name, values in SCENARIOS.items()}, trials=200, seed=7)
    assert alone.scenarios == simulate(rule, SCENARIOS, trials=200, seed=7).scenarios[1:]
    assert alone.scenarios[0].selected != simulate(rule, SCENARIOS, trials=200, seed=8).scenarios[1].selected


def test_size_is_read_at_the_cohorts_dose_on_the_data_before_it_and_the_last_cohort_is_cut():
    text = trial(f"define size = level + sum(n); {UP} {TRIED}", size="size", max_patients=9)
    assert exact(text, NO_DLT).scenarios[0].patients == [1, 3, 5]


def test_the_first_cohorts_size_may_rest_on_the_prior():
    size = "define risk = P(tox > 0.5); define size = if risk > 0.4 then 2 else 5;"
    text = trial(f"model beta(a = 1, b = 1); {size} {UP} {TRIED}", size="size", max_patients=9)
    assert exact(text, NO_DLT).scenarios[0].patients == [2, 2, 5]


def test_an_unknown_size_makes_the_trial_undecided():
    text = trial(f"define size = if sum(n) == 0 then 2 else 2 * sum(dlt) / sum(dlt); {UP} {TRIED}", "size", 4)
    found = exact(text)
    assert stops(found.scenarios[1]) == approx({"unknown_size": 0.49, "max_patients": 0.51})
    assert found.scenarios[1].undecided == approx(0.49)
    assert "divides by zero at 20 mg" in found.undecided_examples[0].cause


def test_a_full_trial_needs_no_next_dose():
    found = exact(trial(f"decision next_dose {{ select lowest n; else none }} {TRIED}", 3, 3))
    assert (stops(found.scenarios[0]), found.scenarios[0].selected) == ({"max_patients": 1}, [1, 0, 0])


def test_an_undecided_next_dose_is_never_hidden_by_the_result():
    found = exact(trial(f"decision next_dose {{ select lowest n; else none }} {TRIED}"))
    assert (found.scenarios[0].undecided, found.scenarios[0].selected) == (1, [0, 0, 0])
    assert "20 mg and 40 mg are tied" in found.undecided_examples[0].cause


def test_a_stopping_rule_that_is_met_by_the_last_cohort_is_the_reason_for_stopping():
    stopping = 'decision next_dose { select lowest dose; require dlt == 0 else none "a DLT"; else none }'
    found = exact(trial(stopping, size=1, max_patients=1)).scenarios[1]
    assert stops(found) == approx({"a DLT": 0.3, "max_patients": 0.7})
    assert (found.selected, found.none) == (approx([0.7, 0, 0]), approx(0.3))


def test_states_are_merged_only_on_what_the_rule_can_see():
    def states(condition):
        return exact(
            trial(f"decision next_dose {{ eligible where {condition}; select lowest dose; else none }}", 1, 3)
        ).states

    assert states("n >= 0") == 1 + 2 + 3 + 4
    assert states("last_dlt >= 0") == 1 + 2 + 4 + 6


def test_each_set_of_patients_and_dlts_is_fitted_once(monkeypatch):
    rule, fitted = doserule.parse(DESIGNS["model"].replace("<= 0.45", "<= 0.9 and last_dlt < 3 + target")), []
    model = type(rule.program.model.settings)
    fit = model.fit

    def counting(self, doses, n, dlt, **more):
        fitted.extend(map(tuple, np.vstack([n, dlt]).T))
        return fit(self, doses, n, dlt, **more)

    monkeypatch.setattr(model, "fit", counting)
    simulate(
        doserule.parse(rule.text.replace("max_patients = 6", "max_patients = 10")), SCENARIOS, exact=True
    )
    assert len(fitted) == len(set(fitted)) > 100


def test_what_only_the_result_reads_is_worked_out_only_where_a_trial_ends(monkeypatch):
    rule = doserule.parse(DESIGNS["model"].replace("P(0.16 <= tox < 0.33)", "mean(tox)"))
    mean, asked = BlrmPosterior.mean, []

    def counting(self):
        asked.append(mean(self))
        return asked[-1]

    ends = {(*path.n, *path.dlt) for path in doserule.paths(rule, cohorts=3).paths if path.stop}
    monkeypatch.setattr(BlrmPosterior, "mean", counting)
    found = simulate(rule, SCENARIOS, exact=True)
    assert sum(one.value.shape[1] for one in asked) == len(ends) < found.states


def test_a_dose_on_a_limit_falls_in_the_band_that_the_rule_gives_it():
    on_limits = {"scenario": ["s"], "10": [0.159], "20": [0.16], "40": [0.33]}
    [found] = exact(DESIGNS["model"], on_limits).scenarios
    assert found.true_bands == [["underdose"], ["target"], ["overdose"]]
    assert [band.selected for band in found.bands] == approx(found.selected)
    assert [band.patients * found.sample_size for band in found.bands] == approx(found.patients)
    closed_above = (
        DESIGNS["model"].replace("0.16 <= tox < 0.33", "0.16 < tox <= 0.33").replace(">= 0.33", "> 0.33")
    )
    assert exact(closed_above, on_limits).scenarios[0].true_bands == [
        ["underdose"],
        ["underdose"],
        ["target"],
    ]


def test_a_decision_that_the_trial_does_not_use_may_need_other_evidence():
    text = f"{DOSES} trial cohorts(start = 10, size = 3, max_patients = 9, result = mtd); {UP} {TRIED}"
    with_rp2d = exact(text + "decision rp2d { select highest efficacy; else none }")
    assert with_rp2d.scenarios == exact(text).scenarios


def test_counts_past_255_do_not_wrap_around():
    text = trial("decision next_dose { select lowest dose; else none }", size=200, max_patients=1000)
    found = exact(text).scenarios[1]
    assert (found.patients, found.dlts) == (approx([1000, 0, 0]), approx(300))


def codes(found):
    return [finding.code for finding in found.findings]


def test_a_start_that_the_prior_rules_out_is_simulated_with_a_finding():
    found = exact(DESIGNS["model"].replace("overdose <= 0.45", "overdose <= 0.1"))
    assert "never-starts" in codes(found) and found.scenarios[0].patients[0] >= 2
    assert "never-starts" not in codes(exact(DESIGNS["model"]))


def test_backfill_may_stand_beside_the_first_cohort():
    text = DESIGNS["backfill"].replace("start = 10", "start = 20").replace(" and n > 0;", ";")
    assert exact(text.replace("max_patients = 9", "max_patients = 3")).scenarios[0].patients == approx(
        [1, 2, 0]
    )


def test_an_undecided_backfill_treats_nobody_and_is_a_finding():
    text = DESIGNS["backfill"].replace("and n > 0;\n          select highest dose", ";select lowest dlt")
    found = exact(text, NO_DLT)
    assert "backfill-undecided" in codes(found) and found.scenarios[0].patients == [4, 2, 3]
    assert "backfill-undecided" not in codes(exact(DESIGNS["backfill"]))


def test_data_that_lacks_an_outcome_is_not_taken_to_have_none_of_it():
    data = {"cohort": [1], "dose": [10], "n": [1], "dlt": [0], "response": [1]}
    with pytest.raises(doserule.DoseRuleError, match="counts `g2`"):
        doserule.paths(doserule.parse(GRADES), data)
