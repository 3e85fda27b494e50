"""Amounts that a run adds to a rule whose doses end with `or between`."""

import re
from collections.abc import Iterable

from doserule.core.errors import refusal
from doserule.core.limits import DOSES
from doserule.core.numbers import show
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.model_statement import model_problems
from doserule.trial.doses import Doses, amount_of, unit_key


def with_doses(program: tree.Program, amounts: Iterable[float | str]) -> tree.Program:
    """The same rule, with the same digest, over more doses. A text may end with the doses' unit."""
    added, doses = list(amounts), program.doses
    if not added:
        return program
    if doses is None or not program.allows_between:
        advice = "a protocol that allows it ends its doses so: `doses 10, 20, 40 mg or between`"
        raise refusal("this rule does not allow a dose to be added", advice=advice)
    labels = tuple(sorted({*doses.labels, *(_label(amount, doses) for amount in added)}, key=float))
    if len(labels) > DOSES:
        raise refusal(f"with those that are added, the doses are past the limit of {DOSES:,}")
    trial = program.trial
    if trial:
        trial = trial._replace(start=labels.index(doses.labels[trial.start]))
    wider = program._replace(doses=doses._replace(labels=labels), trial=trial)
    refuse_if_any(model_problems(wider))
    return wider


def _label(given: float | str, doses: Doses) -> str:
    parts = re.fullmatch(r"([0-9.]+(?:e[+-]?[0-9]+)?)\s*(.*)", str(given).strip(), re.IGNORECASE)
    amount = None
    if parts and unit_key(parts[2]) in ("", unit_key(doses.unit or "")):
        amount = amount_of(parts[1])
    if amount is None:
        unit = f" in {doses.unit}" if doses.unit else ""
        raise refusal(f"cannot add the dose `{given}`: it is not an amount{unit}", advice="write it like 2.5")
    label = show(amount)
    if label in doses.labels:
        raise refusal(f"cannot add the dose {label}: the rule has it already", advice="leave it out")
    if not float(doses.labels[0]) < amount < float(doses.labels[-1]):
        span = f"{doses.labels[0]} and {doses.named(len(doses.labels) - 1)}"
        raise refusal(f"cannot add the dose {label}: the rule only allows one between {span}")
    return label
