"""What a trial does in each of many states: treat another cohort, or end with a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.errors import DoseRuleError
from doserule.core.numbers import compare, show
from doserule.core.values import TRUE, Flags, Numbers, Values
from doserule.engine.evaluator import count, position
from doserule.engine.selection import NO_LABEL, Outcomes, decide, evaluators
from doserule.inference.fitting import from_model
from doserule.language import tree
from doserule.language.tree import NEXT_DOSE, quote
from doserule.records.characteristics import StopReason
from doserule.simulation.design import Design
from doserule.simulation.states import States, distinct

GOES_ON, FULL, UNDECIDED, UNKNOWN_SIZE, SEVERAL_DOSES = range(-1, -6, -1)
_REASONS: dict[int, StopReason] = {
    FULL: "max_patients",
    UNDECIDED: "undecided",
    UNKNOWN_SIZE: "unknown_size",
    SEVERAL_DOSES: "several_doses",
}


class Steps(NamedTuple):
    """The last axis of each array is the state."""

    next_dose: Outcomes
    size: Values
    """Of the next cohort; 0 where the trial ends."""
    stop: Values
    """An index into the labels of `next_dose`, or one of the codes above."""
    result: Outcomes
    """The trial's result, if it ends here."""

    @property
    def dose(self) -> Values:
        return position(self.next_dose.selected)


def stop_reason(stop: int) -> StopReason:
    return _REASONS.get(stop, "none")


def columns_of(design: Design, states: States, more: Sequence[tree.Posterior] = ()) -> dict[str, Values]:
    """Everything that the rule reads. States with the same patients and DLTs share one fit."""
    layout, nodes = design.layout, [*design.posterior, *more]
    columns = layout.columns(states)
    if nodes:
        data_sets, positions = distinct(layout.data_sets(states))
        n, dlt = (layout.counts(data_sets, name).T.astype(np.float64) for name in ("n", "dlt"))
        fits = from_model(design.program, design.doses, n, dlt, nodes, shared_grid=True)
        columns |= {name: value.take(positions, axis=1) for name, (value, _) in fits.items()}
    return columns


def steps_of(design: Design, states: States, columns: dict[str, Values] | None = None) -> Steps:
    columns, parts = columns or columns_of(design, states), []
    for part, evaluate in evaluators(design.program, design.doses, columns):
        decided = decide(design.program.decisions, evaluate, part.stop - part.start)
        next_dose, result = (decided[name].outcomes for name in (NEXT_DOSE, design.result.name))
        parts.append(_steps(design, states[part], next_dose, evaluate(design.trial.sizes[0]), result))
    return joined(parts)


def joined(parts: Sequence[Steps]) -> Steps:
    def outcomes(pieces: Sequence[Outcomes]) -> Outcomes:
        return Outcomes(*(np.concatenate(field, axis=-1) for field in zip(*pieces, strict=True)))

    next_dose, size, stop, result = zip(*parts, strict=True)
    return Steps(outcomes(next_dose), np.concatenate(size), np.concatenate(stop), outcomes(result))


def _steps(design: Design, states: States, next_dose: Outcomes, sizes: Numbers, result: Outcomes) -> Steps:
    treated = design.layout.counts(states, "n").sum(axis=1, dtype=np.int64)
    room, started = design.trial.max_patients - treated, treated > 0
    next_dose = _overruled(next_dose, ~started, undecided=False)
    next_dose.selected[design.trial.start] |= ~started

    dose = position(next_dose.selected)
    size = np.broadcast_to(sizes, next_dose.selected.shape)[dose, np.arange(len(dose))]
    endings: list[tuple[Flags, Values | int]] = [
        (next_dose.undecided, UNDECIDED),
        (next_dose.label != NO_LABEL, next_dose.label),
        (room <= 0, FULL),
        (count(next_dose.selected) > 1, SEVERAL_DOSES),
        (np.isnan(size), UNKNOWN_SIZE),
    ]
    stop = np.select([when for when, _ in endings], [code for _, code in endings], GOES_ON).astype(np.int16)
    whole = np.round(size)
    impossible = (stop == GOES_ON) & ((whole < 1) | (compare(size, "==", whole) != TRUE))
    if impossible.any():
        first = int(impossible.argmax())
        raise _impossible_size(design, states[first], int(dose[first]), float(size[first]))
    size = np.where(stop == GOES_ON, np.minimum(whole, room), 0).astype(np.int16)
    return Steps(next_dose, size, stop, _overruled(result, stop <= UNDECIDED, undecided=True))


def _overruled(outcomes: Outcomes, where: Flags, undecided: bool) -> Outcomes:
    """The outcomes with neither a dose nor a label in some states."""
    return Outcomes(
        outcomes.selected & ~where,
        np.where(where, undecided, outcomes.undecided),
        np.where(where, np.int16(NO_LABEL), outcomes.label),
    )


def _impossible_size(design: Design, state: Values, dose: int, size: float) -> DoseRuleError:
    source, span = design.program.source, design.trial.sizes[0].span
    message = (
        f"`{quote(source, span)}` is {show(size, 15)} for a cohort at {design.doses.named(dose)}, "
        f"after {design.layout.described(state)}"
    )
    advice = (
        f"a cohort is a whole number of patients, 1 or more; to end the trial, let `{NEXT_DOSE}` give none"
    )
    return DoseRuleError(source.problem(span, message, advice))
