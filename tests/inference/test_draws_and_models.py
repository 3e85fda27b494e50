"""A user's draws beside the rule's own models."""

import numpy as np
import pytest
from scipy.stats import beta, norm

import doserule

DATA = {"dose": [10, 20], "n": [6, 6], "dlt": [0, 2], "response": [1, 4]}
POSTERIORS = {"tox": beta([1, 3], [7, 5]), "eff": beta([2, 5], [6, 3])}
MODELS = {
    "tox": "model beta(a = 1, b = 1);",
    "eff": "model eff = beta(a = 1, b = 1, events = response);",
}


def codes(trace):
    return [finding.code for finding in trace.findings]


@pytest.mark.parametrize(("drawn", "fitted"), [("tox", "eff"), ("eff", "tox")])
def test_a_joint_event_takes_one_variable_from_the_draws_and_fits_the_other(drawn, fitted):
    rule = doserule.parse(
        f"doses 10, 20; {MODELS[fitted]} define good = P(eff > 0.3 and tox < 0.33);"
        f"define alone = mean({fitted}); eligible where alone > 0; select highest good; else none"
    )
    draws = {drawn: POSTERIORS[drawn].rvs((8000, 2), random_state=1)}
    trace = rule.run(draws=draws, data=DATA, ignore=["response"] if drawn == "eff" else [])
    truth = POSTERIORS["eff"].sf(0.3) * POSTERIORS["tox"].cdf(0.33)
    for row, expected in zip(trace.table, truth, strict=True):
        assert row.values["good"] == pytest.approx(expected, abs=4 * row.mcse["good"])
    origins = {column.name: column.origin for column in trace.columns}
    assert (origins["good"], origins["alone"]) == ("draws", "model")


@pytest.mark.parametrize(("scale", "agrees"), [(1, True), (0.8, False)])
def test_the_draws_of_a_named_model_are_used_and_checked_against_it(scale, agrees):
    rule = doserule.parse(
        f"doses 10, 20; {MODELS['tox']} {MODELS['eff']} define good = P(eff > 0.3 and tox < 0.33);"
        "select highest good; else none"
    )
    trace = rule.run(draws={"eff": scale * POSTERIORS["eff"].rvs((8000, 2), random_state=2)}, data=DATA)
    assert ("draws-differ-from-model" not in codes(trace)) == agrees


@pytest.mark.parametrize(("mean", "agrees"), [(-2, True), (-1.7, False)])
def test_draws_are_checked_against_a_sampled_model(mean, agrees):
    drug = "blrm(reference = 1, prior = normal(mean = [-2, 0], sd = [1, 0.5]))"
    rule = doserule.parse(
        f"doses a = 0.5, 1 with b = 0.5, 1; model combination(a = {drug}, b = {drug},"
        "interaction = linear(mean = 0, sd = 0.5)); define overdose = P(tox >= 0.33);"
        "admissible where overdose <= 0.9; select lowest overdose; else none"
    )
    normal = norm.rvs(size=(5, 20_000), random_state=3)
    draws = {}
    for a, b in ((0.5, 0.5), (0.5, 1), (1, 0.5), (1, 1)):
        odds_a = np.exp(mean + normal[0]) * a ** np.exp(0.5 * normal[1])
        odds_b = np.exp(-2 + normal[2]) * b ** np.exp(0.5 * normal[3])
        odds = ((1 + odds_a) * (1 + odds_b) - 1) * np.exp(0.5 * normal[4] * a * b)
        draws[f"{a}+{b}"] = odds / (1 + odds)
    trace = rule.run(draws=draws, data={"a": [1], "b": [1], "n": [0], "dlt": [0]})
    assert ("draws-differ-from-model" not in codes(trace)) == agrees
    assert trace.decisions[0].stability == ("stable" if agrees else "unstable")
