"""Expressions that read as a protocol's sentence and say something else. `run` does not look for these."""

from collections.abc import Iterator, Sequence

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
    at_the_candidate,
    limits_of,
    names_in,
    parts_of,
    requirements_of,
    step_limits,
)
from doserule.core.errors import Finding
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
    is_probability,
    is_toxicity,
    ranked_by,
    shape,
    unaliased,
)
from doserule.language.tree import Node, children, quote
from doserule.simulation.eligibility import likely_outcomes
from doserule.simulation.moves import PLAIN_SIZE
from doserule.trial.doses import Doses

_PATIENT_COUNTS = frozenset({"n", "cohorts", "streak"})
_ANY_DOSES = Doses(("1",))


def misreadings(program: tree.Program) -> list[Finding]:
    text = _Text(program)
    found = [
        *text.aggregates_over_untried_doses(),
        *text.counts_of_the_candidate(),
        *text.counts_of_the_whole_trial(),
        *text.denominators(),
        *text.absent_doses(),
        *text.rankings(),
        *text.waiting_stops(),
        *text.lower_quantiles(),
        *text.repeats(),
    ]
    return list(dict.fromkeys(found))


class _Text:
    def __init__(self, program: tree.Program) -> None:
        self._program = program
        self._nodes = list(parts_of(program.clause_expressions()))
        self._conditions = list(dict.fromkeys(c for one in program.decisions for c in limits_of(one)))
        self._stepping = [condition for condition in self._conditions if step_limits([condition])]
        self._outcomes = {"pending", *likely_outcomes(program)}
        self._counts = {"dlt", *_PATIENT_COUNTS, *self._outcomes}

    def aggregates_over_untried_doses(self) -> Iterator[Finding]:
        for node in self._nodes:
            if isinstance(node, tree.Call) and self._needs_events_everywhere(node):
                says = "runs over all doses, so any untried dose settles it"
                advice = "for some dose, write `any(…)` or `max(…)`; for the tried ones, add `where n > 0`"
                yield self._finding("reads-untried-dose", node, says, advice)
            elif isinstance(node, tree.Arithmetic) and node.operator in "+*":
                for part in map(unaliased, children(node)):
                    if self._is_highest_untried(part):
                        says = "counts untried doses too, so the step starts from the highest of them"
                        yield self._finding("reads-untried-dose", part, says, "add `n > 0` to its `where`")

    def _needs_events_everywhere(self, call: tree.Call) -> bool:
        if call.where or not (call.function.aggregate and call.function.extreme == "lowest"):
            return False
        [argument] = call.arguments
        is_about_events = bool(names_in(argument) - _PATIENT_COUNTS)
        return is_about_events and self._if_untried(argument) == (0 if call.function.picks else FALSE)

    def _is_highest_untried(self, node: Node) -> bool:
        if not (isinstance(node, tree.Call) and node.where and extreme_over_doses(node) == "highest"):
            return False
        return measures_dose(unaliased(node.arguments[0])) and self._if_untried(node.where) == TRUE

    def counts_of_the_candidate(self) -> Iterator[Finding]:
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
                        says = "counts the candidate dose's patients, and an untried dose has none"
                        advice = f"write `{part.name} at current`, or `sum({part.name})` for the whole trial"
                        yield self._finding("reads-untried-dose", part, says, advice)

    def counts_of_the_whole_trial(self) -> Iterator[Finding]:
        sizes = self._program.trial.sizes if self._program.trial else ()
        cohort = max([PLAIN_SIZE, *(constant(size) or 0 for size in sizes)])
        for bound in filter(None, map(bound_of, parts_of(self._stepping))):
            if 1 < bound.value <= cohort and _scope(bound.subject, "n") == ("sum", None):
                says = "counts the whole trial's patients, so it holds back no step after the first few"
                advice = "for the patients at the current dose, write `n at current`"
                yield self._finding("whole-trial-count", bound.comparison, says, advice)

    def denominators(self) -> Iterator[Finding]:
        for node in self._nodes:
            if not (isinstance(node, tree.Arithmetic) and node.operator == "/"):
                continue
            events, patients = _scope(node.left, *DLT_COUNTS), _scope(node.right, "n", "last_n")
            if events and patients and events != patients:
                says = "divides the DLTs of some patients by the number of others"
                advice = "write `last_dlt / last_n`, `(dlt / n) at current` or `sum(dlt) / sum(n)`"
                yield self._finding("wrong-denominator", node, says, advice)
            elif _is_increment(unaliased(node.left), node.right):
                says = "is a share of the new dose, so 50% lets the dose double"
                yield self._finding("wrong-denominator", node, says, "divide by the dose that it starts from")

    def absent_doses(self) -> Iterator[Finding]:
        doses = self._program.doses
        if doses is None or doses.amounts is None or self._program.allows_between:
            return
        for bound in filter(None, map(bound_of, self._nodes)):
            if bound.operator not in ("==", "!="):
                continue
            for name, values in (("dose", doses.amounts), ("level", doses.levels)):
                if is_named(bound.subject, name) and not np.isclose(values, bound.value).any():
                    advice = f"the lowest dose is `level == 1`, or `dose == {doses.labels[0]}`"
                    yield self._finding("not-a-dose", bound.comparison, "names none of the doses", advice)

    def rankings(self) -> Iterator[Finding]:
        branches = (branch for decision in self._program.decisions for branch in decision.branches)
        for step in (step for branch in branches for step in branch.steps):
            ranked = ranked_by(step)
            if ranked is None or step.selector is None:
                continue
            body, advice = unaliased(ranked), "for the dose nearest to a target, write `lowest abs(… - …)`"
            if _is_gap_to_a_target(body):
                says = "ranks the doses as it would with any other target"
                yield self._finding("ranking-misses-target", ranked, says, advice)
            elif step.selector.extreme == "highest" and _is_distance_to_a_target(body):
                says = "is highest at the dose that is farthest from the target"
                yield self._finding("ranking-misses-target", ranked, says, advice)

    def waiting_stops(self) -> Iterator[Finding]:
        """One or two DLTs may be asked for as a sign that the MTD was reached. More are an alarm."""
        for clause in (one for decision in self._program.decisions for one in requirements_of(decision)):
            if not (clause.stops and isinstance(clause.condition, tree.Not)):
                continue
            parts = filter(None, map(bound_of, implied([clause.condition.operand])))
            floors = [bound for bound in parts if ">" in bound.operator]
            alarms = [one for one in floors if one.value > 2 and _scope(one.subject, "dlt") == ("sum", None)]
            waits = [one for one in floors if is_named(one.subject, *_PATIENT_COUNTS)]
            if alarms and waits:
                wait = quote(self._program.source, waits[0].comparison.span)
                says = f"stops the trial only once `{wait}` holds too, however many DLTs there are"
                advice = "if either is to stop the trial, give each its own `stop when`"
                yield self._finding("toxic-stop-waits", alarms[0].comparison, says, advice)

    def lower_quantiles(self) -> Iterator[Finding]:
        for bound in filter(None, map(bound_of, self._conditions)):
            figure = unaliased(bound.subject)
            if not (isinstance(figure, tree.Posterior) and figure.statistic == "quantile"):
                continue
            if "<" in bound.operator and figure.share < 0.5 and is_toxicity(figure.argument):
                says = "limits a lower quantile, so it can pass a dose that is probably above the limit"
                advice = f"the upper bound is `quantile(…, {1 - figure.share:g})`"
                yield self._finding("limit-on-lower-quantile", bound.comparison, says, advice)

    def repeats(self) -> Iterator[Finding]:
        groups: list[Sequence[Node]] = [node.parts for node in self._nodes if isinstance(node, tree.Logic)]
        for decision in self._program.decisions:
            # A decision may restate one of the file's limits for its reader.
            shared = [one for one in decision.admissible if one.span.start < decision.span.start]
            lists = [shared, decision.admissible[len(shared) :]]
            lists += [part for one in decision.branches for part in (one.eligible, one.requirements)]
            groups += [[clause.condition for clause in clauses] for clauses in lists]
        for group in groups:
            first: dict[int, Node] = {}
            for node in group:
                earlier = first.setdefault(shape(node), node)
                if earlier is not node:
                    says = f"repeats the condition on line {self._program.source.line(earlier.span)}"
                    advice = "if it was copied, change what was meant to differ; otherwise remove it"
                    yield self._finding("repeated-condition", node, says, advice)

    def _if_untried(self, node: Node) -> float | None:
        """Its value at a dose with no patients, if it reads nothing but that dose's counts."""
        for part in parts_of([node]):
            is_other_name = isinstance(part, tree.Name) and not (
                part.kind == "column" and part.name in self._counts
            )
            is_over_doses = isinstance(part, tree.Call) and not part.function.arithmetic
            if is_other_name or is_over_doses or isinstance(part, tree.At | tree.Posterior):
                return None
        columns = {name: np.zeros((1, 1)) for name in names_in(node)}
        return float(Evaluator(self._program.source, _ANY_DOSES, columns)(node)[0, 0]) if columns else None

    def _finding(self, code: str, node: Node, says: str, advice: str) -> Finding:
        source = self._program.source
        return Finding(code, f"`{quote(source, node.span)}` {says}", source.place(node.span), advice)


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


def _is_gap_to_a_target(node: Node) -> bool:
    """A probability or a rate of DLTs, less a constant rate, or the other way round."""
    if not (isinstance(node, tree.Arithmetic) and node.operator == "-"):
        return False
    return any(
        0 < (constant(target) or 0) < 1 and (is_probability(figure) or "dlt" in names_in(figure))
        for target, figure in (children(node), children(node)[::-1])
    )


def _is_distance_to_a_target(node: Node) -> bool:
    is_size = isinstance(node, tree.Call) and node.function.name == "abs"
    return is_size and _is_gap_to_a_target(unaliased(children(node)[0]))
