"""Expressions that read as a protocol's sentence and say something else. `run` does not look for these."""

from collections.abc import Iterator, Sequence

import numpy as np

from doserule.authoring.clause_parts import (
    limits_of,
    names_in,
    parts_of,
)
from doserule.authoring.miscounts import Misreading, miscounts
from doserule.core.errors import Finding
from doserule.core.intervals import intersection
from doserule.language import tree
from doserule.language.queries import (
    Bound,
    bound_of,
    constant,
    is_named,
    is_probability,
    is_toxicity,
    quantity_of,
    ranked_by,
    shape,
    thresholds,
    unaliased,
    variable_of,
)
from doserule.language.safety import upper_limits
from doserule.language.tree import Node, children, quote


def misreadings(program: tree.Program) -> list[Finding]:
    source, searches = program.source, (miscounts, _absent_doses, _rankings, _understated_risks, _repeats)
    found = dict.fromkeys(one for search in searches for one in search(program))
    return [
        Finding(code, f"`{quote(source, node.span)}` {says}", source.place(node.span), advice)
        for code, node, says, advice in found
    ]


def _absent_doses(program: tree.Program) -> Iterator[Misreading]:
    doses = program.doses
    if doses is None or doses.amounts is None or program.allows_between:
        return
    for bound in thresholds(program.clause_expressions()):
        if bound.operator not in ("==", "!="):
            continue
        for name, values in (("dose", doses.amounts), ("level", doses.levels)):
            if _is_one_value_of(bound.subject, name) and not np.isclose(values, bound.value).any():
                advice = f"the lowest dose is `level == 1`, or `dose == {doses.labels[0]}`"
                yield Misreading("not-a-dose", bound.comparison, "names none of the doses", advice)


def _is_one_value_of(node: Node, name: str) -> bool:
    """The column at some dose, as in `dose`, `dose at current` or `max(dose where n > 0)`."""
    node = unaliased(node)
    if isinstance(node, tree.At):
        return _is_one_value_of(node.subject, name)
    if isinstance(node, tree.Call) and node.function.picks:
        return all(_is_one_value_of(argument, name) for argument in node.arguments)
    return is_named(node, name)


def _rankings(program: tree.Program) -> Iterator[Misreading]:
    branches = (branch for decision in program.decisions for branch in decision.branches)
    for step in (step for branch in branches for step in branch.steps):
        ranked = ranked_by(step)
        if ranked is None or step.selector is None:
            continue
        body, advice = unaliased(ranked), "for the dose nearest to a target, write `lowest abs(… - …)`"
        if _is_gap_to_a_target(body):
            says = "ranks the doses as it would with any other target"
            yield Misreading("ranking-misses-target", ranked, says, advice)
        elif step.selector.extreme == "highest" and _is_distance_to_a_target(body):
            says = "is highest at the dose that is farthest from the target"
            yield Misreading("ranking-misses-target", ranked, says, advice)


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


def _understated_risks(program: tree.Program) -> Iterator[Misreading]:
    overdose = program.definitions.get("overdose")
    body = unaliased(overdose) if overdose else None
    if isinstance(body, tree.Call) and _picks_among_bands(body):
        says = "takes one band of the DLT probability, where the chance of an overdose is their sum"
        yield Misreading("limit-understates-risk", body, says, "add them with `+`")
    for decision in program.decisions:
        bounds = list(filter(None, map(bound_of, limits_of(decision))))
        if any(map(_controls_overdose, bounds)):
            continue
        for bound in bounds:
            share = _limited_quantile(bound)
            if share is not None and share < 0.5:
                says = "limits a lower quantile, so it can pass a dose that is probably above the limit"
                advice = (
                    "that suits a rule that only closes clearly toxic doses, as a CRM's safety rule does\n"
                    f"for overdose control, the upper bound is `quantile(…, {1 - share:g})`"
                )
                yield Misreading("limit-understates-risk", bound.comparison, says, advice)


def _limited_quantile(bound: Bound) -> float | None:
    """Which quantile of the DLT probability has this upper limit, if any does."""
    figure = unaliased(bound.subject)
    if not (isinstance(figure, tree.Posterior) and figure.statistic == "quantile"):
        return None
    return figure.share if "<" in bound.operator and is_toxicity(figure.argument) else None


def _controls_overdose(bound: Bound) -> bool:
    """Whether it rules out a dose that is more likely than not to be too toxic."""
    if any(subject.kind == "overdose" for subject in upper_limits([bound.comparison])):
        allowed = bound.value if "<" in bound.operator else 1 - bound.value
        return is_probability(bound.subject) and allowed <= 0.5
    return (_limited_quantile(bound) or 0) >= 0.5


def _picks_among_bands(call: tree.Call) -> bool:
    """`greatest(excessive, unacceptable)`: the chances of ranges of one variable that do not overlap."""
    bands = list(map(unaliased, call.arguments))
    regions = [quantity.region for quantity in map(quantity_of, bands) if quantity and quantity.region]
    if not call.function.picks or len(regions) < 2 or len(set(map(variable_of, bands))) > 1:
        return False
    return all(part.low == part.high for part in intersection(*regions[:2]))


def _repeats(program: tree.Program) -> Iterator[Misreading]:
    nodes = parts_of(program.clause_expressions())
    groups: list[Sequence[Node]] = [node.parts for node in nodes if isinstance(node, tree.Logic)]
    for decision in program.decisions:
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
                says = f"repeats the condition on line {program.source.line(earlier.span)}"
                advice = "if it was copied, change what was meant to differ; otherwise remove it"
                yield Misreading("repeated-condition", node, says, advice)
