"""Spreadsheets, through python-calamine."""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from doserule.core.errors import Finding, Place, refusal
from doserule.core.words import ordinal
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable, Setting
from doserule.evidence.cells import quoted
from doserule.evidence.dose_list import brief
from doserule.evidence.formats.sheet_marks import SheetMarks, Span, marks_of
from doserule.evidence.formats.workbook_size import refuse_vast_sheets
from doserule.evidence.header_search import Expected, Row, columns_under, find_header, headers_over
from doserule.evidence.margins import values_in, without_margins
from doserule.evidence.supplied import Input

Grid = list[list[Any]]
"""A sheet's cells, from its corner."""

_PLAIN_NAME = re.compile(
    r"(notes?|comments?|remarks?|cover|title|read ?me|about|info|legend|key|queries|log|sheet ?[0-9]{1,2})",
    re.IGNORECASE,
)


def read(
    content: bytes, origin: Input, file: str, expected: Expected, sheet: str | None = None, taken: str = ""
) -> list[CellTable]:
    """The named sheet, or else the one visible sheet that holds a table and is not `taken`."""
    refuse_vast_sheets(content, file)
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    name = _only_table(book, origin, file, expected, taken) if sheet is None else _named(book, sheet, file)
    grid = _grid(book, name)
    marks = marks_of(content, name, len(grid))
    _put_errors(grid, marks, file)
    rows = _rows(grid)
    if not rows:
        advice = "a table needs a header, with its rows under it"
        raise refusal(f"the sheet {quoted(name)} is empty", Place(file), advice)
    position = find_header(rows, expected).position
    above, header = rows[:position], rows[position]
    merged: set[tuple[int | None, int]] = set()
    if origin.role == "data":
        merged = _fill_merged(grid, _spans(book, name, marks), header.line, file)
    if merged:
        rows = _rows(grid)
    below, notes = without_margins(above, header, rows[position + 1 :], file)

    # The columns to the left of the table are no part of it.
    indent = min(_indent(row) for row in (header, *below))
    header, *body = (Row(row.line, row.cells[indent:]) for row in (header, *below))
    headers = headers_over(header, body, file)
    lines = [row.line for row in body]
    table = CellTable(
        origin, file, headers, columns_under(headers, body, file), lines=lines, header_line=header.line
    )
    concealed = {row + 1: state for row, state in marks.concealed.items()}
    table.setting = Setting(name, notes, concealed, {(line, column - indent) for line, column in merged})
    if origin.role == "data":
        table.findings += _sheets_passed_over(book, name, file, expected, is_chosen=sheet is not None)
    else:
        # Trial data may yet leave such a row out by --where.
        table.refuse_concealed_rows()
    return [table]


def _key(name: str) -> str:
    return name.strip().lower()


def _named(book: CalamineWorkbook, sheet: str, file: str) -> str:
    names = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    for name in sorted(names, key=lambda name: name != sheet):
        if _key(name) == _key(sheet):
            return name
    advice = f"its sheets are {brief([quoted(name) for name in names])}"
    raise refusal(f"this workbook has no sheet {quoted(sheet)}", Place(file), advice)


def _only_table(book: CalamineWorkbook, origin: Input, file: str, expected: Expected, taken: str) -> str:
    """The headers do not settle it: this month's sheet may have other headers than last month's."""
    visible = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    visible = [name for name in visible if _key(name) != _key(taken)] or visible
    if len(visible) == 1:
        return visible[0]
    sheets = {name: rows for name in visible if (rows := _rows(_grid(book, name)))}
    if not sheets:
        raise refusal("this workbook is empty", Place(file), "a table needs a header, with its rows under it")
    names = [name for name, rows in sheets.items() if _holds_table(rows, expected)] or list(sheets)
    if len(names) > 1:
        message = f"the table could be on any of the sheets {brief([quoted(name) for name in names])}"
        advice = "save the right sheet as a file of its own, or hide the others"
        if origin.role in ("data", "summary"):
            advice = "choose one with --sheet NAME"
        if origin.role == "summary":
            advice += "; if --data is a workbook too, that option is the data's, so hide the others"
        raise refusal(message, Place(file), advice)
    return names[0]


