"""Posterior quantities from a model and trial data, each within ACCURACY of the truth or refused."""

from collections.abc import Sequence

import numpy as np

from doserule.core.errors import refusal
from doserule.core.numbers import show
from doserule.core.quantities import Quantity
from doserule.core.registry import blamed_on
from doserule.core.values import Numbers, some
from doserule.inference.quantiles import quantiles
from doserule.models.interface import QUANTILE_ACCURACY, Estimate, Indexes, Posterior, ToxicityModel
from doserule.trial.doses import Doses

__all__ = ["ACCURACY", "Estimate", "calculate", "marginal_draws"]

ACCURACY = 1e-6
_CDF_ACCURACY = 5e-8
_BATCH_VALUES = 50_000
_FEWEST_AT_ONCE, _SEARCHED_AT_ONCE = 512, 256


def calculate(
    model: ToxicityModel,
    doses: Doses,
    n: Numbers,
    dlt: Numbers,
    quantities: Sequence[Quantity],
    *,
    shared_grid: bool = False,
) -> list[Estimate]:
    """One estimate of (doses, data sets) per quantity, from patients and DLTs of that shape.

    `shared_grid` is for many data sets under one model: slower to start, and far faster for each.
    """
    if not quantities:
        return []
    results = [Estimate(np.empty(n.shape), np.empty(n.shape)) for _ in quantities]
    size = max(_FEWEST_AT_ONCE, _BATCH_VALUES // len(n))
    for first in range(0, n.shape[1], size):
        batch = (slice(None), slice(first, first + size))
        posterior = _Checked(model, doses, n[batch], dlt[batch], shared_grid)
        found = _probabilities(posterior, [q for q in quantities if q.statistic == "p"])
        found |= _quantiles(posterior, [q for q in quantities if q.statistic in ("median", "quantile")])
        for quantity, result in zip(quantities, results, strict=True):
            if quantity not in found:
                found[quantity] = posterior.mean() if quantity.statistic == "mean" else posterior.sd()
            result.value[batch], result.error[batch] = _without_noise(found[quantity], posterior.resolution)
            _require_accuracy(quantity, doses, np.maximum(result.error[batch], found[quantity].error))
    return results


def marginal_draws(
    model: ToxicityModel, doses: Doses, n: Numbers, dlt: Numbers, uniforms: Numbers
) -> Numbers:
    """As (doses, draws), by inverting each dose's CDF. They say nothing of how the doses go together."""
    posterior = _Checked(model, doses, n[:, None], dlt[:, None], False)

    def inverted(logits: Numbers, shares: Numbers) -> Numbers:
        value, error = posterior.cdf(1 / (1 + np.exp(-logits[..., None])), np.full(1, _CDF_ACCURACY))
        _require_accuracy(Quantity("p"), doses, error.max(axis=0))
        below = np.maximum.accumulate(value[..., 0]).T
        return np.array([np.interp(shares, *pair) for pair in zip(below, logits.T, strict=True)])

    # A first inversion shows where a narrow posterior needs more cuts.
    even = np.linspace(-30, 30, 512)[:, None].repeat(len(n), axis=1)
    cuts = np.sort(np.vstack([even, inverted(even, np.linspace(0, 1, 1026)[1:-1]).T]), axis=0)
    return np.asarray(1 / (1 + np.exp(-inverted(cuts, uniforms))))


class _Checked(Posterior):
    """A model's posterior, kept apart from our arrays, and refused if its answers are impossible."""

    def __init__(
        self, model: ToxicityModel, doses: Doses, n: Numbers, dlt: Numbers, shared_grid: bool
    ) -> None:
        self.name, self.shape = type(model).__name__, n.shape
        self._given, self._is_shared = (model, doses, n, dlt), shared_grid
        with blamed_on(self.name):
            self._inner = model.fit(doses, n.astype(float), dlt.astype(float), shared_grid=shared_grid)
            self.resolution = float(self._inner.resolution)
            if not 0 <= self.resolution <= ACCURACY:
                raise ValueError(f"its resolution must lie between 0 and {show(ACCURACY)}")

    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        with blamed_on(self.name):
            found = _checked(
                self._inner.cdf(tox.copy(), accuracy.copy()), (len(tox), *self.shape), "CDF", 1.0
            )
            falls = found.value[:-1] - found.value[1:] > found.error[1:] + found.error[:-1] + ACCURACY
            if some(falls & (tox[1:] >= tox[:-1])):
                raise ValueError("its CDF falls as `tox` rises")
            return found

    def for_search(self, data_sets: Indexes) -> "_Checked":
        """A search asks for other cuts in each data set, which gains nothing from a shared grid."""
        if not self._is_shared and len(data_sets) == self.shape[1]:
            return self
        model, doses, n, dlt = self._given
        return _Checked(model, doses, n[:, data_sets], dlt[:, data_sets], False)

    def direct_quantiles(self, shares: Sequence[float]) -> Estimate:
        shape = (len(shares), *self.shape)
        with blamed_on(self.name):
            found = self._inner.direct_quantiles(shares)
            return _checked(found or Estimate(np.zeros(shape), np.ones(shape)), shape, "quantile", 1.0)

    def mean(self) -> Estimate:
        with blamed_on(self.name):
            return _checked(self._inner.mean(), self.shape, "mean", 1.0)

    def sd(self) -> Estimate:
        with blamed_on(self.name):
            return _checked(self._inner.sd(), self.shape, "SD", 0.5)


def _checked(given: Estimate, shape: tuple[int, ...], what: str, highest: float) -> Estimate:
    value, error = (np.asarray(part).astype(float, casting="same_kind") for part in given)
    if value.shape != shape or error.shape != shape:
        raise ValueError(f"its {what} and error have the shapes {value.shape} and {error.shape}, not {shape}")
    if some(~(np.isfinite(value) & np.isfinite(error)) | (error < 0)):
        raise ValueError(f"its {what} must be finite, with a finite error of 0 or more")
    within = value.clip(0.0, highest)
    if some(np.abs(value - within) > error + ACCURACY):
        raise ValueError(f"its {what} lies outside 0 to {show(highest)}")
    return Estimate(within, error)


def _probabilities(posterior: _Checked, wanted: Sequence[Quantity]) -> dict[Quantity, Estimate]:
    """Every cut is asked for at once, since they share most of the work."""
    ends = {end for quantity in wanted for part in quantity.region for end in (part.low, part.high)}
    cuts = sorted(end for end in ends if 0 < end < 1)
    # Only a second cut can show that a model gives the upper tail by mistake, inverting overdose control.
    if len(cuts) == 1 and posterior.shape[1] == 1:
        cuts.insert(0, cuts[0] / 2 or cuts[0])
    elif len(cuts) == 1:
        _probabilities(posterior.for_search(np.zeros(1, np.intp)), wanted)
    zero = np.zeros(posterior.shape)
    below = {end: Estimate(zero + (end >= 1), zero) for end in ends.difference(cuts)}
    if cuts:
        tox = np.array(cuts).repeat(len(zero)).reshape(len(cuts), -1, 1)
        value, error = posterior.cdf(tox, np.full(posterior.shape[1], _CDF_ACCURACY))
        below |= {cut: Estimate(value[index], error[index]) for index, cut in enumerate(cuts)}
    return {
        quantity: Estimate(
            sum((below[part.high].value - below[part.low].value for part in quantity.region), zero),
            sum((below[part.high].error + below[part.low].error for part in quantity.region), zero),
        )
        for quantity in wanted
    }


def _quantiles(posterior: _Checked, wanted: Sequence[Quantity]) -> dict[Quantity, Estimate]:
    if not wanted:
        return {}
    shares = sorted({quantity.share for quantity in wanted})
    inner = [share for share in shares if 0 < share < 1]
    zero = np.zeros(posterior.shape)
    by_share = {share: Estimate(zero + (share >= 1), zero) for share in shares}
    if inner:
        value, error = posterior.direct_quantiles(inner)
        lacking = np.flatnonzero((error > QUANTILE_ACCURACY).any(axis=(0, 1)))
        for first in range(0, len(lacking), _SEARCHED_AT_ONCE):
            part = lacking[first : first + _SEARCHED_AT_ONCE]
            searched = posterior.for_search(part)
            for index, share in enumerate(inner):
                value[index][:, part], error[index][:, part] = quantiles(searched, share, searched.shape)
        by_share |= {share: Estimate(value[index], error[index]) for index, share in enumerate(inner)}
    return {quantity: by_share[quantity.share] for quantity in wanted}


def _without_noise(found: Estimate, resolution: float) -> Estimate:
    """Make equal what the calculation cannot tell apart, so that the rule's `ties` decides."""
    blur = np.maximum(found.error, resolution)
    value = np.where(found.value <= blur, 0.0, np.where(found.value >= 1 - blur, 1.0, found.value))
    ranked = np.sort(value, axis=0)
    gaps = ranked[1:] - ranked[:-1]
    are_close = (gaps > 0) & (gaps <= np.maximum.reduce(blur))
    if some(are_close):
        close = are_close.any(axis=0)
        value[:, close] = _joined(value[:, close], blur[:, close])
    return Estimate(value, found.error + np.abs(value - found.value))


def _joined(value: Numbers, blur: Numbers) -> Numbers:
    """Each value joins the lowest of its group, so that a long run of small gaps cannot drift."""
    order = np.argsort(value, axis=0)
    ranked, blur = np.take_along_axis(value, order, 0), np.take_along_axis(blur, order, 0)
    for rank in range(1, len(ranked)):
        near = ranked[rank] - ranked[rank - 1] <= np.maximum(blur[rank], blur[rank - 1])
        ranked[rank] = np.where(
            near & (ranked[rank - 1] > 0) & (ranked[rank] < 1), ranked[rank - 1], ranked[rank]
        )
    np.put_along_axis(value, order, ranked, 0)
    return value


def _require_accuracy(quantity: Quantity, doses: Doses, error: Numbers) -> None:
    if some(error > ACCURACY):
        worst = error.max(axis=1)
        name = {"p": "probability", "sd": "SD"}.get(quantity.statistic, quantity.statistic)
        raise refusal(
            f"cannot calculate the posterior {name} at dose {doses.named(int(worst.argmax()))} to within "
            f"{show(ACCURACY)}: its error may be {show(worst.max(), 2)}",
            advice="check the prior (`sd` takes standard deviations, not variances) and the reference dose;\n"
            "if they are as intended, supply posterior draws",
        )
