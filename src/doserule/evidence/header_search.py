"""Rows of cells, as a text file or a sheet holds them: where the header is, and what stands under it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from doserule.core.errors import Place, refusal
from doserule.core.words import counted
from doserule.evidence import maxima
from doserule.evidence.cells import cell_of, is_numeric, text_of, tidy

Expected = Callable[[str], bool]
"""Whether a header is one that the reader looks for."""


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]
    text: str = ""

    @property
    def reach(self) -> int:
        """The number of cells up to the last that holds anything."""
        reach = len(self.cells)
        while reach and isinstance(cell := self.cells[reach - 1], str) and not cell.strip():
            reach -= 1
        return reach

    @property
    def headers(self) -> list[str]:
        return [tidy(cell) if isinstance(cell, str) else text_of(cell_of(cell)) for cell in self.cells]


class HeaderRow(NamedTuple):
    position: int
    familiar: int
    """How many of its headers are expected; two is proof enough."""


def find_header(rows: Sequence[Row], expected: Expected) -> HeaderRow:
    """The header among rows that are not blank. Titles may stand above it, but never a row of numbers."""
    best, best_rank = HeaderRow(0, 0), (-1, 0)
    for position, row in enumerate(rows[: maxima.LINES_ABOVE_HEADER + 1]):
        if row.text.startswith("# "):
            continue
        filled = [text for text in row.headers if text]
        familiar = sum(map(expected, set(filled)))
        if familiar >= 2:
            return HeaderRow(position, 2)
        of_numbers = 2 * sum(map(is_numeric, filled)) > len(filled)
        rank = (0 if of_numbers else familiar, row.reach)
        if rank > best_rank:
            best, best_rank = HeaderRow(position, familiar), rank
        if of_numbers:
            break
    return best


def headers_over(header: Row, body: Sequence[Row], file: str) -> list[str]:
    if len(header.cells) > maxima.COLUMNS:
        raise refusal(
            f"there are more columns than the limit of {maxima.COLUMNS:,}", Place(file, header.line)
        )
    # R's write.table gives the row names no header at all. It quotes both, or else they count the rows.
    quoted = all(row.text.startswith('"') for row in (header, *body))
    numbered = len(body) > 1 and all(
        row.text.startswith((f"{n} ", f"{n}\t")) for n, row in enumerate(body, 1)
    )
    named = body and (quoted or numbered) and all(row.reach == len(header.cells) + 1 for row in body)
    return ["", *header.headers] if named else header.headers


def columns_under(headers: Sequence[str], body: Sequence[Row], file: str) -> list[Sequence[Any]]:
    """A row with a cell too many or too few is refused, since any of its cells may be out of place."""
    width, named = len(headers), Row(0, headers).reach
    maxima.refuse_past(width * len(body), maxima.TABLE_BYTES, "cells", file)
    for row in body:
        if len(row.cells) < named or row.reach > width:
            message = f"this row has {counted(len(row.cells), 'cell')}, but the header has {width:,}"
            advice = "put quotes around a cell that holds the separator, such as a decimal comma"
            if len(row.cells) < named:
                advice = "check that the file is complete; write NA for an unknown, and # before a note"
            raise refusal(message, Place(file, row.line), advice)
    return [[row.cells[i] if i < len(row.cells) else "" for row in body] for i in range(width)]
