"""Quantiles of `tox`, found from any model's CDF."""

import numpy as np

from doserule.core.models import Estimate, Posterior
from doserule.core.values import Numbers

_EDGE = 27.0
"""Logits beyond this are within 2e-12 of a probability of 0 or 1."""
_CDF_ACCURACIES = (5e-8, 1e-9, 3e-11, 1e-12)
_WANTED = 1e-7
_MARGINS = np.array([1e-11, 1e-9, _WANTED, 4e-7])


def quantiles(posterior: Posterior, share: float, shape: tuple[int, ...]) -> Estimate:
    """The `tox` below which this share of the posterior lies, as (doses, data sets)."""
    if not 0 < share < 1:
        return Estimate(np.full(shape, float(share >= 1)), np.zeros(shape))
    value, error = np.zeros(shape), np.ones(shape)
    # Where the CDF is flat, a small error in it moves the quantile far, so it is asked for again, finer.
    for accuracy in _CDF_ACCURACIES:
        pending = error.max(axis=0) > _WANTED
        for _ in range(2):
            if not pending.any():
                break
            root = _root(posterior, share, shape)
            bound = _bound(posterior, share, root, np.where(pending, accuracy, 1.0))
            value, error = np.where(pending, root, value), np.where(pending, bound, error)
            pending = error.max(axis=0) > _WANTED
    return Estimate(value, error)


def _tox(logit: Numbers) -> Numbers:
    return 1 / (1 + np.exp(-logit))


def _root(posterior: Posterior, share: float, shape: tuple[int, ...]) -> Numbers:
    low, high = np.full(shape, -_EDGE), np.full(shape, _EDGE)
    for _ in range(42):
        middle = (low + high) / 2
        below = posterior.cdf(_tox(middle)[None], np.ones(shape[1])).value[0] < share
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return _tox((low + high) / 2)


def _bound(posterior: Posterior, share: float, root: Numbers, accuracy: Numbers) -> Numbers:
    """The smallest margin at which the CDF, for all its error, lies on both sides of the share."""
    margins = _MARGINS[:, None, None]
    tox = np.concatenate([root - margins, root + margins])
    inside = (tox > 0) & (tox < 1)
    value, error = posterior.cdf(np.where(inside, tox, root), accuracy)
    count = len(margins)
    sides = ~inside | np.concatenate([(value + error <= share)[:count], (value - error >= share)[count:]])
    bound: Numbers = np.where(sides[:count] & sides[count:], margins, 1.0).min(axis=0)
    return bound
