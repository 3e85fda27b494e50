"""Parquet, through pyarrow."""

import pyarrow.parquet

from doserule.evidence import limits
from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.refuse_past(sum(chunk.num_values for chunk in chunks), limits.values(origin.role), "values", file)
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.refuse_past(size, limits.unpacked_bytes(origin.role), "bytes, unpacked,", file)
    # As dictionaries, texts are held once however often they repeat.
    frame = pyarrow.parquet.ParquetFile(
        pyarrow.BufferReader(content), read_dictionary=[chunk.path_in_schema for chunk in chunks]
    ).read(use_threads=False)
    # An integer or dictionary column with nulls must not be filled with a value.
    columns = [
        c.to_pylist() if c.null_count and not pyarrow.types.is_floating(c.type) else c for c in frame.columns
    ]
    return [table_of(zip(frame.column_names, columns, strict=True), origin, file)]
