"""Types: checked when a rule is compiled, and again once its evidence gives each column one."""

from collections.abc import Iterable, Mapping

from doserule.core.errors import Problem, did_you_mean
from doserule.core.quantities import PROBABILITIES
from doserule.core.registry import Function, Selector
from doserule.core.values import Type
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.queries import unaliased
from doserule.language.tree import Node, quote
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import Doses, dose_key

_KNOWN = {
    "level": Type.NUMBER,
    **dict.fromkeys(PROBABILITIES, Type.NUMBER),
    **COUNT_COLUMNS,
    **COHORT_COLUMNS,
}
_NOUNS = {Type.NUMBER: "a number", Type.TRUTH: "a condition", Type.TEXT: "a text", Type.LABEL: "a dose label"}


class Typing:
    """The types in a program. A column that is not in `columns` takes the type that its first use implies."""

    def __init__(self, program: tree.Program, doses: Doses | None, columns: Mapping[str, Type] = {}) -> None:
        self.problems: list[Problem] = []
        self.columns = {**_KNOWN, **columns}
        self.of: dict[Node, Type | None] = {}
        self._source, self._doses = program.source, doses
        self._dose_type = doses and (Type.LABEL if doses.amounts is None else Type.NUMBER)
        for definition in program.definitions.values():
            self._infer(definition)
        for decision in program.decisions:
            self._conditions(decision.admissible)
            for branch in decision.branches:
                self._conditions(branch.eligible)
                for step in branch.steps:
                    if step.selector:
                        self._arguments(step.selector, step.arguments, step.selector.ranks)
                self._conditions(branch.requirements)
        if program.trial:
            self._expect(program.trial.sizes[0], Type.NUMBER)

    def _conditions(self, clauses: Iterable[tree.Clause]) -> None:
        for clause in clauses:
            self._expect(clause.condition, Type.TRUTH)

    def _complain(self, node: Node, message: str, advice: str = "") -> None:
        self.problems.append(self._source.problem(node.span, message, advice))

    def _expect(self, node: Node, wanted: Type, advice: str = "") -> None:
        found = self._infer(node)
        if found is None:
            self._imply(node, wanted)
        elif found is not wanted:
            text = quote(self._source, node.span)
            advice = advice or {
                (Type.NUMBER, Type.TRUTH): f"compare it with something, as in `{text} > 0`",
                (Type.TEXT, Type.TRUTH): f'compare it with something, as in `{text} == "weekly"`',
                (Type.TRUTH, Type.NUMBER): f"write `count({text})`, or `if {text} then 1 else 0`",
                (Type.LABEL, Type.NUMBER): "these doses have no amounts: use `level`",
            }.get((found, wanted), "")
            self._complain(node, f"`{text}` is {_NOUNS[found]}, but {_NOUNS[wanted]} is needed here", advice)

    def _imply(self, node: Node, wanted: Type) -> None:
        def passes_on(part: Node) -> bool:
            return self.of.get(part, wanted) is None

        for part in tree.walk([node], passes_on):
            if (
                passes_on(part)
                and isinstance(part, tree.Name)
                and part.kind == "column"
                and part.name != "dose"
            ):
                self.columns.setdefault(part.name, wanted)

    def _infer(self, node: Node) -> Type | None:
        if node not in self.of:
            self.of[node] = self._type(node)
        return self.of[node]

    def _type(self, node: Node) -> Type | None:
        match node:
            case tree.Literal():
                return {float: Type.NUMBER, bool: Type.TRUTH, str: Type.TEXT}[type(node.value)]
            case tree.Name():
                return self._name(node)
            case tree.Defined():
                return self._infer(node.body)
            case tree.Negative() | tree.Arithmetic() | tree.Logic() | tree.Not():
                result = Type.TRUTH if isinstance(node, tree.Logic | tree.Not) else Type.NUMBER
                for part in tree.children(node):
                    self._expect(part, result)
                return result
            case tree.Compare():
                self._comparison(node)
                return Type.TRUTH
            case tree.If():
                self._expect(node.condition, Type.TRUTH)
                return self._alike([node.then, node.otherwise])
            case tree.At():
                self._expect(
                    node.condition, Type.TRUTH, "put the condition in parentheses: `n at (level == 3)`"
                )
                return self._infer(node.subject)
            case tree.Posterior():
                self._expect(node.argument, Type.TRUTH if node.statistic == "p" else Type.NUMBER)
                return Type.NUMBER
            case tree.Call():
                if node.where:
                    self._expect(node.where, Type.TRUTH)
                if node.function.needs_order:
                    self._needs_order(node)
                picked = self._arguments(node.function, node.arguments, node.function.picks)
                return picked if node.function.picks else node.function.result
        raise TypeError(node)

    def _name(self, node: tree.Name) -> Type | None:
        if node.kind != "column":
            return {"draws": Type.NUMBER, "decision": Type.TRUTH, "set": Type.TRUTH}.get(node.kind)
        if node.name == "level":
            self._needs_order(node)
        return self._dose_type if node.name == "dose" else self.columns.get(node.name)

    def _alike(self, nodes: list[Node]) -> Type | None:
        """The one type that all of these must have."""
        shared = next(filter(None, [self._infer(node) for node in nodes]), None)
        for node in nodes if shared else ():
            self._expect(node, shared or Type.NUMBER)
        return shared

    def _arguments(self, plugin: Function | Selector, nodes: tuple[Node, ...], by_order: bool) -> Type | None:
        """Check the arguments. Where only their order counts, labelled doses do as numbers."""
        found = [self._infer(node) for node in nodes]
        if by_order and Type.LABEL in found:
            self._needs_order(nodes[found.index(Type.LABEL)])
            if isinstance(plugin, Function):
                return self._alike(list(nodes))
        for index, node in enumerate(nodes):
            if not (by_order and found[index] is Type.LABEL):
                self._expect(node, plugin.arguments[min(index, len(plugin.arguments) - 1)])
        return None if None in found else next(iter(plugin.arguments), None)

    def _comparison(self, node: tree.Compare) -> None:
        sides = {self._infer(node.left), self._infer(node.right)}
        orders = node.operator not in ("==", "!=")
        if Type.LABEL in sides and sides <= {Type.LABEL, Type.TEXT, None}:
            if orders:
                self._needs_order(node)
            for side in (node.left, node.right):
                self._imply(side, Type.TEXT)
                self._names_a_dose(side)
        elif Type.LABEL in sides:
            self._complain(
                node, "these doses have no amounts to compare", 'use `level`, or a label: `dose == "D2"`'
            )
        elif orders and Type.TEXT in sides and (self._doses or None not in sides):
            self._complain(
                node, f"texts cannot be compared with `{node.operator}`", "they have only `==` and `!=`"
            )
        elif orders and Type.TEXT not in sides:
            self._expect(node.left, Type.NUMBER)
            self._expect(node.right, Type.NUMBER)
        else:
            self._alike([node.left, node.right])

    def _names_a_dose(self, node: Node) -> None:
        text = unaliased(node)
        labels = self._doses.labels if self._doses else ()
        if isinstance(text, tree.Literal) and dose_key(str(text.value)) not in map(dose_key, labels):
            advice = did_you_mean(str(text.value), labels) or f"the doses are {listed(labels[:12])}"
            self._complain(node, f"`{text.value}` is not one of the doses", advice)

    def _needs_order(self, node: Node) -> None:
        if self._doses and self._doses.order == "unordered":
            message = (
                f"`{quote(self._source, node.span)}` needs an order of the doses, and these are `unordered`"
            )
            self._complain(node, message, "rank them by a column, such as `overdose`")
