"""Which doses are truly under-dosed, on target or overdosed, and which it would be correct to select."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from doserule.core.errors import refusal
from doserule.core.intervals import Interval, Region
from doserule.core.numbers import compare
from doserule.core.values import TRUE, Flags, Numbers
from doserule.language import tree
from doserule.language.bands import USUAL_LIMITS, bands_between, bands_of, shown_bands


class TrueBands(NamedTuple):
    """The bands by which every design is judged."""

    regions: Mapping[str, Region]
    overdose: Region

    @property
    def target(self) -> float:
        """The DLT probability that is aimed at."""
        band = self.regions.get("target")
        return (band[0].low + band[-1].high) / 2 if band else self.overdose[0].low

    def correct(self, tox: Numbers) -> Flags:
        """The doses on target; failing that, the most toxic that are no overdose. As (scenarios, doses)."""
        is_safe = ~lies_in(tox, self.overdose)
        on_target = lies_in(tox, self.regions.get("target", ())) & is_safe
        nearest = is_safe & (tox == tox.max(axis=1, where=is_safe, initial=-1, keepdims=True))
        return np.where(on_target.any(axis=1, keepdims=True), on_target, nearest)


def true_bands(programs: Sequence[tree.Program], limits: Any) -> TrueBands:
    """Between the given limits; or else the bands of the first rule that has any; or else the usual ones."""
    if limits is None:
        for program in programs:
            bands = bands_of(program)
            if bands:
                return TrueBands(bands, _overdose(program, bands))
    bands = bands_between(*(USUAL_LIMITS if limits is None else _checked(limits)))
    return TrueBands(bands, bands["overdose"])


def lies_in(tox: Numbers, region: Region) -> Flags:
    inside = np.zeros(tox.shape, bool)
    for part in region:
        above = compare(tox, ">=" if part.includes_low else ">", np.array([part.low]))
        below = compare(tox, "<=" if part.includes_high else "<", np.array([part.high]))
        inside |= np.minimum(above, below) == TRUE
    return inside


def _overdose(program: tree.Program, bands: Mapping[str, Region]) -> Region:
    """The rule's own, which may be a sum of bands. Failing that, its widest band that reaches 1."""
    if "overdose" in bands:
        return bands["overdose"]
    parts = [region[-1] for region in bands.values() if region[-1].high >= 1]
    if parts and "overdose" in program.definitions:
        nodes = tree.walk([program.definitions["overdose"].body])
        parts += [bands[one.name][0] for one in nodes if isinstance(one, tree.Defined) and one.name in bands]
    parts = [part for part in parts if part.low > 0]
    if not parts:
        return shown_bands(program)["overdose"]
    lowest = min(parts, key=lambda part: part.low)
    return (Interval(lowest.low, 1.0, lowest.includes_low, True),)


def _checked(limits: Any) -> tuple[float, float]:
    if isinstance(limits, Sequence | np.ndarray) and len(limits) == 2:
        low, high = limits
        if isinstance(low, Real) and isinstance(high, Real) and 0 < float(low) < float(high) < 1:
            return float(low), float(high)
    message = f"`bands` is the two limits of the target band, between 0 and 1, not {limits!r}"
    raise refusal(message, advice="as in --bands 0.16,0.33")
