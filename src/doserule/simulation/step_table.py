"""`paths --table`: escalate, stay, de-escalate or close, by the counts at the current dose.

The table is read off the rule in one plain situation, and then held against it in every state of the walk.
"""

from collections.abc import Sequence

import numpy as np

from doserule.core.errors import DoseRuleError, refusal
from doserule.core.files import PathLike
from doserule.core.values import flagged
from doserule.engine.evaluator import count, position
from doserule.engine.selection import NO_LABEL, Outcomes, decide_batch
from doserule.language.tree import NEXT_DOSE
from doserule.records.path_results import Action, StepCell, StepTable
from doserule.rule import Rule, as_rule
from doserule.simulation.caveats import Caveats
from doserule.simulation.design import Design
from doserule.simulation.eligibility import likely_outcomes, simulated_decisions, trial_of
from doserule.simulation.steps import Batch, described
from doserule.simulation.study import study_fields
from doserule.simulation.trial_so_far import TrialSoFar, program_of, with_sizes
from doserule.simulation.walk import Walk
from doserule.trial.history import History

_ACTIONS: tuple[Action, ...] = ("escalate", "stay", "de-escalate", "close", "stop")
_UP, _STAY, _DOWN, _CLOSE, _STOP, _OTHER = range(6)
_CLEARED = 3
"""The patients, none with a DLT, at each dose below the one where the table is read."""


def step_table(rule: Rule | PathLike, *, sizes: Sequence[int] = ()) -> StepTable:
    """Refused, with a trial that shows it, unless the step depends only on the current dose's counts."""
    rule = as_rule(rule)
    program = with_sizes(program_of(rule), sizes)
    simulated_decisions(program, likely_outcomes(program))
    walk = Walk(Rule(program), columns=["current"])
    design, table = walk.design, _Table(walk.design)
    stops: set[int] = set()
    for batch in walk:
        if batch.patients:
            stops.update(table.check(batch))
    return StepTable(
        **study_fields(rule, design, TrialSoFar(), Caveats(design)),
        cells=[
            StepCell(n=n, dlt=dlt, action=_ACTIONS[table.actions[n, dlt]])
            for n in sorted(table.sizes)
            for dlt in range(n + 1)
        ],
        states=walk.states,
        complete=walk.complete,
        stops=[design.decisions[NEXT_DOSE].labels[label] for label in sorted(stops)],
    )


class _Table:
    def __init__(self, design: Design) -> None:
        self._design, self._trial, doses = design, trial_of(design.program), design.doses
        if len(doses.labels) < 3 or doses.order in ("partial", "unordered"):
            raise self._refusal("a table of steps needs three or more doses of one drug")
        self._dose = min(self._trial.start + 1, len(doses.labels) - 2)
        most = self._trial.max_patients
        self.actions = np.full((most + 1, most + 1), _STAY, np.int8)
        """By patients and DLTs."""
        self.sizes: set[int] = set()
        """The numbers of patients that a trial was seen to have at its current dose."""

    def check(self, batch: Batch) -> set[int]:
        """Refuses if the rule leaves the table. Gives the labels of its stops where the table goes on."""
        history, outcomes = batch.history, batch.decided[NEXT_DOSE].outcomes
        current, trials = history.counts("current")[:, 0].astype(np.intp) - 1, np.arange(len(history))
        n, dlt = history.counts("n"), history.counts("dlt")
        for size in set(n[trials, current].tolist()) - self.sizes:
            self._read(size)

        actions, top = self.actions[n, dlt], history.doses - 1
        action = actions[trials, current]
        is_barred = (current == top) | (actions[trials, np.minimum(current + 1, top)] == _CLOSE)
        rises, falls = (action == _UP) & ~is_barred, (action == _DOWN) | (action == _CLOSE)
        expected = (current + rises - falls).clip(0)
        must_stop = (action == _STOP) | ((action == _CLOSE) & (current == 0))
        stops = outcomes.label != NO_LABEL
        keeps = (count(outcomes.selected) == 1) & (position(outcomes.selected) == expected) & ~must_stop
        departs = ~(keeps | stops)
        if departs.any():
            index = int(departs.argmax())
            here = f"{dlt[index, current[index]]}/{n[index, current[index]]}"
            raise self._refusal(
                "the step does not depend only on the counts at the current dose: "
                f"after {here} it can be to {_ACTIONS[action[index]]}, but with "
                f"{described(self._design.doses, history[index : index + 1])}, {self._told(outcomes, index)}"
            )
        return set(outcomes.label[stops & ~must_stop].tolist())

    def _read(self, size: int) -> None:
        """The steps after `size` patients. A dose is closed if good news from below does not reopen it."""
        design, dose, doses = self._design, self._dose, len(self._design.doses.labels)
        history = History.empty(doses, {*design.tracked, "current"}, size + _CLEARED * (doses + 1))
        for lower in range(min(self._trial.start, dose - 1), dose):
            history = history.after_cohort(lower, {"n": _CLEARED, "dlt": 0})
        dlts = np.arange(size + 1)
        history = history[np.zeros_like(dlts)].after_cohort(dose, {"n": size, "dlt": dlts})
        outcomes = self._next_dose(history)
        returns = (
            self._next_dose(history.after_cohort(dose - 1, {"n": _CLEARED, "dlt": 0}))
            .selected[dose:]
            .any(axis=0)
        )

        step = np.where(count(outcomes.selected) == 1, position(outcomes.selected) - dose, doses)
        cases = {_STOP: outcomes.label != NO_LABEL, _UP: step == 1, _STAY: step == 0}
        cases |= {_DOWN: (step == -1) & returns, _CLOSE: step == -1}
        actions = np.select(list(cases.values()), list(cases), _OTHER)
        jumps = actions == _OTHER
        if jumps.any():
            index = int(jumps.argmax())
            state = described(design.doses, history[index : index + 1])
            raise self._refusal(
                f"the rule does not move one dose at a time: with {state}, {self._told(outcomes, index)}"
            )
        self.actions[size, : size + 1] = actions
        self.sizes.add(size)

    def _next_dose(self, history: History) -> Outcomes:
        design = self._design
        return decide_batch(design.program, design.doses, design.columns(history))[NEXT_DOSE]

    def _told(self, outcomes: Outcomes, index: int) -> str:
        names = map(self._design.doses.named, flagged(outcomes.selected[:, index]))
        return f"`{NEXT_DOSE}` is {' and '.join(names) or 'undecided'}"

    def _refusal(self, message: str) -> DoseRuleError:
        place = self._design.program.source.place(self._design.decisions[NEXT_DOSE].span)
        return refusal(
            f"this rule has no decision table: {message}", place, "leave out --table to list its paths"
        )
