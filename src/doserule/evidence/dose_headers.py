"""Tables with a column for each dose, headed by the dose."""

import re
from collections.abc import Sequence

from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import is_numeric
from doserule.evidence.dose_list import DoseList, Refuse


def names_dose(header: str, doses: DoseList) -> bool:
    return doses.has(_unprefixed(header, doses))


def holds_numbers(table: CellTable, column: int) -> bool:
    return any(map(is_numeric, table.cells(column, maxima.SAMPLE_ROWS)))


def at_header(table: CellTable) -> Refuse:
    return lambda message, advice, _: table.refusal(message, advice)


def dose_columns(table: CellTable, candidates: Sequence[int], doses: DoseList) -> list[int]:
    """Each dose's column, in dose order. A candidate that may be another dose is refused, not ignored."""
    by_amount = doses.doses is not None and doses.doses.amounts is not None
    spelt = {column: _unprefixed(table.headers[column], doses) for column in candidates}
    columns = [
        column
        for column, text in spelt.items()
        if doses.has(text) or doses.is_amount(text) or (not by_amount and holds_numbers(table, column))
    ]
    positions = doses.locate(
        [spelt[i] for i in columns], table, at_header(table), None, once=True, complete=True
    )
    return [column for _, column in sorted(zip(positions, columns, strict=True))]


def _unprefixed(header: str, doses: DoseList) -> str:
    """R's data.frame writes `10` as `X10`, `10 mg` as `X10.mg`, and `3+400` as `X3.400`."""
    if doses.doses and doses.doses.drugs:
        meant = [label for label in doses.doses.labels if header == f"X{label.replace('+', '.')}"]
        return meant[0] if len(meant) == 1 else header
    if doses.doses and not doses.has(header) and (match := re.fullmatch(r"X([0-9.]+?)\.?([a-z]*)", header)):
        return " ".join(match.groups()).strip()
    return header
