"""What a rule decides in each of many states, and what its trial then does: treat more patients, or end."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.alert_codes import ALERTS
from doserule.core.errors import DoseRuleError
from doserule.core.numbers import show
from doserule.core.values import Flags, Values, flagged
from doserule.core.words import listed
from doserule.engine.evaluator import Evaluator, count, position
from doserule.engine.selection import NO_LABEL, Decided, Outcomes, decide, empty_outcomes, evaluators
from doserule.language.tree import NEXT_DOSE, Trial, quote
from doserule.records.characteristics import StopReason
from doserule.rule import conduct
from doserule.rule.conduct import GOES_ON, UNDECIDED, enrolment, overruled
from doserule.simulation.design import Design
from doserule.trial.doses import Doses
from doserule.trial.history import History

NO_BACKFILL, UNCLEAR_BACKFILL = -1, -2
"""Nobody is backfilled in either case. In the second, the decision is undecided or gives several doses."""
ALERT_BITS = {code: 1 << place for place, code in enumerate(ALERTS)}
_REASONS: dict[int, StopReason] = {
    conduct.FULL: "max_patients",
    conduct.UNDECIDED: "undecided",
    conduct.UNKNOWN_SIZE: "unknown_size",
    conduct.SEVERAL_DOSES: "several_doses",
}


class Steps(NamedTuple):
    """The last axis of each array is the state."""

    next_dose: Outcomes
    result: Outcomes
    """The trial's result, if it ends here."""
    stop: Values
    """An index into the labels of `next_dose`, or a code of `rule.conduct`."""
    sizes: Values
    """(sizes, states): those that the next cohort may have, or 0 where the trial ends."""
    backfill: Values
    """The dose of the patients beside that cohort."""
    is_ruled_out: Flags
    """The trial starts here, though the rule's own limits rule out its first dose."""
    alerts: Values
    """Those of the decisions that the trial acts on: the sum of their `ALERT_BITS`."""

    @property
    def dose(self) -> Values:
        return position(self.next_dose.selected)

    @property
    def goes_on(self) -> Flags:
        return np.asarray(self.stop == GOES_ON)


class Batch(NamedTuple):
    """Some states, with all that the rule made of them."""

    history: History
    columns: Mapping[str, Values]
    evaluate: Evaluator
    decided: Mapping[str, Decided]
    steps: Steps | None
    """None unless the rule steers a trial."""
    others: Sequence["Batch"] = ()
    """What other rules make of the same states."""
    patients: int = 0
    first: int = 0
    """Where these stand among the states with as many patients."""


def stop_reason(stop: int) -> StopReason:
    return _REASONS.get(stop, "none")


def batches(design: Design, history: History, fitted: Mapping[str, Values] = {}) -> Iterator[Batch]:
    """The states in parts that are quick to decide. `fitted` replaces some posterior columns."""
    columns, program = {**design.columns(history), **fitted}, design.acting_program(history)
    for part, evaluate in evaluators(program, design.doses, columns):
        own = {name: values[:, part] for name, values in columns.items()}
        decided = decide(program.decisions, evaluate, part.stop - part.start)
        batch = Batch(history[part], own, evaluate, decided, None, first=part.start)
        yield batch._replace(steps=_steps(design, design.trial, batch)) if design.trial else batch


def steps_of(design: Design, history: History) -> Steps:
    """With their alerts. A result may be left empty where the trial goes on."""
    assert design.trial is not None
    if design.steering is None or history.enrolled().min() >= design.trial.max_patients:
        return _alerted_steps(design, history)
    steps = _alerted_steps(design.steering, history)
    if len(ends := np.flatnonzero(~steps.goes_on)):
        for whole, part in zip(_arrays(steps), _arrays(_alerted_steps(design, history[ends])), strict=True):
            whole[..., ends] = part
    return steps


def _alerted_steps(design: Design, history: History) -> Steps:
    return joined([alerted(design, batch) for batch in batches(design, history)])


def _arrays(steps: Steps) -> list[Values]:
    next_dose, result, *others = steps
    return [*next_dose, *result, *others]


