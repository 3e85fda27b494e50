"""The lines around a table's rows: titles above it, and notes in and below it."""

import re
from collections.abc import Sequence

from doserule.core.errors import Place, refusal
from doserule.evidence.cells import SHEET_ERROR, is_numeric, truth_of
from doserule.evidence.header_search import Row
from doserule.evidence.units import split_unit

NOTE_MARKS = ("#", "```")
_FOOTNOTE = r"(?s)[*†‡].*|[^\W\d].*: .*|\S+( \S+){2,}"


def values_in(row: Row) -> int:
    """How many cells are a number, an amount, or a yes or no."""
    return sum(
        is_numeric(split_unit(text, None)[0]) or truth_of(text) is not None or text.lower() == "pending"
        for text in row.headers
        if text
    )


def without_margins(
    above: Sequence[Row], header: Row, below: Sequence[Row], file: str
) -> tuple[list[Row], dict[int, str]]:
    """The table's own rows; and the text of each title and note, under its line."""
    for row in above:
        _refuse_misplaced(row, header, file)
    body = [row for row in below if not _is_note(row, header, file)]
    if header.reach > 1:
        body = body[: _start_of_footnotes(body)]
    lines = {row.line for row in body}
    return body, {row.line: " ".join(row.headers) for row in (*above, *below) if row.line not in lines}


def _refuse_misplaced(row: Row, header: Row, file: str) -> None:
    """Sorting a sheet can put the header among its rows, and a sheet can hold two tables."""
    values, filled = values_in(row), sum(map(bool, row.headers))
    is_full = filled >= max(2, sum(map(bool, header.headers))) and len(row.cells) <= len(header.cells)
    has_a_rows_cells = values >= 2 and filled >= 3 and not row.text.startswith("# ")
    if has_a_rows_cells or (values and is_full):
        message = f"this line looks like a row of data, but stands above the header, in line {header.line}"
        raise refusal(message, Place(file, row.line), "move it under the header, or remove it")


def _is_note(row: Row, header: Row, file: str) -> bool:
    """A line that starts with #, unless it has the cells of a row: `#12` may be a patient."""
    if not row.text.startswith(NOTE_MARKS) or SHEET_ERROR.match(row.text) or row.text.startswith("#N/A"):
        return False
    if row.reach < header.reach and (len(row.cells) < len(header.cells) or row.reach == 1):
        return not re.match(r"#\w", row.text) or len(row.cells) == 1
    if row.text.startswith("# "):
        message = "this line starts with #, but has the cells of a row"
        raise refusal(message, Place(file, row.line), "remove the line, or the #")
    return False


def _start_of_footnotes(body: Sequence[Row]) -> int:
    """Sentences in one cell each, after an empty line. With no such gap, one may be a row cut short."""
    start = len(body)
    for position in range(len(body) - 1, 0, -1):
        texts = [text for text in body[position].headers if text]
        if len(texts) > 1 or not re.fullmatch(_FOOTNOTE, "".join(texts)):
            break
        if body[position].line > body[position - 1].line + 1:
            start = position
    return start
