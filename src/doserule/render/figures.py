"""Values as text, with enough digits to show why a comparison came out as it did."""

import math
from collections.abc import Iterable, Sequence

from doserule.core.numbers import TOLERANCE, show
from doserule.records.decision import Value

UNKNOWN = "unknown"
_DECIMALS = 3


def figure(value: Value, against: Iterable[Value] = ()) -> str:
    """A value, rounded no further than keeps it visibly apart from each of `against`.

    One that counts as equal to any of them is written as that one, in full.
    """
    if isinstance(value, str):
        return f'"{value}"'
    if not isinstance(value, float):
        return {None: UNKNOWN, True: "true", False: "false"}[value]
    rivals = [rival for rival in against if isinstance(rival, float)]
    equal = [rival for rival in rivals if _equal(value, rival)]
    if equal or value.is_integer() or abs(value) >= 1e9:
        return show(equal[0] if equal else value, 15)
    decimals = _DECIMALS
    while decimals < 13 and round(value, decimals) in [round(rival, decimals) for rival in rivals]:
        decimals += 1
    if round(value, decimals) != 0:
        return f"{value:.{decimals}f}"
    if value > 0 and all(rival >= 0.001 for rival in rivals):
        return "<0.001"
    digits = next((d for d in range(2, 15) if all(show(value, d) != show(r, d) for r in rivals)), 15)
    return show(value, digits)


def beside(value: Value, *stated: Value) -> str:
    """A value to be read against numbers that are written out, such as a cutoff."""
    return column([value], [stated])[0]


def pair(left: Value, right: Value) -> tuple[str, str]:
    """Two compared values. A number with few digits, such as a cutoff or a dose, is shown as it is."""
    if isinstance(left, float) and isinstance(right, float) and _equal(left, right):
        both = _exact(left) or _exact(right) or figure(left, [0.0])
        return both, both
    return beside(left, right), beside(right, left)


def column(values: Sequence[Value], against: Sequence[Iterable[Value]]) -> list[str]:
    """Values for one column of a grid: as they are if all have few digits, or else to even decimals."""
    if all(_is_short(value) for value in values if isinstance(value, float)):
        exact = [_exact(value) for value in values]
        decimals = max((len(text.partition(".")[2]) for text in exact), default=0)
        return [_padded(text or figure(value), decimals) for text, value in zip(exact, values, strict=True)]
    return [_padded(figure(value, rivals), _DECIMALS) for value, rivals in zip(values, against, strict=True)]


def probability(value: float) -> str:
    """One that no rule compares with anything."""
    return "<0.001" if value < 0.0005 else ">0.999" if value >= 0.9995 else f"{value:.3f}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def moment(stamp: str) -> str:
    """A record's time, as `2027-03-31 09:30:00 UTC`."""
    return stamp.replace("T", " ").replace("Z", " UTC")


def _padded(text: str, decimals: int) -> str:
    whole, _, part = text.partition(".")
    if not decimals or not (whole.removeprefix("-") + part).isdigit():
        return text
    return f"{whole}.{part.ljust(decimals, '0')}"


def _exact(value: Value) -> str:
    return show(round(value, 4), 15) if isinstance(value, float) and _is_short(value) else ""


def _is_short(value: float) -> bool:
    return abs(value) < 1e9 and _equal(value, round(value, 4), 0.001)


def _equal(first: float, second: float, part: float = 1.0) -> bool:
    return math.isclose(first, second, rel_tol=TOLERANCE * part, abs_tol=TOLERANCE * part)
