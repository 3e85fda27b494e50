import pytest
from helpers import EXAMPLES, command, underlined
from simulated import DESIGNS, DOSES, SCENARIOS, TRIED, UP, exact

import doserule
from doserule.simulation import budget, paths, simulate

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
