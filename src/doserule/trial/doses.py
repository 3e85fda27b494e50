"""The candidate doses, in order."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Literal, NamedTuple

import numpy as np

from doserule.core.numbers import show
from doserule.core.values import Flags, Numbers

Order = Literal["stated", "amount", "label number", "row", "unordered", "partial"]
"""Where the order comes from: `doses`, the amounts, the number in each label, or the table's rows.
Combinations of drugs have a partial order."""

_AMOUNT = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def amount_of(label: str) -> float | None:
    """The amount that a label spells, if it is a plain number."""
    return float(label) if len(label) < 100 and _AMOUNT.fullmatch(label.strip()) else None


@lru_cache(maxsize=4096)
def dose_key(label: str) -> str:
    """What two spellings of one dose have in common: `10.0` is `10`, and `d1` is `D1`."""
    amount = amount_of(label)
    return " ".join(label.lower().split()) if amount is None else show(amount)


@lru_cache(maxsize=256)
def unit_key(unit: str) -> str:
    """What two spellings of one unit have in common: `µg/m²` is `mcg/m^2`."""
    key = re.sub(r"[\s^]", "", unit.lower()).replace("²", "2")
    return re.sub(r"^(µ|μ|mc)g", "ug", key)


@lru_cache(maxsize=32)
def _amounts(labels: tuple[str, ...]) -> Numbers | None:
    amounts = [amount_of(label) for label in labels]
    return None if None in amounts else np.array(amounts, dtype=float)


def combination_label(amounts: Sequence[float]) -> str:
    return "+".join(map(show, amounts))


class Drug(NamedTuple):
    name: str
    amounts: tuple[float, ...]
    """Lowest first. 0 means that the drug is not given."""
    unit: str | None = None


class Doses(NamedTuple):
    labels: tuple[str, ...]
    """Without the unit. An amount is spelt as `dose_key` spells it."""
    unit: str | None = None
    order: Order = "stated"
    drugs: tuple[Drug, ...] = ()
    """For combinations. `unit` is then None unless all the drugs share it."""

    @classmethod
    def combining(cls, drugs: Sequence[Drug]) -> "Doses":
        """Every combination, the first drug changing slowest."""
        labels = tuple(map(combination_label, product(*(drug.amounts for drug in drugs))))
        units = {unit_key(drug.unit or "") for drug in drugs}
        return cls(labels, drugs[0].unit if len(units) == 1 else None, "partial", tuple(drugs))

    @property
    def grid(self) -> Numbers | None:
        """The amount of each drug in each dose, as (doses, drugs); None if the doses are labels."""
        if self.drugs:
            return np.array(list(product(*(drug.amounts for drug in self.drugs))), dtype=float)
        amounts = self.amounts
        return None if amounts is None else amounts[:, None]

    @property
    def levels(self) -> Numbers:
        """The position of each drug's amount, from 1, as (doses, drugs)."""
        counts = [len(drug.amounts) for drug in self.drugs] or [len(self.labels)]
        return np.asarray(np.indices(counts, dtype=float).reshape(len(counts), -1).T + 1)

    def below_any(self, flags: Flags) -> Flags:
        """Which doses lie below a flagged one, as (doses, tables): no drug is higher, and one is lower."""
        if self.order == "unordered":
            return np.zeros(flags.shape, bool)
        counts = [len(drug.amounts) for drug in self.drugs] or [len(self.labels)]
        reached = flags.reshape(*counts, -1).copy()
        below = np.zeros(reached.shape, bool)
        for axis in range(len(counts)):
            along = reached.swapaxes(0, axis)
            for higher, lower in pairwise(along[::-1]):
                lower |= higher
        for axis in range(len(counts)):
            below.swapaxes(0, axis)[:-1] |= reached.swapaxes(0, axis)[1:]
        return below.reshape(flags.shape)

    @property
    def above(self) -> Flags:
        """Whether the row's dose lies above the column's."""
        return _above(self).copy()

    @property
    def amounts(self) -> Numbers | None:
        """One amount per dose, or None if the doses are labels."""
        amounts = _amounts(self.labels)
        return None if amounts is None or self.order == "unordered" else amounts.copy()

    def positions(self) -> dict[str, int]:
        """Each dose's index, under its `dose_key`."""
        return {dose_key(label): index for index, label in enumerate(self.labels)}

    def named(self, index: int) -> str:
        """A dose as a sentence names it: `20 mg`, `3+400 mg` or `3 mg + 75 mg/m2`."""
        if self.unit is None and any(drug.unit for drug in self.drugs):
            levels = np.unravel_index(index, [len(drug.amounts) for drug in self.drugs])
            parts = zip(self.drugs, levels, strict=True)
            return " + ".join(f"{show(drug.amounts[at])} {drug.unit or ''}".strip() for drug, at in parts)
        return f"{self.labels[index]} {self.unit}" if self.unit else self.labels[index]


@lru_cache(maxsize=4)
def _above(doses: Doses) -> Flags:
    return doses.below_any(np.eye(len(doses.labels), dtype=bool)).T
