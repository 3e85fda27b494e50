"""The order of doses that no rule has stated."""

import re
from collections.abc import Sequence
from functools import lru_cache

from doserule.evidence.cells import quoted
from doserule.evidence.units import leading_unit
from doserule.trial.doses import Doses, Order, amount_of

_NUMBER_IN_LABEL = r"([+-]?[0-9]{1,15}(?:\.[0-9]+)?)"
TOTAL = re.compile(
    r".*\b(sub|grand)?totals?\b.*|(sum|overall|all|pooled|combined)\b( (of )?(all )?[a-z]+s| dose levels)?:?",
    re.IGNORECASE,
)
"""How a row that sums other rows is labelled."""
_NEVER_A_DOSE = (
    r"(?i)(mean|average|median|min(imum)?|max(imum)?|dose|inf|unknown|missing):?|(#|notes?\b|source\b).*"
)


class UnclearOrderError(ValueError):
    """What is wrong; what to do, short of stating the doses; and the position of the label at fault."""


def numbers_in(labels: Sequence[str]) -> list[str] | None:
    """The one number in which the labels differ, as each writes it; None if they differ in more."""
    pieces = [re.split(_NUMBER_IN_LABEL, label.lower().replace(" ", "")) for label in labels]
    if len({tuple(parts[::2]) for parts in pieces}) != 1:
        return None
    varying = [
        numbers for numbers in zip(*(parts[1::2] for parts in pieces), strict=True) if len(set(numbers)) > 1
    ]
    return list(varying[0]) if len(varying) == 1 else None


@lru_cache(maxsize=64)
def in_order(labels: tuple[str, ...], unit: str | None) -> Doses:
    """By amount, or by the one number in which the labels differ, or else as they stand."""
    amounts = [amount_of(label) for label in labels]
    order: Order = "amount"
    if None not in amounts:
        sizes = [amount or 0.0 for amount in amounts]
    elif numbers := numbers_in(labels):
        sizes, order = _label_numbers(labels, numbers), "label number"
    else:
        _refuse_odd_labels(labels)
        sizes, order = list(range(len(labels))), "row"
    return Doses(tuple(label for _, label in sorted(zip(sizes, labels, strict=True))), unit, order)


def _label_numbers(labels: Sequence[str], numbers: Sequence[str]) -> list[float]:
    if all(number.startswith("-") for number in numbers):
        message = f"the hyphen in {labels[0]} and {labels[1]} may or may not be a minus"
        raise UnclearOrderError(message, "leave it out", 0)
    sizes = [float(number) for number in numbers]
    for position, size in enumerate(sizes):
        if (earlier := sizes.index(size)) < position:
            message = f"the dose {labels[position]} repeats {labels[earlier]}"
            raise UnclearOrderError(message, "spell it one way", position)
    return sizes


def _refuse_odd_labels(labels: Sequence[str]) -> None:
    units = [leading_unit(label) for label in labels]
    first_unit = next(filter(None, units), None)
    some_amounts = any(amount_of(label) is not None for label in labels)
    odd = _odd_one_out(labels)
    for position, label in enumerate(labels):
        if units[position] not in (None, first_unit):
            message = f"the dose {quoted(label)} is in {units[position]}, but another is in {first_unit}"
            raise UnclearOrderError(message, "give every dose in one unit", position)
        is_out_of_place = position == odd or (some_amounts and amount_of(label) is None)
        if is_out_of_place or TOTAL.fullmatch(label) or re.fullmatch(_NEVER_A_DOSE, label):
            message = f"{quoted(label)} is not a dose like the others"
            raise UnclearOrderError(message, "correct it or remove it", position)


def _odd_one_out(labels: Sequence[str]) -> int | None:
    """The one label with no number, among others that differ only in theirs: the X of DL1, DL2, X."""
    wordy = [position for position, label in enumerate(labels) if not re.search(_NUMBER_IN_LABEL, label)]
    if len(wordy) == 1 and numbers_in([*labels[: wordy[0]], *labels[wordy[0] + 1 :]]):
        return wordy[0]
    return None
