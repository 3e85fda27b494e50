"""A long table, some rows at a time: reading a column as numbers takes many times its own memory."""

from collections.abc import Iterator

from doserule.evidence.cell_table import CellTable, Coded
from doserule.evidence.headers import header_of

ROWS_AT_ONCE = 1 << 16


def in_slices(table: CellTable) -> Iterator[tuple[slice, CellTable]]:
    """A table with percentages stays whole: only all its values can tell them from proportions."""
    count = -(-table.rows // ROWS_AT_ONCE)
    if count > 1 and any(header_of(text).percent for text in table.headers):
        count = 1
    for index in range(count):
        rows = slice(index * table.rows // count, (index + 1) * table.rows // count)
        yield rows, table if count == 1 else _Slice(table, rows)


class _Slice(CellTable):
    """Each row keeps its place in messages, and the decimal mark stays the table's."""

    def __init__(self, whole: CellTable, rows: slice) -> None:
        columns = [
            Coded(column.cells, column.codes[rows]) if isinstance(column, Coded) else column[rows]
            for column in whole.columns
        ]
        lines = None if whole.lines is None else whole.lines[rows]
        super().__init__(
            whole.input, whole.file, whole.headers, columns, lines=lines, header_line=whole.header_line
        )
        self.part, self._whole, self._whole_rows = whole.part, whole, range(whole.rows)[rows]
        self._line_in_whole = whole.line

    def line(self, row: int, column: int) -> int | None:
        return self._line_in_whole(self._whole_rows[row], column)
