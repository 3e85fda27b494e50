"""Numbers that only count the doses, as R's row and column names do, and the doses that they stand for."""

import re
from collections.abc import Sequence

from doserule.evidence.cell_table import CellTable
from doserule.evidence.dose_list import STATE_DOSES, DoseList
from doserule.evidence.dose_rows import DoseColumns, positions_of_rows

_ROW_NAMES = re.compile(r"|x|v1|\.\.\.1|unnamed: 0|index|rn|row[ ._]?(names?|id|number)?", re.IGNORECASE)
"""What R, readr, data.table, tibble and pandas call the column that was once the row names."""


def holds_row_names(header: str) -> bool:
    return bool(_ROW_NAMES.fullmatch(header))


def counted_from(texts: Sequence[str]) -> int | None:
    """The lowest, if these are whole numbers with no gap and no repeat, in any order."""
    if not texts or not all(re.fullmatch("[0-9]{1,9}", text) for text in texts):
        return None
    numbers = sorted(map(int, texts))
    return numbers[0] if numbers == [*range(numbers[0], numbers[0] + len(numbers))] else None


def are_positions(texts: Sequence[str], doses: DoseList) -> bool:
    """Whether they run 1, 2, 3, … (or from 0, as in Python), and the doses are not those very numbers."""
    if doses.doses and len(texts) == len(doses.doses.labels) and all(map(doses.has, texts)):
        return False
    return counted_from(texts) in (0, 1)


def by_position(texts: Sequence[str], what: str, table: CellTable, doses: DoseList) -> list[int]:
    """The dose that each of these positions stands for. `what` names the rows or columns in a refusal."""
    if doses.doses is None:
        raise table.refusal(f"{what} do not say which doses they are", STATE_DOSES)
    size, first = len(doses.doses.labels), counted_from(texts)
    if len(texts) != size:
        raise table.refusal(
            f"{what} number {len(texts)}, but the doses of {doses.source} number {size}",
            f"give one for each of {doses.listing()}",
        )
    if first is None or first > 1:
        message = f"{what} neither count the doses from 1 or 0, nor name them"
        raise table.refusal(message, f"{doses.source} has {doses.listing()}")
    if doses.doses.order == "row":
        raise table.refusal(f"{what} are in an order that only the rule can give", STATE_DOSES)
    if sum(len(drug.amounts) > 1 for drug in doses.doses.drugs) > 1:
        # R's expand.grid() changes the first drug fastest, and most other tools the last.
        advice = f"label each as in `{doses.doses.labels[0]}`, or give a column for each drug"
        raise table.refusal(
            f"{what} are only numbered, and tools differ in how they order combinations", advice
        )
    return [int(text) - first for text in texts]


def doses_of_rows(table: CellTable, at: DoseColumns, doses: DoseList) -> list[int]:
    """The dose of each row of a summary, whether the row names it or only counts it."""
    if at.dose is None or at.drugs or not holds_row_names(table.headers[at.dose]):
        return positions_of_rows(table, at, doses, complete=True)
    names = table.texts(at.dose)
    # Rows that were picked from a larger table keep their numbers.
    are_picked = doses.doses is None and len(names) > 1 and counted_from(names) is not None
    if are_picked or are_positions(names, doses):
        return by_position(names, "the numbers of the rows", table, doses)
    return positions_of_rows(table, at, doses, complete=True)
