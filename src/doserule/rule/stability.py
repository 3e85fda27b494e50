"""Could computing error change a decision? The rule is run again on tables drawn from that error."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from doserule.core.errors import Finding
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Flags, some
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, Outcomes
from doserule.evidence.probability_checks import FEWEST_EFFECTIVE, UNRELIABLE_DRAWS
from doserule.language import tree
from doserule.rule.close_calls import CloseCalls
from doserule.rule.error_tables import TABLES, ErrorTables
from doserule.trial.table import Column, Table

UNSTABLE_SHARE = 0.01
_LARGEST_FACTOR = 1000.0
"""On the size of errors, so a million on the number of draws."""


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


def distrusting_thin_summary(table: Table) -> Table:
    """A summary that says it rests on too few effective draws is relied on no more than those draws."""
    thin = {}
    for name, column in table.columns.items():
        sizes = column.draws if column.ess is None else column.ess
        if column.origin == "summary" and sizes is not None and (sizes < FEWEST_EFFECTIVE).any():
            thin[name] = np.nanmin(sizes)
    if not thin:
        return table
    message = f"the summary rests on {int(min(thin.values()))} effective draws, under {FEWEST_EFFECTIVE}"
    finding = Finding(UNRELIABLE_DRAWS, message, advice="run longer chains")
    return table._replace(distrusted=table.distrusted.union(thin), findings=(*table.findings, finding))


def assess(
    program: tree.Program, table: Table, decided: Mapping[str, Decided], nominal: Evaluator
) -> dict[str, Assessment]:
    """`nominal` is the evaluator that recorded the decisions."""
    reruns = _Reruns(program, table, {name: one.outcomes for name, one in decided.items()})
    errors, unstable = reruns.errors, reruns.unstable()
    close_calls = CloseCalls(errors, unstable, nominal) if unstable else None
    drawn = {name: flags for name, flags in unstable.items() if errors.counts[name] == TABLES}
    settled_at = reruns.widest_stable(reruns.stable_at(drawn, 1 / _LARGEST_FACTOR), 1 / _LARGEST_FACTOR, 1)
    draws = {name: _draws_behind(table, uses) for name, uses in errors.uses.items()}
    stable_up_to = _room_for_correlation(reruns, draws)

    read = {name: use for uses in errors.uses.values() for name, use in uses.items()}
    unknown = {name for name, use in read.items() if _error_is_unknown(name, table.columns[name], use)}
    assessed = {}
    for name, uses in errors.uses.items():
        result = Assessment(
            errors.counts[name],
            [column for column in uses if column in unknown],
            [column for column in uses if column in table.distrusted],
            _alternatives(reruns.outcomes[name], reruns.changed[name]) if name in reruns.changed else (),
        )
        if close_calls and name in unstable:
            text, doses = close_calls.of(name, reruns.outcomes[name], decided[name].outcomes)
            result = result._replace(responsible=text, responsible_doses=doses)
        if name in settled_at:
            times = settled_at[name] ** -2
            needed = _rounded_up(times * draws[name]) if draws[name] else None
            result = result._replace(times_more_draws=_rounded_up(times), draws_needed=needed)
        if name in stable_up_to:
            result = result._replace(
                ess_needed=_rounded_up(draws[name] / stable_up_to[name] ** 2, draws[name])
            )
        assessed[name] = result
    return assessed


class _Reruns:
    """Every decision's outcomes within the errors, against those that were `found`."""

    def __init__(self, program: tree.Program, table: Table, found: Mapping[str, Outcomes]) -> None:
        self.errors, self._found = ErrorTables(program, table), found
        counts = {name: count for name, count in self.errors.counts.items() if count}
        outcomes = self.errors.outcomes(list(counts), slice(None)) if counts else {}
        self.outcomes = {name: outcomes[name].of(slice(count)) for name, count in counts.items()}
        self.changed = {name: one.differs_from(found[name]) for name, one in self.outcomes.items()}

    def unstable(self) -> dict[str, Flags]:
        return {name: flags for name, flags in self.changed.items() if _too_many(flags)}

    def stable_at(self, suspects: Mapping[str, Flags], scale: float) -> dict[str, Flags]:
        changed = self._changed_at(suspects, scale)
        return {name: flags for name, flags in suspects.items() if not _too_many(changed[name])}

    def widest_stable(self, suspects: Mapping[str, Flags], low: float, high: float) -> dict[str, float]:
        """About the largest factor on the errors at which each decision is stable, as it is at `low`.

        `suspects` has the tables that may change a decision. One that does not at some factor is taken
        not to at a smaller one, so each step of the search has fewer to run.
        """
        if not suspects or high <= 1.04 * low:
            return dict.fromkeys(suspects, low)
        middle = math.sqrt(low * high)
        unstable = {
            name: flags for name, flags in self._changed_at(suspects, middle).items() if _too_many(flags)
        }
        stable = {name: flags for name, flags in suspects.items() if name not in unstable}
        return self.widest_stable(stable, middle, high) | self.widest_stable(unstable, low, middle)

    def _changed_at(self, suspects: Mapping[str, Flags], scale: float) -> dict[str, Flags]:
        if not suspects:
            return {}
        tables = np.flatnonzero(np.any(list(suspects.values()), axis=0))
        outcomes = self.errors.outcomes(list(suspects), tables, scale)
        changed = {name: flags.copy() for name, flags in suspects.items()}
        for name, flags in changed.items():
            flags[tables] &= outcomes[name].differs_from(self._found[name])
        return changed


