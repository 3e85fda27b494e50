"""Whether patients whose outcome is pending can bring about an escalation."""

import numpy as np

from doserule.authoring.stalling import escalating_decision
from doserule.authoring.trial_listing import trial_witness
from doserule.authoring.walking import Hunt, outcomes_off_plan, unconfirmed
from doserule.authoring.witness import Shown, Witness, decision_in
from doserule.core.errors import Finding
from doserule.core.values import Flags, Values
from doserule.engine.evaluator import count, position
from doserule.language import tree
from doserule.rule import Rule
from doserule.simulation.walk import Batch, Walk
from doserule.trial.course import Cohort

_KNOWN, _PENDING = 1, 2
_STATES = 2_000
"""A slip of this kind shows within a few cohorts."""


class PendingSteps:
    """After each state, one patient has the next dose with no DLT: alone, and beside two who are pending."""

    def __init__(self, rule: Rule, walk: Walk) -> None:
        self._rule, self._walk, self._doses = rule, walk, walk.design.doses
        # They have no follow-up yet, so not even a model with a window learns from them.
        self._decision = escalating_decision(walk.design) if "pending" in walk.design.tracked else None
        self._hunt = Hunt[Shown](rule)

    def see(self, batch: Batch) -> None:
        decision, walk = self._decision, self._walk
        has_room = batch.patients + _KNOWN + _PENDING < walk.max_patients
        if not (decision and has_room) or self._hunt.found or walk.states - len(batch.history) > _STATES:
            return
        selected = batch.decided[decision.name].outcomes.selected
        doses = position(selected)
        alone, beside = (self._rises(decision, batch, doses, pending) for pending in (0, _PENDING))
        suspects = (count(selected) == 1) & beside & ~alone
        self._hunt.look(
            walk, batch, suspects, lambda _, state: self._confirmed(decision, batch, state, int(doses[state]))
        )

    def findings(self) -> list[Shown]:
        decision, doubt = self._decision, self._hunt.doubt
        if decision and doubt:
            return [Shown(self._finding(decision, unconfirmed(decision.name, doubt)))]
        return [self._hunt.found] if self._hunt.found else []

    def _rises(self, decision: tree.Decision, batch: Batch, doses: Values, pending: int) -> Flags:
        history = batch.history.after_cohort(doses, {"n": _KNOWN, "dlt": 0, "pending": pending})
        selected = outcomes_off_plan(self._walk.design, history)[decision.name].selected
        return np.asarray((selected & self._doses.above[:, doses]).any(axis=0))

    def _confirmed(self, decision: tree.Decision, batch: Batch, state: int, dose: int) -> Shown | None:
        course, doses = self._walk.course(batch, state), self._doses

        def witness_with(pending: int) -> Witness:
            cohorts = (*course.cohorts, Cohort(dose, _KNOWN, 0, pending=pending))
            return trial_witness([self._rule], doses, course._replace(cohorts=cohorts))

        def higher_doses(witness: Witness) -> list[int]:
            given = map(doses.labels.index, decision_in(witness.run(self._rule), decision.name).doses)
            return [other for other in given if doses.above[other, dose]]

        witness = witness_with(_PENDING)
        higher = higher_doses(witness)
        if not higher or higher_doses(witness_with(0)):
            return None
        message = (
            f"`{decision.name}` can give {doses.named(higher[0])} only because {_PENDING} patients at "
            f"{doses.named(dose)} are pending, as if they had had no DLT"
        )
        return Shown(self._finding(decision, message), witness)

    def _finding(self, decision: tree.Decision, message: str) -> Finding:
        advice = "`n` counts the patients whose outcome is known: see where the rule adds `pending` to it"
        place = self._rule.program.source.place(decision.span)
        return Finding("pending-taken-as-safe", message, place, advice)
