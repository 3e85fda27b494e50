"""Overdose control: whether a decision is sure to turn down a dose that is known to be toxic."""

from collections.abc import Container, Iterator
from functools import lru_cache, partial

import numpy as np

from doserule.core.errors import Finding
from doserule.core.intervals import Interval, complement, intersection
from doserule.core.limits import PATIENTS
from doserule.core.memo import Answers, remembered
from doserule.core.numbers import MIRRORED, NEGATED
from doserule.core.source import Source
from doserule.core.values import some
from doserule.language import tree
from doserule.language.checks.bounds import Bounds, Range, between, just
from doserule.language.checks.sums import Terms, added, terms_of
from doserule.language.drugs import drug_of
from doserule.language.expressions import SETS
from doserule.language.queries import (
    bound_of,
    constant,
    draws_in,
    extreme_over_doses,
    implied,
    is_named,
    is_toxicity,
    quantity_of,
    shape,
    truth_tested,
    unaliased,
)
from doserule.language.safety import Subject, lower_limits, upper_limits
from doserule.language.tree import Node, children, once_per_node, quote, walk
from doserule.trial.doses import Doses

_SLIGHT = 1e-9
"""No posterior is quite certain, so `overdose < 1` turns down no dose."""


def uncontrolled_decisions(program: tree.Program) -> Iterator[Finding]:
    uncontrolled = _uncontrolled_branches(program.decisions, program.doses)
    for decision in program.decisions:
        if branch := uncontrolled.get(decision.name):
            yield _finding(program.source, decision, branch)


def lacks_overdose_control(program: tree.Program, decision: tree.Decision) -> bool:
    """Whether the decision has the finding `no-overdose-control`."""
    return decision.name in _uncontrolled_branches(program.decisions, program.doses)


@lru_cache(maxsize=4)
def _uncontrolled_branches(
    decisions: tuple[tree.Decision, ...], doses: Doses | None
) -> dict[str, tree.Branch]:
    """The first branch without control, under the name of each decision that has one."""
    found: dict[str, tree.Branch] = {}
    controlled: set[str] = set()
    drugs = {drug.name for drug in doses.drugs} if doses else set()

    def controls(*clauses: tree.Clause) -> bool:
        conditions = [clause.condition for clause in clauses]
        control = _Control(conditions, controlled, drugs)
        return any(control.protects(one, True) for one in conditions) or control.caps_every_drug(conditions)

    # The file's own clauses come again in every decision.
    admits_safely: dict[tuple[tree.Clause, ...], bool] = {}
    for decision in decisions:
        if decision.admissible not in admits_safely:
            admits_safely[decision.admissible] = controls(*decision.admissible)
        if not admits_safely[decision.admissible]:
            for branch in decision.branches:
                if not controls(*branch.eligible, *branch.requirements):
                    found.setdefault(decision.name, branch)
        if decision.name not in found:
            controlled.add(decision.name)
    return found


def _finding(source: Source, decision: tree.Decision, branch: tree.Branch) -> Finding:
    conditions = [c.condition for c in (*decision.admissible, *branch.eligible, *branch.requirements)]
    message = f"the decision `{decision.name}` has no overdose control"
    if branch != decision.branches[0]:
        message = f"a fallback of {message}"
    span = branch.steps[0].span
    advice = (
        "add a limit such as `admissible where overdose <= 0.25`; if another column is the overdose "
        "probability, say so with `define overdose = …`"
    )
    nodes = list(walk(conditions))
    only_counts = {measure for node in conditions for measure in _measures(node)} == {True}
    example = "dlt < 2" if only_counts else "overdose <= 0.25"
    if only_counts:
        advice = "close a toxic dose and all above it, as in `admissible where not at_or_above(dlt >= 2)`"
    upper = [limit for subject, limit in upper_limits(conditions).items() if subject.kind != "dose"]
    lower = [
        limit for c in conditions for subject, limit in lower_limits(c).items() if subject.kind != "dose"
    ]
    if upper or lower:
        limit = (upper or lower)[0]
        span, text = limit.comparison.span, f"`{quote(source, limit.comparison.span)}`"
        if not upper:
            message += f": as it is used, {text} favours the more toxic doses"
            advice = f"check its direction: a limit reads `{example}`"
        elif limit.firm:
            message += f": {text} can let the most toxic dose through"
            advice = f"set a limit that such a dose fails, as in `{example}`"
        elif not any(_is_a_choice(node) and limit.comparison in walk([node]) for node in nodes):
            message += f": {text} rules a dose out only together with another condition"
            advice = (
                "an untried dose may never meet that: close the doses above too, with `not at_or_above(…)`"
            )
        else:
            message += f": an alternative lets a dose get round {text}"
            advice = "put the limit in an `admissible` clause of its own, outside any `or` or `if`"
    return Finding("no-overdose-control", message, source.place(span), advice)


