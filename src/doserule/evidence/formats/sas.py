"""SAS data sets and transport files, through pyreadstat."""

from io import BytesIO

import pyreadstat

from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    # A transport file does not count its rows, but it is padded to whole records of 80 bytes.
    if origin.format == "xpt" and len(content) % 80:
        raise ValueError("it is cut off, or is no transport file")
    reader = pyreadstat.read_xport if origin.format == "xpt" else pyreadstat.read_sas7bdat
    columns, _ = reader(BytesIO(content), output_format="dict")
    return [table_of(columns.items(), origin, file)]
