"""From clauses to outcomes: admissible, eligible, select, ties, require, and the fallbacks."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doserule.core.registry import Selector, blamed_on
from doserule.core.values import FALSE, TRUE, UNKNOWN, Flags, Truths, Values, is_unknown, some, truths
from doserule.engine.calls import call_selector
from doserule.engine.evaluator import Evaluator, count, joined
from doserule.engine.partial_order import outermost
from doserule.language import tree
from doserule.language.drugs import is_a_dose
from doserule.language.tree import Node
from doserule.trial.doses import Doses

NO_LABEL = -1
_CELLS_AT_ONCE = 100_000
"""A part of a batch whose arrays stay in the processor's cache."""
_CELLS_KEPT = 8_000_000
"""In the values of definitions. A rule with very many keeps only those that it uses again."""


class Outcomes(NamedTuple):
    """One decision's outcome in each table."""

    selected: Flags
    """(doses, tables)"""
    undecided: Flags
    label: NDArray[np.int16]
    """An index into `Decision.labels` where the outcome is `none`; otherwise NO_LABEL."""

    def differs_from(self, other: "Outcomes") -> Flags:
        moved = np.logical_or.reduce(self.selected != other.selected)
        return np.asarray(moved | (self.undecided != other.undecided) | (self.label != other.label))

    def of(self, tables: slice | Values) -> "Outcomes":
        return Outcomes(self.selected[:, tables], self.undecided[tables], self.label[tables])


class StepRecord(NamedTuple):
    step: tree.Step
    candidates: Flags
    kept: Flags


class BranchRecord(NamedTuple):
    """What a branch did. Steps and requirements that no table reached are left out."""

    branch: tree.Branch
    eligible: Truths
    steps: list[StepRecord]
    requirements: list[tuple[tree.Clause, Truths]]


class Decided(NamedTuple):
    outcomes: Outcomes
    admissible: Truths
    branches: list[BranchRecord]
    """The branches that some table reached."""


def decide(decisions: Iterable[tree.Decision], evaluate: Evaluator, tables: int = 1) -> dict[str, Decided]:
    """Run the decisions in order over all the tables of an evaluator."""
    doses = len(evaluate.doses.labels)
    return {one.name: _Selection(one, evaluate, empty_outcomes(doses, tables)).run() for one in decisions}


def decide_batch(
    program: tree.Program,
    doses: Doses,
    columns: Mapping[str, Values],
    replaced: Mapping[Node, Values] = {},
) -> dict[str, Outcomes]:
    """Every decision's outcomes over a batch of any size."""
    tables = _tables(columns, replaced)
    outcomes = {decision.name: empty_outcomes(len(doses.labels), tables) for decision in program.decisions}
    for part, evaluate in evaluators(program, doses, columns, replaced):
        for decision in program.decisions:
            _Selection(decision, evaluate, outcomes[decision.name].of(part)).run()
    return outcomes