def _is_a_choice(node: Node) -> bool:
    return isinstance(node, tree.If) or (isinstance(node, tree.Logic) and node.operator == "or")


class _Control:
    """The conditions of one branch, after the decisions in `controlled`."""

    def __init__(self, conditions: list[Node], controlled: Container[str], drugs: set[str]) -> None:
        self._controlled, self._drugs = controlled, drugs
        self._own = {*SETS, *(n.name for n in implied(conditions) if isinstance(n, tree.Name))}
        self._toxic = {
            by_count: Bounds(None, partial(_toxic_dose, self._own, by_count)) for by_count in (False, True)
        }
        self._answers: Answers = {}

    def caps_every_drug(self, conditions: list[Node]) -> bool:
        """Whether, together, they keep each drug at or below its amount in one controlled combination."""
        if not self._drugs:
            return False
        capped: dict[int, set[str]] = {}
        for node in implied(conditions):
            for drug, cap in _drug_caps(node):
                if self._is_ceiling(drug, cap, False):
                    capped.setdefault(shape(cap.condition), set()).add(drug_of(drug))
        return self._drugs in capped.values()

    @remembered
    def protects(self, node: Node, truth: bool) -> bool:
        """Whether a toxic dose cannot give the condition this value."""
        match node:
            case tree.Literal():
                return node.value != truth
            case tree.Name():
                return truth and node.kind == "decision" and node.name in self._controlled
            case tree.Defined():
                return self.protects(node.body, truth)
            case tree.Not():
                return self.protects(node.operand, not truth)
            case tree.Logic() if truth and self.caps_every_drug([node]):
                return True
            case tree.Logic():
                every_part_counts = (node.operator == "and") == truth
                return (any if every_part_counts else all)(self.protects(part, truth) for part in node.parts)
            case tree.If():
                return all(
                    self.protects(node.condition, taken) or self.protects(arm, truth)
                    for taken, arm in ((True, node.then), (False, node.otherwise))
                )
            case tree.At():
                return _is_own(node.condition, self._own) and self.protects(node.subject, truth)
            case tree.Call() if node.function.extreme == ("lowest" if truth else "highest"):
                return self._none_is_toxic(node, not truth)
            case tree.Compare() if tested := truth_tested(node):
                return self.protects(tested[0], tested[1] == truth)
            case tree.Compare():
                return self._limits(node, truth) or self._caps(node, truth) or self._counts_none(node, truth)
        return False

    def _limits(self, node: tree.Compare, truth: bool) -> bool:
        return any(not some(self._toxic[by_count].may_be(node, truth)) for by_count in _measures(node))

    def _counts_none(self, node: tree.Compare, truth: bool) -> bool:
        """`count(C) == 0` is `not any(C)`."""
        bound = bound_of(node)
        call = bound and unaliased(bound.subject)
        if not (bound and isinstance(call, tree.Call) and call.function.counts):
            return False
        some = intersection(
            bound.region if truth else complement(bound.region), (Interval(1, includes_low=True),)
        )
        return not some and self._none_is_toxic(call, True)

    def _none_is_toxic(self, call: tree.Call, truth: bool) -> bool:
        """Whether it is control that no dose in the call's scope gives its argument this value."""
        if _is_own(call.where, self._own):
            return self.protects(call.arguments[0], not truth)
        return _reaches_every_dose(call.where) and self._eliminates(call.arguments[0], truth)

    def _eliminates(self, node: Node, truth: bool) -> bool:
        return self._warns(node, truth) and (not truth or _reaches_every_dose(node))

    @remembered
    def _warns(self, node: Node, truth: bool) -> bool:
        """Whether toxicity is among the things that give the condition this value."""
        if isinstance(node, tree.Compare):
            return self._limits(node, not truth)
        if isinstance(node, (tree.Defined, tree.Logic, tree.Not, tree.If)):
            parts = (node.then, node.otherwise) if isinstance(node, tree.If) else children(node)
            return any(self._warns(part, truth != isinstance(node, tree.Not)) for part in parts)
        return False

    def _caps(self, node: tree.Compare, truth: bool) -> bool:
        """Whether the comparison keeps a dose at or below a controlled one, or below the first toxic one."""
        if node.partial and not truth:
            return False  # a combination that is not above another may still have more of one drug
        operator = node.operator if truth else NEGATED[node.operator]
        terms = added(terms_of(node.left), terms_of(node.right), -1)
        if len(terms) > 3:
            return False
        for own, weight in terms.items():
            if not (own and weight and is_named(own, "dose", "level", "overdose")):
                continue
            if operator == "==" or ("<" if weight > 0 else ">") in operator:
                rest = {term: -factor / weight for term, factor in terms.items() if term is not own}
                if self._is_under(own, rest, strictly="=" not in operator):
                    return True
        return False

    def _is_under(self, own: Node, limit: Terms, strictly: bool) -> bool:
        offset = limit.get(None, 0.0)
        anchors = [(term, factor) for term, factor in limit.items() if term]
        if strictly and is_named(own, "level") and 0 < offset <= 1:
            offset, strictly = 0.0, False
        if len(anchors) != 1 or offset > 0 or not 0 < anchors[0][1] <= 1:
            return False
        return self._is_ceiling(own, anchors[0][0], strictly or offset < 0 or anchors[0][1] < 1)

    @remembered
    def _is_ceiling(self, own: Node, node: Node, strictly: bool) -> bool:
        match node:
            case tree.If():
                return all(
                    self.protects(node.condition, taken) or self._is_under(own, terms_of(arm), strictly)
                    for taken, arm in ((True, node.then), (False, node.otherwise))
                )
            case tree.At() if shape(node.subject) == shape(own):
                return self.protects(node.condition, True)
            case tree.Call() if node.function.extreme and not node.function.takes_where:
                under = (self._is_under(own, terms_of(argument), strictly) for argument in node.arguments)
                return any(under) if node.function.extreme == "lowest" else all(under)
            case tree.Call() if node.where and node.function.picks and shape(node.arguments[0]) == shape(own):
                below_first = (
                    strictly and extreme_over_doses(node) == "lowest" and self._eliminates(node.where, True)
                )
                return below_first or self.protects(node.where, True)
        return False


