"""The doses that evidence names: their spelling, their unit, and their place among the protocol's."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from doserule.core.errors import DoseRuleError
from doserule.core.limits import DOSES
from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import (
    DATE,
    NO_SEPARATOR,
    Cell,
    CellError,
    is_numeric,
    number_of,
    quoted,
    text_of,
    two_readings,
)
from doserule.evidence.dose_order import UnclearOrderError, in_order
from doserule.evidence.headers import is_unit_header, unit_in
from doserule.evidence.maxima import DOSE_CHARACTERS
from doserule.evidence.units import is_unit, same_unit, split_unit
from doserule.trial.doses import Doses, amount_of, dose_key

Refuse = Callable[[str, str, int | None], DoseRuleError]
"""Makes a refusal from a message, advice, and the position of the cell at fault."""

STATE_DOSES = "list the doses in the rule, lowest first, with a `doses` statement"
ONE_UNIT = "give every dose in one unit; units are never converted"


class DoseList:
    """The run's doses: the rule's if it states them, or else those of the first input that names any."""

    def __init__(self, stated: Doses | None) -> None:
        self.doses = stated
        self.source = "the rule"
        self._positions = _positions(stated) if stated else {}

    def of_column(self, table: CellTable, column: int, *, complete: bool) -> list[int]:
        """The position of each row's dose. A complete column has every dose, once."""
        cells, header = table.cells(column), table.headers[column]
        return self.locate(cells, table, table.refusal, unit_in(header), once=complete, complete=complete)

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
        """The position of each cell's dose. `unit` is the header's."""
        labels, unit = self.spelt(cells, table, refuse, unit)
        keys = [_key(label) for label in labels]
        first = dict(zip(keys[::-1], range(len(keys))[::-1], strict=True))
        if once and len(first) < len(keys):
            again = next(index for index, key in enumerate(keys) if first[key] != index)
            advice = "give each dose once; rows by cohort or by patient go in --data"
            raise refuse(f"the dose {labels[again]} is repeated", advice, again)
        if self.doses is None:
            self.doses = _ordered(labels, sorted(first.values()), unit, refuse)
            self.source, self._positions = table.input.name, _positions(self.doses)
        elif unit and not self.doses.unit and self.doses.amounts is not None:
            self.doses = self.doses._replace(unit=unit)
        positions = [self._positions.get(key, -1) for key in keys]
        if -1 in positions:
            stray = positions.index(-1)
            message = f"the dose {quoted(labels[stray])} is not among those of {self.source}"
            raise refuse(message, self._advice_on(labels[stray]), stray)
        if complete and len(found := set(positions)) < len(self.doses.labels):
            missing = [self.doses.named(i) for i in range(len(self.doses.labels)) if i not in found]
            message = f"there is nothing for {brief(missing)}, which {self.source} has among its doses"
            raise refuse(message, "the evidence must cover every candidate dose", None)
        return positions

    def spelt(
        self, cells: Sequence[Cell], table: CellTable, refuse: Refuse, unit: str | None
    ) -> tuple[list[str], str | None]:
        """Each cell's label, whether or not it is a candidate's, and the unit that they share."""
        spellings: dict[tuple[type, Cell], tuple[str, str | None]] = {}
        units: list[tuple[int | None, str | None]] = [(None, unit)]
        labels = []
        for index, cell in enumerate(cells):
            # The type keeps True apart from 1.
            if (key := (type(cell), cell)) not in spellings:
                try:
                    spellings[key] = self._label_and_unit(cell, table)
                except CellError as error:
                    raise refuse(error.args[0], error.args[1], index) from None
                units.append((index, spellings[key][1]))
            labels.append(spellings[key][0])
        self._refuse_thousands(cells, labels, refuse)
        return labels, self._one_unit([*units, *_unit_column(table)], refuse)

    def has(self, text: str) -> bool:
        """Whether a header may name one of the doses."""
        amounts = "+".join(_key(self._split(part.strip())[0].replace(",", ".")) for part in text.split("+"))
        return _key(text) in self._positions or amounts in self._positions

    def is_amount(self, text: str) -> bool:
        return is_numeric(self._split(text)[0]) and not text.endswith("%")

    def listing(self) -> str:
        assert self.doses
        return f"{brief(self.doses.labels)} {self.doses.unit or ''}".strip()

    def _split(self, text: str) -> tuple[str, str | None]:
        return split_unit(text, self.doses.unit if self.doses else None)

    def _advice_on(self, stray: str) -> str:
        assert self.doses
        advice = f"{self.source} has {self.listing()}"
        amount, amounts = amount_of(stray), self.doses.amounts
        if self.source == "the rule" and amount and amounts is not None and amounts[0] < amount < amounts[-1]:
            advice += f"\nif its `doses` ends with `or between`, add --add-dose {stray}"
        return advice

    def _one_unit(self, units: Sequence[tuple[int | None, str | None]], refuse: Refuse) -> str | None:
        known = [self.doses.unit] if self.doses else []
        if self.doses and self.doses.drugs:
            known = [drug.unit for drug in self.doses.drugs]
        stated, owner = [unit for unit in known if unit], self.source
        for position, unit in units:
            if unit and not stated:
                stated, owner = [unit], "this table"
            for other in stated:
                if unit and not same_unit(unit, other):
                    raise refuse(f"a dose here is in {unit}, but {owner} has {other}", ONE_UNIT, position)
        return stated[0] if stated else None

    def _refuse_thousands(self, cells: Sequence[Cell], labels: Sequence[str], refuse: Refuse) -> None:
        """Whoever writes 500 and 750 does not mean 1 by `1.000`, whatever the other columns show."""
        texts = {cell: self._split(cell)[0] for cell in set(cells) if isinstance(cell, str)}
        doubtful = {cell: both for cell, text in texts.items() if (both := two_readings(text))}
        others = [text for cell, text in texts.items() if cell not in doubtful]
        if not doubtful or not all(text.isdigit() for text in others) or max(map(len, others), default=0) < 2:
            return
        for index, cell in enumerate(cells):
            if isinstance(cell, str) and cell in doubtful:
                whole, fraction = doubtful[cell]
                is_settled = fraction in self._positions and whole not in self._positions
                if labels[index] == fraction and not is_settled:
                    raise refuse(
                        f"the dose {quoted(cell)} could be {whole} or {fraction}", NO_SEPARATOR, index
                    )

    def _label_and_unit(self, cell: Cell, table: CellTable) -> tuple[str, str | None]:
        if cell is None:
            raise CellError("the dose is missing", "every row needs its dose; remove notes and units rows")
        if not isinstance(cell, str):
            return _shown(cell), None
        if len(cell) > DOSE_CHARACTERS:
            raise CellError(
                f"this dose is longer than the limit of {DOSE_CHARACTERS} characters", "shorten it"
            )
        if amount_of(cell) is None and _key(cell) in self._positions:
            return cell, None
        if DATE.match(cell):
            raise CellError(f"the dose {quoted(cell)} is a date or time", "a spreadsheet may have changed it")
        if self.doses and self.doses.drugs:
            return self._combination(cell, table), None
        amount, unit = self._split(cell)
        if not is_numeric(amount) or amount.endswith("%"):
            return " ".join(cell.split()), None
        return self._settled(amount, table) or _amount(amount, table), unit

    def _settled(self, amount: str, table: CellTable) -> str | None:
        """`1,250` or `1.250`, where one reading alone is a candidate and no cell shows the decimal mark."""
        if not (readings := two_readings(amount)) or table.decimal_mark in (".", ","):
            return None
        whole, fraction = readings
        if whole not in self._positions:
            return fraction if fraction in self._positions else None
        # Between semicolons, a comma is as likely to be decimal.
        is_grouped = "," in amount and (table.decimal_mark == "point assumed" or bool(table.setting.sheet))
        return whole if is_grouped and fraction not in self._positions else None

    def _combination(self, text: str, table: CellTable) -> str:
        """`3+400`, from `3.0 + 400` or `3 mg + 400 mg`."""
        assert self.doses
        parts, amounts = text.split("+"), []
        if len(parts) != len(self.doses.drugs):
            return text
        for part, drug in zip(parts, self.doses.drugs, strict=True):
            amount, unit = split_unit(part.strip(), drug.unit)
            if not is_numeric(amount) or amount.endswith("%"):
                return text
            if unit and drug.unit and not same_unit(unit, drug.unit):
                raise CellError(f"`{drug.name}` is in {unit} here, but the rule has {drug.unit}", ONE_UNIT)
            amounts.append(_amount(amount, table))
        return "+".join(amounts)


