"""A decision's clauses, which must stand in the order in which they act."""

from doserule.core import registry
from doserule.core.errors import Problem, did_you_mean
from doserule.core.source import Span
from doserule.language import tree
from doserule.language.expressions import Expressions
from doserule.language.syntax import Syntax, first_token, span_of, subtrees, words

_ORDER = ("admissible", "eligible", "select", "ties", "require", "no_dose")
_SHOWN = {"no_dose": "else none", "stop": "stop when"}
_ORDER_ADVICE = (
    "the order is `admissible`, `eligible`, `select`, `ties`, `require` and `stop when`, "
    "any fallbacks, `else none`"
)


def _shown(statement: str) -> str:
    return f"`{_SHOWN.get(statement, statement)}`"


class _OpenBranch:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.eligible: list[tree.Clause] = []
        self.steps: list[tree.Step] = []
        self.requirements: list[tree.Clause] = []


class OpenDecision:
    """A decision whose clauses are still being read."""

    def __init__(self, name: str, span: Span, inherited: list[tree.Clause], compiler: Expressions) -> None:
        self.name, self.span = name, span
        self.faults: list[Problem] = []
        """Faults of structure. They are dropped if a statement did not parse, which may be their cause."""
        self._compiler = compiler
        self._admissible = list(inherited)
        self._branches = [_OpenBranch(span)]
        self._label: str | None = None
        self._stage, self._last = "admissible", span

    def add(self, syntax: Syntax) -> None:
        keyword, self._last = span_of(first_token(syntax)), span_of(syntax)
        if syntax.data == "fallback":
            if self._stage == "no_dose":
                self._fault(
                    keyword, "this fallback comes after `else none`", "`else none` is the last clause"
                )
            self._branches.append(_OpenBranch(keyword))
            self._stage = "eligible"
            syntax = subtrees(syntax)[0]
        kind, branch, parts = str(syntax.data), self._branches[-1], subtrees(syntax)
        self._check_order(kind, keyword)
        match kind:
            case "admissible":
                self._admissible.append(tree.Clause(self._last, self._compiler.clause(parts[0])))
            case "eligible":
                branch.eligible.append(tree.Clause(self._last, self._compiler.clause(parts[0], 1)))
            case "select" | "ties":
                for selector in parts:
                    if branch.steps and branch.steps[-1].selector is None and not self._compiler.problems:
                        self._fault(span_of(selector), "nothing can follow `all`, which keeps the whole set")
                    branch.steps.append(self._step(selector))
            case "require":
                condition = self._compiler.clause(parts[0], 3)
                branch.requirements.append(tree.Clause(self._last, condition, self._label_of(parts[1])))
            case "stop":
                condition = self._compiler.clause(parts[0], 3)
                goes_on = tree.Not(keyword.through(span_of(parts[0])), condition)
                branch.requirements.append(tree.Clause(self._last, goes_on, self._label_of(syntax), True))
            case "no_dose":
                self._label = self._label_of(syntax)

    def close(self) -> tree.Decision:
        branches = tuple(
            tree.Branch(tuple(b.eligible), tuple(b.steps), tuple(b.requirements), b.span)
            for b in self._branches
        )
        decision = tree.Decision(self.span, self.name, tuple(self._admissible), branches, self._label)
        for branch in branches:
            if not branch.steps:
                span = branch.eligible[-1].span if branch.eligible else self.span
                self._fault(
                    span, "no `select` follows this", "say which dose to take, as in `select highest dose`"
                )
        if self._stage != "no_dose":
            advice = 'end it with `else none`, which may have a label: `else none "all doses too toxic"`'
            self._fault(self._last, "this decision does not say what happens if no dose qualifies", advice)
        self._check_stop_labels(decision)
        return decision

    def _check_stop_labels(self, decision: tree.Decision) -> None:
        """An outcome is known by its label, so one label cannot be both a stop and a lack of doses."""
        clauses = [clause for branch in decision.branches for clause in branch.requirements]
        labels = [decision.label, *(clause.label for clause in clauses if not clause.stops)]
        taken = {label.lower() for label in labels if label}
        for clause in clauses:
            if clause.stops and clause.label and clause.label.lower() in taken:
                message = "this stop has the same label as an `else none`"
                self._fault(clause.span, message, "give each its own, so that a report can tell them apart")

    def _check_order(self, statement: str, keyword: Span) -> None:
        kind = "require" if statement == "stop" else statement
        shown, after = _shown(statement), _shown(self._stage)
        if kind == self._stage and kind in ("select", "ties", "no_dose"):
            advice = (
                ""
                if kind == "no_dose"
                else "list further selectors in one `ties`: `ties highest n, lowest dose`"
            )
            self._fault(keyword, f"this is a second {shown}", advice)
        elif _ORDER.index(kind) < _ORDER.index(self._stage):
            if self._stage == "require" and self._branches[-1].requirements[-1].stops:
                after = "`stop when`"
            self._fault(keyword, f"{shown} must come before {after}", _ORDER_ADVICE)
        elif kind == "ties" and not self._branches[-1].steps:
            self._fault(keyword, "`ties` must come after a `select`", _ORDER_ADVICE)
        else:
            self._stage = kind

    def _fault(self, span: Span, message: str, advice: str = "") -> None:
        self.faults.append(self._compiler.source.problem(span, message, advice))

    def _label_of(self, no_dose: Syntax) -> str | None:
        last = words(no_dose)[-1]
        return self._compiler.text(last) if last.type == "STRING" else None

    def _step(self, syntax: Syntax) -> tree.Step:
        compiler, tokens = self._compiler, words(syntax)
        arguments = tuple(compiler.clause(part, 2) for part in subtrees(syntax))
        if tokens[0].type == "ALL":
            return tree.Step(span_of(syntax), None, ())
        name = tokens[1] if tokens[0].type == "BY" else tokens[0]
        selector = registry.find(registry.Selector, name.lower())
        if selector is None:
            advice = (
                did_you_mean(name, registry.names(registry.Selector))
                or "install the plug-in that provides it"
            )
            compiler.invalid(span_of(name), f"there is no selector `{name}`", advice)
        elif compiler.check_commas(syntax) and compiler.check_arity(
            syntax, name, len(selector.arguments), len(arguments)
        ):
            return tree.Step(span_of(syntax), selector, arguments)
        return tree.Step(span_of(syntax), None, ())
