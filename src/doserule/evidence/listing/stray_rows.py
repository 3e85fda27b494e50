"""Rows that may not be meant as patients."""

import re
from collections.abc import Sequence

from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import SHEET_ERROR, is_numeric, quoted, text_of, truth_of
from doserule.evidence.dose_order import TOTAL
from doserule.evidence.listing.column_roles import Roles
from doserule.evidence.units import is_unit

_COMMENT_MARK = re.compile(r"#+|//|\*+|--|;|%")
_PLAIN_TOTAL = re.compile(r"(sub|grand)?[- ]?totals?:?|overall|all [a-z]+s|pooled", re.IGNORECASE)


def refuse_stray_rows(table: CellTable, roles: Roles) -> None:
    """Rows that are hidden, broken, commented out, totals, or the header again."""
    table.refuse_concealed_rows()
    read = sorted({column for columns in roles.found.values() for column in columns})
    for column in read:
        _refuse_cells(
            table, column, SHEET_ERROR, "is a spreadsheet's error", "mend the formula, and save again"
        )
    _refuse_repeated_header(table, read)
    _refuse_units_row(table, read)
    for column in {0, *roles.identifiers}:
        _refuse_commented_rows(table, column)
    for column in (*roles.found.get("backfill", ()), *roles.found.get("pending", ())):
        _refuse_failed_lookups(table, column)
    labelling = {*roles.identifiers, *roles.found.get("cohort", ()), *roles.found.get("dose", ())}
    for column in range(len(table.headers)):
        # Elsewhere, `ALL` is a leukaemia and `total dose given` a remark.
        pattern = TOTAL if column in labelling else _PLAIN_TOTAL
        if column in labelling or "n" in roles.found:
            _refuse_cells(table, column, pattern, "marks a total of other rows", "remove the totals")


def _refuse_cells(table: CellTable, column: int, pattern: re.Pattern[str], fault: str, advice: str) -> None:
    cells = table.cells(column)
    for cell in dict.fromkeys(cells):
        if isinstance(cell, str) and pattern.fullmatch(cell[:200]):
            raise table.cell_refusal(cells.index(cell), column, fault, advice)


def _refuse_repeated_header(table: CellTable, read: Sequence[int]) -> None:
    for column in read[:1]:
        if table.headers[column] in (cells := table.cells(column)):
            advice = "give one table: remove the repeat, and tell any parts apart by a column"
            raise table.refusal("the header is repeated here", advice, cells.index(table.headers[column]))


def _refuse_units_row(table: CellTable, read: Sequence[int]) -> None:
    cells = [table.cells(column)[0] for column in read]
    if any(is_numeric(cell) or truth_of(cell) is not None for cell in cells):
        return
    if any(cell == "-" or is_unit(text_of(cell).strip("()[]")) for cell in cells):
        advice = "remove it, and put the unit in the header, as in `Dose (mg)`"
        raise table.refusal("this is a row of units, and not of patients", advice, 0)


def _refuse_failed_lookups(table: CellTable, column: int) -> None:
    """`#N/A` is an unknown, like an empty cell. But in these columns an empty cell is no."""
    for row, value in enumerate(table.columns[column]):
        if isinstance(value, str) and value.strip() == "#N/A":
            raise table.refusal(
                f"`#N/A` under {table.title(column)} is not yes or no", "mend the formula", row
            )


def _refuse_commented_rows(table: CellTable, column: int) -> None:
    """`#12` may be a patient, but only where the others are numbered so too."""
    marks = [mark[0] if (mark := _COMMENT_MARK.match(text)) else "" for text in table.texts(column)]
    if len(set(marks)) > 1:
        row = marks.index(max(marks, key=len))
        message = f"this row is marked with {quoted(marks[row])}, so it may or may not be meant to count"
        raise table.refusal(message, "remove the mark, or the row; or mark the patient in `evaluable`", row)


def refuse_merged_counts(table: CellTable, roles: Roles, outcomes: Sequence[str]) -> None:
    """A merged cell gives its value to each of its rows, which would multiply a count."""
    if not table.setting.merged:
        return
    counts = [column for name in ("n", "dlt", *outcomes) for column in roles.found.get(name, ())]
    for column in [*counts, *roles.identifiers]:
        for row in range(table.rows):
            if (table.line(row, column), column) in table.setting.merged:
                message = f"this cell under {table.title(column)} is merged with another"
                raise table.refusal(message, "unmerge them, and give each row its own value", row)
