"""Split-chain effective sample size and rank-normalised R-hat.

The method is that of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian Analysis 16(2),
sections 3 and 4. Where chains differ in length, each half-chain weighs as much as it has draws, which for
equal lengths is the published formula.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from doserule.core.numbers import TOLERANCE
from doserule.core.values import Numbers, Values

SHORTEST_CHAIN = 6
"""Each half needs three draws to show any autocorrelation."""

_FIRST_LAGS = 2048
_WIDENING = 16
_DRAWS_AT_ONCE = 2**16
_MOST_RANKED = 50_000
"""Ranking takes a sort, and evenly spaced draws show how well longer chains agree."""


def dose_groups(values: Values, batch: int = 1) -> Iterator[Values]:
    """A few doses at a time, so that working copies stay small beside the draws themselves."""
    step = max(1, _DRAWS_AT_ONCE * batch // values.shape[1])
    for first in range(0, len(values), step):
        yield np.ascontiguousarray(values[first : first + step])


def varies(variance: Numbers, mean: Numbers) -> Values:
    """Whether there is more spread than the rounding of a constant's mean leaves behind."""
    return np.sqrt(variance) > TOLERANCE * np.abs(mean)


class HalfChains:
    """Series of shape (doses, draws), cut in the middle of each chain so that a drift shows as disagreement.

    At least one chain must reach SHORTEST_CHAIN. An odd chain's middle draw is in neither half.
    """

    def __init__(self, series: Values, chains: tuple[int, ...]) -> None:
        self._centred = list(_halves(series, chains))
        means = [halves.mean(axis=2) for halves in self._centred]
        for halves, mean in zip(self._centred, means, strict=True):
            halves -= mean[..., None]
        lengths = np.concatenate([np.full(halves.shape[1], halves.shape[2]) for halves in self._centred])
        self._draws, self._longest, count = int(lengths.sum()), int(lengths.max()), len(lengths)

        half_means, weights = np.hstack(means), lengths / self._draws
        centre = half_means @ weights
        between = (half_means - centre[:, None]) ** 2 @ weights * count / (count - 1)
        squares = np.sum([np.einsum("dhn,dhn->d", halves, halves) for halves in self._centred], axis=0)
        within = squares / (self._draws - count)
        total = squares / self._draws + between
        self._within = np.where(varies(within, centre), within, 0.0)
        self._total = np.where(varies(total, centre), total, np.nan)

    def rhat(self) -> Numbers:
        """NaN for a constant; infinite where the halves differ and none of them moves."""
        with np.errstate(divide="ignore"):
            return np.sqrt(self._total / self._within)

    def ess(self) -> Numbers:
        """NaN for a constant."""
        time = np.full(len(self._total), np.nan)
        doses = np.flatnonzero(np.isfinite(self._total))
        lags = _FIRST_LAGS
        # Geyer's sequence mostly ends early, so later lags are found only for doses where it has not.
        while len(doses):
            lags = min(lags, self._longest)
            time[doses], ended = _autocorrelation_time(self._autocorrelations(doses, lags))
            doses = doses[~ended & (lags < self._longest)]
            lags *= _WIDENING
        bounded: Numbers = np.maximum(time, 1 / np.log10(self._draws))
        return self._draws / bounded

    def _autocorrelations(self, doses: Values, lags: int) -> Numbers:
        rows = slice(None) if len(doses) == len(self._total) else doses
        total = self._total[rows, None]
        products = np.zeros((len(doses), lags))
        for halves in self._centred:
            reach = min(lags, halves.shape[2])
            products[:, :reach] += _lagged_products(halves[rows], total**-0.5, reach)
        correlations: Numbers = 1 - self._within[rows, None] / total + products / self._draws
        correlations[:, 0] = 1
        return correlations


class Mixing(NamedTuple):
    """Per dose. NaN for a constant, a non-finite draw, or chains too short to tell."""

    rhat: Numbers
    """The larger of those of the draws and of their distances from the median, both rank-normalised."""
    bulk_ess: Numbers


def mixing(values: Numbers, chains: tuple[int, ...]) -> Mixing:
    """From values of (doses, draws). Past `_MOST_RANKED` draws, the ESS is that of the draws kept."""
    if max(chains) < SHORTEST_CHAIN:
        return Mixing(*np.full((2, len(values)), np.nan))
    kept, chains = _ranked_draws(chains)
    rhats, sizes = [], []
    with np.errstate(invalid="ignore"):
        for group in dose_groups(values[:, kept]):
            bulk = HalfChains(_normal_scores(group), chains)
            distances = np.abs(group - np.median(group, axis=1, keepdims=True))
            rhats.append(np.fmax(bulk.rhat(), HalfChains(_normal_scores(distances), chains).rhat()))
            sizes.append(bulk.ess())
    finite = np.isfinite(values).all(axis=1)
    return Mixing(*np.where(finite, [np.concatenate(rhats), np.concatenate(sizes)], np.nan))


