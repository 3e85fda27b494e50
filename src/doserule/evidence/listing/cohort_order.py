"""The order in which the cohorts were treated, from the `cohort` column and never from the rows."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby

from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import Cell, is_numeric, plain_count, text_of
from doserule.evidence.dose_order import numbers_in
from doserule.evidence.headers import spelling
from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.units import leading_unit

_ADVICE = "number the cohorts 1, 2, 3, in the order of treatment"
_USUAL_COHORT = 3
_SERIES = r"([a-z]*)([0-9]{1,3})([a-z]*)"
_TWO_DECIMALS = r"[0-9][.,](?!0+$)[0-9]{2}"
_DOSE_LEVEL = r"(?i)(dl|d|level|lvl|dose)(?![a-z])"
_START_DATE = r"trtsdtm?|rfx?stdtc|c1d1(date)?|(dateof)?firstdose(date)?|(treatment)?startdate"
_ISO_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"


def cohort_of_rows(read: ReadRows, dose_of: Mapping[int, int]) -> dict[int, float] | None:
    """The number of each row's cohort; None if the listing has patients and no cohorts."""
    table, column = read.table, read.roles.column("cohort")
    if column is None:
        return None if dose_of else {}
    steps = {
        row: dose
        for row, dose in dose_of.items()
        if not read.patients[row].backfill and not read.patients[row].none_is_evaluable
    }
    cells = table.cells(column)
    maxima.refuse_past(len({cells[row] for row in dose_of}), maxima.COHORTS, "cohorts", table.file)
    numbers = _step_numbers(table, column, steps)
    number_of = {row: numbers[cells[row]] for row in steps}
    _refuse_reopened_cohort(table, column, number_of)
    for dates in read.harmless_columns("date"):
        _refuse_contrary_dates(table, dates, number_of, steps)
    others = [row for row in dose_of if row not in steps]
    like = text_of(next(iter(numbers), None))
    return number_of | {
        row: numbers.get(cells[row], _loose_number(text_of(cells[row]), like)) for row in others
    }


def refuse_parallel_cohorts(read: ReadRows, rows: Iterable[int]) -> None:
    """`A1` beside `B1`, or `1A` and `2A` beside `1B` and `2B`, are the cohorts of two arms."""
    if (column := read.roles.column("cohort")) is None:
        return
    labels = read.table.texts(column)
    if all(map(str.isdigit, labels)):
        return
    first_row = {labels[row]: row for row in sorted(rows, reverse=True) if not read.patients[row].backfill}
    series: dict[int, set[tuple[str, str]]] = {}
    for label, row in reversed(first_row.items()):
        if not (parts := re.fullmatch(_SERIES, spelling(label))):
            continue
        found = series.setdefault(int(parts[2]), set())
        found.add((parts[1].removeprefix("cohort"), parts[3]))
        if len(found) < 2:
            continue
        has_two_prefixes = len({prefix for prefix, _ in found} - {"", "c"}) > 1
        if has_two_prefixes or sum(len(each) > 1 for each in series.values()) > 1:
            advice = (
                "give the arm a column, and choose one with --where; or, to pool them, --ignore the cohorts"
            )
            raise read.table.cell_refusal(row, column, "may be a cohort of another arm", advice)


@lru_cache(maxsize=256)
def _loose_number(label: str, like: str) -> float:
    """Backfill and patients who are not evaluable need no number, and then come last."""
    numbers = numbers_in([like, label])
    return abs(float(numbers[1])) if numbers else math.inf


def _step_numbers(table: CellTable, column: int, dose_of: Mapping[int, int]) -> dict[Cell, float]:
    """The number of each cohort cell in the rows of `dose_of`: `3`, or the 3 of a label such as `C3`."""
    cells = table.cells(column)
    first_row: dict[Cell, int] = {}
    for row in dose_of:
        first_row.setdefault(cells[row], row)
    numbers = dict(zip(first_row, _numbers(table, column, first_row), strict=True))
    for position, (cell, number) in enumerate(numbers.items()):
        # A dose below the starting one is often called level -1, or 0, and is given last.
        if number < 0 or (number == 0 < position and len(set(numbers.values())) > 1):
            raise table.cell_refusal(
                first_row[cell], column, "may be a dose level, and gives no order", _ADVICE
            )
    doses: dict[float, int] = {}
    for row, dose in dose_of.items():
        if doses.setdefault(numbers[cells[row]], dose) != dose:
            advice = "number the cohorts through the whole trial, and mark backfill in a `backfill` column"
            raise table.cell_refusal(row, column, "is a cohort at two doses", advice)
    return numbers


def _numbers(table: CellTable, column: int, first_row: Mapping[Cell, int]) -> list[float]:
    counts = [float(count) for cell in first_row if (count := plain_count(cell)) is not None]
    if len(counts) == len(first_row):
        return counts
    labels = [text_of(cell) for cell in first_row]
    for label, row in zip(labels, first_row.values(), strict=True):
        if re.search(_TWO_DECIMALS, label):
            fault = "gives no clear order: 1.10 may come before or after 1.9"
            raise table.cell_refusal(row, column, fault, _ADVICE)
        if len(labels) > 1 and (re.match(_DOSE_LEVEL, label) or leading_unit(label)):
            raise table.cell_refusal(row, column, "names a dose, and gives no order", _ADVICE)
    if all(labels) and not any(map(is_numeric, first_row)):
        if len({label.lower() for label in labels}) < 2:
            return [1.0] * len(labels)
        if numbers := numbers_in(labels):
            # The hyphen of `C-1` is no minus if every label has it.
            are_hyphens = all(number.startswith("-") for number in numbers)
            return [abs(float(number)) if are_hyphens else float(number) for number in numbers]
    values = []
    for cell, row in first_row.items():
        if cell is None or not is_numeric(cell):
            raise table.cell_refusal(row, column, "gives no order", _ADVICE)
        values.append(table.number(cell, row, column).value)
    return values


def _refuse_reopened_cohort(table: CellTable, column: int, number_of: Mapping[int, float]) -> None:
    """A listing may keep a cohort's number when the trial returns to its dose.

    Rows may stand in any order, but whole cohorts do not fall into blocks by chance.
    """
    blocks: dict[float, list[list[int]]] = {}
    for number, rows in groupby(number_of, number_of.__getitem__):
        blocks.setdefault(number, []).append(list(rows))
    split = [found for found in blocks.values() if len(found) > 1]
    if split and all(len(rows) >= _USUAL_COHORT for found in split for rows in found):
        advice = "give a return to a dose a new number; if it is one cohort, put its rows together"
        raise table.cell_refusal(split[0][1][0], column, "comes again, after another cohort", advice)


def _refuse_contrary_dates(
    table: CellTable, column: int, number_of: Mapping[int, float], dose_of: Mapping[int, int]
) -> None:
    """No other dose starts after the last cohort, unless the numbers are not the order of treatment."""
    if not number_of or not re.fullmatch(_START_DATE, spelling(table.headers[column])):
        return
    days = [text[:10] for text in table.texts(column)]
    if not all(re.fullmatch(_ISO_DAY, days[row]) for row in number_of):
        return
    last = max(number_of, key=lambda row: (number_of[row], days[row]))
    for row in number_of:
        if days[row] > days[last] and dose_of[row] != dose_of[last]:
            message = f"by {table.title(column)}, this row was treated after the last cohort"
            advice = f"{_ADVICE}, or mark it in `backfill`; if the numbers are right, --ignore the dates"
            raise table.refusal(message, advice, row)