def joined(parts: Sequence[Steps]) -> Steps:
    def together(pieces: Sequence[Values]) -> Values:
        return np.concatenate(pieces, axis=-1)

    next_dose, result, *arrays = zip(*parts, strict=True)
    return Steps(
        Outcomes(*map(together, zip(*next_dose, strict=True))),
        Outcomes(*map(together, zip(*result, strict=True))),
        *map(together, arrays),
    )


def described(doses: Doses, state: History) -> str:
    """`DLTs in 0/3 at 10 mg and 1/3 at 20 mg`, for one state."""
    n, dlt = state.counts("n")[0], state.counts("dlt")[0]
    tried = [f"{dlt[dose]}/{n[dose]} at {doses.named(dose)}" for dose in flagged(n > 0)]
    if not tried:
        return "no patients"
    level = int(state.counts("current")[0, 0]) if "current" in state.places else 0
    last = f", the last cohort at {doses.named(level - 1)}" if level else ""
    return f"DLTs in {listed(tried)}{last}"


def _steps(design: Design, trial: Trial, batch: Batch) -> Steps:
    outcomes = {name: decided.outcomes for name, decided in batch.decided.items()}
    states, sizes = len(batch.history), [batch.evaluate(size) for size in trial.sizes]
    plan = enrolment(trial, outcomes[NEXT_DOSE], sizes, batch.history.enrolled())
    is_impossible = plan.stop == conduct.IMPOSSIBLE_SIZE
    if is_impossible.any():
        index = int(is_impossible.argmax())
        raise _impossible_size(design, trial, batch.history[index : index + 1], plan, index)

    backfill = np.full(states, NO_BACKFILL, np.int16)
    if trial.backfill:
        beside = outcomes[trial.backfill]
        has_room = batch.history.enrolled() + plan.sizes.min(axis=0) < trial.max_patients
        is_asked = (plan.stop == GOES_ON) & has_room & (beside.label == NO_LABEL)
        backfill[is_asked] = np.where(
            count(beside.selected) == 1, position(beside.selected), UNCLEAR_BACKFILL
        )[is_asked]
    result = outcomes.get(trial.result) or empty_outcomes(len(design.doses.labels), states)
    result = overruled(result, plan.stop <= UNDECIDED, undecided=True)
    is_ruled_out = (plan.stop == GOES_ON) & ~outcomes[NEXT_DOSE].selected.any(axis=0)
    return Steps(
        plan.next_dose, result, plan.stop, plan.sizes, backfill, is_ruled_out, np.zeros(states, np.uint16)
    )


def alerted(design: Design, batch: Batch) -> Steps:
    """The steps with their alerts. An interim result treats nobody, nor does a next dose in a full trial."""
    steps = batch.steps
    assert design.trial is not None and steps is not None
    acted_on = {NEXT_DOSE: steps.next_dose.selected & steps.goes_on}
    if design.trial.backfill:
        chosen = batch.decided[design.trial.backfill].outcomes.selected
        acted_on[design.trial.backfill] = chosen & (steps.backfill >= 0)
    final = steps.result.selected & ~steps.goes_on
    acted_on[design.trial.result] = final | acted_on.get(design.trial.result, False)
    for alert in design.alert_check.alerts(batch.evaluate, batch.columns, acted_on):
        steps.alerts[alert.raised] |= ALERT_BITS[alert.code]
    return steps


def _impossible_size(
    design: Design, trial: Trial, state: History, plan: conduct.Enrolment, index: int
) -> DoseRuleError:
    source, sizes = design.program.source, plan.planned[:, index]
    which = int(((sizes < 1) | ~np.isclose(sizes, sizes.round(), rtol=1e-9)).argmax())
    message = (
        f"`{quote(source, trial.sizes[which].span)}` is {show(sizes[which], 15)} for a cohort at "
        f"{design.doses.named(int(plan.dose[index]))}, after {described(design.doses, state)}"
    )
    advice = (
        f"a cohort is a whole number of patients, 1 or more; to end the trial, let `{NEXT_DOSE}` give none"
    )
    return DoseRuleError(source.problem(trial.sizes[which].span, message, advice))
