from itertools import accumulate

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from doserule.inference.diagnostics import mixing
from doserule.inference.draw_estimates import estimate

STATISTICS = ["p", "mean", "sd", "median", "quantile"]


def autoregressive(rows, draws, correlation, seed=0):
    """Stationary standard normal chains."""
    noise = np.random.default_rng(seed).normal(size=(rows, draws))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)


def portable(draws, correlation):
    """One dose's draws from Park and Miller's generator, which R reproduces exactly."""
    modulus = 2**31 - 1
    noise = [pow(16807, step + 1, modulus) / modulus - 0.5 for step in range(draws)]
    return np.array([list(accumulate(noise, lambda last, new: correlation * last + new))])


def rhat(draws, chains):
    return mixing(draws, chains).rhat


def summarise(statistic, draws, chains):
    return estimate(statistic, draws > 0.2 if statistic == "p" else draws, chains, 0.9)


# Value, MCSE and ESS from R's posterior 1.4.0.
FROM_R = {
    ((500,) * 4, 0.8): {
        "p": (0.3475, 0.02835846632, 282.0895819),
        "mean": (0.008634877747, 0.03254700027, 210.2800589),
        "sd": (0.4719652381, 0.01286668741, 517.1689293),
        "median": (0.006101321492, 0.03802032269, 273.5240897),
        "quantile": (0.6342360232, 0.03715005801, 408.3881972),
    },
    ((1001,), 0.3): {
        "p": (0.2877122877, 0.01771021774, 654.0337181),
        "mean": (-0.002447832077, 0.01297902384, 522.6788663),
        "sd": (0.2967286634, 0.005069353466, 898.4426547),
        "median": (0.003414562937, 0.01928270165, 621.5962466),
        "quantile": (0.4027820547, 0.01605068766, 821.8510326),
    },
    ((41,) * 3, -0.5): {
        "p": (0.3089430894, 0.02937189672, 249.5017495),
        "mean": (0.002146423936, 0.02039643379, 249.5017495),
        "sd": (0.3221744068, 0.01776655717, 99.64116778),
        "median": (0.01901191638, 0.04314772681, 222.3489389),
        "quantile": (0.405081357, 0.03308720649, 172.4425482),
    },
}


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(("chains", "correlation"), FROM_R)
def test_estimates_agree_with_r(statistic, chains, correlation):
    found = summarise(statistic, portable(sum(chains), correlation), chains)
    expected = FROM_R[chains, correlation][statistic]
    assert (found.value[0], found.mcse[0], found.ess[0]) == pytest.approx(expected, rel=1e-5)


