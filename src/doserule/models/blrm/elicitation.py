"""The bivariate normal prior whose quantiles of the DLT rate come nearest to some guesses."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit, ndtr, ndtri

from doserule.core.values import Numbers
from doserule.models.priors import Normal

_SLOPES = np.linspace(-6, 6, 241)
"""Values of log β, in standard deviations. Given one, each dose's logit is normal."""
_WEIGHTS = np.exp(-(_SLOPES**2) / 2) / np.exp(-(_SLOPES**2) / 2).sum()
# Two means, two SDs and the correlation. Past these, a prior is all but improper or all but fixed.
_LOWEST, _HIGHEST = np.array([-15, -4, 0.05, 0.05, -0.95]), np.array([15, 4, 5, 2.5, 0.95])
_PULL_TO_INDEPENDENCE = 0.003
"""Settles the correlation where the guesses leave it open, and is too weak to matter otherwise."""
_LARGEST_LOGIT = 40.0
_DECIMALS = 3


def nearest_prior(log_ratios: Numbers, shares: Numbers, rates: Numbers) -> Normal:
    """Each guess has its log(dose / reference), its quantile's share, and its rate.

    The fit is by least squares on the arcsine of the rate's square root. On the logit scale a guess of
    0.1% would outweigh all the others, and on the plain scale it would count for nothing.
    """

    def misses(settings: Numbers) -> Numbers:
        fitted = _quantiles(settings, log_ratios, shares)
        apart = np.arcsin(np.sqrt(fitted)) - np.arcsin(np.sqrt(rates))
        return np.append(apart, _PULL_TO_INDEPENDENCE * settings[4])

    terms = np.column_stack([np.ones(len(rates)), log_ratios, ndtri(shares)])
    intercept, slope, spread = np.linalg.lstsq(terms, logit(rates))[0]
    starts = ([intercept, np.log(max(slope, 0.1)), spread, sd, 0] for sd in (0.2, 1.0))
    fits = [
        least_squares(misses, np.clip(start, _LOWEST + 0.01, _HIGHEST - 0.01), bounds=(_LOWEST, _HIGHEST))
        for start in starts
    ]
    best = (min(fits, key=lambda fit: fit.cost).x.round(_DECIMALS) + 0.0).tolist()
    return Normal(mean=(best[0], best[1]), sd=(best[2], best[3]), correlation=best[4])


def _quantiles(settings: Numbers, log_ratios: Numbers, shares: Numbers) -> Numbers:
    mean, slope_mean, sd, slope_sd, correlation = settings
    centres = (
        mean + correlation * sd * _SLOPES + np.outer(log_ratios, np.exp(slope_mean + slope_sd * _SLOPES))
    )
    spread = sd * np.sqrt(1 - correlation**2)
    found, step = np.zeros(len(shares)), _LARGEST_LOGIT / 2
    while step > 1e-14:
        below = ndtr((found[:, None] - centres) / spread) @ _WEIGHTS
        found += np.where(below < shares, step, -step)
        step /= 2
    return np.asarray(expit(found))
