"""Scenarios: the true probability of a DLT, and of any other outcome, at each dose."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import quoted
from doserule.evidence.dose_headers import dose_columns, holds_numbers, names_dose
from doserule.evidence.dose_list import DoseList, brief
from doserule.evidence.dose_rows import DoseColumns, find_dose_columns, names_drug, positions_of_rows
from doserule.evidence.headers import names_amount, spelling
from doserule.evidence.inline_text import refusing_at_outer_places
from doserule.evidence.sources import open_table
from doserule.evidence.supplied import Input
from doserule.trial.doses import Doses

_NAMES = ("scenario", "name")
_OUTCOME = "outcome"
_Curves = dict[tuple[str, str], Numbers]
"""Under the scenario's name and the outcome's."""


class Scenarios(NamedTuple):
    names: tuple[str, ...]
    tox: Numbers
    """Of (scenarios, doses)."""
    input: Input
    outcomes: Mapping[str, Numbers] = {}
    """The same for each outcome other than `dlt`, under its name in small letters."""


def read_scenarios(source: Any, doses: Doses) -> Scenarios:
    """A table with a column for each dose; or with a row for each dose, and a column for each outcome."""
    known = DoseList(doses)

    def gives_doses(text: str) -> bool:
        return names_amount(text, "dose") or names_drug(text, known)

    def expected(text: str) -> bool:
        return spelling(text) in (*_NAMES, _OUTCOME) or names_dose(text, known) or gives_doses(text)

    with refusing_at_outer_places({"scenarios": source}):
        table = open_table(source, "scenarios", expected)
        is_wide = any(names_dose(text, known) for text in table.headers)
        is_long = not is_wide and any(map(gives_doses, table.headers))
        if not table.rows:
            raise table.refusal("there are no rows under the header", "give one row for each scenario")
        return _stacked(table, _long_curves(table, known, doses) if is_long else _wide_curves(table, known))


def _wide_curves(table: CellTable, known: DoseList) -> _Curves:
    outcome = table.only(_OUTCOME, [i for i, text in enumerate(table.headers) if spelling(text) == _OUTCOME])
    others = [
        column
        for column, text in enumerate(table.headers)
        if column != outcome and not names_dose(text, known) and not known.is_amount(text)
    ]
    named_by = _naming_column(table, others)
    candidates = [i for i, text in enumerate(table.headers) if text and i not in (named_by, outcome)]
    values = np.array([_probabilities(table, column) for column in dose_columns(table, candidates, known)])
    outcomes = ["dlt"] * table.rows if outcome is None else _texts(table, outcome, "outcome")
    curves: _Curves = {}
    for row, name in enumerate(_texts(table, named_by, "scenario")):
        key = (name, _outcome_name(outcomes[row]))
        if key in curves:
            advice = "give each scenario a name of its own, and one row for each `outcome`"
            raise table.refusal(f"the scenario {quoted(name)} is repeated", advice, row)
        curves[key] = values[:, row]
    return curves


def _long_curves(table: CellTable, known: DoseList, doses: Doses) -> _Curves:
    headed = [column for column, text in enumerate(table.headers) if names_amount(text, "dose")]
    at = find_dose_columns(table, {"dose": headed}, known)
    others = [column for column in range(len(table.headers)) if column not in (at.dose, *at.drugs)]
    numeric = [column for column in others if holds_numbers(table, column)]
    named_by = _naming_column(
        table, [i for i in others if i not in numeric or spelling(table.headers[i]) in _NAMES]
    )
    by_outcome: dict[str, list[int]] = {}
    for column in numeric:
        if column != named_by and table.headers[column]:
            by_outcome.setdefault(_outcome_name(table.headers[column]), []).append(column)
    if "dlt" not in by_outcome:
        raise table.refusal("there is no `dlt` column", "head the true probabilities of a DLT with `dlt`")
    rows_of: dict[str, list[int]] = {}
    for row, name in enumerate(_texts(table, named_by, "scenario")):
        rows_of.setdefault(name, []).append(row)
    values = {}
    for outcome, columns in by_outcome.items():
        table.only(outcome, columns)
        values[outcome] = _probabilities(table, columns[0])
    curves: _Curves = {}
    for name, rows in rows_of.items():
        order = _dose_order(table.with_rows(rows), name, at, known, doses)
        curves |= {(name, outcome): each[rows][order] for outcome, each in values.items()}
    return curves


def _dose_order(table: CellTable, name: str, at: DoseColumns, known: DoseList, doses: Doses) -> list[int]:
    """The row of each dose, in a table that holds one scenario."""
    row_of: dict[int, int] = {}
    for row, dose in enumerate(positions_of_rows(table, at, known, complete=False)):
        if row_of.setdefault(dose, row) != row:
            message = f"the scenario {quoted(name)} has {doses.named(dose)} twice"
            raise table.refusal(message, "give each outcome a column of its own", row)
    if missing := [doses.named(dose) for dose in range(len(doses.labels)) if dose not in row_of]:
        message = f"the scenario {quoted(name)} has nothing for {brief(missing)}"
        raise table.refusal(message, "a scenario needs a probability at every dose", 0)
    return [row_of[dose] for dose in sorted(row_of)]


def _naming_column(table: CellTable, candidates: list[int]) -> int:
    filled = [i for i in candidates if table.headers[i] or any(cell is not None for cell in table.cells(i))]
    if not filled:
        raise table.refusal("no column names the scenarios", "add a first column, headed `scenario`")
    # Row names name the scenarios only if no other column does.
    return min(
        filled, key=lambda i: (spelling(table.headers[i]) not in _NAMES, not table.headers[i] or i > 1)
    )


def _texts(table: CellTable, column: int, what: str) -> list[str]:
    texts = table.texts(column)
    if "" in texts:
        raise table.refusal(f"this {what} has no name", f"name the {what} in every row", texts.index(""))
    return texts


def _outcome_name(text: str) -> str:
    name = "_".join(text.lower().removesuffix("(%)").split())
    return "dlt" if name == "tox" else name


def _probabilities(table: CellTable, column: int) -> Numbers:
    values = table.probabilities(column)
    table.refuse_where(np.isnan(values), column, "is unknown", "a scenario needs a probability at every dose")
    return values


def _stacked(table: CellTable, curves: _Curves) -> Scenarios:
    names = tuple(dict.fromkeys(name for name, _ in curves))
    stacked = {}
    for outcome in dict.fromkeys(["dlt", *(outcome for _, outcome in curves)]):
        for name in names:
            if (name, outcome) not in curves:
                message = f"the scenario {quoted(name)} has no row for {quoted(outcome)}"
                raise table.refusal(
                    message, "give every scenario a row for `dlt`, and for each other outcome"
                )
        stacked[outcome] = np.array([curves[name, outcome] for name in names])
    return Scenarios(names, stacked.pop("dlt"), table.input, stacked)
