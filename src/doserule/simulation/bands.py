"""Which doses are truly under-dosed, on target or overdosed, by the rule's own intervals."""

import numpy as np

from doserule.core.intervals import Interval, Region, complement, intersection
from doserule.core.numbers import compare
from doserule.core.values import TRUE, Flags, Numbers
from doserule.language import tree
from doserule.language.queries import events

_NAMES = ("underdose", "target", "overdose")


def bands_of(program: tree.Program) -> dict[str, Region]:
    """The usual three. If `overdose` is not one `P(…)` of `tox`, each that the rule names is a band."""
    regions = {name: region for name, region in events(program).items() if region}
    if "target" in regions and "underdose" not in program.definitions:
        lowest = regions["target"][0]
        below = (Interval(0.0, lowest.low, True, not lowest.includes_low),)
        regions["underdose"] = intersection(below, complement(regions.get("overdose", ())))
    names = [*_NAMES, *(() if "overdose" in regions else regions)]
    return {name: regions[name] for name in names if regions.get(name)}


def lies_in(tox: Numbers, region: Region) -> Flags:
    inside = np.zeros(tox.shape, bool)
    for part in region:
        above = compare(tox, ">=" if part.includes_low else ">", np.array([part.low]))
        below = compare(tox, "<=" if part.includes_high else "<", np.array([part.high]))
        inside |= np.minimum(above, below) == TRUE
    return inside
