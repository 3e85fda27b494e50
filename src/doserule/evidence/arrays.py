"""Named arrays of draws, as the table that a sampler would have written for each chain."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Values
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import cell_of, quoted, text_of
from doserule.evidence.frames import table_of
from doserule.evidence.supplied import Input

Chain = list[tuple[str, Any]]
"""Columns, each with its header."""

SAMPLING = ("chain", "draw")
DOSE_COORDINATES = ("dose", "doses", "Dose")
"""A coordinate of such a name labels the doses, even where their dimension has a name of its own."""
_SHAPES = "give an array of (draws, doses) or (chains, draws, doses)"
_POSITION = re.compile(r".*\[(.+)\]|(?:V|column_)([0-9]+)")


def columns_of(name: str, array: Values, file: str, labels: Sequence[Any] = ()) -> Chain:
    """(draws,) is one column, and (draws, doses) is `name[1]`, `name[2]`, …, or `name[LABEL]`."""
    if array.ndim == 1:
        return [(name, array)]
    if array.ndim != 2 or array.shape[1] > maxima.COLUMNS:
        message = f"{quoted(name)} has the wrong shape: the doses must run along its last axis"
        raise refusal(message, Place(file), _SHAPES)
    texts = [text_of(cell_of(label)) for label in labels or range(1, array.shape[1] + 1)]
    indexes = [(match[1] or match[2]) if (match := _POSITION.fullmatch(text)) else text for text in texts]
    return [(f"{name}[{index}]", column) for index, column in zip(indexes, array.T, strict=True)]


def chain_tables(
    arrays: Mapping[str, Values], origin: Input, file: str, labels: Mapping[str, Sequence[Any]] | None = None
) -> list[CellTable]:
    """Every array has the chains along its first axis, and the draws along its second."""
    shapes = {array.shape[:2] for array in arrays.values()}
    shape = shapes.pop() if len(shapes) == 1 else ()
    if len(shape) < 2 or not all(shape):
        message = "the arrays are empty, or differ in their numbers of chains or draws"
        raise refusal(message, Place(file), _SHAPES)
    if shape[0] > maxima.CHAINS:
        raise refusal(f"there are more chains than the limit of {maxima.CHAINS:,}", Place(file), _SHAPES)
    width = sum(array[0, 0].size if array.ndim > 2 else 1 for array in arrays.values())
    maxima.refuse_past(shape[0] * width, maxima.TABLE_CELLS, "columns, over all the chains,", file)
    tables = []
    for chain in range(shape[0]):
        named = (
            columns_of(name, array[chain], file, (labels or {}).get(name, ()))
            for name, array in arrays.items()
        )
        tables.append(table_of((column for columns in named for column in columns), origin, file))
    return numbered(tables)


def numbered(chains: list[CellTable]) -> list[CellTable]:
    """With no lines to point at, a refusal names the chain."""
    if len(chains) > 1:
        for number, table in enumerate(chains, 1):
            table.part = f"chain {number}, "
    return chains


def labels_of(values: Any) -> list[Any]:
    """What a frame or an xarray calls its doses, which need not stand in the rule's order."""
    if hasattr(values, "dims"):
        others = [name for name in values.dims if name not in SAMPLING]
        if not others:
            return []
        named = (
            name for name in DOSE_COORDINATES if name in values.coords and values[name].dims == (others[-1],)
        )
        return list(values[next(named, others[-1])].values)
    return list(getattr(values, "columns", ()))


def as_array(values: Any, file: str) -> Values:
    if hasattr(values, "dims"):
        values = values.transpose(*SAMPLING, ..., missing_dims="ignore")
    if isinstance(values, list | tuple):
        for item in values:
            if type(item) is not np.ndarray and len(getattr(item, "shape", ())) > 0:
                message = f"a list of {type(item).__name__} objects would lose their labels or masks"
                raise refusal(message, Place(file), "join them into one frame or array")
    try:
        array: Values = np.asanyarray(values)
    except ValueError:
        raise refusal(
            "the rows of these draws differ in length", Place(file), "give one value a dose"
        ) from None
    return array


def tox_tables(array: Values, origin: Input, file: str) -> list[CellTable]:
    """An array with no names holds draws of `tox`."""
    if array.ndim not in (2, 3):
        message = f"an array of draws cannot have the shape {array.shape}"
        raise refusal(message, Place(file), _SHAPES)
    return chain_tables({"tox": array if array.ndim == 3 else array[None]}, origin, file)
