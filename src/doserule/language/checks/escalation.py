"""Escalation caps that the dose grid cannot climb."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.checks.bounds import Bounds, Range, just
from doserule.language.queries import extreme_over_doses, implied, is_named, unaliased, varies_by_dose
from doserule.language.tree import Node, once_per_node, quote, walk
from doserule.trial.doses import Doses


def unreachable_doses(program: tree.Program, doses: Doses | None) -> Iterator[Finding]:
    """A dose is out of reach if the step up to it is barred, although a shorter step would not be."""
    if not any(map(_is_where_the_trial_stands, program.nodes())):
        return
    amounts = doses.amounts if doses else None
    if doses is None or amounts is None:
        return
    capped = [one for one in program.decisions if any(map(_looks_where_the_trial_stands, one.expressions()))]
    real = _stepping_up(doses, np.append(amounts[0], amounts[:-1]))
    shorter = _stepping_up(doses, amounts * (1 - 1e-9))
    above_start = np.arange(len(amounts)) > (program.trial.start if program.trial else 0)
    for decision in capped:
        barred = above_start & (_may_select(decision, real) == 0)
        if barred.any():
            barred &= _may_select(decision, shorter) > 0
        if not barred.any():
            continue
        index = int(barred.argmax())
        tests = (node for node in walk(decision.expressions()) if isinstance(node, (tree.Compare, tree.At)))
        changed = [node for node in tests if _verdict(real, node, index) != _verdict(shorter, node, index)]
        cap = max(changed, key=lambda node: (varies_by_dose(node), isinstance(node, tree.Compare)))
        lower, higher = doses.named(index - 1), doses.named(index)
        message = f"`{quote(program.source, cap.span)}` does not allow the step from {lower} to {higher}"
        if others := int(barred.sum()) - 1:
            message += f", nor {others} more above it"
        ratio = f"{show(amounts[index])} / {show(amounts[index - 1])}"
        advice = f"that step is a factor of `{ratio}`: raise the cap, or add a dose between the two"
        yield Finding("unreachable-dose", message, program.source.place(cap.span), advice)


def _verdict(bounds: Bounds, condition: Node, index: int) -> list[float]:
    return [float(end[min(index, len(end) - 1)]) for end in bounds(condition)]


def _stepping_up(doses: Doses, start: Numbers) -> Bounds:
    """Each dose is untried, and the trial stands one level below it, at the amount in `start`."""

    position = {"dose": just(start), "level": just(np.arange(float(len(start))))}
    there = Bounds(doses, lambda _, node: position.get(node.name) if isinstance(node, tree.Name) else None)

    def suppose(_: Bounds, node: Node) -> Range | None:
        if is_named(node, "current", "n", "dlt", "cohorts"):
            return just(0)
        return there(tree.children(node)[0]) if _is_where_the_trial_stands(node) else None

    return Bounds(doses, suppose)


@once_per_node
def _looks_where_the_trial_stands(node: Node) -> bool:
    return _is_where_the_trial_stands(node) or any(map(_looks_where_the_trial_stands, tree.children(node)))


def _is_where_the_trial_stands(node: Node) -> bool:
    if isinstance(node, tree.At):
        return is_named(unaliased(node.condition), "current")
    if not (isinstance(node, tree.Call) and extreme_over_doses(node) == "highest" and node.where):
        return False
    tests = [side for part in implied([node.where]) for side in (part, *tree.children(part))]
    return any(is_named(side, "n", "cohorts", "current") for side in tests)


def _may_select(decision: tree.Decision, bounds: Bounds) -> Numbers:
    def may_meet(*clauses: tree.Clause) -> Numbers:
        return reduce(np.minimum, (bounds.may_be(clause.condition) for clause in clauses), np.ones(1))

    by_some_branch = reduce(np.maximum, (may_meet(*b.eligible, *b.requirements) for b in decision.branches))
    return may_meet(*decision.admissible) * by_some_branch
