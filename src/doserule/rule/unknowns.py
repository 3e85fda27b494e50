"""Why a value is unknown: followed down the recorded tree to where it began."""

import numpy as np

from doserule.core.values import FALSE, TRUE, UNKNOWN, Flags, Values, is_unknown
from doserule.engine.evaluator import Evaluator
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
