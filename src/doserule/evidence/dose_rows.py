"""The dose of each row of a table: from a `dose` column, or from a column for each drug."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from doserule.core.errors import refusal
from doserule.core.words import listed
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import quoted
from doserule.evidence.dose_list import DoseList
from doserule.evidence.frames import described, table_of
from doserule.evidence.headers import names_amount, unit_in
from doserule.trial.doses import Doses, Drug, amount_of


class DoseColumns(NamedTuple):
    dose: int | None
    drugs: tuple[int, ...]
    """One for each drug, or none."""


def drugs_of(doses: DoseList) -> tuple[Drug, ...]:
    return doses.doses.drugs if doses.doses else ()


def names_drug(header: str, doses: DoseList) -> bool:
    return any(names_amount(header, drug.name) for drug in drugs_of(doses))


def find_dose_columns(table: CellTable, found: Mapping[str, Sequence[int]], doses: DoseList) -> DoseColumns:
    """`found` has the columns that supply each name. A drug's may also be headed as `Drug A (mg)`."""
    drugs = {}
    for drug in drugs_of(doses):
        headed = [column for column, text in enumerate(table.headers) if names_amount(text, drug.name)]
        drugs[drug.name] = table.only(drug.name, found.get(drug.name) or headed)
    dose = table.only("dose", found.get("dose"))
    present = tuple(column for column in drugs.values() if column is not None)
    missing = [name for name, column in drugs.items() if column is None]
    if missing and (present or dose is None):
        message = f"there is no column for {listed([f'`{name}`' for name in missing])}"
        advice = f"name it with --column {missing[0]}=HEADER, or give a `dose` column of labels alone"
        raise table.refusal(message, advice)
    if dose is None and not present:
        advice = "name the column that holds the doses with --column dose=HEADER"
        if table.headers and not table.headers[0]:
            advice += "\nif the unnamed first column holds them, add --column dose="
        raise table.refusal("there is no `dose` column", advice)
    return DoseColumns(dose, present)


def positions_of_rows(
    table: CellTable, columns: DoseColumns, doses: DoseList, *, complete: bool
) -> list[int]:
    """The position of each row's dose. A complete table has every dose, once."""
    if columns.dose is not None and not columns.drugs:
        return doses.of_column(table, columns.dose, complete=complete)
    labels = labels_of_rows(table, columns, doses)
    return doses.locate(labels, table, table.refusal, None, once=complete, complete=complete)


def labels_of_rows(table: CellTable, columns: DoseColumns, doses: DoseList) -> list[str]:
    """Each row's dose as a rule would spell it, whether or not it is a candidate."""
    written = [] if columns.dose is None else _labels(table, columns.dose, doses)
    if not columns.drugs:
        return written
    amounts = []
    for drug, column in zip(drugs_of(doses), columns.drugs, strict=True):
        if None in (cells := table.cells(column)):
            advice = "write 0 where the drug is not given"
            raise table.cell_refusal(cells.index(None), column, "gives no amount", advice)
        alone = DoseList(Doses.combining([drug])._replace(drugs=(), order="stated"))
        amounts.append(_labels(table, column, alone))
    labels = ["+".join(parts) for parts in zip(*amounts, strict=True)]
    for row, label in enumerate(written):
        if label != labels[row]:
            message = f"the dose is {quoted(label)}, but the drugs' columns say {quoted(labels[row])}"
            raise table.refusal(message, "correct one, or remove the `dose` column", row)
    return labels


def amounts_of_rows(table: CellTable, columns: DoseColumns, doses: DoseList) -> list[tuple[float, ...]]:
    """Each row's amount of each drug."""
    found = []
    for row, label in enumerate(labels_of_rows(table, columns, doses)):
        amounts = [amount for part in label.split("+") if (amount := amount_of(part)) is not None]
        if not len(amounts) == label.count("+") + 1 == max(1, len(drugs_of(doses))):
            advice = "the patients of another group need the amount of each drug"
            raise table.refusal(f"the dose {quoted(label)} is not an amount", advice, row)
        found.append(tuple(amounts))
    return found


def ordered_doses(labels: Any, stated: Doses | None) -> tuple[Doses, list[int]]:
    """The doses that a list from Python names, and where each of them stands in that list."""
    origin = described({}, "summary")
    table, doses = table_of([("dose", labels)], origin, origin.name), DoseList(stated)
    if not table.rows:
        raise refusal("`dose` is an empty list", advice="give each candidate dose, once")
    positions = doses.of_column(table, 0, complete=True)
    assert doses.doses
    return doses.doses, sorted(range(table.rows), key=positions.__getitem__)


def _labels(table: CellTable, column: int, doses: DoseList) -> list[str]:
    return doses.spelt(table.cells(column), table, table.refusal, unit_in(table.headers[column]))[0]
