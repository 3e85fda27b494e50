"""A Pygments lexer, so that rules are coloured in documents and notebooks."""

import re
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from doserule.core.words import KEYWORDS
from doserule.trial.columns import FROM_HISTORY

_NAME = r"[^\W\d]\w*"
_TEXT_FOLLOWS = r"(?=\s*[\"'“”„‘’])"
_OPERATOR_WORDS = ("and", "or", "not", "at")
_CONTEXTUAL = (
    r"stop\s+when\b",
    r"borrows\s+from\b",
    rf"(?:group|waive|because)\b{_TEXT_FOLLOWS}",
    rf"with\b(?=\s+{_NAME}\s*=)",
)
"""These are names anywhere else."""


class DoseRuleLexer(RegexLexer):
    name = "doserule"
    aliases: ClassVar[list[str]] = ["doserule", "rule"]
    filenames: ClassVar[list[str]] = ["*.rule"]
    flags = re.IGNORECASE | re.MULTILINE

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"[\s\u200b\u2060\ufeff]+", Whitespace),
            (r"#.*", Comment.Single),
            (r"[\"“”„][^\"“”„\n]*[\"“”„]|['‘’][^'‘’\n]*['‘’]", String),
            (r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?%?", Number),
            (r"doses\b", Keyword, "doses"),
            ("|".join(_CONTEXTUAL), Keyword),
            (rf"(?:(?<=\bdefine )|(?<=\bdecision )){_NAME}", Name.Variable),
            (words(("true", "false"), suffix=r"\b"), Keyword.Constant),
            (words(_OPERATOR_WORDS, suffix=r"\b"), Operator.Word),
            (words(KEYWORDS, suffix=r"\b"), Keyword),
            (rf"{_NAME}(?=\()", Name.Function),
            (words(("dose", "level", "tox", *sorted(FROM_HISTORY)), suffix=r"\b"), Name.Builtin),
            (_NAME, Name),
            (r"[<>=!]=|[-−+*/^%<>=≤≥≠]", Operator),
            (r"[;,(){}\[\]]", Punctuation),
        ],
        "doses": [
            (r";", Punctuation, "#pop"),
            (r"or\s+between\b", Keyword),
            include("root"),
        ],
    }
