"""Syntax errors in an author's words, with specific advice for the usual slips."""

from collections.abc import Sequence

from lark import Token

from doserule.core.errors import Problem, did_you_mean
from doserule.core.source import Source, Span
from doserule.core.words import (
    CONTEXTUAL_STATEMENT_WORDS,
    CONTEXTUAL_WORDS,
    KEYWORDS,
    STATEMENT_WORDS,
    listed,
)
from doserule.language.contextual_words import opens_statement

MISTYPED = {
    "=": "==",
    "===": "==",
    "=<": "<=",
    "=>": ">=",
    "<>": "!=",
    "&&": "and",
    "&": "and",
    "||": "or",
    "|": "or",
    "!": "not",
}
_CHARACTER_ADVICE = {
    **dict.fromkeys("\"'", "close the text with the same quote, on the same line"),
    **dict.fromkeys("–—‑", "write a minus as `-`, and a range as `0.16 <= tox < 0.33`"),
    **dict.fromkeys("×·", "multiply with `*`"),
    "÷": "divide with `/`",
    "^": "write `power(x, 2)`",
    "`": "write names without quotes; `--column NAME=HEADER` gives a column a plain name",
    ".": "end a statement with `;`; for a header with a dot, give it a plain name by `--column NAME=HEADER`",
}
_FORMS = {
    "PROTOCOL": 'protocol "ABC-101, section 9.4"',
    "DOSES": 'doses 10, 20, 40 mg` or `doses "DL-1", "DL1"',
    "GROUP": 'group "ABC-102" borrows from "A alone", "B alone"',
    "WAIVE": 'waive "above-toxic-dose" because "section 8.3 allows a rechallenge"',
    "STOP": 'stop when n >= 9 "the MTD is found"',
    "DEFINE": "define overdose = P(tox >= 0.33)",
    "MODEL": "model blrm(reference = 60, prior = normal(mean = [-1.1, 0], sd = [2, 1]))",
    "TRIAL": "trial cohorts(start = 10, size = 3, max_patients = 30)",
    "DECISION": "decision mtd { select highest dose; else none }",
    "ADMISSIBLE": "admissible where overdose <= 0.25",
    "ELIGIBLE": "eligible where target >= 0.20",
    "SELECT": "select highest target",
    "TIES": "ties lowest dose",
    "REQUIRE": 'require n >= 6 else none "too few patients"',
    "ELSE": 'else none "no dose"` or `else select highest dose',
}
_TERMINAL_WORDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a text in quotes",
    "EQUAL": "`=`",
    "COMMA": "`,`",
    "LPAR": "`(`",
    "RPAR": "`)`",
    "LSQB": "`[`",
    "RSQB": "`]`",
    "LBRACE": "`{`",
    "SEMICOLON": "`;`",
    **{word.upper(): f"`{word}`" for word in (*KEYWORDS, *CONTEXTUAL_WORDS)},
}
_OPENING_WORDS = (*STATEMENT_WORDS, *CONTEXTUAL_STATEMENT_WORDS)


def token_span(token: Token) -> Span:
    return Span(token.start_pos or 0, token.end_pos or 0)


def begins_statement(tokens: Sequence[Token], index: int) -> bool:
    if not 0 < index < len(tokens):
        return False
    token = tokens[index]
    if token.type == "ELSE" and index + 1 < len(tokens) and tokens[index + 1].type == "IF":
        return False
    misspelt = (
        token.type == "NAME" and token.line != tokens[index - 1].line and did_you_mean(token, STATEMENT_WORDS)
    )
    return token.lower() in STATEMENT_WORDS or bool(misspelt) or opens_statement(tokens, index)


def next_statement(tokens: Sequence[Token], start: int) -> int:
    """Where to read on after an error: at a keyword that opens a line, and can only open a statement."""
    opening = (i for i in range(start, len(tokens)) if tokens[i].line != tokens[i - 1].line)
    return next((i for i in opening if tokens[i].type in _FORMS and tokens[i].type != "ELSE"), len(tokens))


def missing_semicolon(source: Source, last: Token) -> Problem:
    return source.problem(token_span(last), f"a `;` is missing after `{last}`", "end each statement with `;`")


def mistyped(source: Source, token: Token) -> Problem:
    advice = "write `==` to compare; a lone `=` defines" if token == "=" else f"write `{MISTYPED[token]}`"
    return source.problem(token_span(token), f"`{token}` is not an operator of the rule language", advice)


def stray(source: Source, token: Token) -> Problem:
    message = (
        "this quote is never closed" if token in "\"'" else f"the character `{token}` has no meaning here"
    )
    return source.problem(token_span(token), message, _CHARACTER_ADVICE.get(token, "remove it"))


