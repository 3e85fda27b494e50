"""The keywords of a run, checked, as its trace records them."""

import datetime
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from doserule.core.errors import refusal
from doserule.core.numbers import show
from doserule.records.trace import Options
from doserule.trial.doses import amount_of


def options_of(ignore: Any, where: Any, sheet: Any, add_doses: Any) -> Options:
    if where is not None and not isinstance(where, Mapping):
        raise refusal("`where` maps each header to a value", advice='as in `where={"arm": "A"}`')
    if sheet is not None and not isinstance(sheet, str):
        raise refusal(f"`sheet` is a sheet's name, not {type(sheet).__name__}")
    return Options(
        ignore=[str(header) for header in _several(ignore)],
        where={str(header): list(map(_text, _several(values))) for header, values in (where or {}).items()},
        sheet=sheet,
        add_doses=added_amounts(add_doses),
    )


def added_amounts(add_doses: Any) -> list[float]:
    amounts = []
    for given in _several(add_doses):
        amount = amount_of(_text(given))
        if amount is None:
            advice = "give a number with a decimal point, in the rule's unit, as in `--add-dose 30`"
            raise refusal(f"cannot add the dose `{given}`: it is not an amount", advice=advice)
        amounts.append(amount)
    return amounts


def cutoff_of(cutoff: object) -> str | None:
    """Only the ISO form is taken: 01/02/2027 is two different days."""
    if cutoff is None:
        return None
    if isinstance(cutoff, datetime.date):
        return cutoff.strftime("%Y-%m-%d")
    try:
        return datetime.date.fromisoformat(str(cutoff).strip()).isoformat()
    except ValueError:
        advice = "write the year first, as in 2027-03-31"
        raise refusal(f"the data cut-off `{cutoff}` is not a date", advice=advice) from None


def _several(given: Any) -> list[Any]:
    """One text or number stands for a list of one."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _text(value: object) -> str:
    return show(float(value)) if isinstance(value, Real) and not isinstance(value, bool) else str(value)
