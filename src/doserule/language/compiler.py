"""A rule's text to its program, or to all of its errors at once."""

from hashlib import sha256

from doserule.core.errors import DoseRuleError, Place, Problem, refusal
from doserule.core.files import PathLike, decode, read_bytes
from doserule.core.limits import DECISIONS, PROBLEMS_SHOWN, RULE_BYTES
from doserule.core.source import Source, Span
from doserule.language import syntax_errors, tree
from doserule.language.decisions import OpenDecision
from doserule.language.declarations import compile_groups, compile_waivers
from doserule.language.doses_statement import allows_between, compile_doses, drug_names
from doserule.language.expressions import BUILT_IN_COLUMNS, Expressions, placeholder
from doserule.language.meaning import meaning_of
from doserule.language.model_statement import compile_model, events_of, model_problems, variable_name
from doserule.language.syntax import Syntax, first_token, span_of, statements_of, subtrees, words
from doserule.language.typecheck import Typing
from doserule.language.unwise_forms import unwise_expressions, unwise_fallbacks

BARE_DECISION = "final"
_AT_MOST_ONCE = ("protocol", "doses", "drugs", "groups", "trial")
_HEADERS = (*_AT_MOST_ONCE, "model", "waive")
_SMALLEST_RULE = "the smallest rule is `eligible where overdose <= 0.25; select highest dose; else none`"


def read_rule(path: PathLike, name: str) -> tuple[str, str]:
    """A rule file's text, and the SHA-256 of its bytes."""
    content = read_bytes(path, 4 * RULE_BYTES)  # a character takes up to four bytes
    return decode(content, name), sha256(content).hexdigest()


def compile_rule(text: str, name: str, replay: bool = False) -> tree.Program:
    """With `replay`, a form that has a meaning is not refused for being unwise."""
    if not isinstance(text, str):
        message = f"a rule's text is a str, not {type(text).__name__}"
        raise refusal(message, advice="to read a file, use `load`")
    if len(text) > RULE_BYTES:
        raise refusal(f"this rule is longer than the limit of {RULE_BYTES:,} characters", Place(name))
    # A lone surrogate could be neither hashed nor written to a trace.
    source = Source(str(name).encode(errors="replace").decode(), text.encode(errors="replace").decode())
    problems: list[Problem] = []
    statements = statements_of(source, problems)
    file = _File(source, statements, problems)
    program = file.program()
    typing = Typing(program, program.doses)
    problems += typing.problems
    if not replay:
        problems += unwise_expressions(program, file.compiler.in_parentheses)
        if file.parsed:
            problems += unwise_fallbacks(program)
    refuse_if_any(problems)
    return program._replace(
        statements=tuple(tree.Statement(span_of(s), meaning_of(s)) for s in statements),
        types=typing.columns | {name: typing.of[one] for name, one in program.definitions.items()},
    )


def refuse_if_any(problems: list[Problem]) -> None:
    if not problems:
        return
    ordered = sorted(
        dict.fromkeys(problems), key=lambda p: (p.place.line or 0, p.place.column or 0) if p.place else (0, 0)
    )
    if len(ordered) > PROBLEMS_SHOWN:
        ordered[PROBLEMS_SHOWN:] = [Problem(f"there are more errors: mend these {PROBLEMS_SHOWN} first")]
    raise DoseRuleError(*ordered)


def _declared_name(statement: Syntax) -> tuple[str, Span] | None:
    if first_token(statement).type not in ("DEFINE", "DECISION"):
        return None
    tokens = words(statement)
    if len(tokens) > 1 and tokens[1].type == "NAME":
        return tokens[1].lower(), span_of(tokens[1])
    return None


