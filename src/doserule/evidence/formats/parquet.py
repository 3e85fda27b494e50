"""Parquet, through pyarrow."""

import pyarrow.parquet

from doserule.core.errors import Place, refusal
from doserule.evidence import limits
from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    if parquet.metadata.num_rows * parquet.metadata.num_columns > limits.DRAW_VALUES:
        raise refusal(f"this file holds more values than the limit of {limits.DRAW_VALUES:,}", Place(file))
    frame = parquet.read(use_threads=False)
    # An integer or dictionary column with nulls must not be filled with a value.
    columns = [
        c.to_pylist() if c.null_count and not pyarrow.types.is_floating(c.type) else c for c in frame.columns
    ]
    return [table_of(zip(frame.column_names, columns, strict=True), origin, file)]
