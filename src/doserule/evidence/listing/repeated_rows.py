"""Patients and cohorts that a listing has twice."""

import re
from collections.abc import Collection, Hashable, Mapping

from doserule.evidence.cells import Cell, text_of
from doserule.evidence.listing.read_rows import ReadRows

_PART = re.compile(r"[^\W\d_]+|[0-9]+")


def refuse_repeats(read: ReadRows, dose_of: Mapping[int, Hashable], choosing: Collection[int]) -> None:
    """`choosing` are the columns of `where`."""
    cohort = read.roles.column("cohort")
    if read.rows_are_patients:
        for column in read.roles.unique_identifiers():
            _refuse_repeated_patients(read, column)
    elif cohort is not None:
        _refuse_repeated_cohorts(read, cohort, dose_of, choosing)


def _identity(cell: Cell) -> tuple[str, ...]:
    """A spreadsheet drops the zeros of `002`, and people type `P-02` for `p02`."""
    text = text_of(cell).lower().removesuffix(".0")
    return tuple(part.lstrip("0") for part in _PART.findall(text)) or (text,)


def _refuse_repeated_patients(read: ReadRows, column: int) -> None:
    table, cells = read.table, read.table.cells(column)
    if all(cell is None for cell in cells):
        return
    seen: dict[Hashable, int] = {}
    for row, cell in enumerate(cells):
        if not read.patients[row].treated:
            continue
        if cell is None:
            advice = "name the patient; or remove the row, if it continues the one above"
            raise table.refusal(f"this row has no patient under {table.title(column)}", advice, row)
        first = seen.setdefault((read.groups[row], _identity(cell)), row)
        if first != row:
            advice = "give each patient one row, for the DLT period, and an identifier of their own"
            raise table.refusal(f"this is the same patient as in {table.row_name(first)}", advice, row)


def _refuse_repeated_cohorts(
    read: ReadRows, column: int, dose_of: Mapping[int, Hashable], choosing: Collection[int]
) -> None:
    """In a table of counts, a cohort has two rows only where something tells their patients apart."""
    table, roles, cells = read.table, read.roles, read.table.cells(column)
    if all(cell is None for cell in cells):
        return
    splitting = [
        *read.harmless_columns("person"),
        *roles.ignored,
        *choosing,
        *roles.found.get("followup", ()),
    ]
    parts = read.cells_by_row(splitting)
    seen: dict[Hashable, int] = {}
    for row, each in enumerate(read.patients):
        if not each.n + each.pending:
            continue
        if cells[row] is None:
            if read.groups[row] or each.backfill:
                continue
            advice = "number its cohort, or mark it in `backfill`; or remove it, if it is a total"
            raise table.refusal(f"this row has no cohort under {table.title(column)}", advice, row)
        cohort = (read.groups[row], text_of(cells[row]).startswith("-"), _identity(cells[row]), dose_of[row])
        first = seen.setdefault((cohort, each.backfill, each.n > 0, parts[row]), row)
        if first != row:
            message = f"this is the same cohort as in {table.row_name(first)}"
            raise table.refusal(message, "give each cohort one row of counts, or each patient a row", row)
