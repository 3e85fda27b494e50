"""Estimates from posterior draws, with their Monte Carlo error.

To first order, each estimate errs as the mean of an influence series does, so that series gives its
effective sample size and its correlation with other estimates. The errors are those of Vehtari et al.
(2021), section 4, as R's posterior package reports them.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from doserule.core.quantities import Statistic
from doserule.core.values import Numbers, Values
from doserule.inference.diagnostics import SHORTEST_CHAIN, HalfChains, dose_groups, varies

_BATCHES = 4000
_MOST_BLOCKS = 200
_DOMINANT = 0.15
"""One block's share of a series' spread, past which its mean is a matter of a few draws in the tail."""
_ONE_SIGMA = np.array([[0.1586553], [0.8413447]])


class DrawEstimate(NamedTuple):
    """Each has the shape (doses,), with NaN for none, but for `sketch`."""

    value: Numbers
    mcse: Numbers
    ess: Numbers
    rhat: Numbers
    """Of the influence series. Infinite where chains are stuck at different values."""
    sketch: Numbers
    """(doses, blocks): how much each block of consecutive draws adds to the error, in units of `mcse`.

    Resample the blocks, and let z be how often each was taken, less 1. With one z for all estimates from
    the same draws, `value + mcse * (sketch @ z)` follows their joint sampling error.
    """


class _Influence(NamedTuple):
    value: Numbers
    series: Values
    mcse: Callable[[Numbers, Numbers], Numbers]
    """From the series' variance and effective sample size."""
    slope: Callable[[Numbers], Numbers] | None = None
    """For a series with no bound: how far the value moves with its mean, over a fall of a given size."""


