"""Types: checked when a rule is compiled, and again once its evidence gives each column one."""

from collections.abc import Iterable, Mapping

from doserule.core.errors import Problem, did_you_mean
from doserule.core.quantities import PROBABILITIES
from doserule.core.registry import Function, Selector
from doserule.core.values import Type
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.drugs import level_name, written_key
from doserule.language.queries import is_named, unaliased
from doserule.language.tree import Node, quote
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import Doses

_KNOWN = {
    "level": Type.NUMBER,
    **dict.fromkeys(PROBABILITIES, Type.NUMBER),
    **COUNT_COLUMNS,
    **COHORT_COLUMNS,
}
_OF_KINDS = {"drug": Type.NUMBER, "draws": Type.NUMBER, "decision": Type.TRUTH, "set": Type.TRUTH}
_OF_LITERALS = {float: Type.NUMBER, bool: Type.TRUTH, str: Type.TEXT}
_NOUNS = {Type.NUMBER: "a number", Type.TRUTH: "a condition", Type.TEXT: "a text", Type.LABEL: "a dose label"}


class Typing:
    """The types in a program. A column that is not in `columns` takes the type that its first use implies."""

    def __init__(self, program: tree.Program, doses: Doses | None, columns: Mapping[str, Type] = {}) -> None:
        self.problems: list[Problem] = []
        self.columns = {**_KNOWN, **columns}
        self.of: dict[Node, Type | None] = {}
        self._source, self._doses = program.source, doses
        self._dose_type = doses and (Type.LABEL if doses.amounts is None else Type.NUMBER)
        self._drugs = [drug.name for drug in doses.drugs] if doses else []
        self._instead_of_amounts = "these doses have no amounts: use `level`"
        if self._drugs:
            drug = self._drugs[0]
            self._instead_of_amounts = (
                f"a combination has no one amount: use `{drug}` or `{level_name(drug)}`"
            )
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
            for size in program.trial.sizes:
                self._expect(size, Type.NUMBER)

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
                (Type.LABEL, Type.NUMBER): self._instead_of_amounts,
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
                return _OF_LITERALS[type(node.value)]
            case tree.Name():
                return self._name(node)
            case tree.Defined():
                return self._infer(node.body)
            case tree.Compare():
                self._comparison(node)
                return Type.TRUTH
            case tree.Negative() | tree.Arithmetic() | tree.Logic() | tree.Not():
                result = Type.TRUTH if isinstance(node, (tree.Logic, tree.Not)) else Type.NUMBER
                for part in tree.children(node):
                    self._expect(part, result)
                return result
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
                    self._needs_full_order(node, "compare doses one by one, as in `dose <= dose at current`")
                elif node.function.sees_order:
                    self._needs_order(node)
                picked = self._arguments(node.function, node.arguments, node.function.picks)
                return picked if node.function.picks else node.function.result
        raise TypeError(node)

    def _name(self, node: tree.Name) -> Type | None:
        if node.kind != "column":
            return _OF_KINDS.get(node.kind)
        if node.name == "level":
            levels = " + ".join(map(level_name, self._drugs))
            self._needs_full_order(node, f"name the drug, as in `{levels}`")
        return self._dose_type if node.name == "dose" else self.columns.get(node.name)

    def _alike(self, nodes: list[Node]) -> Type | None:
        """The one type that all of these must have."""
        shared = next(filter(None, [self._infer(node) for node in nodes]), None)
        if shared:
            for node in nodes:
                self._expect(node, shared)
        return shared

    def _arguments(self, plugin: Function | Selector, nodes: tuple[Node, ...], by_order: bool) -> Type | None:
        """Check the arguments. Where only their order counts, labelled doses do as numbers."""
        found = [self._infer(node) for node in nodes]
        if by_order and Type.LABEL in found:
            self._ranks_doses(plugin, nodes[found.index(Type.LABEL)])
            if isinstance(plugin, Function):
                return self._alike(list(nodes))
        for index, node in enumerate(nodes):
            if not (by_order and found[index] is Type.LABEL):
                self._expect(node, plugin.arguments[min(index, len(plugin.arguments) - 1)])
        return None if None in found else next(iter(plugin.arguments), None)

    def _ranks_doses(self, plugin: Function | Selector, doses: Node) -> None:
        self._needs_order(doses)
        keeps_the_outermost = isinstance(plugin, Selector) and plugin.extreme
        if self._drugs and not (keeps_the_outermost and is_named(unaliased(doses), "dose")):
            message = f"`{plugin.name}` cannot rank these combinations, which are only partly ordered"
            advice = (
                f"take one drug at a time, as in `{self._drugs[0]} <= max({self._drugs[0]} where n > 0)`, "
                "or write `not at_or_above(CONDITION)`"
            )
            self._complain(doses, message, advice)

    def _comparison(self, node: tree.Compare) -> None:
        sides = (self._infer(node.left), self._infer(node.right))
        if sides == (Type.NUMBER, Type.NUMBER):
            return
        orders = node.operator not in ("==", "!=")
        if Type.LABEL in sides and set(sides) <= {Type.LABEL, Type.TEXT, None}:
            if orders:
                self._needs_order(node)
            for side in (node.left, node.right):
                self._imply(side, Type.TEXT)
                self._names_a_dose(side)
        elif Type.LABEL in sides and self._doses and self._drugs:
            advice = f'use `{self._drugs[0]}`, or a label: `dose <= "{self._doses.labels[0]}"`'
            self._complain(node, "a combination has no one amount to compare", advice)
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
        if not (self._doses and isinstance(text, tree.Literal)):
            return
        labels = self._doses.labels
        if written_key(self._doses, str(text.value)) not in self._doses.positions():
            advice = did_you_mean(str(text.value), labels) or f"the doses are {listed(labels[:12])}"
            self._complain(node, f"`{text.value}` is not one of the doses", advice)

    def _needs_order(self, node: Node) -> None:
        if self._doses and self._doses.order == "unordered":
            message = (
                f"`{quote(self._source, node.span)}` needs an order of the doses, and these are `unordered`"
            )
            self._complain(node, message, "rank them by a column, such as `overdose`")

    def _needs_full_order(self, node: Node, advice: str) -> None:
        self._needs_order(node)
        if self._drugs:
            text = quote(self._source, node.span)
            self._complain(
                node, f"`{text}` needs doses in one line, and combinations are partly ordered", advice
            )
