"""The shape of a grid over (log α, log β), however it is chosen."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.models.blrm.density import Rows
from doserule.models.priors import Normal

SIDES = np.array([-1.0, 1.0])
_KNEE, _WIDTH, _STRETCH = 0.3, 0.7, 6.0
"""The hyperbola bends where β times the span of log doses is exp(_KNEE), over about _WIDTH in u.
Rows far below the bend are _STRETCH times as far apart as those above it. Only speed depends on these."""
_MEAN, _BEND = (_STRETCH + 1) / 2, (_STRETCH - 1) / 2


class Grid(NamedTuple):
    """Rows for each prior component in turn, each row with its own evenly spaced columns."""

    rows: Rows
    left: Numbers
    step: Numbers
    area: Numbers
    """Each row's first intercept, the distance between its columns, and a cell's area, as (rows, 1)."""
    columns: int

    @classmethod
    def of(cls, parts: Sequence[tuple[Rows, Numbers, Numbers]], columns: int) -> "Grid":
        """From each component's rows, their windows of log α as (rows, 2), and their widths."""
        all_rows, windows, widths = zip(*parts, strict=True)
        rows = Rows(*map(np.concatenate, zip(*all_rows, strict=True)))
        left, right = np.concatenate(windows).T[:, :, None]
        step = (right - left) / columns
        return cls(rows, left, step, step * np.concatenate(widths)[:, None], columns)

    @property
    def intercepts(self) -> Numbers:
        return self.left + self.step * np.arange(self.columns)

    def blocks(self, cells: int) -> Iterator["Grid"]:
        """The grid in runs of rows, of about this many cells each."""
        size = max(1, cells // self.columns)
        if size >= len(self.left):
            yield self
            return
        for first in range(0, len(self.left), size):
            part = slice(first, first + size)
            rows = Rows(*(field[part] for field in self.rows))
            yield Grid(rows, self.left[part], self.step[part], self.area[part], self.columns)


class Spacing(NamedTuple):
    """Where rows go. On a nearly flat curve, log β hardly matters, so rows there lie further apart.

    Rows are evenly spaced in a position u, and log β is a hyperbola in u: smooth, so that sums over
    rows still converge geometrically.
    """

    knee: float

    @classmethod
    def of(cls, log_ratios: Numbers) -> "Spacing":
        with_reference = [0.0, *log_ratios.tolist()]
        span = max(with_reference) - min(with_reference)
        return cls(_KNEE - math.log(max(span, 0.1)))

    def position(self, log_beta: float) -> float:
        beyond = log_beta - self.knee
        return (_MEAN * beyond + _BEND * math.sqrt(beyond**2 + _STRETCH * _WIDTH**2)) / _STRETCH

    def fewest_rows(self, normal: Normal, low: float, high: float) -> int:
        """With fewer, a cut could graze a correlated prior between two rows, unseen by any error check.

        Where a cut runs parallel to the prior's ridge, it curves away by correlation × sd[0] / sd[1]
        per squared unit of log β. These rows keep the gap between them to a tenth of the ridge's SD.
        """
        curvature = abs(normal.correlation) * normal.sd[0] / normal.sd[1]
        span = _STRETCH * (self.position(high) - self.position(low))
        return math.ceil(span * math.sqrt(curvature / (0.8 * normal.spread)))

    def rows(self, low: float, high: float, count: int) -> tuple[Numbers, Numbers]:
        """Each row's log β, and the width that it stands for."""
        first = self.position(low)
        step = (self.position(high) - first) / (count - 1)
        u = first + step * np.arange(count)
        root = np.sqrt(u**2 + _WIDTH**2)
        return self.knee + _MEAN * u - _BEND * root, step * (_MEAN - _BEND * u / root)
