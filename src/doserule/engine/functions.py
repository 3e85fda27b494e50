"""The built-in functions."""

import math
from functools import partial, reduce

import numpy as np

from doserule.core.numbers import slack
from doserule.core.registry import Function, register, register_default
from doserule.core.values import FALSE, TRUE, UNKNOWN, Flags, Numbers, Truths, Type, Values, only, truths


def _sum(values: Numbers, where: Flags) -> Values:
    # Added dose by dose: numpy's own sum rounds differently for one table than for many.
    return np.asarray(reduce(np.add, np.where(where, values, 0.0)))


def _min(values: Numbers, where: Flags) -> Values:
    return np.asarray(np.fmin.reduce(only(values, where)))


def _max(values: Numbers, where: Flags) -> Values:
    return np.asarray(np.fmax.reduce(only(values, where)))


def _count(condition: Flags, where: Flags) -> Values:
    return np.asarray((condition & where).sum(axis=0))


def _any(condition: Truths, where: Truths) -> Values:
    return np.asarray(np.minimum(condition, where).max(axis=0, initial=FALSE))


def _all(condition: Truths, where: Truths) -> Values:
    return np.asarray(np.maximum(condition, -where).min(axis=0, initial=TRUE))


def _abs(values: Numbers) -> Values:
    return np.abs(values)


def _greatest(*values: Numbers) -> Values:
    return reduce(np.maximum, values)


def _least(*values: Numbers) -> Values:
    return reduce(np.minimum, values)


def _isotonic(values: Numbers, weights: Numbers, where: Flags) -> Values:
    """Pool adjacent violators. The doses of all tables stand in one row, and each pass pools every fall."""
    counted = (where & ~(where & ~(weights > 0)).any(axis=0)).T
    table, weight = np.nonzero(counted)[0], weights.T[counted]
    total, size = values.T[counted] * weight, np.ones(len(table), np.intp)
    while (falls := (np.diff(total / weight) < 0) & (np.diff(table) == 0)).any():
        starts = np.flatnonzero(np.append(True, ~falls))
        total, weight, size = (np.add.reduceat(part, starts) for part in (total, weight, size))
        table = table[starts]
    fit = np.full(values.shape, np.nan)
    fit.T[counted] = np.repeat(total / weight, size)
    return fit


def _log(values: Numbers) -> Values:
    return np.log(values)


def _exp(values: Numbers) -> Values:
    return np.exp(values)


def _logit(values: Numbers) -> Values:
    return np.log(values / (1 - values))


def _sqrt(values: Numbers) -> Values:
    return np.sqrt(values)


def _power(values: Numbers, exponents: Numbers) -> Values:
    return np.power(values, exponents)


def _round(values: Numbers, digits: Numbers) -> Values:
    """A half goes away from 0, as it does by hand, even where a float holds 0.285 as 0.28499…"""
    scale = 10.0 ** np.abs(digits)
    scaled = np.abs(np.where(digits < 0, values / scale, values * scale))
    whole = np.copysign(np.floor(scaled + 0.5 + np.minimum(slack(scaled), 1e-6)), values)
    rounded = np.where(digits < 0, whole * scale, whole / scale) + 0.0
    return np.where(digits == np.floor(digits), rounded, np.nan)


def _at_or_above(condition: Truths, where: Truths, above: Flags) -> Values:
    reaches = (above | np.eye(len(above), dtype=bool)).astype(np.float32)
    marked = np.minimum(condition, where)
    surely, maybe = (reaches @ (marked >= least).astype(np.float32) > 0 for least in (TRUE, UNKNOWN))
    return truths(surely, ~maybe)


_NUMBER, _TRUTH = Type.NUMBER, Type.TRUTH
_NOT_NEGATIVE = (0.0, math.inf)
_of_numbers = partial(Function, arguments=(_NUMBER,), result=_NUMBER)
_of_two = partial(Function, arguments=(_NUMBER, _NUMBER), result=_NUMBER)
_of_truths = partial(Function, arguments=(_TRUTH,), result=_TRUTH, sees_unknown=True)
_over_doses = partial(_of_numbers, aggregate=True)
_one_of = partial(_of_two, repeats_last=True, picks=True, trends=("rises", "rises"))
_rising = partial(_of_numbers, trends=("rises",), arithmetic=True)

for _function in (
    _over_doses("sum", _sum, adds=True, wording="the total of {0}"),
    _over_doses("min", _min, picks=True, extreme="lowest", wording="the lowest {0}"),
    _over_doses("max", _max, picks=True, extreme="highest", wording="the highest {0}"),
    _over_doses(
        "count",
        _count,
        arguments=(_TRUTH,),
        adds=True,
        range=_NOT_NEGATIVE,
        wording="the number of doses at which {0}",
    ),
    _of_truths("any", _any, aggregate=True, extreme="highest", wording="there is a dose at which {0}"),
    _of_truths("all", _all, aggregate=True, extreme="lowest", wording="at every dose {0}"),
    _of_numbers(
        "abs",
        _abs,
        trends=("size",),
        keeps_scale=True,
        range=_NOT_NEGATIVE,
        wording="the absolute value of {0}",
    ),
    _one_of("greatest", _greatest, extreme="highest", wording="the greatest of {0} and {1}"),
    _one_of("least", _least, extreme="lowest", wording="the least of {0} and {1}"),
    _of_two(
        "isotonic",
        _isotonic,
        across_doses=True,
        needs_order=True,
        averages=True,
        keeps_scale=True,
        wording="the isotonic (non-decreasing) regression of {0}, weighted by {1}",
    ),
):
    register(_function)

for _function in (
    _rising("log", _log, wording="the natural logarithm of {0}"),
    _rising("exp", _exp, range=_NOT_NEGATIVE, wording="the exponential of {0}"),
    _rising("logit", _logit, wording="the logit of {0}"),
    _rising("sqrt", _sqrt, range=_NOT_NEGATIVE, wording="the square root of {0}"),
    _of_two("power", _power, arithmetic=True, wording="{0} to the power {1}"),
    _of_two(
        "round",
        _round,
        trends=("rises", None),
        keeps_scale=True,
        arithmetic=True,
        wording="{0} rounded to {1} decimal places",
    ),
    _of_truths(
        "at_or_above",
        _at_or_above,
        across_doses=True,
        sees_order=True,
        extreme="highest",
        wording="it is at or above a dose at which {0}",
    ),
):
    register_default(_function)
