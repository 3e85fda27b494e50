"""The built-in selectors."""

from functools import partial

import numpy as np

from doserule.core.numbers import least_equal
from doserule.core.registry import Selector, register
from doserule.core.values import Flags, Numbers, Type, only


def _highest(candidates: Flags, values: Numbers) -> Flags:
    competing = only(values, candidates)
    return competing >= least_equal(np.fmax.reduce(competing))


def _lowest(candidates: Flags, values: Numbers) -> Flags:
    return _highest(candidates, -values)


_by_rank = partial(Selector, arguments=(Type.NUMBER,), ranks=True)
register(_by_rank("highest", _highest, extreme="highest", wording="the dose with the highest {0}"))
register(_by_rank("lowest", _lowest, extreme="lowest", wording="the dose with the lowest {0}"))
