"""The `group` column: which trial each row belongs to."""

from collections.abc import Sequence

from doserule.core.errors import Finding, Place
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import cell_of, narrowed, quoted, text_of
from doserule.evidence.dose_list import brief
from doserule.trial.doses import dose_key


def groups_of_rows(table: CellTable, column: int | None, groups: Sequence[str]) -> list[int]:
    """Each row's position among the rule's groups, of which the first is its own."""
    if column is None:
        return [0] * table.rows
    keys = [_key(name) for name in groups]
    positions: dict[str, int] = {}
    texts = table.texts(column)
    for row, text in enumerate(texts):
        if text in positions:
            continue
        if text in groups:
            positions[text] = groups.index(text)
        elif text and keys.count(_key(text)) == 1:
            positions[text] = keys.index(_key(text))
        else:
            advice = f"the rule has {brief([quoted(name) for name in groups])}"
            advice += "\nname the group in the rule, or leave its rows out with --where"
            raise table.cell_refusal(row, column, "is no group of the rule", advice)
    return [positions[text] for text in texts]


def absent_groups(table: CellTable, of_rows: Sequence[int], groups: Sequence[str]) -> list[Finding]:
    present = set(of_rows)
    absent = [quoted(name) for position, name in enumerate(groups) if position and position not in present]
    if not absent:
        return []
    message = f"the rule borrows from {brief(absent)}, for which the data has no rows"
    return [Finding("group-without-patients", message, Place(table.file), "add them, if there are any yet")]


def _key(name: str) -> str:
    """A spreadsheet turns `01` into 1."""
    return dose_key(text_of(cell_of(narrowed(name))))
