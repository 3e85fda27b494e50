"""A seeded search for the smallest, simplest summary on which two rules disagree."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from doserule.authoring.plausible_summaries import Tables
from doserule.authoring.same_outcome import disagreements
from doserule.authoring.walking import as_run
from doserule.authoring.witness import Witness
from doserule.core.values import Flags, Numbers, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide, decide_batch
from doserule.evidence import gather
from doserule.language import tree
from doserule.language.queries import is_named, is_posterior, thresholds, unaliased
from doserule.language.tree import Node, children, walk
from doserule.rule import Rule
from doserule.rule.binding import types_of
from doserule.trial.doses import Doses

_SEED = 1
_DOSES, _MOST_DOSES = 6, 40
_BATCHES, _MOVES = 12, 4
_CELLS, _VALUES = 20_000, 10_000_000
"""In one batch: doses × tables, and that times the nodes of the rules."""
_BESIDE = [0, 0, 0, 0, 0, 0, 1e-2, -1e-2, 1e-4, -1e-4, 1e-8, -1e-8]
_SIMPLIFICATIONS, _PATIENCE = 80, 4


class Tried(NamedTuple):
    tables: int
    witness: Witness | None


class _Edge(NamedTuple):
    """Where a rule's answer may turn: two sides of a comparison, or one ranking at two doses."""

    side: int
    nodes: tuple[Node, ...]
    rows: list[int]


