"""CODA, as JAGS and BUGS write it: an index of variables, and a file of values for each chain."""

import re
from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.values import Flags, Numbers, Values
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
        draws = index[0].last
        values, stray = _values(blocks, file, draws)
        if len(values) != index[-1].last:
            message = f"this file has {len(values):,} values, but the CODA index lists {index[-1].last:,}"
            raise refusal(message, Place(file), "give the index and the chains of one finished run")
        columns = [values[entry.first - 1 : entry.last] for entry in index]
        for entry, column in zip(index, columns, strict=True):
            if len(column) != draws or (stray is not None and stray < entry.last):
                message = (
                    f"the iterations of {quoted(entry.name)} do not rise in step with the other variables'"
                )
                advice = "monitor every variable over the same iterations, and give that run's own index"
                raise refusal(message, Place(file, entry.first), advice)
        origin = Input("draws", base_name(file), text.sha256.hexdigest(), "coda")
        super().__init__(origin, file, [entry.name for entry in index], columns, lines=range(draws))
        self._index = index

    def line(self, row: int, column: int) -> int:
        return self._index[column].first + row


def _values(blocks: Iterable[str], file: str, draws: int) -> tuple[Numbers, int | None]:
    """All values, and the position of the first whose iteration is out of step, if there is one.

    Only the first variable's iterations are kept, and the others are held against them as they pass.
    """
    values, iterations, stray = array("d"), array("d"), None
    for pairs in _pairs(blocks, file):
        start = len(values)
        values.frombytes(pairs[:, 1].tobytes())
        iterations.frombytes(pairs[: max(0, draws - start), 0].tobytes())
        if stray is None and len(pairs):
            wrong = _out_of_step(
                pairs[:, 0], np.arange(start, len(values)) % draws, np.frombuffer(iterations)
            )
            stray = start + int(wrong.argmax()) if wrong.any() else None
    return np.frombuffer(values), stray


def _out_of_step(found: Numbers, draw: Values, expected: Numbers) -> Flags:
    return np.asarray((found != expected[draw]) | ((draw > 0) & (found <= expected[draw - 1])))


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
