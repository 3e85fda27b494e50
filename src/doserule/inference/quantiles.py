"""Quantiles of `tox`, found from any model's CDF."""

import numpy as np

from doserule.core.values import Numbers
from doserule.models.interface import QUANTILE_ACCURACY, Estimate, Posterior

_EDGE = 27.0
"""Logits beyond this are within 2e-12 of a probability of 0 or 1."""
_MARGINS = np.array([1e-10, 1e-8, QUANTILE_ACCURACY])[:, None, None]
_FIRST_ACCURACY, _BEST_ACCURACY = 5e-8, 1e-13


def quantiles(posterior: Posterior, share: float, shape: tuple[int, ...]) -> Estimate:
    """The `tox` below which this share of the posterior lies, as (doses, data sets)."""
    logit, error = np.full(shape, -1.0), np.ones(shape)
    accuracy = np.full(shape[1], _FIRST_ACCURACY)
    # Checking a root may refine the CDF, which moves the root. So it is sought again until it holds.
    for _ in range(8):
        pending = (error > _MARGINS[-1]).any(axis=0)
        if not pending.any():
            break
        logit = np.where(pending, _root(posterior, share, logit), logit)
        bound, rise = _bound(posterior, share, _tox(logit), np.where(pending, accuracy, 1.0))
        error = np.where(pending, bound, error)
        # Where the CDF is flat, a small error in it moves the quantile far.
        needed = np.where(error > _MARGINS[-1], rise / 4, 1.0).min(axis=0)
        accuracy = np.maximum(np.clip(needed, accuracy / 100, accuracy), _BEST_ACCURACY)
    return Estimate(_tox(logit), error)


def _tox(logit: Numbers) -> Numbers:
    tox: Numbers = 1 / (1 + np.exp(-logit))
    return tox


def _root(posterior: Posterior, share: float, logit: Numbers) -> Numbers:
    """The secant method on the logits of `tox` and of its CDF, which bisects when it strays or is slow."""
    low, high = np.full_like(logit, -_EDGE), np.full_like(logit, _EDGE)
    as_it_is = np.ones(logit.shape[1])
    last, last_miss, older_step = logit, np.zeros_like(logit), high - low
    searching = np.ones(logit.shape, bool)
    for attempt in range(120):
        below = posterior.cdf(_tox(logit)[None], as_it_is).value[0]
        low, high = np.where(below < share, logit, low), np.where(below < share, high, logit)
        with np.errstate(all="ignore"):
            miss = np.log(below / (1 - below) * (1 - share) / share)
            step = -miss * (logit - last) / (miss - last_miss) if attempt else -np.clip(miss, -1, 1)
            sound = (low <= logit + step) & (logit + step <= high) & (np.abs(step) < older_step / 2)
            sound &= np.isfinite(last_miss)
        step = np.where(sound, step, (low + high) / 2 - logit)
        searching &= np.abs(_tox(logit + step) - _tox(logit)) > 1e-12
        if not searching.any():
            break
        older_step = np.abs(logit - last) if attempt > 1 else older_step
        last, last_miss, logit = logit, miss, np.where(searching, logit + step, logit)
    return logit


def _bound(posterior: Posterior, share: float, root: Numbers, accuracy: Numbers) -> tuple[Numbers, Numbers]:
    """The smallest margin that surely holds the quantile, or 1; and the CDF's rise across the widest."""
    tox = np.concatenate([root - _MARGINS[::-1], root + _MARGINS])
    inside = (tox > 0) & (tox < 1)
    value, error = posterior.cdf(np.where(inside, tox, root), accuracy)
    value, error = np.where(inside, value, tox >= 1), error * inside
    count = len(_MARGINS)
    holds = (value + error <= share)[count - 1 :: -1] & (value - error >= share)[count:]
    return np.where(holds, _MARGINS, 1.0).min(axis=0), value[-1] - value[0]
