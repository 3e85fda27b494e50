"""The doses that evidence names: their spelling, their unit, their order, and the protocol's."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from doserule.core.errors import DoseRuleError
from doserule.core.limits import DOSES
from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import DATE, Cell, CellError, is_numeric, number_of, quoted, text_of
from doserule.evidence.headers import header_of
from doserule.evidence.maxima import DOSE_CHARACTERS
from doserule.trial.doses import Doses, Order, amount_of, dose_key, unit_key

Refuse = Callable[[str, str, int | None], DoseRuleError]
"""Makes a refusal from a message, advice, and the position of the cell at fault."""

_WITH_UNIT = re.compile(r"([0-9.,][0-9.,' ]*(?:e[+-]?[0-9]+)?) ?([^\W\d].*)", re.IGNORECASE)
_UNIT = re.compile(r"([kmunp]?g|[mu]?l|[mk]?i?u|units?|c?gy|[kmg]bq|[mu]ci|[mun]mol|cells|pfu|vp)(/\S+)?")
_NUMBER_IN_LABEL = re.compile(r"([+-]?[0-9]{1,15}(?:\.[0-9]+)?)")
_NEVER_DOSES = ("total", "totals", "sum", "all", "overall", "all doses", "mean", "average", "dose", "inf")
STATE_DOSES = "list the doses in the rule, lowest first, with a `doses` statement"


class DoseList:
    """The run's doses: the rule's if it states them, or else those of the first input that names any."""

    def __init__(self, stated: Doses | None) -> None:
        self.doses = stated
        self.source = "the rule"
        self._positions = _positions(stated) if stated else {}

    def of_column(self, table: CellTable, column: int, *, complete: bool) -> list[int]:
        """The position of each row's dose. A complete column has every dose, once."""
        unit = header_of(table.headers[column]).unit
        return self.locate(table.cells(column), table, table.refusal, unit, once=complete, complete=complete)

    def locate(
        self,
        cells: Sequence[Cell],
        table: CellTable,
        refuse: Refuse,
        unit: str | None,
        *,
        once: bool,
        complete: bool,
    ) -> list[int]:
        spelt = [self._spelt(cell, table, refuse, index) for index, cell in enumerate(cells)]
        units = [
            (None, unit),
            *((i, each) for i, (_, each) in enumerate(spelt) if each),
            *_unit_column(table),
        ]
        labels, unit = [label for label, _ in spelt], self._one_unit(units, refuse)
        keys = [_key(label) for label in labels]
        first = dict(zip(keys[::-1], range(len(keys))[::-1], strict=True))
        if once and len(first) < len(keys):
            again = next(index for index, key in enumerate(keys) if first[key] != index)
            raise refuse(
                f"the dose {labels[again]} is repeated",
                "give each dose once; rows by cohort or by patient go in --data",
                again,
            )
        if self.doses is None:
            self.doses = _ordered(labels, sorted(first.values()), unit, refuse)
            self.source, self._positions = table.input.name, _positions(self.doses)
        elif unit and not self.doses.unit and self.doses.amounts is not None:
            self.doses = self.doses._replace(unit=unit)
        positions = [self._positions.get(key, -1) for key in keys]
        if -1 in positions:
            stray = positions.index(-1)
            message = f"the dose {quoted(labels[stray])} is not among those of {self.source}"
            raise refuse(message, f"{self.source} has {self.listing()}", stray)
        if complete and len(found := set(positions)) < len(self.doses.labels):
            missing = [self.doses.named(i) for i in range(len(self.doses.labels)) if i not in found]
            message = f"there is nothing for {brief(missing)}, which {self.source} has among its doses"
            raise refuse(message, "the evidence must cover every candidate dose", None)
        return positions

    def has(self, text: str) -> bool:
        """Whether a header may name one of the doses."""
        amount, _ = self._split(text)
        return _key(text) in self._positions or _key(amount.replace(",", ".")) in self._positions

    def is_amount(self, text: str) -> bool:
        return is_numeric(self._split(text)[0]) and not text.endswith("%")

    def listing(self) -> str:
        assert self.doses
        return f"{brief(self.doses.labels)} {self.doses.unit or ''}".strip()

    def _split(self, text: str) -> tuple[str, str | None]:
        """An amount and its unit. The `a` of `1a` is no unit, unless the rule says so."""
        if len(text) < 100 and (parts := _WITH_UNIT.fullmatch(text)) and not is_numeric(text):
            key = unit_key(parts[2])
            stated = self.doses and self.doses.unit and unit_key(self.doses.unit) == key
            if stated or (_UNIT.fullmatch(key) and " " not in re.sub(" ?/ ?", "/", parts[2])):
                return parts[1].strip(), parts[2]
        return text, None

    def _one_unit(self, units: Sequence[tuple[int | None, str | None]], refuse: Refuse) -> str | None:
        first, owner = (self.doses.unit if self.doses else None), self.source
        for position, unit in units:
            if unit and not first:
                first, owner = unit, "this table"
            elif unit and first and unit != first and unit_key(unit) != unit_key(first):
                message = f"a dose here is in {unit}, but {owner} has {first}"
                raise refuse(message, "give every dose in one unit; units are never converted", position)
        return first

    def _spelt(self, text: Cell, table: CellTable, refuse: Refuse, index: int) -> tuple[str, str | None]:
        """A dose's label, and its unit."""
        if text is None:
            raise refuse(
                "the dose is missing", "every row needs its dose; remove notes and units rows", index
            )
        if not isinstance(text, str):
            return _shown(text), None
        if len(text) > DOSE_CHARACTERS:
            raise refuse(
                f"this dose is longer than the limit of {DOSE_CHARACTERS} characters", "shorten it", index
            )
        if amount_of(text) is None and _key(text) in self._positions:
            return text, None
        amount, unit = self._split(text)
        if DATE.match(text):
            raise refuse(
                f"the dose {quoted(text)} is a date or time", "a spreadsheet may have changed it", index
            )
        if not is_numeric(amount) or amount.endswith("%"):
            return " ".join(text.split()), None
        try:
            return show(number_of(amount, table.decimal_mark).value), unit
        except CellError as error:
            raise refuse(f"the dose {quoted(text)} {error.args[0]}", error.args[1], index) from None


