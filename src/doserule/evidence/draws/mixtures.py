"""Columns that show a table to hold the draws of several fits, such as two arms, which must not be pooled."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from doserule.core.errors import DoseRuleError
from doserule.core.values import Values
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable, Codes
from doserule.evidence.cells import Cell, is_numeric, text_of, truth_of

_DIVIDES = re.compile(
    r"(arm|group|grp|study|trial|schedule|regimen|treatment|trt|stratum|strata|cohort|part|population"
    r"|scenario|model|fit|prior|analysis|simulation|sim|replicate|rep|imputation|imp|variable|parameter"
    r"|outcome|endpoint|warmup|(log)?weights?)(id|name|no|number)?"
)
_REMARKS = re.compile("(note|comment|remark)s?")
_MOST_PARTS = 100


def divides_by_name(header: str) -> bool:
    return bool(_DIVIDES.fullmatch(re.sub(r"[\W_]", "", header.lower())))


def worth_watching(table: CellTable, unread: Iterable[int]) -> list[int]:
    """A parameter's draws differ from row to row, and a sampler may write thousands of them."""
    watched = []
    for column in unread:
        header, first = table.headers[column], table.cells(column, maxima.SAMPLE_ROWS)
        repeats = 2 * len(set(first)) <= len(first)
        if not _REMARKS.fullmatch(header.lower()) and (
            repeats or divides_by_name(header) or _has_words(first)
        ):
            watched.append(column)
    return watched


class Watched:
    """One unread column, block by block."""

    def __init__(self, table: CellTable, column: int) -> None:
        self._table, self._column, self._values = table, column, Codes()

    def codes(self, block: CellTable) -> Values:
        """A byte for each row. All values past `_MOST_PARTS` share one."""
        if len(self._values) > _MOST_PARTS:
            return np.full(block.rows, _MOST_PARTS, np.int8)
        cells, rows = block.coded(self._column)
        codes = np.full(len(cells), _MOST_PARTS, np.int8)
        for index, cell in enumerate(cells[: _MOST_PARTS + 1]):
            codes[index] = min(self._values[text_of(cell)], _MOST_PARTS)
        return np.asarray(codes[rows])

    def values(self) -> set[str]:
        return set(self._values)

    def check(self, codes: Values) -> None:
        """`codes` are those of all the rows, or of one dose's rows in a long table."""
        changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
        if not len(changes):
            return
        if divides_by_name(self._table.headers[self._column]):
            raise pooled(self._table, self._column)
        parts = np.count_nonzero(np.bincount(codes))
        if parts > _MOST_PARTS or 2 * parts > len(codes):
            return
        # A sampled indicator changes at random. A design column comes in blocks, or takes turns.
        runs = np.diff(changes, prepend=0, append=len(codes))
        is_arranged = (len(runs) == parts and runs.min() > 1) or (runs == runs[0]).all()
        if is_arranged or _has_words(self._values):
            raise pooled(self._table, self._column)


def pooled(table: CellTable, column: int) -> DoseRuleError:
    header = table.headers[column]
    return table.refusal(
        f"{table.title(column)} is not the same in all the draws, so they may not be of one posterior",
        f'give only the draws that the rule is for\nif it names the chains, add --column "chain={header}"'
        f'\nif it does not matter, add --ignore "{header}"',
    )


def _has_words(cells: Collection[Cell]) -> bool:
    return any(isinstance(c, str) and c and not is_numeric(c) and truth_of(c) is None for c in cells)
