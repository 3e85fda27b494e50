"""What a listing says beside its columns that a person should hold against the counts."""

import re

from doserule.core.errors import Finding, Place
from doserule.evidence.cells import Cell, text_of, truth_of
from doserule.evidence.dose_list import brief
from doserule.evidence.headers import spelling
from doserule.evidence.listing.harmless_columns import UNSETTLED
from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.listing.row_counts import Patients, is_pending

_DESCRIBES_DLT = r"dlt(onset|start)?(date|dt|dtc)|dateofdlt|dlt(description|details?|term)"
_DLT = r"dlts?\b(?![- ](window|period|eval|free|obs))"
_TELLS_OF_DLT = rf"(?i)(ha[ds] a |possible |suspected ){_DLT}"


def contrary_remarks(read: ReadRows) -> list[Finding]:
    """A remark may identify a patient, so only its place is given."""
    table, findings = read.table, []
    without_dlt = [row for row, each in enumerate(read.patients) if each.n > each.dlt]
    doubts = {}
    for column in [*read.harmless_columns("remark"), *read.harmless_columns("date")]:
        cells = table.cells(column)
        describes_dlt = bool(re.fullmatch(_DESCRIBES_DLT, spelling(table.headers[column])))
        rows = [row for row in without_dlt if _casts_doubt(cells[row], read.patients[row], describes_dlt)]
        doubts[table.title(column)] = [table.row_name(row) for row in rows]
    notes = [line for line, text in table.setting.notes.items() if _note_casts_doubt(text)]
    doubts["a note"] = [f"line {line}" for line in notes if without_dlt and line > (table.header_line or 0)]
    for source, places in doubts.items():
        if places:
            message = f"{source} casts doubt on patients who count as having no DLT: see {brief(places)}"
            advice = "check their `dlt`, `evaluable` and `backfill`"
            findings.append(Finding("remark-on-patient", message, Place(table.file), advice))
    return findings


def pending_left_out(read: ReadRows) -> list[Finding]:
    """An export may flag a patient as not evaluable only because their window is still open."""
    cells = read.table.cells(read.roles.found["dlt"][0])
    rows = [row for row, each in enumerate(read.patients) if each.none_is_evaluable]
    places = [read.table.row_name(row) for row in rows if is_pending(cells[row])]
    if not places:
        return []
    message = f"patients whose outcome is pending are left out as not evaluable: see {brief(places)}"
    advice = "if they may yet become evaluable, write pending under `evaluable`"
    return [Finding("pending-not-evaluable", message, Place(read.table.file), advice)]


def _note_casts_doubt(text: str) -> bool:
    """A footnote that starts with `DLT` only explains the word."""
    return bool(re.search(UNSETTLED, text) or re.search(_TELLS_OF_DLT, text))


def _casts_doubt(cell: Cell, patients: Patients, describes_dlt: bool) -> bool:
    if cell is None:
        return False
    text = text_of(cell).lower()
    if patients.backfill:
        text = re.sub("back-?fill", "", text)
    if describes_dlt:
        reports_dlt = truth_of(cell) is not False and text not in ("none", "no dlt", "-")
    else:
        reports_dlt = bool(re.match(_DLT, text) or re.search(_TELLS_OF_DLT, text))
    return (reports_dlt and not patients.dlt) or bool(re.search(UNSETTLED, text))
