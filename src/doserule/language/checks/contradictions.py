"""Conditions that no dose can meet."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from functools import reduce

import numpy as np

from doserule.core.errors import Finding
from doserule.core.intervals import Interval, Region, intersection, union
from doserule.core.numbers import MIRRORED, NEGATED, Operator
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.checks.bounds import Bounds
from doserule.language.drugs import measures_dose
from doserule.language.queries import Bound, bound_of, constant, shape, unaliased
from doserule.language.tree import Node, children, once_per_node, quote
from doserule.trial.doses import Doses, dose_key

_Allowed = Mapping[object, Region] | None
"""The values that are left to each subject; None if some subject has none."""
_Left = MutableMapping[object, Region]
_MOST_INTERVALS = 20
_ADVICE = "check its numbers, the direction of each comparison, and whether an `and` should be an `or`"


def never_true(program: tree.Program, doses: Doses | None) -> Iterator[Finding]:
    source, conditions = program.source, _Conditions(doses)
    stops = {c.condition for d in program.decisions for b in d.branches for c in b.requirements if c.stops}
    impossible = [node for node in program.nodes() if node not in stops and conditions.is_impossible(node)]
    reported, blamed = set(impossible), dict[Node, bool]()

    def has_reported_part(node: Node) -> bool:
        if node not in blamed:
            blamed[node] = any(part in reported or has_reported_part(part) for part in children(node))
        return blamed[node]

    for node in impossible:
        if not has_reported_part(node):
            message = f"`{quote(source, node.span)}` can never be true"
            yield Finding("never-true", message, source.place(node.span), _ADVICE)

    for decision in program.decisions:
        for node in conditions.unmet(decision):
            if node in reported or has_reported_part(node):
                continue
            message = f"no dose can meet `{quote(source, node.span)}`"
            if node in stops:
                message = f"`{quote(source, node.span)}` holds at every dose that could be selected"
            elif conditions.may_hold(node).any():
                message += " as well as the clauses before it"
            yield Finding("never-true", message, source.place(node.span), _ADVICE)


class _Conditions:
    def __init__(self, doses: Doses | None) -> None:
        self._anywhere, self._on_the_grid = Bounds(), Bounds(doses)
        self._known: dict[tuple[Node, bool], _Allowed] = {}

    def is_impossible(self, node: Node) -> bool:
        """Whether it fails at any dose, in the list or not."""
        if isinstance(node, (tree.Logic, tree.Not)) or bound_of(node):
            return self._allowed(node, True) is None
        return False

    def may_hold(self, node: Node) -> Numbers:
        return (self._on_the_grid if _reads_the_dose(node) else self._anywhere).may_be(node)

    def unmet(self, decision: tree.Decision) -> Iterator[Node]:
        """The `admissible` clause that leaves no dose, or else that of each branch."""
        left: _Left = {}
        unmet, doses_left = self._first_unmet(decision.admissible, left, None)
        if unmet:
            yield unmet
            return
        for branch in decision.branches:
            if clauses := (*branch.eligible, *branch.requirements):
                unmet, _ = self._first_unmet(clauses, ChainMap({}, left), doses_left)
                if unmet:
                    yield unmet

    def _first_unmet(
        self, clauses: Iterable[tree.Clause], left: _Left, doses_left: Numbers | None
    ) -> tuple[Node | None, Numbers | None]:
        """Each clause narrows `left`, and the doses that are left, which are at first all (None)."""
        for node in (clause.condition for clause in clauses):
            if not _narrow(left, self._allowed(node, True)):
                return node, None
            # Narrowing has said all that there is to say of a bound on anything but the dose.
            if not bound_of(node) or _reads_the_dose(node):
                may_hold = self.may_hold(node)
                doses_left = may_hold if doses_left is None else np.minimum(doses_left, may_hold)
                if not doses_left.any():
                    return node, None
        return None, doses_left

    def _allowed(self, node: Node, truth: bool) -> _Allowed:
        """What is left where the node has this value."""
        if (node, truth) not in self._known:
            self._known[node, truth] = self._derived(node, truth)
        return self._known[node, truth]

    def _derived(self, node: Node, truth: bool) -> _Allowed:
        match node:
            case tree.Compare(partial=False) if bound := bound_of(node):
                operator = bound.operator if truth else NEGATED[bound.operator]
                low, high = self._anywhere(bound.subject)
                region = intersection(
                    Bound(node, bound.subject, operator, bound.node, _rounded(bound.value)).region,
                    (Interval(_rounded(low.item()), _rounded(high.item()), True, True),),
                )
                return {shape(bound.subject): region} if region else None
            case tree.Compare(partial=False):
                subject, region = _compared(node, node.operator if truth else NEGATED[node.operator])
                return {subject: region}
            case tree.Defined():
                return self._allowed(node.body, truth)
            case tree.Not():
                return self._allowed(node.operand, not truth)
            case tree.Logic():
                parts = [self._allowed(part, truth) for part in node.parts]
                return _all_of(parts) if (node.operator == "and") == truth else _one_of(parts)
        return {("truth", shape(node)): (Interval(low=0.0) if truth else Interval(high=0.0),)}


@once_per_node
def _reads_the_dose(node: Node) -> bool:
    return measures_dose(node) or any(map(_reads_the_dose, children(node)))


def _compared(node: tree.Compare, operator: Operator) -> tuple[object, Region]:
    """For a comparison with no constant number: what it is about, and where that makes it hold."""
    left, right = node.left, node.right
    for subject, other in ((left, right), (right, left)):
        text = unaliased(other)
        if isinstance(text, tree.Literal) and constant(text) is None and operator in ("==", "!="):
            code = float(hash(dose_key(str(text.value))))
            return ("text", shape(subject)), Bound(node, subject, operator, other, code).region
    operator = operator if shape(left) < shape(right) else MIRRORED[operator]
    return frozenset({shape(left), shape(right)}), Bound(node, left, operator, right, 0.0).region


def _rounded(value: float) -> float:
    """0.1 * 3 equals 0.3 in a rule."""
    return float(f"{value:.12g}")


def _narrow(left: _Left, allowed: _Allowed) -> bool:
    """Keep in `left` only what is allowed. False if that leaves some subject no value."""
    if allowed is None:
        return False
    for subject, region in allowed.items():
        left[subject] = _coarse(intersection(left[subject], region)) if subject in left else region
        if not left[subject]:
            return False
    return True


def _all_of(parts: Iterable[_Allowed]) -> _Allowed:
    left: _Left = {}
    return left if all(_narrow(left, part) for part in parts) else None


def _one_of(parts: Iterable[_Allowed]) -> _Allowed:
    possible = [part for part in parts if part is not None]
    if not possible:
        return None
    return {
        subject: reduce(lambda a, b: _coarse(union(a, b)), (part[subject] for part in possible))
        for subject in possible[0]
        if all(subject in part for part in possible)
    }


def _coarse(region: Region) -> Region:
    """A long list of values would take quadratic time; a wider region only finds less."""
    if len(region) <= _MOST_INTERVALS:
        return region
    return (Interval(region[0].low, region[-1].high, True, True),)
