import re

import numpy as np
import pytest
from design_rules import TEN_DOSES, THREE_PLUS_THREE
from helpers import EXAMPLES, command, underlined
from simulated import DESIGNS, DOSES, SCENARIOS, TRIED, UP, exact

import doserule
from doserule import paths, simulate
from doserule.simulation import budget

TRIAL = f"{DOSES} trial cohorts(start = 10, size = 3, max_patients = 9);"
SIZED = f"{TRIAL.replace('size = 3', 'size = size')} {UP} {TRIED}"
SAFE = f"admissible where overdose <= 0.25; {UP}"


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (
            f"{TRIAL} {TRIED}",
            "trial cohorts(start = 10, size = 3, max_patients = 9)",
            "no decision named `next_dose`",
        ),
        (f"{TRIAL} {SAFE}", "overdose", "has to be supplied"),
        (f"{TRIAL} define overdose = P(tox > 0.3); {SAFE}", "P(tox > 0.3)", "no `model` with a prior"),
        (
            f"{TRIAL} model blrm(reference = 20); define overdose = P(tox > 0.3); {SAFE}",
            "P(tox > 0.3)",
            "prior",
        ),
        (
            f"{TRIAL} model beta(a = 1, b = 1); define overdose = P(eff > 0.3); {SAFE}",
            "P(eff > 0.3)",
            "draws",
        ),
        (f"{TRIAL} decision next_dose {{ select lowest n; ties all; else none }}", "all", "a set of doses"),
        (f"{SIZED} define size = planned;", "planned", "has to be supplied"),
        (
            f"{SIZED} define size = 3 - sum(n);",
            "size",
            "is 0 for a cohort at 20 mg, after DLTs in 0/3 at 10 mg",
        ),
        (
            f"{TRIAL} model eff = beta(a = 1, b = 1, events = response); define rate = mean(eff);"
            "decision next_dose { select highest rate; ties lowest dose; else none }",
            "mean(eff)",
            "fitted to `response`",
        ),
        (f"{SIZED} define size = 2.5;", "size", "is 2.5 for a cohort at 10 mg"),
        (f"{SIZED} define size = n at current;", "size", "no trial can start"),
    ],
)
def test_a_rule_that_cannot_be_simulated_is_told_why(text, place, words):
    with pytest.raises(doserule.DoseRuleError) as refused:
        exact(text)
    [problem] = refused.value.problems
    assert words in problem.message
    assert underlined(problem).rstrip(";").endswith(place)


def test_a_rule_without_a_trial_is_told_what_to_add():
    with pytest.raises(doserule.DoseRuleError, match=r"trial cohorts\(start = 10, size"):
        paths(doserule.parse(f"{DOSES} {UP}"))


def test_a_size_that_no_trial_can_meet_does_no_harm():
    no_dlt = {"scenario": ["none"], "10": [0], "20": [0], "40": [0]}
    assert exact(f"{SIZED} define size = 0.1 * 30 - sum(dlt) / 2;", no_dlt).scenarios[0].patients == [3, 3, 3]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either"),
        ({"trials": 10, "exact": True}, "either"),
        ({"trials": 0}, "whole number from 1"),
        ({"trials": 2.5}, "whole number from 1"),
        ({"trials": budget.TRIALS + 1}, "10,000,000"),
        ({"trials": 10, "seed": -1}, "`seed`"),
        ({"trials": 10, "seed": None}, "`seed`"),
        ({"trials": 10, "executor": 4}, "Executor"),
        ({"trials": float("nan")}, "whole number from 1"),
        ({"trials": True}, "whole number from 1"),
        ({"trials": 10, "bands": (16, 33)}, "between 0 and 1"),
        ({"trials": 10, "bands": (0.3, 0.2)}, "between 0 and 1"),
        ({"trials": 10, "bands": 0.3}, "two limits"),
        ({"trials": 10, "random_scenarios": 5}, "either `scenarios`"),
        ({"trials": 10, "sheet": "a"}, "--sheet says how to read data"),
        ({"exact": True, "courses": True}, "no trials to list"),
        ({"trials": budget.LISTED_TRIALS, "courses": True}, "can be listed"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(doserule.DoseRuleError, match=words):
        simulate(doserule.parse(DESIGNS["model"]), SCENARIOS, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--trials --exact is required"),
        (["--exact", "--seed", "1"], "no --seed"),
        (["--exact", "--jobs", "0"], "`jobs`"),
        (["--exact", "--bands", "0.3"], "LOW,HIGH"),
        (["--trials", "5", "--trials", "6"], "twice"),
        (["--exact", "--html", EXAMPLES / "no such folder" / "a.html"], "cannot write"),
    ],
)
def test_bad_usage_is_refused(options, words):
    done = command("simulate", "full-protocol", "--scenarios", EXAMPLES / "scenarios.csv", *options)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


