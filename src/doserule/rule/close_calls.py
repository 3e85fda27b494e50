"""Which comparison or ranking the errors of an unstable decision tip."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from doserule.core.values import Flags, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Outcomes, decide
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.language.tree import outside_posterior, quote, walk
from doserule.rule.error_tables import ErrorTables, has_error

_TABLES_EXAMINED = 200
"""Of those in which the outcome changed, and as many of the rest."""
_LEAST_SEPARATION = 0.3
_RIVAL_SHARE = 0.25


class CloseCall(NamedTuple):
    text: str | None
    doses: tuple[int, ...]


class CloseCalls:
    """`changed` has, for each unstable decision, the tables in which its outcome is another."""

    def __init__(self, errors: ErrorTables, changed: Mapping[str, Flags], nominal: Evaluator) -> None:
        self._errors, self._changed = errors, changed
        self._samples = {
            name: np.concatenate([np.flatnonzero(group)[:_TABLES_EXAMINED] for group in (flags, ~flags)])
            for name, flags in changed.items()
        }
        self._examined = np.flatnonzero(np.bincount(np.concatenate(list(self._samples.values()))))
        self._comparisons = {
            decision.name: [
                node
                for node in walk(decision.expressions(), outside_posterior)
                if isinstance(node, tree.Compare) and node in nominal.values
            ]
            for decision in errors.behind(changed)
        }
        self._flips: dict[tree.Compare, Values] = {}
        self._steps_reached: set[int] = set()
        # An evaluator that records keeps every node's values, so it gets a few tables at a time.
        for start in range(0, len(self._examined), 2 * _TABLES_EXAMINED):
            self._examine(slice(start, start + 2 * _TABLES_EXAMINED), nominal)

    def of(self, name: str, outcomes: Outcomes, found: Outcomes) -> CloseCall:
        """The comparison whose verdict best tells the changed tables from the rest, or else the ranking."""
        source, changed, sample = self._errors.program.source, self._changed[name], self._samples[name]
        moved, weights = changed[sample], np.zeros(len(self._examined))
        weights[np.searchsorted(self._examined, sample)] = np.where(
            moved, 1 / moved.sum(), -1 / max(1, (~moved).sum())
        )
        behind = self._errors.behind([name])
        best, best_score = None, _LEAST_SEPARATION
        for node in (node for one in behind for node in self._comparisons[one.name] if node in self._flips):
            scores = self._flips[node] @ weights
            if scores.max() > best_score + 1e-9:
                doses = (int(scores.argmax()),) if len(scores) > 1 else ()
                best, best_score = CloseCall(quote(source, node.span), doses), scores.max()
        if best is not None:
            return best
        steps = (step for one in behind for branch in one.branches for step in branch.steps)
        ranking = next(filter(self._is_uncertain, steps), None)
        rivals = (outcomes.selected[:, changed] != found.selected).mean(axis=1) >= _RIVAL_SHARE
        return CloseCall(
            quote(source, ranking.span) if ranking else None, tuple(np.flatnonzero(rivals).tolist())
        )

    def _examine(self, part: slice, nominal: Evaluator) -> None:
        errors, tables = self._errors, self._examined[part]
        columns = errors.columns(self._changed, tables)
        evaluate = Evaluator(errors.program.source, errors.table.doses, columns, record=True)
        for decided in decide(errors.behind(self._changed), evaluate, len(tables)).values():
            self._steps_reached |= {id(one.step) for branch in decided.branches for one in branch.steps}
        for node in {node for nodes in self._comparisons.values() for node in nodes} & evaluate.values.keys():
            flips = evaluate.values[node] != nominal.values[node]
            if flips.any():
                if node not in self._flips:
                    self._flips[node] = np.zeros((len(flips), len(self._examined)), bool)
                self._flips[node][:, part] = flips

    def _is_uncertain(self, step: tree.Step) -> bool:
        columns = self._errors.table.columns
        return id(step) in self._steps_reached and any(
            has_error(columns[name]) for name in columns_read(step.arguments, columns)
        )
