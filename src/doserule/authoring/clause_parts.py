"""The parts of a decision's clauses that count patients, or that limit the step from an earlier dose."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.values import FALSE, TRUE, Flags
from doserule.engine.evaluator import Evaluator
from doserule.language import tree
from doserule.language.queries import conjuncts, constant, implied, varies_by_dose
from doserule.language.reads import columns_read
from doserule.language.safety import Subject, lower_limits, upper_limits
from doserule.language.tree import Node, outside_posterior, walk
from doserule.trial.doses import Doses

DLT_COUNTS = frozenset({"dlt", "last_dlt"})
PATIENT_COUNTS = frozenset({"n", "cohorts", "streak"})


class Cap(NamedTuple):
    comparison: tree.Compare
    allows: bool
    """Its value at a dose that it lets through: false, under a `not`."""

    def lets_through(self, evaluate: Evaluator) -> Flags:
        return np.asarray(evaluate(self.comparison) == (TRUE if self.allows else FALSE))

    def limits_drugs(self, doses: Doses) -> Flags:
        """For each drug, whether the cap is about it."""
        subjects = {*upper_limits([self.comparison]), *lower_limits(self.comparison)}
        named = [Subject("dose", drug.name) in subjects for drug in doses.drugs]
        return np.array(named) if any(named) else np.ones(doses.levels.shape[1], bool)


def conditions_of(decision: tree.Decision) -> Iterator[Node]:
    """Those that a selected dose has met. A `stop when` limits no dose."""
    yield from (clause.condition for clause in decision.admissible)
    for branch in decision.branches:
        yield from (
            clause.condition for clause in (*branch.eligible, *branch.requirements) if not clause.stops
        )


def limits_of(decision: tree.Decision) -> list[Node]:
    """Its conditions, split at each `and`, so that it does not matter how they are put into clauses."""
    parts = implied(conditions_of(decision))
    return [part for part in parts if not isinstance(part, tree.Defined) and conjuncts(part) == [part]]


def stops_of(decision: tree.Decision) -> list[Node]:
    """The conditions of its `stop when` clauses, as they were written."""
    return [tree.children(clause.condition)[0] for clause in requirements_of(decision) if clause.stops]


def requirements_of(decision: tree.Decision) -> list[tree.Clause]:
    return [clause for branch in decision.branches for clause in branch.requirements]


def caps_in(conditions: list[Node], from_below: bool = False) -> Iterator[Cap]:
    """The upper limits on the dose, or else the lower ones."""
    waiting, seen = [(condition, True) for condition in reversed(conditions)], set()
    while waiting:
        node, allows = item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        match node:
            case tree.Defined() | tree.Logic():
                waiting += [(part, allows) for part in reversed(tree.children(node))]
            case tree.Not():
                waiting.append((node.operand, not allows))
            case tree.If():
                waiting += [(node.otherwise, allows), (node.then, allows)]
            case tree.Compare():
                limits = upper_limits([node]) if allows != from_below else lower_limits(node)
                if any(subject.kind == "dose" and not limit.exact for subject, limit in limits.items()):
                    yield Cap(node, allows)


def step_limits(conditions: list[Node], from_below: bool = False) -> list[Cap]:
    """The limits that start from the current dose, or from the highest that meets a condition."""

    def is_anchor(node: Node) -> bool:
        if isinstance(node, tree.Call):
            return node.function.extreme == "highest" and bool(node.where and names_in(node.where))
        return isinstance(node, tree.Name) and node.name == "current"

    return [cap for cap in caps_in(conditions, from_below) if any(map(is_anchor, parts_of([cap.comparison])))]


def parts_of(nodes: Iterable[Node]) -> Iterator[Node]:
    return walk(nodes, outside_posterior)


def names_in(node: Node) -> set[str]:
    """The columns of the evidence that it reads."""
    return set(columns_read([node]))


def reads_posterior(node: Node) -> bool:
    return any(isinstance(part, tree.Posterior) for part in parts_of([node]))


def reads_a_set(node: Node) -> bool:
    """Such as `eligible`, which has its value only while its decision is under way."""
    return any(isinstance(part, tree.Name) and part.kind == "set" for part in parts_of([node]))


def at_the_candidate(node: Node) -> Iterator[Node]:
    """The parts that are read at the candidate dose, and not at another or over all."""
    return walk(
        [node], lambda part: varies_by_dose(part) and outside_posterior(part) and not spans_doses(part)
    )


def spans_doses(node: Node) -> bool:
    return isinstance(node, tree.Call) and not node.function.arithmetic


def numbers_in(node: tree.Compare) -> list[float]:
    """The constants that its two sides are worked out from, without those of inner conditions."""
    parts = walk(tree.children(node), lambda part: not isinstance(part, tree.Compare | tree.Posterior))
    return [number for number in map(constant, parts) if number is not None]
