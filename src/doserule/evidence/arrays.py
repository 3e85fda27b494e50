"""Named arrays of draws, as the table that a sampler would have written for each chain."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Values
from doserule.evidence import limits
from doserule.evidence.cells import quoted
from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.table import Table

Chain = list[tuple[str, Any]]
"""Columns, each with its header."""


def columns_of(name: str, array: Values, file: str, labels: Sequence[str] | None = None) -> Chain:
    """(draws,) is one column, and (draws, doses) is `name[1]`, `name[2]`, …"""
    if array.ndim == 1:
        return [(name, array)]
    if array.ndim != 2 or array.shape[1] > limits.COLUMNS:
        message = f"{quoted(name)} has the wrong shape: the doses must run along its last axis"
        raise refusal(message, Place(file), "give an array of (draws, doses) or (chains, draws, doses)")
    labels = labels or [str(index + 1) for index in range(array.shape[1])]
    return [(f"{name}[{label}]", column) for label, column in zip(labels, array.T, strict=True)]


def chain_tables(
    arrays: Mapping[str, Values], origin: Input, file: str, labels: Mapping[str, Sequence[str]] | None = None
) -> list[Table]:
    """Every array has the chains along its first axis, and the draws along its second."""
    shapes = {array.shape[:2] for array in arrays.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) < 2 or not all(shape) or shape[0] > limits.CHAINS:
        message = "the arrays are empty, or differ in their numbers of chains or draws"
        advice = (
            f"give arrays of (draws, doses) or (chains, draws, doses), with at most {limits.CHAINS:,} chains"
        )
        raise refusal(message, Place(file), advice)
    tables = []
    for chain in range(shape[0]):
        named = (
            columns_of(name, array[chain], file, (labels or {}).get(name)) for name, array in arrays.items()
        )
        tables.append(table_of((column for columns in named for column in columns), origin, file))
    return numbered(tables)


def numbered(chains: list[Table]) -> list[Table]:
    """With no lines to point at, a refusal names the chain."""
    for number, table in enumerate(chains if len(chains) > 1 else (), 1):
        table.part = f"chain {number}, "
    return chains


def as_array(values: Any, file: str) -> Values:
    try:
        array: Values = np.asanyarray(values)
    except ValueError:
        raise refusal(
            "the rows of these draws differ in length", Place(file), "give one value a dose"
        ) from None
    return array


def tox_tables(array: Values, origin: Input, file: str) -> list[Table]:
    """An array with no names holds draws of `tox`."""
    if array.ndim not in (2, 3):
        message = f"an array of draws cannot have the shape {array.shape}"
        raise refusal(message, Place(file), "give an array of (draws, doses) or (chains, draws, doses)")
    return chain_tables({"tox": array if array.ndim == 3 else array[None]}, origin, file)
