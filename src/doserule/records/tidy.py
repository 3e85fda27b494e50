"""Rows to the columns that pandas and polars take."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Columns = dict[str, list[Any]]


def tidy(names: Iterable[str], rows: Sequence[Mapping[str, Any]]) -> Columns:
    """A list in a cell becomes text, as in `10, 20`. An empty list or a missing cell is None."""
    return {name: [_cell(row.get(name)) for row in rows] for name in names}


def names_in(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Those that any row has, in the order of their first use."""
    return list(dict.fromkeys(name for row in rows for name in row))


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or None
    return value
