"""The columns that a trace has from its models, held against a new fit."""

from collections.abc import Collection

import numpy as np

from doserule.audit.differences import ROUNDING
from doserule.audit.stored_table import figures
from doserule.core.numbers import TOLERANCE, show
from doserule.core.values import Numbers
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.trial.table import Column, Table

ERRORS_APART = 5
"""Standard errors of a difference. Many values are compared, and their errors are themselves estimates."""
_STRAY_DRAWS = 10
"""Effective draws. A rare event's count is far from normal, and may be off by this many besides."""
_ERROR_FACTOR = 3
_CURVE_DRIFT = 0.003
"""The most that a curve moves while the counts of draws stay the same: their Monte Carlo error."""


def stated_column(trace: Trace, name: str, refitted: Column) -> Column:
    """The trace's own figures, if they agree with the new fit within their errors."""
    if refitted.error is not None:
        return _calculated(trace, name, refitted.values, refitted.error)
    return _sampled(trace, name, refitted)


def is_same_column(stated: Column, refitted: Column) -> bool:
    if refitted.error is not None:
        assert stated.error is not None
        return np.array_equal(stated.values, refitted.values) and np.array_equal(stated.error, refitted.error)
    return all(
        np.allclose(getattr(stated, field), getattr(refitted, field), ROUNDING, ROUNDING, equal_nan=True)
        for field in ("values", "mcse", "ess", "draws")
    )


def is_curve_of_other_draws(trace: Trace, refitted: Table, sampled: Collection[str]) -> bool:
    """Another machine's rounding can move the draws, and so the curve, and yet leave every count the same."""
    if not (sampled and trace.curve and refitted.curve) or len(trace.curve.points) != len(trace.table):
        return False
    moved = max(
        np.abs(values - [getattr(point, name) for point in trace.curve.points]).max()
        for name, values in refitted.curve.items()
    )
    errors = [refitted.columns[name].mcse for name in sampled]
    # Probabilities that are all 0 or 1 stay the same under quite other draws.
    are_telling = any(np.nan_to_num(error).any() for error in errors if error is not None)
    return bool(moved > 0 and (moved <= _CURVE_DRIFT or not are_telling))


def _calculated(trace: Trace, name: str, found: Numbers, found_error: Numbers) -> Column:
    from doserule.inference.direct import ACCURACY

    values, error = figures(trace, "values", name), figures(trace, "error", name)
    plausible = (error >= 0) & (error <= ACCURACY) & ((error > 0) | (found_error <= TOLERANCE))
    if not plausible.all():
        message = f"an integration error lies above 0 and at most at {show(ACCURACY)}, and this does not"
        raise Fault(message, f"table[{plausible.argmin()}].error.{name}")
    _require_near(name, values, found, error + found_error + TOLERANCE)
    return Column(values, "model", error=error)


def _sampled(trace: Trace, name: str, refitted: Column) -> Column:
    assert refitted.mcse is not None and refitted.ess is not None and refitted.draws is not None
    values, mcse, ess, draws = (figures(trace, field, name) for field in ("values", "mcse", "ess", "draws"))
    sizes = np.concatenate([refitted.ess, refitted.draws])
    stray = _STRAY_DRAWS / np.nanmin(sizes) * np.fmax(1, np.abs(refitted.values))
    ours, theirs = np.nan_to_num(mcse), np.nan_to_num(refitted.mcse)
    plausible = (
        (ours >= 0) & (ours <= _ERROR_FACTOR * theirs + stray) & (theirs <= _ERROR_FACTOR * ours + stray)
    )
    plausible &= ~(ess <= 0) & (draws >= 1)
    if not plausible.all():
        dose = int(plausible.argmin())
        message = f"the trace has an error of {show(ours[dose])}, but the model gives {show(theirs[dose])}"
        raise Fault(message, f"table[{dose}].mcse.{name}")
    _require_near(name, values, refitted.values, ERRORS_APART * np.hypot(ours, theirs) + stray)
    return Column(values, "model", mcse, ess, draws=draws)


def _require_near(name: str, values: Numbers, found: Numbers, allowed: Numbers) -> None:
    near = (np.abs(values - found) <= allowed) | (np.isnan(values) & np.isnan(found))
    if not near.all():
        dose = int(near.argmin())
        message = f"the trace has {show(values[dose])}, but the model gives {show(found[dose])}"
        raise Fault(message, f"table[{dose}].values.{name}")
