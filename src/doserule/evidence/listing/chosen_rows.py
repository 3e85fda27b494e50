"""`--where HEADER=VALUE`: the rows that the user chose."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from doserule.core.errors import did_you_mean, refusal
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import SHEET_ERROR, Cell, cell_of, plain_count, quoted, text_of, truth_of
from doserule.evidence.dose_list import brief
from doserule.evidence.headers import spelling
from doserule.evidence.listing.column_roles import Roles, Vocabulary
from doserule.evidence.listing.harmless_columns import harmless_kind
from doserule.evidence.listing.row_counts import is_pending
from doserule.evidence.listing.unknown_columns import SUGGESTS_EVALUABLE
from doserule.trial.doses import dose_key

_EXAMPLE = 'such as {"arm": "A"}, or {"arm": ["A", "B"]}'
_NAMES_A_PERSON = (
    r"(full|first|last|given|family|sur|fore)?name|e?mail(address)?|(tele)?phone|address|(post|zip)code"
    r"|(mrn|ssn|nhs|medicalrecord|record|screening|randomi[sz]ation|rand)(no|nr|num|number|id)|mrn|ssn"
)


class Choice(NamedTuple):
    rows: list[int]
    others: list[int]
    columns: list[int]
    """Those that chose the rows."""


def filters_of(where: Any) -> dict[str, list[str]]:
    """`where` as Python gives it, with each value as text."""
    if not isinstance(where, Mapping) or not all(isinstance(header, str) for header in where):
        raise refusal("`where` must map headers to values", None, _EXAMPLE)
    filters = {}
    for header, given in where.items():
        values = list(given) if isinstance(given, list | tuple | range) else [given]
        if not values or any(hasattr(value, "__len__") and not isinstance(value, str) for value in values):
            raise refusal(f"`where` needs a value, or a list of values, for {quoted(header)}", None, _EXAMPLE)
        filters[header] = [value if isinstance(value, str) else text_of(cell_of(value)) for value in values]
    return filters


def choose_rows(
    table: CellTable, roles: Roles, vocabulary: Vocabulary, filters: Mapping[str, Sequence[str]]
) -> Choice:
    """A row is kept if, under every header, it has one of that header's values."""
    values_of: dict[int, list[str]] = {}
    for header, values in filters.items():
        values_of.setdefault(_column(table, roles, vocabulary, header), []).extend(values)
    rows = list(range(table.rows))
    blank: dict[int, set[int]] = {}
    for column, values in values_of.items():
        _refuse_private(table, roles, column)
        met, blank[column] = _rows_with(table, column, values)
        rows = [row for row in rows if row in met or row in blank[column]]
    for column, doubtful in blank.items():
        if (row := next((row for row in rows if row in doubtful), None)) is not None:
            fault = "does not say whether --where keeps this row"
            raise table.cell_refusal(row, column, fault, "fill it in")
    if filters and not rows:
        raise table.refusal("no row meets all of the --where options", "leave one out")
    others = sorted(set(range(table.rows)).difference(rows))
    for column in values_of:
        _refuse_lost_dlts(table, roles, column, values_of)
    return Choice(rows, others, list(values_of))


def _column(table: CellTable, roles: Roles, vocabulary: Vocabulary, header: str) -> int:
    columns = [column for column, label in enumerate(roles.labels) if spelling(label) == spelling(header)]
    if not columns:
        columns = [column for name in vocabulary.names_of(header) for column in roles.found.get(name, ())]
    if (column := table.only(header, columns)) is None:
        advice = did_you_mean(header, map(str.lower, roles.labels)) or "write --where HEADER=VALUE"
        raise table.refusal(f"--where names {quoted(header)}, which is no header here", advice)
    return column


def _refuse_private(table: CellTable, roles: Roles, column: int) -> None:
    title, cells = table.title(column), table.cells(column)
    if column in roles.found.get("dlt", ()):
        raise table.refusal(f"--where cannot choose patients by their outcome, {title}", "use `evaluable`")
    kind = harmless_kind(table.headers[column], cells, is_first=column == 0)
    tells_apart = "n" not in roles.found and column in roles.unread() and 3 < len(set(cells)) == table.rows
    is_personal = kind in ("name", "date", "remark") or re.fullmatch(
        _NAMES_A_PERSON, spelling(table.headers[column][:200])
    )
    if column in roles.identifiers or is_personal or tells_apart:
        message = f"--where goes into the trace, and {title} could identify a patient"
        raise table.refusal(
            message, "choose rows by an arm, a part or a flag; or mark patients in `evaluable`"
        )


def _key(cell: Cell) -> str | bool | None:
    """`1` is `1.0`, `Y` is `yes`, and `Arm A` is `arm a`."""
    truth = truth_of(cell)
    if truth is not None or cell is None:
        return truth
    return dose_key(text_of(cell))


def _rows_with(table: CellTable, column: int, values: Sequence[str]) -> tuple[set[int], set[int]]:
    """The rows that have one of the values, and those that do not say."""
    cells = table.cells(column)
    keys = [_key(cell) for cell in cells]
    wanted = {_key(cell_of(value)): value for value in values}
    for key, value in wanted.items():
        if key not in keys:
            held = brief([quoted(cell) for cell in dict.fromkeys(cells) if cell is not None]) or "nothing"
            raise table.refusal(f"no row has {quoted(value)} under {table.title(column)}", f"it holds {held}")
    doubtful = {
        row for row, cell in enumerate(cells) if isinstance(cell, str) and SHEET_ERROR.fullmatch(cell)
    }
    # A flag in ADaM is Y or empty. Anywhere else, an empty cell may mean "as above".
    if None not in wanted and not set(keys) <= {True, None}:
        doubtful |= {row for row, key in enumerate(keys) if key is None}
    return {row for row, key in enumerate(keys) if key in wanted}, doubtful


def _refuse_lost_dlts(
    table: CellTable, roles: Roles, flag: int, values_of: Mapping[int, Sequence[str]]
) -> None:
    """Choosing by a flag of evaluability must not do what `evaluable` refuses to."""
    header, dlt = spelling(table.headers[flag][:200]), roles.column("dlt")
    if dlt is None or not (flag in roles.found.get("evaluable", ()) or re.match(SUGGESTS_EVALUABLE, header)):
        return
    lost = set(range(table.rows))
    for column, values in values_of.items():
        met, _ = _rows_with(table, column, values)
        lost = lost - met if column == flag else lost & met
    for row, cell in enumerate(table.cells(dlt)):
        if row in lost and (truth_of(cell) or plain_count(cell) or is_pending(cell)):
            message = f"--where on {table.title(flag)} leaves out a patient who had a DLT, or may have one"
            raise table.refusal(message, "read the flag instead, with --column evaluable=HEADER", row)
