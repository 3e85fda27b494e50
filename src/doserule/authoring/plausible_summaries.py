"""Plausible summaries for two rules, as batches of (free values, doses, tables)."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from doserule.authoring.shared_summary import COUNTS, SummaryColumn, layout_of
from doserule.authoring.witness import Witness, summary_witness
from doserule.core.values import Numbers, Values, truths
from doserule.language import tree
from doserule.language.queries import is_named, thresholds, unaliased
from doserule.language.reads import columns_read
from doserule.language.tree import Node, walk
from doserule.rule import Rule
from doserule.trial.doses import Doses

_SHARES = np.linspace(0, 1, 21)
_USUAL = {
    "dose": [1, 2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200],
    "n": [0, 0, 0, 0, 1, 2, 3, 3, 3, 3, 3, 4, 5, 6, 6, 6, 7, 8, 9, 10, 12, 15, 20, 100],
    "dlt": [0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 6],
    "cohorts": [0, 1, 1, 1, 2, 3, 4],
    "last_n": [1, 2, 3, 3, 4, 6],
    "last_dlt": [0, 0, 1, 2, 3],
}
_LARGEST = 1e15


class Tables:
    """`doses` are those of every table; without them, the amounts are free values too."""

    def __init__(self, rules: Sequence[Rule], doses: Doses | None) -> None:
        self.programs, self._doses = [rule.program for rule in rules], doses
        layout = layout_of(rules)
        self.kinds, self._columns = layout.kinds, layout.columns
        if not doses:
            self.kinds["dose"] = "dose"
        self.rows = {key: row for row, key in enumerate(self.kinds)}
        nodes = [list(walk(program.clause_expressions())) for program in self.programs]
        self.size = sum(map(len, nodes))
        self._dose_nodes = [[node for node in own if is_named(node, "dose")] for own in nodes]
        literals = (node.value for own in nodes for node in own if isinstance(node, tree.Literal))
        texts = dict.fromkeys(
            text.strip().lower() for text in literals if isinstance(text, str) and text.strip()
        )
        self._texts = np.array([*texts, "other"])
        # Only a model that links the doses makes toxicity rise with them.
        self._rises = not (doses and doses.order == "unordered") and not any(
            program.model and program.model.kind.name == "beta" for program in self.programs
        )
        limits: dict[Hashable, list[float]] = {key: [] for key in self.kinds}
        for key, value in self._limits():
            limits[key].append(value)
        # A number is taken to be positive, unless a rule hints that it need not be.
        self._signed = {self.rows[key] for key, own in limits.items() if min(own, default=1) <= 0}
        for side, own in enumerate(nodes):
            sizes = [node for node in own if isinstance(node, tree.Call) and node.function.is_size]
            self._signed.update(row for row in self.rows_behind(side, sizes) if row != self.rows.get("dose"))
        self._pools = [(self._usual(key, own), np.array(own)) for key, own in limits.items()]

    def rows_behind(self, side: int, nodes: Sequence[Node]) -> list[int]:
        """The free numbers that these expressions of one rule depend on."""
        keys = [key for name in columns_read(nodes, self._columns[side]) for key in self._weights(side, name)]
        if not self._doses and any(is_named(node, "dose") for node in walk(nodes)):
            keys.append("dose")
        return [
            self.rows[key] for key in keys if self.kinds[key] not in ("truth", "text") and key != "current"
        ]

    def _weights(self, side: int, name: str) -> dict[Hashable, float]:
        return self._columns[side][name].weights

    def _limits(self) -> Iterator[tuple[Hashable, float]]:
        """Each threshold, with the free values that its subject is made of."""
        keys = list(self.kinds)
        for side, program in enumerate(self.programs):
            for bound in thresholds(program.clause_expressions()):
                subject = unaliased(bound.subject)
                subject = subject if isinstance(subject, tree.Name) else bound.subject
                if abs(bound.value) < _LARGEST:
                    yield from ((keys[row], bound.value) for row in self.rows_behind(side, [subject]))

    def _usual(self, key: Hashable, limits: Sequence[float]) -> Numbers:
        kind = self.kinds[key]
        if kind in ("dose", "count") and key in _USUAL:
            return np.array(_USUAL[str(key)], float)
        if kind in ("truth", "text"):
            return np.arange(2.0 if kind == "truth" else len(self._texts))
        largest = max(map(abs, limits), default=0) if kind == "number" else 0
        scaled = _SHARES * (10.0 ** math.ceil(math.log10(1.5 * largest)) if largest > 1 else 1)
        return np.append(scaled, -scaled) if kind == "number" and self.rows[key] in self._signed else scaled

    def usual_values(self, random: "np.random.Generator", doses: int, tables: int) -> Numbers:
        values = [random.choice(usual, (doses, tables)) for usual, _ in self._pools]
        return np.array(values).reshape(-1, doses, tables)

    def drawn(self, random: "np.random.Generator", doses: int, tables: int) -> Numbers:
        """Round values, which often tie; thresholds, often several at once; and some with no pattern."""
        free, shape = self.usual_values(random, doses, tables), (doses, tables)
        for row, (kind, (_, limits)) in enumerate(zip(self.kinds.values(), self._pools, strict=True)):
            if kind not in ("count", "truth", "text"):
                # Some tables are safe throughout, and some toxic throughout.
                power = random.choice([1, 1, 1, 0.3, 3, 8], tables)
                rough = np.round(free[row].max() * random.random(shape) ** power, 3)
                free[row] = np.where(power == 1, free[row], rough)
            elif kind == "count":
                free[row] *= random.random(shape) < random.choice([0.2, 0.6, 1, 1], tables)
            if len(limits):
                on_limit = random.random(shape) < random.choice([0, 0.2, 0.6], tables)
                free[row] = np.where(on_limit, random.choice(limits, shape), free[row])
        return self.plausible(free)

    def plausible(self, free: Numbers) -> Numbers:
        """The nearest tables that a trial could give."""
        free = _rounded(np.clip(free, -_LARGEST, _LARGEST))
        for row, kind in enumerate(self.kinds.values()):
            values = free[row]
            if kind in ("tail", "rising", "probability"):
                values.clip(0, 1, out=values)
            elif not (kind == "number" and row in self._signed):
                np.abs(values, out=values)
            if kind == "dose" or (kind in ("tail", "rising") and self._rises):
                values.sort(axis=0)
            if kind == "dose":
                for level in range(1 if row in self._signed else 0, len(values)):
                    below = values[level - 1] if level else np.zeros(values.shape[1])
                    apart = values[level] > below * (1 + 1e-9) + 1e-9
                    values[level] = np.where(apart, values[level], np.floor(below * 1.1) + 1)
        tails = list(self.kinds.values()).count("tail")
        free[:tails] = np.sort(free[:tails], axis=0)[::-1]
        if self.kinds.get("n") == "count":
            rows = [self.rows[name] for name in COUNTS]
            free[rows] = _consistent(*np.rint(free[rows]))
        return free

    def doses(self, count: int) -> Doses:
        return self._doses or Doses(tuple(str(level + 1) for level in range(count)), None, "amount")

    def inputs(self, side: int, free: Numbers) -> tuple[dict[str, Values], dict[Node, Values]]:
        """One rule's columns, and the amounts that stand in for its `dose`."""
        columns = {name: self._values(column, free) for name, column in self._columns[side].items()}
        # A rule that reads nothing must still be told how many tables there are.
        columns[""] = np.zeros((1, free.shape[2]))
        return columns, {} if self._doses else dict.fromkeys(self._dose_nodes[side], free[self.rows["dose"]])

    def shown(self, free: Numbers) -> dict[str, Values]:
        """The summary's columns, by their headers."""
        columns = {} if self._doses else {"dose": free[self.rows["dose"]]}
        columns |= {one.header: self._values(one, free) for own in self._columns for one in own.values()}
        return columns | ({"n": free[self.rows["n"]]} if "dlt" in columns else {})

    def witness(self, table: Numbers) -> Witness:
        labels = {"dose": np.array(self._doses.labels)} if self._doses else {}
        return summary_witness(labels | {h: v[:, 0] for h, v in self.shown(table[..., None]).items()})

    def _values(self, column: SummaryColumn, free: Numbers) -> Values:
        total = np.full(free.shape[1:], column.offset)
        for key, weight in column.weights.items():
            if self.kinds[key] == "text":
                return np.asarray(self._texts[free[self.rows[key]].astype(int)])
            if self.kinds[key] == "truth" or key == "current":
                return truths(free[self.rows[key]] >= 1)
            total += weight * free[self.rows[key]]
        return _rounded(total) if column.offset or len(column.weights) > 1 else total


