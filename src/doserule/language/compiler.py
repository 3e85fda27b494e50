"""A rule's text to its program, or to all of its errors at once."""

from hashlib import sha256

from doserule.core.errors import DoseRuleError, Place, Problem, refusal
from doserule.core.files import PathLike, decode, read_bytes
from doserule.core.limits import DECISIONS, PROBLEMS_SHOWN, RULE_BYTES
from doserule.core.source import Source, Span
from doserule.language import syntax_errors, tree
from doserule.language.decisions import OpenDecision
from doserule.language.expressions import BUILT_IN_COLUMNS, Expressions, placeholder
from doserule.language.header_statements import compile_doses, compile_model
from doserule.language.meaning import meaning_of
from doserule.language.syntax import Syntax, span_of, statements_of, subtrees, words
from doserule.language.typecheck import Typing

BARE_DECISION = "final"
_SMALLEST_RULE = "the smallest rule is `eligible where overdose <= 0.25; select highest dose; else none`"


def read_rule(path: PathLike, name: str) -> tuple[str, str]:
    """A rule file's text, and the SHA-256 of its bytes."""
    content = read_bytes(path, 4 * RULE_BYTES)  # a character takes up to four bytes
    return decode(content, name), sha256(content).hexdigest()


def compile_rule(text: str, name: str) -> tree.Program:
    if not isinstance(text, str):
        message = f"a rule's text is a str, not {type(text).__name__}"
        raise refusal(message, advice="to read a file, use `load`")
    if len(text) > RULE_BYTES:
        raise refusal(f"this rule is longer than the limit of {RULE_BYTES:,} characters", Place(name))
    # A lone surrogate could be neither hashed nor written to a trace.
    source = Source(*(part.encode(errors="replace").decode() for part in (str(name), text)))
    problems: list[Problem] = []
    statements = statements_of(source, problems)
    program = _File(source, statements, problems).program()
    refuse_if_any([*problems, *Typing(program, program.doses).problems])
    return program._replace(statements=tuple(tree.Statement(span_of(s), meaning_of(s)) for s in statements))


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
    tokens = words(statement)
    if len(tokens) > 1 and tokens[0].type in ("DEFINE", "DECISION") and tokens[1].type == "NAME":
        return tokens[1].lower(), span_of(tokens[1])
    return None


class _File:
    """Reads a file's statements in order."""

    def __init__(self, source: Source, statements: list[Syntax], problems: list[Problem]) -> None:
        self._source, self._statements, self._problems = source, statements, problems
        declared = dict(filter(None, map(_declared_name, reversed(statements))))
        self._compiler = Expressions(source, problems, declared)
        self._has_blocks = any(statement.data == "open" for statement in statements)
        self._headers: dict[str, Syntax] = {}
        self._admissible: list[tree.Clause] = []
        self._decisions: list[tree.Decision] = []
        self._open: OpenDecision | None = None
        self._faults: list[Problem] = []

    def program(self) -> tree.Program:
        for statement in self._statements:
            self._read(statement)
        if self._open and self._has_blocks:
            self._fault(
                self._open.span, f"the decision `{self._open.name}` is never closed", "end it with `}`"
            )
        self._close()
        if not self._decisions:
            self._fault(Span(0, 0), "this rule has no decision", _SMALLEST_RULE)
        parsed = not any(statement.data == "broken" for statement in self._statements)
        if parsed and len(self._problems) <= PROBLEMS_SHOWN:
            self._problems += self._faults

        compiler, headers = self._compiler, self._headers
        model = compile_model(headers["model"], compiler) if "model" in headers else None
        program = tree.Program(
            self._source,
            statements=(),
            protocol=compiler.text(words(headers["protocol"])[1]) if "protocol" in headers else None,
            doses=compile_doses(headers["doses"], compiler) if "doses" in headers else None,
            models={"tox": model} if model else {},
            trial=None,
            definitions=compiler.definitions,
            decisions=tuple(self._decisions),
        )
        if "trial" in headers and parsed and (program.doses or "doses" not in headers):
            from doserule.language.trial_statement import compile_trial

            return program._replace(trial=compile_trial(headers["trial"], compiler, program))
        return program

    def _read(self, statement: Syntax) -> None:
        kind, first = str(statement.data), words(statement)[0]
        if kind in ("protocol", "doses", "model", "trial", "define") and self._open and self._has_blocks:
            self._fault(
                span_of(first), f"`{kind}` cannot stand inside a decision", "move it above the decision"
            )
        match kind:
            case "protocol" | "doses" | "model" | "trial":
                if self._headers.setdefault(kind, statement) is not statement:
                    self._compiler.invalid(
                        span_of(first), f"this is a second `{kind}`", "a rule has one at most"
                    )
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
        keyword = span_of(words(statement)[0])
        if self._open is None and not self._has_blocks:
            self._open = OpenDecision(BARE_DECISION, span_of(statement), [], self._compiler)
        if self._open:
            self._open.add(statement)
        elif statement.data != "admissible":
            advice = "a file has one bare decision, or only `decision NAME { … }` blocks"
            self._fault(keyword, "this clause stands outside every decision", advice)
        elif self._decisions:
            advice = "move it above the first decision to bind them all, or into the one that it binds"
            self._fault(keyword, "this `admissible` comes after a decision that it would not bind", advice)
        else:
            self._admissible.append(
                tree.Clause(span_of(statement), self._compiler.clause(subtrees(statement)[0]))
            )

    def _define(self, statement: Syntax) -> None:
        if (declared := _declared_name(statement)) is None:
            return
        name, span = declared
        self._check_new(name, span)
        broken = statement.data == "broken"
        body = placeholder(span) if broken else self._compiler.body(name, subtrees(statement)[0])
        self._compiler.definitions.setdefault(name, tree.Defined(span, name, body))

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
        self._open = OpenDecision(name, span, self._admissible, self._compiler)

    def _close(self) -> None:
        if self._open:
            self._decisions.append(self._open.close())
            self._compiler.decisions.add(self._open.name)
            self._faults += self._open.faults
        self._open = None

    def _check_new(self, name: str, span: Span) -> None:
        first = self._compiler.declared[name]
        if name in BUILT_IN_COLUMNS or name == "tox":
            self._compiler.invalid(
                span, f"`{name}` already has a meaning in every rule", "choose another name"
            )
        elif first != span:
            self._compiler.invalid(span, f"`{name}` is already defined, on line {self._source.line(first)}")

    def _fault(self, span: Span, message: str, advice: str = "") -> None:
        self._faults.append(self._source.problem(span, message, advice))
