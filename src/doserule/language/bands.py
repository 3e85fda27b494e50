"""The ranges of the DLT probability that a rule calls under-dosing, on target and overdosing."""

from doserule.core.intervals import Interval, Region, complement, intersection
from doserule.language import tree
from doserule.language.queries import events

USUAL_LIMITS = (0.16, 0.33)
_NAMES = ("underdose", "target", "overdose")


def bands_of(program: tree.Program) -> dict[str, Region]:
    """The usual three. If `overdose` is not one `P(…)` of `tox`, each that the rule names is a band."""
    regions = {name: region for name, region in events(program).items() if region}
    if "target" in regions and "underdose" not in program.definitions:
        lowest = regions["target"][0]
        below = (Interval(0.0, lowest.low, True, not lowest.includes_low),)
        regions["underdose"] = intersection(below, complement(regions.get("overdose", ())))
    names = _NAMES if "overdose" in regions else (*_NAMES, *regions)
    return {name: regions[name] for name in names if regions.get(name)}


def bands_between(low: float, high: float) -> dict[str, Region]:
    return {
        "underdose": (Interval(0.0, low, True, False),),
        "target": (Interval(low, high, True, False),),
        "overdose": (Interval(high, 1.0, True, True),),
    }


def shown_bands(program: tree.Program) -> dict[str, Region]:
    """All three, for a report: the rule's own where it has them, and otherwise the usual ones."""
    own = {name: region for name, region in bands_of(program).items() if name in _NAMES}
    low, high = USUAL_LIMITS
    if "target" in own:
        low, high = own["target"][0].low, own["target"][-1].high
    elif "overdose" in own:
        high = own["overdose"][0].low
        if "underdose" in own:
            low = own["underdose"][-1].high
        elif low >= high:
            low = high / 2
    return bands_between(low, high) | own
