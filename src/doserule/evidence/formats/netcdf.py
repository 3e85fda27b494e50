"""ArviZ's NetCDF files: the `posterior` group, and the divergences in `sample_stats`."""

import math
from io import BytesIO
from typing import Any

import h5netcdf
import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Values
from doserule.evidence import limits
from doserule.evidence.arrays import chain_tables
from doserule.evidence.cells import cell_of, text_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table

_SAMPLING = ("chain", "draw")


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    with h5netcdf.File(BytesIO(content), "r") as root:
        group = root.groups.get("posterior", root)
        variables = {
            name: variable
            for name, variable in group.variables.items()
            if {*_SAMPLING} <= {*variable.dimensions} and variable.ndim <= 3
        }
        if not variables:
            message = "there is no `posterior` group with draws along `chain` and `draw`"
            raise refusal(message, Place(file), "save the result of sampling with its to_netcdf()")
        if sum(math.prod(variable.shape) for variable in variables.values()) > limits.DRAW_VALUES:
            raise refusal(
                f"this file holds more values than the limit of {limits.DRAW_VALUES:,}", Place(file)
            )
        labels = {
            name: [text_of(cell_of(value)) for value in group.variables[dimension][...]]
            for name, variable in variables.items()
            for dimension in variable.dimensions
            if dimension not in _SAMPLING and dimension in group.variables
        }
        if "sample_stats" in root.groups and "diverging" in root["sample_stats"].variables:
            variables["divergent__"] = root["sample_stats"].variables["diverging"]
        arrays = {name: _by_chain_and_draw(variable) for name, variable in variables.items()}
    return chain_tables(arrays, origin, file, labels)


def _by_chain_and_draw(variable: Any) -> Values:
    values: Values = variable[...]
    if "scale_factor" in variable.attrs or "add_offset" in variable.attrs:
        values = values * variable.attrs.get("scale_factor", 1) + variable.attrs.get("add_offset", 0)
    return np.moveaxis(values, [variable.dimensions.index(name) for name in _SAMPLING], [0, 1])
