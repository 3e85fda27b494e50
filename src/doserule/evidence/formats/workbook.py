"""Spreadsheets, through python-calamine."""

import re
from io import BytesIO
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from doserule.core.errors import Place, refusal
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import quoted
from doserule.evidence.dose_list import brief
from doserule.evidence.header_search import Expected, Row, columns_under, find_header, headers_over
from doserule.evidence.supplied import Input


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    """The one visible sheet whose headers are expected. Between two, nothing is guessed."""
    _refuse_vast_sheets(content, file)
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    sheets = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            numbered = enumerate(sheet.to_python(), 1 + (sheet.start or (0, 0))[0])
            if rows := [row for line, cells in numbered if (row := Row(line, cells)).reach]:
                sheets[about.name] = (rows, find_header(rows, expected))
    if not sheets:
        raise refusal("this workbook is empty", Place(file), "a table needs a header, with its rows under it")
    most = max(header.familiar for _, header in sheets.values())
    names = [name for name, (_, header) in sheets.items() if header.familiar == most]
    if len(names) > 1:
        message = f"the table could be on any of the sheets {brief([quoted(name) for name in names])}"
        raise refusal(message, Place(file), "save the right sheet as a file of its own, or hide the others")
    rows, (position, _) = sheets[names[0]]
    header, body = rows[position], rows[position + 1 :]
    headers = headers_over(header, body, file)
    columns = columns_under(headers, body, file)
    return [
        CellTable(origin, file, headers, columns, lines=[row.line for row in body], header_line=header.line)
    ]


def _refuse_vast_sheets(content: bytes, file: str) -> None:
    """calamine fills every cell up to the last, copies shared texts, and ends the process if it cannot."""
    if not is_zipfile(BytesIO(content)):
        return
    with ZipFile(BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        maxima.refuse_past(size, maxima.UNPACKED_BYTES, "bytes, unpacked,", file)
        parts = {name.lower(): archive.read(name) for name in archive.namelist()}
    lengths = dict(enumerate(map(len, parts.get("xl/sharedstrings.xml", b"").split(b"</si>"))))
    for name, part in parts.items():
        cells = _ods_cells(part) if name == "content.xml" else _xlsx_cells(part) if "sheets/" in name else 0
        maxima.refuse_past(cells, maxima.TABLE_CELLS, "cells, up to a sheet's last,", file)
        size += sum(lengths.get(int(text[1]), 0) for text in re.finditer(rb't="s"><v>([0-9]{1,9})<', part))
    maxima.refuse_past(size, maxima.UNPACKED_BYTES, "bytes, unpacked,", file)


def _xlsx_cells(sheet: bytes) -> int:
    rows = columns = 0
    for cell in re.finditer(rb'c [^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>]*(?<!/)>', sheet):
        column = sum((letter - 64) * 26**place for place, letter in enumerate(cell[1][::-1]))
        rows, columns = max(rows, int(cell[2])), max(columns, column)
    return rows * columns


def _ods_cells(sheets: bytes) -> int:
    """One tag may stand for many rows or cells. Empty ones count only if a value follows them."""
    most = row = column = columns = 0
    for tag in re.finditer(rb"<table:(?:covered-)?table(-row|-cell|)[ />]([^<>]*)", sheets):
        repeated = re.search(rb'-repeated="([0-9]{1,18})"', tag[2])
        count = int(repeated[1]) if repeated else 1
        if not tag[1]:
            row = columns = 0
        elif tag[1] == b"-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in tag[2]:
                columns = max(columns, column)
                most = max(most, row * columns)
    return most
