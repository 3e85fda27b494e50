"""Expressions: from Lark's trees to nodes, with every name resolved."""

import math
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from typing import Literal, cast

from lark import Token

from doserule.core import registry
from doserule.core.errors import DoseRuleError, Problem
from doserule.core.limits import NESTING
from doserule.core.numbers import Operator
from doserule.core.quantities import Statistic
from doserule.core.source import Source, Span
from doserule.core.words import STATISTICS, counted, listed
from doserule.language import syntax_errors, tree
from doserule.language.call_faults import posterior_fault, unknown_function
from doserule.language.drugs import is_a_dose, level_name
from doserule.language.queries import constant
from doserule.language.syntax import Syntax, first_token, last_token, span_of, subtrees, words
from doserule.language.tree import Node, quote
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS

BUILT_IN_COLUMNS = frozenset({"dose", "level", *COUNT_COLUMNS, *COHORT_COLUMNS})
SETS = ("admissible", "eligible", "selected")
PLAIN_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!="}
_SET_ADVICE = {
    "admissible": "use it in `eligible`, `select`, `ties` or `require`",
    "eligible": "use it in `select`, `ties` or `require`",
    "selected": "use it in `require`",
}


def number_of(syntax: Syntax) -> float:
    digits, percent = first_token(syntax), len(syntax.children) > 1
    value = float(digits)
    # Through Decimal, 7% is the very float that 0.07 is.
    return float(Decimal(str(digits)) / 100) if percent and math.isfinite(value) and value else value


def too_deep(source: Source, span: Span) -> DoseRuleError:
    message = f"this expression is more than {NESTING} levels deep, counting the definitions that it uses"
    return DoseRuleError(source.problem(span, message, "write it more simply"))


