"""Estimates from posterior draws, with their Monte Carlo error.

To first order, each estimate errs as the mean of an influence series does, so that series gives its
effective sample size and its correlation with other estimates. The errors are those of Vehtari et al.
(2021), section 4, as R's posterior package reports them.
"""

from collections.abc import Callable
from math import isqrt
from typing import NamedTuple

import numpy as np

from doserule.core.quantities import Statistic
from doserule.core.values import Numbers, Values
from doserule.inference.diagnostics import SHORTEST_CHAIN, HalfChains, dose_groups, rhat, varies

__all__ = ["DrawEstimate", "estimate", "rhat"]

_MOST_BLOCKS = 1000
_ONE_SIGMA = (0.1586553, 0.8413447)


class DrawEstimate(NamedTuple):
    """Each has the shape (doses,), with NaN for none, but for `sketch`."""

    value: Numbers
    mcse: Numbers
    ess: Numbers
    rhat: Numbers
    """Infinite where chains are stuck at different values."""
    sketch: Numbers
    """(doses, blocks), in rows of unit length, or of zeros where the draws show no error.

    With one standard normal z for all estimates from the same draws, `value + mcse * (sketch @ z)`
    follows their joint sampling error.
    """


class _Influence(NamedTuple):
    value: Numbers
    series: Values
    mcse: Callable[[Numbers, Numbers], Numbers]
    """From the series' variance and effective sample size."""


def estimate(
    statistic: Statistic, values: Values, chains: tuple[int, ...], share: float = 0.5
) -> DrawEstimate:
    """Summarise `values` of shape (doses, draws): chains of the given lengths, one after another.

    The values are true or false for "p". `share` is the probability below a "quantile".
    """
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        groups = [_estimate(statistic, group, chains, share) for group in dose_groups(values)]
    return DrawEstimate(*map(np.concatenate, zip(*groups, strict=True)))


def _estimate(statistic: Statistic, values: Values, chains: tuple[int, ...], share: float) -> DrawEstimate:
    draws = values.shape[1]
    influence = _influence(statistic, values, share)
    known = np.isfinite(values).all(axis=1) & np.isfinite(influence.value)
    variance, sketch = _variance_and_sketch(influence.series)
    measured = known & np.isfinite(variance)
    moving = measured & (variance > 0)
    if max(chains) < SHORTEST_CHAIN:
        mcse = ess = disagreement = np.full(len(values), np.nan)
    else:
        halves = HalfChains(influence.series, chains)
        # A series may move only at the middle draws that splitting drops: those are isolated events.
        ess = np.nan_to_num(halves.ess(), nan=draws)
        mcse = np.where(moving, influence.mcse(variance, ess), 0.0)
        disagreement = halves.rhat() if statistic == "p" else np.fmax(halves.rhat(), rhat(values, chains))
    return DrawEstimate(
        np.where(known, influence.value, np.nan),
        np.where(measured, mcse, np.nan),
        np.where(moving, ess, np.nan),
        np.where(known, disagreement, np.nan),
        np.where(moving[:, None], sketch, 0.0),
    )


def _influence(statistic: Statistic, values: Values, share: float) -> _Influence:
    if statistic in ("median", "quantile"):
        return _quantile(values, 0.5 if statistic == "median" else share)
    draws = values.shape[1]
    mean = values.mean(axis=1)
    if statistic != "sd":
        return _Influence(mean, values, lambda variance, ess: np.sqrt(variance * draws / (draws - 1) / ess))
    squares = (values - mean[:, None]) ** 2
    squares[~varies(squares.mean(axis=1), mean)] = 0
    moment = squares.mean(axis=1)
    sd = np.sqrt(moment * draws / (draws - 1))
    # The delta method, from the error of the second moment to that of its root.
    return _Influence(sd, squares, lambda variance, ess: np.sqrt(variance / ess / moment) / 2)


def _quantile(values: Numbers, share: float) -> _Influence:
    """Hyndman and Fan's type 7, which is R's default."""
    ordered = np.sort(values, axis=1)
    doses, draws = values.shape
    position = share * (draws - 1)
    below, above = ordered[:, int(position)], ordered[:, min(int(position) + 1, draws - 1)]
    value = below + position % 1 * (above - below)
    # No draw exceeds the largest, but the share that reaches it is still uncertain.
    edge = np.where(value < ordered[:, -1], value, np.nextafter(value, -np.inf))

    def mcse(_variance: Numbers, ess: Numbers) -> Numbers:
        low, high = _beta_one_sigma(ess * share + 1, ess * (1 - share) + 1) * draws
        ranks = np.clip([np.floor(low), np.ceil(high)], 1, draws).astype(np.intp)
        lower, upper = ordered[np.arange(doses), ranks - 1]
        return np.asarray((upper - lower) / 2)

    return _Influence(value, values > edge[:, None], mcse)


def _beta_one_sigma(a: Numbers, b: Numbers) -> Numbers:
    """The 16% and 84% points of each beta(a, b), by quadrature: scipy takes too long to import.

    For a and b of at least 1, the logit has a smooth density within a few spreads of its mode.
    """
    a, b = a[:, None], b[:, None]
    spread = np.sqrt(1 / a + 1 / b)
    steps, width = np.linspace(-10, 10, 1001, retstep=True)
    logits = np.log(a / b) + spread * steps
    log_density = a * logits - (a + b) * np.log1p(np.exp(logits))
    mass = np.exp(log_density - log_density.max(axis=1, keepdims=True)).cumsum(axis=1)
    found = np.array([np.interp(_ONE_SIGMA, row / row[-1], steps + width / 2) for row in mass])
    return np.asarray(a / (a + b * np.exp(-spread * found))).T


def _variance_and_sketch(series: Values) -> tuple[Numbers, Numbers]:
    """The variance (zero for a constant), and the centred means of consecutive blocks, at unit length."""
    draws = series.shape[1]
    mean = series.mean(axis=1)
    centred = series - mean[:, None]
    variance = np.einsum("dn,dn->d", centred, centred) / draws
    # Blocks must outlast the autocorrelation, yet be many enough to show a correlation.
    blocks = min(draws, 4 * isqrt(draws), _MOST_BLOCKS)
    edges = np.arange(blocks + 1) * draws // blocks
    sketch = np.add.reduceat(centred, edges[:-1], axis=1) / np.diff(edges)
    sketch -= sketch.mean(axis=1, keepdims=True)
    # Blocks of a periodic series can agree exactly. Its error must still be drawn, in some direction.
    level = ~varies(sketch.var(axis=1), np.sqrt(variance))
    sketch[level] = np.where(centred[level, :1] < 0, -1, 1) * np.linspace(-1, 1, blocks)
    sketch /= np.linalg.norm(sketch, axis=1, keepdims=True)
    return variance * varies(variance, mean), sketch
