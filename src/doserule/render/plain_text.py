"""Plain text that fits 80 columns. Users' text passes through `printable` here."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from doserule.core.errors import Finding, Problem, printable

WIDTH = 80
_SPACINGS = ((3, 24), (2, 24), (2, 16), (2, 12))
"""The gap between columns and the width of headings, from the roomiest."""

_Column = tuple[list[str], list[str]]
"""The lines of its heading, and its cells."""


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    later = indent if hanging is None else hanging
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False
    )


def section(title: str, items: Sequence[str], indent: str = "  ", hanging: str = "    ") -> list[str]:
    """A block of items under a title; no block if there are none."""
    return ["\n".join([title, *(paragraph(item, indent, hanging) for item in items)])] if items else []


def table(headings: Sequence[str], columns: Sequence[Sequence[str]], left: Collection[int] = ()) -> str:
    """The first column and those of `left` are aligned left. A heading may have several lines.

    A wide table is set closer. If that does not make it fit, its columns go on in further blocks.
    """
    cells = [list(map(printable, column)) for column in columns]
    for gap, room in (*_SPACINGS, _SPACINGS[0]):
        blocks = _blocks(headings, cells, {0, *left}, gap, room)
        if len(blocks) == 1:
            break
    return "\n\n".join("\n".join(_lines(block, gap)) for block in blocks)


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


def _blocks(
    headings: Sequence[str], columns: Sequence[list[str]], left: set[int], gap: int, room: int
) -> list[list[_Column]]:
    first, *others = (
        _column(heading, cells, room, is_left=i in left)
        for i, (heading, cells) in enumerate(zip(headings, columns, strict=True))
    )
    blocks = [[first]]
    for part in others:
        used = sum(len(other[0][0]) + gap for other in blocks[-1])
        if len(blocks[-1]) > 1 and used + len(part[0][0]) > WIDTH:
            blocks.append([first])
        blocks[-1].append(part)
    return blocks


def _column(heading: str, cells: Sequence[str], room: int, is_left: bool) -> _Column:
    words = (min(len(word), _SPACINGS[0][1]) for word in heading.split())
    room = max([room, *words, *map(len, cells)])
    lines = [
        line
        for part in heading.split("\n")
        for line in textwrap.wrap(printable(part), room, break_on_hyphens=False) or [""]
    ]
    width, align = max(map(len, [*lines, *cells])), str.ljust if is_left else str.rjust
    return [align(line, width) for line in lines], [align(cell, width) for cell in cells]


def _lines(block: Sequence[_Column], gap: int) -> Iterator[str]:
    widths, height = [len(heading[0]) for heading, _ in block], max(len(heading) for heading, _ in block)
    headings = [heading + [" " * len(heading[0])] * (height - len(heading)) for heading, _ in block]
    rows = [*zip(*headings, strict=True), ["-" * width for width in widths]]
    for row in (*rows, *zip_longest(*(cells for _, cells in block), fillvalue="")):
        yield (" " * gap).join(row).rstrip()
