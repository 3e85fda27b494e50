"""The built-in selectors."""

import numpy as np

from doserule.core.numbers import least_equal
from doserule.core.registry import Selector, register
from doserule.core.values import Flags, Numbers, Type, only


def _highest(candidates: Flags, values: Numbers) -> Flags:
    competing = only(values, candidates)
    return competing >= least_equal(np.fmax.reduce(competing))


def _lowest(candidates: Flags, values: Numbers) -> Flags:
    return _highest(candidates, -values)


for _name, _choose in (("highest", _highest), ("lowest", _lowest)):
    register(
        Selector(
            _name, _choose, arguments=(Type.NUMBER,), ranks=True, wording=f"the dose with the {_name} {{0}}"
        )
    )
