"""Cells under headers, from any source, and the one way from them to typed columns."""

import math
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from doserule.core.errors import DoseRuleError, Finding, Place, refusal
from doserule.core.values import Flags, Numbers, Type, Values
from doserule.evidence import cells, maxima
from doserule.evidence.cells import Cell, CellError, Mark, Number, cell_of, quoted
from doserule.evidence.headers import header_of
from doserule.evidence.supplied import Input


class Coded(NamedTuple):
    """A column with few distinct cells: those cells, and which of them each row has."""

    cells: list[Cell]
    codes: Values


class Codes(dict[Any, int]):
    """Numbers its keys as they are first asked for."""

    def __missing__(self, key: Any) -> int:
        return self.setdefault(key, len(self))


class Setting(NamedTuple):
    """What a file holds around the cells of its table."""

    sheet: str | None = None
    notes: Mapping[int, str] = {}
    """The text of each title and note, under its line."""
    concealed: Mapping[int, str] = {}
    """The lines that a spreadsheet does not show as plain rows, each with how: `hidden` or `struck out`."""
    merged: Container[tuple[int | None, int]] = ()
    """The line and the column of each cell that has its value from the one above."""


class CellTable:
    """A column is a sequence or an array. Rows and columns count from 0."""

    def __init__(
        self,
        origin: Input,
        file: str,
        headers: Sequence[str],
        columns: Sequence[Any],
        *,
        lines: Sequence[int] | None = None,
        header_line: int | None = None,
        decimal_mark: Mark = "unknown",
    ) -> None:
        self.input, self.file, self.headers, self.columns = origin, file, headers, columns
        self.lines, self.header_line = lines, header_line
        self.rows = len(lines) if lines is not None else len(columns[0]) if columns else 0
        self.findings: list[Finding] = []
        self.part = ""
        self.setting = Setting()
        self._cells: dict[int, list[Cell]] = {}
        self._texts: dict[int, list[str]] = {}
        self._usual_mark = decimal_mark
        self._whole: CellTable | None = None
        self._whole_rows: Sequence[int] = range(self.rows)

    def with_rows(self, rows: Sequence[int]) -> "CellTable":
        """Some of the rows. Each keeps its place in messages, and the decimal mark stays the table's."""
        if len(rows) == self.rows:
            return self
        part = copy(self)
        part._whole = self
        part.columns = [[column[row] for row in rows] for column in self.columns]
        part.rows, part._whole_rows = len(rows), [self._whole_rows[row] for row in rows]
        part.lines = self.lines and [self.lines[row] for row in rows]
        part._cells, part._texts = {}, {}
        return part

    def without_headers(self, columns: Collection[int]) -> "CellTable":
        """The same table, in which these columns can no longer be found."""
        if not columns:
            return self
        part = copy(self)
        part.headers = ["" if column in columns else text for column, text in enumerate(self.headers)]
        return part

    def blocks(self, numeric: Sequence[int], coded: Sequence[int]) -> Iterator["CellTable"]:
        """All rows, with at least these columns. A table that is streamed holds only its first rows."""
        yield self

    def refusal(
        self, message: str, advice: str = "", row: int | None = None, column: int = 0
    ) -> DoseRuleError:
        """A refusal at a row, or else at the header. The row is not shown: it may identify a patient."""
        if row is not None and self.lines is None:
            return refusal(f"{self.part}{self.row_name(row)}: {message}", Place(self.file), advice)
        line = self.header_line if row is None else self.line(row, column)
        return refusal(message, Place(self.file, line), advice)

    def line(self, row: int, column: int) -> int | None:
        return None if self.lines is None else self.lines[row]

    def row_name(self, row: int) -> str:
        return f"row {self._whole_rows[row] + 1}" if self.lines is None else f"line {self.lines[row]}"

    def refuse_where(self, wrong: Flags, column: int, fault: str, advice: str) -> None:
        if wrong.any():
            raise self.cell_refusal(int(wrong.argmax()), column, fault, advice)

    def refuse_concealed_rows(self) -> None:
        for row, line in enumerate(self.lines or ()):
            if state := self.setting.concealed.get(line):
                advice = "show the row plainly if it counts, or else delete it"
                raise self.refusal(
                    f"this row is {state}, so it may or may not be meant to count", advice, row
                )

    def cell_refusal(self, row: int, column: int, fault: str, advice: str) -> DoseRuleError:
        cell = cell_of(self.columns[column][row])
        subject = "the cell" if cell is None else quoted(cell)
        return self.refusal(f"{subject} under {self.title(column)} {fault}", advice, row, column)

    def title(self, column: int) -> str:
        return quoted(self.headers[column]) if self.headers[column] else f"the unnamed column {column + 1}"

    def only(self, name: str, columns: Sequence[int] | None) -> int | None:
        """The one column that supplies a name, if any does."""
        if columns and len(columns) > 1:
            first, second = (f"{self.title(index)} (column {index + 1})" for index in columns[:2])
            raise self.refusal(f"two sources for `{name}`: {first} and {second}", "remove or rename one")
        return columns[0] if columns else None

    @cached_property
    def decimal_mark(self) -> Mark:
        if self._whole:
            return self._whole.decimal_mark
        of_objects = (
            c
            for c in self.columns
            if isinstance(c, list) or (isinstance(c, np.ndarray) and c.dtype.kind in "OU")
        )
        texts = {cell.strip() for column in of_objects for cell in column if isinstance(cell, str)}
        return cells.mark_among(texts, self._usual_mark)

    def mark_for(self, cell: Cell) -> Mark:
        """The table is searched for its decimal mark only where a cell needs it."""
        return self.decimal_mark if isinstance(cell, str) and ("." in cell or "," in cell) else "."

    def cells(self, column: int, rows: int | None = None) -> list[Cell]:
        if rows is not None:
            return self._converted(self.columns[column][:rows])
        if column not in self._cells:
            self._cells[column] = self._converted(self.columns[column])
        return self._cells[column]

    def texts(self, column: int) -> list[str]:
        """An unknown is empty."""
        if column not in self._texts:
            self._texts[column] = list(map(cells.text_of, self.cells(column)))
        return self._texts[column]

    @staticmethod
    def _converted(values: Any) -> list[Cell]:
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiubU":
            values = (cells.widened(values) if values.dtype.kind == "f" else values).tolist()
        return [cell_of(value) for value in values]

    def coded(self, column: int) -> Coded:
        values = self.columns[column]
        if isinstance(values, Coded):
            return values
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
            distinct = np.unique(values)
            return Coded([cell_of(value) for value in distinct], np.searchsorted(distinct, values))
        codes = Codes()
        try:
            rows = np.fromiter(map(codes.__getitem__, values), np.intp, self.rows)
        except TypeError:
            raise self.refusal(f"{self.title(column)} holds lists", "give one value a row") from None
        return Coded([cell_of(value) for value in codes], rows)

    def number(self, cell: str | float | bool, row: int, column: int) -> Number:
        try:
            return cells.number_of(cell, self.mark_for(cell))
        except CellError as error:
            raise self.cell_refusal(row, column, *error.args) from None

    def written(self, column: int) -> list[Number | None]:
        """Each number with its digits. Under a header such as `overdose (%)`, a bare 25 is 25%."""
        numbers = [
            None if c is None else self.number(c, row, column) for row, c in enumerate(self.cells(column))
        ]
        if not header_of(self.headers[column]).percent:
            return numbers
        # A spreadsheet shows 0.25 as 25% and keeps 0.25, and dividing that again would admit an overdose.
        if 0 < max((abs(n.value) for n in numbers if n and not n.percent), default=0) <= 1:
            raise self.refusal(
                f"{self.title(column)} says percent, but no value is above 1, so they may be proportions",
                "give proportions under a header with no %, or write each cell as text with its % sign",
            )
        return [
            Number(cells.hundredth(n.value), n.decimals + 2) if n and not n.percent else n for n in numbers
        ]

    def numbers(self, column: int) -> Numbers:
        values = self.columns[column]
        if type(values) is list and {*map(type, values)} <= {float, int}:
            values = np.array(values)
        is_array = isinstance(values, np.ndarray) and values.dtype.kind in "fiu"
        if not is_array or header_of(self.headers[column]).percent:
            return np.array([number.value if number else math.nan for number in self.written(column)])
        numbers = cells.widened(values)
        self.refuse_where(np.isinf(numbers), column, "is infinite", "write a finite number")
        return numbers

    def counts(self, column: int) -> Numbers:
        counts = self.numbers(column)
        wrong = (counts < 0) | (counts > np.floor(counts)) | (counts > 2**53)
        self.refuse_where(wrong, column, "is not a count", "write a whole number, 0 or more")
        return counts

    def probabilities(self, column: int) -> Numbers:
        values = self.numbers(column)
        advice = "a probability lies from 0 to 1; write a percentage with its sign, as 25%"
        self.refuse_where((values < 0) | (values > 1), column, "is not a probability", advice)
        return values

    def values(self, column: int, wanted: Type | None) -> Values:
        """A column of the wanted type. With none wanted, or numbers where truths are, its cells decide."""
        if wanted is Type.NUMBER:
            return self.numbers(column)
        found = self.cells(column)
        known = [cell for cell in found if cell is not None]
        if wanted is not Type.TEXT:
            truths = [cells.truth_of(cell) for cell in found]
            all_truths = len(known) == len(truths) - truths.count(None)
            if all_truths and (known or wanted is Type.TRUTH):
                return np.array([0 if t is None else 1 if t else -1 for t in truths], dtype=np.int8)
            numeric = [cells.is_numeric(cell) for cell in known]
            if all(numeric) or (wanted is None and any(numeric)):
                return self.numbers(column)
            if wanted is Type.TRUTH:
                wrong = np.array([c is not None and t is None for c, t in zip(found, truths, strict=True)])
                self.refuse_where(wrong, column, "is not yes or no", "write yes, no, true or false")
        texts = self.texts(column)
        too_long = np.array([len(text) > maxima.TEXT_CHARACTERS for text in texts])
        fault = f"is longer than the limit of {maxima.TEXT_CHARACTERS:,} characters"
        self.refuse_where(too_long, column, fault, "shorten it")
        return np.array(texts, dtype=np.str_)
