"""Checks of probabilities against each other."""

from collections.abc import Mapping

import numpy as np

from doserule.core.errors import Finding, Place, refusal
from doserule.core.intervals import Region, intersection
from doserule.core.numbers import TOLERANCE, digits_apart, show
from doserule.core.values import Flags, Numbers
from doserule.evidence.dose_list import STATE_DOSES
from doserule.trial.doses import Doses

UNRELIABLE_DRAWS = "unreliable-draws"
"""The finding that makes a decision provisional, however far its estimates lie from their cutoffs."""
FEWEST_EFFECTIVE = 100
INFERRED_FROM_LABELS = ("label number", "row")


def falls(overdose: Numbers) -> Flags:
    """Where a value lies below that of some lower dose. Doses are the first axis."""
    return np.asarray(overdose < np.fmax.accumulate(overdose) - TOLERANCE)


def check_overdose_order(doses: Doses, overdose: Numbers, place: Place | None = None) -> tuple[Finding, ...]:
    """Overdose that falls with dose: refused if the order was inferred from labels, else a finding."""
    if doses.order == "unordered" or not (fallen := falls(overdose)).any():
        return ()
    index = int(fallen.argmax())
    lower = index - 1 - int(np.nanargmax(overdose[:index][::-1]))
    digits = digits_apart(overdose[lower], overdose[index])
    message = f"`overdose` falls from {show(overdose[lower], digits)} at {doses.named(lower)}"
    message += f" to {show(overdose[index], digits)} at {doses.named(index)}"
    if doses.order in INFERRED_FROM_LABELS:
        raise refusal(f"{message}, so the doses may not be in this order", place, STATE_DOSES)
    return (Finding("overdose-falls", message, place, "check that each value stands with its dose"),)


def heaviest_disjoint(events: Mapping[str, Region], shares: Mapping[str, float]) -> list[str]:
    """Events that exclude each other and have the largest sum: weighted interval scheduling."""
    names = sorted(
        (n for n in shares if events[n] and np.isfinite(shares[n])), key=lambda n: events[n][-1].high
    )
    chains: list[tuple[float, list[str]]] = [(0.0, [])]
    for name in names:
        apart = (c for c in chains if not any(intersection(events[name], events[other]) for other in c[1]))
        total, chain = max(apart)
        chains.append((total + shares[name], [*chain, name]))
    return max(chains)[1]