def evaluators(
    program: tree.Program, doses: Doses, columns: Mapping[str, Values], replaced: Mapping[Node, Values] = {}
) -> Iterator[tuple[slice, Evaluator]]:
    """A batch in parts, each with an evaluator over its own tables."""
    keeps_all = len(program.definitions) * _CELLS_AT_ONCE <= _CELLS_KEPT
    kept = program.definitions.keys() if keeps_all else program.reused
    cells = min(_CELLS_AT_ONCE, _CELLS_KEPT // max(1, len(kept)))
    tables, size = _tables(columns, replaced), max(256, cells // len(doses.labels))
    for start in range(0, tables, size):
        part = slice(start, min(start + size, tables))
        own_columns = {name: _part(values, part) for name, values in columns.items()}
        own_replaced = {node: _part(values, part) for node, values in replaced.items()}
        yield part, Evaluator(program.source, doses, own_columns, replaced=own_replaced, kept=kept)


def _tables(columns: Mapping[str, Values], replaced: Mapping[Node, Values]) -> int:
    sizes = {values.shape[1] for values in (*columns.values(), *replaced.values())}
    return max(sizes - {1}, default=1)


def empty_outcomes(doses: int, tables: int) -> Outcomes:
    return Outcomes(
        np.zeros((doses, tables), bool), np.zeros(tables, bool), np.full(tables, NO_LABEL, np.int16)
    )


def _part(values: Values, part: slice) -> Values:
    return values if values.shape[1] == 1 else np.ascontiguousarray(values[:, part])


class _Selection:
    """One decision under way. It fills in `outcomes`, which start empty."""

    def __init__(self, decision: tree.Decision, evaluate: Evaluator, outcomes: Outcomes) -> None:
        self._decision, self._evaluate = decision, evaluate
        self._outcomes, self._shape = outcomes, outcomes.selected.shape

    def run(self) -> Decided:
        evaluate, (selected, undecided, label) = self._evaluate, self._outcomes
        # The file's own clauses come again in every decision.
        verdicts = [evaluate(clause.condition, keep=True) for clause in self._decision.admissible]
        if not verdicts or verdicts[-1].shape != self._shape:
            verdicts.append(np.full(self._shape, TRUE))
        admissible = evaluate.sets["admissible"] = joined(np.minimum, verdicts)
        waiting, records = ~undecided, []
        for branch in self._decision.branches:
            eligible = evaluate.sets["eligible"] = self._eligible(admissible, branch)
            if some(unknown := eligible == UNKNOWN):
                undecided |= waiting & unknown.any(axis=0)
                waiting &= ~undecided
            candidates = (eligible == TRUE) & waiting
            counts = count(candidates)
            waiting &= counts == 0
            records.append(record := BranchRecord(branch, eligible, [], []))
            selected |= self._required(self._narrowed(candidates, counts, record), record)
            if not some(waiting):
                break
        else:
            label += waiting  # from NO_LABEL to 0, the label of `else none`
        evaluate.sets[self._decision.name] = truths(selected, ~(selected | undecided))
        return Decided(self._outcomes, admissible, records)

    def _eligible(self, admissible: Truths, branch: tree.Branch) -> Truths:
        if not branch.eligible:
            return admissible
        return joined(np.minimum, [*(self._evaluate(one.condition) for one in branch.eligible), admissible])

    def _narrowed(self, candidates: Flags, counts: Values, record: BranchRecord) -> Flags:
        """Apply `select` and `ties`. A table that they leave undecided loses its candidates."""
        for step in record.branch.steps:
            several = counts > 1
            # A trace shows the ranking even where there is one candidate.
            if not (some(several) or (self._evaluate.record and not record.steps and some(candidates))):
                return candidates
            kept = self._chosen(step, step.selector, candidates, several) if step.selector else candidates
            record.steps.append(StepRecord(step, candidates, kept))
            if step.selector is None:
                return candidates
            candidates, counts = kept, count(kept)
        tied = counts > 1
        self._outcomes.undecided[...] |= tied
        return np.asarray(candidates & ~tied)

    def _chosen(self, step: tree.Step, selector: Selector, candidates: Flags, several: Flags) -> Flags:
        arguments, doses = list(map(self._evaluate, step.arguments)), self._evaluate.doses
        if doses.drugs and selector.extreme and is_a_dose(step.arguments[0]):
            return outermost(doses, candidates, selector.extreme)
        contested = several
        for missing in map(is_unknown, arguments):
            if some(missing):
                unknown = (missing & candidates).any(axis=0)
                self._outcomes.undecided[...] |= unknown & several
                contested = contested & ~unknown
        kept: Flags = candidates & ~several
        if some(contested):
            with blamed_on(selector.name, self._evaluate.source.place(step.span)):
                kept |= call_selector(selector, candidates & contested, arguments)
        return kept

    def _required(self, selected: Flags, record: BranchRecord) -> Flags:
        """Apply each `require` in turn. A table that fails one, or cannot tell, loses its doses."""
        if record.branch.requirements:
            self._evaluate.sets["selected"] = truths(selected)
        for clause in record.branch.requirements:
            if not some(selected):
                break
            verdict = np.maximum(self._evaluate(clause.condition), truths(~selected)).min(axis=0)
            record.requirements.append((clause, verdict))
            self._outcomes.label[verdict == FALSE] = self._decision.labels.index(clause.label)
            self._outcomes.undecided[...] |= verdict == UNKNOWN
            selected = selected & (verdict == TRUE)
        return selected
