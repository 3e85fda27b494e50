"""The BLRM's posterior density. A row holds log β fixed, and runs along the intercept, log α."""

from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.priors import Normal

_NEGLIGIBLE = -200.0
"""Log densities stop here: far too small to count, and clear of slow subnormal arithmetic."""


def slope_from(log_beta: Numbers) -> Numbers:
    # The curve is a step long before the cap, which keeps products with the slope finite.
    return np.exp(np.minimum(log_beta, 300.0))


def inverse_logit(logit: Numbers) -> Numbers:
    """In place, since draws may fill much of the memory."""
    np.negative(logit, out=logit)
    exp_in_place(np.minimum(logit, -_NEGLIGIBLE, out=logit))
    logit += 1
    return np.reciprocal(logit, out=logit)


class Rows(NamedTuple):
    """The prior on some rows. Every array is (rows, 1)."""

    slope: Numbers
    centre: Numbers
    spread: Numbers
    """The intercept's prior mean and SD, given the row's slope."""
    log_height: Numbers
    """The log of the prior density at the centre."""

    @classmethod
    def of(cls, normal: Normal, log_beta: Numbers) -> "Rows":
        z = (log_beta[:, None] - normal.mean[1]) / normal.sd[1]
        spread = normal.spread
        height = (normal.weight or 1.0) / (2 * np.pi * spread * normal.sd[1])
        centre = normal.mean[0] + normal.correlation * normal.sd[0] * z
        return cls(slope_from(log_beta[:, None]), centre, np.full_like(z, spread), np.log(height) - z**2 / 2)

    def logits(self, log_ratios: Numbers, intercepts: Numbers) -> Numbers:
        """As (rows, doses, columns), for intercepts of (rows, columns)."""
        return intercepts[:, None] + (self.slope * log_ratios)[:, :, None]

    def log_terms(self, log_ratios: Numbers, intercepts: Numbers) -> Numbers:
        """As (rows, terms, columns): log p at each dose, log (1 - p) at each, the log prior, and 1.

        The log density is the product of `term_counts` with this.
        """
        logits, doses = self.logits(log_ratios, intercepts), len(log_ratios)
        terms = np.empty((len(logits), 2 * doses + 2, logits.shape[2]))
        log_tox, log_safe = terms[:, :doses], terms[:, doses:-2]
        np.minimum(logits, 0, out=log_tox)
        np.subtract(log_tox, logits, out=log_safe)
        bend = exp_in_place(np.add(log_tox, log_safe, out=logits))
        np.log(np.add(bend, 1, out=bend), out=bend)
        log_tox -= bend
        log_safe -= bend
        terms[:, -2] = self.log_height - ((intercepts - self.centre) / self.spread) ** 2 / 2
        terms[:, -1] = 1
        return terms


def exp_in_place(logs: Numbers) -> Numbers:
    return np.exp(logs.clip(_NEGLIGIBLE, np.inf, out=logs), out=logs)


def term_counts(n: Numbers, dlt: Numbers, log_scale: Numbers) -> Numbers:
    """As (terms, data sets). The density is divided by exp(`log_scale`), to keep it within range."""
    return np.vstack([dlt, n - dlt, np.ones_like(log_scale), -log_scale])


def density(counts: Numbers, log_terms: Numbers) -> Numbers:
    """As (rows, columns, data sets)."""
    return exp_in_place(log_terms.mT @ counts)


def best_log_likelihood(n: Numbers, dlt: Numbers) -> Numbers:
    """What no curve can exceed: the log likelihood of each dose's own DLT rate, per data set."""
    counts = np.array([dlt, n - dlt])
    best: Numbers = (counts * np.log(np.where(counts > 0, counts, 1) / np.where(n > 0, n, 1))).sum((0, 1))
    return best


class Trial:
    """One data set, at the doses that it tried."""

    def __init__(self, log_ratios: Numbers, n: Numbers, dlt: Numbers) -> None:
        tried = n > 0
        self.log_ratios, self.n, self.dlt = log_ratios[tried], n[tried], dlt[tried]
        self.patients, self.dlts = float(n.sum()), float(dlt.sum())
        self._counts = self.counts(0.0)[:, 0]

    def counts(self, log_scale: float) -> Numbers:
        return term_counts(self.n[:, None], self.dlt[:, None], np.array([log_scale]))

    def log_density(self, rows: Rows, intercepts: Numbers) -> Numbers:
        heights: Numbers = self._counts @ rows.log_terms(self.log_ratios, intercepts)
        return heights

    def derivatives(self, rows: Rows, intercepts: Numbers) -> tuple[Numbers, Numbers]:
        """The log density's gradient along each row, and its curvature, which is always positive."""
        tox = inverse_logit(rows.logits(self.log_ratios, intercepts))
        precision = rows.spread**-2
        gradient = self.dlts - self.n @ tox - (intercepts - rows.centre) * precision
        return gradient, self.n @ (tox * (1 - tox)) + precision