_key = lru_cache(maxsize=4096)(dose_key)
_positions = lru_cache(maxsize=64)(Doses.positions)


@lru_cache(maxsize=4096, typed=True)
def _shown(cell: float | bool) -> str:
    return text_of(cell) if isinstance(cell, bool) else show(cell)


def brief(items: Sequence[str]) -> str:
    return listed([*items[:20], f"{len(items) - 20:,} more"] if len(items) > 21 else items)


def _unit_column(table: CellTable) -> list[tuple[int | None, str | None]]:
    """A column of units beside the doses says as much as a unit in each cell."""
    found: list[tuple[int | None, str | None]] = []
    for column, text in enumerate(table.headers):
        if text.lower() in ("unit", "units", "dose_unit", "dose unit", "doseu"):
            for row, unit in enumerate(map(text_of, table.cells(column, DOSES))):
                if _UNIT.fullmatch(unit_key(unit)):
                    found.append((None if table.input.role == "draws" else row, unit))
    return found


def numbers_in(labels: Sequence[str]) -> list[str] | None:
    """The one number in which the labels differ, as each writes it; None if they differ in more."""
    pieces = [_NUMBER_IN_LABEL.split(label.lower().replace(" ", "")) for label in labels]
    if len({tuple(parts[::2]) for parts in pieces}) != 1:
        return None
    varying = [
        numbers for numbers in zip(*(parts[1::2] for parts in pieces), strict=True) if len(set(numbers)) > 1
    ]
    return list(varying[0]) if len(varying) == 1 else None


def _ordered(labels: Sequence[str], rows: Sequence[int], unit: str | None, refuse: Refuse) -> Doses:
    """`rows` has the first row of each dose."""
    if len(rows) > DOSES:
        raise refuse(f"there are more doses than the limit of {DOSES:,}", "check the dose column", None)
    try:
        return _in_order(tuple(labels[row] for row in rows), unit)
    except CellError as error:
        message, advice, position = error.args
        raise refuse(message, advice, rows[position]) from None


def _leading_unit(label: str) -> str | None:
    """The `mg` of `500 mg BID`."""
    parts = _WITH_UNIT.fullmatch(label)
    return key if parts and _UNIT.fullmatch(key := unit_key(parts[2].split()[0])) else None


@lru_cache(maxsize=64)
def _in_order(labels: tuple[str, ...], unit: str | None) -> Doses:
    amounts = [amount_of(label) for label in labels]
    order: Order = "amount"
    if None not in amounts:
        sizes = [amount or 0.0 for amount in amounts]
    elif numbers := numbers_in(labels):
        sizes, order = [float(number) for number in numbers], "label number"
        if all(number.startswith("-") for number in numbers):
            raise CellError(
                f"the hyphen in {labels[0]} and {labels[1]} may or may not be a minus", STATE_DOSES, 0
            )
        for position, size in enumerate(sizes):
            if (earlier := sizes.index(size)) < position:
                raise CellError(
                    f"the dose {labels[position]} repeats {labels[earlier]}", "spell it one way", position
                )
    else:
        sizes, order = list(range(len(labels))), "row"
        units = [_leading_unit(label) for label in labels]
        first_unit = next(filter(None, units), None)
        for position, label in enumerate(labels):
            if units[position] not in (None, first_unit):
                message = f"the dose {quoted(label)} is in {units[position]}, but another is in {first_unit}"
                raise CellError(message, f"give every dose in one unit, or {STATE_DOSES}", position)
            some_amounts = amounts[position] is None and amounts.count(None) < len(amounts)
            if some_amounts or label.lower() in _NEVER_DOSES or label.startswith("#"):
                message = f"{quoted(label)} is not a dose like the others"
                raise CellError(message, f"correct it or remove it; if it is a dose, {STATE_DOSES}", position)
    return Doses(tuple(label for _, label in sorted(zip(sizes, labels, strict=True))), unit, order)
