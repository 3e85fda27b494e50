"""Columns held in Python: a mapping, or a pandas or polars frame. Neither library is imported."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.words import counted
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import cell_of, quoted, text_of, tidy
from doserule.evidence.supplied import Input, Role


def described(source: object, role: Role) -> Input:
    return Input(role, f"<{type(source).__name__}>", None, "python")


def named_columns(source: Any, role: Role) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        indexes = [values.index for values in source.values() if hasattr(values, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            message = "these pandas columns differ in their index, so their rows may not belong together"
            raise refusal(message, Place(described(source, role).name), "join them into one DataFrame")
        return source.items()
    if hasattr(source, "get_columns"):
        return [(series.name, series) for series in source.get_columns()]
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        index = source.index
        only_counts = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
        if role == "data" and only_counts and index.name is None:
            return list(source.items())
        # The index stands where it would in a file, unless it only repeats a column.
        levels = [(name, level) for level, name in enumerate(index.names) if name not in source.columns]
        return [*((name, index.get_level_values(level)) for name, level in levels), *source.items()]
    advice = "give a path, a mapping of columns, or a pandas or polars DataFrame"
    raise refusal(f"cannot read `{role}` from an object of type {type(source).__name__}", None, advice)


def table_of(named: Iterable[tuple[Any, Any]], origin: Input, file: str) -> CellTable:
    headers, columns = [], []
    for name, values in named:
        headers.append(tidy(name) if isinstance(name, str) else text_of(cell_of(name)))
        column = _column(values)
        columns.append(column)
        if column is None:
            message = f"{quoted(headers[-1])} is not a column"
            raise refusal(message, Place(file), "give a list or an array, with one value a row")
        if len(column) != len(columns[0]):
            message = f"{quoted(headers[-1])} has {counted(len(column), 'value')}"
            message += f", but {quoted(headers[0])} has {len(columns[0]):,}"
            raise refusal(message, Place(file), "give every column one value a row")
    return CellTable(origin, file, headers, columns, decimal_mark="point assumed")


def _column(values: Any) -> Any:
    if isinstance(values, list | tuple | range):
        return list(values)
    array = np.asanyarray(values)
    if type(array) is not np.ndarray and hasattr(array, "mask"):
        return array.tolist() if array.ndim == 1 else None
    return array if array.ndim == 1 else None
