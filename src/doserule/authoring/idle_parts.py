"""Stops, arms of an `if` and tests of toxicity that restrain nothing in any state of a walk."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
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
from doserule.core.values import FALSE, TRUE, is_unknown
from doserule.engine.selection import decide
from doserule.language import tree
from doserule.language.queries import bound_of, conjuncts, implied, unaliased, varies_by_dose
from doserule.language.safety import upper_limits
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch


class _Part(Protocol):
    def acts(self, batch: Batch) -> bool: ...

    def finding(self, source: Source, scope: str) -> Finding | None:
        """For a part that never acted. None if that is no sign of a slip."""


class IdleParts:
    """Of these parts, those that have not acted so far."""

    def __init__(self, parts: Iterable[_Part], *, from_the_start: bool = False) -> None:
        """`from_the_start`: they can act before the first patient too."""
        self._parts, self._from_the_start = list(parts), from_the_start

    def see(self, batch: Batch) -> None:
        if batch.patients or self._from_the_start:
            self._parts = [part for part in self._parts if not part.acts(batch)]

    def findings(self, source: Source, scope: str) -> list[Finding]:
        return list(dict.fromkeys(filter(None, (part.finding(source, scope) for part in self._parts))))


def restraints_of(design: Design) -> list[_Part]:
    return [*_stops(design), *_arms(design), *_alternatives(design), *_tests(design)]


def _can_be_seen(node: Node) -> bool:
    """The walk has no pending patients."""
    return "pending" not in names_in(node) and not reads_a_set(node)


def _stops(design: Design) -> Iterator["_Stop"]:
    """A plain trial may be too short for a stop. A `require` on `n` alone guards against short cohorts."""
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
            # One that only counts patients is there for untried doses and short cohorts.
            if isinstance(node, tree.If) and names_in(node.condition) - {"current"} != {"n"}:
                limits.setdefault(node, []).append(cap.comparison)
    for choice, comparisons in limits.items():
        if all(map(_can_be_seen, comparisons)):
            yield from (_Arm(choice, taken, comparisons) for taken in (TRUE, FALSE))


class _Arm:
    """Judged by the bounds that it helps to work out, whether or not a dose lies between them."""

    def __init__(self, choice: tree.If, taken: np.int8, limits: list[Node]) -> None:
        self._choice, self._taken, self._limits = choice, taken, limits
        self._was_taken = False

    def acts(self, batch: Batch) -> bool:
        values = batch.evaluate(self._choice.condition)
        is_taken = values == self._taken
        if not is_taken.any():
            return False
        self._was_taken = True
        evaluate = evaluator_with(batch, {self._choice.condition: np.where(is_taken, -values, values)})
        sides = (side for limit in self._limits for side in tree.children(limit))
        pairs = ((evaluate(side), batch.evaluate(side)) for side in sides)
        return any(((one != other) & ~(is_unknown(one) & is_unknown(other))).any() for one, other in pairs)

    def finding(self, source: Source, scope: str) -> Finding | None:
        if not self._was_taken:
            return None
        condition = self._choice.condition
        arm = "then" if self._taken == TRUE else "else"
        message = (
            f"the `{arm}` after `{quote(source, condition.span)}` makes "
            f"no difference to `{quote(source, self._limits[0].span)}` in {scope}"
        )
        advice = "an earlier `if` may take all its cases, or a `greatest` or `least` may undo it"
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
        lifted = decide(
            self._decisions, evaluator_with(batch, {self._limit: abs(values)}), len(batch.history)
        )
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


def _tests(design: Design) -> Iterator["_Test"]:
    """A stop is judged as a whole. A sound guard on the posterior may lie beyond a short trial."""
    clauses = [one for decision in design.decisions.values() for one in requirements_of(decision)]
    in_requirements = set(parts_of(clause.condition for clause in clauses))
    for node in parts_of(design.expressions):
        if bound_of(node) and node not in in_requirements and _can_be_seen(node):
            counts_events = bool(names_in(node) & {*DLT_COUNTS, *design.outcomes})
            if counts_events and not reads_posterior(node):
                yield _Test(node)


class _Test:
    """A comparison of a count of events, or of their rate, with a constant."""

    def __init__(self, comparison: Node) -> None:
        self._comparison = comparison
        self._seen: set[np.int8] = set()

    def acts(self, batch: Batch) -> bool:
        values = batch.evaluate(self._comparison)
        self._seen.update(truth for truth in (TRUE, FALSE) if (values == truth).any())
        return len(self._seen) == 2

    def finding(self, source: Source, scope: str) -> Finding | None:
        if not self._seen:
            return None
        span, never = self._comparison.span, "fails" if TRUE in self._seen else "holds"
        message = f"`{quote(source, span)}` {never} at no dose in {scope}"
        advice = "see whether its number is the one that you meant: a rate is `0.33` or `33%`"
        return Finding("count-never-matters", message, source.place(span), advice)
