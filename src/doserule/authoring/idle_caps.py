"""Limits on the dose that change no outcome: the rule is decided again with each one lifted."""

from collections.abc import Iterator

import numpy as np

from doserule.authoring.clause_parts import (
    Cap,
    caps_in,
    conditions_of,
    limits_of,
    names_in,
    parts_of,
    reads_a_set,
    step_limits,
)
from doserule.authoring.walking import as_run, highest_tried, outcomes_of
from doserule.core.errors import Finding
from doserule.core.source import Source
from doserule.core.values import FALSE, TRUE, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide
from doserule.language import tree
from doserule.language.queries import bound_of, unaliased
from doserule.language.reads import expressions_of
from doserule.language.tree import Node, quote, walk
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch


def caps_of(whole: tree.Program, design: Design) -> Iterator["WatchedCap"]:
    decisions = design.decisions.values()
    conditions = [node for decision in decisions for node in conditions_of(decision)]
    # The walk knows nothing of the other decisions, and has no pending patients.
    unseen = expressions_of(one for one in whole.decisions if one.name not in design.decisions)
    exempt = set(walk([*unseen, *(node for node in conditions if "pending" in names_in(node))]))
    nodes = {decision.name: set(walk(decision.expressions())) for decision in decisions}
    steps = set(step_limits(conditions))
    waits = set(caps_in([node for one in decisions for node in limits_of(one) if _awaits_patients(node)]))
    for cap in caps_in(conditions):
        if cap.comparison not in exempt:
            capped = [decision for decision in decisions if cap.comparison in nodes[decision.name]]
            yield WatchedCap(design, cap, capped, limits_a_step=cap in steps, awaits_patients=cap in waits)


def _awaits_patients(condition: Node) -> bool:
    """As `dose <= dose at current or n at current >= 3` does, which acts only after a short cohort."""
    subjects = (bound.subject for bound in map(bound_of, parts_of([condition])) if bound)
    lookups = (node for node in subjects if isinstance(unaliased(node), tree.At))
    return names_in(condition) == {"n", "current"} and any("n" in names_in(node) for node in lookups)


class WatchedCap:
    """Protocols keep a tight cap for a trial that strays, whatever the model does. That is no finding."""

    def __init__(
        self,
        design: Design,
        cap: Cap,
        capped: list[tree.Decision],
        *,
        limits_a_step: bool,
        awaits_patients: bool,
    ) -> None:
        self._design, self._cap, self._capped = design, cap, capped
        self._is_tight = limits_a_step and not reads_a_set(cap.comparison)
        """It has let only one drug pass what was tried, by one level or to twice the amount."""
        self._is_prompt = awaits_patients
        """Its clause holds a dose back before the trial's second DLT."""
        self._has_failed = False
        self._rivals: list[Node] | None = None
        """Once it has ruled out a dose: the other clauses that have always ruled that out too."""

    def acts(self, batch: Batch) -> bool:
        if self._is_tight and batch.patients:
            self._note_reach(batch)
        if not reads_a_set(self._cap.comparison) and self._cap.lets_through(batch.evaluate).all():
            return False
        self._has_failed |= batch.patients > 0
        # A later decision can change only after one that has the cap in it, so those are enough to ask.
        program = self._design.program
        lifted = _Lifted(self._cap, batch)
        decided = decide(self._capped, lifted, len(batch.history))
        without = as_run(
            program, {name: one.outcomes for name, one in decided.items()}, batch.history.enrolled()
        )
        outcomes = outcomes_of(program, batch)
        if any(outcomes[name].differs_from(own).any() for name, own in without.items()):
            return True
        self._note_rivals(batch, lifted)
        return False

    def finding(self, source: Source, scope: str) -> Finding | None:
        if self._is_tight and (self._is_prompt or not self._has_failed):
            return None
        span = self._cap.comparison.span
        message = f"`{quote(source, span)}` changes no outcome in {scope}"
        advice = "if it is as tight as you meant, that is harmless: it still guards a trial that strays"
        if self._rivals is None:
            message += ": it never rules out a dose that its clause would otherwise allow"
            advice = "it guards against nothing, so it is probably looser than you meant"
        elif self._rivals:
            message += f": `{quote(source, self._rivals[0].span)}` rules out every dose that it does"
        else:
            message += ": the other clauses and `select` never favour a dose that it rules out"
        return Finding("cap-never-acts", message, source.place(span), advice)

    def _note_reach(self, batch: Batch) -> None:
        doses, passes = self._design.doses, self._cap.lets_through(batch.evaluate)
        drugs, amounts = self._cap.limits_drugs(doses), doses.grid
        rises = (doses.levels[..., None] - highest_tried(batch, doses.levels))[:, drugs]
        leaps = rises > 1
        if amounts is not None:
            leaps &= (amounts[..., None] > 2 * highest_tried(batch, amounts))[:, drugs]
        is_far = leaps.any(axis=1) | ((rises > 0).sum(axis=1) > 1)
        self._is_tight = not (passes & is_far).any()

    def _note_rivals(self, batch: Batch, lifted: Evaluator) -> None:
        for decision in self._capped:
            conditions = list(conditions_of(decision))
            own = [node for node in conditions if self._cap.comparison in walk([node])]
            if any(map(reads_a_set, own)):
                self._rivals = []
                continue
            for condition in own:
                ruled_out = (batch.evaluate(condition) == FALSE) & (lifted(condition) != FALSE)
                if not ruled_out.any():
                    continue
                self._is_prompt |= bool((ruled_out & (batch.columns["dlt"].sum(axis=0) <= 1)).any())
                if self._rivals is None:
                    self._rivals = [node for node in conditions if node not in own and not reads_a_set(node)]
                self._rivals = [
                    node for node in self._rivals if not (ruled_out & (batch.evaluate(node) != FALSE)).any()
                ]


class _Lifted(Evaluator):
    """A cap that is unknown stays so: to leave a decision undecided is not to limit its dose."""

    def __init__(self, cap: Cap, batch: Batch) -> None:
        super().__init__(batch.evaluate.source, batch.evaluate.doses, batch.columns)
        self.sets.update(batch.evaluate.sets)
        self._cap = cap

    def __call__(self, node: Node, keep: bool = False) -> Values:
        values = super().__call__(node, keep)
        if node is not self._cap.comparison:
            return values
        return np.where(values == (FALSE if self._cap.allows else TRUE), -values, values)