class _File:
    """Reads a file's statements in order."""

    def __init__(self, source: Source, statements: list[Syntax], problems: list[Problem]) -> None:
        self._source, self._statements, self._problems = source, statements, problems
        declared = dict(filter(None, map(_declared_name, reversed(statements))))
        self.compiler = Expressions(source, problems, declared)
        kinds = {statement.data for statement in statements}
        self._has_blocks, self.parsed = "open" in kinds, "broken" not in kinds
        self._headers: dict[str, Syntax] = {}
        self._models: dict[str, Syntax] = {}
        self._admissible: list[tree.Clause] = []
        self._decisions: list[tree.Decision] = []
        self._open: OpenDecision | None = None
        self._faults: list[Problem] = []

    def program(self) -> tree.Program:
        self._read_headers()
        for statement in self._statements:
            self._read(statement)
        if self._open and self._has_blocks:
            self._fault(
                self._open.span, f"the decision `{self._open.name}` is never closed", "end it with `}`"
            )
        self._close()
        if not self._decisions:
            self._fault(Span(0, 0), "this rule has no decision", _SMALLEST_RULE)
        if self.parsed and len(self._problems) <= PROBLEMS_SHOWN:
            self._problems += self._faults
        return self._with_headers()

    def _read_headers(self) -> None:
        """The drugs and the models' variables are names throughout the file, so they are read first."""
        compiler = self.compiler
        for statement in self._statements:
            first = first_token(statement)
            is_single = statement.data in _AT_MOST_ONCE
            if is_single and self._headers.setdefault(first.lower(), statement) is not statement:
                compiler.invalid(
                    span_of(first), f"this is a second `{first.lower()}`", "a rule has one at most"
                )
        if "doses" in self._headers:
            compiler.drugs = tuple(name.lower() for name in drug_names(self._headers["doses"]))
        for statement in self._statements:
            if statement.data == "model":
                self._add_model(statement)

    def _add_model(self, statement: Syntax) -> None:
        compiler, token = self.compiler, variable_name(statement)
        name, span = token.lower() if token else "tox", span_of(token or first_token(statement))
        if name in self._models:
            advice = "give a further model its own name, as in `model eff = beta(…)`"
            compiler.invalid(span, f"this is a second `model` of `{name}`", advice)
        elif name in (*BUILT_IN_COLUMNS, *compiler.drugs):
            compiler.invalid(span, f"`{name}` already has a meaning in this rule", "choose another name")
        else:
            self._models[name] = statement
            compiler.variables[name] = events_of(statement, compiler)

    def _with_headers(self) -> tree.Program:
        compiler, headers = self.compiler, self._headers
        models = {
            name: compile_model(statement, compiler.variables[name], compiler)
            for name, statement in self._models.items()
        }
        program = tree.Program(
            self._source,
            statements=(),
            protocol=compiler.text(words(headers["protocol"])[1]) if "protocol" in headers else None,
            doses=compile_doses(headers["doses"], compiler) if "doses" in headers else None,
            models={name: model for name, model in models.items() if model},
            trial=None,
            definitions=compiler.definitions,
            decisions=tuple(self._decisions),
            allows_between="doses" in headers and allows_between(headers["doses"]),
            groups=compile_groups(headers["group"], compiler) if "group" in headers else None,
            waivers=compile_waivers((one for one in self._statements if one.data == "waive"), compiler),
        )
        if not self.parsed:
            return program
        self._problems += model_problems(program)
        if "trial" in headers and (program.doses or "doses" not in headers):
            from doserule.language.trial_statement import compile_trial

            program = program._replace(trial=compile_trial(headers["trial"], compiler, program))
        reused = frozenset(name for name, count in compiler.uses.items() if count > 1)
        return program._replace(used_in_settings=tuple(compiler.used_in_settings), reused=reused)

    def _read(self, statement: Syntax) -> None:
        kind, first = str(statement.data), first_token(statement)
        if self._has_blocks and self._open and kind in (*_HEADERS, "define"):
            message = f"`{first.lower()}` cannot stand inside a decision"
            self._fault(span_of(first), message, "move it above the decision")
        if kind in _HEADERS:
            return
        match kind:
            case "define" | "broken":
                self._define(statement)
            case "stray":
                self._problems.append(syntax_errors.stray(self._source, first))
            case "open":
                self._begin(statement)
            case "close":
                if not (self._open and self._has_blocks):
                    self._fault(span_of(first), "this `}` closes no decision", "remove it")
                self._close()
            case _:
                self._clause(statement)

    def _clause(self, statement: Syntax) -> None:
        if self._open is None and not self._has_blocks:
            self._open = OpenDecision(BARE_DECISION, span_of(statement), [], self.compiler)
        if self._open:
            self._open.add(statement)
            return
        keyword = span_of(first_token(statement))
        if statement.data != "admissible":
            advice = "a file has one bare decision, or only `decision NAME { … }` blocks"
            self._fault(keyword, "this clause stands outside every decision", advice)
        elif self._decisions:
            advice = "move it above the first decision to bind them all, or into the one that it binds"
            self._fault(keyword, "this `admissible` comes after a decision that it would not bind", advice)
        else:
            self._admissible.append(
                tree.Clause(span_of(statement), self.compiler.clause(subtrees(statement)[0]))
            )

    def _define(self, statement: Syntax) -> None:
        if (declared := _declared_name(statement)) is None:
            return
        name, span = declared
        self._check_new(name, span)
        broken = statement.data == "broken"
        body = placeholder(span) if broken else self.compiler.body(name, subtrees(statement)[0])
        self.compiler.definitions.setdefault(name, tree.Defined(span, name, body))

    def _begin(self, statement: Syntax) -> None:
        if self._open:
            self._fault(
                self._open.span, f"the decision `{self._open.name}` is never closed", "end it with `}`"
            )
        self._close()
        name, span = words(statement)[1].lower(), span_of(words(statement)[1])
        if len(self._decisions) == DECISIONS:
            raise DoseRuleError(
                self._source.problem(span, f"this is past the limit of {DECISIONS} decisions")
            )
        self._check_new(name, span)
        self._open = OpenDecision(name, span, self._admissible, self.compiler)

    def _close(self) -> None:
        if self._open:
            self._decisions.append(self._open.close())
            self.compiler.decisions.add(self._open.name)
            self._faults += self._open.faults
        self._open = None

    def _check_new(self, name: str, span: Span) -> None:
        first = self.compiler.declared[name]
        if name in BUILT_IN_COLUMNS or name == "tox":
            self.compiler.invalid(
                span, f"`{name}` already has a meaning in every rule", "choose another name"
            )
        elif name in self.compiler.drugs or name in self._models:
            what = "a drug" if name in self.compiler.drugs else "a model"
            self.compiler.invalid(span, f"`{name}` is already the name of {what}", "choose another name")
        elif first != span:
            self.compiler.invalid(span, f"`{name}` is already defined, on line {self._source.line(first)}")

    def _fault(self, span: Span, message: str, advice: str = "") -> None:
        self._faults.append(self._source.problem(span, message, advice))