def _room_for_correlation(reruns: _Reruns, draws: Mapping[str, float]) -> dict[str, float]:
    """For stable decisions that take a summary's draws as independent: how far their errors could grow."""
    by_draws: dict[float, dict[str, Flags]] = {}
    for name, changed in reruns.changed.items():
        columns = (reruns.errors.table.columns[column] for column in reruns.errors.uses[name])
        if draws[name] and not _too_many(changed) and any(map(_takes_as_independent, columns)):
            by_draws.setdefault(draws[name], {})[name] = np.ones(TABLES, bool)
    factors: dict[str, float] = {}
    for count, suspects in by_draws.items():
        factors |= reruns.widest_stable(suspects, 1, math.sqrt(count))
    return factors


def _too_many(changed: Flags) -> bool:
    return bool(np.count_nonzero(changed) > UNSTABLE_SHARE * len(changed))


def _draws_behind(table: Table, names: Iterable[str]) -> float:
    """0 if that is not known."""
    columns = (table.columns[name] for name in names)
    counts = [column.draws for column in columns if column.draws is not None and column.mcse is not None]
    return float(np.nan_to_num(counts).max()) if counts else 0.0


def _takes_as_independent(column: Column) -> bool:
    return column.mcse is not None and column.ess is None


def _error_is_unknown(name: str, column: Column, use: tree.Node) -> bool:
    is_exact = column.origin == "data" or (column.origin == "model" and column.mcse is None)
    if is_exact or column.values.dtype.kind != "f":
        return False
    known = ~np.isnan(column.values)
    if column.mcse is None:
        # Whole numbers that are no probabilities, such as counts and grades, are not estimates.
        estimated = name in PROBABILITIES or isinstance(use, tree.Defined)
        return estimated or bool((column.values[known] % 1).any())
    # That none of a few draws met a condition says too little for its error to count as nil.
    too_few = (
        np.zeros_like(known)
        if column.draws is None
        else (column.mcse == 0) & (column.draws < FEWEST_EFFECTIVE)
    )
    return bool(((np.isnan(column.mcse) | too_few) & known).any())


def _alternatives(outcomes: Outcomes, changed: Flags) -> tuple[tuple[Outcomes, float], ...]:
    if not some(changed):
        return ()
    others = outcomes.of(changed)
    keys = np.vstack([np.packbits(others.selected, axis=0), others.undecided, others.label])
    order = np.lexsort(keys[::-1])
    starts = np.flatnonzero(np.append(True, np.diff(keys[:, order]).any(axis=0)))
    counts = np.diff(starts, append=len(order))
    return tuple(
        (others.of(order[starts[[i]]]), int(counts[i]) / len(changed))
        for i in np.argsort(-counts, kind="stable")
    )


def _rounded_up(value: float, at_most: float = math.inf) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return min(round(math.ceil(value / step) * step, 6), at_most)
