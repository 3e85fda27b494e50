"""Quantiles on a shared grid, where each data set seeks a cut of its own at each dose."""

from collections.abc import Sequence

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import inverse_logit
from doserule.models.blrm.local_cdf import LocalCdf
from doserule.models.blrm.shared_grid import STRIP_ROWS, Reach, SharedGrid
from doserule.models.interface import Estimate

_VALUES_AT_ONCE = 50_000
_EDGE = 27.0
"""Logits beyond this are within 2e-12 of a probability of 0 or 1."""
_CLOSE, _MOST_STEPS = 0.03, 40
_ROUGH_ROWS = slice(1, STRIP_ROWS, 4)
_LAST_STEP, _STEPS_NEARBY, _MOST_PLACES = 1e-8, 5, 8


def shared_quantiles(
    grid: SharedGrid, log_ratios: Numbers, shares: Sequence[float], n: Numbers, dlt: Numbers
) -> Estimate:
    """As (data sets, shares × doses). The error is 1 where the search did not end."""
    ratios, wanted = np.tile(log_ratios, len(shares)), np.repeat(shares, len(log_ratios))[:, None]
    found = [
        _refined(grid, reach, ratios, wanted, _rough_roots(grid, reach, ratios, wanted))
        for reach in grid.reaches(n, dlt, _VALUES_AT_ONCE // len(ratios))
    ]
    return Estimate(*(np.hstack(field).T for field in zip(*found, strict=True)))


@np.errstate(all="ignore")
def _rough_roots(grid: SharedGrid, reach: Reach, ratios: Numbers, shares: Numbers) -> Numbers:
    """As (values, data sets), taking some rows as logistic. Newton's method, which bisects when it strays."""
    slopes, *of_rows = _rough_rows(grid, reach)
    # A guess needs few digits, and single precision halves its cost.
    masses, means, sds, shifts = (one.astype(np.float32) for one in (*of_rows, slopes * ratios))
    centres, rates = means[:, None] + shifts[..., None], 1.7 / sds
    wanted = np.log(shares / (1 - shares))
    logit = (np.einsum("rd,rvd->vd", masses, centres.clip(-8, 8)) + wanted / 2).clip(-_EDGE, _EDGE)
    low, high = np.full_like(logit, -_EDGE), np.full_like(logit, _EDGE)
    searching = np.ones(logit.shape, bool)
    for _ in range(_MOST_STEPS):
        each = inverse_logit((logit.astype(np.float32) - centres) * rates[:, None])
        below = np.einsum("rd,rvd->vd", masses, each)
        rise = np.einsum("rd,rvd->vd", masses * rates, each * (1 - each))
        low, high = np.where(below < shares, logit, low), np.where(below < shares, high, logit)
        moved = (logit + _newton_step(below, rise, shares).clip(-6, 6)).clip(-_EDGE, _EDGE)
        moved = np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
        searching, logit = searching & (np.abs(moved - logit) > _CLOSE), np.where(searching, moved, logit)
        if not searching.any():
            break
    return np.asarray(np.nan_to_num(logit))


def _rough_rows(grid: SharedGrid, reach: Reach) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    """Their slopes; then as (rows, data sets), their shares of the mass and the intercept's mean and SD."""
    found = []
    for index, data_sets, patches in grid.patches(reach, len(reach.missed), _ROUGH_ROWS):
        strip = grid.strips[index]
        slope, left, step, area = (
            field[_ROUGH_ROWS] for field in (strip.rows.slope, strip.left, strip.step, strip.area)
        )
        powers = np.arange(strip.columns) ** np.arange(3.0)[:, None]
        moments = np.zeros((len(slope), 3, len(reach.missed)))
        moments[..., data_sets] = np.concatenate(
            [powers[:, own] @ cells for _, own, cells in patches], axis=-1
        )
        mass = moments[:, 0]
        mean, square = (moments[:, order] / np.maximum(mass, 1e-300) for order in (1, 2))
        found.append(
            (slope, mass * area, left + mean * step, step * np.sqrt(np.maximum(square - mean**2, 1)))
        )
    slopes, masses, means, sds = map(np.vstack, zip(*found, strict=True))
    return slopes, masses / masses.sum(axis=0), means, sds


def _newton_step(below: Numbers, rise: Numbers, shares: Numbers) -> Numbers:
    """On the logit of the CDF, which is nearly straight even far out in a tail."""
    return np.asarray(np.log(shares / below * (1 - below) / (1 - shares)) * below * (1 - below) / rise)


def _refined(grid: SharedGrid, reach: Reach, ratios: Numbers, shares: Numbers, logit: Numbers) -> Estimate:
    """A data set with a root that was not near its guess is done again, around the better guess."""
    value, error = np.zeros_like(logit), np.ones_like(logit)
    open_sets = np.arange(logit.shape[1])
    for _ in range(_MOST_PLACES):
        cdf = LocalCdf(grid, reach.of(open_sets), ratios, logit[:, open_sets])
        logit[:, open_sets], within = _root_nearby(cdf, logit[:, open_sets], shares)
        value[:, open_sets], error[:, open_sets] = inverse_logit(logit[:, open_sets]), np.fmin(within, 1)
        open_sets = open_sets[np.isnan(within).any(axis=0)]
        if not len(open_sets):
            break
    return Estimate(value, error)


@np.errstate(all="ignore")
def _root_nearby(cdf: LocalCdf, logit: Numbers, shares: Numbers) -> tuple[Numbers, Numbers]:
    """The root and the error of its `tox`; or a better guess, and NaN."""
    for _ in range(_STEPS_NEARBY):
        last = logit.clip(cdf.low, cdf.high)
        below, rise = cdf.at(last)
        step = _newton_step(below, rise, shares)
        step = np.where(np.isfinite(step), step, np.sign(shares - below)).clip(-1, 1)
        logit = (last + step).clip(-_EDGE, _EDGE)
    tox, margin = inverse_logit(logit.copy()), cdf.error / np.abs(rise) + np.abs(step)
    # The logit's error becomes one of `tox` at the steepest point within it.
    within = np.where(
        np.abs(step) < _LAST_STEP, np.fmin(margin * tox * (1 - tox) * np.exp(margin), 1), np.nan
    )
    is_beyond = (np.abs(last) == _EDGE) & ((shares - below) * np.sign(last) > cdf.error)
    return np.where(is_beyond, last, logit), np.where(is_beyond, 2e-12, within)
