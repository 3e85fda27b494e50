"""The one layout of a rule file. It moves white space and respells tokens, and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from lark import Token

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.quantities import PROBABILITIES
from doserule.core.source import Source, Span
from doserule.language.compiler import compile_rule
from doserule.language.expressions import BUILT_IN_COLUMNS, PLAIN_SIGNS
from doserule.language.meaning import meaning_digest
from doserule.language.syntax import Syntax, span_of, statements_of, subtrees

_WIDTH = 80
_LIST_WIDTH = 100
"""Doses and settings read best on one line, so they get more room before they are broken."""
_COMMENT_COLUMN = 50
_INDENT = "  "
_PART, _ELSE, _THEN, _WHERE, _COMMA, _LOGIC = range(6)
"""Where a line may break, the best place first. A part is a further drug, or a reason in quotes."""
_BEFORE = {"WITH": _PART, "BECAUSE": _PART, "ELSE": _ELSE, "THEN": _THEN, "AND": _LOGIC, "OR": _LOGIC}
_KNOWN_NAMES = BUILT_IN_COLUMNS | PROBABILITIES | {"tox"}


@dataclass
class _Word:
    text: str
    span: Span
    spaced: bool
    """A space stands before it."""
    joint: tuple[int, int] | None
    """If a line may break before it: the depth in brackets, then the kind of place."""
    above: list[str] = field(default_factory=list)
    """The lines before it: comments, and "" for a blank."""
    beside: str = ""
    """The comment that ends its line."""


def format_rule(text: str, name: str = "<rule>") -> str:
    """The rule in the standard layout. A rule that does not compile is refused."""
    program = compile_rule(text, name)
    formatted = "".join(f"{line}\n" for line in _lines(program.source))
    advice = "it is left as it was; please report this, with the rule"
    try:
        unchanged = meaning_digest(compile_rule(formatted, name)) == meaning_digest(program)
    except DoseRuleError as error:
        message = f"once formatted, this rule would be refused: {error.problems[0].message}"
        raise refusal(message, Place(name), "it is left as it was") from error
    if not unchanged:
        raise refusal("formatting would change the meaning of this rule", Place(name), advice)
    return formatted


def _lines(source: Source) -> Iterator[str]:
    syntax = statements_of(source, [])
    statements = [_words(source, statement) for statement in syntax]
    kinds = [str(statement.data) for statement in syntax]
    ending = _attach_comments(source, [word for statement in statements for word in statement])
    for statement in statements:
        _move_comments_off_punctuation(statement)
    _align_definitions(kinds, statements)

    indent, at_start = "", True
    for kind, statement in zip(kinds, statements, strict=True):
        above = _singly(statement[0].above, first=not at_start, last=kind != "close")
        yield from (comment and indent + comment for comment in above)
        statement[0].above = []
        if kind == "close":
            indent = ""
        elif kind != "open":
            statement[-1].text += ";"
        yield from _broken(statement, indent)
        at_start = kind == "open"
        indent = _INDENT if at_start else indent
    yield from _singly(ending, first=True, last=False)


def _words(source: Source, statement: Syntax) -> list[_Word]:
    words: list[_Word] = []
    depth, previous, glued = 0, "", True
    has_parts = statement.data == "model" and _has_parts(subtrees(statement)[0])
    for token, parent, index in _tokens(statement):
        opens_call = token == "(" and parent != "group"
        closes = token.type in ("RPAR", "RSQB")
        if closes:
            depth -= 1
        tight = glued or opens_call or closes or token in (",", "%") or (parent == "unit" and index > 0)
        place = None if parent in ("doses", "drugs") and token.type == "OR" else _BEFORE.get(token.type)
        if previous == "COMMA" or (has_parts and previous == "LPAR" and depth == 1):
            place = _COMMA
        elif token.type == "WHERE" and parent == "call":
            place = _WHERE
        elif token.type == "STRING" and parent == "stop":
            place = _PART
        text = _spelling(source, token, parent, index, is_label=statement.data in ("doses", "drugs", "trial"))
        words.append(_Word(text, span_of(token), not tight, None if place is None else (depth, place)))
        opens = token.type in ("LPAR", "LSQB")
        if opens:
            depth += 1
        previous, glued = token.type, opens or (token.type == "SIGN" and parent != "sum")
    return words


def _has_parts(kind: Syntax) -> bool:
    """Whether a model starts with several models, which read best each on its own line."""
    values = [value.data for setting in subtrees(kind)[:2] for value in subtrees(setting)]
    return values == ["kind", "kind"]


def _tokens(syntax: Syntax) -> Iterator[tuple[Token, str, int]]:
    """Each token, with the kind of its parent and its position there."""
    for index, child in enumerate(syntax.children):
        if isinstance(child, Token):
            yield child, str(syntax.data), index
        else:
            yield from _tokens(child)


def _spelling(source: Source, token: Token, parent: str, index: int, is_label: bool) -> str:
    if token.type == "STRING":
        start, end = span_of(token)
        mark = "'" if '"' in token[1:-1] else '"'
        return f"{mark}{source.text[start + 1 : end - 1]}{mark}"
    if token.type != "NAME":
        return PLAIN_SIGNS.get(token, token.lower())
    if parent == "call" and token.lower() == "p":
        return "P"
    is_builtin = parent in ("call", "kind", "selector") or (parent == "setting" and index == 0)
    # The author's own names and labels keep their capitals: `MTD`, `D1`, `mL`.
    return token.lower() if is_builtin or (token.lower() in _KNOWN_NAMES and not is_label) else str(token)


def _attach_comments(source: Source, words: list[_Word]) -> list[str]:
    """Give each word the comments around it. Returns the lines after the last."""

    def lines_between(before: _Word | None, end: int) -> list[str]:
        lines: list[str] = []
        *whole, _ = source.text[before.span.end if before else 0 : end].split("\n")
        for index, line in enumerate(whole):
            code, mark, remark = line.partition("#")
            comment, follows_code = (mark + remark).rstrip(), index == 0 or ";" in code
            if before and follows_code and not (before.beside or any(lines)):
                before.beside, lines = comment, []
            elif comment or ";" not in code:
                lines.append(comment)
        return lines

    for before, word in zip([None, *words], words, strict=False):
        word.above = lines_between(before, word.span.start)
    return lines_between(words[-1], len(source.text))


def _move_comments_off_punctuation(statement: list[_Word]) -> None:
    """A line breaks before `and` and after a comma, so comments go to that side."""
    for before, word, after in zip(statement, statement[1:], statement[2:], strict=False):
        if word.text in ("and", "or"):
            if not (before.beside or any(word.above)):
                before.beside, word.beside = word.beside, ""
            word.above, word.beside, after.above = [*word.above, word.beside, *after.above], "", []
        elif word.text == "," and (before.beside or any(word.above)):
            after.above = [*word.above, word.beside, *after.above]
            word.above, word.beside, before.beside = [], before.beside, ""
    for word in statement[1:]:
        word.above = list(filter(None, word.above))


def _align_definitions(kinds: list[str], statements: list[list[_Word]]) -> None:
    """Line up the `=` of definitions that stand on consecutive lines."""
    runs: list[list[_Word]] = [[]]
    for kind, statement in zip(kinds, statements, strict=True):
        aligned = kind == "define" and not _has_comment(statement[:3])
        if statement[0].above or not aligned:
            runs.append([])
        if aligned:
            runs[-1].append(statement[1])
    for names in filter(None, runs):
        width = min(max(len(name.text) for name in names), _WIDTH // 4)
        for name in names:
            name.text = name.text.ljust(width)


def _singly(lines: list[str], first: bool, last: bool) -> list[str]:
    """Without repeated blanks, and with a blank as the first or last line only where that is allowed."""
    kept = [line for filled, run in groupby(lines, bool) for line in (run if filled else [""])]
    if kept and not (first or kept[0]):
        del kept[0]
    return kept[:-1] if kept and not (last or kept[-1]) else kept


def _broken(statement: list[_Word], indent: str) -> Iterator[str]:
    waiting = [(statement, indent, indent + _INDENT)]
    while waiting:
        words, own, hanging = waiting.pop()
        pieces = _pieces(words, len(own), len(hanging))
        if len(pieces) > 1:
            deeper = hanging + _INDENT
            waiting += [(piece, hanging, deeper) for piece in pieces[:0:-1]] + [(pieces[0], own, deeper)]
            continue
        yield from (own + comment for comment in words[0].above)
        line = own + _joined(words)
        yield f"{line.ljust(_COMMENT_COLUMN - 3)}   {words[-1].beside}" if words[-1].beside else line


def _pieces(words: list[_Word], indent: int, hanging: int) -> list[list[_Word]]:
    """The words as one line if they may stay so; otherwise cut at their best places."""
    best = min((word.joint for word in words[1:] if word.joint), default=None)
    is_list = all(word.joint[1] in (_COMMA, _PART) for word in words[1:] if word.joint)
    if indent + len(_joined(words)) <= (_LIST_WIDTH if is_list else _WIDTH) and not _has_comment(words):
        return [words]
    pieces = [words[:1]]
    for before, word in pairwise(words):
        if word.joint == best if best else _has_comment([before, word]):
            pieces.append([])
        pieces[-1].append(word)
    if best is None or best[1] != _COMMA:
        return pieces
    filled = pieces[:1]
    for piece in pieces[1:]:
        longer = filled[-1] + piece
        if (hanging if filled[1:] else indent) + len(_joined(longer)) <= _WIDTH and not _has_comment(longer):
            filled[-1] = longer
        else:
            filled.append(piece)
    return filled


def _has_comment(words: list[_Word]) -> bool:
    return any(before.beside or word.above for before, word in pairwise(words))


def _joined(words: list[_Word]) -> str:
    return words[0].text + "".join(f" {word.text}" if word.spaced else word.text for word in words[1:])
