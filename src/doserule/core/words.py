"""Words that belong to the language, and joining words into lists."""

from collections.abc import Sequence

STATISTICS = ("p", "mean", "sd", "median", "quantile")
STATEMENT_WORDS = (
    *("protocol", "doses", "define", "model", "trial", "decision"),
    *("admissible", "eligible", "select", "ties", "require", "else"),
)
KEYWORDS = (
    *STATEMENT_WORDS,
    *("where", "none", "highest", "lowest", "all", "by", "unordered", "selected"),
    *("if", "then", "or", "and", "not", "at", "true", "false"),
)
RESERVED = frozenset(KEYWORDS + STATISTICS)
CONTEXTUAL_STATEMENT_WORDS = ("group", "waive", "stop")
CONTEXTUAL_WORDS = (*CONTEXTUAL_STATEMENT_WORDS, "borrows", "from", "because", "when", "with", "between")
"""Keywords in their own statements, and free as names everywhere else."""


def listed(items: Sequence[str], joiner: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ordinal(place: int) -> str:
    """`1st`, `2nd`, `11th`. A cohort goes by its place, which need not be its number in the listing."""
    ending = "th" if 11 <= place % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{ending}"
