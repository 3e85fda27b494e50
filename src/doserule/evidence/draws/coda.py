"""CODA, as JAGS and BUGS write it: an index of variables, and a file of values for each chain."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Numbers
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import cell_of, quoted
from doserule.evidence.delimited import lines_of
from doserule.evidence.draws.stream import TextFile
from doserule.evidence.sources import base_name
from doserule.evidence.supplied import Input

_ENTRY = re.compile(r'\s*"?([^\W\d][^\s"]*)"?\s+([0-9]{1,15})\s+([0-9]{1,15})\s*')


class Entry(NamedTuple):
    """A variable, and the lines of each chain's file that hold it."""

    name: str
    first: int
    last: int


def index_in(text: str) -> list[Entry] | None:
    """The entries, if this is a CODA index: its variables take up the lines in turn, from the first."""
    entries: list[Entry] = []
    if not _ENTRY.match(text.removeprefix("\ufeff")):
        return None
    for line in filter(str.strip, lines_of(text)):
        match = _ENTRY.fullmatch(line)
        if not match or not (entries[-1].last if entries else 0) + 1 == int(match[2]) <= int(match[3]):
            return None
        entries.append(Entry(match[1], int(match[2]), int(match[3])))
    return entries or None


class CodaChain(CellTable):
    def __init__(self, index: list[Entry], text: TextFile, blocks: Iterable[str]) -> None:
        file = text.file
        pairs = np.concatenate([np.empty((0, 2)), *_pairs(blocks, file)])
        if len(pairs) != index[-1].last:
            message = f"this file has {len(pairs):,} values, but the CODA index lists {index[-1].last:,}"
            raise refusal(message, Place(file), "give the index and the chains of one finished run")
        parts = [pairs[entry.first - 1 : entry.last] for entry in index]
        for entry, part in zip(index, parts, strict=True):
            if not np.array_equal(part[:, 0], parts[0][:, 0]) or (np.diff(part[:, 0]) <= 0).any():
                message = (
                    f"the iterations of {quoted(entry.name)} do not rise in step with the other variables'"
                )
                advice = "monitor every variable over the same iterations, and give that run's own index"
                raise refusal(message, Place(file, entry.first), advice)
        origin = Input("draws", base_name(file), text.sha256.hexdigest(), "coda")
        columns = [part[:, 1] for part in parts]
        super().__init__(origin, file, [entry.name for entry in index], columns, lines=range(len(parts[0])))
        self._index = index

    def line(self, row: int, column: int) -> int:
        return self._index[column].first + row


def _pairs(blocks: Iterable[str], file: str) -> Iterator[Numbers]:
    start = 1
    for block in blocks:
        lines = lines_of(block)
        try:
            pairs = np.loadtxt(lines, ndmin=2, comments=None) if block.strip() else np.empty((0, 2))
        except ValueError:
            pairs = np.empty((0, 0))
        if pairs.shape[1] != 2:
            pairs = np.array(
                [_pair(line, Place(file, n)) for n, line in enumerate(lines, start) if line.strip()]
            )
        start += len(lines)
        yield pairs


def _pair(line: str, place: Place) -> tuple[float, float]:
    """JAGS writes NA for a missing value, which matters only if the rule reads that variable."""
    try:
        iteration, value = line.split()
        return float(iteration), float(cell_of(value) or "nan")
    except ValueError:
        message = "a line of a CODA chain must hold an iteration and a value"
        raise refusal(message, place, "check that the file is complete") from None
