"""The border between the evaluator and registered code, built in or not.

That code gets copies, and what it returns is checked. Unknown values are handled here.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from doserule.core.registry import Function, Selector
from doserule.core.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Flags,
    Truths,
    Type,
    Values,
    is_unknown,
    some,
    truths,
    unknown_like,
)
from doserule.trial.doses import Doses


class BadResult(Exception):
    """Registered code returned something that it may not."""


def call_function(
    function: Function, arguments: Sequence[Values], where: Truths | None, doses: Doses
) -> Values:
    scope = np.full((1, 1), TRUE) if where is None else where
    shape = (len(doses.labels), max(values.shape[1] for values in (*arguments, scope)))
    given = [_copy(values, shape, function.sees_unknown) for values in arguments]
    keywords = {"where": _copy(scope, shape, function.sees_unknown)} if function.takes_where else {}
    if function.sees_order:
        keywords["above"] = doses.above
    with np.errstate(all="ignore"):
        returned = function.compute(*given, **keywords)
    result = _as_values(_shaped(returned, shape[1:] if function.aggregate else shape), function).reshape(
        -1, shape[1]
    )
    if function.sees_unknown:
        return result
    unknown = reduce(np.logical_or, map(is_unknown, arguments))
    if function.takes_where:
        unknown = ((unknown & (scope == TRUE)) | (scope == UNKNOWN)).any(axis=0)
    return np.where(unknown, unknown_like(result), result) if unknown.any() else result


@np.errstate(all="ignore")
def call_selector(selector: Selector, candidates: Flags, arguments: Sequence[Values]) -> Flags:
    given = [_copy(values, candidates.shape, False) for values in arguments]
    kept = _shaped(selector.choose(candidates.copy(), *given), candidates.shape)
    if kept.dtype != np.bool_:
        raise BadResult(f"it returned values of type {kept.dtype}, where bool is needed")
    if some(kept > candidates):
        raise BadResult("it returned a dose that was not among the candidates")
    if some(np.logical_or.reduce(candidates) > np.logical_or.reduce(kept)):
        raise BadResult("it kept none of the candidates")
    return kept


def _copy(values: Values, shape: tuple[int, ...], keep_unknown: bool) -> Values:
    plain = values == TRUE if values.dtype == np.int8 and not keep_unknown else values
    copy = np.empty(shape, plain.dtype)
    copy[...] = plain
    return copy


def _shaped(returned: object, shape: tuple[int, ...]) -> Values:
    if hasattr(returned, "mask") and isinstance(returned, np.ndarray):  # numpy.ma is slow to import
        raise BadResult("it returned a masked array, where a plain one is needed")
    result = np.array(returned)
    if result.shape != shape:
        raise BadResult(f"it returned an array of shape {result.shape}, where {shape} is needed")
    return result


def _as_values(result: Values, function: Function) -> Values:
    kind = result.dtype.kind
    if function.result is Type.NUMBER and kind in "fiu":
        numbers = result.astype(np.float64, copy=False)
        numbers[np.isinf(numbers)] = np.nan
        return numbers
    if function.result is Type.TRUTH and kind == "b":
        return truths(result)
    three_valued = function.sees_unknown and kind == "i" and FALSE <= result.min() <= result.max() <= TRUE
    if function.result is Type.TRUTH and three_valued:
        return result.astype(np.int8, copy=False)
    if function.result is Type.TEXT and kind == "U":
        return result
    raise BadResult(f"it returned values of type {result.dtype}, where a {function.result.value} is needed")