class Expressions:
    """Compiles expressions, with the names that the file has defined so far."""

    def __init__(self, source: Source, problems: list[Problem], declared: dict[str, Span]) -> None:
        self.source, self.problems = source, problems
        self.declared = declared
        """Every name that the file defines, here or further down."""
        self.definitions: dict[str, tree.Defined] = {}
        self.decisions: set[str] = set()
        self.drugs: tuple[str, ...] = ()
        self.variables = {"tox": "dlt"}
        """The variable of each model, with the outcome that it is the probability of."""
        self.uses: defaultdict[str, int] = defaultdict(int)
        self.used_in_settings: list[Node] = []
        self.in_parentheses: set[Node] = set()
        self._sets: tuple[str, ...] = ()
        self._defining: tuple[str, Syntax] | None = None
        self._in_posterior = False
        self._in_setting = False

    def clause(self, syntax: Syntax, sets_known: int = 0) -> Node:
        """An expression in a decision, where the first `sets_known` of its own sets exist."""
        self._sets, self._defining = SETS[:sets_known], None
        return self._node(syntax, 0)

    def body(self, name: str, syntax: Syntax) -> Node:
        while syntax.data == "group":
            syntax = subtrees(syntax)[0]
        self._sets, self._defining = (), (name, syntax)
        return self._node(syntax, 0)

    def setting(self, syntax: Syntax) -> Node:
        """The arithmetic of a setting, which has only the built-in functions of numbers."""
        self._in_setting = True
        node = self.clause(syntax)
        self._in_setting = False
        self.used_in_settings.append(node)
        return node

    def invalid(self, span: Span, message: str, advice: str = "") -> Node:
        self.problems.append(self.source.problem(span, message, advice))
        return placeholder(span)

    def check_arity(self, syntax: Syntax, name: str, wanted: int, given: int, repeats: bool = False) -> bool:
        if given == wanted or (repeats and given > wanted):
            return True
        message = f"`{name}` takes {'at least ' if repeats else ''}{counted(wanted, 'argument')}, not {given}"
        advice = {"min": "least", "max": "greatest"}.get(name) if given > 1 else None
        self.invalid(
            span_of(syntax), message, f"to compare values dose by dose, use `{advice}`" if advice else ""
        )
        return False

    def check_commas(self, syntax: Syntax) -> bool:
        """Whether the arguments are free of what may be a decimal comma."""
        before = len(self.problems)
        for first, second in pairwise(subtrees(syntax)):
            gap = span_of(last_token(first)), span_of(first_token(second))
            if problem := syntax_errors.decimal_comma(self.source, *gap):
                self.problems.append(problem)
        return len(self.problems) == before

    def _node(self, syntax: Syntax, level: int) -> Node:
        span = span_of(syntax)
        if level > NESTING:
            raise too_deep(self.source, span)
        if syntax.data == "call":
            return self._checked(self._call(syntax, span, level))
        parts = [self._node(part, level + 1) for part in subtrees(syntax)]
        tokens = words(syntax)
        for token in tokens:
            if token in syntax_errors.MISTYPED:
                self.problems.append(syntax_errors.mistyped(self.source, token))
        match syntax.data:
            case "number":
                if math.isinf(value := number_of(syntax)):
                    return self.invalid(span, "this number is too large")
                return tree.Literal(span, value, percent=len(tokens) > 1)
            case "literal":
                is_text = tokens[0].type == "STRING"
                return tree.Literal(span, self.text(tokens[0]) if is_text else tokens[0].type == "TRUE")
            case "name":
                return self._checked(self._name(tokens[0].lower(), span))
            case "group":
                self.in_parentheses.add(parts[0])
                return parts[0]
            case "sign":
                return self._checked(tree.Negative(span, parts[0])) if tokens[0] == "-" else parts[0]
            case "denial":
                return self._checked(tree.Not(span, parts[0]))
            case "choice":
                return self._checked(tree.If(span, *parts))
            case "logic":
                return self._checked(self._logic(span, parts, tokens))
        return self._operations(syntax, parts, tokens)

    def text(self, token: Token) -> str:
        span = span_of(token)
        text = self.source.text[span.start + 1 : span.end - 1].strip()
        if not text:
            self.invalid(span, "this text is empty", "an empty cell is unknown, and equals nothing")
        return text

    def _checked(self, node: Node) -> Node:
        if node.depth > NESTING:
            raise too_deep(self.source, node.span)
        return node

    def _logic(self, span: Span, parts: list[Node], tokens: list[Token]) -> Node:
        operators = [syntax_errors.MISTYPED.get(token, token.lower()) for token in tokens]
        if other := next(
            (t for t, word in zip(tokens, operators, strict=True) if word != operators[0]), None
        ):
            advice = "write `a and (b or c)` or `(a and b) or c`; only the first always needs `a`"
            self.invalid(span_of(other), "mixing `and` with `or` needs parentheses", advice)
        return tree.Logic(span, cast(Literal["and", "or"], operators[0]), tuple(parts))

    def _operations(self, syntax: Syntax, parts: list[Node], tokens: list[Token]) -> Node:
        spans = [span_of(part) for part in subtrees(syntax)]
        if syntax.data == "comparison":
            signs = [
                cast(Operator, PLAIN_SIGNS.get(t) or syntax_errors.MISTYPED.get(t, str(t))) for t in tokens
            ]
            links = tuple(
                self._checked(self._compare(spans[i].through(spans[i + 1]), parts[i], sign, parts[i + 1]))
                for i, sign in enumerate(signs)
            )
            return (
                links[0]
                if len(links) == 1
                else self._checked(tree.Logic(span_of(syntax), "and", links, True))
            )
        node = parts[0]
        for token, right, end in zip(tokens, parts[1:], spans[1:], strict=True):
            span = spans[0].through(end)
            joined = (
                tree.At(span, node, right)
                if token.type == "AT"
                else tree.Arithmetic(span, node, str(token), right)
            )
            node = self._checked(joined)
        return node

    def _compare(self, span: Span, left: Node, sign: Operator, right: Node) -> Node:
        orders_doses = sign not in ("==", "!=") and (is_a_dose(left) or is_a_dose(right))
        return tree.Compare(span, left, sign, right, partial=bool(self.drugs) and orders_doses)

    def _name(self, name: str, span: Span) -> Node:
        if name in SETS:
            if name in self._sets:
                return tree.Name(span, name, "set")
            return self.invalid(span, f"`{name}` is not known yet at this point", _SET_ADVICE[name])
        if name in self.definitions:
            self.uses[name] += 1
            return tree.Defined(span, name, self.definitions[name].body)
        if name in self.decisions:
            return tree.Name(span, name, "decision")
        if name in self.declared:
            line = self.source.line(self.declared[name])
            if self.declared[name].start < span.start:
                return self.invalid(span, f"`{name}` cannot use itself", "give one of the two another name")
            return self.invalid(
                span, f"`{name}` is used before line {line}, which defines it", "define it first"
            )
        if name in self.drugs:
            return tree.Name(span, name, "drug")
        if self._in_posterior and name not in BUILT_IN_COLUMNS:
            return tree.Name(span, name, "draws", self.variables.get(name))
        if name != "tox" and name in self.variables and name not in self.variables.values():
            advice = f"use it in a posterior function, as in `define rate = mean({name})`"
            return self.invalid(span, f"`{name}` is a model's variable, with a value in each draw", advice)
        return tree.Name(span, name, "column")

    def _level_of_drug(self, span: Span, arguments: list[Node]) -> Node:
        match arguments:
            case [tree.Name(kind="drug", name=drug)] if drug in self.drugs:
                return tree.Name(span, level_name(drug), "drug")
        advice = f"write {listed([f'`{level_name(drug)}`' for drug in self.drugs], 'or')}"
        return self.invalid(span, "`level(…)` takes the name of one drug", advice)

    def _function(self, name: str) -> registry.Function | None:
        if self._in_setting:
            return registry.setting_functions().get(name)
        return None if name in STATISTICS else registry.find(registry.Function, name)

    def _call(self, syntax: Syntax, span: Span, level: int) -> Node:
        head = first_token(syntax)
        name, nested = head.lower(), self._in_posterior
        self._in_posterior = nested or name in STATISTICS
        arguments = [self._node(part, level + 1) for part in subtrees(syntax)]
        self._in_posterior = nested
        where = arguments.pop() if any(token.type == "WHERE" for token in words(syntax)) else None
        if not self.check_commas(syntax):
            return placeholder(span)
        if name == "level" and self.drugs and not where:
            return self._level_of_drug(span, arguments)
        function = self._function(name)
        if function is None and (self._in_setting or name not in STATISTICS):
            return self.invalid(span_of(head), *unknown_function(head, self._in_setting))
        if where and not (function and function.takes_where):
            return self.invalid(where.span, f"`{head}` works dose by dose, so it takes no `where`")
        if function is None:
            return self._posterior(syntax, cast(Statistic, name), arguments)
        if not self.check_arity(syntax, name, len(function.arguments), len(arguments), function.repeats_last):
            return placeholder(span)
        return tree.Call(span, function, tuple(arguments), where)

    def _posterior(self, syntax: Syntax, statistic: Statistic, arguments: list[Node]) -> Node:
        span, head = span_of(syntax), first_token(syntax)
        text = quote(self.source, span)
        if self._defining is None:
            advice = f"write `define NAME = {text}` above and use NAME here, so that the trace can name it"
            return self.invalid(span, f"`{head}(…)` may stand only in a `define`", advice)
        if not self.check_arity(syntax, head, 1 + (statistic == "quantile"), len(arguments)):
            return placeholder(span)
        share = constant(arguments[1]) if statistic == "quantile" else 0.5
        if share is None or not 0 < share < 1:
            return self.invalid(
                arguments[1].span, "expected a number between 0 and 1", "as in `quantile(tox, 0.9)`"
            )
        if fault := posterior_fault(head, arguments[0]):
            return self.invalid(span, *fault)
        name, whole = self._defining
        return tree.Posterior(span, statistic, arguments[0], share, name if syntax is whole else text)


def placeholder(span: Span) -> Node:
    """Stands for an expression that is in error, and fits anywhere, so that one error makes no more."""
    return tree.Name(span, f"?{span.start}", "invalid")
