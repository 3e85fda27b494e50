"""Collect one table's draws, check them, and put them in order by chain and step."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doserule.core.errors import DoseRuleError
from doserule.core.values import Numbers, Values
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable, Coded, Codes
from doserule.evidence.cells import Cell, is_numeric, text_of
from doserule.evidence.dose_list import DoseList
from doserule.evidence.draws.mixtures import Watched, divides_by_name
from doserule.evidence.draws.row_slices import in_slices
from doserule.evidence.draws.shape_finder import Shape
from doserule.evidence.headers import unit_in

Buffers = dict[int, bytearray]
"""Values by column. A bytearray grows in place, where joining arrays would need them twice over."""


class Sample(NamedTuple):
    series: dict[str, list[Numbers]]
    """For each variable or parameter: the draws at each dose, or the ones that all doses share."""
    chains: list[int]
    divergent: int
    labels: dict[int, set[str]]
    """The values of each column whose name says that it tells fits apart."""


class Collector:
    """Rows go to one group of buffers for each spelling of a dose; in a wide table, all to one group."""

    def __init__(self, table: CellTable, shape: Shape, doses: DoseList) -> None:
        self.table, self.shape, self.doses = table, shape, doses
        self._names = {column: name for name, columns in shape.variables.items() for column in columns}
        self._names |= dict.fromkeys(shape.variables.get("tox", ()), "tox")
        self._names |= {column: name for name, column in shape.parameters.items()}
        self._watched = {column: Watched(table, column) for column in shape.watched}
        self._groups: list[Buffers] = []
        self._spellings, self._chains = Codes(), Codes()
        self._first_seen: list[DoseRuleError] = []
        self._divergent = self._values = 0

    def sample(self) -> Sample:
        shape = self.shape
        numeric = [column for column in (*self._names, shape.step) if column is not None]
        coded = [column for column in (*shape.dose, shape.chain, shape.divergent) if column is not None]
        for block in self.table.blocks(numeric, [*coded, *self._watched]):
            self._count(block)
            codes = {column: one.codes(block) for column, one in self._watched.items() if block.rows}
            for rows, part in in_slices(block):
                self._add(part, [(column, whole[rows]) for column, whole in codes.items()])
        if not self._groups:
            raise self.table.refusal("there are no draws under the header", "give one row for each draw")
        for buffers in self._groups:
            for column, watched in self._watched.items():
                watched.check(np.frombuffer(buffers.pop(column), np.int8))
        if not shape.dose:
            columns, chains, _ = self._in_order(self._groups.pop(), "")
            series = {name: [columns[i] for i in found] for name, found in shape.variables.items()}
            series |= {name: [columns[column]] for name, column in shape.parameters.items()}
            return Sample(series, chains, self._divergent, self._labels())
        return self._long_sample()

    def _labels(self) -> dict[int, set[str]]:
        headers = self.table.headers
        return {i: watched.values() for i, watched in self._watched.items() if divides_by_name(headers[i])}

    def _count(self, block: CellTable) -> None:
        self._values += block.rows * len(self._names)
        if self._values > maxima.DRAW_VALUES:
            raise block.refusal(
                f"there are more values than the limit of {maxima.DRAW_VALUES:,}", "thin the draws"
            )

    def _add(self, block: CellTable, watched: list[tuple[int, Values]]) -> None:
        shape = self.shape
        if shape.divergent is not None:
            flags = block.coded(shape.divergent)
            diverged = np.array(
                [text_of(cell).lower() in ("1", "1.0", "1,0", "true") for cell in flags.cells]
            )
            self._divergent += int(diverged[flags.codes].sum())
        groups = list(self._rows_by_group(block))
        for column, values in itertools.chain(self._checked(block), watched):
            for buffers, rows in groups:
                buffers.setdefault(column, bytearray()).extend(np.ascontiguousarray(values[rows]).data)

    def _rows_by_group(self, block: CellTable) -> Iterator[tuple[Buffers, slice | Values]]:
        if not self.shape.dose:
            self._groups = self._groups or [{}]
            yield self._groups[0], slice(None)
            return
        codes = self._dose_codes(block)
        order, counts = codes.argsort(kind="stable"), np.bincount(codes)
        for group, rows in enumerate(np.split(order, counts.cumsum()[:-1])):
            if group == len(self._groups):
                self._groups.append({})
                self._first_seen.append(block.refusal("", "", int(rows[0])))
            if len(rows):
                yield self._groups[group], rows

    def _dose_codes(self, block: CellTable) -> Values:
        first, *others = self.shape.dose
        cells, codes = block.coded(first)
        if others:
            cells = _amounts(block, first, cells)
        for column in others:
            more, more_codes = block.coded(column)
            more = _amounts(block, column, more)
            pairs, codes = np.unique(codes.astype(np.int64) * len(more) + more_codes, return_inverse=True)
            cells = [f"{cells[pair // len(more)]}+{more[pair % len(more)]}" for pair in pairs.tolist()]
        return self._coded(block, first, Coded(cells, codes), self._spellings, maxima.DOSE_SPELLINGS, "doses")

    def _coded(
        self, block: CellTable, column: int, found: Coded, known: Codes, limit: int, what: str
    ) -> Values:
        cells, codes = found
        numbers = [known[cell] for cell in cells[: limit + 1]]
        if len(known) > limit or len(cells) > len(numbers):
            message = f"{block.title(column)} has more {what} than the limit of {limit:,}"
            raise block.refusal(message, "check that the columns stand under their headers")
        recoded: Values = np.array(numbers, dtype=np.int16)[codes]
        return recoded

    def _checked(self, block: CellTable) -> Iterator[tuple[int, Values]]:
        step, chain = self.shape.step, self.shape.chain
        for column, name in self._names.items():
            values = np.ascontiguousarray(block.numbers(column))
            block.refuse_where(
                np.isnan(values), column, "is a missing draw", "every row must be a complete draw"
            )
            if name == "tox":
                advice = "draws of `tox` lie from 0 to 1: give the probability, not its logit or a percentage"
                block.refuse_where((values < 0) | (values > 1), column, "is not a probability", advice)
            if name == "slope":
                advice = "if this is the slope's logarithm, name it with --column log_beta=HEADER"
                block.refuse_where(values <= 0, column, "is not a slope above 0", advice)
            yield column, values
        if step is not None:
            steps = block.numbers(step)
            wrong = (steps != np.floor(steps)) | (np.abs(steps) >= 2**31)
            block.refuse_where(wrong, step, "does not number a draw", "write a whole number in every row")
            yield step, steps.astype(np.int32)
        if chain is not None:
            yield chain, self._coded(block, chain, block.coded(chain), self._chains, maxima.CHAINS, "chains")

    def _in_order(self, buffers: Buffers, where: str) -> tuple[dict[int, Numbers], list[int], Values | None]:
        """The columns by chain and step, the chains' lengths, and the steps."""
        shape = self.shape
        columns = {column: np.frombuffer(buffers.pop(column)) for column in self._names}
        rows = len(next(iter(columns.values())))
        steps = None if shape.step is None else np.frombuffer(buffers.pop(shape.step), np.int32)
        if shape.chain is not None:
            chains = self._chain_ranks()[np.frombuffer(buffers.pop(shape.chain), np.int16)]
        else:
            chains = _restarts(steps) if steps is not None and not shape.dose else np.zeros(rows, np.int16)
        if not _ascending(chains, steps):
            order = np.lexsort((chains,) if steps is None else (steps, chains))
            chains, steps = chains[order], None if steps is None else steps[order]
            for values in columns.values():
                values[:] = values[order]
            if steps is not None and shape.step is not None and not _ascending(chains, steps):
                again = steps[1:][(steps[1:] == steps[:-1]) & (chains[1:] == chains[:-1])][0]
                message = f"{self.table.title(shape.step)} {again} is repeated{where}"
                raise self.table.refusal(
                    message, "give each draw once, and name the chains with --column chain=HEADER"
                )
        return columns, np.bincount(chains).tolist(), steps

    def _chain_ranks(self) -> Values:
        """`1` and `1.0` are one chain, and the order of the rows does not decide that of the chains."""
        keys = [(len(text), text) for text in (text_of(cell).removesuffix(".0") for cell in self._chains)]
        ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
        return np.array([ranks[key] for key in keys], dtype=np.int16)

    def _long_sample(self) -> Sample:
        def refuse(message: str, advice: str, group: int | None) -> DoseRuleError:
            if group is None:
                return self.table.refusal(message, advice)
            seen = self._first_seen[group].problems[0]
            return DoseRuleError(seen._replace(message=seen.message + message, advice=advice))

        spellings: list[Cell] = list(self._spellings)
        unit = unit_in(self.table.headers[self.shape.dose[0]]) if len(self.shape.dose) == 1 else None
        positions = self.doses.locate(spellings, self.table, refuse, unit, once=False, complete=True)
        assert self.doses.doses
        merged: dict[int, Buffers] = {}
        for position, group in zip(positions, self._groups, strict=True):
            if merged.setdefault(position, group) is not group:
                for index, values in group.items():
                    merged[position][index] += values
        self._groups.clear()
        series: dict[str, list[Numbers]] = {name: [] for name in self.shape.variables}
        first = None
        for position in range(len(merged)):
            dose = self.doses.doses.named(position)
            columns, chains, steps = self._in_order(merged.pop(position), f" at {dose}")
            first = first or (chains, steps, dose)
            if chains != first[0] or (steps is not None and (steps != first[1]).any()):
                message = f"the {sum(chains):,} draws at {dose} are not the same draws"
                message += f" as the {sum(first[0]):,} at {first[2]}"
                raise self.table.refusal(message, "give every dose a row for each chain and draw")
            for name, (index,) in self.shape.variables.items():
                series[name].append(columns[index])
        chains = [length for length in chains if length]
        return Sample(series, chains, self._divergent // len(self.doses.doses.labels), self._labels())


def _amounts(block: CellTable, column: int, cells: list[Cell]) -> list[Cell]:
    """A drug's amounts, each with the header's unit if it has none of its own."""
    unit = unit_in(block.headers[column])
    return [f"{text_of(cell)} {unit}" if unit and is_numeric(cell) else text_of(cell) for cell in cells]


def _ascending(chains: Values, steps: Values | None) -> bool:
    if steps is None:
        return bool((chains[1:] >= chains[:-1]).all())
    return bool(((chains[1:] > chains[:-1]) | ((chains[1:] == chains[:-1]) & (steps[1:] > steps[:-1]))).all())


def _restarts(steps: Values) -> Values:
    """With no chain column, steps that run through the same numbers several times are chains, stacked."""
    starts = np.flatnonzero(steps == steps[0])
    length = len(steps) // len(starts)
    stacked = len(starts) * length == len(steps) and (steps.reshape(-1, length) == steps[:length]).all()
    if stacked and length > 1 and len(starts) <= maxima.CHAINS:
        return np.arange(len(starts), dtype=np.int16).repeat(length)
    return np.zeros(len(steps), np.int16)
