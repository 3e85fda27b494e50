"""Decisions that a tie can leave undecided."""

from collections.abc import Iterator

import numpy as np

from doserule.core.errors import Finding
from doserule.core.memo import Answers, remembered
from doserule.core.numbers import compare
from doserule.core.values import TRUE
from doserule.language import tree
from doserule.language.checks.bounds import Bounds
from doserule.language.drugs import is_a_dose
from doserule.language.queries import implied, ranked_by, varies_by_dose
from doserule.language.tree import Node, children, quote
from doserule.trial.doses import Doses


def open_ties(program: tree.Program, doses: Doses | None) -> Iterator[Finding]:
    if doses and len(doses.labels) == 1:
        return
    ties = _Ties(doses)
    for decision in program.decisions:
        unsettled = [
            branch
            for branch in decision.branches
            if not ties.settles(branch)
            and not any(
                ties.leaves_one(clause.condition) for clause in (*decision.admissible, *branch.eligible)
            )
        ]
        for branch in unsettled:
            if branch.steps[-1].selector:
                yield _finding(program, doses, decision, branch)
        if all(branch.steps[-1].selector for branch in unsettled):
            ties.single.add(decision.name)


class _Ties:
    def __init__(self, doses: Doses | None) -> None:
        self.single = {"current"}
        """The names that hold at one dose at most."""
        self._doses, self._bounds = doses, Bounds(doses)
        self._answers: Answers = {}

    @remembered
    def tells_apart(self, node: Node) -> bool:
        """Whether no two doses have the same value."""
        match node:
            case tree.Name():
                return node.name in ("dose", "level")
            case tree.Defined() | tree.Negative():
                return self.tells_apart(children(node)[0])
            case tree.Arithmetic():
                moving, fixed = children(node) if varies_by_dose(node.left) else children(node)[::-1]
                low, high = self._bounds(fixed)
                never_zero = low.min() > 0 or high.max() < 0 or (node.operator, fixed) == ("/", node.right)
                keeps_apart = not varies_by_dose(fixed) and (node.operator in "+-" or never_zero)
                return bool(keeps_apart) and self.tells_apart(moving)
            case tree.If() if self.tells_apart(node.then) and self.tells_apart(node.otherwise):
                a, b = self._bounds(node.then), self._bounds(node.otherwise)
                start, end = max(a.low.min(), b.low.min()), min(a.high.max(), b.high.max())
                # `dose` and `-dose` meet only at zero, which is one dose.
                return bool(start > end or start == end == 0) or not varies_by_dose(node.condition)
        return False

    @remembered
    def leaves_one(self, condition: Node) -> bool:
        """Whether it holds at one dose at most."""
        for part in implied([condition]):
            match part:
                case tree.Literal(value=False):
                    return True
                case tree.Name() if part.name in self.single:
                    return True
                case tree.Compare(operator="==") if not all(map(varies_by_dose, children(part))):
                    if any(map(self.tells_apart, children(part))):
                        return True
                case tree.If() if not varies_by_dose(part.condition):
                    if self.leaves_one(part.then) and self.leaves_one(part.otherwise):
                        return True
        return False

    def settles(self, branch: tree.Branch) -> bool:
        scores = [score for step in branch.steps if (score := ranked_by(step))]
        if self._doses and self._doses.drugs:
            return _settle_combinations(scores, self._doses, self._bounds)
        return any(map(self.tells_apart, scores))


def _settle_combinations(scores: list[Node], doses: Doses, bounds: Bounds) -> bool:
    """Whether the rankings that depend on the drugs alone leave no two combinations together."""
    together = ~np.eye(len(doses.labels), dtype=bool)
    for score in scores:
        low, high = bounds(score)
        if is_a_dose(score):
            together &= ~(doses.above | doses.above.T)
        elif np.array_equal(low, high):
            together &= compare(low[:, None], "==", low) == TRUE
    return not together.any()


def _finding(
    program: tree.Program, doses: Doses | None, decision: tree.Decision, branch: tree.Branch
) -> Finding:
    remedy, last = "lowest dose", branch.steps[-1]
    if doses and doses.drugs:
        remedy = ", ".join(f"lowest {drug.name}" for drug in doses.drugs)
    elif doses and doses.order == "unordered":
        remedy = "all"
    ranking = quote(program.source, last.span)
    return Finding(
        "no-tie-rule",
        f"doses can tie on `{ranking}`, which would leave `{decision.name}` undecided",
        program.source.place(last.span),
        f"end the `ties` with `, {remedy}`" if branch.steps[1:] else f"add `ties {remedy};` after it",
    )
