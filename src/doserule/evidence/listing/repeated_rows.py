"""Patients and cohorts that a listing has twice."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence

from doserule.evidence.cell_table import CellTable
from doserule.evidence.listing.read_rows import ReadRows

_ALL_DOSES = "all"
_PART = re.compile(r"[^\W\d_]+|[0-9]+")
_ASIDE = re.compile(r"(?<=\w) ?\([^\d()]{2,40}\)$")
"""Such as `(continued)`."""


def refuse_repeats(read: ReadRows, dose_of: Mapping[int, Hashable], choosing: Collection[int]) -> None:
    """`choosing` are the columns of `where`. One group may come by patient, and another by cohort."""
    cohort = read.roles.column("cohort")
    for group in sorted(set(read.groups)):
        rows = [row for row, each in enumerate(read.patients) if read.groups[row] == group and each.treated]
        if all(read.patients[row].treated == 1 for row in rows):
            for column in read.roles.unique_identifiers():
                _refuse_repeated_patients(read.table, column, rows)
        elif cohort is not None:
            counted = {row: dose_of[row] for row in rows if not read.patients[row].none_is_evaluable}
            _refuse_repeated_cohorts(read, cohort, counted, choosing)
            _refuse_sums(read, cohort, counted)


def _identity(text: str) -> tuple[str, ...]:
    """A spreadsheet drops the zeros of `002`, and people type `P-02` for `p02`."""
    if text.isascii() and text.isdigit():
        return (text.lstrip("0"),)
    return tuple(part.lstrip("0") for part in _PART.findall(text.lower().removesuffix(".0"))) or (text,)


def _refuse_repeated_patients(table: CellTable, column: int, rows: Sequence[int]) -> None:
    texts = table.texts(column)
    names = {row: _ASIDE.sub("", texts[row]) for row in rows}
    if not any(names.values()):
        return
    # `101001` is `101-001`, though `1-11` is not `11-1`.
    spelt_apart = {"".join(_PART.findall(name)): name for name in names.values() if not name.isalnum()}
    seen: dict[tuple[str, ...], int] = {}
    for row, name in names.items():
        if not name:
            advice = "name the patient; or remove the row, if it continues the one above"
            raise table.refusal(f"this row has no patient under {table.title(column)}", advice, row)
        first = seen.setdefault(_identity(spelt_apart.get(name, name)), row)
        if first != row:
            advice = "give each patient one row, for the DLT period, and an identifier of their own"
            raise table.refusal(f"this is the same patient as in {table.row_name(first)}", advice, row)


def _refuse_repeated_cohorts(
    read: ReadRows, column: int, dose_of: Mapping[int, Hashable], choosing: Collection[int]
) -> None:
    """In a table of counts, a cohort has two rows only where something tells their patients apart."""
    table, roles, labels = read.table, read.roles, read.table.texts(column)
    if not any(labels[row] for row in dose_of):
        return
    described = read.harmless_columns("person")
    parts = read.cells_by_row([*described, *roles.ignored, *choosing, *roles.found.get("followup", ())])
    seen: dict[Hashable, int] = {}
    for row, dose in dose_of.items():
        each = read.patients[row]
        if not labels[row]:
            if each.backfill:
                continue
            advice = "number its cohort, or mark it in `backfill`; or remove it, if it is a total"
            raise table.refusal(f"this row has no cohort under {table.title(column)}", advice, row)
        first = seen.setdefault((_identity(labels[row]), dose, each.backfill, each.n > 0, parts[row]), row)
        if first != row:
            message = f"this is the same cohort as in {table.row_name(first)}"
            raise table.refusal(message, "give each cohort one row of counts, or each patient a row", row)


def _refuse_sums(read: ReadRows, column: int, dose_of: Mapping[int, Hashable]) -> None:
    """A total may be called anything. It is labelled unlike the cohorts, and its counts are their sum."""
    labels, patients = read.table.texts(column), read.patients
    if all(map(str.isdigit, labels)) and all(map(str.isascii, labels)):
        return
    rows = [row for row in dose_of if patients[row].n and not patients[row].backfill]
    shapes = {row: re.sub("[0-9]+", "0", labels[row].lower()) for row in rows}
    if len(set(shapes.values())) < 2:
        return
    usual = Counter(shapes.values()).most_common(1)[0][0]
    odd = {row for row in rows if not _are_alike(shapes[row], usual)}
    sums: dict[Hashable, tuple[int, int]] = {}
    for row in set(rows) - odd:
        for dose in (dose_of[row], _ALL_DOSES):
            n, dlt = sums.get(dose, (0, 0))
            sums[dose] = (n + patients[row].n, dlt + patients[row].dlt)
    for row in sorted(odd):
        if (patients[row].n, patients[row].dlt) in (sums.get(dose_of[row]), sums[_ALL_DOSES]):
            fault = "is labelled unlike the others, and its counts are their sum"
            advice = "remove it if it is a total; otherwise label it as the others are"
            raise read.table.cell_refusal(row, column, fault, advice)


def _are_alike(shape: str, usual: str) -> bool:
    """`Cohort A` and `Cohort B`, or `2`, `2b` and `-1`, differ in shape and are all cohorts."""
    return (
        shape == usual or max(len(shape), len(usual)) <= 2 or ("0" not in usual and len(shape) == len(usual))
    )
