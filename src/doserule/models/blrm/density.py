"""The BLRM's posterior density. A row holds log β fixed, and runs along the intercept, log α."""

import math
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.priors import Normal

_NEGLIGIBLE = -200.0
"""Log densities stop here: far too small to count, and clear of slow subnormal arithmetic."""
_STEEP = 5.0
"""A curve whose logit rises more than this over the tried doses is about a step."""
_NONE = 1e-100
"""Stands for a count of 0 under a logarithm."""


def slope_from(log_beta: Numbers) -> Numbers:
    # The curve is a step long before the cap, which keeps products with the slope finite.
    return np.exp(np.minimum(log_beta, 300.0))


def inverse_logit(logit: Numbers) -> Numbers:
    """In place, since draws may fill much of the memory."""
    np.negative(logit, out=logit)
    exp_in_place(np.minimum(logit, -_NEGLIGIBLE, out=logit))
    logit += 1
    return np.reciprocal(logit, out=logit)


def highest_log_prior(normal: Normal) -> float:
    return math.log((normal.weight or 1.0) / (2 * math.pi * normal.spread * normal.sd[1]))


class Rows(NamedTuple):
    """The prior on some rows. Every array is (rows, 1)."""

    slope: Numbers
    centre: Numbers
    precision: Numbers
    """The intercept's prior mean and 1 / variance, given the row's slope."""
    log_height: Numbers
    """The log of the prior density at the centre."""

    @classmethod
    def of(cls, normal: Normal, log_beta: Numbers) -> "Rows":
        column = log_beta[:, None]
        z = (column - normal.mean[1]) / normal.sd[1]
        centre = normal.mean[0] + normal.correlation * normal.sd[0] * z
        precision = np.full(z.shape, normal.spread**-2)
        return cls(slope_from(column), centre, precision, highest_log_prior(normal) - 0.5 * z * z)

    def logits(self, log_ratios: Numbers, intercepts: Numbers) -> Numbers:
        """As (doses, rows, columns), for intercepts of (rows, columns)."""
        return intercepts + log_ratios[:, None, None] * self.slope

    def log_terms(self, log_ratios: Numbers, intercepts: Numbers) -> Numbers:
        """As (terms, rows, columns): log p at each dose, log (1 - p) at each, the log prior, and 1.

        The log density is the product of `term_counts` with this.
        """
        logits, doses = self.logits(log_ratios, intercepts), len(log_ratios)
        terms = np.empty((2 * doses + 2, *intercepts.shape))
        log_tox, log_safe = terms[:doses], terms[doses:-2]
        logits.clip(-np.inf, 0.0, out=log_tox)
        np.subtract(log_tox, logits, out=log_safe)
        bend = exp_in_place(np.add(log_tox, log_safe, out=logits))
        np.log1p(bend, out=bend)
        log_tox -= bend
        log_safe -= bend
        offset = intercepts - self.centre
        np.subtract(self.log_height, offset * offset * (0.5 * self.precision), out=terms[-2])
        terms[-1] = 1
        return terms


def exp_in_place(logs: Numbers) -> Numbers:
    return np.exp(logs.clip(_NEGLIGIBLE, np.inf, out=logs), out=logs)


def term_counts(n: Numbers, dlt: Numbers, log_scale: Numbers | float) -> Numbers:
    """As (terms, data sets). The density is divided by exp(`log_scale`), to keep it within range."""
    counts = np.empty((2 * len(n) + 2, n.shape[1]))
    counts[: len(n)], counts[len(n) : -2], counts[-2], counts[-1] = dlt, n - dlt, 1, -log_scale
    return counts


def density(counts: Numbers, log_terms: Numbers) -> Numbers:
    """As (the cells' shape, data sets), from terms of (terms, the cells' shape)."""
    logs = log_terms.reshape(len(counts), -1).T @ counts
    return exp_in_place(logs).reshape(*log_terms.shape[1:], -1)


def best_log_likelihood(n: Numbers, dlt: Numbers) -> Numbers:
    """What no curve can exceed: the log likelihood of each dose's own DLT rate, per data set."""
    counts = np.array([dlt, n - dlt])
    best: Numbers = (counts * np.log(np.maximum(counts, _NONE) / np.maximum(n, _NONE))).sum((0, 1))
    return best


class Profile(NamedTuple):
    """The log density at some intercepts, with its gradient and its positive curvature along each row."""

    heights: Numbers
    gradient: Numbers
    curvature: Numbers


class DataSet:
    """One data set, at the doses that it tried."""

    def __init__(self, log_ratios: Numbers, n: Numbers, dlt: Numbers) -> None:
        tried = n > 0
        self.log_ratios, self.n, self.dlt = log_ratios[tried], n[tried], dlt[tried]
        self.patients, self.dlts = sum(n.tolist()), sum(dlt.tolist())
        self._counts = self.counts(0.0)[:, 0]

    def counts(self, log_scale: float) -> Numbers:
        return term_counts(self.n[:, None], self.dlt[:, None], log_scale)

    def likely_modes(self, rows: Rows) -> Numbers:
        """Where the search for each row's mode starts. Only speed depends on it."""
        if not len(self.n):
            return rows.centre
        is_steep = rows.slope > _STEEP / max(self.log_ratios[-1] - self.log_ratios[0], 1e-9)
        return np.where(is_steep, self._modes_of_steps(rows), self._modes_of_slopes(rows))

    def _modes_of_steps(self, rows: Rows) -> Numbers:
        """Each dose stops the intercept where it turns toxic, unless those above stop it sooner."""
        pulled_to = rows.centre + (self.dlts - self.patients + self.n.cumsum()) / rows.precision
        stops: Numbers = np.minimum(-0.5 - rows.slope * self.log_ratios, pulled_to)
        return np.asarray(stops.max(axis=1, keepdims=True))

    def _modes_of_slopes(self, rows: Rows) -> Numbers:
        """Between the prior's centre and the intercept that gives the average dose the overall DLT rate."""
        rate = (self.dlts + 0.5) / (self.patients + 1)
        middle = self.n.dot(self.log_ratios) / self.patients
        fitting = math.log(rate / (1 - rate)) - rows.slope * middle
        weight = self.patients * rate * (1 - rate)
        return np.asarray((rows.precision * rows.centre + weight * fitting) / (rows.precision + weight))

    def profile(self, rows: Rows, intercepts: Numbers) -> Profile:
        terms = rows.log_terms(self.log_ratios, intercepts).reshape(len(self._counts), -1)
        tox, precision, shape = np.exp(terms[: len(self.n)]), rows.precision, intercepts.shape
        expected = self.n.dot(tox).reshape(shape)
        return Profile(
            self._counts.dot(terms).reshape(shape),
            self.dlts - expected - (intercepts - rows.centre) * precision,
            self.n.dot(tox - tox * tox).reshape(shape) + precision,
        )
