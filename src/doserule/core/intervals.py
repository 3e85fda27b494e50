"""Intervals of a number, such as the target range of the DLT probability."""

import math
from typing import NamedTuple

from doserule.core.numbers import show


class Interval(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    includes_low: bool = False
    includes_high: bool = False

    @property
    def empty(self) -> bool:
        return self.low > self.high or (
            self.low == self.high and not (self.includes_low and self.includes_high)
        )

    def __and__(self, other: "Interval") -> "Interval":
        low, excludes_low = max((self.low, not self.includes_low), (other.low, not other.includes_low))
        high, includes_high = min((self.high, self.includes_high), (other.high, other.includes_high))
        return Interval(low, high, not excludes_low, includes_high)

    def __str__(self) -> str:
        opening, closing = "[" if self.includes_low else "(", "]" if self.includes_high else ")"
        return f"{opening}{show(self.low)}, {show(self.high)}{closing}"


UNIT = Interval(0.0, 1.0, True, True)

Region = tuple[Interval, ...]
"""Disjoint intervals, lowest first."""


def intersection(first: Region, second: Region) -> Region:
    return tuple(both for a in first for b in second if not (both := a & b).empty)


def complement(region: Region) -> Region:
    starts = [(-math.inf, False), *((i.high, not i.includes_high) for i in region)]
    ends = [*((i.low, not i.includes_low) for i in region), (math.inf, False)]
    gaps = (Interval(start[0], end[0], start[1], end[1]) for start, end in zip(starts, ends, strict=True))
    return tuple(gap for gap in gaps if not gap.empty)


def union(first: Region, second: Region) -> Region:
    return complement(intersection(complement(first), complement(second)))
