import json
from collections import defaultdict

import numpy as np
import pytest
from design_rules import TEN_DOSES, THREE_PLUS_THREE
from helpers import command
from pytest import approx
from scipy import stats
from simulated import DESIGNS, DOSES, SCENARIOS, TRIED, exact

import doserule
from doserule import simulate


def always_at(dose, size, max_patients):
    return doserule.parse(
        f"{DOSES} trial cohorts(start = {dose}, size = {size}, max_patients = {max_patients});"
        f"decision next_dose {{ eligible where dose == {dose}; select lowest dose; else none }} {TRIED}",
        f"{size} at {dose}",
    )


def dlts_by_cohort(design):
    listed, trials = design.tables()["courses"], defaultdict(list)
    for scenario, trial, dlt in zip(listed["scenario"], listed["trial"], listed["dlt"], strict=True):
        trials[scenario, trial].append(dlt)
    return np.array(list(trials.values()))


def test_every_design_treats_the_same_patients():
    rules = [always_at(10, 1, 6), always_at(10, 3, 9), always_at(40, 1, 6)]
    singly, in_threes, higher = map(
        dlts_by_cohort, simulate(rules, SCENARIOS, trials=300, courses=True).designs
    )
    assert (singly.reshape(-1, 2, 3).sum(axis=2) == in_threes[:, :2]).all()
    assert (higher >= singly).all() and (higher > singly).any()


def test_patients_are_independent_within_and_between_trials():
    coin = {"scenario": ["a", "b"], "10": [0.5] * 2, "20": [0.5] * 2, "40": [0.5] * 2}
    dlts = dlts_by_cohort(simulate(always_at(10, 1, 4), coin, trials=10_000, courses=True))
    for other in (dlts[10_000:], np.roll(dlts[:10_000], 1, axis=0)):
        patterns = np.hstack([dlts[:10_000], other]) @ 2 ** np.arange(8)
        assert stats.chisquare(np.bincount(patterns, minlength=256)).pvalue > 0.001


def test_a_design_has_the_same_figures_alone_as_beside_others():
    rules = [doserule.parse(DESIGNS[name], name) for name in ("model", "varying sizes")]
    together = simulate(rules, SCENARIOS, trials=200, seed=4).designs
    assert together == [simulate(rule, SCENARIOS, trials=200, seed=4) for rule in rules]


def test_all_designs_are_judged_by_the_first_ones_bands_or_by_those_given():
    strict = doserule.parse(DESIGNS["model"].replace("0.16", "0.1").replace("0.33", "0.18"), "strict")
    rules = [strict, doserule.parse(DESIGNS["model"], "usual")]
    for design in simulate(rules, SCENARIOS, exact=True).designs:
        assert design.scenarios[0].overdose_selected == approx(sum(design.scenarios[0].selected[1:]))
    for design in simulate(rules, SCENARIOS, exact=True, bands=(0.3, 0.4)).designs:
        assert design.scenarios[0].true_bands == [["underdose"], ["underdose"], ["target"]]


@pytest.mark.parametrize(
    ("tox", "correct"),
    [
        ([0.05, 0.2, 0.3], ["20", "40"]),
        ([0.05, 0.1, 0.5], ["20"]),
        ([0.01, 0.02, 0.03], ["40"]),
        ([0.4, 0.5, 0.6], []),
    ],
)
def test_the_summary_follows_from_the_true_bands(tox, correct):
    labels = ["10", "20", "40"]
    scenario = {"scenario": ["s"]} | {dose: [p] for dose, p in zip(labels, tox, strict=True)}
    [found], is_overdose = exact(DESIGNS["model"], scenario).scenarios, np.array(tox) >= 0.33
    assert found.correct_doses == correct
    assert found.correct == approx(np.isin(labels, correct) @ found.selected if correct else found.none)
    assert found.overdose_selected == approx(is_overdose @ found.selected)
    assert found.overdose_patients == approx(is_overdose @ found.patients)


def test_an_early_stop_is_one_with_no_dose_before_the_trial_is_full():
    text = f"""{DOSES} trial cohorts(start = 10, size = 1, max_patients = 2); admissible where sum(dlt) == 0;
        decision next_dose {{ select lowest dose; else none }}"""
    harsh = exact(text).scenarios[1]
    assert (harsh.early_stop, harsh.none) == approx((0.3, 0.51))


