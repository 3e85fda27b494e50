"""Tables drawn from the errors of a table's estimates, and a rule's outcomes on them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from doserule.core.normals import few_normals
from doserule.core.values import Numbers, Values
from doserule.engine.selection import Outcomes, decide_batch
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.language.reads import columns_read, decisions_behind
from doserule.trial.table import Column, Table

TABLES = 4000
TABLES_WITHOUT_DRAWS = 200
"""Integration errors are bounds, not standard errors: drawn as the latter, they need fewer tables."""
_SEED = 1
_FEWEST_BLOCKS = 20
"""Resampling fewer would give too few different errors."""
_KEPT_CELLS = 200_000


class ErrorTables:
    """The same seeded errors, at any scale, for all of a rule's decisions."""

    def __init__(self, program: tree.Program, table: Table) -> None:
        self.program, self.table = program, table
        self.uses: dict[str, dict[str, tree.Node]] = {}
        """The columns behind each decision, those of the decisions that it uses included."""
        self._needs: dict[str, set[str]] = {}
        for decision in program.decisions:
            used = decisions_behind(program, decision)
            self._needs[decision.name] = {decision.name}.union(*(self._needs[name] for name in used))
            uses: dict[str, tree.Node] = {}
            for earlier in self.uses:
                if earlier in used:
                    uses |= self.uses[earlier]
            self.uses[decision.name] = uses | columns_read(decision.expressions(), table.columns)
        # Columns are numbered as decisions come to them, so a decision's errors ignore what follows it.
        self._read = {name: uses[name] for uses in self.uses.values() for name in sorted(uses)}
        self._streams = {name: stream for stream, name in enumerate(self._read, start=1)}
        self.counts = {name: self._count(uses) for name, uses in self.uses.items()}
        """How many of the tables each decision is judged on: 0 if nothing behind it has a known error."""
        self._errors = {name: self._drawn(name) for name in self._read if has_error(table.columns[name])}

    def behind(self, names: Iterable[str]) -> list[tree.Decision]:
        """These decisions and those that they use, in the rule's order."""
        needed = set().union(*(self._needs[name] for name in names))
        return [decision for decision in self.program.decisions if decision.name in needed]

    def columns(self, names: Iterable[str], tables: slice | Values, scale: float = 1) -> dict[str, Values]:
        """The columns behind these decisions, in some of the tables."""
        columns = {}
        for name in set().union(*(self.uses[decision] for decision in names)):
            column = self.table.columns[name]
            columns[name] = column.values[:, None]
            if name in self._errors:
                columns[name] = columns[name] + scale * self._errors[name][:, tables]
                if is_probability(self._read[name]) or column.origin == "summary":
                    columns[name].clip(0.0, 1.0, out=columns[name])
        return columns

    def outcomes(self, names: list[str], tables: slice | Values, scale: float = 1) -> Mapping[str, Outcomes]:
        program = self.program._replace(decisions=tuple(self.behind(names)))
        return decide_batch(program, self.table.doses, self.columns(names, tables, scale))

    def _count(self, uses: Iterable[str]) -> int:
        columns = [self.table.columns[name] for name in uses]
        if any(column.mcse is not None for column in columns):
            return TABLES
        return TABLES_WITHOUT_DRAWS if any(map(has_error, columns)) else 0

    def _drawn(self, name: str) -> Numbers:
        column, sketch = self.table.columns[name], self.table.sketches.get(name)
        shape = (len(column.values), max(self.counts.values()))
        if column.mcse is not None and sketch is not None:
            return np.nan_to_num(column.mcse)[:, None] * (sketch @ _resamplings(sketch.shape[1]))
        normal = _normal(self._streams[name], *shape)
        if column.mcse is not None:
            return np.nan_to_num(column.mcse)[:, None] * normal
        assert column.error is not None
        # What the calculation gives as 0, as 1, or as equal, the rule's `ties` is meant to decide.
        first_equal = (column.values[:, None] == column.values).argmax(axis=0)
        size = column.error * ((column.values > 0) & (column.values < 1))
        return np.asarray((size[:, None] * normal).take(first_equal, axis=0))


def has_error(column: Column) -> bool:
    return column.mcse is not None or column.error is not None


def _normal(stream: int, rows: int, tables: int) -> Numbers:
    """Seeded standard normal values. Small blocks are kept, since making them costs more than the rule."""
    if tables <= TABLES_WITHOUT_DRAWS:
        return few_normals(stream, rows, tables)
    return (_kept_normal if rows * tables <= _KEPT_CELLS else _kept_normal.__wrapped__)(stream, rows, tables)


@lru_cache(maxsize=16)
def _kept_normal(stream: int, rows: int, tables: int) -> Numbers:
    return np.random.default_rng([_SEED, stream]).standard_normal((rows, tables))


@lru_cache(maxsize=2)
def _resamplings(blocks: int) -> Numbers:
    """How often a bootstrap takes each block of draws, less 1, as (blocks, tables)."""
    if blocks < _FEWEST_BLOCKS:
        return _normal(0, blocks, TABLES)
    taken = np.random.default_rng([_SEED, 0]).integers(blocks, size=(TABLES, blocks))
    taken += blocks * np.arange(TABLES)[:, None]
    return np.asarray(np.bincount(taken.ravel(), minlength=taken.size).reshape(taken.shape).T - 1, float)