def decimal_comma(source: Source, first: Span, second: Span) -> Problem | None:
    """A problem if the two spans are digits that a bare comma joins, as in `0,25`."""
    whole, fraction = source.text[first.start : first.end], source.text[second.start : second.end]
    if source.text[first.end : second.start] != "," or not (whole.isdigit() and fraction.isdigit()):
        return None
    advice = f"write `{whole}.{fraction}` for a decimal, or `{whole}, {fraction}` for two numbers"
    if len(fraction) == 3 and whole != "0":
        advice = f"write `{whole}{fraction}` for thousands; {advice}"
    return source.problem(first.through(second), f"`{whole},{fraction}` has a comma inside a number", advice)


def unexpected(source: Source, tokens: Sequence[Token], index: int, accepted: set[str]) -> Problem:
    """The error of one statement, whose token at `index` (or whose end) the parser did not accept."""
    form = f"it is written like `{_FORMS[tokens[0].type]}`" if tokens[0].type in _FORMS else ""
    if tokens[0].type == "DOSES" and any(token.type in ("EQUAL", "WITH") for token in tokens):
        form = "several drugs are written like `doses a = 3, 6 mg with b = 400, 800 mg`"
    if tokens[0].type == "STRAY":
        return stray(source, tokens[0])
    if index == len(tokens):
        last = tokens[-1]
        if tokens[0].type == "REQUIRE" and "ELSE" in accepted:
            return source.problem(token_span(last), "this `require` lacks its `else none`", form)
        if tokens[0].type == "STOP" and {"STRING", "COMPARATOR"} <= accepted:
            return source.problem(token_span(last), "this `stop when` lacks its reason, in quotes", form)
        return source.problem(token_span(last), f"expected {_expected(accepted)} after `{last}`", form)
    token = tokens[index]
    if token.type == "STRAY" or token == "^":
        return stray(source, token)
    if token == "," and 0 < index < len(tokens) - 1:
        before, after = token_span(tokens[index - 1]), token_span(tokens[index + 1])
        if problem := decimal_comma(source, before, after):
            return problem
    if index == 0:
        advice = "a comment starts with `#`" if token == "/" else did_you_mean(token, _OPENING_WORDS)
        starts = f"a statement starts with {listed([f'`{word}`' for word in _OPENING_WORDS], 'or')}"
        return source.problem(token_span(token), f"a statement cannot start with `{token}`", advice or starts)
    message = f"expected {_expected(accepted)}, but found `{token}`"
    return source.problem(token_span(token), message, _advice(tokens, index, accepted) or form)


def _expected(accepted: set[str]) -> str:
    if {"NUMBER", "LPAR"} <= accepted:
        return "a value"
    if "COMPARATOR" in accepted:
        closers = [
            _TERMINAL_WORDS[name] for name in ("RPAR", "THEN", "ELSE", "SEMICOLON") if name in accepted
        ]
        if "STRING" in accepted:
            closers.append("the reason in quotes")
        return listed(["an operator", *closers], "or")
    return listed(sorted(_TERMINAL_WORDS[name] for name in accepted & _TERMINAL_WORDS.keys()), "or")


def _advice(tokens: Sequence[Token], index: int, accepted: set[str]) -> str:
    token, previous, word = tokens[index], tokens[index - 1], tokens[index].lower()
    keywords = [keyword for keyword in (*KEYWORDS, *CONTEXTUAL_WORDS) if keyword.upper() in accepted]
    if token.type == "NAME" and (suggestion := did_you_mean(token, keywords)):
        return suggestion
    if previous.type == "NAME" and (suggestion := did_you_mean(previous, ("if", "not", "then"))):
        return f"before it stands `{previous}`: {suggestion}"
    if (
        tokens[0].type in ("STOP", "GROUP", "WAIVE")
        and "COMPARATOR" not in accepted
        and "LPAR" not in accepted
    ):
        return ""
    if word == "between" and tokens[0].type == "DOSES":
        return "end the doses with `or between`"
    if word in ("between", "in", "within"):
        return "write a range as `0.16 <= tox < 0.33`"
    if token == "=" and previous.type == "COMPARATOR":
        return f"write `{previous}=` with no space"
    if token == "," and tokens[0].type == "SELECT":
        return "put further selectors in `ties`: `select highest target; ties lowest dose`"
    if token == "," and "AND" in accepted:
        return "join conditions with `and`"
    if "/" in (token, previous) and token == previous:
        return "a comment starts with `#`"
    if previous.type == "NUMBER" and token.type == "NAME" and tokens[0].type != "DOSES":
        return "write a number without a unit (`doses` states it), and multiply with `*`"
    if tokens[0].type == "TRIAL" and token.type == "IF":
        return "a setting cannot hold an `if`: write `define cohort_size = if …;`, then `size = cohort_size`"
    if token.type == "IF":
        return "put the whole `if … then … else …` in parentheses"
    if previous.type == "ELSE" and token.type == "ADMISSIBLE":
        return "a fallback cannot change what is admissible: write `else eligible where …`"
    if word in KEYWORDS and "NAME" in accepted and previous.type in ("DEFINE", "DECISION"):
        return f"`{word}` is a word of the language: choose another name"
    return ""