# In a half-chain of odd length, ArviZ may read one more pair of lags than R, which we follow.
EVEN_HALVES = st.integers(100, 700).filter(lambda length: length // 2 % 2 == 0)


@given(st.integers(2, 5), EVEN_HALVES, st.floats(0, 0.95), st.integers(0, 1000))
def test_errors_agree_with_arviz(count, length, correlation, seed):
    draws = autoregressive(count, length, correlation, seed)
    flat, chains = draws.reshape(1, -1), (length,) * count
    mean, probability = estimate("mean", flat, chains), estimate("p", flat > 0, chains)
    assert mean.mcse[0] == pytest.approx(arviz.mcse(draws, method="mean"), rel=1e-4)
    assert probability.ess[0] == pytest.approx(arviz.ess(1.0 * (draws > 0), method="mean"), rel=1e-4)
    assert probability.rhat[0] == pytest.approx(arviz.rhat(1.0 * (draws > 0), method="split"))
    assert estimate("sd", flat, chains).ess[0] == pytest.approx(arviz.ess(draws, method="sd"), rel=1e-4)


@given(st.integers(2, 5), EVEN_HALVES, st.floats(0, 0.95), st.integers(0, 1000), st.sampled_from([1, 12]))
def test_rank_normalised_rhat_and_bulk_ess_agree_with_arviz(count, length, correlation, seed, decimals):
    draws = np.exp(autoregressive(count, length // 2 * 2, correlation, seed)).round(decimals)
    found = mixing(draws.reshape(1, -1), (draws.shape[1],) * count)
    assert found.rhat[0] == pytest.approx(arviz.rhat(draws, method="rank"))
    assert found.bulk_ess[0] == pytest.approx(arviz.ess(draws, method="bulk"), rel=1e-4)


@pytest.mark.parametrize("length", [1000, 100_000])
def test_a_heavy_tail_does_not_hide_chains_that_disagree(length):
    draws = np.random.default_rng(0).standard_cauchy((2, 4, length))
    draws[1, 0] += 3
    agreeing, shifted = rhat(draws.reshape(2, -1), (length,) * 4)
    assert agreeing < 1.01 and shifted > 1.05


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("correlation", [0, 0.9])
def test_batches_give_long_chains_about_the_same_errors(statistic, correlation):
    chains = (5003,) * 8
    draws = autoregressive(12 * 8, 5003, correlation).reshape(12, -1)
    draws[0, :5003] += 1
    values = draws > 0.2 if statistic == "p" else draws
    plain, batched = (estimate(statistic, values, chains, 0.9, batched=flag) for flag in (False, True))
    assert batched.value.tolist() == plain.value.tolist()
    assert batched.mcse[1:] == pytest.approx(plain.mcse[1:], rel=0.15)
    assert batched.mcse[0] > 0.85 * plain.mcse[0], "a chain that disagrees must show no less"
    assert batched.rhat == pytest.approx(plain.rhat, abs=0.005)


@pytest.mark.parametrize("share", [0.025, 0.5, 0.975])
@pytest.mark.parametrize("correlation", [0, 0.9, 0.99])
def test_a_quantile_agrees_with_arviz_even_from_few_effective_draws(share, correlation):
    draws = autoregressive(2, 200, correlation)
    found = estimate("quantile", draws.reshape(1, -1), (200, 200), share)
    assert found.mcse[0] == pytest.approx(arviz.mcse(draws, method="quantile", prob=share))


@pytest.mark.parametrize("length", [4096, 8192, 8197, 30_000, 140_001])
def test_slow_and_fast_doses_each_get_all_the_lags_that_they_need(length):
    draws = np.array([autoregressive(2, length, correlation) for correlation in (0, 0.9995, 0.9, 0.5)])
    draws[3, 0] += 1
    found = estimate("mean", draws.reshape(4, -1), (length, length))
    assert found.ess == pytest.approx(arviz.ess(draws, method="mean"), rel=1e-4)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("chains", [(4000,), (1000,) * 4, (2999, 700, 300, 1)])
def test_mcse_is_the_spread_over_repeated_fits(statistic, chains):
    fits = np.hstack([autoregressive(400, length, 0.8, seed) for seed, length in enumerate(chains)])
    found = summarise(statistic, fits, chains)
    assert found.mcse.mean() == pytest.approx(found.value.std(), rel=0.12)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.floats(0, 1), st.integers(0, 1000))
def test_every_draw_counts_whatever_the_chains(lengths, share, seed):
    chains = tuple(lengths)
    draws = autoregressive(2, sum(chains), 0.5, seed).round(1)
    assert estimate("p", draws > 0, chains).value == pytest.approx((draws > 0).mean(axis=1))
    assert estimate("quantile", draws, chains, share).value == pytest.approx(np.quantile(draws, share, 1))
    for statistic in STATISTICS:
        found = summarise(statistic, draws, chains)
        assert np.isfinite(found.mcse).tolist() == [max(chains) >= 6] * 2
        if statistic not in ("mean", "sd"):
            assert np.linalg.norm(found.sketch[found.mcse > 0], axis=1) == pytest.approx(1)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("constant", [0.0, 0.1, 0.7, 1e9 / 3])
def test_a_constant_has_no_error_and_no_ess(statistic, constant):
    found = summarise(statistic, np.full((1, 999), constant), (333,) * 3)
    assert found.mcse[0] == 0
    assert np.isnan([found.ess, found.rhat]).all()
    assert not found.sketch.any()


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("chains", [(1,), (5,), (1,) * 40])
def test_too_short_chains_leave_the_error_unknown_even_for_a_constant(statistic, chains):
    draws = np.vstack([np.zeros(sum(chains)), np.arange(sum(chains))])
    found = summarise(statistic, draws, chains)
    assert np.isnan([found.mcse, found.ess, found.rhat, rhat(draws, chains)]).all()


@pytest.mark.parametrize("chains", [(1000,), (500, 500), (250,) * 4, (500, 300, 200), (10_000,) * 2])
def test_a_probability_from_stuck_chains_is_not_precise(chains):
    found = estimate("p", np.arange(sum(chains))[None] < sum(chains) / 2, chains)
    assert found.mcse[0] > 0.2
    assert found.rhat[0] == np.inf


def test_chains_stuck_at_different_values_disagree():
    assert rhat(np.repeat([[0.1, 0.3]], 500, axis=1), (500, 500))[0] > 1e6


def test_rhat_sees_a_shift_a_drift_and_a_difference_in_spread():
    sound = autoregressive(1, 4000, 0.3)[0]
    first = np.arange(4000) < 1000
    drift = np.tile(np.linspace(0, 2, 1000), 4)
    found = rhat(np.array([sound, sound + first, sound + drift, sound * (1 + 2 * first)]), (1000,) * 4)
    assert found[0] < 1.01
    assert (found[1:] > 1.05).all()


def test_an_event_only_in_the_middle_of_an_odd_chain_has_an_error():
    found = estimate("p", np.arange(101)[None] == 50, (101,))
    assert found.mcse[0] == pytest.approx(1 / 101)


def test_a_median_that_barely_reaches_the_largest_value_is_uncertain():
    draws = np.random.default_rng(0).permutation(np.arange(1000) < 503).astype(float)[None]
    found = estimate("median", draws, (1000,))
    assert (found.value[0], found.mcse[0]) == (1, 0.5)


@pytest.mark.parametrize("statistic", STATISTICS[1:])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_non_finite_draw_makes_only_its_own_dose_unknown(statistic, bad):
    draws = autoregressive(2, 200, 0.5)
    draws[0, 7] = bad
    found, alone = estimate(statistic, draws, (200,)), estimate(statistic, draws[1:], (200,))
    assert np.isnan([*np.array(found[:4])[:, 0], rhat(draws, (200,))[0]]).all()
    assert not found.sketch[0].any()
    assert np.array(found[:4])[:, 1:] == pytest.approx(np.array(alone[:4]), rel=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1e-40, 0), (1e40, 0), (1, 1e6)])
