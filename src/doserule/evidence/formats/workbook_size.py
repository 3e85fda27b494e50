"""Workbooks that are small as files and vast once opened are refused before they are."""

import re
from io import BytesIO
from zipfile import ZipFile, is_zipfile

from doserule.evidence import maxima


def refuse_vast_sheets(content: bytes, file: str) -> None:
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
