"""The walk over every state that a rule's trial can reach, for those who ask what a rule does."""

import time
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.language.tree import Node
from doserule.rule import Rule
from doserule.simulation import budget
from doserule.simulation.design import Design
from doserule.simulation.eligibility import likely_outcomes, walkable_decisions
from doserule.simulation.every_trial import EveryTrial
from doserule.simulation.moves import (
    PLAIN_COLUMNS,
    PLAIN_SIZE,
    Plans,
    plain_plans,
    trial_plans,
    ways_to_turn_out,
)
from doserule.simulation.sampled_trials import SampledTrials
from doserule.simulation.stages import Stage, Stages, Traffic
from doserule.simulation.starting_point import StartingPoint
from doserule.simulation.steps import Batch, batches, joined
from doserule.simulation.trail import Trail
from doserule.trial.course import Course

__all__ = ["Batch", "Walk", "design_of", "walkable_decisions"]

_FEWEST_PLAIN_COHORTS, _MOST_PLAIN_COHORTS = 8, 50
_TIMED_FROM = 50
"""States. The first few also pay for setting up the model, so they say little of the rest."""
_CURVES = 40
"""The scenarios of the sampled courses."""


class Walk:
    """Iterating gives batches of states, fewest patients first, beginning with `course` or no patient.

    `rule` steers the trial, or a plain trial stands in. `others`, which have the same doses, are decided in
    the same states. `also` are further expressions to provide for, and `columns` further ones of the history.
    `outcomes` are the columns that count patients. Past `most_states`, sampled courses take over.
    """

    def __init__(
        self,
        rule: Rule,
        *,
        course: Course | None = None,
        also: Iterable[Node] = (),
        columns: Iterable[str] = (),
        others: Sequence[Rule] = (),
        outcomes: Collection[str] | None = None,
        most_states: int | None = None,
    ) -> None:
        course = course or Course()
        self.design = design_of(rule, outcomes, also, course)
        self._others = [design_of(other, outcomes, (), course) for other in others]
        doses, trial = len(self.design.doses.labels), self.design.trial
        self.plain = trial is None
        cohorts = min(max(_FEWEST_PLAIN_COHORTS, doses + 2), _MOST_PLAIN_COHORTS)
        self.max_patients = course.enrolled + PLAIN_SIZE * cohorts
        if trial:
            self.max_patients = trial.max_patients

        tracked = set(columns).union(*(other.tracked for other in self._others))
        if self.plain:
            tracked.update(PLAIN_COLUMNS)
        self._start = StartingPoint(self.design, course, self.max_patients, tracked)
        self._most_states = most_states or _affordable_states([self.design, *self._others])
        self._trail = Trail()
        self.states = 0
        self.complete = False
        """Whether the walk has ended, and has seen every state."""
        self.complete_to = -1
        """Every state with up to this many patients has been seen."""

    def __iter__(self) -> Iterator[Batch]:
        self.states, self.complete, self.complete_to = 0, False, -1
        yield from self._every_state()
        if not self.complete:
            yield from self._sampled_states()

    def course(self, batch: Batch, index: int) -> Course:
        """The trial with the fewest cohorts that reaches a state. Ask before taking the next batch."""
        return self._trail.course(batch.patients, batch.first + index)

    def _every_state(self) -> Iterator[Batch]:
        stages, outcomes = self._begun(EveryTrial()), len(self._start.outcomes)
        began = time.process_time()
        for stage in stages:
            reached = self.states + len(stage.history)
            if self.states and reached > self._most_states:
                return
            if (
                self.states > _TIMED_FROM
                and (time.process_time() - began) * reached / self.states > budget.WALKED_SECONDS
            ):
                return
            plans = yield from self._decided(stage, shown=True)
            self.complete_to = stage.patients
            moves = stages.moves_under_way + ways_to_turn_out(plans, outcomes).sum()
            if moves * self._start.state.rows.nbytes > budget.STATE_BYTES or moves > budget.WALKED_MOVES:
                return
            stages.advance(stage, plans)
        self.complete = True

    def _sampled_states(self) -> Iterator[Batch]:
        """From the start again, under curves from harmless to toxic. Only new states are shown."""
        levels = self.design.doses.levels.sum(axis=1)
        height = (levels - levels.min() + 1) / (np.ptp(levels) + 1)
        top, bend = np.linspace(0, 0.9, _CURVES)[:, None], np.resize([0.3, 1, 2, 4], _CURVES)[:, None]
        curves = top * height**bend
        truth = {name: np.roll(curves, 7 * row, axis=0) for row, name in enumerate(self._start.outcomes)}
        each = max(1, self._most_states * PLAIN_SIZE // (self.max_patients * _CURVES))
        traffic = SampledTrials(list(map(str, range(_CURVES))), truth, each, 1, range(each * _CURVES))
        stages, began = self._begun(traffic), time.process_time()
        for stage in stages:
            if time.process_time() - began > budget.WALKED_SECONDS:
                return
            plans = yield from self._decided(stage, shown=stage.patients > self.complete_to)
            stages.advance(stage, plans)

    def _begun(self, traffic: Traffic[Any]) -> Stages[Any]:
        stages, roots = self._start.stages(traffic)
        self._trail = Trail(roots)
        return stages

    def _decided(self, stage: Stage[Any], shown: bool) -> Generator[Batch, None, Plans]:
        self._trail.add(stage)
        steps = []
        for batch in batches(self.design, stage.history):
            if batch.steps:
                steps.append(batch.steps)
            if shown:
                self.states += len(batch.history)
                others = [other for design in self._others for other in batches(design, batch.history)]
                yield batch._replace(others=others, patients=stage.patients)
        if self.design.trial:
            return trial_plans(self.design.trial, joined(steps), stage.patients)
        has_room = stage.patients < self.max_patients
        return plain_plans(self.design.doses, stage.history if has_room else stage.history[:0])


def design_of(
    rule: Rule,
    outcomes: Collection[str] | None = None,
    also: Iterable[Node] = (),
    course: Course | None = None,
) -> Design:
    """Every decision of the rule that can be walked."""
    program = rule.program
    known = likely_outcomes(program) if outcomes is None else outcomes
    decisions = walkable_decisions(program, known)
    if not decisions:
        message = "this rule's trial cannot be walked: it needs more than trial data, or has no `doses`"
        raise refusal(message, Place(program.source.name))
    return Design(program, decisions, known, course, also)


def _affordable_states(designs: Sequence[Design]) -> int:
    """A few seconds' work. It is counted in states, so that a slow machine finds the same."""
    return max(1_000, int(budget.WALKED_STATES / sum(design.cost for design in designs)))
