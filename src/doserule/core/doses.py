"""The candidate doses, in order."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from doserule.core.numbers import show
from doserule.core.values import Numbers

Order = Literal["stated", "amount", "label number", "row", "unordered"]
"""Where the order comes from: `doses`, the amounts, the number in each label, or the table's rows."""

_AMOUNT = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?", re.IGNORECASE)


def amount_of(label: str) -> float | None:
    """The amount that a label spells, if it is a plain number."""
    return float(label) if len(label) < 100 and _AMOUNT.fullmatch(label.strip()) else None


def dose_key(label: str) -> str:
    """What two spellings of one dose have in common: `10.0` is `10`, and `d1` is `D1`."""
    amount = amount_of(label)
    return " ".join(label.lower().split()) if amount is None else show(amount)


def unit_key(unit: str) -> str:
    """What two spellings of one unit have in common: `µg/m²` is `mcg/m^2`."""
    key = re.sub(r"[\s^]", "", unit.lower()).replace("²", "2")
    return re.sub(r"^(µ|μ|mc)g", "ug", key)


@lru_cache(maxsize=32)
def _amounts(labels: tuple[str, ...]) -> Numbers | None:
    amounts = [amount_of(label) for label in labels]
    return None if None in amounts else np.array(amounts, dtype=float)


class Doses(NamedTuple):
    labels: tuple[str, ...]
    """Without the unit. An amount is spelt as `dose_key` spells it."""
    unit: str | None = None
    order: Order = "stated"

    @property
    def amounts(self) -> Numbers | None:
        """One amount per dose, or None if the doses are labels."""
        amounts = _amounts(self.labels)
        return None if amounts is None or self.order == "unordered" else amounts.copy()

    def positions(self) -> dict[str, int]:
        """Each dose's index, under its `dose_key`."""
        return {dose_key(label): index for index, label in enumerate(self.labels)}

    def named(self, index: int) -> str:
        """A dose as a sentence names it: `20 mg`."""
        return f"{self.labels[index]} {self.unit}" if self.unit else self.labels[index]
