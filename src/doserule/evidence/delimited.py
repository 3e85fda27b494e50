"""Text tables: commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable, Setting
from doserule.evidence.cells import Mark
from doserule.evidence.header_search import Expected, Row, columns_under, find_header, headers_over
from doserule.evidence.margins import NOTE_MARKS, without_margins
from doserule.evidence.supplied import Input


class Dialect(NamedTuple):
    delimiter: str
    header: Row
    headers: list[str]
    sample: list[Row]
    """The first rows under the header."""

    def table(self, origin: Input, file: str, rows: Sequence[Row], mark: Mark | None = None) -> CellTable:
        return CellTable(
            origin,
            file,
            self.headers,
            columns_under(self.headers, rows, file),
            lines=[row.line for row in rows],
            header_line=self.header.line,
            decimal_mark=mark or ("point assumed" if self.delimiter in ", " else "unknown"),
        )


def read_delimited(text: str, origin: Input, file: str, expected: Expected) -> CellTable:
    lines = lines_of(text)
    layout = find_layout(lines, file, expected)
    filled = compress(enumerate(lines, 1), lines)
    header = Row(layout.header.line, layout.headers)
    below = list(islice(rows_of(filled, layout.delimiter, file, after=header.line), maxima.TABLE_ROWS + 1))
    maxima.refuse_past(len(below), maxima.TABLE_ROWS, "rows", file)
    above = rows_of(enumerate(lines[: header.line - 1], 1), layout.delimiter, file)
    body, notes = without_margins(list(above), header, below, file)
    table = layout.table(origin, file, body)
    table.setting = Setting(notes=notes)
    return table


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this breaks only where an editor counts a line."""
    text = text.removeprefix("\ufeff")
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    return lines if lines[-1] else lines[:-1]


def rows_of(lines: Iterable[tuple[int, str]], delimiter: str, file: str, after: int = 0) -> Iterator[Row]:
    """The rows that are not blank, from lines with their numbers."""
    pending: list[tuple[int, str]] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            pending.append((number, line))
            yield (line.strip() if delimiter == " " else line) + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, skipinitialspace=True):
            row = Row(pending[0][0], cells, pending[0][1])
            # A quote that is never closed swallows the rows below it.
            if len(pending) > 1:
                spanned = [line for _, line in pending]
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            pending.clear()
            if row.line > after and row.reach:
                yield row
    except csv.Error:
        message = "a cell has no end: its quote is not closed, or this is not a table"
        raise refusal(message, Place(file, pending[0][0]), "check the quotes, from this line on") from None


def find_layout(lines: Sequence[str], file: str, expected: Expected) -> Dialect:
    first = lines[: maxima.LINES_ABOVE_HEADER + maxima.SAMPLE_ROWS]
    if any(line.count("\0") > 2 for line in first[:1]):
        raise refusal("this is not a text file", Place(file), "save it as CSV, in UTF-8")
    (familiar, _), layout = _best_layout(first, file, expected)
    if not familiar and layout.header.line == 2 and first[0].startswith("# "):
        # numpy.savetxt writes the header as a comment.
        (familiar, _), commented = _best_layout([first[0][2:], *first[1:]], file, expected)
        return commented if familiar == 2 else layout
    return layout


def _best_layout(first: Sequence[str], file: str, expected: Expected) -> tuple[tuple[int, int], Dialect]:
    """The delimiter under which the header has most names that are expected, and the rows fit it best."""
    tried: list[tuple[tuple[int, int], Dialect]] = []
    failure = refusal("this file is empty", Place(file), "a table needs a header, with its rows under it")
    for delimiter in "\t;,| ":
        # Spaces come last, unless they stand between quoted headers, as from R's write.table.
        outdone = delimiter == " " and any(len(layout.headers) > 1 for _, layout in tried)
        if outdone and not re.match('"[^"]*" "', first[0]):
            break
        if delimiter != ";" and not any(delimiter in line for line in first):
            continue
        rows: list[Row] = []
        try:
            rows.extend(rows_of(enumerate(first, 1), delimiter, file))
        except DoseRuleError as error:
            failure = error  # If it is real, it is met again when the rows are read.
        if rows:
            position, familiar = find_header(rows, expected)
            sample = [row for row in rows[position + 1 :] if not row.text.startswith(NOTE_MARKS)]
            headers = headers_over(rows[position], sample, file)
            fitting = 1 + sum(len(row.cells) == len(headers) for row in sample) if len(headers) > 1 else 0
            tried.append(((familiar, fitting), Dialect(delimiter, rows[position], headers, sample)))
    if not tried:
        raise failure
    return max(tried, key=lambda attempt: attempt[0])