@pytest.mark.parametrize("limit", ["EXACT_STATES", "HELD_AT_ONCE", "STATE_BYTES"])
def test_an_exact_calculation_stops_at_its_limit_and_points_to_sampling(limit, monkeypatch):
    monkeypatch.setattr(budget, limit, 30)
    rule = doserule.parse(DESIGNS["up and down"])
    with pytest.raises(doserule.DoseRuleError, match=r"(?s)by patient \d of 7.*--trials"):
        simulate(rule, SCENARIOS, exact=True)
    assert simulate(rule, SCENARIOS, trials=1).trials == 1


@pytest.mark.parametrize(("size", "max_patients"), [(3, 60), (1, 30)])
def test_too_large_a_design_is_refused_from_its_growth(size, max_patients):
    text = TEN_DOSES.replace("size = 3, max_patients = 30", f"size = {size}, max_patients = {max_patients}")
    with pytest.raises(doserule.DoseRuleError, match=r"(?s)growing towards.*--trials") as refused:
        exact(text, EXAMPLES / "scenarios.csv")
    assert int(re.search(r"it has ([0-9,]+) states", str(refused.value))[1].replace(",", "")) < 40_000


def test_where_each_state_needs_its_own_draws_the_growth_of_a_few_hundred_is_enough():
    text = """doses 10, 20, 40, 60, 80 mg; model beta(a = 1, b = 3); model raw = beta(a = 1, b = 2);
        trial cohorts(start = 10, size = 3, max_patients = 90); define gain = P(raw < tox);
        decision next_dose { select lowest n + gain; ties lowest dose; else none }"""
    with pytest.raises(doserule.DoseRuleError, match=r"it has \d{1,3} states so far"):
        doserule.simulate(doserule.parse(text), random_scenarios=1, exact=True)


def test_a_design_that_stops_growing_is_not_refused_however_many_patients_it_allows():
    text = THREE_PLUS_THREE.replace("max_patients = 36", "max_patients = 900")
    text = text.replace("10, 20, 40, 60, 80, 120", ", ".join(map(str, range(10, 130, 10))))
    assert doserule.simulate(doserule.parse(text), random_scenarios=1, exact=True).states > 20_000


def test_a_rule_that_stops_every_trial_long_before_it_is_full_is_not_refused_for_its_growth():
    text = TEN_DOSES.replace("max_patients = 30", "max_patients = 90")
    text = text.replace("stop when", 'stop when sum(n) >= 33 "enough"; stop when')
    assert exact(text, EXAMPLES / "scenarios.csv").states > 20_000


def test_a_whole_number_may_be_written_with_a_point():
    assert simulate(doserule.parse(DESIGNS["model"]), SCENARIOS, trials=20.0, seed=np.int64(2)).trials == 20


def test_exact_is_refused_sooner_where_each_state_needs_its_own_draws(monkeypatch):
    monkeypatch.setattr("doserule.simulation.budget.EXACT_STATES_WITH_OWN_DRAWS", 5)
    text = """doses 10, 20, 40 mg; model beta(a = 1, b = 1); model raw = beta(a = 1, b = 2);
        trial cohorts(start = 10, size = 2, max_patients = 6, result = next_dose); define gain = {};
        decision next_dose {{ select highest gain; ties lowest dose; else none }}"""
    assert exact(text.format("P(raw < 0.5 and tox < 0.3)")).states > 5
    with pytest.raises(doserule.DoseRuleError, match="more than 5 states"):
        exact(text.format("P(raw < tox)"))
