"""The built-in functions."""

from functools import partial, reduce

import numpy as np

from doserule.core.registry import Function, register
from doserule.core.values import FALSE, TRUE, Flags, Numbers, Truths, Type, Values, only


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


_NUMBER, _TRUTH = Type.NUMBER, Type.TRUTH
_of_numbers = partial(Function, arguments=(_NUMBER,), result=_NUMBER)
_of_several = partial(Function, arguments=(_NUMBER, _NUMBER), result=_NUMBER)
_of_truths = partial(Function, arguments=(_TRUTH,), aggregate=True)

for _function in (
    _of_numbers("sum", _sum, aggregate=True, wording="the total of {0}"),
    _of_numbers("min", _min, aggregate=True, picks=True, wording="the lowest {0}"),
    _of_numbers("max", _max, aggregate=True, picks=True, wording="the highest {0}"),
    _of_truths("count", _count, result=_NUMBER, wording="the number of doses at which {0}"),
    _of_truths("any", _any, result=_TRUTH, sees_unknown=True, wording="there is a dose at which {0}"),
    _of_truths("all", _all, result=_TRUTH, sees_unknown=True, wording="at every dose {0}"),
    _of_numbers("abs", _abs, wording="the absolute value of {0}"),
    _of_several("greatest", _greatest, repeats_last=True, picks=True, wording="the greatest of {0} and {1}"),
    _of_several("least", _least, repeats_last=True, picks=True, wording="the least of {0} and {1}"),
    _of_several(
        "isotonic",
        _isotonic,
        across_doses=True,
        needs_order=True,
        wording="the isotonic (non-decreasing) regression of {0}, weighted by {1}",
    ),
):
    register(_function)
