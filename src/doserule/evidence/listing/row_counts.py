"""What each row of a listing says of its patients: how many count, had a DLT, or are pending."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from doserule.core.errors import DoseRuleError
from doserule.core.numbers import show
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import Cell, is_numeric, plain_count, text_of, truth_of
from doserule.evidence.listing.column_roles import Roles
from doserule.evidence.needs import Needs

_NO_OUTCOME = (
    "ne",
    "not evaluable",
    "non-evaluable",
    "not applicable",
    "unknown",
    "unk",
    "nd",
    "-",
    "–",
    "—",
)


class Patients(NamedTuple):
    """The patients of one row. The fields mean what those of a `Cohort` do."""

    n: int
    dlt: int
    pending: int
    not_evaluable: int
    backfill: bool
    outcomes: Mapping[str, int]
    pending_outcomes: Mapping[str, tuple[int, int]]
    followup: tuple[float, ...]

    @property
    def treated(self) -> int:
        return self.n + self.pending + self.not_evaluable

    @property
    def none_is_evaluable(self) -> bool:
        return 0 < self.not_evaluable == self.treated


def is_pending(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() == "pending"


class RowCounter:
    """Reads the rows of a listing that has a `dlt` column."""

    def __init__(self, table: CellTable, roles: Roles, outcomes: Sequence[str], needs: Needs) -> None:
        self.table, self.outcomes, self.window = table, outcomes, needs.window
        self._borrowed_outcomes = [name for name in outcomes if name in needs.borrowed_outcomes]
        names = ("n", "dlt", "evaluable", "pending", "backfill", "followup", *outcomes)
        self.at = {name: column for name in names if (column := roles.column(name)) is not None}
        self.cells = {name: table.cells(column) for name, column in self.at.items()}
        for name in ("n", "dlt", *outcomes):
            if name in self.at and "%" in table.headers[self.at[name]]:
                raise table.refusal(f"{table.title(self.at[name])} is a rate", "give the number of patients")
        self._evaluable_is_count = any(
            (plain_count(cell) or 0) > 1 for cell in self.cells.get("evaluable", ())
        )

    def rows(self, groups: Sequence[int]) -> list[Patients]:
        """Most rows repeat another's cells, and are read once. Group 0 is the rule's own."""
        known: dict[tuple[object, ...], Patients] = {}
        rows = []
        for row, cells in enumerate(zip(*self.cells.values(), strict=True)):
            # True equals 1, but does not say how many patients.
            key = (groups[row] > 0, *cells, *map(type, cells))
            if key not in known:
                known[key] = self._patients(row, self._borrowed_outcomes if groups[row] else self.outcomes)
            rows.append(known[key])
        return rows

    def _patients(self, row: int, needed: Sequence[str]) -> Patients:
        treated = self._treated(row)
        evaluable, backfill = self._evaluable(row, treated), self._flag("backfill", row)
        dlt, pending = self._dlts_and_pending(row, evaluable) if evaluable else self._no_dlts(row, treated)
        followup: tuple[float, ...] = ()
        if self.window is not None and evaluable > dlt:
            followup = self._followup(row, evaluable - dlt, pending, self.window)
            pending = len(followup)
        outcomes, pending_outcomes = {}, {}
        for name in needed:
            outcomes[name], pending_outcomes[name] = self._outcome(name, row, evaluable - pending, pending)
        return Patients(
            evaluable - pending,
            dlt,
            pending,
            treated - evaluable,
            backfill,
            outcomes,
            pending_outcomes,
            followup,
        )

    def _refusal(self, name: str, row: int, fault: str, advice: str) -> DoseRuleError:
        return self.table.cell_refusal(row, self.at[name], fault, advice)

    def _cell(self, name: str, row: int) -> Cell:
        return self.cells[name][row] if name in self.cells else None

    def _count(self, name: str, row: int) -> int | None:
        """None for a cell that is no number."""
        cell = self._cell(name, row)
        count = plain_count(cell)
        if count is not None and count <= maxima.ROW_PATIENTS:
            return count
        if cell is None or not is_numeric(cell):
            return None
        number = self.table.number(cell, row, self.at[name])
        if number.percent or not number.value.is_integer() or not 0 <= number.value <= maxima.ROW_PATIENTS:
            advice = f"write a whole number, from 0 to {maxima.ROW_PATIENTS:,}"
            raise self._refusal(name, row, "is not a count", advice)
        return int(number.value)

    def _events(self, name: str, row: int, patients: int) -> int | None:
        """How many of the row's patients had the event; None if the cell does not say."""
        truth = truth_of(self._cell(name, row))
        if truth and patients > 1:
            raise self._refusal(name, row, "does not say how many patients", "write the number")
        count = self._count(name, row) if truth is None else int(truth)
        if count is not None and count > patients:
            what = "DLTs" if name == "dlt" else "events"
            advice = (
                "check both" if "n" in self.at else "with no `n` column, a row is one patient: write 0 or 1"
            )
            raise self._refusal(name, row, f"is more {what} than evaluable patients", advice)
        return count

    def _flag(self, name: str, row: int) -> bool:
        """An empty cell is no."""
        cell = self._cell(name, row)
        if cell is None or (truth := truth_of(cell)) is False:
            return False
        if not truth and self._count(name, row) not in (0, 1):
            raise self._refusal(name, row, "is not yes or no", "write yes or no, 1 or 0")
        return bool(truth or self._count(name, row))

    def _treated(self, row: int) -> int:
        if "n" not in self.at:
            return 1
        if (count := self._count("n", row)) is None:
            fault = "is unknown" if self._cell("n", row) is None else "is not a count"
            raise self._refusal("n", row, fault, "write the number of patients")
        return count

    def _evaluable(self, row: int, treated: int) -> int:
        cell = self._cell("evaluable", row)
        if "evaluable" not in self.at or not treated or is_pending(cell):
            return treated
        if (truth := truth_of(cell)) is not None:
            return treated if truth else 0
        if cell is None and (is_pending(self._cell("dlt", row)) or self._flag("pending", row)):
            return treated
        if (count := self._count("evaluable", row)) is None:
            raise self._refusal("evaluable", row, "is not yes or no", "write yes, no or pending")
        if count > treated:
            advice = "check both" if "n" in self.at else "for counts by cohort, use --column n=HEADER"
            raise self._refusal("evaluable", row, "is more patients than the row has", advice)
        if count == 1 < treated and not self._evaluable_is_count:
            advice = "write yes for all of them, or give the evaluable patients as `n`"
            raise self._refusal("evaluable", row, f"may mean one patient or all {treated:,}", advice)
        return count

    def _no_dlts(self, row: int, treated: int) -> tuple[int, int]:
        """For a row with no evaluable patient, which needs no outcome."""
        cell = self._cell("dlt", row)
        if truth_of(cell) or self._count("dlt", row):
            if treated:
                message = "this patient had a DLT, and is marked as not evaluable"
                raise self.table.refusal(
                    message, "a DLT is never left out: correct `evaluable` or `dlt`", row
                )
            raise self._refusal("dlt", row, "is more DLTs than patients", "check both")
        is_no = truth_of(cell) is False or is_numeric(cell)
        if not (is_no or cell is None or is_pending(cell) or text_of(cell).lower() in _NO_OUTCOME):
            advice = "write no, or leave it empty, for a patient who is not evaluable"
            raise self._refusal("dlt", row, "may be a DLT", advice)
        return 0, 0

    def _dlts_and_pending(self, row: int, evaluable: int) -> tuple[int, int]:
        cell, dlt = self._cell("dlt", row), self._events("dlt", row, evaluable)
        if "n" in self.at and self._count("pending", row):
            advice = "give the pending patients a row of their own, with `pending` under `dlt`"
            raise self._refusal("pending", row, "may or may not be among the patients of `n`", advice)
        is_waiting = self._flag("pending", row) or is_pending(self._cell("evaluable", row))
        if is_pending(cell) or (is_waiting and (cell is None or dlt is not None)):
            return dlt or 0, evaluable - (dlt or 0)
        if dlt is None:
            advice = "write yes or no, 1 or 0, a count, or pending; or mark the patient as no in `evaluable`"
            raise self._refusal("dlt", row, "gives no outcome", advice)
        return dlt, 0

    def _followup(self, row: int, without_dlt: int, pending: int, window: float) -> tuple[float, ...]:
        """The follow-up of each of the row's patients who is still inside the window."""
        cell = self._cell("followup", row)
        advice = f"write how long the patient has been followed, in the unit of the window of {show(window)}"
        if cell is None:
            raise self._refusal("followup", row, "gives no follow-up", advice)
        number = self.table.number(cell, row, self.at["followup"])
        if number.percent or number.value < 0:
            raise self._refusal("followup", row, "is no length of time", advice)
        if number.value < window:
            maxima.refuse_past(without_dlt, maxima.PENDING, "pending patients", self.table.file)
            return (number.value,) * without_dlt
        if pending:
            fault = "covers the whole window, but the outcome is pending"
            raise self._refusal("followup", row, fault, "give the follow-up that is known to be free of DLT")
        return ()

    def _outcome(self, name: str, row: int, known: int, pending: int) -> tuple[int, tuple[int, int]]:
        """The events among the known patients, and the fewest and the most among the pending ones."""
        cell = self._cell(name, row)
        if not known + pending:
            return 0, (0, 0)
        count = self._events(name, row, known + pending)
        if count is None:
            if not known and (cell is None or is_pending(cell)):
                return 0, (0, pending)
            advice = "write yes or no, 1 or 0, or a count: every patient whom `n` counts needs this outcome"
            raise self._refusal(name, row, "gives no outcome", advice)
        fewest, most = max(0, count - known), min(count, pending)
        if fewest != most:
            advice = "give the pending patients a row of their own"
            raise self._refusal(name, row, "does not say which patients had the outcome", advice)
        return count - most, (most, most)
