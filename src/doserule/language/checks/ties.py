"""Decisions that a tie can leave undecided."""

from collections.abc import Iterator
from functools import cache

from doserule.core.errors import Finding
from doserule.language import tree
from doserule.language.checks.bounds import Bounds
from doserule.language.queries import implied, ranked_by, varies_by_dose
from doserule.language.tree import Node, children, quote
from doserule.trial.doses import Doses


def open_ties(program: tree.Program, doses: Doses | None) -> Iterator[Finding]:
    if doses and len(doses.labels) == 1:
        return
    bounds, single = Bounds(doses), {"current"}

    @cache
    def tells_apart(node: Node) -> bool:
        """Whether no two doses have the same value."""
        match node:
            case tree.Name():
                return node.name in ("dose", "level")
            case tree.Defined() | tree.Negative():
                return tells_apart(children(node)[0])
            case tree.Arithmetic():
                moving, fixed = children(node)[:: 1 if varies_by_dose(node.left) else -1]
                low, high = bounds(fixed)
                never_zero = low.min() > 0 or high.max() < 0 or (node.operator, fixed) == ("/", node.right)
                keeps_apart = not varies_by_dose(fixed) and (node.operator in "+-" or never_zero)
                return bool(keeps_apart) and tells_apart(moving)
            case tree.If() if tells_apart(node.then) and tells_apart(node.otherwise):
                a, b = bounds(node.then), bounds(node.otherwise)
                start, end = max(a.low.min(), b.low.min()), min(a.high.max(), b.high.max())
                # `dose` and `-dose` meet only at zero, which is one dose.
                return bool(start > end or start == end == 0) or not varies_by_dose(node.condition)
        return False

    @cache
    def leaves_one(condition: Node) -> bool:
        """Whether it holds at one dose at most."""
        for part in implied([condition]):
            match part:
                case tree.Literal(value=False):
                    return True
                case tree.Name() if part.name in single:
                    return True
                case tree.Compare(operator="==") if not all(map(varies_by_dose, children(part))):
                    if any(map(tells_apart, children(part))):
                        return True
                case tree.If() if not varies_by_dose(part.condition):
                    if leaves_one(part.then) and leaves_one(part.otherwise):
                        return True
        return False

    def settles(step: tree.Step) -> bool:
        score = ranked_by(step)
        return score is not None and tells_apart(score)

    for decision in program.decisions:
        gives_sets = False
        admits_one = any(leaves_one(clause.condition) for clause in decision.admissible)
        for branch in () if admits_one else decision.branches:
            last = branch.steps[-1]
            if any(map(settles, branch.steps)) or any(leaves_one(c.condition) for c in branch.eligible):
                continue
            if last.selector is None:
                gives_sets = True
                continue
            ranking = quote(program.source, last.span)
            remedy = "all" if doses and doses.order == "unordered" else "lowest dose"
            yield Finding(
                "no-tie-rule",
                f"doses can tie on `{ranking}`, which would leave `{decision.name}` undecided",
                program.source.place(last.span),
                f"end the `ties` with `, {remedy}`" if branch.steps[1:] else f"add `ties {remedy};` after it",
            )
        if not gives_sets:
            single.add(decision.name)
