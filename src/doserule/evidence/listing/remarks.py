"""What a listing says beside its columns that a person should hold against the counts."""

from collections.abc import Iterable

from doserule.core.errors import Finding, Place
from doserule.evidence.cells import text_of
from doserule.evidence.dose_list import brief
from doserule.evidence.listing.harmless_columns import UNSETTLED
from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.listing.row_counts import is_pending

_SAY_SO = "if they should not count, say so in `evaluable`, or write pending under `dlt`"


def contrary_remarks(read: ReadRows) -> list[Finding]:
    """A remark may identify a patient, so only its place is given."""
    table, findings = read.table, []
    without_dlt = [row for row, each in enumerate(read.patients) if each.n > each.dlt]
    for column in read.harmless_columns("remark"):
        cells = table.cells(column)
        if rows := [row for row in without_dlt if cells[row] and UNSETTLED.search(text_of(cells[row]))]:
            message = f"{table.title(column)} casts doubt on patients who count as having no DLT"
            findings.append(_finding(read, "remark-on-patient", message, rows, _SAY_SO))
    notes = [line for line, text in table.setting.notes.items() if UNSETTLED.search(text)]
    if without_dlt and (lines := [f"line {line}" for line in notes if line > (table.header_line or 0)]):
        message = f"a note casts doubt on patients who count as having no DLT: see {brief(lines)}"
        findings.append(Finding("remark-on-patient", message, Place(table.file), _SAY_SO))
    cells = table.cells(read.roles.found["dlt"][0])
    if rows := [
        row for row, each in enumerate(read.patients) if each.none_is_evaluable and is_pending(cells[row])
    ]:
        message = "patients whose outcome is pending are left out as not evaluable"
        advice = "if they may yet become evaluable, write pending under `evaluable`"
        findings.append(_finding(read, "pending-not-evaluable", message, rows, advice))
    return findings


def _finding(read: ReadRows, code: str, message: str, rows: Iterable[int], advice: str) -> Finding:
    places = brief([read.table.row_name(row) for row in rows])
    return Finding(code, f"{message}: see {places}", Place(read.table.file), advice)
