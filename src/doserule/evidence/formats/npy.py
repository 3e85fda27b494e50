"""NumPy's `.npy`."""

from io import BytesIO

from numpy.lib.format import read_array

from doserule.evidence.arrays import tox_tables
from doserule.evidence.cell_table import CellTable
from doserule.evidence.frames import table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    array = read_array(BytesIO(content), allow_pickle=False)
    if not array.itemsize:
        raise ValueError("its values are empty")
    if array.dtype.names:
        return [table_of(((name, array[name]) for name in array.dtype.names), origin, file)]
    return tox_tables(array, origin, file)
