"""A trial's state as one row of counts. It holds the order of cohorts only as far as the rule reads it."""

from collections.abc import Container, Mapping

import numpy as np

from doserule.core.values import TRUE, Values, truths
from doserule.core.words import listed
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import Doses
from doserule.trial.table import Column

States = Values
"""(states, counts), of an unsigned type."""

_BY_DOSE = ("n", "dlt", "cohorts")


class Layout:
    """Where each column stands in a row. `current` is held as a level, and is 0 before any cohort."""

    def __init__(self, doses: Doses, read: Container[str]) -> None:
        self._doses, self._count = doses, len(doses.labels)
        self._places: dict[str, slice] = {}
        self.width = 0
        for name in (*COUNT_COLUMNS, *(name for name in COHORT_COLUMNS if name in read)):
            start, self.width = self.width, self.width + (self._count if name in _BY_DOSE else 1)
            self._places[name] = slice(start, self.width)

    def first(self, max_patients: int, data: Mapping[str, Column] = {}) -> States:
        """The one state that trial data describes; by default, that before any patient."""
        row = np.zeros((1, self.width))
        for name, place in self._places.items() if data else ():
            values = data[name].values
            if name == "current":
                values = (np.flatnonzero(values == TRUE) + 1).sum(keepdims=True)
            row[0, place] = values[: place.stop - place.start]
        return row.astype(np.min_scalar_type(int(max(max_patients, self._count, row.max()))))

    def counts(self, states: States, name: str) -> Values:
        """`n` or `dlt`, as (states, doses)."""
        return states[:, self._places[name]]

    def data_sets(self, states: States) -> States:
        """`n` and `dlt` alone, which is all that a model reads."""
        return states[:, : self._places["dlt"].stop]

    def columns(self, states: States) -> dict[str, Values]:
        """As the evaluator takes them."""
        columns: dict[str, Values] = {
            name: states[:, place].T.astype(np.float64, order="C") for name, place in self._places.items()
        }
        if "current" in columns:
            columns["current"] = truths(columns["current"] == np.arange(1, self._count + 1)[:, None])
        return columns

    def after_cohort(self, states: States, dose: Values, size: Values | int, dlts: Values) -> States:
        """Each state, once one more cohort has been treated."""
        after, rows = states.copy(), np.arange(len(states))
        cohort = {"n": size, "dlt": dlts, "cohorts": 1, "current": dose + 1, "last_n": size, "last_dlt": dlts}
        for name, place in self._places.items():
            if name in _BY_DOSE:
                after[rows, place.start + dose] += np.asarray(cohort[name]).astype(after.dtype)
            else:
                after[:, place.start] = cohort[name]
        return after

    def described(self, state: Values) -> str:
        """`DLTs in 0/3 at 10 mg and 1/3 at 20 mg`."""
        n, dlt = (state[self._places[name]] for name in COUNT_COLUMNS)
        tried = [f"{dlt[i]}/{n[i]} at {self._doses.named(i)}" for i in np.flatnonzero(n).tolist()]
        if not tried:
            return "no patients"
        level = int(state[self._places["current"]][0]) if "current" in self._places else 0
        last = f", the last cohort at {self._doses.named(level - 1)}" if level else ""
        return f"DLTs in {listed(tried)}{last}"


def distinct(states: States) -> tuple[States, Values]:
    """The different rows in a fixed order, with equal data sets side by side, and where each row went."""
    rows = np.ascontiguousarray(states).view(f"V{states.shape[1] * states.itemsize}").ravel()
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    is_new = np.append(True, rows[1:] != rows[:-1])
    positions = np.empty(len(rows), np.int32)
    positions[order] = np.cumsum(is_new) - 1
    return rows[is_new].view(states.dtype).reshape(-1, states.shape[1]), positions
