"""Tipping points: how far each threshold can move before a decision changes.

A verdict changes only where its threshold passes one of the compared values. So the rule is run with
the threshold on each of those, and between each two, and the ranges are exact.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from doserule.core.values import Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, Outcomes, decide_batch
from doserule.language import tree
from doserule.language.expressions import BUILT_IN_COLUMNS
from doserule.language.queries import is_named, is_probability
from doserule.language.reads import depended_on
from doserule.language.tree import children, once_per_node, quote
from doserule.records.decision import Edge, TippingPoint
from doserule.rule.outcome_records import outcome_record
from doserule.rule.thresholds import Threshold, thresholds_in

_CELLS_TOGETHER = 20_000
"""Thresholds share one batch up to this size. Past it, each is faster alone, with the others fixed."""


class _Sweep(NamedTuple):
    bound: Threshold
    probes: list[float]
    """Ascending. Compared values stand at the odd positions, with one value from each gap between them."""
    own: int
    """The position of the rule's own value."""


def tipping_points(
    program: tree.Program, columns: Mapping[str, Values], nominal: Evaluator, decided: Mapping[str, Decided]
) -> dict[str, list[TippingPoint]]:
    own = {decision.name: thresholds_in(decision.expressions()) for decision in program.decisions}
    bounds = list({bound.comparison: bound for some in own.values() for bound in some}.values())
    behind = {decision.name: depended_on(program, decision) for decision in program.decisions}
    relevant = {
        name: {bound.node for used in some for bound in own[used.name]} for name, some in behind.items()
    }
    points: dict[str, list[TippingPoint]] = {name: [] for name in relevant}
    plain = [bound for bound in bounds if all(map(_is_fixed, children(bound.comparison)))]
    for group in _groups(bounds, nominal):
        ends = list(accumulate((len(sweep.probes) for sweep in group), initial=0))
        parts = [slice(*pair) for pair in pairwise(ends)]
        replaced = {sweep.bound.node: np.full((1, ends[-1]), sweep.bound.value) for sweep in group}
        for sweep, part in zip(group, parts, strict=True):
            replaced[sweep.bound.node][0, part] = sweep.probes
        unmoved = (bound.comparison for bound in plain if bound.node not in replaced)
        replaced |= {node: nominal.values[node] for node in unmoved if node in nominal.values}
        moved = {sweep.bound.node for sweep in group}
        affected = [decision for decision in program.decisions if moved & relevant[decision.name]]
        needed = {used.name for decision in affected for used in behind[decision.name]}
        running = program._replace(decisions=tuple(one for one in program.decisions if one.name in needed))
        outcomes = decide_batch(running, nominal.doses, columns, replaced)
        for decision in affected:
            found = outcomes[decision.name]
            changed = found.differs_from(decided[decision.name].outcomes).tolist()
            points[decision.name] += [
                _point(decision, nominal, sweep, found.of(part), changed[part])
                for sweep, part in zip(group, parts, strict=True)
                if sweep.bound.node in relevant[decision.name]
            ]
    return points


@once_per_node
def _is_fixed(node: tree.Node) -> bool:
    """No threshold can change this value, so a comparison of it keeps the verdicts of the run."""
    if isinstance(node, (tree.Name, tree.Posterior)):
        return isinstance(node, tree.Posterior) or node.kind == "column"
    return not isinstance(node, tree.Compare) and all(map(_is_fixed, children(node)))


def _groups(every: list[Threshold], nominal: Evaluator) -> Iterator[list[_Sweep]]:
    """A comparison that the run never reached cannot have tipped it, and is left out."""
    bounds: dict[tree.Node, list[Threshold]] = {}
    for bound in every:
        if bound.comparison in nominal.values:
            bounds.setdefault(bound.node, []).append(bound)
    group: list[_Sweep] = []
    cells = 0
    for sharing in bounds.values():
        if cells > _CELLS_TOGETHER:
            yield group
            group, cells = [], 0
        group.append(_sweep(sharing, nominal))
        cells += len(group[-1].probes) * len(nominal.doses.labels)
    if group:
        yield group


def _sweep(bounds: list[Threshold], nominal: Evaluator) -> _Sweep:
    bound = bounds[0]
    compared = {
        value
        for one in bounds
        for value in one.turning_values(nominal).ravel().tolist()
        if abs(value) < 1e300
    }
    values = sorted({bound.value, *compared} if abs(bound.value) < 1e300 else compared) or [0.0]
    below, above = values[0] - 1 - abs(values[0]), values[-1] + 1 + abs(values[-1])
    if bound.base is not None:
        below = min(0.0, values[0])
    elif is_probability(bound.subject):
        below, above = min(0.0, values[0]), max(1.0, values[-1])
    elif is_named(bound.subject, *BUILT_IN_COLUMNS):
        below = min(0.0, values[0])
    gaps = [below, *((low + high) / 2 for low, high in pairwise(values))]
    probes = [*(probe for pair in zip(gaps, values, strict=True) for probe in pair), above]
    return _Sweep(bound, probes, 2 * min(bisect_left(values, bound.value), len(values) - 1) + 1)


def _point(
    decision: tree.Decision, nominal: Evaluator, sweep: _Sweep, found: Outcomes, changed: list[bool]
) -> TippingPoint:
    def edge(step: int) -> Edge | None:
        positions = range(sweep.own + step, len(changed) if step > 0 else -1, step)
        first = next((position for position in positions if changed[position]), None)
        if first is None:
            return None
        in_gap = first % 2 == 0
        beyond = outcome_record(decision, nominal.doses.labels, found, first)
        return Edge(value=sweep.probes[first - step if in_gap else first], included=in_gap, beyond=beyond)

    span = sweep.bound.comparison.span
    place = nominal.source.place(span)
    return TippingPoint(
        text=quote(nominal.source, span),
        line=place.line or 1,
        column=place.column or 1,
        value=sweep.bound.value,
        low=edge(-1),
        high=edge(1),
    )