def _rounded(values: Numbers) -> Numbers:
    """To twelve digits, which a file gives back unchanged."""
    scale = 10.0 ** (12 - np.ceil(np.log10(np.maximum(np.abs(values), 1))))
    return np.asarray(np.rint(values * scale) / scale + 0.0)


def _consistent(
    n: Numbers, dlt: Numbers, current: Numbers, cohorts: Numbers, last_n: Numbers, last_dlt: Numbers
) -> list[Numbers]:
    """Counts that one trial could give, with the last cohort at one of the doses marked current."""
    marked = current.cumsum(axis=0)
    current = (np.arange(len(n))[:, None] == (marked > marked[-1] // 2).argmax(axis=0)) + 0.0
    n = np.maximum(n, current)
    # Any other dose may have had backfill patients, and no cohort.
    dlt, cohorts = np.minimum(dlt, n), np.clip(cohorts, current, n)
    n_here, dlt_here, cohorts_here = ((values * current).sum(axis=0) for values in (n, dlt, cohorts))
    size = np.clip(last_n[0], 1, n_here - cohorts_here + 1)
    dlts = np.clip(last_dlt[0], np.maximum(0, dlt_here - (n_here - size)), np.minimum(size, dlt_here))
    return [n, dlt, current, cohorts, np.broadcast_to(size, n.shape), np.broadcast_to(dlts, n.shape)]
