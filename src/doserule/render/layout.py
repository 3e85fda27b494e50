"""Plain text that fits 80 columns. Users' text passes through `printable` here."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from doserule.core.errors import Finding, Problem, printable

WIDTH = 80
_GAP = "   "
_HEADING_WIDTH = 24


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    later = indent if hanging is None else hanging
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False
    )


def table(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left and the rest right. Columns that do not fit go on in further blocks.

    A heading may have several lines, and long ones are wrapped.
    """
    parts = [
        _column(heading, cells, is_first=not i)
        for i, (heading, cells) in enumerate(zip(headings, columns, strict=True))
    ]
    blocks = [[parts[0]]]
    for part in parts[1:]:
        used = sum(len(other[0][0]) + len(_GAP) for other in blocks[-1])
        if len(blocks[-1]) > 1 and used + len(part[0][0]) > WIDTH:
            blocks.append([parts[0]])
        blocks[-1].append(part)
    return "\n\n".join("\n".join(_lines(block)) for block in blocks)


def finding(found: Finding) -> str:
    """A finding as it goes to standard error: its place, its code, and what to do."""
    head, *below = str(Problem(f"[{found.code}] {found.message}", found.place)).split("\n")
    return "\n".join(
        [
            paragraph(head, hanging="  "),
            *below,
            *(paragraph(line, "  ") for line in found.advice.splitlines()),
        ]
    )


def _column(heading: str, cells: Sequence[str], is_first: bool) -> tuple[list[str], list[str]]:
    cells = [printable(cell) for cell in cells]
    room = max([_HEADING_WIDTH, *map(len, cells)])
    lines = [
        line
        for part in heading.split("\n")
        for line in textwrap.wrap(printable(part), room, break_on_hyphens=False) or [""]
    ]
    width, align = max(map(len, [*lines, *cells])), str.ljust if is_first else str.rjust
    return [align(line, width) for line in lines], [align(cell, width) for cell in cells]


def _lines(block: Sequence[tuple[list[str], list[str]]]) -> Iterator[str]:
    widths, height = [len(heading[0]) for heading, _ in block], max(len(heading) for heading, _ in block)
    headings = [heading + [" " * len(heading[0])] * (height - len(heading)) for heading, _ in block]
    rows = [*zip(*headings, strict=True), ["-" * width for width in widths]]
    for row in (*rows, *zip_longest(*(cells for _, cells in block), fillvalue="")):
        yield _GAP.join(row).rstrip()
