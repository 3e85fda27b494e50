"""What is known of each dose, as the curve, the grid of combinations and the table by dose all take it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from doserule.core.numbers import show
from doserule.records.curve import Band, Curve
from doserule.trial.doses import Doses


class Observed(NamedTuple):
    dlt: int
    n: int
    pending: int = 0

    def __str__(self) -> str:
        return f"{self.dlt}/{self.n}" if self.n else "-"


class DoseFacts(NamedTuple):
    """The mappings are by a dose's index, and leave out those of which there is nothing to say."""

    doses: Doses
    curve: Curve | None
    observed: Mapping[int, Observed] = {}
    chosen: Collection[int] = ()
    chosen_as: str = "recommended"
    ruled_out: Mapping[int, str] = {}
    """Why a dose is not admissible, in a few words."""
    also: Mapping[int, str] = {}
    """The other decisions that gave a dose."""
    probabilities: Mapping[str, list[str]] = {}
    """The rule's own figures for `underdose`, `target` or `overdose`, with the digits that decide."""


def rate(value: float) -> str:
    """An estimated DLT rate, which never reads as impossible or as certain."""
    if value < 0.005:
        return "<1%"
    return ">99%" if value >= 0.995 else f"{value:.0%}"


def band_range(band: Band) -> str:
    """`16–33%`."""
    parts = []
    for low, high in band.limits:
        start, end = show(100 * low, 4), show(100 * high, 4)
        parts.append(f"below {end}%" if low <= 0 else f"above {start}%" if high >= 1 else f"{start}–{end}%")
    return " or ".join(parts)
