"""Why a value is unknown: followed down the recorded tree to where it began."""

import numpy as np

from doserule.core.values import FALSE, TRUE, UNKNOWN, Flags, Values, flagged, is_unknown
from doserule.core.words import listed
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided
from doserule.language import tree
from doserule.language.tree import Node, children, quote, walk


class Unknowns:
    def __init__(self, evaluate: Evaluator) -> None:
        self._evaluate = evaluate

    def origin(self, node: Node, dose: int) -> str:
        """Why `node` is unknown at a dose, as a clause of a sentence."""
        while inner := self._inherited(node, dose):
            node, dose = inner
        text, named = quote(self._evaluate.source, node.span), self._evaluate.doses.named(dose)
        match node:
            case tree.Name(kind="decision"):
                return f"the decision `{node.name}` is undecided"
            case tree.Arithmetic():
                by_zero = node.operator == "/" and self._values(node.right)[dose] == 0
                return f"`{text}` {'divides by zero' if by_zero else 'is too large'} at {named}"
            case tree.At():
                found = int((self._values(node.condition) == TRUE).sum())
                condition = quote(self._evaluate.source, node.condition.span)
                how_many = f"{found} doses" if found else "no dose"
                guard = self._guard(node.condition)
                return f"`{text}` needs one dose, and `{condition}` holds at {how_many}{guard}"
            case tree.Call() if node.where and not (self._values(node.where) == TRUE).any():
                return f"`{text}` covers no dose{self._guard(node.where)}"
        return f"`{text}` is unknown at {named}"

    def _values(self, node: Node) -> Values:
        return self._evaluate.per_dose(node)

    def _inherited(self, node: Node, dose: int) -> tuple[Node, int] | None:
        """The part, and the dose, from which `node` has its unknown value."""
        here = np.arange(len(self._evaluate.doses.labels)) == dose
        everywhere = np.ones_like(here)
        suspects: list[tuple[Node, Flags]] = [(part, here) for part in children(node)]
        match node:
            case tree.Posterior():
                return None
            case tree.Defined() if (
                isinstance(node.body, tree.Posterior) or node.body not in self._evaluate.values
            ):
                return None
            case tree.If():
                arm = node.then if self._values(node.condition)[dose] == TRUE else node.otherwise
                suspects = [(node.condition, here), (arm, here)]
            case tree.At():
                holds = self._values(node.condition) == TRUE
                suspects = [(node.condition, everywhere), (node.subject, holds & (holds.sum() == 1))]
            case tree.Call() if node.function.takes_where:
                counted = self._values(node.where) != FALSE if node.where else everywhere
                suspects = [(argument, counted) for argument in node.arguments]
                suspects += [(node.where, everywhere)] if node.where else []
        for part, doses in suspects:
            if (unknown := is_unknown(self._values(part)) & doses).any():
                return part, int(unknown.argmax())
        return None

    def _guard(self, condition: Node) -> str:
        for part in walk([condition], lambda node: node in self._evaluate.values):
            if (
                isinstance(part, tree.Name)
                and part.kind == "decision"
                and self._evaluate.sets[part.name].max() < UNKNOWN
            ):
                return f", since `{part.name}` gave no dose; guard it with `any({part.name}) and …`"
        return ""


def undecided_cause(decision: tree.Decision, decided: Decided, evaluate: Evaluator) -> str:
    """Why a decision is undecided, from an evaluator that recorded it for one table."""
    named, last = evaluate.doses.named, decided.branches[-1]
    if not last.steps:
        clauses = (*decision.admissible, *last.branch.eligible)
        nodes, doses = [clause.condition for clause in clauses], last.eligible == UNKNOWN
        question = "whether {} is eligible"
    elif last.requirements:
        nodes, doses = [last.requirements[-1][0].condition], last.steps[-1].kept
        question = "whether {} meets the `require`"
    elif not last.steps[-1].kept.any():
        nodes, doses = list(last.steps[-1].step.arguments), last.steps[-1].candidates
        question = "how {} ranks"
    else:
        tied = listed([named(dose) for dose in flagged(last.steps[-1].kept)])
        text = quote(evaluate.source, last.steps[-1].step.span)
        return f"{tied} are tied after `{text}`, and the rule has no further `ties`"
    dose, node = next(
        (dose, node) for dose in flagged(doses) for node in nodes if is_unknown(evaluate.per_dose(node))[dose]
    )
    return f"{question.format(named(dose))} is not known: {Unknowns(evaluate).origin(node, dose)}"
