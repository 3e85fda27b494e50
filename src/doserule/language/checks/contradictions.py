"""Conditions that no dose can meet."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from functools import reduce

import numpy as np

from doserule.core.errors import Finding
from doserule.core.intervals import Interval, Region, complement, intersection, union
from doserule.core.numbers import MIRRORED, show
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
    source, anywhere, on_the_grid = program.source, Bounds(), Bounds(doses)

    def may_hold(node: Node) -> Numbers:
        return (on_the_grid if _reads_the_dose(node) else anywhere).may_be(node)

    def is_impossible(node: Node) -> bool:
        if isinstance(node, tree.Compare):
            return bound_of(node) is not None and not anywhere.may_be(node).any()
        return isinstance(node, tree.Logic | tree.Not) and _allowed(node)[0] is None

    stops = {c.condition for d in program.decisions for b in d.branches for c in b.requirements if c.stops}
    impossible = [node for node in program.nodes() if node not in stops and is_impossible(node)]
    reported, blamed = set(impossible), dict[Node, bool]()

    def has_reported_part(node: Node) -> bool:
        if node not in blamed:
            blamed[node] = any(part in reported or has_reported_part(part) for part in children(node))
        return blamed[node]

    for node in impossible:
        if not has_reported_part(node):
            message = f"`{quote(source, node.span)}` can never be true"
            yield Finding("never-true", message, source.place(node.span), _ADVICE)

    def first_unmet(clauses: Iterable[tree.Clause], left: _Left, doses_left: Numbers) -> Node | None:
        """The clause that leaves nothing. Each one narrows `left` and `doses_left`."""
        for node in (clause.condition for clause in clauses):
            doses_left *= may_hold(node)
            if not (_narrow(left, _allowed(node)[0]) and doses_left.any()):
                return node
        return None

    for decision in program.decisions:
        left: _Left = {}
        doses_left = np.ones(len(doses.labels) if doses else 1)
        unmet = [first_unmet(decision.admissible, left, doses_left)]
        if unmet[0] is None:
            for branch in decision.branches:
                clauses = (*branch.eligible, *branch.requirements)
                unmet.append(first_unmet(clauses, ChainMap({}, left), doses_left.copy()))
        for node in filter(None, unmet):
            if not (node in reported or has_reported_part(node)):
                beside = " as well as the clauses before it" if may_hold(node).any() else ""
                message = f"no dose can meet `{quote(source, node.span)}`{beside}"
                if node in stops:
                    message = f"`{quote(source, node.span)}` holds at every dose that could be selected"
                yield Finding("never-true", message, source.place(node.span), _ADVICE)


@once_per_node
def _reads_the_dose(node: Node) -> bool:
    return measures_dose(node) or any(map(_reads_the_dose, children(node)))


@once_per_node
def _allowed(node: Node) -> tuple[_Allowed, _Allowed]:
    """What is left where the node is true, and where it is false."""
    match node:
        case tree.Defined():
            return _allowed(node.body)
        case tree.Not():
            return _allowed(node.operand)[::-1]
        case tree.Logic():
            if_true, if_false = zip(*map(_allowed, node.parts), strict=True)
            if node.operator == "and":
                return _all_of(if_true), _one_of(if_false)
            return _one_of(if_true), _all_of(if_false)
        case tree.Compare(partial=False):
            subject, region = _compared(node)
        case _:
            subject, region = ("truth", shape(node)), (Interval(low=0.0),)
    return {subject: region}, {subject: complement(region)}


def _compared(node: tree.Compare) -> tuple[object, Region]:
    if bound := bound_of(node):
        # Rounded, since 0.1 * 3 equals 0.3 in a rule.
        return shape(bound.subject), bound._replace(value=float(show(bound.value))).region
    for subject, other in (children(node), children(node)[::-1]):
        text = unaliased(other)
        if isinstance(text, tree.Literal) and constant(text) is None and node.operator in ("==", "!="):
            code = float(hash(dose_key(str(text.value))))
            return ("text", shape(subject)), Bound(node, subject, node.operator, other, code).region
    left, right = shape(node.left), shape(node.right)
    operator = node.operator if left < right else MIRRORED[node.operator]
    return frozenset({left, right}), Bound(node, node.left, operator, node.right, 0.0).region


def _narrow(left: _Left, allowed: _Allowed) -> bool:
    """Keep in `left` only what is allowed. False if that leaves some subject no value."""
    for subject, region in (allowed or {}).items():
        left[subject] = _coarse(intersection(left.get(subject, region), region))
    return allowed is not None and all(left[subject] for subject in allowed)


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
