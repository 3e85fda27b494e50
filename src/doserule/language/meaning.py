"""A rule's meaning as text. Protocols cite its digest, so this form never changes."""

from collections.abc import Iterator
from hashlib import sha256

from lark import Token

from doserule.language import tree
from doserule.language.expressions import PLAIN_SIGNS, number_of
from doserule.language.syntax import Syntax, subtrees


def meaning_of(item: Syntax) -> str:
    """Small letters, plain signs, one spelling of each number, and parentheses around every operation."""
    while item.data == "group":
        item = subtrees(item)[0]
    if item.data == "number":
        return repr(number_of(item))
    parts = []
    for child in item.children:
        if not isinstance(child, Token):
            parts.append(meaning_of(child))
        elif child.type == "STRING":
            parts.append(f'"{child[1:-1].strip().lower()}"')
        elif child.type == "NUMBER":
            parts.append(repr(float(child)))
        else:
            parts.append(PLAIN_SIGNS.get(child.value) or child.value.lower())
    return parts[0] if len(parts) == 1 else f"({' '.join(parts)})"


def meaning_digest(program: tree.Program) -> str:
    text = "\n".join(statement.meaning for statement in program.statements)
    return sha256(text.encode()).hexdigest()


def unshared_statements(first: tree.Program, second: tree.Program) -> Iterator[tuple[int, int, str]]:
    """Each statement that only one rule has at that point: which rule (0 or 1), its line and its text."""
    from difflib import SequenceMatcher

    ours, theirs = ([one.meaning for one in program.statements] for program in (first, second))
    for tag, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        if tag == "equal":
            continue
        parts = first.statements[start:end], second.statements[other_start:other_end]
        for side, source in enumerate((first.source, second.source)):
            yield from ((side, source.line(span), tree.quote(source, span)) for span, _ in parts[side])