def search_summaries(rules: Sequence[Rule]) -> Iterator[Tried]:
    """Batch after batch, from the fewest doses up."""
    doses = rules[0].program.doses or rules[1].program.doses or _labelled_doses(rules)
    search = _Search(Tables(rules, doses))
    sizes = [len(doses.labels)] if doses else _sizes(rules)
    if doses:
        for side, rule in enumerate(rules):
            types_of(rule.program, doses, search.tables.inputs(side, search.drawn(sizes[0]))[0])
    for size in sizes:
        for _ in range(-(-_BATCHES // len(sizes))):
            free = search.drawn(size)
            for move in range(_MOVES + 1):
                free = search.moved(free) if move else free
                found = free[..., search.disagree(free)]
                witness = search.tables.witness(search.simplest(found)) if found.shape[2] else None
                yield Tried(free.shape[2], witness)


def _sizes(rules: Sequence[Rule]) -> list[int]:
    """Enough doses to pass each limit on `level` or on a count of doses."""
    limits = [
        int(bound.value) + more
        for rule in rules
        for bound in thresholds(rule.program.clause_expressions())
        for more in (1, 2)
        if any(
            is_named(node, "level") or (isinstance(node, tree.Call) and node.function.counts)
            for node in walk([bound.subject])
        )
    ]
    return sorted({*range(1, _DOSES + 1), *(size for size in limits if 0 < size <= _MOST_DOSES)})


def _labelled_doses(rules: Sequence[Rule]) -> Doses | None:
    """For rules that compare `dose` with a text: those labels and their neighbours, in `run`'s order."""
    labels = []
    for node in walk(node for rule in rules for node in rule.program.clause_expressions()):
        sides = list(map(unaliased, children(node))) if isinstance(node, tree.Compare) else []
        if any(is_named(part, "dose") for part in walk(sides)):
            labels += [s.value for s in sides if isinstance(s, tree.Literal) and isinstance(s.value, str)]
    for label in list(labels):
        if found := re.fullmatch(r"(\D+)([0-9]{1,6})(\D*)", label):
            labels += [f"{found[1]}{max(1, int(found[2]) + step)}{found[3]}" for step in (-1, 1)]
    labels = list({label.lower(): label for label in labels}.values())
    if len(labels) == 1:
        labels.append("other")
    return gather(rules[0].needs, summary={"dose": labels}).doses if labels else None


class _Search:
    def __init__(self, tables: Tables) -> None:
        self.tables, self._random = tables, np.random.default_rng(_SEED)
        self._cells = min(_CELLS, _VALUES // (tables.size + len(tables.rows) + 1))
        self._is_count = np.array([kind == "count" for kind in tables.kinds.values()], bool)
        self._edges = [
            _Edge(side, nodes, rows)
            for side, program in enumerate(tables.programs)
            for nodes in _turning_points(program)
            if (rows := tables.rows_behind(side, nodes))
        ]

    def drawn(self, doses: int) -> Numbers:
        return self.tables.drawn(self._random, doses, max(2, self._cells // max(doses, 3)))

    def disagree(self, free: Numbers) -> Flags:
        doses, programs = self.tables.doses(free.shape[1]), self.tables.programs
        outcomes = [
            decide_batch(program, doses, *self.tables.inputs(side, free))
            for side, program in enumerate(programs)
        ]
        if "n" in self.tables.shown(free[..., :1]):
            enrolled = free[self.tables.rows["n"]].sum(axis=0)
            outcomes = [as_run(*own, enrolled) for own in zip(programs, outcomes, strict=True)]
        return disagreements(programs, (doses, doses), outcomes)

    def moved(self, free: Numbers) -> Numbers:
        """Change one value in each table, so that it lies on or beside one edge.

        The secant is exact wherever the edge is linear in that value, as caps, totals and utilities are.
        """
        if not self._edges:
            return self.drawn(free.shape[1])
        random, (_, doses, count) = self._random, free.shape
        edges, rows = random.integers(len(self._edges), size=(count,)), np.zeros(count, int)
        for index in np.unique(edges):
            rows[edges == index] = random.choice(self._edges[index].rows, (edges == index).sum())
        dose, rival, anywhere = random.integers(doses, size=(3, count))
        cell = rows, np.where(random.random(count) < 0.7, dose, anywhere), np.arange(count)
        is_count, scale = self._is_count[rows], np.maximum(1, np.abs(free[cell]))
        step, probe = np.where(is_count, 1, scale / 64), free.copy()
        probe[cell] += step
        before, after = (self._distances(one, edges, dose, rival) for one in (free, probe))
        beside = random.choice(_BESIDE, count)
        with np.errstate(all="ignore"):
            shift = before * step / (before - after) + np.where(is_count, np.sign(beside), beside * scale)
        probe[cell] = free[cell] + np.where(np.isfinite(shift), shift, 0)
        return self.tables.plausible(probe)

    def _distances(self, free: Numbers, edges: Values, dose: Values, rival: Values) -> Numbers:
        """How far each table is from its edge; NaN where the rule did not get that far."""
        evaluators = []
        for side, program in enumerate(self.tables.programs):
            columns, amounts = self.tables.inputs(side, free)
            doses = self.tables.doses(free.shape[1])
            evaluators.append(Evaluator(program.source, doses, columns, replaced=amounts, record=True))
            decide(program.decisions, evaluators[-1], free.shape[2])
        distances = np.full(free.shape[2], np.nan)
        for index in np.unique(edges):
            edge, own = self._edges[index], np.flatnonzero(edges == index)
            found = (evaluators[edge.side].values.get(node) for node in edge.nodes)
            sides = [
                np.broadcast_to(v, free.shape[1:]) for v in found if v is not None and v.dtype.kind == "f"
            ]
            if len(sides) == len(edge.nodes):
                other = dose if len(sides) == 2 else rival
                distances[own] = sides[0][dose[own], own] - sides[-1][other[own], own]
        return distances

    def simplest(self, found: Numbers) -> Numbers:
        """Round and replace the values of one of these tables, for as long as the rules still disagree."""
        costs = self._costs(found)
        best, cost, idle = found[..., costs.argmin()], costs.min(), 0
        for _ in range(_SIMPLIFICATIONS):
            tried = self._variants(best)
            costs = np.where(self.disagree(tried), self._costs(tried), np.inf)
            idle = 0 if costs.min() < cost else idle + 1
            if idle == _PATIENCE:
                break
            if not idle:
                best, cost = tried[..., costs.argmin()], costs.min()
        return best

    def _variants(self, table: Numbers) -> Numbers:
        random, doses = self._random, table.shape[1]
        count = max(2, min(500, self._cells // doses))
        scale, same = 10.0 ** random.integers(0, 7, count), np.repeat(table[..., None], count, axis=2)
        options = [
            np.rint(same * scale) / scale,
            np.floor(same / 2),
            np.zeros_like(same),
            self.tables.usual_values(random, doses, count),
        ]
        changed = random.random(same.shape) < random.choice([1.5 / max(1, table.size), 0.1, 0.4, 1], count)
        return self.tables.plausible(
            np.where(changed, np.choose(random.integers(4, size=count), options), same)
        )

    def _costs(self, free: Numbers) -> Numbers:
        """The digits that a reader must take in, and then the size of the numbers."""
        # A certain overdose is short to write, but makes a table look contrived.
        tails = [row for row, kind in enumerate(self.tables.kinds.values()) if kind == "tail"]
        costs: Numbers = 2.0 * (free[tails] == 1).sum(axis=(0, 1))
        for values in self.tables.shown(free).values():
            if values.dtype.kind == "f":
                costs += sum((np.round(values, places) != values).sum(axis=0) for places in range(12))
                costs += (np.log10(1 + np.abs(values)) + 3 * (values < 0)).sum(axis=0)
        return costs


def _turning_points(program: tree.Program) -> Iterator[tuple[Node, ...]]:
    supplied = {one.body for one in program.definitions.values() if is_posterior(one.body)}
    for node in walk(program.clause_expressions(), lambda n: n not in supplied):
        if isinstance(node, tree.Compare) and node not in supplied:
            yield node.left, node.right
    for decision in program.decisions:
        for branch in decision.branches:
            yield from ((argument,) for step in branch.steps for argument in step.arguments)
