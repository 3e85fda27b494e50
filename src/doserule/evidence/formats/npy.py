"""NumPy's `.npy`."""

from io import BytesIO

from numpy.lib.format import read_array

from doserule.evidence.arrays import tox_tables
from doserule.evidence.frames import table_of
from doserule.evidence.gathered import Input
from doserule.evidence.grid import Expected
from doserule.evidence.table import Table


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[Table]:
    array = read_array(BytesIO(content), allow_pickle=False)
    if not array.itemsize:
        raise ValueError("its values are empty")
    if array.dtype.names:
        return [table_of(((name, array[name]) for name in array.dtype.names), origin, file)]
    return tox_tables(array, origin, file)
