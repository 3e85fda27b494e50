"""The `[[always]]` properties of a test file, tried in every state that the trial can reach."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from doserule.authoring.examples import Property
from doserule.authoring.walking import Hunt, Walked, extent_of, outcomes_of, walked_part
from doserule.authoring.witness import Witness, Witnessed, decision_in
from doserule.core.values import FALSE, TRUE, Truths, flagged, truths
from doserule.core.words import listed
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, Outcomes
from doserule.language.tree import Program
from doserule.rule import Rule
from doserule.simulation.walk import Batch, Walk


class PropertyResult(Witnessed):
    name: str
    line: int | None
    decision: str
    holds: str
    passed: bool
    proved: bool
    """It passed, and the walk saw every state. A `trial` that was set aside proves nothing."""
    failure: str | None
    selections: int
    """The states in which the decision selected a dose, so that the property was tried."""
    walk: Walked


def try_properties(rule: Rule, properties: Sequence[Property]) -> list[PropertyResult]:
    """Those that start from the same patients share one walk."""
    results: dict[int, PropertyResult] = {}
    for index, first in enumerate(properties):
        if index not in results:
            alike = {at: one for at, one in enumerate(properties) if one.course == first.course}
            results |= zip(alike, _walked(rule, list(alike.values())), strict=True)
    return [results[index] for index in range(len(properties))]


def _walked(rule: Rule, properties: Sequence[Property]) -> list[PropertyResult]:
    walk = Walk(rule, course=properties[0].course, also=[one.condition for one in properties])
    part = walked_part(rule, walk.design)
    attempts = [_Attempt(part, walk, one) for one in properties]
    for batch in walk:
        outcomes = outcomes_of(part.program, batch)
        for attempt in attempts:
            attempt.see(batch, outcomes)
        if all(attempt.hunt.witness for attempt in attempts):
            break
    return [attempt.result(extent_of(walk, rule)) for attempt in attempts]


class _Attempt:
    """The search for a state that breaks one property."""

    def __init__(self, rule: Rule, walk: Walk, claim: Property) -> None:
        self._rule, self._walk, self._claim = rule, walk, claim
        self._selections = 0
        self.hunt = Hunt[str](rule)

    def see(self, batch: Batch, outcomes: Mapping[str, Outcomes]) -> None:
        selected = outcomes[self._claim.decision].selected
        if self.hunt.witness or not selected.any():
            return
        self._selections += int(selected.any(axis=0).sum())
        verdicts = np.broadcast_to(
            _verdicts(self._rule.program, self._claim, batch, outcomes), selected.shape
        )
        # Before the first patient there is no current dose, so a claim about the step says nothing.
        broken = selected & (verdicts != TRUE if batch.patients else verdicts == FALSE)
        verdicts = np.where(broken, verdicts, TRUE)
        self.hunt.look(self._walk, batch, np.asarray(broken.any(axis=0)), partial(self._failure, verdicts))

    def result(self, walked: Walked) -> PropertyResult:
        claim, failure = self._claim, self.hunt.found
        # A run that gives another dose does not clear a suspect, since that dose has not been tried.
        if self.hunt.suspects and not failure:
            doubt = self.hunt.doubt or "`run` gives another dose there, so a probability is too near a cutoff"
            failure = f"it seems to fail in some trial, but {doubt}"
        elif not self._selections:
            failure = f"`{claim.decision}` never selects a dose, so nothing was tried"
        return PropertyResult(
            name=claim.name,
            line=claim.line,
            decision=claim.decision,
            holds=claim.holds,
            passed=failure is None,
            proved=failure is None and walked.can_prove,
            failure=failure,
            selections=self._selections,
            walk=walked,
            trial=self.hunt.witness,
        )

    def _failure(self, verdicts: Truths, witness: Witness, state: int) -> str | None:
        doses, name = self._walk.design.doses, self._claim.decision
        given = decision_in(witness.run(self._rule), name).doses
        broken = [dose for dose in flagged(verdicts[:, state] != TRUE) if doses.labels[dose] in given]
        if not broken:
            return None
        verdict = "false" if (verdicts[broken, state] == FALSE).any() else "unknown"
        named = listed([doses.named(dose) for dose in broken])
        return f"`{name}` gives {named}, where the condition is {verdict}"


def _verdicts(program: Program, claim: Property, batch: Batch, outcomes: Mapping[str, Outcomes]) -> Truths:
    evaluate = Evaluator(program.source, batch.evaluate.doses, batch.columns)
    for name, (selected, undecided, _) in outcomes.items():
        evaluate.sets[name] = truths(selected, ~(selected | undecided))
    decided = batch.decided[claim.decision]
    evaluate.sets.update(
        admissible=decided.admissible, eligible=_eligible(decided), selected=evaluate.sets[claim.decision]
    )
    return evaluate(claim.condition)


def _eligible(decided: Decided) -> Truths:
    """In the branch that each state took."""
    branches = [branch.eligible for branch in decided.branches]
    return np.select([(one == TRUE).any(axis=0) for one in branches], branches, FALSE).astype(
        branches[0].dtype
    )
