"""The built-in selectors."""

import numpy as np

from doserule.core.numbers import compare
from doserule.core.registry import Selector, register
from doserule.core.values import TRUE, Flags, Numbers, Type, only


def _highest(candidates: Flags, values: Numbers) -> Flags:
    competing = only(values, candidates)
    highest: Flags = compare(competing, ">=", np.fmax.reduce(competing)) == TRUE
    return highest


def _lowest(candidates: Flags, values: Numbers) -> Flags:
    return _highest(candidates, -values)


for _name, _choose in (("highest", _highest), ("lowest", _lowest)):
    register(
        Selector(
            _name, _choose, arguments=(Type.NUMBER,), ranks=True, wording=f"the dose with the {_name} {{0}}"
        )
    )
