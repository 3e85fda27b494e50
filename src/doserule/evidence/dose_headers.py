"""Tables with a column for each dose, headed by the dose."""

import re
from collections.abc import Sequence

from doserule.core.errors import DoseRuleError
from doserule.evidence.cells import is_numeric
from doserule.evidence.dose_list import DoseList
from doserule.evidence.table import Table

_SAMPLE_ROWS = 20


def dose_in(header: str, doses: DoseList) -> str:
    """A header without the X that R's data.frame puts before a number."""
    return header[1:] if re.fullmatch(r"X[0-9.]+", header) and not doses.has(header) else header


def holds_numbers(table: Table, column: int) -> bool:
    return any(map(is_numeric, table.cells(column, _SAMPLE_ROWS)))


def dose_columns(table: Table, candidates: Sequence[int], doses: DoseList) -> list[int]:
    """Each dose's column, in dose order. A candidate that may be another dose is refused, not ignored."""
    by_amount = doses.doses is not None and doses.doses.amounts is not None
    spelt = {i: dose_in(table.headers[i], doses) if doses.doses else table.headers[i] for i in candidates}
    columns = [
        index
        for index, text in spelt.items()
        if doses.has(text) or doses.is_amount(text) or (not by_amount and holds_numbers(table, index))
    ]

    def refuse(message: str, advice: str, _: int | None) -> DoseRuleError:
        return table.refusal(message, advice)

    positions = doses.locate([spelt[i] for i in columns], table, refuse, None, once=True, complete=True)
    return [index for _, index in sorted(zip(positions, columns, strict=True))]
