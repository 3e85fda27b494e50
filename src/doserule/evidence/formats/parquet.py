"""Parquet, through pyarrow."""

import pyarrow.parquet

from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.frames import table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    # Sizes come from the row groups: pyarrow ends the process if asked about a damaged column.
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    count = sum(group.num_rows * group.num_columns for group in groups)
    maxima.refuse_past(count, maxima.values(origin.role), "values", file)
    size = sum(group.total_byte_size for group in groups)
    maxima.refuse_past(size, maxima.unpacked_bytes(origin.role), "bytes, unpacked,", file)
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
