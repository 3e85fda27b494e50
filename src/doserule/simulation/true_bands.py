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
from doserule.records.curve import Band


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
                return TrueBands(
                    bands, bands.get("overdose") or _most_toxic(bands) or shown_bands(program)["overdose"]
                )
    bands = bands_between(*(USUAL_LIMITS if limits is None else _checked(limits)))
    return TrueBands(bands, bands["overdose"])


def lies_in(tox: Numbers, region: Region) -> Flags:
    inside = np.zeros(tox.shape, bool)
    for part in region:
        above = compare(tox, ">=" if part.includes_low else ">", np.array([part.low]))
        below = compare(tox, "<=" if part.includes_high else "<", np.array([part.high]))
        inside |= np.minimum(above, below) == TRUE
    return inside


def band_record(name: str, region: Region) -> Band:
    return Band(name=name, interval=" or ".join(map(str, region)), limits=[part[:2] for part in region])


def _most_toxic(bands: Mapping[str, Region]) -> Region:
    """Where `overdose` is made of parts: the bands that join up to 1, from above any target."""
    parts = [part for name, region in bands.items() if name != "target" for part in region if part.low > 0]
    whole = None
    for part in sorted(parts, key=lambda part: -part.low):
        if part.high >= (whole.low if whole else 1):
            whole = Interval(part.low, 1.0, part.includes_low, True)
    return (whole,) if whole else ()


def _checked(limits: Any) -> tuple[float, float]:
    if isinstance(limits, Sequence | np.ndarray) and len(limits) == 2:
        low, high = limits
        if isinstance(low, Real) and isinstance(high, Real) and 0 < float(low) < float(high) < 1:
            return float(low), float(high)
    message = f"`bands` is the two limits of the target band, between 0 and 1, not {limits!r}"
    raise refusal(message, advice="as in --bands 0.16,0.33")