_key = lru_cache(maxsize=4096)(dose_key)
_positions = lru_cache(maxsize=64)(Doses.positions)


@lru_cache(maxsize=4096, typed=True)
def _shown(cell: float | bool) -> str:
    return text_of(cell) if isinstance(cell, bool) else show(cell)


def _amount(text: str, table: CellTable) -> str:
    try:
        return show(number_of(text, table.mark_for(text)).value)
    except CellError as error:
        raise CellError(f"the dose {quoted(text)} {error.args[0]}", error.args[1]) from None


def brief(items: Sequence[str]) -> str:
    return listed([*items[:20], f"{len(items) - 20:,} more"] if len(items) > 21 else items)


def _unit_column(table: CellTable) -> list[tuple[int | None, str | None]]:
    """A column of units beside the doses says as much as a unit in each cell."""
    found: dict[str, int | None] = {}
    for column, text in enumerate(table.headers):
        if is_unit_header(text):
            for row, unit in enumerate(table.texts(column)):
                # In trial data, a unit that we do not know is no less a unit.
                if is_unit(unit) or table.input.role == "data":
                    found.setdefault(unit, None if table.input.role == "draws" else row)
    return [(row, unit) for unit, row in found.items()]


def _ordered(labels: Sequence[str], rows: Sequence[int], unit: str | None, refuse: Refuse) -> Doses:
    """`rows` has the first row of each dose."""
    if len(rows) > DOSES:
        raise refuse(f"there are more doses than the limit of {DOSES:,}", "check the dose column", None)
    try:
        return in_order(tuple(labels[row] for row in rows), unit)
    except UnclearOrderError as error:
        message, advice, position = error.args
        raise refuse(message, f"{advice}; or {STATE_DOSES}", rows[position]) from None
