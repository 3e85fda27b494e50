"""Counts that are of other patients, or of other doses, than they seem to be."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
    PATIENT_COUNTS,
    at_the_candidate,
    limits_of,
    names_in,
    parts_of,
    requirements_of,
    spans_doses,
    step_limits,
    stops_of,
)
from doserule.core.values import FALSE, TRUE
from doserule.engine.evaluator import Evaluator
from doserule.language import tree
from doserule.language.drugs import measures_dose
from doserule.language.queries import (
    bound_of,
    constant,
    extreme_over_doses,
    implied,
    is_named,
    shape,
    thresholds,
    unaliased,
)
from doserule.language.tree import Node, children, quote
from doserule.simulation.eligibility import is_harm, likely_outcomes
from doserule.simulation.moves import PLAIN_SIZE
from doserule.trial.doses import Doses

_ANY_DOSES = Doses(("1",))
_ONE_OR_MORE = ((">", 0), (">=", 1), ("!=", 0))


class Misreading(NamedTuple):
    code: str
    node: Node
    says: str
    """Words that can follow the node's text."""
    advice: str


def miscounts(program: tree.Program) -> Iterator[Misreading]:
    counts = _Counts(program)
    yield from counts.over_untried_doses()
    yield from counts.of_the_candidate()
    yield from counts.of_the_whole_trial()
    yield from counts.of_doses()
    yield from counts.denominators()
    yield from counts.waiting_stops()


