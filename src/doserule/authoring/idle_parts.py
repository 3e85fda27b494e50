"""Stops, arms of an `if` and limits on toxicity that restrain nothing in any state of a walk."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from doserule.authoring.clause_parts import (
    conditions_of,
    names_in,
    parts_of,
    reads_a_set,
    reads_posterior,
    requirements_of,
    step_limits,
)
from doserule.authoring.walking import evaluator_with
from doserule.core.errors import Finding
from doserule.core.source import Source
from doserule.core.values import FALSE, TRUE
from doserule.engine.selection import decide
from doserule.language import tree
from doserule.language.queries import conjuncts, implied, unaliased, varies_by_dose
from doserule.language.safety import upper_limits
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch


class _Part(Protocol):
    def acts(self, batch: Batch) -> bool: ...

    def finding(self, source: Source, scope: str) -> Finding | None:
        """For a part that never acted. None if that is no sign of a slip."""


class IdleParts:
    def __init__(self, design: Design) -> None:
        self._source = design.program.source
        self._parts: list[_Part] = [*_stops(design), *_arms(design), *_alternatives(design)]

    def see(self, batch: Batch) -> None:
        if batch.patients:
            self._parts = [part for part in self._parts if not part.acts(batch)]

    def findings(self, scope: str) -> list[Finding]:
        return list(dict.fromkeys(filter(None, (part.finding(self._source, scope) for part in self._parts))))


def _can_be_seen(node: Node) -> bool:
    """The walk has no pending patients."""
    return "pending" not in names_in(node) and not reads_a_set(node)


def _stops(design: Design) -> Iterator["_Stop"]:
    """A plain trial may be too short for a stop. A `require` on patients alone guards against short cohorts."""
    if design.trial:
        for clause in requirements_of(design.decisions[NEXT_DOSE]):
            if _can_be_seen(clause.condition) and (clause.stops or names_in(clause.condition) - {"n"}):
                yield _Stop(clause)


class _Stop:
    def __init__(self, clause: tree.Clause) -> None:
        self._clause, self._has_held = clause, False

    def acts(self, batch: Batch) -> bool:
        self._has_held |= bool((batch.evaluate(self._clause.condition) == FALSE).any())
        verdicts = (one for branch in batch.decided[NEXT_DOSE].branches for one in branch.requirements)
        return any(clause is self._clause and (verdict == FALSE).any() for clause, verdict in verdicts)

    def finding(self, source: Source, scope: str) -> Finding | None:
        """A simple stop that another clause always forestalls is a harmless second guard."""
        condition = self._clause.condition
        parts = conjuncts(unaliased(condition.operand)) if isinstance(condition, tree.Not) else [condition]
        if self._has_held and not (len(parts) > 1 and varies_by_dose(condition)):
            return None
        message = f"this `{'stop when' if self._clause.stops else 'require'}` ends no trial in {scope}"
        advice = "see whether it reads the figure that you meant, and whether an `and` should be `or`"
        return Finding("never-stops", message, source.place(self._clause.span), advice)


def _arms(design: Design) -> Iterator["_Arm"]:
    conditions = [node for decision in design.decisions.values() for node in conditions_of(decision)]
    limits: dict[tree.If, list[Node]] = {}
    for cap in step_limits(conditions):
        for node in parts_of([cap.comparison]):
            if isinstance(node, tree.If):
                limits.setdefault(node, []).append(cap.comparison)
    for choice, comparisons in limits.items():
        if all(map(_can_be_seen, comparisons)):
            yield from (_Arm(choice, taken, comparisons) for taken in (TRUE, FALSE))


class _Arm:
    """Judged by the limits that it is part of, whatever other clauses make of the dose."""

    def __init__(self, choice: tree.If, taken: int, limits: list[Node]) -> None:
        self._choice, self._taken, self._limits = choice, taken, limits
        self._was_taken = False

    def acts(self, batch: Batch) -> bool:
        values = batch.evaluate(self._choice.condition)
        is_taken = values == self._taken
        if not is_taken.any():
            return False
        self._was_taken = True
        evaluate = evaluator_with(batch, self._choice.condition, np.where(is_taken, -values, values))
        return any((evaluate(limit) != batch.evaluate(limit)).any() for limit in self._limits)

    def finding(self, source: Source, scope: str) -> Finding | None:
        if not self._was_taken:
            return None
        condition = self._choice.condition
        message = (
            f"whether `{quote(source, condition.span)}` holds makes no difference to "
            f"`{quote(source, self._limits[0].span)}` in {scope}"
        )
        advice = "an earlier `if`, a `greatest` or `least`, or the gaps between the doses may undo it"
        return Finding("arm-never-acts", message, source.place(condition.span), advice)


def _alternatives(design: Design) -> Iterator["_Alternative"]:
    users: dict[Node, list[tree.Decision]] = {}
    for decision in design.decisions.values():
        for node in implied(conditions_of(decision)):
            if isinstance(node, tree.Logic) and node.operator == "or" and _can_be_seen(node):
                for part in filter(_limits_a_posterior, node.parts):
                    users.setdefault(part, []).append(decision)
    return (_Alternative(limit, decisions) for limit, decisions in users.items())


def _limits_a_posterior(node: Node) -> bool:
    return reads_posterior(node) and any(subject.kind != "dose" for subject in upper_limits([node]))


class _Alternative:
    """A limit on toxicity that is one side of an `or`."""

    def __init__(self, limit: Node, decisions: list[tree.Decision]) -> None:
        self._limit, self._decisions, self._was_broken = limit, decisions, False

    def acts(self, batch: Batch) -> bool:
        values = batch.evaluate(self._limit)
        lifted = decide(self._decisions, evaluator_with(batch, self._limit, abs(values)), len(batch.history))
        for name, decided in lifted.items():
            outcomes = batch.decided[name].outcomes
            self._was_broken |= bool((outcomes.selected & (values == FALSE)).any())
            if outcomes.differs_from(decided.outcomes).any():
                return True
        return False

    def finding(self, source: Source, scope: str) -> Finding | None:
        if not self._was_broken:
            return None
        message = f"`{quote(source, self._limit.span)}` turns down no dose in {scope}, though some break it"
        advice = "the other side of its `or` lets them through: if both must hold, write `and`"
        return Finding("limit-bypassed", message, source.place(self._limit.span), advice)
