import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from doserule.simulation.random_scenarios import random_curves
from doserule.trial.doses import Doses, Drug


def by_rejection(doses, target, random):
    """The published algorithm, word for word."""
    mtd = random.integers(doses)
    ceiling = target + (1 - target) * random.beta(max(doses - 1 - mtd, 0.5), 1)
    while True:
        curves = np.sort(random.uniform(0, ceiling, (300, doses)))
        for curve in curves[abs(curves - target).argmin(axis=1) == mtd]:
            return curve


def test_the_curves_have_the_distribution_of_the_published_algorithm():
    random = np.random.default_rng(5)
    theirs = np.array([by_rejection(3, 0.25, random) for _ in range(2000)])
    ours = random_curves(Doses(("1", "2", "3")), 0.25, 2000, seed=1)
    for figure in (lambda c: c, np.diff, lambda c: abs(c - 0.25).min(axis=1, keepdims=True)):
        assert stats.ks_2samp(figure(ours), figure(theirs)).pvalue.min() > 0.002
    assert stats.chisquare(np.bincount(abs(ours - 0.25).argmin(axis=1))).pvalue > 0.002


@settings(max_examples=25)
@given(st.lists(st.integers(1, 10), min_size=1, max_size=3), st.floats(0.01, 0.99), st.integers(0, 99))
def test_a_higher_dose_is_never_less_toxic(levels, target, seed):
    doses = Doses.combining([Drug(f"d{at}", tuple(range(1, count + 1))) for at, count in enumerate(levels)])
    curves = random_curves(doses, target, 4, seed)
    higher, lower = np.nonzero(doses.above)
    assert (curves[:, higher] >= curves[:, lower]).all()
    assert ((curves >= 0) & (curves <= 1)).all()
    assert (random_curves(doses, target, 2, seed) == curves[:2]).all()