def test_ess_does_not_depend_on_units(scale, shift):
    draws = autoregressive(1, 2000, 0.9)
    plain, moved = (estimate("mean", values, (2000,)) for values in (draws, draws * scale + shift))
    assert moved.ess == pytest.approx(plain.ess, rel=1e-5)


def test_estimating_leaves_the_draws_as_they_were():
    draws = autoregressive(2, 100, 0.5)
    for statistic in STATISTICS:
        summarise(statistic, draws, (100,))
    assert np.array_equal(draws, autoregressive(2, 100, 0.5))


def test_sketches_show_how_estimates_err_together_over_repeated_fits():
    fits = autoregressive(1500, 8000, 0.8)
    found = [summarise(statistic, fits, (8000,)) for statistic in STATISTICS]
    found.append(estimate("p", (fits > -1) & (fits < 0), (8000,)))
    sketches = np.array([each.sketch for each in found])
    sketched = np.einsum("afb,cfb->ac", sketches, sketches) / len(fits)
    assert sketched == pytest.approx(np.corrcoef([each.value for each in found]), abs=0.12)


def test_a_periodic_event_and_its_complement_err_in_opposite_directions():
    event = np.arange(64) % 2 == 0
    first, second = estimate("p", np.array([event, ~event]), (64,)).sketch
    assert first @ second == pytest.approx(-1)
