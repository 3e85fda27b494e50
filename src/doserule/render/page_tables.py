"""How a table fits a printed page, for the HTML and Word writers alike."""

from typing import NamedTuple

from doserule.core.errors import printable
from doserule.render.document import Code, Sheet, cell_of, heading_lines
from doserule.render.shapes import PAGE_WIDTH, text_width

TYPE_SIZE = 8.5
MARKS = {"yes": "✓ yes", "no": "✗ no", "unknown": "? unknown", "best": "★ best", "kept": "★ kept", "": ""}
MOST_ROWS_KEPT_TOGETHER = 20

# In points.
_PADDING = 11
_WIDEST_CELL = 190
_HEADING_ROOMS = (120, 76, 40)


class Part(NamedTuple):
    """As many of a table's columns as fit a page beside its first."""

    columns: list[int]
    widths: list[float]
    """In points."""


def parts_of(sheet: Sheet) -> list[Part]:
    """Headings and columns of text are wrapped more closely where that saves a part."""
    cells = [_cell_width(sheet, column) for column in range(len(sheet.headings))]
    parts = min((_packed(sheet, cells, room) for room in _HEADING_ROOMS), key=len)
    return [_stretched(part) for part in parts]


def rows_of(sheet: Sheet, part: Part) -> list[int]:
    """Where a table goes on, it leaves out the rows that have nothing more."""
    every = range(len(sheet.rows))
    if 1 in part.columns or len(part.columns) == 1:
        return list(every)
    return [row for row in every if any(any(cell_of(sheet.rows[row][c])) for c in part.columns[1:])]


def _packed(sheet: Sheet, cells: list[float], room: float) -> list[Part]:
    needed = [
        min(cell, 2 * room) if column in sheet.text_columns else cell for column, cell in enumerate(cells)
    ]
    first, *others = (
        max(cell, _heading_width(sheet, column, room)) + _PADDING for column, cell in enumerate(needed)
    )
    parts = [Part([0], [first])]
    for column, width in enumerate(others, 1):
        if len(parts[-1].columns) > 1 and sum(parts[-1].widths) + width > PAGE_WIDTH:
            parts.append(Part([0], [first]))
        parts[-1].columns.append(column)
        parts[-1].widths.append(width)
    return parts


def _stretched(part: Part) -> Part:
    """Out to the margin, unless that would leave a row too sparse to follow."""
    times = min(PAGE_WIDTH / sum(part.widths), 2.2)
    return Part(part.columns, [width * times for width in part.widths])


def _cell_width(sheet: Sheet, column: int) -> float:
    cells = [cell_of(row[column]) for row in sheet.rows]
    widest = max((_width(cell.text) for cell in cells), default=0)
    if column in sheet.text_columns:
        widest += _PADDING / 2
    return min(widest + mark_width(sheet, column), _WIDEST_CELL)


def mark_width(sheet: Sheet, column: int) -> float:
    """The room that a column keeps for its marks."""
    marks = {cell_of(row[column]).mark for row in sheet.rows} - {""}
    if not marks:
        return 0
    return 56 if "unknown" in marks else 36


def _heading_width(sheet: Sheet, column: int, room: float) -> float:
    lines = heading_lines(sheet.headings[column])
    words = [_width(type(run)(word)) for line in lines for run in line for word in run.split()]
    whole = max(sum(map(_width, line)) for line in lines)
    return min(max([*words, min(whole, room)]), _WIDEST_CELL)


def _width(text: str) -> float:
    if isinstance(text, Code):
        return 0.6 * TYPE_SIZE * len(printable(text))
    return 1.06 * text_width(printable(text), TYPE_SIZE)
