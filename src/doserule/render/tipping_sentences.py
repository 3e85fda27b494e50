"""A tipping point in a sentence. Its ends are rounded inwards, so each printed value gives the outcome."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from doserule.core.numbers import show
from doserule.records.decision import Decision, Edge, TippingPoint
from doserule.render.sentences import outcome_name, stop_labels
from doserule.trial.doses import Doses

_DIGITS = range(3, 16)
_NOISE = 1e-14
"""An edge this close to a round number is that number to the rule, whose tolerance is far wider."""


def tipping(doses: Doses, decision: Decision, point: TippingPoint) -> str:
    """`20 mg if 0.25 were anything from 0.223 to 0.371; next below is 15 mg, next above is 25 mg`."""
    outcome, low, high = outcome_name(doses, decision), point.low, point.high
    if low is None and high is None:
        return f"{outcome}, whatever stood in place of {show(point.value)}"
    span, beyond, stops = [], [], stop_labels(decision)
    if low:
        value, is_included = _inwards(low, point.value, ROUND_CEILING)
        span.append(f"{'from' if is_included else 'above'} {value}")
        if is_included and not high:
            span.append("upwards")
        beyond.append(f"next below is {outcome_name(doses, low.beyond, stops)}")
    if high:
        value, is_included = _inwards(high, point.value, ROUND_FLOOR)
        if is_included:
            span.append(f"{'to' if low else 'up to'} {value}")
        else:
            span.append(f"{'to below' if low else 'below'} {value}")
        beyond.append(f"next above is {outcome_name(doses, high.beyond, stops)}")
    return f"{outcome} if {show(point.value)} were anything {' '.join(span)}; {', '.join(beyond)}"


def _inwards(edge: Edge, own: float, rounding: str) -> tuple[str, bool]:
    """The edge, moved no further than the rule's `own` value; and whether the outcome holds at it."""
    if abs(edge.value - float(show(edge.value, 6))) <= _NOISE * abs(edge.value):
        return show(edge.value, 6), edge.included
    for digits in _DIGITS:
        rounded = float(Context(digits, rounding).create_decimal(Decimal(edge.value)))
        if min(edge.value, own) < rounded < max(edge.value, own) or rounded == own:
            return show(rounded, digits), True
    return show(own, 15), True
