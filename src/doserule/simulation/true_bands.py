"""Which doses are truly under-dosed, on target or overdosed, by the rule's own intervals."""

import numpy as np

from doserule.core.intervals import Region
from doserule.core.numbers import compare
from doserule.core.values import TRUE, Flags, Numbers


def lies_in(tox: Numbers, region: Region) -> Flags:
    inside = np.zeros(tox.shape, bool)
    for part in region:
        above = compare(tox, ">=" if part.includes_low else ">", np.array([part.low]))
        below = compare(tox, "<=" if part.includes_high else "<", np.array([part.high]))
        inside |= np.minimum(above, below) == TRUE
    return inside
