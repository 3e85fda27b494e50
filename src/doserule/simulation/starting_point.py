"""Where a walk starts: the patients so far, with each way in which the pending ones can turn out."""

from collections.abc import Collection
from typing import Any

import numpy as np

from doserule.core.errors import DoseRuleError, refusal
from doserule.core.limits import PENDING_WAYS
from doserule.inference.fitting import is_sampled
from doserule.rule.binding import with_fitted
from doserule.simulation.design import Design
from doserule.simulation.moves import Moves, Plans, Waited, outcomes_of, ways_to_turn_out
from doserule.simulation.stages import Stages, Traffic
from doserule.trial.columns import NEEDS_ORDER
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History, counted_columns
from doserule.trial.table import Table


class StartingPoint:
    """`more` are columns to track besides the design's."""

    def __init__(self, design: Design, course: Course, max_patients: int, more: Collection[str] = ()) -> None:
        self._tracked, self._doses = design.tracked.union(more), len(design.doses.labels)
        if course.enrolled and not course.ordered and NEEDS_ORDER & self._tracked:
            raise _needs_order(design)
        self.course, self._room = course._replace(ordered=True), max(0, max_patients - course.enrolled)
        self.state = self._state_of(self.course)
        """The trial as it stands, with its pending patients still pending."""
        self.outcomes = outcomes_of(self.state)
        for name in self.outcomes[1:]:
            if any(cohort.n and name not in cohort.outcomes for cohort in course.cohorts):
                advice = f"add it, or name its header with --column {name}=HEADER"
                raise refusal(
                    f"the rule counts `{name}`, and the trial data has no such column", advice=advice
                )

    def pending_plan(self) -> Plans:
        """The pending patients, as one plan with a group for each cohort that has any."""
        cohorts = [cohort for cohort in self.course.cohorts if cohort.pending]
        for cohort in cohorts:
            for name in self.outcomes:
                if cohort.pending_outcomes.get(name, (0, cohort.pending)) != (0, cohort.pending):
                    message = f"cannot look ahead from pending patients whose `{name}` is already known"
                    raise refusal(message, advice="look ahead once it is known whether they had a DLT")
        dose, size = np.array([(cohort.dose, cohort.pending) for cohort in cohorts], np.int16).T
        plan = Plans(np.zeros(1, np.intp), np.ones(1), dose[:, None], size[:, None])
        if ways_to_turn_out(plan, len(self.outcomes))[0] > PENDING_WAYS:
            message = f"the pending patients can turn out in more than {PENDING_WAYS:,} ways"
            raise refusal(message, advice="look ahead once more of their outcomes are known")
        return plan

    def turned_out(self, ways: Moves) -> tuple[History, list[Course]]:
        """The trial after each of these moves of `pending_plan`."""
        courses = [self._course_after(ways, way) for way in range(len(ways.plans.state))]
        return History.joined(list(map(self._state_of, courses))), courses

    def stages(self, traffic: Traffic[Any], window: float | None = None) -> tuple[Stages[Any], list[Course]]:
        """With the trial behind each state of the first stage. `window` is that of the data's follow-up."""
        if not self.course.pending:
            return Stages(traffic, self.state, traffic.start()), [self.course]
        known = self.course.enrolled - self.course.pending
        [(ways, load)] = traffic.move(
            traffic.start(), self.pending_plan(), self.outcomes, known, self._waited(window)
        )
        history, courses = self.turned_out(ways)
        history, states = history.distinct()
        behind = dict(zip(states.tolist(), courses, strict=True))
        load = traffic.merge([load], [states], len(history))
        return Stages(traffic, history, load), [behind[state] for state in range(len(history))]

    def _waited(self, window: float | None) -> Waited:
        if window is None:
            return ()
        return [[time / window for time in one.followup] for one in self.course.cohorts if one.pending]

    def _state_of(self, course: Course) -> History:
        return History.of_course(course, self._doses, self._tracked, self._room)

    def _course_after(self, ways: Moves, way: int) -> Course:
        groups, cohorts = iter(ways.cohorts(way, self.outcomes)), list(self.course.cohorts)
        for index, cohort in enumerate(cohorts):
            if cohort.pending:
                more = next(groups)
                outcomes = {
                    name: cohort.outcomes.get(name, 0) + more.outcomes[name] for name in more.outcomes
                }
                known = Cohort(cohort.dose, cohort.n + more.n, cohort.dlt + more.dlt, outcomes=outcomes)
                cohorts[index] = known._replace(backfill=cohort.backfill)
        return self.course._replace(cohorts=tuple(cohorts))


def fitted_as_a_run(design: Design, effort: int = 1) -> Table | None:
    """The sampled columns for the patients whose outcome is known, with what a run finds wrong in that fit.

    The draws that the states share are given the same patients, and have no such findings of their own.
    """
    course, doses = design.course, len(design.doses.labels)
    sampled = [node for node in design.posterior if is_sampled(design.program, [node])]
    if not (sampled and (course.enrolled or course.borrowed)):
        return None
    counts = counted_columns(course._replace(ordered=True), doses, design.tracked)
    return with_fitted(design.program, Table(design.doses, counts), course, sampled, effort)


def _needs_order(design: Design) -> DoseRuleError:
    advice = "the order of cohorts is never guessed from the rows"
    read = sorted(NEEDS_ORDER & design.uses.keys())
    if not read:
        return refusal("looking ahead needs trial data with a `cohort` column", advice=advice)
    message = f"`{read[0]}` needs trial data with a `cohort` column, and the data has none"
    return DoseRuleError(design.program.source.problem(design.uses[read[0]].span, message, advice))
