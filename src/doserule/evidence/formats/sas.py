"""SAS data sets and transport files, through pyreadstat."""

from io import BytesIO

import pyreadstat

from doserule.evidence.cell_table import CellTable
from doserule.evidence.frames import table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    # A transport file does not count its rows, but it is padded to whole records of 80 bytes.
    if origin.format == "xpt" and len(content) % 80:
        raise ValueError("it is cut off, or is no transport file")
    reader = pyreadstat.read_xport if origin.format == "xpt" else pyreadstat.read_sas7bdat
    columns, _ = reader(BytesIO(content), output_format="dict")
    return [table_of(columns.items(), origin, file)]