def _sheets_passed_over(
    book: CalamineWorkbook, taken: str, file: str, expected: Expected, is_chosen: bool
) -> list[Finding]:
    """Notes and hidden sheets. To choose a sheet is to set the other tables aside."""
    others = []
    for number, about in enumerate(book.sheets_metadata, 1):
        if about.name == taken or about.typ != SheetTypeEnum.WorkSheet:
            continue
        rows = _rows(_grid(book, about.name))
        if rows and not (is_chosen and _holds_table(rows, expected)):
            # Findings go into traces, and a sheet may be called after a patient.
            name = quoted(about.name) if _PLAIN_NAME.fullmatch(about.name) else f"the {ordinal(number)}"
            others.append(name if about.visible == SheetVisibleEnum.Visible else f"{name} (hidden)")
    if not others:
        return []
    verb = "was" if len(others) == 1 else "were"
    message = f"of the workbook's other sheets, {brief(others)} {verb} not read"
    advice = "check for notes that change a patient's row"
    return [Finding("sheet-passed-over", message, Place(file), advice)]


def _holds_table(rows: Sequence[Row], expected: Expected) -> bool:
    """A cover or a page of notes does not."""
    sizes = [sum(map(bool, row.headers)) for row in rows[: maxima.LINES_ABOVE_HEADER]]
    has_values = any(size > 1 and values_in(row) for size, row in zip(sizes, rows, strict=False))
    return has_values or sum(size > 2 for size in sizes) > 1 or find_header(rows, expected).familiar > 1


def _grid(book: CalamineWorkbook, name: str) -> Grid:
    cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(False, preserve_errors=True)
    return [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in cells]


def _rows(grid: Grid) -> list[Row]:
    rows = (Row(line, cells) for line, cells in enumerate(grid, 1))
    return [Row(row.line, row.cells, str(row.cells[_indent(row)])) for row in rows if row.reach]


def _indent(row: Row) -> int:
    return next(column for column, cell in enumerate(row.cells) if not isinstance(cell, str) or cell.strip())


def _put_errors(grid: Grid, marks: SheetMarks, file: str) -> None:
    if marks.uncalculated:
        advice = "open the workbook in a spreadsheet program, calculate it, and save it again"
        raise refusal("a formula here has no saved value", Place(file, marks.uncalculated[0] + 1), advice)
    for (row, column), error in marks.errors.items():
        if row >= len(grid) or column >= len(grid[row]):
            raise refusal(
                f"{quoted(error)} is a spreadsheet's error", Place(file, row + 1), "mend the formula"
            )
        grid[row][column] = error


def _spans(book: CalamineWorkbook, name: str, marks: SheetMarks) -> list[Span]:
    if marks.merged is not None:
        return marks.merged
    return book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges


def _fill_merged(
    grid: Grid, spans: Iterable[Span], header_line: int, file: str
) -> set[tuple[int | None, int]]:
    """Give a merged cell's value to each row that it spans. Returns each cell filled, by line and column."""
    filled: set[tuple[int | None, int]] = set()
    work = 0
    for (top, left), (bottom, right) in spans:
        if not header_line <= top < len(grid) or left >= len(grid[top]) or grid[top][left] == "":
            continue
        if right > left and sum(cell != "" for cell in grid[top]) > 1:
            message = "this row has a cell that is merged across columns"
            raise refusal(message, Place(file, top + 1), "unmerge it, and give each column its own value")
        if right == left:
            rows = range(top + 1, min(bottom + 1, len(grid)))
            work += len(rows)
            maxima.refuse_past(work, maxima.TABLE_CELLS, "merged cells", file)
            for row in rows:
                grid[row][left] = grid[top][left]
                filled.add((row + 1, left))
    return filled
