"""Parquet, through pyarrow."""

import pyarrow.parquet

from doserule.evidence import limits
from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    # Sizes come from the row groups: pyarrow ends the process if asked about a damaged column.
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    count = sum(group.num_rows * group.num_columns for group in groups)
    limits.refuse_past(count, limits.values(origin.role), "values", file)
    size = sum(group.total_byte_size for group in groups)
    limits.refuse_past(size, limits.unpacked_bytes(origin.role), "bytes, unpacked,", file)
    # As dictionaries, texts are held once however often they repeat.
    texts = [
        field.name
        for field in parquet.schema_arrow
        if "string" in str(field.type) and not field.type.num_fields
    ]
    parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content), read_dictionary=texts)
    frame = parquet.read(use_threads=False)
    # An integer or dictionary column with nulls must not be filled with a value.
    columns = [
        c.to_pylist() if c.null_count and not pyarrow.types.is_floating(c.type) else c for c in frame.columns
    ]
    return [table_of(zip(frame.column_names, columns, strict=True), origin, file)]
