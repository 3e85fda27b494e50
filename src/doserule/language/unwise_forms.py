"""The pass that refuses forms which have a meaning, but seldom the one that their author had in mind.

The replay of a trace skips it, so that a trace outlives the compiler's opinions.
"""

import re
from collections.abc import Collection, Iterator

from doserule.core.errors import Problem
from doserule.core.intervals import UNIT, Region, complement, intersection, union
from doserule.core.numbers import show
from doserule.language import tree
from doserule.language.open_caps import open_caps
from doserule.language.pitfalls import pitfall
from doserule.language.queries import constant, draws_in, is_named, is_toxicity, quantity_of, unaliased
from doserule.language.safety import fallback_problems
from doserule.language.tree import Node, children, once_per_node, walk

_OF_EFFICACY = r"(.+_|p)?(eff|efficacy|resp|responses?|responders?|orr|dcr|cbr|benefit|activity)\d*(_.+)?"


def unwise_expressions(program: tree.Program, in_parentheses: Collection[Node]) -> Iterator[Problem]:
    nodes = program.nodes()
    for node in nodes:
        if problem := pitfall(program.source, node, in_parentheses):
            yield problem
    yield from open_caps(program.source, nodes)
    yield from _overdose_as_a_band(program)
    yield from _efficacy_from_dlts(program)
    if any(is_named(node, "dlt") for node in nodes):
        yield from _dlts_of_which_dose(program)


def unwise_fallbacks(program: tree.Program) -> Iterator[Problem]:
    for decision in program.decisions:
        if len(decision.branches) == 1:
            continue
        if not decision.admissible:
            message = "a decision with a fallback needs an `admissible` clause"
            advice = "a fallback drops the `eligible` clauses: move safety limits to `admissible`"
            yield program.source.problem(decision.branches[1].span, message, advice)
        elif all(branch.steps for branch in decision.branches):
            yield from fallback_problems(program.source, decision)


def _efficacy_from_dlts(program: tree.Program) -> Iterator[Problem]:
    """`events` is `dlt` unless it is set, and the dose with the most of those would be taken as the best."""
    for name, model in program.models.items():
        is_fitted_by_default = model.settings.can_fit and not model.states_events
        if name != "tox" and is_fitted_by_default and re.fullmatch(_OF_EFFICACY, name):
            yield program.source.problem(
                model.span,
                f"`{name}` names efficacy, but this model is fitted to the DLTs",
                "say which column it counts, as in `events = response`",
            )


def _overdose_as_a_band(program: tree.Program) -> Iterator[Problem]:
    overdose = program.definitions.get("overdose")
    region = _counted_range(overdose) if overdose else None
    if not (overdose and region) or region[-1].high >= 1:
        return
    low, high = region[0].low, region[-1].high
    yield program.source.problem(
        overdose.body.span,
        f"this `overdose` leaves out DLT probabilities above {show(high)}, so a very toxic dose would pass",
        f"write `P(tox >= {show(low or high)})`; a band can stand beside it under another name",
    )


@once_per_node
def _counted_range(node: Node) -> Region | None:
    """The DLT probabilities whose chance a number is, if it only adds up such chances or takes one from 1."""
    match node:
        case tree.Defined():
            return _counted_range(node.body)
        case tree.Posterior(statistic="p") if any(map(is_toxicity, draws_in(node))):
            quantity = quantity_of(node)
            return quantity.region if quantity else None
        case tree.Arithmetic(operator="+"):
            first, second = _counted_range(node.left), _counted_range(node.right)
            return None if first is None or second is None else union(first, second)
        case tree.Arithmetic(operator="-"):
            whole = (UNIT,) if constant(node.left) == 1 else _counted_range(node.left)
            part = _counted_range(node.right)
            return None if whole is None or part is None else intersection(whole, complement(part))
    return None


def _dlts_of_which_dose(program: tree.Program) -> Iterator[Problem]:
    """Beside `at current`, a bare `dlt` reads as the current dose's, and is the untried candidate's 0."""
    branches = (branch for decision in program.decisions for branch in decision.branches)
    stops = {clause.condition for branch in branches for clause in branch.requirements if clause.stops}
    # The `not` that makes a stop a requirement is not the author's.
    clauses = [children(node)[0] if node in stops else node for node in program.clause_expressions()]
    named = [node.body for node in walk(clauses, _stays_at_the_candidate) if isinstance(node, tree.Defined)]
    for whole in dict.fromkeys([*clauses, *named]):
        if not _looks_at_current(whole):
            continue
        bare = list(walk([whole], _is_written_bare))
        if any(is_named(node, "n") for node in bare):
            continue
        for node in walk(filter(_is_a_choice, bare), _is_written_bare):
            if is_named(node, "dlt"):
                yield program.source.problem(
                    node.span,
                    "this `dlt` counts the candidate dose's DLTs, and an untried dose has none",
                    "for the current dose's, write `dlt at current`; "
                    "for the candidate's own, give it a name with `define`",
                )


def _stays_at_the_candidate(node: Node) -> bool:
    """Whether the names in a node's parts have their values at the dose for which it is worked out."""
    reads_other_doses = isinstance(node, tree.At) or (
        isinstance(node, tree.Call) and node.function.takes_where
    )
    return not (reads_other_doses or isinstance(node, tree.Posterior))


def _is_written_bare(node: Node) -> bool:
    return _stays_at_the_candidate(node) and not isinstance(node, tree.Defined)


def _is_a_choice(node: Node) -> bool:
    """An `if` or an `or`, which `not (a and b)` also is."""
    if isinstance(node, tree.Not) and isinstance(node.operand, tree.Logic):
        return not node.operand.chained
    return isinstance(node, tree.If) or (isinstance(node, tree.Logic) and node.operator == "or")


@once_per_node
def _looks_at_current(node: Node) -> bool:
    if isinstance(node, tree.At) and is_named(unaliased(node.condition), "current"):
        return True
    return any(map(_looks_at_current, children(node)))
