"""The dose of each row: a candidate in the rule's own group, and any amounts in another."""

from contextlib import suppress

from doserule.core.errors import DoseRuleError
from doserule.evidence.cells import Cell
from doserule.evidence.dose_list import DoseList
from doserule.evidence.dose_rows import amounts_of_rows, find_dose_columns, positions_of_rows
from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.positions import are_positions, holds_row_names


class RowDoses:
    def __init__(self, read: ReadRows, doses: DoseList) -> None:
        self.read, self.doses = read, doses
        # Units and drugs are found by their headers, which the user may have set aside.
        self.table = read.table.without_headers(read.roles.ignored)
        self.columns = find_dose_columns(self.table, read.roles.found, doses)
        at = [column for column in (self.columns.dose, *self.columns.drugs) if column is not None]
        if self.columns.dose is not None:
            self._refuse_row_numbers(self.columns.dose)
        self.written = read.cells_by_row(at)

    def of_own_rows(self) -> dict[int, int]:
        """A patient who is not evaluable may have had an unplanned dose, or none, and then has no entry."""
        own = [row for row, group in enumerate(self.read.groups) if group == 0]
        spare = {row for row in own if self.read.patients[row].none_is_evaluable}
        rows = [row for row in own if row not in spare]
        if self.doses.doses is None and not rows:
            rows, spare = own, set()
        dose_of = dict(zip(rows, self._positions(rows), strict=True))
        alike: dict[tuple[Cell, ...], list[int]] = {}
        for row in spare:
            alike.setdefault(self.written[row], []).append(row)
        for together in alike.values():
            with suppress(DoseRuleError):
                dose_of |= dict.fromkeys(together, self._positions(together[:1])[0])
        return dict(sorted(dose_of.items()))

    def of_borrowed_rows(self) -> dict[int, tuple[float, ...]]:
        patients, groups = self.read.patients, self.read.groups
        rows = [row for row, each in enumerate(patients) if groups[row] and each.n + each.pending]
        if not rows:
            return {}
        return dict(
            zip(rows, amounts_of_rows(self.table.with_rows(rows), self.columns, self.doses), strict=True)
        )

    def _refuse_row_numbers(self, column: int) -> None:
        table = self.table
        if holds_row_names(table.headers[column]) and are_positions(table.texts(column), self.doses):
            message = f"{table.title(column)} only numbers the rows, and does not say which doses they had"
            raise table.refusal(message, "add a `dose` column")

    def _positions(self, rows: list[int]) -> list[int]:
        return positions_of_rows(self.table.with_rows(rows), self.columns, self.doses, complete=False)