def _is_own(condition: Node | None, own_sets: Container[str]) -> bool:
    """Whether a condition holds at whichever dose the branch gives."""
    name = condition and unaliased(condition)
    return isinstance(name, tree.Name) and name.name in own_sets


def _toxic_dose(own_sets: Container[str], by_count: bool, bounds: Bounds, node: Node) -> Range | None:
    """The values at a dose that is toxic beyond doubt, by its count of DLTs or by its posterior."""
    match node:
        case tree.At() if _is_own(node.condition, own_sets):
            return bounds(node.subject)
        case tree.Call() if node.function.averages:
            return bounds(node.arguments[0])
        case tree.Call() if extreme_over_doses(node) == "highest" and (
            not node.where or _is_own(node.where, own_sets)
        ):
            own, anywhere = bounds(node.arguments[0]), bounds.derived(node)
            return Range(own.low, np.maximum(own.high, anywhere.high))
        case tree.Name(name="n" | "dlt") if by_count:
            return just(PATIENTS)
        case _ if by_count:
            return None
        case tree.Posterior(statistic="p"):
            low = _SLIGHT if bounds.may_be(node.argument, False).item() else 1 - _SLIGHT
            return between(low, 1 - _SLIGHT if bounds.may_be(node.argument).item() else _SLIGHT)
        case tree.Name(name="target" | "underdose"):
            return just(_SLIGHT / 4)
    return just(1 - _SLIGHT) if is_toxicity(node) or _is_supplied_overdose(node) else None


def _drug_caps(node: Node) -> Iterator[tuple[tree.Name, tree.At]]:
    """The two sides of `a <= … at …`, for a drug or its level, whichever way round it is written."""
    if isinstance(node, tree.Compare):
        left, right = map(unaliased, children(node))
        for own, operator, cap in ((left, node.operator, right), (right, MIRRORED[node.operator], left)):
            is_cap = operator in ("<", "<=", "==")
            if is_cap and isinstance(own, tree.Name) and own.kind == "drug" and isinstance(cap, tree.At):
                yield own, cap


def _reaches_every_dose(condition: Node | None) -> bool:
    """False for a condition about the lowest doses or the current one, as a rule for stopping has."""
    if condition is None:
        return True
    cap = upper_limits([condition]).get(Subject("dose"))
    return not (cap and cap.firm) and not any(
        isinstance(part, tree.Name) and (part.name == "current" or part.kind == "decision")
        for part in implied([condition])
    )


def _is_supplied_overdose(node: Node) -> bool:
    if not (isinstance(node, (tree.Name, tree.Defined)) and node.name == "overdose"):
        return False
    return constant(node) is None and not any(_measures(part) for part in children(node))


@once_per_node
def _measures(node: Node) -> frozenset[bool]:
    """How an expression sees toxicity: True for a count of DLTs, False for the posterior.

    The chance of an interval such as the target is no measure of it: it is low at both ends.
    """
    if is_named(node, "dlt"):
        return frozenset({True})
    if isinstance(node, tree.Posterior):
        quantity = quantity_of(node)
        is_inner = (
            quantity and quantity.statistic == "p" and all(i.low > 0 and i.high < 1 for i in quantity.region)
        )
        return frozenset({False} if not is_inner and any(map(is_toxicity, draws_in(node))) else ())
    if is_named(node, "underdose") or _is_supplied_overdose(node):
        return frozenset({False})
    return frozenset().union(*map(_measures, children(node)))
