"""Which upper limits a condition puts on dose and on toxicity."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from doserule.core.errors import Problem
from doserule.core.numbers import NEGATED
from doserule.core.plugin_kinds import Trend
from doserule.core.source import Source
from doserule.language import tree
from doserule.language.drugs import drug_of
from doserule.language.queries import (
    constant,
    is_named,
    is_toxicity,
    quantity_of,
    truth_tested,
    varies_by_dose,
)
from doserule.language.tree import Node, once_per_node, quote, walk


class Subject(NamedTuple):
    """Something that a safe dose has little of. `dose` and `level` are one subject, as a drug's are."""

    kind: Literal["dose", "overdose", "toxicity"]
    detail: str | float = ""


class Limit(NamedTuple):
    comparison: tree.Compare
    firm: bool
    """Every dose that meets the condition meets this limit: no `or` gets round it."""
    exact: bool
    """Set by `==`."""


Limits = Mapping[Subject, Limit]
_Trends = frozenset[tuple[Subject, bool]]
_DLTS = Subject("toxicity", "dlt")
_NAMED = {
    "dose": Subject("dose"),
    "level": Subject("dose"),
    "overdose": Subject("overdose"),
    "dlt": _DLTS,
}


def upper_limits(conditions: Iterable[Node]) -> Limits:
    """The limits that the `and` of these conditions sets."""
    return _all_of([_limits(condition)[0] for condition in conditions])


def lower_limits(condition: Node) -> Limits:
    """The subjects of which a dose has much, if it meets this condition."""
    return _limits(condition)[1]


def fallback_problems(source: Source, decision: tree.Decision) -> Iterator[Problem]:
    """Safety limits that a fallback would drop along with the `eligible` clauses before it."""
    admissible = upper_limits(clause.condition for clause in decision.admissible)
    earlier: dict[Subject, Limit] = {}
    for branch in decision.branches:
        own = upper_limits(clause.condition for clause in branch.eligible)
        kept = _all_of([admissible, own])
        controlled = any(s.kind == "overdose" and _limits_overdose_by_name(one) for s, one in kept.items())
        for subject, limit in list(earlier.items()):
            if controlled and subject.kind == "overdose" and _asks_for_underdosing(limit):
                continue
            stand_in = kept.get(subject)
            if stand_in is None and subject.kind == "dose":
                stand_in = kept.get(Subject("dose"))  # a cap on the combination caps each drug
            if stand_in is None or (limit.firm and not stand_in.firm):
                del earlier[subject]
                text = quote(source, limit.comparison.span)
                yield source.problem(
                    limit.comparison.span,
                    f"the fallback on line {source.line(branch.steps[0].span)} would lose this safety limit",
                    f"a fallback drops the `eligible` clauses before it: move `{text}` to `admissible`",
                )
        safety = {s: limit for s, limit in own.items() if _is_for_safety(s, limit)}
        earlier = dict(_all_of([earlier, safety]))


def _is_for_safety(subject: Subject, limit: Limit) -> bool:
    """An `==` picks out a case, except that `dlt == 0` is `dlt < 1`. A limit on an estimate is a goal."""
    if subject == _DLTS:
        return not limit.exact or 0 in map(constant, tree.children(limit.comparison))
    return subject.kind != "toxicity" and not limit.exact


def _limits_overdose_by_name(limit: Limit) -> bool:
    return limit.firm and any(is_named(node, "overdose") for node in walk([limit.comparison]))


def _asks_for_underdosing(limit: Limit) -> bool:
    """`P(tox < 0.16) > 0.9` may be a reason to escalate. Beside a limit on `overdose`, it is just that."""
    regions = [quantity.region for node in walk([limit.comparison]) if (quantity := quantity_of(node))]
    return bool(regions) and all(region and region[-1].high < 1 for region in regions)


