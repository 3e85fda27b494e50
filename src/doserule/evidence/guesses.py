"""Guesses: quantiles of the DLT rate at some doses, as clinicians give them before a trial."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from doserule.core.numbers import show
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import hundredth
from doserule.evidence.dose_list import DoseList
from doserule.evidence.headers import names_amount, spelling
from doserule.evidence.sources import open_table
from doserule.evidence.supplied import Input
from doserule.trial.doses import Doses

_QUANTILE_HEADER = re.compile(r"(?:q|p|x|quantile)?[ _]?([0-9]*[.,]?[0-9]+)\.? ?(%)?")
_RATE_HEADERS = ("rate", "dltrate", "dlt", "tox", "value", "guess")
_REMARKS = ("comment", "comments", "note", "notes", "remark", "remarks")
_LAYOUT = "give a `dose` column and a column for each quantile, headed as in `2.5%`, `50%` and `97.5%`"
_MOST = 200


class Guess(NamedTuple):
    dose: int
    share: float
    """Of the prior, below `rate`."""
    rate: float


def read_guesses(source: Any, doses: Doses) -> tuple[list[Guess], Input]:
    """A row for each dose and a column for each quantile; or `dose`, `quantile` and `rate` in each row."""

    def expected(text: str) -> bool:
        is_named = spelling(text) in ("quantile", *_RATE_HEADERS)
        return is_named or names_amount(text, "dose") or _share_of(text) is not None

    table = open_table(source, "guesses", expected)
    dose = table.only("dose", [i for i, text in enumerate(table.headers) if names_amount(text, "dose")])
    if dose is None:
        raise table.refusal("there is no `dose` column", _LAYOUT)
    others = [
        column
        for column, text in enumerate(table.headers)
        if column != dose and text and spelling(text) not in _REMARKS
    ]
    is_long = any(spelling(table.headers[column]) == "quantile" for column in others)
    if table.rows * (1 if is_long else len(others)) > _MOST:
        raise table.refusal(f"there are more guesses than the limit of {_MOST}", "give a few doses")
    positions = DoseList(doses).of_column(table, dose, complete=False)
    rows = (_long if is_long else _wide)(table, others, positions)
    _check(table, doses, rows)
    return sorted(guess for guess, _ in rows), table.input


def _share_of(header: str) -> float | None:
    """`2.5%`, `q2.5`, `0.025` and R's `X2.5.` are one quantile."""
    text = header.strip().lower()
    if text == "median":
        return 0.5
    if not (parts := _QUANTILE_HEADER.fullmatch(text)):
        return None
    number = float(parts[1].replace(",", "."))
    share = hundredth(number) if parts[2] or number >= 1 or text.endswith(".") else number
    return share if 0 < share < 1 else None


def _wide(table: CellTable, columns: list[int], positions: list[int]) -> list[tuple[Guess, int]]:
    rows = []
    for column in columns:
        share = _share_of(table.headers[column])
        if share is None:
            raise table.refusal(f"{table.title(column)} does not say which quantile it is", _LAYOUT)
        for row, cell in enumerate(table.cells(column)):
            if cell is not None:
                rows.append((Guess(positions[row], share, _proportion(table, row, column)), row))
    return rows


def _long(table: CellTable, columns: list[int], positions: list[int]) -> list[tuple[Guess, int]]:
    shares = [column for column in columns if spelling(table.headers[column]) == "quantile"]
    rates = [column for column in columns if spelling(table.headers[column]) in _RATE_HEADERS]
    if len(shares) != 1 or len(rates) != 1 or len(columns) > 2:
        raise table.refusal("beside `dose` and `quantile` there must be one column, `rate`", _LAYOUT)
    return [
        (Guess(dose, _proportion(table, row, shares[0]), _proportion(table, row, rates[0])), row)
        for row, dose in enumerate(positions)
    ]


def _proportion(table: CellTable, row: int, column: int) -> float:
    cell = table.cells(column)[row]
    value = None if cell is None else table.number(cell, row, column).value
    if value is None or not 0 < value < 1:
        advice = "write a number between 0 and 1, or a percentage with its sign, as 25%"
        raise table.cell_refusal(row, column, "is not between 0 and 1", advice)
    return value


def _check(table: CellTable, doses: Doses, rows: list[tuple[Guess, int]]) -> None:
    guesses = [guess for guess, _ in rows]
    if len(guesses) < 4 or len({one.dose for one in guesses}) < 2 or len({one.share for one in guesses}) < 2:
        advice = "give two quantiles or more, such as 5% and 95%, at each of two doses or more"
        raise table.refusal("these guesses are too few to fix a prior", advice)
    for (lower, _), (upper, row) in pairwise(sorted(rows)):
        if lower.dose != upper.dose:
            continue
        quantile = f"the {show(100 * upper.share)}% quantile at {doses.named(upper.dose)}"
        if lower.share == upper.share:
            raise table.refusal(f"{quantile} is given twice", "give it once", row)
        if upper.rate <= lower.rate:
            message = f"{quantile} is no higher than the {show(100 * lower.share)}% quantile"
            raise table.refusal(message, "a higher quantile is a higher rate", row)
    for (lower, _), (upper, row) in pairwise(sorted(rows, key=lambda one: (one[0].share, one[0].dose))):
        if lower.share == upper.share and upper.rate < lower.rate:
            message = f"the rate falls from {doses.named(lower.dose)} to {doses.named(upper.dose)}"
            raise table.refusal(message, "under a BLRM, each quantile rises with the dose", row)
