"""ArviZ's NetCDF files: the `posterior` group, and the divergences in `sample_stats`."""

import math
from io import BytesIO
from typing import Any

import h5netcdf
import h5py
import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Values
from doserule.evidence import maxima
from doserule.evidence.arrays import DOSE_COORDINATES, SAMPLING, chain_tables
from doserule.evidence.cell_table import CellTable
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input

_BEST_PACKING = 1_100
"""Values a byte; deflate reaches 1,032."""


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    # h5netcdf prints a traceback if it meets damage while opening, so h5py meets it first.
    with h5py.File(BytesIO(content), "r") as probe:
        probe.attrs.get("_nc3_strict")
    with h5netcdf.File(BytesIO(content), "r") as root:
        group = root.groups.get("posterior", root)
        variables = {
            name: variable
            for name, variable in group.variables.items()
            if {*SAMPLING} <= {*variable.dimensions} and variable.ndim <= 3
        }
        if not variables:
            message = "there is no `posterior` group with draws along `chain` and `draw`"
            raise refusal(message, Place(file), "save the result of sampling with its to_netcdf()")
        if "sample_stats" in root.groups and "diverging" in root["sample_stats"].variables:
            variables["divergent__"] = root["sample_stats"].variables["diverging"]
        size = sum(math.prod(variable.shape) for variable in variables.values())
        maxima.refuse_past(size, maxima.values(origin.role), "values", file)
        # HDF5 makes up the values that were never written.
        if size > _BEST_PACKING * len(content):
            raise ValueError("it declares more values than it holds")
        labels = {name: _labels(variable, [group, root], file) for name, variable in variables.items()}
        arrays = {name: _by_chain_and_draw(variable) for name, variable in variables.items()}
    return chain_tables(arrays, origin, file, labels)


def _labels(variable: Any, groups: list[Any], file: str) -> list[Any]:
    """What the file calls the doses. A group inherits the coordinates of the root."""
    along = tuple(dimension for dimension in variable.dimensions if dimension not in SAMPLING)
    if not along:
        return []
    for name in (*DOSE_COORDINATES, along[0]):
        for group in groups:
            if name in group.variables and group.variables[name].dimensions == along:
                maxima.refuse_past(group.variables[name].shape[0], maxima.COLUMNS, "columns", file)
                return list(group.variables[name][...])
    return []


def _by_chain_and_draw(variable: Any) -> Values:
    values: Values = variable[...]
    if "_FillValue" in variable.attrs and (missing := values == variable.attrs["_FillValue"]).any():
        values = np.where(missing, np.nan, values)
    if "scale_factor" in variable.attrs or "add_offset" in variable.attrs:
        values = values * variable.attrs.get("scale_factor", 1) + variable.attrs.get("add_offset", 0)
    return np.moveaxis(values, [variable.dimensions.index(name) for name in SAMPLING], [0, 1])