@once_per_node
def _limits(node: Node) -> tuple[Limits, Limits]:
    """The limits that hold where the node is true, and those that hold where it is false."""
    match node:
        case tree.Defined():
            return _limits(node.body)
        case tree.Not():
            return _limits(node.operand)[::-1]
        case tree.Compare() if tested := truth_tested(node):
            return _limits(tested[0]) if tested[1] else _limits(tested[0])[::-1]
        case tree.Compare():
            return _compared(node, node.operator), _compared(node, NEGATED[node.operator])
        case tree.Logic():
            if_true, if_false = zip(*map(_limits, node.parts), strict=True)
            if node.operator == "and":
                return _all_of(if_true), _one_of(if_false)
            return _one_of(if_true), _all_of(if_false)
        case tree.If():
            return _chosen(node, True), _chosen(node, False)
        case tree.Call() if node.function.closes_upwards and not node.where:
            return {}, _limits(node.arguments[0])[1]
    return {}, {}


def _chosen(node: tree.If, truth: bool) -> Limits:
    """Where one arm can never give this value, the condition itself must have led to the other."""
    arms = (node.then, node.otherwise)
    for index, (arm, other) in enumerate((arms, arms[::-1])):
        if isinstance(other, tree.Literal) and other.value != truth:
            return _all_of([_limits(node.condition)[index], _limits(arm)[not truth]])
    return _one_of(tuple(_limits(arm)[not truth] for arm in arms))


def _compared(node: tree.Compare, operator: str) -> Limits:
    if operator == "!=":
        return {}
    trends = _trends(node.left) | _reversed(_trends(node.right))
    exact = operator == "=="
    return {s: Limit(node, True, exact) for s, rises in trends if exact or rises == ("<" in operator)}


def _all_of(parts: Iterable[Limits]) -> Limits:
    joined: dict[Subject, Limit] = {}
    for part in parts:
        for subject, limit in part.items():
            joined[subject] = max(
                joined.get(subject, limit), limit, key=lambda one: (one.firm, not one.exact)
            )
    return joined


def _one_of(parts: tuple[Limits, ...]) -> Limits:
    return {
        subject: limit._replace(firm=all(subject in part and part[subject].firm for part in parts))
        for subject, limit in _all_of(parts).items()
    }


@once_per_node
def _trends(node: Node) -> _Trends:
    """The subjects that a number moves with, each with whether it rises as the subject does."""
    if not varies_by_dose(node):
        return frozenset()
    match node:
        case tree.Name(kind="column") if node.name in _NAMED:
            return frozenset({(_NAMED[node.name], True)})
        case tree.Name(kind="drug"):
            return frozenset({(Subject("dose", drug_of(node)), True)})
        case tree.Defined():
            inner = _trends(node.body)
            if node.name == "overdose" and not any(subject.kind == "overdose" for subject, _ in inner):
                return frozenset({(_NAMED["overdose"], True)})
            return inner
        case tree.Posterior():
            return _posterior_trends(node)
        case tree.Negative():
            return _reversed(_trends(node.operand))
        case tree.Arithmetic(operator="-" | "/") if varies_by_dose(node.left) and not _trends(node.left):
            return frozenset()  # a score, such as `efficacy - overdose`, limits neither of its parts
        case tree.Arithmetic():
            right = _trends(node.right)
            both = _trends(node.left) | (_reversed(right) if node.operator in "-/" else right)
            negated = node.operator in "*/" and any((constant(n) or 0) < 0 for n in (node.left, node.right))
            return _reversed(both) if negated else both
        case tree.If():
            return _trends(node.then) | _trends(node.otherwise)
        case tree.Call() if node.function.picks:
            return frozenset().union(*map(_trends, node.arguments))
        case tree.Call():
            return frozenset().union(
                *(_through(node.function.trend(i), _trends(part)) for i, part in enumerate(node.arguments))
            )
    return frozenset()


def _posterior_trends(node: tree.Posterior) -> _Trends:
    if node.statistic not in ("p", "sd") and is_toxicity(node.argument):
        return frozenset({(Subject("toxicity", node.column), True)})
    quantity = quantity_of(node)
    if quantity and len(quantity.region) == 1 and any(map(is_toxicity, walk([node]))):
        low, high = quantity.region[0][:2]
        if (low == 0) != (high == 1):
            return frozenset({(Subject("overdose", low or high), high == 1)})
    return frozenset()


def _through(trend: Trend | None, trends: _Trends) -> _Trends:
    """An argument's trends, as those of the function's result."""
    along = trends if trend in ("rises", "size") else frozenset()
    return along | _reversed(trends) if trend in ("falls", "size") else along


def _reversed(trends: _Trends) -> _Trends:
    return frozenset((subject, not rises) for subject, rises in trends)
