"""What of a rule no example exercises, read from the examples' traces.

A condition counts only at the doses where it has a say: where nothing beside it has settled the matter.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Literal

import numpy as np

from doserule.core.numbers import compare
from doserule.core.source import Span
from doserule.core.values import TRUE, Type
from doserule.language import tree
from doserule.language.queries import constant
from doserule.language.tree import Node, children, outside_posterior, quote, walk
from doserule.language.typecheck import Typing
from doserule.records import decision as records
from doserule.records.base import Record
from doserule.records.trace import Trace

Kind = Literal["clause", "boundary", "outcome"]
_Mark = tuple[Span, str]
_MADE_OF_PARTS = (tree.Logic, tree.Not, tree.Defined, tree.Literal)


class Gap(Record):
    kind: Kind
    line: int
    message: str


class Coverage:
    def __init__(self, program: tree.Program) -> None:
        self._program, self._met = program, set[_Mark]()

    def add(self, trace: Trace, asserted: Collection[str]) -> None:
        """A decision whose outcome the example does not state has not been tested by it."""
        reading = _Reading(self._program, trace)
        for decision, record in zip(self._program.decisions, trace.decisions, strict=True):
            # Where `trial` or the pending patients settled the outcome, the clauses were not tested either.
            if decision.name in asserted and record.settled_by == "clauses":
                self._met.update(reading.marks(decision, record))

    def gaps(self) -> list[Gap]:
        source = self._program.source
        missed = {mark: what for mark, *what in self._wanted() if mark not in self._met}
        return [
            Gap.model_validate({"kind": kind, "line": source.line(span), "message": message})
            for (span, _), (kind, message) in sorted(missed.items())
        ]

    def _wanted(self) -> Iterator[tuple[_Mark, Kind, str]]:
        program = self._program
        types = Typing(program, program.doses).of

        def text(span: Span) -> str:
            return f"`{quote(program.source, span)}`"

        for node in walk(program.clause_expressions(), outside_posterior):
            is_fixed = isinstance(node, tree.Compare) and None not in map(constant, children(node))
            if types.get(node) is Type.TRUTH and not isinstance(node, _MADE_OF_PARTS) and not is_fixed:
                for verdict in ("holds", "fails"):
                    yield (node.span, verdict), "clause", f"{text(node.span)} never {verdict} where it counts"
                if _has_a_boundary(node):
                    yield (
                        (node.span, "equal"),
                        "boundary",
                        f"{text(node.span)} is never tried on its boundary",
                    )
        for decision in program.decisions:
            yield (decision.span, "none"), "outcome", _never_ends(decision, "its last `else none`")
            for branch in decision.branches:
                first = branch.steps[0].span
                yield (first, "dose"), "outcome", _never_ends(decision, f"a dose from {text(first)}")
                for step in branch.steps:
                    yield (step.span, "chose"), "clause", f"{text(step.span)} never {_work(step, branch)}"
                for clause in branch.requirements:
                    ending = f"the `none` of {text(clause.condition.span)}"
                    yield (clause.span, "none"), "outcome", _never_ends(decision, ending)


def _never_ends(decision: tree.Decision, ending: str) -> str:
    return f"`{decision.name}` never ends in {ending}"


def _work(step: tree.Step, branch: tree.Branch) -> str:
    if step.selector is None:
        return "applies"
    return "chooses among several doses" if step is branch.steps[0] else "breaks a tie"


def _has_a_boundary(node: Node) -> bool:
    if not isinstance(node, tree.Compare) or node.operator in ("==", "!="):
        return False
    return not any(map(_is_out_of_reach, children(node)))


def _is_out_of_reach(side: Node) -> bool:
    """A constant such as `log(2)`, which no example could equal."""
    value = constant(side)
    if value is None or not any(isinstance(node, tree.Call) for node in walk([side])):
        return False
    return not math.isclose(Fraction(value).limit_denominator(10_000), value, rel_tol=1e-12)


class _Reading:
    """One trace, laid over the rule's tree."""

    def __init__(self, program: tree.Program, trace: Trace) -> None:
        self._source, self._labels = program.source, trace.doses.labels
        self._conditions = {(one.line, one.column, one.text): one for one in trace.conditions}
        self._everywhere = frozenset(range(len(self._labels)))
        self._visited: dict[Node, set[int]] = defaultdict(set)

    def marks(self, decision: tree.Decision, record: records.Decision) -> Iterator[_Mark]:
        if record.outcome == "none" and record.branch_taken is None:
            yield decision.span, "none"
        for branch, run in zip(decision.branches, record.branches, strict=False):
            conditions = [clause.condition for clause in (*decision.admissible, *branch.eligible)]
            yield from self._joined(conditions, False, self._everywhere)
            for step, done in zip(branch.steps, run.steps, strict=False):
                if step.selector is None or 0 < len(done.kept) < len(done.candidates):
                    yield step.span, "chose"
                if len(done.candidates) > 1:
                    for argument in step.arguments:
                        yield from self._visit(argument, self._positions(done.candidates))
            for clause, required in zip(branch.requirements, run.requirements, strict=False):
                yield from self._visit(clause.condition, self._positions(run.steps[-1].kept))
                if required.verdict is False:
                    yield clause.span, "none"
            if run.steps and record.outcome == "dose":
                yield branch.steps[0].span, "dose"

    def _positions(self, doses: Sequence[str]) -> frozenset[int]:
        return frozenset(map(self._labels.index, doses))

    def _recorded(self, node: Node) -> records.Condition | None:
        place = self._source.place(node.span)
        return self._conditions.get((place.line or 1, place.column or 1, quote(self._source, node.span)))

    def _where(self, node: Node, verdict: bool) -> frozenset[int]:
        recorded = self._recorded(node)
        if recorded is None:
            return frozenset()
        return frozenset(dose for dose, one in enumerate(recorded.verdicts) if one is verdict)

    def _joined(self, parts: Sequence[Node], settling: bool, doses: frozenset[int]) -> Iterator[_Mark]:
        """`settling` is the verdict with which one part silences the others: false for `and`."""
        settled = [self._where(part, settling) for part in parts]
        times = Counter(dose for own in settled for dose in own)
        unsettled = doses - times.keys()
        for part, own in zip(parts, settled, strict=True):
            settled_by_it_alone = {dose for dose in doses & own if times[dose] == 1}
            yield from self._visit(part, frozenset(unsettled | settled_by_it_alone))

    def _visit(self, node: Node, doses: frozenset[int]) -> Iterator[_Mark]:
        doses -= self._visited[node]
        if not doses or isinstance(node, tree.Posterior):
            return
        self._visited[node] |= doses
        if recorded := self._recorded(node):
            verdicts = {recorded.verdicts[dose] for dose in doses} - {None}
            yield from ((node.span, "holds" if verdict else "fails") for verdict in verdicts)
            if any(_sides_are_equal(recorded, dose) for dose in doses):
                yield node.span, "equal"
        match node:
            case tree.Logic():
                yield from self._joined(node.parts, node.operator == "or", doses)
            case tree.If():
                yield from self._visit(node.condition, doses)
                yield from self._visit(node.then, doses & self._where(node.condition, True))
                yield from self._visit(node.otherwise, doses & self._where(node.condition, False))
            case tree.At():
                yield from self._visit(node.condition, self._everywhere)
                yield from self._visit(node.subject, self._where(node.condition, True))
            case tree.Call() if node.function.takes_where:
                scope = self._where(node.where, True) if node.where else self._everywhere
                for part in children(node):
                    yield from self._visit(part, self._everywhere if part is node.where else scope)
            case _:
                for part in children(node):
                    yield from self._visit(part, doses)


def _sides_are_equal(condition: records.Condition, dose: int) -> bool:
    if condition.left is None or condition.right is None:
        return False
    left, right = condition.left.values[dose], condition.right.values[dose]
    if isinstance(left, float) and isinstance(right, float):
        return bool(compare(np.array([left]), "==", np.array([right]))[0] == TRUE)
    return isinstance(left, str) and isinstance(right, str) and left.lower() == right.strip().lower()
