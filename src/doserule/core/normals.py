"""A few seeded normal numbers. Importing numpy's generators would take longer than an exact fit."""

import random
from functools import lru_cache

import numpy as np

from doserule.core.values import Numbers


@lru_cache(maxsize=16)
def few_normals(seed: int, rows: int, columns: int) -> Numbers:
    """By Box and Muller's method. The result is shared, so it cannot be changed."""
    bits = np.frombuffer(random.Random(seed).randbytes(8 * rows * columns), "<u4")
    radius, angle = (bits.reshape(2, rows, columns) + 0.5) / 2**32
    normals: Numbers = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
    normals.flags.writeable = False
    return normals