def estimate(
    statistic: Statistic,
    values: Values,
    chains: tuple[int, ...],
    share: float = 0.5,
    *,
    batched: bool = False,
) -> DrawEstimate:
    """Summarise `values` of shape (doses, draws): chains of the given lengths, one after another.

    The values are true or false for "p". `share` is the probability below a "quantile". `batched` finds
    the ESS of long chains from the means of a few draws at a time, which is faster, but not R's figure.
    """
    batch = max(1, min(sum(chains) // _BATCHES, min(chains) // 100)) if batched else 1
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        groups = [
            _estimate(_influence(statistic, group, share), chains, batch)
            for group in dose_groups(values, batch)
        ]
    return DrawEstimate(*map(np.concatenate, zip(*groups, strict=True)))


def _estimate(influence: _Influence, chains: tuple[int, ...], batch: int) -> DrawEstimate:
    series, draws = influence.series, sum(chains)
    # Blocks must outlast the autocorrelation, yet be many enough to show a correlation.
    blocks = min(draws, 4 * isqrt(draws), _MOST_BLOCKS)
    edges = np.arange(blocks + 1) * draws // blocks
    sums, sizes = _sums(series, edges[:-1]), np.diff(edges)
    mean = sums.sum(axis=1) / draws
    variance = mean * (1 - mean) if series.dtype == bool else series.var(axis=1)
    known = np.isfinite(influence.value)
    measured = known & np.isfinite(variance)
    moving = measured & varies(variance, mean)
    mcse = ess = disagreement = np.full(len(series), np.nan)
    if max(chains) >= SHORTEST_CHAIN:
        ess, disagreement = _ess_and_rhat(series, chains, batch, variance)
        # A series may move only at the middle draws that splitting drops: those are isolated events.
        ess = np.nan_to_num(ess, nan=draws)
        mcse = np.where(moving, influence.mcse(variance, ess), 0.0)
    deviations = (sums - mean[:, None] * sizes) / draws
    sketch = _unit_sketch(deviations, series[:, 0] < mean, variance / draws)
    if influence.slope and (dominated := ((sketch**2).max(axis=1) > _DOMINANT) & (mcse > 0)).any():
        exact = _tail_sketch(sums, sizes) * (influence.slope(deviations.max(axis=1)) / mcse)[:, None]
        # Where draws go together for longer than a block, the blocks understate the error.
        dominated &= np.linalg.norm(exact, axis=1) > 0.8
        sketch[dominated] = exact[dominated]
    return DrawEstimate(
        np.where(known, influence.value, np.nan),
        np.where(measured, mcse, np.nan),
        np.where(moving, ess, np.nan),
        np.where(known, disagreement, np.nan),
        np.where(moving[:, None], sketch, 0.0),
    )


def _sums(series: Values, starts: Values) -> Values:
    return np.add.reduceat(series, starts, axis=1, dtype=np.int32 if series.dtype == bool else float)


def _ess_and_rhat(
    series: Values, chains: tuple[int, ...], batch: int, variance: Numbers
) -> tuple[Numbers, Numbers]:
    if batch == 1:
        halves = HalfChains(series, chains)
        return halves.ess(), halves.rhat()
    starts = [
        np.arange(start, end - batch + 1, batch) for start, end in pairwise(accumulate(chains, initial=0))
    ]
    edges = np.concatenate([*starts, [sum(chains)]])
    means = _sums(series, edges[:-1]) / np.diff(edges)
    halves, shrinkage = HalfChains(means, tuple(map(len, starts))), means.var(axis=1) / variance
    share_between_chains = (1 - halves.rhat() ** -2) * shrinkage
    return halves.ess() / shrinkage, np.maximum(0, 1 - share_between_chains) ** -0.5


def _tail_sketch(sums: Numbers, sizes: Values) -> Numbers:
    """Exactly what resampling does to the mean. Without its largest block it falls only to that of the
    rest, where an error of a fixed size would pass far below anything that the draws allow."""
    above_usual = sums - np.median(sums / sizes, axis=1, keepdims=True) * sizes
    return np.asarray((above_usual - above_usual.mean(axis=1, keepdims=True)) / sizes.sum())


def _unit_sketch(deviations: Numbers, starts_low: Values, independent_variance: Numbers) -> Numbers:
    # Blocks of a periodic series can agree exactly. Its error must still be drawn, in some direction.
    level = ~varies((deviations**2).sum(axis=1), np.sqrt(independent_variance))
    ramp = np.where(starts_low[:, None], -1, 1) * np.linspace(-1, 1, deviations.shape[1])
    sketch = np.where(level[:, None], ramp, deviations)
    return np.asarray(sketch / np.linalg.norm(sketch, axis=1, keepdims=True))


def _influence(statistic: Statistic, values: Values, share: float) -> _Influence:
    if statistic in ("median", "quantile"):
        return _quantile(values, 0.5 if statistic == "median" else share)
    draws = values.shape[1]

    def of_mean(variance: Numbers, ess: Numbers) -> Numbers:
        return np.asarray(np.sqrt(variance * draws / (draws - 1) / ess))

    if statistic == "p":
        return _Influence(np.array([np.count_nonzero(row) for row in values]) / draws, values, of_mean)
    mean = values.mean(axis=1)
    if statistic == "mean":
        return _Influence(mean, values, of_mean, np.ones_like)
    squares = (values - mean[:, None]) ** 2
    squares[~varies(squares.mean(axis=1), mean) & np.isfinite(mean)] = 0
    moment = squares.mean(axis=1)
    sd = np.sqrt(moment * draws / (draws - 1))
    return _Influence(
        sd,
        squares,
        # The delta method, from the error of the second moment to that of its root.
        lambda variance, ess: np.sqrt(variance / ess / moment) / 2,
        lambda fall: sd / moment / (1 + np.sqrt(np.maximum(0, 1 - fall / moment))),
    )


def _quantile(values: Numbers, share: float) -> _Influence:
    """Hyndman and Fan's type 7, which is R's default."""
    ordered = np.sort(values, axis=1)
    doses, draws = values.shape
    position = share * (draws - 1)
    below, above = ordered[:, int(position)], ordered[:, min(int(position) + 1, draws - 1)]
    finite = np.isfinite(ordered[:, [0, -1]]).all(axis=1)
    value = np.where(finite, below + position % 1 * (above - below), np.nan)
    # No draw exceeds the largest, but the share that reaches it is still uncertain.
    edge = np.where(value < ordered[:, -1], value, np.nextafter(value, -np.inf))

    def mcse(_variance: Numbers, ess: Numbers) -> Numbers:
        from scipy.special import betaincinv

        low, high = betaincinv(ess * share + 1, ess * (1 - share) + 1, _ONE_SIGMA) * draws
        ranks = np.clip([np.floor(low), np.ceil(high)], 1, draws).astype(np.intp)
        lower, upper = ordered[np.arange(doses), ranks - 1]
        return np.asarray((upper - lower) / 2)

    return _Influence(value, values > edge[:, None], mcse)
