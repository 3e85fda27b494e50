"""A simulation's quantiles, which come from polynomials between the columns of a shared grid."""

import numpy as np

from doserule.models.blrm.model import Blrm
from doserule.trial.doses import Doses


def test_a_quantile_lies_within_its_error_however_small_that_is():
    model = Blrm(reference=60, prior=[{"mean": [-1.1, 0], "sd": [2, 1]}])
    doses, random = Doses(("10", "20", "35", "60", "120")), np.random.default_rng(3)
    n = 3 * random.poisson(random.choice([1, 4, 10], 40), (5, 40))
    counts = n.astype(float), random.binomial(n, np.sort(random.random(n.shape) ** 2, axis=0)).astype(float)
    value, error = model.fit(doses, *counts, shared_grid=True).direct_quantiles([0.75])
    assert error.max() <= 1e-6
    below, slack = model.fit(doses, *counts).cdf(
        np.vstack([value - error, value + error]), np.full(40, 1e-11)
    )
    assert (below[0] - slack[0] <= 0.75).all()
    assert (below[1] + slack[1] >= 0.75).all()
