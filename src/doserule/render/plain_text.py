"""Plain text that fits 80 columns. Users' text passes through `printable` here."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from doserule.core.errors import Finding, printable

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


def wrapped(text: str, width: int, indent: str = "", hanging: str = "") -> list[str]:
    """At least one line. `indent` goes before the first, and `hanging` before the others."""
    text = printable(text)
    if len(indent) + len(text) <= width:
        return [(indent + text).rstrip()]
    return textwrap.TextWrapper(width, indent, hanging, break_on_hyphens=False).wrap(text) or [""]


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    return "\n".join(wrapped(text, WIDTH, indent, indent if hanging is None else hanging))


def placed(place: str, text: str) -> str:
    """A place that is longer than a line stays whole, so that it can be copied or opened."""
    if len(place) < WIDTH:
        return paragraph(f"{place}: {text}", hanging="  ")
    return f"{printable(place)}:\n{paragraph(text, '  ')}"


def wrapped_table(headings: Sequence[str], columns: Sequence[list[list[str]]], left: Collection[int]) -> str:
    """Each cell is its printable lines. The first column and those of `left` are aligned left.

    A wide table is set closer. If that does not make it fit, its columns go on in further blocks,
    without the rows that have nothing more.
    """
    for gap, room in _SPACINGS:
        blocks = _blocks(headings, columns, left, gap, room)
        first = next(blocks)
        if len(first) == len(headings):
            return _block_text(first, gap, is_first=True)
    gap, room = _SPACINGS[0]
    blocks = _blocks(headings, columns, left, gap, room)
    return "\n\n".join(_block_text(block, gap, is_first=index == 0) for index, block in enumerate(blocks))


def finding(found: Finding) -> str:
    """A finding as it goes to standard error: its place, its code, and what to do."""
    head, place = f"[{found.code}] {found.message}", found.place
    return "\n".join(
        [
            placed(str(place), head) if place else paragraph(head, hanging="  "),
            *(f"  {line}" for line in (place.shown() if place else [])),
            *(paragraph(line, "  ") for line in found.advice.splitlines()),
        ]
    )


def _blocks(
    headings: Sequence[str], columns: Sequence[list[list[str]]], left: Collection[int], gap: int, room: int
) -> Iterator[list[_TextColumn]]:
    names = _column(headings[0], columns[0], room, is_left=True)
    block = [names]
    for index in range(1, len(headings)):
        column = _column(headings[index], columns[index], room, is_left=index in left)
        if len(block) > 1 and sum(other.width + gap for other in block) + column.width > WIDTH:
            yield block
            block = [names]
        block.append(column)
    yield block


def _column(heading: str, cells: list[list[str]], room: int, is_left: bool) -> _TextColumn:
    widest = max((len(line) for cell in cells for line in cell), default=0)
    room = max([room, widest, *(min(len(word), _SPACINGS[0][1]) for word in heading.split())])
    lines = [line for part in heading.split("\n") for line in wrapped(part, room)]
    return _TextColumn(lines, cells, max(widest, *map(len, lines)), is_left)


def _block_text(block: Sequence[_TextColumn], gap: int, is_first: bool) -> str:
    rows = [[column.heading for column in block], [["-" * column.width] for column in block]]
    for row in zip_longest(*(column.cells for column in block), fillvalue=[""]):
        if is_first or any(line.strip() for cell in row[1:] for line in cell):
            rows.append(list(row))
    return "\n".join(
        (" " * gap).join(map(_TextColumn.aligned, block, texts)).rstrip()
        for cells in rows
        for texts in zip_longest(*cells, fillvalue="")
    )