def test_rules_with_other_doses_are_refused_unless_they_are_given_the_first_ones():
    rules = [
        doserule.parse(TEN_DOSES.replace("start = 5", "start = 20"), "a"),
        doserule.parse(THREE_PLUS_THREE, "b"),
    ]
    with pytest.raises(doserule.DoseRuleError, match="--same-doses"):
        simulate(rules, random_scenarios=1, trials=5)
    first, second = simulate(rules, random_scenarios=1, trials=5, same_doses=True).designs
    assert second.doses == first.doses and "start = 20," in second.rule.text
    assert second.rule.meaning == doserule.parse(second.rule.text).digest != rules[1].digest


def test_two_rules_of_one_name_are_refused():
    with pytest.raises(doserule.DoseRuleError, match="two of the rules have this name"):
        simulate([doserule.parse(DESIGNS["model"])] * 2, SCENARIOS, exact=True)


def test_the_command_gives_one_result_for_each_rule(tmp_path):
    files = [tmp_path / f"{name}.rule" for name in ("model", "backfill")]
    for file in files:
        file.write_text(DESIGNS[file.stem])
    arguments = ("simulate", *files, "--random-scenarios", 20, "--exact", "--seed", 3)
    document = json.loads(command(*arguments, "--json").out)
    assert list(document) == ["designs"]
    first, second = document["designs"]
    assert [one["tox"] for one in first["scenarios"]] == [one["tox"] for one in second["scenarios"]]

    correct = [one["correct"] for one in second["scenarios"]]
    spread = second["random_scenarios"]["spreads"][0]
    assert (spread["mean"], spread["median"]) == approx((np.mean(correct), np.median(correct)))
    screen = command(*arguments).out
    assert f"{np.mean(correct):.1%}" in screen and "Scenario:" not in screen
    assert max(map(len, screen.splitlines())) <= 80


def test_borrowed_patients_feed_the_model_of_the_rule_that_borrows_and_are_not_counted():
    between = "between = lognormal(median = [0.125, 0.06], sd = 0.7)"
    text = DESIGNS["model"].replace("sd = [2, 1]))", f"sd = [2, 1]), {between})")
    rules = [doserule.parse(f'group "new" borrows from "old"; {text}', "borrows"), always_at(10, 3, 6)]

    def after(dlts):
        data = {"group": ["old"], "cohort": [1], "dose": [20], "n": [40], "dlt": [dlts]}
        return simulate(rules, SCENARIOS, data=data, exact=True).designs

    (hopeful, plain), (wary, _) = after(1), after(24)
    assert hopeful.scenarios[0].patients[1] > 1 > 10 * wary.scenarios[0].patients[1]
    assert (hopeful.borrowed, plain.borrowed, plain.scenarios[0].patients) == (40, 0, approx([6, 0, 0]))
    assert "sampled model" in doserule.report(hopeful)


def test_a_rule_that_borrows_says_how_many_patients_it_was_given():
    rules = [always_at(10, 3, 6), doserule.load("borrowing")]
    data = {"group": ["earlier"], "dose": [20], "n": [7], "dlt": [1]}
    options = {"random_scenarios": 1, "trials": 5, "same_doses": True}
    given, without = simulate(rules, data=data, **options), simulate(rules, **options)
    assert "borrowing.rule borrows 7 patients" in doserule.report(given)
    assert "0 patients" not in doserule.report(given) and "borrow nothing" not in doserule.report(given)
    for result in (without, doserule.paths(rules[1], cohorts=1), doserule.prior(rules[1])):
        assert "these figures borrow nothing" in doserule.report(result)


@pytest.mark.parametrize(("method", "tolerance"), [({"exact": True}, 1e-12), ({"trials": 40_000}, 0.01)])
def test_a_pending_patient_has_only_the_risk_that_is_left_of_the_window(method, tolerance):
    timed = f"""{DOSES} model crm(skeleton = [0.1, 0.2, 0.3], sd = 1, window = 20);
        trial cohorts(start = 10, size = 1, max_patients = 5); define estimate = mean(tox);
        decision next_dose {{ select lowest estimate; else none }} {TRIED}"""
    data = {"cohort": [1, 1, 2, 2, 2], "dose": [10, 10, 20, 20, 20], "dlt": [0] * 5}
    data["followup"] = [20, 19, 15, 10, 0]
    scenario = {"scenario": ["s"], "10": [0.5], "20": [0.8], "40": [1]}
    found = simulate([always_at(10, 1, 5), doserule.parse(timed, "timed")], scenario, data=data, **method)
    for design in found.designs:
        expected = [0.025 / 0.525, 0.2 / 0.4 + 0.4 / 0.6 + 0.8, 0]
        assert design.scenarios[0].dlts_by_dose == approx(expected, abs=tolerance)
    assert "timed has a time-to-event model" in doserule.report(found)
