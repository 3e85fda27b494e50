"""The table that a rule decides on: named columns with one value per dose."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from doserule.core.errors import Finding
from doserule.core.values import Numbers, Values
from doserule.trial.course import Course
from doserule.trial.doses import Doses

Origin = Literal["summary", "data", "draws", "model"]


class Column(NamedTuple):
    """Every array has the shape (doses,). NaN in `mcse` or `ess` means that there is none."""

    values: Values
    origin: Origin
    mcse: Numbers | None = None
    ess: Numbers | None = None
    error: Numbers | None = None
    """A bound on the error of a direct calculation."""
    draws: Numbers | None = None
    """How many draws each value rests on. With no `ess`, `mcse` takes them as independent."""
    rounding: Numbers | None = None
    """Half a unit of the last digit, for supplied values that were written to few digits."""


class Table(NamedTuple):
    doses: Doses
    columns: Mapping[str, Column]
    sketches: Mapping[str, Numbers] = {}
    """For columns from draws: how their errors go together. See `DrawEstimate.sketch`."""
    distrusted: frozenset[str] = frozenset()
    """Columns whose draws cannot be relied on, or do not match the model."""
    findings: tuple[Finding, ...] = ()
    curve: Mapping[str, Numbers] = {}
    """Where `tox` came as draws: each dose's `mean`, its 95% interval from `low` to `high`, and its
    `underdose`, `target` and `overdose` probabilities."""

    def batch(self) -> dict[str, Values]:
        """The values as the evaluator takes them: a batch of one."""
        return {name: column.values[:, None] for name, column in self.columns.items()}

    def enrolled(self, course: Course | None) -> int | None:
        """The patients who count towards `max_patients`, if the trial data or a summary says."""
        if course is not None:
            return course.enrolled
        patients = self.columns["n"].values.sum() if "n" in self.columns else math.nan
        return None if math.isnan(patients) else int(patients)
