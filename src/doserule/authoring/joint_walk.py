"""Two rules, decided in every state of each one's trial."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from doserule.authoring.departures import Departures, pending_counts
from doserule.authoring.same_outcome import disagreements
from doserule.authoring.trial_listing import outcomes_of_any, shared_doses, trial_witness
from doserule.authoring.walking import Hunt, Walked, extent_of, outcomes_of, outcomes_off_plan
from doserule.authoring.witness import Witness
from doserule.core.errors import DoseRuleError
from doserule.core.values import Flags
from doserule.engine.selection import Outcomes
from doserule.inference.fitting import is_sampled
from doserule.records.trace import Trace
from doserule.rule import Rule
from doserule.simulation.walk import Batch, Walk, design_of, walkable_decisions
from doserule.trial.columns import SAME_AT_EVERY_DOSE
from doserule.trial.course import Course
from doserule.trial.doses import Doses, dose_key, unit_key
from doserule.trial.history import History

Confirm = Callable[[Witness], list[Trace] | None]
"""Both rules' traces on a witness, if they disagree there."""

_STATES_ON_TWO_GRIDS = 3_000
"""Other doses are a difference in any case, and they show early or not at all."""
_RUNS_OF_A_DEPARTURE = 2


class Sought(NamedTuple):
    """What a search for a disagreement came to."""

    tried: int = 0
    """Tables, apart from the states of `walks`."""
    witness: Witness | None = None
    traces: Sequence[Trace] = ()
    doubt: str | None = None
    """Why `run` did not confirm a disagreement."""
    walks: Sequence[Walked] = ()
    off_plan: bool = False


def can_walk_both(rules: Sequence[Rule]) -> bool:
    programs, outcomes = [rule.program for rule in rules], outcomes_of_any(rules)
    if any(len(walkable_decisions(one, outcomes)) < len(one.decisions) for one in programs):
        return False
    grids = [one.doses for one in programs if one.doses]
    units = {unit_key(doses.unit) for doses in grids if doses.unit}
    return len(units) < 2 and bool(shared_doses(rules, grids[0]))


def walk_both(rules: Sequence[Rule], course: Course, confirm: Confirm, *, same_trial: bool) -> Sought:
    """Rules that agree throughout the `same_trial` steer it alike, so one walk has the states of both."""
    first = _JointWalk(rules, course, confirm)
    sought = first.planned()
    if not (sought.witness or sought.doubt or same_trial):
        other = _JointWalk(rules[::-1], course, confirm).planned()
        return other._replace(walks=[*sought.walks, *other.walks])
    return sought if sought.witness or sought.doubt else first.unplanned(sought)


class _JointWalk:
    """The first rule steers."""

    def __init__(self, rules: Sequence[Rule], course: Course, confirm: Confirm) -> None:
        self._rules, self._confirm = rules, confirm
        (first, second), outcomes = rules, outcomes_of_any(rules)
        self._other = design_of(second, outcomes, course=course)
        assert first.program.doses is not None
        self._same_doses = first.program.doses.labels == self._other.doses.labels
        self._walk = Walk(
            first,
            course=course,
            outcomes=outcomes,
            columns=self._other.tracked,
            others=[second] if self._same_doses else [],
            most_states=None if self._same_doses else _STATES_ON_TWO_GRIDS,
        )
        designs = [self._walk.design, self._other]
        self._departures = Departures(
            self._walk,
            pending=pending_counts(node for one in designs for node in one.expressions),
            share=0.1 if any(is_sampled(one.program, one.posterior) for one in designs) else 1,
        )

    def planned(self) -> Sought:
        hunt, walk, compared = Hunt[list[Trace]](*self._rules), self._walk, 0
        for batch in walk:
            ours = outcomes_of(self._rules[0].program, batch)
            if self._same_doses:
                suspects = self._disagree(ours, _joined(self._rules[1], batch.others))
                self._departures.see(batch)
            else:
                is_shared, history = _on_other_doses(batch.history, walk.design.doses, self._other.doses)
                suspects = is_shared & self._disagree(ours, outcomes_off_plan(self._other, history))
                compared += int(is_shared.sum())
            hunt.look(walk, batch, suspects, lambda witness, _: self._confirm(witness))
            if hunt.witness:
                break
        walks = [extent_of(walk, self._rules[0])] if self._same_doses else []
        return Sought(compared, hunt.witness, hunt.found or (), hunt.doubt, walks)

    def unplanned(self, sought: Sought) -> Sought:
        design = self._walk.design
        for departed in self._departures:
            history = departed.history
            suspects = self._disagree(
                outcomes_off_plan(design, history), outcomes_off_plan(self._other, history)
            )
            sought = sought._replace(tried=sought.tried + len(history))
            for index in np.flatnonzero(suspects)[:_RUNS_OF_A_DEPARTURE].tolist():
                witness = trial_witness(self._rules, design.doses, departed.course(index))
                try:
                    traces = self._confirm(witness)
                except DoseRuleError:
                    continue  # no run takes such a trial, so nobody can meet the difference
                if traces:
                    return sought._replace(witness=witness, traces=traces, off_plan=True)
        return sought

    def _disagree(self, ours: dict[str, Outcomes], theirs: dict[str, Outcomes]) -> Flags:
        programs = [rule.program for rule in self._rules]
        return disagreements(programs, [self._walk.design.doses, self._other.doses], [ours, theirs])


def _joined(rule: Rule, parts: Sequence[Batch]) -> dict[str, Outcomes]:
    pieces = [outcomes_of(rule.program, part) for part in parts]
    return {
        name: Outcomes(
            *(np.concatenate(field, axis=-1) for field in zip(*(one[name] for one in pieces), strict=True))
        )
        for name in pieces[0]
    }


def _on_other_doses(history: History, ours: Doses, theirs: Doses) -> tuple[Flags, History]:
    """Which trials treated only doses that both rules have, and all the trials on the other's doses."""
    positions = theirs.positions()
    moved_to = np.array([positions.get(dose_key(label), -1) for label in ours.labels])
    is_shared = moved_to >= 0
    empty = History.empty(len(theirs.labels), history.places, int(history.enrolled().max()))
    moved = empty[np.zeros(len(history), int)]
    for name in history.places:
        if name == "current":
            moved.counts(name)[:] = np.append(0, moved_to + 1)[history.counts(name)]
        elif name in (*SAME_AT_EVERY_DOSE, "streak"):
            moved.counts(name)[:] = history.counts(name)
        else:
            moved.counts(name)[:, moved_to[is_shared]] = history.counts(name)[:, is_shared]
    return np.asarray(~history.counts("n")[:, ~is_shared].any(axis=1)), moved
