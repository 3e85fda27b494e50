"""Scenarios: a name, then the true DLT probability under each dose's header."""

from typing import Any, NamedTuple

import numpy as np

from doserule.core.values import Numbers
from doserule.evidence.cells import quoted, text_of
from doserule.evidence.dose_headers import dose_columns, names_dose
from doserule.evidence.dose_list import DoseList
from doserule.evidence.sources import open_table
from doserule.evidence.supplied import Input
from doserule.trial.doses import Doses

_NAMES = ("scenario", "name")


class Scenarios(NamedTuple):
    names: tuple[str, ...]
    tox: Numbers
    """Of (scenarios, doses)."""
    input: Input


def read_scenarios(source: Any, doses: Doses) -> Scenarios:
    known = DoseList(doses)

    def is_dose(text: str) -> bool:
        return names_dose(text, known)

    table = open_table(source, "scenarios", lambda text: text.lower() in _NAMES or is_dose(text))
    others = [i for i, text in enumerate(table.headers) if not is_dose(text) and not known.is_amount(text)]
    # Row names name the scenarios only if no other column does.
    others = [i for i in others if table.headers[i] or any(cell is not None for cell in table.cells(i))]
    others.sort(key=lambda i: (table.headers[i].lower() not in _NAMES, not table.headers[i] or i > 1))
    if not others:
        raise table.refusal("no column names the scenarios", "add a first column, headed `scenario`")
    if not table.rows:
        raise table.refusal("there are no rows under the header", "give one row for each scenario")
    columns = dose_columns(
        table, [i for i, text in enumerate(table.headers) if text and i != others[0]], known
    )
    rows: dict[str, int] = {}
    for row, name in enumerate(map(text_of, table.cells(others[0]))):
        if not name or rows.setdefault(name, row) != row:
            message = f"the scenario {quoted(name)} is repeated" if name else "this scenario has no name"
            raise table.refusal(message, "give each scenario a name of its own", row)
    tox = np.array([table.probabilities(column) for column in columns])
    for column, values in zip(columns, tox, strict=True):
        table.refuse_where(
            np.isnan(values), column, "is unknown", "a scenario needs a probability at every dose"
        )
    return Scenarios(tuple(rows), np.ascontiguousarray(tox.T), table.input)