class _Counts:
    def __init__(self, program: tree.Program) -> None:
        self._program = program
        self._nodes = list(parts_of(program.clause_expressions()))
        self._sizes = program.trial.sizes if program.trial else ()
        conditions = dict.fromkeys(node for decision in program.decisions for node in limits_of(decision))
        self._stepping = [condition for condition in conditions if step_limits([condition])]
        self._outcomes = {"pending", *likely_outcomes(program)}
        self._counts = {"dlt", *PATIENT_COUNTS, *self._outcomes}

    def over_untried_doses(self) -> Iterator[Misreading]:
        for node in self._nodes:
            if isinstance(node, tree.Call) and self._needs_events_everywhere(node):
                says = "runs over all doses, so any untried dose settles it"
                advice = "for some dose, write `any(…)` or `max(…)`; for the tried ones, add `where n > 0`"
                yield Misreading("reads-untried-dose", node, says, advice)
            elif isinstance(node, tree.Arithmetic) and node.operator in "+*":
                for part in map(unaliased, children(node)):
                    if self._is_highest_untried(part):
                        says = "counts untried doses too, so the step starts from the highest of them"
                        yield Misreading("reads-untried-dose", part, says, "add `n > 0` to its `where`")

    def _needs_events_everywhere(self, call: tree.Call) -> bool:
        if call.where or not (call.function.aggregate and call.function.extreme == "lowest"):
            return False
        [argument] = call.arguments
        is_about_events = bool(names_in(argument) - PATIENT_COUNTS)
        return is_about_events and self._if_untried(argument) == (0 if call.function.picks else FALSE)

    def _is_highest_untried(self, node: Node) -> bool:
        if not (isinstance(node, tree.Call) and node.where and extreme_over_doses(node) == "highest"):
            return False
        return measures_dose(unaliased(node.arguments[0])) and self._if_untried(node.where) == TRUE

    def of_the_candidate(self) -> Iterator[Misreading]:
        says = "counts the candidate dose's patients, and an untried dose has none"
        for count in (*self._deciding_a_step(), *self._deciding_a_size(), *self._deciding_a_wait()):
            advice = f"write `{count.name} at current`, or `sum({count.name})` for the whole trial"
            yield Misreading("reads-untried-dose", count, says, advice)

    def _deciding_a_step(self) -> Iterator[tree.Name]:
        """A bare `dlt` in such a place is refused outright."""
        for condition in self._stepping:
            parts = list(at_the_candidate(condition))
            if any(is_named(part, "n") for part in parts):
                continue
            for choice in parts:
                tests: list[Node] = []
                if isinstance(choice, tree.If):
                    tests = [choice.condition]
                elif isinstance(choice, tree.Logic) and choice.operator == "or" and step_limits([choice]):
                    tests = [part for part in choice.parts if self._if_untried(part) == TRUE]
                for part in (part for test in tests for part in at_the_candidate(test)):
                    if isinstance(part, tree.Name) and part.name in self._outcomes:
                        yield part

    def _deciding_a_size(self) -> Iterator[tree.Name]:
        for size in self._sizes:
            names = [part for part in at_the_candidate(size) if isinstance(part, tree.Name)]
            if not any(part.name in PATIENT_COUNTS for part in names):
                yield from (part for part in names if is_harm(part.name))

    def _deciding_a_wait(self) -> Iterator[tree.Name]:
        """Unless the decision also reads those who are pending at other doses."""
        for decision in (one for one in self._program.decisions if one.name == tree.NEXT_DOSE):
            parts = (part for one in requirements_of(decision) for part in at_the_candidate(one.condition))
            asked = {unaliased(bound.subject) for bound in filter(None, map(bound_of, parts))}
            read = [part for part in parts_of(decision.expressions()) if isinstance(part, tree.Name)]
            pending = [name for name in read if name.name == "pending"]
            if asked.issuperset(pending):
                yield from pending

    def of_the_whole_trial(self) -> Iterator[Misreading]:
        cohort = max([PLAIN_SIZE, *(constant(size) or 0 for size in self._sizes)])
        for bound in thresholds(self._stepping):
            if 1 < bound.value <= cohort and _scope(bound.subject, "n") == ("sum", None):
                says = "counts the whole trial's patients, so it holds back no step after the first few"
                advice = "for the patients at the current dose, write `n at current`"
                yield Misreading("whole-trial-count", bound.comparison, says, advice)

    def of_doses(self) -> Iterator[Misreading]:
        """`count(dlt > 0) >= 1` is sound, since some dose has a DLT just when some patient has."""
        for bound in filter(None, map(bound_of, self._nodes)):
            call = unaliased(bound.subject)
            asks_for_several = bound.value > 1 or (bound.value == 1 and bound.operator in (">", "<="))
            if not (asks_for_several and isinstance(call, tree.Call) and call.function.counts):
                continue
            counted = bound_of(unaliased(call.arguments[0]))
            if counted and (counted.operator, counted.value) in _ONE_OR_MORE:
                events = unaliased(counted.subject)
                if isinstance(events, tree.Name) and is_harm(events.name):
                    says = "counts doses, however many patients at each had the event"
                    yield Misreading("counts-doses", call, says, f"for patients, write `sum({events.name})`")

    def denominators(self) -> Iterator[Misreading]:
        for node in self._nodes:
            if not (isinstance(node, tree.Arithmetic) and node.operator == "/"):
                continue
            events, patients = _scope(node.left, *DLT_COUNTS), _scope(node.right, "n", "last_n")
            if events and patients and events != patients:
                says = "divides the DLTs of some patients by the number of others"
                advice = "write `last_dlt / last_n`, `(dlt / n) at current` or `sum(dlt) / sum(n)`"
                yield Misreading("wrong-denominator", node, says, advice)
            elif _is_increment(unaliased(node.left), node.right):
                says = "is a share of the new dose, so 50% lets the dose double"
                yield Misreading("wrong-denominator", node, says, "divide by the dose that it starts from")

    def waiting_stops(self) -> Iterator[Misreading]:
        """One or two DLTs may be asked for as a sign that the MTD was reached. More are an alarm."""
        for stop in (one for decision in self._program.decisions for one in stops_of(decision)):
            parts = filter(None, map(bound_of, implied([stop])))
            floors = [bound for bound in parts if ">" in bound.operator]
            alarms = [one for one in floors if one.value > 2 and _scope(one.subject, "dlt") == ("sum", None)]
            waits = [one for one in floors if is_named(one.subject, *PATIENT_COUNTS)]
            if alarms and waits:
                wait = quote(self._program.source, waits[0].comparison.span)
                says = f"stops the trial only once `{wait}` holds too, however many DLTs there are"
                advice = "if either is to stop the trial, give each its own `stop when`"
                yield Misreading("toxic-stop-waits", alarms[0].comparison, says, advice)

    def _if_untried(self, node: Node) -> float | None:
        """Its value at a dose with no patients, if it reads nothing but that dose's counts."""
        for part in parts_of([node]):
            is_other_name = isinstance(part, tree.Name) and not (
                part.kind == "column" and part.name in self._counts
            )
            if is_other_name or spans_doses(part) or isinstance(part, tree.At | tree.Posterior):
                return None
        columns = {name: np.zeros((1, 1)) for name in names_in(node)}
        return float(Evaluator(self._program.source, _ANY_DOSES, columns)(node)[0, 0]) if columns else None


def _scope(node: Node, *names: str) -> tuple[str, int | None] | None:
    """Whose patients a count of one of `names` is over; None if it is no plain count."""
    match node := unaliased(node):
        case tree.Name() if node.name in names:
            return ("last cohort" if node.name.startswith("last_") else "candidate", None)
        case tree.At() if is_named(node.subject, *names):
            return ("at", shape(node.condition))
        case tree.Call() if node.function.name == "sum" and is_named(node.arguments[0], *names):
            # Untried doses add nothing, so `where n > 0` makes no other scope.
            narrows = node.where is not None and names_in(node.where) != {"n"}
            return ("sum", shape(node.where) if node.where and narrows else None)
    return None


def _is_increment(difference: Node, divisor: Node) -> bool:
    """`(dose - dose at current) / dose`."""
    if not (isinstance(difference, tree.Arithmetic) and difference.operator == "-"):
        return False
    is_candidate = measures_dose(unaliased(divisor)) and isinstance(unaliased(divisor), tree.Name)
    return is_candidate and shape(difference.left) == shape(divisor) and bool(names_in(difference.right))
