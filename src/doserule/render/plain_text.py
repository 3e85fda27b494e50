"""Plain text that fits 80 columns. Users' text passes through `printable` here."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from doserule.core.errors import Finding, Problem, printable

WIDTH = 80
_SPACINGS = ((3, 24), (2, 24), (2, 16), (2, 12))
"""The gap between columns and the width of headings, from the roomiest."""


class _TextColumn(NamedTuple):
    heading: list[str]
    cells: list[list[str]]
    width: int
    is_left: bool

    def aligned(self, text: str) -> str:
        return text.ljust(self.width) if self.is_left else text.rjust(self.width)


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    later = indent if hanging is None else hanging
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False
    )


def section(title: str, items: Sequence[str], indent: str = "  ", hanging: str = "    ") -> list[str]:
    """A block of items under a title; no block if there are none."""
    return ["\n".join([title, *(paragraph(item, indent, hanging) for item in items)])] if items else []


def table(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> str:
    """The first column is aligned left and the rest right. A heading may have several lines."""
    return wrapped_table(headings, [[[printable(cell)] for cell in column] for column in columns], ())


def wrapped_table(headings: Sequence[str], columns: Sequence[list[list[str]]], left: Collection[int]) -> str:
    """Each cell is its printable lines. The first column and those of `left` are aligned left.

    A wide table is set closer. If that does not make it fit, its columns go on in further blocks,
    without the rows that have nothing more.
    """
    for gap, room in (*_SPACINGS, _SPACINGS[0]):
        blocks = _blocks(headings, columns, {0, *left}, gap, room)
        if len(blocks) == 1:
            break
    return "\n\n".join("\n".join(_lines(block, gap, block is blocks[0])) for block in blocks)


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
    headings: Sequence[str], columns: Sequence[list[list[str]]], left: set[int], gap: int, room: int
) -> list[list[_TextColumn]]:
    first, *others = (
        _column(heading, cells, room, is_left=index in left)
        for index, (heading, cells) in enumerate(zip(headings, columns, strict=True))
    )
    blocks = [[first]]
    for column in others:
        used = sum(other.width + gap for other in blocks[-1])
        if len(blocks[-1]) > 1 and used + column.width > WIDTH:
            blocks.append([first])
        blocks[-1].append(column)
    return blocks


def _column(heading: str, cells: list[list[str]], room: int, is_left: bool) -> _TextColumn:
    widest = max((len(line) for cell in cells for line in cell), default=0)
    room = max([room, widest, *(min(len(word), _SPACINGS[0][1]) for word in heading.split())])
    lines = [
        line
        for part in heading.split("\n")
        for line in textwrap.wrap(printable(part), room, break_on_hyphens=False) or [""]
    ]
    return _TextColumn(lines, cells, max(widest, *map(len, lines)), is_left)


def _lines(block: Sequence[_TextColumn], gap: int, is_first: bool) -> Iterator[str]:
    rows = [[column.heading for column in block], [["-" * column.width] for column in block]]
    for row in zip_longest(*(column.cells for column in block), fillvalue=[""]):
        if is_first or any(line.strip() for cell in row[1:] for line in cell):
            rows.append(list(row))
    for cells in rows:
        for texts in zip_longest(*cells, fillvalue=""):
            yield (" " * gap).join(map(_TextColumn.aligned, block, texts)).rstrip()
