"""How values are held: arrays of (doses, tables), where either axis may have length 1.

Numbers are float64 with NaN for unknown, and texts are str with "" for unknown. Truth values are
int8 in the order FALSE < UNKNOWN < TRUE, so `and` is the minimum, `or` the maximum, `not` the negative.
"""

from enum import Enum
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]
Numbers = NDArray[np.float64]
Truths = NDArray[np.int8]
Flags = NDArray[np.bool_]

TRUE: Final = np.int8(1)
UNKNOWN: Final = np.int8(0)
FALSE: Final = np.int8(-1)


class Type(Enum):
    NUMBER = "number"
    TRUTH = "truth"
    TEXT = "text"
    LABEL = "label"
    """A dose that has no amount. It is held as its level, and has no arithmetic."""


_OF_KINDS = {"f": Type.NUMBER, "i": Type.TRUTH, "U": Type.TEXT}

some = np.count_nonzero
"""As a test, it is `flags.any()`, and several times faster on the few flags of one table."""


def type_of(values: Values) -> Type:
    return _OF_KINDS[values.dtype.kind]


def truths(holds: Flags, fails: Flags | None = None) -> Truths:
    """TRUE where `holds`, FALSE where `fails` (by default everywhere else), otherwise UNKNOWN."""
    return holds.view(np.int8) - (~holds if fails is None else fails).view(np.int8)


def unknown_like(values: Values) -> Any:
    return {"f": np.nan, "i": UNKNOWN, "U": ""}[values.dtype.kind]


def is_unknown(values: Values) -> Flags:
    unknown: Flags = np.isnan(values) if values.dtype.kind == "f" else values == unknown_like(values)
    return unknown


def per_dose(values: Values, doses: int) -> Values:
    """The first table's values, as (doses,)."""
    return values[:, 0] if len(values) > 1 else values[:, 0].repeat(doses)


def plain(values: Values) -> list[Any]:
    """One value per dose as Python's own: float, bool or str, and None for unknown."""
    if values.dtype.kind == "f":
        return [value if value == value else None for value in values.tolist()]
    if values.dtype.kind == "i":
        return [value > 0 if value else None for value in values.tolist()]
    return [value or None for value in values.tolist()]


def flagged(flags: Flags) -> list[int]:
    """The indexes of the flagged doses of one table."""
    return [index for index, flag in enumerate(flags.ravel().tolist()) if flag]


def only(values: Numbers, where: Flags) -> Numbers:
    """Make `values` NaN wherever `where` does not hold, in place.

    A float with every bit set is NaN. Setting bits is far faster than `np.where` on an irregular pattern.
    """
    bits = values.view(np.int64)
    bits |= where.view(np.int8) - np.int8(1)
    return values
