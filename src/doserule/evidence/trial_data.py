"""Trial data: one row for each cohort or patient. Only counts by dose leave this module."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from doserule.core.values import Flags, Numbers, Values, truths
from doserule.evidence.cells import is_numeric, text_of, truth_of
from doserule.evidence.dose_list import DoseList, brief
from doserule.evidence.dose_order import numbers_in
from doserule.evidence.headers import Mappings, header_of
from doserule.evidence.sources import open_table
from doserule.evidence.summary import dose_column
from doserule.trial.columns import COHORT_COLUMNS
from doserule.trial.table import Column

_COLUMNS = ("dose", "dlt", "n", "cohort", "backfill")
# A `subjid` need only be unique within its site, so the wider identifiers come first.
_IDENTIFIERS = ("usubjid", "patient", "subject", "subjid", "id")


class TrialData:
    def __init__(self, source: Any, mappings: Mappings) -> None:
        def expected(text: str) -> bool:
            return any(name in _COLUMNS + _IDENTIFIERS for name in mappings.names_of(text))

        self.table = open_table(source, "data", expected)
        self.found = mappings.resolve(self.table.headers)
        self._dose = dose_column(self.table, self.found)

    def locate(self, doses: DoseList) -> None:
        # A failed export looks just like this, and would get a dose from the prior alone.
        if not self.table.rows:
            advice = "if nobody has been treated yet, say so with a row whose `n` and `dlt` are 0"
            raise self.table.refusal("there are no rows under the header", advice)
        self._positions = np.array(doses.of_column(self.table, self._dose, complete=False), dtype=np.intp)

    def columns(self, doses: int, needed: Collection[str]) -> dict[str, Column]:
        n = self._patients()
        dlt = self._dlts(n)
        values = {
            name: np.bincount(self._positions, each, doses) + 0.0 for name, each in (("n", n), ("dlt", dlt))
        }
        # Cohorts that cannot be put in order do no harm to a rule that never asks for it.
        if any(name in needed for name in COHORT_COLUMNS):
            values |= self._cohort_columns(n, dlt, doses)
        return {name: Column(each, "data") for name, each in values.items()}

    def _index(self, name: str) -> int | None:
        return self.table.only(name, self.found.get(name))

    def _patients(self) -> Numbers:
        table, index = self.table, self._index("n")
        identifier = next((self._index(name) for name in _IDENTIFIERS if name in self.found), None)
        if index is None:
            n = np.ones(table.rows)
            if identifier is None:
                self._check_rows_are_patients()
        else:
            n = table.counts(index)
            table.refuse_where(np.isnan(n), index, "is unknown", "write the number of evaluable patients")
        if identifier is not None and (n <= 1).all():
            self._refuse_repeated_patient(identifier)
        return n

    def _check_rows_are_patients(self) -> None:
        table, read = self.table, {self._index(name) for name in _COLUMNS}
        others = [
            table.title(index)
            for index, text in enumerate(table.headers)
            if index not in read and (index or text) and any(cell is not None for cell in table.cells(index))
        ]
        if others:
            raise table.refusal(
                f"there is no `n` column, and {brief(others)} may hold the number of patients",
                "name the count with --column n=HEADER\nif each row is one patient, name the column that "
                "identifies them with --column patient=HEADER, or remove the other columns",
            )
        if (cohort := self._index("cohort")) is not None and 1 < table.rows == len(set(table.cells(cohort))):
            raise table.refusal(
                "there is one row for each cohort, and no `n` column to say how many patients it had",
                "add `n`, or name it with --column n=HEADER; write 1 for a cohort of one patient",
            )

    def _refuse_repeated_patient(self, index: int) -> None:
        rows: dict[str, int] = {}
        for row, cell in enumerate(self.table.cells(index)):
            if cell is not None and (first := rows.setdefault(text_of(cell).lower(), row)) != row:
                line = self.table.line(first, index)
                message = f"this is the same patient as in {f'line {line}' if line else f'row {first + 1}'}"
                raise self.table.refusal(message, "give each patient one row, for the DLT period", row)

    def _dlts(self, n: Numbers) -> Numbers:
        table, index = self.table, self._index("dlt")
        if index is None:
            raise table.refusal("there is no `dlt` column", "name it with --column dlt=HEADER")
        if header_of(table.headers[index]).percent:
            raise table.refusal(f"{table.title(index)} is a rate", "give the number of patients with a DLT")
        dlt = np.zeros(table.rows)
        for row, cell in enumerate(table.cells(index)):
            if (truth := truth_of(cell)) is not None:
                if truth and n[row] > 1:
                    raise table.cell_refusal(row, index, "does not say how many patients", "write the number")
                dlt[row] = truth
            elif cell is not None and is_numeric(cell):
                dlt[row] = table.number(cell, row, index).value
            elif cell is not None or n[row]:
                advice = "write 0 or 1, no or yes, or a count; a pending outcome is never read as no DLT"
                raise table.cell_refusal(row, index, "gives no outcome", advice)
        table.refuse_where(
            (dlt < 0) | (dlt % 1 > 0), index, "is not a count", "write a whole number, 0 or more"
        )
        advice = (
            "check both" if "n" in self.found else "with no `n` column, a row is one patient: write 0 or 1"
        )
        table.refuse_where(dlt > n, index, "is more DLTs than patients", advice)
        return dlt

    def _cohort_columns(self, n: Numbers, dlt: Numbers, doses: int) -> dict[str, Values]:
        if (index := self._index("cohort")) is None:
            return {}
        rows = np.flatnonzero((n > 0) & ~self._backfill())
        numbers, first, cohort = np.unique(self._cohort_numbers(index, rows), True, True)
        given = self._positions[rows]
        if (split := given != given[first][cohort]).any():
            advice = "number the cohorts through the whole trial, and mark backfill in a `backfill` column"
            raise self.table.cell_refusal(
                int(rows[split.argmax()]), index, "is a cohort at two doses", advice
            )
        last = rows[cohort == len(numbers) - 1]
        return {
            "current": truths(np.isin(np.arange(doses), self._positions[last])),
            "cohorts": np.bincount(given[first], minlength=doses) + 0.0,
            "last_n": np.full(doses, n[last].sum()),
            "last_dlt": np.full(doses, dlt[last].sum()),
        }

    def _cohort_numbers(self, index: int, rows: Values) -> Numbers:
        """`3`, or labels such as `C3` that differ only in their number."""
        every = self.table.cells(index)
        cells = [every[row] for row in rows]
        labels = [text_of(cell) for cell in cells]
        advice = "number the cohorts 1, 2, 3, in the order of treatment"
        for row, label in zip(rows.tolist(), labels, strict=True):
            if re.search(r"[0-9][.,](?!0+$)[0-9]{2}", label):
                fault = "gives no clear order: 1.10 may come before or after 1.9"
                raise self.table.cell_refusal(row, index, fault, advice)
        if all(labels) and not any(map(is_numeric, cells)):
            if len(set(labels)) < 2:
                return np.zeros(len(labels))
            numbers = numbers_in(labels)
            if numbers and not any(number.startswith("-") for number in numbers):
                return np.array(numbers, dtype=float)
        values = []
        for row, cell in zip(rows.tolist(), cells, strict=True):
            if cell is None or not is_numeric(cell):
                raise self.table.cell_refusal(row, index, "gives no order", advice)
            values.append(self.table.number(cell, row, index).value)
        return np.array(values)

    def _backfill(self) -> Flags:
        marked = np.zeros(self.table.rows, dtype=bool)
        if (index := self._index("backfill")) is not None:
            for row, cell in enumerate(self.table.cells(index)):
                mark = truth_of(cell)
                if mark is None and cell is not None:
                    if not is_numeric(cell) or self.table.number(cell, row, index).value not in (0, 1):
                        raise self.table.cell_refusal(
                            row, index, "is not yes or no", "write yes or no, 1 or 0"
                        )
                    mark = self.table.number(cell, row, index).value == 1
                marked[row] = bool(mark)
        return marked
