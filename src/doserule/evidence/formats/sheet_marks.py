"""What a spreadsheet shows its reader, and python-calamine does not pass on.

Rows and columns count from 0, from the corner of the sheet.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO, StringIO
from xml.parsers import expat
from zipfile import ZipFile, is_zipfile

HIDDEN, STRUCK = "hidden", "struck out"

Span = tuple[tuple[int, int], tuple[int, int]]
"""The row and the column of a merged range's first cell, and of its last."""

_TEXT = "#text"
_CHUNK = 1 << 20
_MAY_BE_MARKED = re.compile(rb"hidden\s*=\s*.[1t]|\sht\s*=\s*.0|[<:]f[\s/>]")
_OFF = ("0", "false")


@dataclass
class SheetMarks:
    concealed: dict[int, str] = field(default_factory=dict)
    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    """In an .ods file, where calamine gives them as empty."""
    uncalculated: list[int] = field(default_factory=list)
    """The rows of formulas whose value was never saved."""
    merged: list[Span] | None = None
    """In an .ods file. calamine gives those of the others."""


def marks_of(content: bytes, sheet: str, rows: int) -> SheetMarks:
    """`rows` is how many the sheet has, up to its last value."""
    if not is_zipfile(BytesIO(content)):
        return _xls_marks(content, sheet)
    with ZipFile(BytesIO(content)) as archive:
        names = {name.lower(): name for name in archive.namelist()}
        if "content.xml" in names:
            return _ods_marks(archive.read(names["content.xml"]), sheet, rows)
        parts = {key: archive.read(name) for key, name in names.items() if key.startswith("xl/")}
    return _xlsx_marks(parts, sheet)


def _tags(xml: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    """Each opening tag and its attributes, which go without their prefixes too; and text, as `_TEXT`."""
    found: list[tuple[str, dict[str, str]]] = []

    def opened(name: str, attributes: dict[str, str]) -> None:
        if ":" in "".join(attributes):
            attributes = {key.rpartition(":")[2]: value for key, value in attributes.items()} | attributes
        found.append((name.rpartition(":")[2], attributes))

    def refuse_doctype(*_: object) -> None:
        raise ValueError("it declares a document type, which no spreadsheet does")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = opened
    parser.CharacterDataHandler = lambda text: found.append((_TEXT, {_TEXT: text}))
    parser.StartDoctypeDeclHandler = refuse_doctype
    for start in range(0, len(xml), _CHUNK):
        parser.Parse(xml[start : start + _CHUNK])
        yield from found
        found.clear()


def _xlsx_marks(parts: dict[str, bytes], sheet: str) -> SheetMarks:
    book = list(_tags(parts["xl/workbook.xml"]))
    link = next(about["id"] for tag, about in book if tag == "sheet" and about["name"] == sheet)
    links = _tags(parts["xl/_rels/workbook.xml.rels"])
    target = next(about["Target"] for _, about in links if about.get("Id") == link)
    xml = parts[posixpath.normpath(posixpath.join("/xl", target)).lstrip("/").lower()]
    struck = _struck_xlsx_styles(parts.get("xl/styles.xml", b""))
    marks = SheetMarks()
    if not struck and not _MAY_BE_MARKED.search(xml):
        return marks

    saved: dict[tuple[int, int], str | None] = {}
    row, column, cell, last = -1, -1, {}, ""
    for tag, about in _tags(xml):
        if tag == "row":
            row, column = int(about.get("r", row + 2)) - 1, -1
            if about.get("hidden", "0") not in _OFF or float(about.get("ht", 1)) == 0:
                marks.concealed[row] = HIDDEN
        elif tag == "c":
            cell, column = about, _column_of(about["r"].rstrip("0123456789")) if "r" in about else column + 1
        elif tag == "f" and cell:
            # A formula that gives an empty text has no value either.
            saved[row, column] = "" if cell.get("t") in ("str", "inlineStr") else None
        elif tag == _TEXT and last in ("v", "t") and cell:
            if (row, column) in saved:
                saved[row, column] = about[_TEXT]
            if cell.get("s") in struck:
                marks.concealed.setdefault(row, STRUCK)
        elif tag in ("extLst", "conditionalFormatting", "dataValidations"):
            cell = {}
        last = tag
    # Programs that cannot calculate save no value, or 0 and a request to calculate on opening.
    asks = any(tag == "calcPr" and about.get("fullCalcOnLoad", "0") not in _OFF for tag, about in book)
    all_stand_in = asks and set(saved.values()) == {"0"}
    marks.uncalculated = [row for (row, _), value in saved.items() if value is None or all_stand_in]
    return marks


@lru_cache(maxsize=1024)
def _column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def _struck_xlsx_styles(xml: bytes) -> set[str]:
    fonts: list[bool] = []
    styles: list[bool] = []
    section = ""
    for tag, about in _tags(xml if b"strike" in xml else b""):
        if tag in ("fonts", "cellStyleXfs", "cellXfs", "cellStyles", "dxfs"):
            section = tag
        elif section == "fonts" and tag == "font":
            fonts.append(False)
        elif section == "fonts" and tag == "strike":
            fonts[-1] = about.get("val", "1") not in _OFF
        elif section == "cellXfs" and tag == "xf":
            styles.append(fonts[int(about.get("fontId", 0))])
    return {str(number) for number, is_struck in enumerate(styles) if is_struck}


def _ods_marks(xml: bytes, sheet: str, rows: int) -> SheetMarks:
    merged: list[Span] = []
    marks, struck = SheetMarks(merged=merged), set()
    style, is_ours, lines, column, error_at = "", False, range(0), 0, None
    for tag, about in _tags(xml):
        if tag == "style":
            style = about.get("name", "")
        elif tag == "text-properties" and about.get("text-line-through-style", "none") != "none":
            struck.add(style)
        elif tag == "table":
            is_ours, lines = about.get("name") == sheet, range(0)
        elif is_ours and tag == "table-row":
            lines, column = range(lines.stop, lines.stop + int(about.get("number-rows-repeated", 1))), 0
            if about.get("visibility", "visible") != "visible":
                marks.concealed |= dict.fromkeys(range(lines.start, min(lines.stop, rows)), HIDDEN)
        elif is_ours and tag in ("table-cell", "covered-table-cell"):
            if "value-type" in about and about.get("style-name") in struck:
                marks.concealed |= dict.fromkeys(range(lines.start, min(lines.stop, rows)), STRUCK)
            error_at = (lines.start, column) if about.get("calcext:value-type") == "error" else None
            down, across = (int(about.get(f"number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
            if down or across:
                merged.append(((lines.start, column), (lines.start + down, column + across)))
            column += int(about.get("number-columns-repeated", 1))
        elif tag == _TEXT and error_at:
            marks.errors[error_at], error_at = about[_TEXT], None
    return marks


def _xls_marks(content: bytes, sheet: str) -> SheetMarks:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=StringIO())
    cells, marks = book.sheet_by_name(sheet), SheetMarks()
    struck = {
        number for number, style in enumerate(book.xf_list) if book.font_list[style.font_index].struck_out
    }
    for row in range(cells.nrows if struck else 0):
        if any(cell.value != "" and cell.xf_index in struck for cell in cells.row(row)):
            marks.concealed[row] = STRUCK
    marks.concealed |= {row: HIDDEN for row, about in cells.rowinfo_map.items() if about.hidden}
    return marks
