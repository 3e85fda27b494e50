"""Could computing error change a decision? The rule is run again on tables drawn from that error."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Flags, Numbers, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, Outcomes, decide, decide_batch
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.language.reads import columns_read, depended_on
from doserule.language.tree import outside_posterior, quote, walk
from doserule.trial.table import Column, Table

UNSTABLE_SHARE = 0.01
_TABLES = 4000
_TABLES_WITHOUT_DRAWS = 200
"""Integration errors are bounds, not standard errors: drawn as the latter, they need fewer tables."""
_SEED = 1
_FEWEST_DRAWS = 100
"""With fewer, that no draw met a condition says too little for its error to count as nil."""
_LARGEST_FACTOR = 1000.0
"""On the size of errors, so a million on the number of draws."""
_TABLES_EXAMINED = 200
_Verdicts = dict[tuple[frozenset[str], float], dict[str, bool]]
"""For the columns in error and a factor on their errors, whether each decision is stable."""


class Assessment(NamedTuple):
    """See `records.decision.StabilityCheck`. An alternative is a batch of one table, with its share."""

    tables: int
    errors_unknown: list[str]
    distrusted: list[str]
    alternatives: tuple[tuple[Outcomes, float], ...] = ()
    responsible: str | None = None
    responsible_doses: tuple[int, ...] = ()
    times_more_draws: float | None = None
    draws_needed: float | None = None
    ess_needed: float | None = None


def verdict(
    share_changed: float, distrusted: bool, errors_unknown: bool
) -> Literal["stable", "unstable", "unknown"]:
    if distrusted or share_changed > UNSTABLE_SHARE + 1e-9:
        return "unstable"
    return "unknown" if errors_unknown else "stable"


def assess(
    program: tree.Program, table: Table, decided: Mapping[str, Decided], nominal: Evaluator
) -> dict[str, Assessment]:
    """`nominal` is the evaluator that recorded the decisions.

    The last goes first, since its reruns also settle those that it uses, where they read the same columns.
    """
    known: _Verdicts = {}
    return {
        one.name: _assess(
            program._replace(decisions=tuple(depended_on(program, one))), table, decided, nominal, known
        )
        for one in reversed(program.decisions)
    }


def _assess(
    program: tree.Program, table: Table, decided: Mapping[str, Decided], nominal: Evaluator, known: _Verdicts
) -> Assessment:
    """For the last decision of a program that holds only those that it uses."""
    found = decided[program.decisions[-1].name].outcomes
    uses = columns_read(program.clause_expressions(), table.columns)
    columns = {name: table.columns[name] for name in uses}
    unknown = [name for name, column in columns.items() if _error_is_unknown(name, column, uses[name])]
    result = Assessment(0, unknown, [name for name in columns if name in table.distrusted])
    if all(column.mcse is None and column.error is None for column in columns.values()):
        return result

    trials = _Trials(program, table, uses, decided, known)
    outcomes = trials.outcomes(1.0)[program.decisions[-1].name]
    changed = outcomes.differs_from(found)
    result = result._replace(tables=trials.count, alternatives=tuple(_alternatives(outcomes, changed)))
    counts = [
        column.draws for column in columns.values() if column.draws is not None and column.mcse is not None
    ]
    draws = float(np.nan_to_num(counts).max()) or None if counts else None
    if changed.mean() <= UNSTABLE_SHARE:
        independent = any(column.mcse is not None and column.ess is None for column in columns.values())
        if not (independent and draws):
            return result
        return result._replace(
            ess_needed=_rounded_up(draws / trials.widest_stable(1, math.sqrt(draws)) ** 2, draws)
        )

    responsible, doses = trials.responsible(outcomes, changed, nominal)
    result = result._replace(responsible=responsible, responsible_doses=doses)
    if trials.count == _TABLES_WITHOUT_DRAWS or not trials.is_stable(1 / _LARGEST_FACTOR):
        return result
    times = trials.widest_stable(1 / _LARGEST_FACTOR, 1) ** -2
    return result._replace(
        times_more_draws=_rounded_up(times), draws_needed=draws and _rounded_up(times * draws)
    )


def _error_is_unknown(name: str, column: Column, use: tree.Node) -> bool:
    if column.origin in ("data", "model") or column.values.dtype.kind != "f":
        return False
    known = ~np.isnan(column.values)
    if column.mcse is None:
        # Whole numbers that are no probabilities, such as counts and grades, are not estimates.
        estimated = name in PROBABILITIES or isinstance(use, tree.Defined)
        return estimated or bool((column.values[known] % 1).any())
    too_few = (
        np.zeros_like(known) if column.draws is None else (column.mcse == 0) & (column.draws < _FEWEST_DRAWS)
    )
    return bool(((np.isnan(column.mcse) | too_few) & known).any())


class _Trials:
    """The same seeded errors at any scale, for one decision and those that it uses."""

    def __init__(
        self,
        program: tree.Program,
        table: Table,
        uses: Mapping[str, tree.Node],
        decided: Mapping[str, Decided],
        known: _Verdicts,
    ) -> None:
        self._program, self._table, self._uses = program, table, uses
        self._decided, self._known, self._name = decided, known, program.decisions[-1].name
        self.count = (
            _TABLES if any(table.columns[name].mcse is not None for name in uses) else _TABLES_WITHOUT_DRAWS
        )
        self._errors = dict(self._drawn_errors())

    def _drawn_errors(self) -> Iterator[tuple[str, Numbers]]:
        doses = len(self._table.doses.labels)
        for stream, name in enumerate(sorted(self._uses), start=1):
            column, sketch = self._table.columns[name], self._table.sketches.get(name)
            if column.mcse is not None:
                normal = (
                    _normal(stream, doses, self.count)
                    if sketch is None
                    else sketch @ _normal(0, sketch.shape[1], self.count)
                )
                yield name, np.nan_to_num(column.mcse)[:, None] * normal
            elif column.error is not None:
                # What the calculation gives as 0, as 1, or as equal, the rule's `ties` is meant to decide.
                first_equal = (column.values[:, None] == column.values).argmax(axis=0)
                size = column.error * ((column.values > 0) & (column.values < 1))
                yield name, (size[:, None] * _normal(stream, doses, self.count))[first_equal]

    def _columns(self, scale: float, tables: slice | Values = slice(None)) -> dict[str, Values]:
        columns = {name: self._table.columns[name].values[:, None] for name in self._uses}
        for name, errors in self._errors.items():
            columns[name] = columns[name] + scale * errors[:, tables]
            if is_probability(self._uses[name]) or self._table.columns[name].origin == "summary":
                np.clip(columns[name], 0, 1, out=columns[name])
        return columns

    def outcomes(self, scale: float) -> dict[str, Outcomes]:
        return decide_batch(self._program, self._table.doses, self._columns(scale))

    def is_stable(self, scale: float) -> bool:
        stable = self._known.setdefault((frozenset(self._uses), scale), {})
        if self._name not in stable:
            for name, outcomes in self.outcomes(scale).items():
                changed = outcomes.differs_from(self._decided[name].outcomes)
                stable[name] = bool(changed.mean() <= UNSTABLE_SHARE)
        return stable[self._name]

    def widest_stable(self, low: float, high: float) -> float:
        """About the largest factor on the errors at which the decision is stable, as it is at `low`."""
        while high > 1.04 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.is_stable(middle) else (low, middle)
        return low

    def responsible(
        self, outcomes: Outcomes, changed: Flags, nominal: Evaluator
    ) -> tuple[str | None, tuple[int, ...]]:
        """The comparison whose verdict best tells the changed tables from the rest, or else the ranking."""
        program, source = self._program, self._program.source
        sample = np.concatenate([np.flatnonzero(group)[:_TABLES_EXAMINED] for group in (changed, ~changed)])
        evaluate = Evaluator(source, self._table.doses, self._columns(1.0, sample), record=True)
        decided = decide(program.decisions, evaluate, len(sample))
        moved = changed[sample]
        weights = np.where(moved, 1 / moved.sum(), -1 / max(1, (~moved).sum()))
        best: tuple[float, str | None, tuple[int, ...]] = (0.3, None, ())
        for node in walk(program.clause_expressions(), outside_posterior):
            if isinstance(node, tree.Compare) and node in evaluate.values and node in nominal.values:
                scores = ((evaluate.values[node] != nominal.values[node]) * weights).sum(axis=1)
                if scores.max() > best[0] + 1e-9:
                    best = scores.max(), quote(source, node.span), (int(scores.argmax()),) * (len(scores) > 1)
        if best[1]:
            return best[1:]
        steps = (
            record.step for one in decided.values() for branch in one.branches for record in branch.steps
        )
        uncertain = (
            step for step in steps if columns_read(step.arguments, self._uses).keys() & self._errors.keys()
        )
        found = self._decided[self._name].outcomes
        rivals = (outcomes.selected[:, changed] != found.selected).mean(axis=1) >= 0.25
        return next((quote(source, step.span) for step in uncertain), None), tuple(
            np.flatnonzero(rivals).tolist()
        )


def _normal(stream: int, rows: int, tables: int) -> Numbers:
    """Seeded standard normal values. Small blocks are kept, since making them costs more than the rule."""
    return (_kept_normal if rows * tables <= 200_000 else _kept_normal.__wrapped__)(stream, rows, tables)


@lru_cache(maxsize=16)
def _kept_normal(stream: int, rows: int, tables: int) -> Numbers:
    return np.random.default_rng([_SEED, stream]).standard_normal((rows, tables))


def _alternatives(outcomes: Outcomes, changed: Flags) -> list[tuple[Outcomes, float]]:
    if not changed.any():
        return []
    others = outcomes.of(changed)
    keys = np.vstack([np.packbits(others.selected, axis=0), others.undecided, others.label])
    _, first, counts = np.unique(keys, axis=1, return_index=True, return_counts=True)
    return [
        (others.of(first[[i]]), int(counts[i]) / len(changed)) for i in np.argsort(-counts, kind="stable")
    ]


def _rounded_up(value: float, at_most: float = math.inf) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return min(round(math.ceil(value / step) * step, 6), at_most)