def _ranked_draws(chains: tuple[int, ...]) -> tuple[Values, tuple[int, ...]]:
    """The positions of the draws to rank, and the lengths of the chains that they make."""
    step = max(1, min(-(-sum(chains) // _MOST_RANKED), max(chains) // 1000))
    starts = np.cumsum((0, *chains[:-1]))
    kept = [np.arange(start, start + length, step) for start, length in zip(starts, chains, strict=True)]
    return np.concatenate(kept), tuple(map(len, kept))


def _normal_scores(values: Numbers) -> Numbers:
    """Each draw's rank within its dose, as a normal quantile. Equal draws share their mean rank."""
    quantiles, scores = _quantiles_of_half_ranks(values.shape[1]), np.empty(values.shape)
    for row, scored in zip(values, scores, strict=True):
        _, distinct, counts = np.unique(row, return_inverse=True, return_counts=True)
        scored[:] = quantiles[2 * counts.cumsum() - counts - 1][distinct]
    return scores


@lru_cache(maxsize=4)
def _quantiles_of_half_ranks(draws: int) -> Numbers:
    """For the ranks 1, 1.5, 2, …, with Blom's offset. scipy would take longer to import."""
    shares = (np.arange(2, draws + 1) / 2 - 3 / 8) / (draws + 1 / 4)
    lower = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))
    return np.concatenate([lower, [0.0], -lower[::-1]])


def _halves(series: Values, chains: tuple[int, ...]) -> Iterator[Numbers]:
    """A fresh array of (doses, halves, draws) for each run of equally long chains."""
    start = 0
    for length, run in groupby(chains):
        stop, half = start + length * len(list(run)), length // 2
        if half:
            whole = series[:, start:stop].reshape(len(series), -1, length)
            yield np.concatenate([whole[..., :half], whole[..., -half:]], axis=1, dtype=np.float64)
        start = stop


def _lagged_products(halves: Numbers, scale: Numbers, lags: int) -> Values:
    """Per dose, the sum over halves of x[i] x[i + lag] for each lag below `lags`, with x = halves × scale.

    Draws that close lie in the same block or in neighbouring ones, so short transforms suffice. One
    plain transform would take longer than reading a million draws does. At unit scale, single precision
    keeps about six digits of an autocorrelation.
    """
    doses, count, draws = halves.shape
    size = 1 << (lags - 1).bit_length()
    whole, rest = divmod(draws, size)
    # numpy's transform is fastest on input that is padded already, and stays single only if it is scaled.
    blocks = np.zeros((doses, count, whole + (rest > 0), 2 * size), np.float32)
    scale = scale.reshape(doses, 1, 1, 1)
    leading = halves[..., : whole * size].reshape(doses, count, whole, size)
    np.multiply(leading, scale, out=blocks[:, :, :whole, :size])
    np.multiply(halves[:, :, None, whole * size :], scale, out=blocks[:, :, whole:, :rest])
    spectra = np.fft.rfft(blocks, norm="ortho").swapaxes(2, 3)
    power = np.vecdot(spectra, spectra).sum(axis=1)
    neighbours = np.vecdot(spectra[..., :-1], spectra[..., 1:]).sum(axis=1)
    neighbours[:, 1::2] *= -1  # A delay of half the transform's length.
    return np.fft.irfft(power + neighbours)[:, :lags] * (2 * size)


def _autocorrelation_time(correlations: Numbers) -> tuple[Numbers, Values]:
    """Geyer's initial monotone sequence estimate, and whether the sequence ended within these lags."""
    count = max(1, correlations.shape[1] // 2 - 1)
    even = correlations[:, : 2 * count : 2]
    pairs = even + correlations[:, 1 : 2 * count : 2]
    ended = pairs.min(axis=1) <= 0
    last = np.where(ended, (pairs <= 0).argmax(axis=1), count - 1)
    kept = np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=np.arange(count) < last[:, None])
    # The next even lag steadies the estimate for antithetic chains.
    at_last = np.arange(len(pairs)), last
    extra = np.where(pairs[at_last] >= 0, even[at_last], np.maximum(even[at_last], 0))
    # With no pair to keep, R's posterior halves the draws; the first pair may show that to be too kind.
    return np.where(last > 0, 2 * kept - 1 + extra, np.maximum(2, 2 * pairs[:, 0] - 1)), ended
