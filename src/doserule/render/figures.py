"""Values as text, with enough digits to show why a comparison came out as it did."""

import math
from collections.abc import Iterable, Sequence

from doserule.core.numbers import TOLERANCE, show
from doserule.records.decision import Value

UNKNOWN = "unknown"
_DECIMALS = 3


def figure(value: Value, against: Iterable[Value] = ()) -> str:
    """A value, rounded no further than keeps it visibly apart from each of `against`."""
    if isinstance(value, str):
        return f'"{value}"'
    if not isinstance(value, float):
        return {None: UNKNOWN, True: "true", False: "false"}[value]
    rivals = [rival for rival in against if isinstance(rival, float)]
    apart = [rival for rival in rivals if not _equal(value, rival)]
    if value.is_integer() or abs(value) >= 1e9:
        return repr(value) if abs(value) >= 1e15 else f"{value + 0.0:.15g}"
    decimals = next(
        (d for d in range(_DECIMALS, 13) if all(round(value, d) != round(r, d) for r in apart)), 13
    )
    if round(value, decimals) == 0 and len(apart) == len(rivals):
        return "<0.001" if value > 0 and all(rival >= 0.001 for rival in rivals) else f"{value:.1e}"
    if len(apart) < len(rivals) and not _equal(value, round(value, decimals)):
        return show(value, 13 if apart else 12)
    return f"{value:.{decimals}f}"


def pair(left: Value, right: Value) -> tuple[str, str]:
    """Two compared values. A number with few digits, such as a cutoff or a dose, is shown as it is."""
    return _exact(left) or figure(left, [right]), _exact(right) or figure(right, [left])


def column(values: Sequence[Value], against: Sequence[Iterable[Value]]) -> list[str]:
    """Values for one column of a grid: as they are if all have few digits, or else to even decimals."""
    exact = [_exact(value) for value in values]
    if all(text or not isinstance(value, float) for text, value in zip(exact, values, strict=True)):
        decimals = max(len(text.partition(".")[2]) for text in exact)
        return [
            f"{float(text):.{decimals}f}" if text else figure(value)
            for text, value in zip(exact, values, strict=True)
        ]
    texts = [figure(value, rivals) for value, rivals in zip(values, against, strict=True)]
    return [f"{text}.{'0' * _DECIMALS}" if text.lstrip("-").isdigit() else text for text in texts]


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _exact(value: Value) -> str:
    if not isinstance(value, float) or not abs(value) < 1e9:
        return ""
    return show(value) if _equal(value, round(value, 4), 0.001) else ""


def _equal(first: float, second: float, part: float = 1.0) -> bool:
    return math.isclose(first, second, rel_tol=TOLERANCE * part, abs_tol=TOLERANCE * part)
