"""What `check`, `test` and `compare` share when they walk a trial's states."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

import numpy as np

from doserule.authoring.trial_listing import trial_witness
from doserule.authoring.witness import Witness
from doserule.core.errors import DoseRuleError
from doserule.core.values import Flags, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import NO_LABEL, Outcomes, decide_batch
from doserule.inference.fitting import is_sampled
from doserule.language.reads import columns_read
from doserule.language.tree import NEXT_DOSE, Node, Program, quote
from doserule.records.base import Record
from doserule.rule import Rule
from doserule.rule.conduct import overruled
from doserule.simulation.design import Design
from doserule.simulation.eligibility import likely_outcomes, needs_only_data
from doserule.simulation.walk import Batch, Walk
from doserule.trial.history import History

Found = TypeVar("Found")

_RUNS, _RUNS_IN_A_BATCH = 12, 4


class Walked(Record):
    """How much a walk covered."""

    states: int
    complete: bool
    """These are all the states that the trial can reach."""
    complete_to: int
    """Every state with up to this many patients is among them."""
    max_patients: int
    plain: bool
    """A plain trial stood in, since the rule steers none."""
    set_aside: str | None
    """Why the plain trial replaced a `trial` that the rule states."""
    fitted: bool
    """The rule read probabilities, and they came from its model."""
    sampled_model: bool
    """The probabilities had Monte Carlo errors."""
    decisions: list[str]
    left_out: list[str]
    """The decisions that need more than trial data."""

    @property
    def can_prove(self) -> bool:
        """Every state was seen, and of no other trial than the rule states."""
        return self.complete and self.set_aside is None


def extent_of(walk: Walk, rule: Rule) -> Walked:
    design = walk.design
    return Walked(
        states=walk.states,
        complete=walk.complete,
        complete_to=walk.complete_to,
        max_patients=walk.max_patients,
        plain=walk.plain,
        set_aside=_why_set_aside(design),
        fitted=bool(design.posterior),
        sampled_model=is_sampled(design.program, design.posterior),
        decisions=list(design.decisions),
        left_out=[one.name for one in rule.program.decisions if one.name not in design.decisions],
    )


def _why_set_aside(design: Design) -> str | None:
    trial = design.program.trial
    if trial is None or design.trial is not None:
        return None
    for name in (NEXT_DOSE, trial.backfill or NEXT_DOSE):
        if name not in design.decisions:
            return f"no decision `{name}` runs on trial data alone"
    outcomes = likely_outcomes(design.program)
    uses = columns_read(trial.sizes).values()
    lacking = [use for use in uses if not needs_only_data(design.program, [use], outcomes)]
    if not lacking:
        return "its cohort size uses a decision that needs more than trial data"
    name = quote(design.program.source, lacking[0].span)
    return f"its cohort size reads `{name}`, which the walk cannot supply"


def walked_part(rule: Rule, design: Design) -> Rule:
    """The rule without the decisions that need more than trial data, so that it runs on a witness."""
    if len(design.decisions) == len(rule.program.decisions):
        return rule
    trial = design.trial
    if trial and trial.result not in design.decisions:
        trial = trial._replace(result=NEXT_DOSE)
    return Rule(design.program._replace(trial=trial))


def as_run(program: Program, outcomes: Mapping[str, Outcomes], enrolled: Values) -> dict[str, Outcomes]:
    """A full trial has no next dose. Its label follows those that `next_dose` has of its own."""
    if program.trial is None or NEXT_DOSE not in outcomes:
        return dict(outcomes)
    is_full = (enrolled >= program.trial.max_patients) & (outcomes[NEXT_DOSE].label == NO_LABEL)
    next_dose = overruled(outcomes[NEXT_DOSE], is_full, undecided=False)
    next_dose.label[is_full] = next(len(one.labels) for one in program.decisions if one.name == NEXT_DOSE)
    return {**outcomes, NEXT_DOSE: next_dose}


def outcomes_of(program: Program, batch: Batch) -> dict[str, Outcomes]:
    outcomes = {name: decided.outcomes for name, decided in batch.decided.items()}
    return as_run(program, outcomes, batch.history.enrolled())


def outcomes_off_plan(design: Design, history: History) -> dict[str, Outcomes]:
    """In states that are not the walk's own."""
    outcomes = decide_batch(design.acting_program(history), design.doses, design.columns(history))
    return as_run(design.program, outcomes, history.enrolled())


def evaluator_with(
    batch: Batch, replaced: Mapping[Node, Values] = {}, columns: Mapping[str, Values] = {}
) -> Evaluator:
    """The batch's evaluator, were some nodes or columns to have other values."""
    own = batch.evaluate
    evaluate = Evaluator(own.source, own.doses, {**batch.columns, **columns}, replaced=replaced)
    evaluate.sets.update(own.sets)
    return evaluate


def highest_tried(batch: Batch, sizes: Values) -> Values:
    """Of `sizes` as (doses, drugs), each drug's highest that a patient has had, as (drugs, states)."""
    is_tried = batch.columns["n"] > 0
    return np.array([np.where(is_tried, own[:, None], 0).max(axis=0) for own in sizes.T])


def unconfirmed(decision: str, doubt: str) -> str:
    """The message of a finding whose hunt ended in doubt."""
    return f"`{decision}` seems to do this in some trial, but {doubt}"


def _simplest_first(history: History, suspects: Flags) -> list[int]:
    """The flagged states: those with the fewest DLTs first, and then those that keep to low doses."""
    states = np.flatnonzero(suspects)
    n, dlt = (history.counts(name)[states].astype(np.int64) for name in ("n", "dlt"))
    order: list[int] = states[np.lexsort((n @ np.arange(history.doses), dlt.sum(axis=1)))].tolist()
    return order


class Hunt(Generic[Found]):
    """The search for the shortest trial that shows something when `run` reads it.

    The walk and a run fit a model separately, so they can differ where a probability is almost on a cutoff.
    """

    def __init__(self, *rules: Rule) -> None:
        self._rules, self._runs = rules, 0
        self._refusal: str | None = None
        self.suspects = 0
        self.witness: Witness | None = None
        self.found: Found | None = None

    @property
    def doubt(self) -> str | None:
        """Why it is open whether there is such a trial. None once one is found, or every suspect cleared."""
        if self.witness:
            return None
        if self._refusal:
            return f"`run` refuses that trial: {self._refusal}"
        if self.suspects > self._runs:
            return f"`run` did not confirm it on the first {self._runs} of {self.suspects:,} such trials"
        return None

    def look(
        self, walk: Walk, batch: Batch, suspects: Flags, confirm: Callable[[Witness, int], Found | None]
    ) -> None:
        """`confirm` takes a witness and its state's index in the batch."""
        if self.witness or not suspects.any():
            return
        self.suspects += int(suspects.sum())
        for state in _simplest_first(batch.history, suspects)[: min(_RUNS_IN_A_BATCH, _RUNS - self._runs)]:
            self._runs += 1
            witness = trial_witness(self._rules, walk.design.doses, walk.course(batch, state))
            try:
                self.found = confirm(witness, state)
            except DoseRuleError as error:
                self._refusal = error.problems[0].message
            if self.found is not None:
                self.witness = witness
                return
