"""Text to a flat list of statements, as Lark's trees. One bad statement does not hide the next."""

from collections.abc import Iterator, Sequence

from lark import Token, Tree, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from doserule.core.errors import Problem
from doserule.core.limits import PROBLEMS_SHOWN
from doserule.core.source import Source, Span
from doserule.language import syntax_errors
from doserule.language.contextual_words import with_keywords
from doserule.language.parser_tables import parser

Syntax = Tree[Token]

# One character for one, so that offsets still point into the author's text.
_PASTED = str.maketrans("“”„‘’−\u200b\u2060\ufeff", '"""\'\'-   ')


def tokens_of(source: Source) -> list[Token]:
    text = source.text
    session = parser().parse_interactive(text if text.isascii() else text.translate(_PASTED))
    return with_keywords(list(session.lexer_thread.lex(session.parser_state)))


def statements_of(source: Source, problems: list[Problem]) -> list[Syntax]:
    """The file's statements. A block is its statements between an `open` and a `close`.

    A statement that does not parse adds to `problems`, and stands in the list as `broken`.
    """
    tokens = tokens_of(source)
    try:
        return _flattened(_parse(tokens))
    except UnexpectedToken:
        pass
    statements: list[Syntax] = []
    for piece in _pieces(tokens):
        while piece and len(problems) <= PROBLEMS_SHOWN:
            piece = _salvage(with_keywords(piece), source, statements, problems)
    return statements


def first_token(item: Syntax | Token) -> Token:
    while isinstance(item, Tree):
        item = item.children[0]
    return item


def last_token(item: Syntax | Token) -> Token:
    while isinstance(item, Tree):
        item = item.children[-1]
    return item


def span_of(item: Syntax | Token) -> Span:
    return Span(first_token(item).start_pos or 0, last_token(item).end_pos or 0)


def subtrees(tree: Syntax) -> list[Syntax]:
    return [child for child in tree.children if isinstance(child, Tree)]


def words(tree: Syntax) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]


def _fed(tokens: Sequence[Token]) -> InteractiveParser:
    session = parser().parse_interactive("")
    feed = session.parser_state.feed_token
    for token in tokens:
        feed(token)
    return session


def _parse(tokens: Sequence[Token]) -> Syntax:
    tree: Syntax = _fed(tokens).feed_eof()
    return tree


def _flattened(tree: Syntax) -> list[Syntax]:
    statements: list[Syntax] = []
    for statement in subtrees(tree):
        if statement.data == "decision":
            head, end = statement.children[:3], statement.children[-1:]
            statements += [Tree("open", head), *subtrees(statement), Tree("close", end)]
        else:
            statements.append(statement)
    return statements


def _pieces(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    piece: list[Token] = []
    for token in tokens:
        if token.type not in ("SEMICOLON", "RBRACE"):
            piece.append(token)
        if token.type in ("SEMICOLON", "RBRACE", "LBRACE"):
            yield piece
            piece = []
        if token.type == "RBRACE":
            yield [token]
    yield piece


def _salvage(
    piece: list[Token], source: Source, statements: list[Syntax], problems: list[Problem]
) -> list[Token]:
    """Add the first statement of `piece` to `statements`, and return the tokens after it."""
    if piece[0].type == "RBRACE":
        statements.append(Tree("close", list(piece)))
        return []
    opens = piece[-1].type == "LBRACE"
    try:
        parsed = _flattened(_parse([*piece, Token("RBRACE", "}")] if opens else piece))
    except UnexpectedToken as error:
        index = next((i for i, token in enumerate(piece) if token is error.token), len(piece))
        accepted = _fed(piece[:index]).accepts()
        if "SEMICOLON" in accepted and syntax_errors.begins_statement(piece, index):
            problems.append(syntax_errors.missing_semicolon(source, piece[index - 1]))
            _salvage(piece[:index], source, statements, problems)
            return piece[index:]
        problems.append(syntax_errors.unexpected(source, piece, index, accepted))
        rest = syntax_errors.next_statement(piece, max(index, 1))
        statements.append(Tree("broken", list(piece[:rest])))
        return piece[rest:]
    statements += parsed[:-1] if opens else parsed
    return []
