"""Whether a row is one patient or several."""

from collections.abc import Mapping, Sequence

from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import is_numeric, plain_count
from doserule.evidence.dose_list import brief
from doserule.evidence.headers import spelling
from doserule.evidence.listing.column_roles import IDENTIFIERS, Roles
from doserule.evidence.listing.harmless_columns import Kind

_LARGE_COHORT = 20


def check_row_meaning(
    table: CellTable, roles: Roles, harmless: Mapping[int, Kind], groups: Sequence[int]
) -> None:
    if (n := roles.column("n")) is not None:
        _refuse_numbering(table, roles, n, groups)
    elif not roles.identifiers:
        _refuse_unnamed_counts(table, roles, harmless)
    elif not roles.mapped.keys() & IDENTIFIERS:
        _refuse_counts_as_identifiers(table, roles, roles.identifiers[0])


def _refuse_numbering(table: CellTable, roles: Roles, n: int, groups: Sequence[int]) -> None:
    """Many listings number their rows under `N`."""
    counts, title = [plain_count(cell) or 0 for cell in table.cells(n)], table.title(n)
    if max(counts) <= 1:
        return
    ignore = f"if it numbers the rows, add --ignore {roles.labels[n]}"
    # A bare `id` may be a cohort's.
    for column in sorted(set(roles.identifiers).difference(roles.found.get("id", ()))):
        by_patient = {
            group for group, cell in zip(groups, table.cells(column), strict=True) if cell is not None
        }
        for row, count in enumerate(counts):
            if count > 1 and groups[row] in by_patient:
                fault = f"is several patients, but {table.title(column)} names one in each row"
                raise table.cell_refusal(
                    row, n, fault, f"{ignore}; if the rows are cohorts, --ignore the names"
                )
    shortest = 3 if n == 0 or roles.identifiers else 5
    counts_rows = len(counts) >= shortest and counts == list(range(1, len(counts) + 1))
    if counts_rows and "n" not in roles.mapped:
        advice = f"{ignore}; if it counts patients, add --column n={roles.labels[n]}"
        raise table.refusal(f"{title} runs 1, 2, 3, so it may number the rows and not count patients", advice)


def _refuse_unnamed_counts(table: CellTable, roles: Roles, harmless: Mapping[int, Kind]) -> None:
    """With neither `n` nor an identifier, a row is a patient only if nothing suggests otherwise."""
    counting = [
        table.title(column)
        for column, kind in harmless.items()
        if kind == "constant" and is_numeric(table.cells(column)[0])
    ]
    if counting:
        raise table.refusal(
            f"there is no `n` column, and {brief(counting)} may hold the number of patients",
            "name the count with --column n=HEADER\nif each row is one patient, name the column that "
            "identifies them with --column patient=HEADER, or --ignore the other columns",
        )
    cohort = roles.column("cohort")
    if cohort is not None and 1 < table.rows == len(set(table.cells(cohort))):
        raise table.refusal(
            "there is one row for each cohort, and no `n` column to say how many patients it had",
            "add `n`, or name it with --column n=HEADER; write 1 for a cohort of one patient",
        )


def _refuse_counts_as_identifiers(table: CellTable, roles: Roles, column: int) -> None:
    """`Patient No.` may be the number of patients in each cohort."""
    if not spelling(table.headers[column]).endswith(("no", "number", "#")):
        return
    cohort, counts = roles.column("cohort"), [plain_count(cell) or 0 for cell in table.cells(column)]
    is_by_cohort = cohort is not None and 1 < table.rows == len(set(table.cells(cohort)))
    if is_by_cohort and all(1 < count <= _LARGE_COHORT for count in counts):
        message = f"there is one row for each cohort, so {table.title(column)} may count its patients"
        raise table.refusal(message, "say which, with --column n=HEADER or --column patient=HEADER")


def patients_in(table: CellTable, roles: Roles, rows: Sequence[int]) -> int:
    """For rows that are not read, so nothing in them is a fault."""
    if not rows or (n := roles.column("n")) is None:
        return len(rows)
    cells = table.cells(n)
    return sum(plain_count(cells[row]) or 0 for row in rows)
