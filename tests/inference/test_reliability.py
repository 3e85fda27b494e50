"""Draws that cannot be relied on make a decision provisional, and sound ones do not."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import expit

import doserule

RULE = doserule.parse(
    "doses 10, 20, 40; define overdose = P(tox >= 0.33);"
    "admissible where overdose <= 0.25; select highest dose; else none"
)


def sound(chains=4, draws=1000, correlation=0.0, seed=0):
    """(chains, draws, doses) of a one-parameter curve, far from the cutoff: 20 is right."""
    noise = np.random.default_rng(seed).normal(size=(chains, draws))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return expit(0.3 * lfilter([1], [1, -correlation], noise)[..., None] + [-3, -2, 1])


def faults(draws, rule=RULE):
    trace = rule.run(draws=draws)
    messages = [finding.message for finding in trace.findings if finding.code == "unreliable-draws"]
    assert trace.decisions[0].doses == ["20"]
    assert trace.decisions[0].stability == ("unstable" if messages else "stable")
    return " ".join(messages)


def changed(draws, where, value):
    draws[where] = value
    return draws


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (np.tile([0.05, 0.1, 0.7], (4000, 1)), "never move"),
        (np.tile([0.0, 0.0, 1.0], (4000, 1)), "never move"),
        (changed(sound(chains=30), 6, sound()[0, 0]), "never move in chain 7"),
        (changed(sound(), (..., 1), 0.1), "never move at 20"),
        (sound(1, 99), "fewer than 100 draws: 99"),
        (sound(4, 500, 0.98), "independent ones, under 100"),
        (sound(1, 40).repeat(100, axis=1), "independent ones, under 100"),
        (sound().swapaxes(0, 1), "none of the 1,000 chains has 6 draws"),
        (sound()[[0, 1, 2, 0]], "copies"),
        (np.tile(sound(1)[0].round(2), (2, 1)), "copies"),
        (np.tile(sound(1, 7)[0], (500, 1)), "copies"),
        (np.vstack([sound(1)[0], sound(1)[0, 800:]]), "copies"),
        (np.random.default_rng(1).choice(sound(1, 300)[0], 4000), "copies"),
        (np.random.default_rng(1).permutation(np.tile(sound(1)[0], (2, 1))), "copies"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_draws_that_say_less_than_they_seem_to_make_the_decision_provisional(draws, words):
    assert words in faults(draws)


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([2, 3, 4, 15]), st.sampled_from([500, 5000]), st.booleans())
def test_rounding_and_rejected_moves_are_not_taken_for_copies(seed, decimals, length, rejects):
    draws = sound(4, length, 0.5, seed).round(decimals)
    assert not faults(draws.repeat(3, axis=1) if rejects else draws)


def test_independent_draws_from_a_grid_are_sound():
    grid = expit(np.linspace(-1, 1, 201)[:, None] + [-3, -2, 1])
    assert not faults(np.random.default_rng(0).choice(grid, 4000))


def test_a_dose_of_no_drug_may_have_no_toxicity_in_every_draw():
    assert not faults(changed(sound(), (..., 0), 0))


@pytest.mark.parametrize(("divergent", "stability"), [(0, "stable"), (10, "stable"), (11, "unstable")])
def test_more_than_one_percent_of_divergent_draws_is_too_many(divergent, stability):
    tox = sound(1)[0]
    draws = {"divergent__": 1 * (np.arange(1000) < divergent), 10: tox[:, 0], 20: tox[:, 1], 40: tox[:, 2]}
    trace = RULE.run(draws=draws)
    assert trace.decisions[0].stability == stability
    assert ("divergent-transitions" in [finding.code for finding in trace.findings]) == (divergent > 0)


def test_a_stuck_variable_unsettles_only_the_decisions_that_read_it():
    rule = doserule.parse(
        "doses 10, 20, 40; define overdose = P(tox >= 0.33); define works = P(eff > 0.1);"
        "decision safe { admissible where overdose <= 0.25; select highest dose; else none }"
        "decision useful { eligible where safe and works > 0.5; select all; else none }"
    )
    trace = rule.run(draws={"tox": sound(), "eff": np.full((4, 1000, 3), 0.4)})
    assert [decision.stability for decision in trace.decisions] == ["stable", "unstable"]


@pytest.mark.parametrize(
    ("sizes", "stability"),
    [
        ({"draws": 99}, "unstable"),
        ({"draws": 4000, "ess": 60}, "unstable"),
        ({"draws": 4000, "ess": 100}, "stable"),
    ],
)
def test_a_summary_of_too_few_effective_draws_is_relied_on_no_more_than_they_are(sizes, stability):
    summary = {"dose": [10, 20, 40], "overdose": [0, 0.01, 0.9]}
    trace = RULE.run(summary=summary | {name: [size] * 3 for name, size in sizes.items()})
    assert trace.decisions[0].stability == stability
    assert doserule.verify(trace).ok
