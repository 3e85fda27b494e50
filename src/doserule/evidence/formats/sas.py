"""SAS data sets and transport files, through pyreadstat."""

from io import BytesIO
from itertools import count
from types import NoneType
from typing import Any

import numpy as np
import pyreadstat

from doserule.core.values import Values
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.frames import table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input

VALUES_AT_ONCE = 25_000_000
"""pyreadstat gives Python's numbers, at five times an array's size. But each read starts from the top."""


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    # A transport file does not count its rows, but it is padded to whole records of 80 bytes.
    if origin.format == "xpt" and len(content) % 80:
        raise ValueError("it is cut off, or is no transport file")
    reader = pyreadstat.read_xport if origin.format == "xpt" else pyreadstat.read_sas7bdat
    _, metadata = reader(BytesIO(content), output_format="dict", metadataonly=True)
    parts: dict[str, list[Values]] = {name: [] for name in metadata.column_names}
    rows = max(1, VALUES_AT_ONCE // len(parts))
    for first in count(0, rows):
        columns, _ = reader(BytesIO(content), output_format="dict", row_offset=first, row_limit=rows)
        for name, arrays in parts.items():
            arrays.append(_array(columns.pop(name)))
        found = len(arrays[-1])
        maxima.refuse_past((first + found) * len(parts), maxima.DRAW_VALUES, "values", file)
        if found < rows:
            break
    return [table_of(((name, np.concatenate(parts.pop(name))) for name in list(parts)), origin, file)]


def _array(cells: list[Any]) -> Values:
    return np.array(cells, float if {*map(type, cells)} <= {float, NoneType} else object)
