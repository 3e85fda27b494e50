"""The BLRM's direct calculation: its accuracy, its error estimates and its two kinds of grid."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from blrm_reference import Reference
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from doserule.core.errors import DoseRuleError
from doserule.core.intervals import Interval
from doserule.core.quantities import Quantity
from doserule.inference.direct import calculate
from doserule.models.blrm.model import Blrm
from doserule.trial.doses import Doses

TARGET, OVERDOSE = Quantity("p", (Interval(0.16, 0.33),)), Quantity("p", (Interval(0.33, 1),))
MEAN, SD, MEDIAN = Quantity("mean"), Quantity("sd"), Quantity("median")
AMOUNTS = [10, 20, 40, 60, 80, 120]
WIDE = [0.001, 0.1, 1, 100]


def normal(mean, sd, correlation=0.0, weight=1.0):
    return {"mean": mean, "sd": sd, "correlation": correlation, "weight": weight}


USUAL = [normal([-1.1, 0], [2, 1])]
ROBUST = [normal([-2.5, 0.3], [0.5, 0.3], -0.3, weight=0.8), normal([0, 0], [2, 1], weight=0.2)]


def posterior(prior, reference, amounts, n, dlt, quantities, **options):
    n, dlt = (np.array(counts, float).reshape(len(amounts), -1) for counts in (n, dlt))
    doses = Doses(tuple(map(str, amounts)))
    return calculate(Blrm(reference=reference, prior=prior), doses, n, dlt, quantities, **options)


def assert_within_their_errors(*trial, share=0.9):
    *own, (quantile, margin) = posterior(
        *trial, [TARGET, OVERDOSE, MEAN, SD, Quantity("quantile", share=share)]
    )
    shared = posterior(*trial, [TARGET, OVERDOSE, MEAN, SD], shared_grid=True)
    cuts = np.hstack([0 * quantile + [0.16, 0.33], quantile - margin, quantile + margin]).T.clip(0, 1)
    below, mean, sd = Reference(*trial).summary(cuts, pivot=own[2].value[:, 0])
    for (value, error), truth in zip(
        own + shared, 2 * [below[1] - below[0], 1 - below[1], mean, sd], strict=True
    ):
        # The allowance is the reference's own tolerance.
        assert (np.abs(value[:, 0] - truth) <= error[:, 0] + 1e-10).all()
        assert error.max() <= 1e-6
    assert (below[2] <= share + 1e-10).all()
    assert (below[3] >= share - 1e-10).all()


@st.composite
def trials(draw):
    sds = st.sampled_from([0.15, 0.5, 1, 2])
    parts = st.builds(
        normal,
        st.tuples(st.floats(-4, 3), st.floats(-1.5, 1.5)),
        st.tuples(sds.map(lambda sd: 2 * sd), sds),
        st.floats(-0.95, 0.95),
    )
    prior = draw(st.lists(parts, min_size=1, max_size=2))
    amounts = draw(st.sampled_from([WIDE, [10, 20, 40, 60], [100, 150, 200]]))
    n = [draw(st.sampled_from([3, 0, 1, 12, 60, 250])) for _ in amounts]
    dlt = [draw(st.integers(0, patients)) for patients in n]
    return (
        [{**part, "weight": 1 / len(prior)} for part in prior],
        draw(st.sampled_from(amounts)),
        amounts,
        n,
        dlt,
    )


@settings(max_examples=10)
@given(trials(), st.sampled_from([0.025, 0.5, 0.9]))
def test_random_trials_agree_with_an_independent_integrator(trial, share):
    assert_within_their_errors(*trial, share=share)


HARD = {
    "no DLT in 1,000, vague prior": ([normal([0, 0], [10, 3])], 1, WIDE, [0, 1000, 0, 0], [0, 0, 0, 0]),
    "all DLTs in 1,000": (USUAL, 1, WIDE, [500, 500, 0, 0], [500, 500, 0, 0]),
    "1,000 at one dose, far from the reference": (USUAL, 100, WIDE, [1000, 0, 0, 0], [200, 0, 0, 0]),
    "tight prior in conflict": ([normal([-3, 0], [0.1, 0.1], 0.99)], 1, WIDE, [0, 0, 300, 0], [0, 0, 290, 0]),
    "two modes in log β": ([normal([1, -6], [0.3, 0.8])], 40, [10, 40], [60, 0], [0, 0]),
    "a narrow second mode": ([normal([2, -12], [0.1, 0.5])], 40, [10, 40], [304, 0], [15, 0]),
    "a cut on a steep flank": (
        [normal([-4.571755, -1.263113], [0.298945, 3.787399], -0.99)],
        *(1, [1, 9.19, 51.1, 54.9], [8, 10, 0, 42], [8, 10, 0, 42]),
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_trials_agree_with_an_independent_integrator(name):
    assert_within_their_errors(*HARD[name])


def test_a_cut_that_grazes_a_correlated_prior_is_not_missed():
    prior, log_ratio = normal([0, 0], [2, 3], -0.9999), np.log(2)
    # Along the prior's ridge, the logit at twice the reference dose is lowest here.
    log_beta = np.log(2 / 3 / log_ratio)
    cut = -2 / 3 * (log_beta - 1)
    z = np.linspace(-8, 8, 200_001)
    limits = (cut - np.exp(3 * z) * log_ratio + 0.9999 * 2 * z) / (2 * np.sqrt(1 - 0.9999**2))
    truth = np.average(stats.norm.cdf(limits), weights=stats.norm.pdf(z))
    (found,) = posterior([prior], 1, [2], [0], [0], [Quantity("p", (Interval(0, special.expit(cut)),))])
    assert found.value.item() == pytest.approx(truth, abs=found.error.item())


def test_the_real_trial_has_its_known_posterior():
    amounts, n, dlt = [1, 2.5, 5, 10, 20, 25, 250], [3, 4, 5, 4, 0, 2, 0], [0, 0, 0, 0, 0, 2, 0]
    prior, overdose = [normal([2.15, 0.52], [0.84, 0.8], 0.2)], Quantity("p", (Interval(0.35, 1),))
    (found,) = posterior(prior, 250, amounts, n, dlt, [overdose])
    known = [0.000006, 0.000087, 0.001201, 0.021431, 0.221530, 0.371965, 0.999883]
    assert found.value[:, 0] == pytest.approx(known, abs=1e-6)


def test_what_cannot_be_calculated_accurately_is_refused(monkeypatch):
    monkeypatch.setattr("doserule.models.blrm.own_grid._MOST_CELLS", 20_000)
    for quantity in (OVERDOSE, MEAN, SD):
        with pytest.raises(DoseRuleError, match=r"cannot calculate .* to within 0\.000001"):
            posterior([normal([0, 0], [100, 100])], 60, AMOUNTS, [3, 3, 0, 0, 0, 0], [0] * 6, [quantity])


@pytest.mark.parametrize("shared_grid", [False, True])
def test_noise_never_ranks_doses(shared_grid):
    n = [30, 30, 0, 0, 0, 0]
    target, overdose = posterior(USUAL, 60, AMOUNTS, n, n, [TARGET, OVERDOSE], shared_grid=shared_grid)
    assert set(target.value.flat) == {0}
    assert set(overdose.value.flat) == {1}
    assert (target.error > 0).all()
    # With no data and a prior centred on one half, half and twice the reference dose mirror each other.
    mirrored = [Quantity("p", (Interval(0.4, 0.6),)), SD]
    for found in posterior(
        [normal([0, 0], [2, 1])], 20, [10, 40], [0, 0], [0, 0], mirrored, shared_grid=shared_grid
    ):
        assert found.value[0] == found.value[1]
    flat = [normal([-1, -25], [2, 0.5])]
    for found in posterior(flat, 60, AMOUNTS, n, [0] * 6, [MEAN, MEDIAN], shared_grid=shared_grid):
        assert len(set(found.value.flat)) == 1


def batch(size):
    random = np.random.default_rng(1)
    n = 3 * random.poisson(random.choice([0.3, 1.5, 4, 30], size), (len(AMOUNTS), size))
    return n, random.binomial(n, np.sort(random.random(n.shape) ** 3, axis=0))


@pytest.mark.parametrize("prior", [USUAL, ROBUST])
def test_simulation_and_a_single_run_get_the_same_values_and_the_same_zeros(prior):
    trial = (prior, 60, AMOUNTS, *batch(60), [TARGET, OVERDOSE, MEAN])
    for own, shared in zip(posterior(*trial), posterior(*trial, shared_grid=True), strict=True):
        assert (np.abs(own.value - shared.value) <= own.error + shared.error).all()
        assert ((own.value == 0) == (shared.value == 0)).all()
        assert ((own.value == 1) == (shared.value == 1)).all()


@pytest.mark.parametrize("prior", [USUAL, ROBUST, [normal([2.15, 0.52], [0.84, 0.8], -0.7)]])
def test_simulation_and_a_single_run_get_the_same_quantiles_even_far_out(prior):
    shares = [Quantity("quantile", share=share) for share in (0.001, 0.5, 0.975)]
    trial = (prior, 60, AMOUNTS, *batch(24), shares)
    for own, shared in zip(posterior(*trial), posterior(*trial, shared_grid=True), strict=True):
        assert (np.abs(own.value - shared.value) <= own.error + shared.error).all()


def test_a_result_does_not_depend_on_the_rest_of_its_batch_or_on_threads():
    n, dlt = batch(16)

    def values(part):
        found = posterior(
            USUAL, 60, AMOUNTS, n[:, part], dlt[:, part], [TARGET, SD, MEDIAN], shared_grid=True
        )
        return np.array([estimate.value for estimate in found])

    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(values, range(16))), axis=2)
    assert alone == pytest.approx(values(slice(None)), abs=1e-12, rel=0)


def test_a_batch_of_any_size_keeps_each_result_in_its_place():
    copies = np.arange(9000) % 2
    n, dlt = np.array([[3, 3, 0, 0, 0, 0], [3, 3, 6, 0, 0, 0]]).T, np.array([[0] * 6, [0, 1, 2, 0, 0, 0]]).T
    (pair,), (many,), (empty,) = (
        posterior(USUAL, 60, AMOUNTS, n[:, part], dlt[:, part], [OVERDOSE], shared_grid=True)
        for part in ([0, 1], copies, [])
    )
    assert np.abs(many.value - pair.value[:, copies]).max() < 1e-12
    assert empty.value.shape == (6, 0)
