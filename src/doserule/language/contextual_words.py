"""Words that are keywords only in their own place, so that a rule may still use them as names."""

from collections.abc import Sequence

from lark import Token

_OPENERS = {"stop": ("when",), "group": ("borrows", "from"), "waive": ("because",)}
"""Each word that opens a statement, with the further words of that statement."""
_WORDS_WITHIN = 4
"""How far from its start a statement's further words can stand."""
_BOUNDARIES = ("SEMICOLON", "LBRACE", "RBRACE")


def with_keywords(tokens: Sequence[Token]) -> list[Token]:
    """The tokens, with each contextual word that stands in its place marked as that keyword."""
    marked, start = list(tokens), 0
    for index, token in enumerate(tokens):
        if token.type in _BOUNDARIES:
            start = index + 1
        elif token.type == "NAME" and _is_keyword(tokens, start, index):
            marked[index] = token.update(type=token.upper())
    return marked


def opens_statement(tokens: Sequence[Token], index: int) -> bool:
    """Whether a contextual statement seems to begin here, although no `;` stands before it."""
    if index + 1 >= len(tokens):
        return False
    word, following = tokens[index].lower(), tokens[index + 1]
    if word == "stop":
        return following.lower() == "when"
    return word in _OPENERS and following.type == "STRING"


def _is_keyword(tokens: Sequence[Token], start: int, index: int) -> bool:
    word, opener = tokens[index].lower(), tokens[start].lower()
    if index == start:
        return word in _OPENERS
    if opener == "stop":
        return word == "when" and index == start + 1
    if opener == "doses":
        if word == "between":
            return tokens[index - 1].type == "OR"
        # Without a name after it, `with` is a unit or a label.
        return word == "with" and index + 1 < len(tokens) and tokens[index + 1].type == "NAME"
    return word in _OPENERS.get(opener, ()) and index - start <= _WORDS_WITHIN
