"""The one evaluator of expressions, for a single table as for a batch."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache, reduce

import numpy as np

from doserule.core.numbers import MIRRORED, calculate, compare
from doserule.core.registry import blamed_on
from doserule.core.source import Source
from doserule.core.values import (
    FALSE,
    TRUE,
    UNKNOWN,
    Flags,
    Numbers,
    Truths,
    Values,
    is_unknown,
    per_dose,
    truths,
    unknown_like,
)
from doserule.engine.calls import call_function
from doserule.engine.partial_order import compare_combinations
from doserule.language import tree
from doserule.language.drugs import drug_columns, written_key
from doserule.language.queries import constant, varies_by_dose
from doserule.language.tree import Node, once_per_node
from doserule.trial.doses import Doses


class Evaluator:
    """Gives the values of nodes over `columns`, which are arrays of (doses or 1, tables or 1).

    A column may stand in for a definition of the same name. `replaced` gives other values to some
    nodes. With `record`, `values` keeps those of every node. Without it, `values` keeps those of the
    definitions in `kept`, which are by default all.
    """

    def __init__(
        self,
        source: Source,
        doses: Doses,
        columns: Mapping[str, Values],
        *,
        replaced: Mapping[Node, Values] = {},
        record: bool = False,
        kept: Container[str] | None = None,
    ) -> None:
        self.source, self.doses, self.record = source, doses, record
        self._kept = kept
        self.values: dict[Node, Values] = dict(replaced)
        self.sets: dict[str, Truths] = {}
        """The earlier decisions, and the sets of the one under way."""
        self._columns = {**columns, **_columns_of(doses)}

    def __call__(self, node: Node, keep: bool = False) -> Values:
        values = self.values.get(node)
        if values is None:
            values = self._evaluate(node)
            if keep or self.record:
                self.values[node] = values
        return values

    def per_dose(self, node: Node) -> Values:
        """The node's values in the first table, as (doses,)."""
        return per_dose(self(node), len(self.doses.labels))

    def _evaluate(self, node: Node) -> Values:
        match node:
            case tree.Name():
                return self.sets[node.name] if node.kind in ("set", "decision") else self._columns[node.name]
            case tree.Literal():
                return _literal(node)
            case tree.Arithmetic():
                return calculate(self(node.left), node.operator, self(node.right))
            case tree.Compare():
                return self._compare(node)
            case tree.Logic():
                if node.chained:
                    for link in node.parts[1:]:
                        self(tree.children(link)[0], keep=True)
                return joined(np.minimum if node.operator == "and" else np.maximum, map(self, node.parts))
            case tree.Defined():
                if node.name in self._columns:
                    return self._columns[node.name]
                return self(node.body, keep=self._kept is None or node.name in self._kept)
            case tree.Posterior():
                return self._columns[node.column]
            case tree.Not() | tree.Negative():
                return -self(node.operand)
            case tree.If():
                condition, then, otherwise = self(node.condition), self(node.then), self(node.otherwise)
                return np.where(
                    condition == TRUE, then, np.where(condition == FALSE, otherwise, unknown_like(then))
                )
            case tree.At():
                return self._at(self(node.subject), self(node.condition))
            case tree.Call():
                arguments, where = list(map(self, node.arguments)), self(node.where) if node.where else None
                with blamed_on(node.function.name, self.source.place(node.span)):
                    return call_function(node.function, arguments, where, self.doses)
        raise TypeError(node)

    def _compare(self, node: tree.Compare) -> Truths:
        left, right = self(node.left), self(node.right)
        if left.dtype.kind == right.dtype.kind != "f":
            same = left == right if left.dtype.kind == "i" else _folded(left) == _folded(right)
            known = ~(is_unknown(left) | is_unknown(right))
            equal = truths(same & known, ~same & known)
            return equal if node.operator == "==" else -equal
        left, right = self._as_numbers(left), self._as_numbers(right)
        if node.partial:
            return compare_combinations(self.doses, left, node.operator, right)
        if _has_its_bound_first(node):
            return compare(right, MIRRORED[node.operator], left)
        return compare(left, node.operator, right)

    def _as_numbers(self, values: Values) -> Numbers:
        """A text that is compared with a labelled dose stands for the level of the dose that it names."""
        if values.dtype.kind == "f":
            return values
        texts, inverse = np.unique(values, return_inverse=True)
        positions = self.doses.positions()
        keys = [written_key(self.doses, text) for text in texts.tolist()]
        return np.array([positions.get(key, np.nan) + 1.0 for key in keys])[inverse]

    def _at(self, subject: Values, condition: Truths) -> Values:
        shape = (len(self.doses.labels), max(subject.shape[1], condition.shape[1]))
        holds = np.broadcast_to(condition == TRUE, (shape[0], condition.shape[1]))
        found = (count(holds) == 1) & (condition != UNKNOWN).all(axis=0)
        chosen = np.take_along_axis(np.broadcast_to(subject, shape), position(holds)[None], axis=0)
        return np.where(found, chosen, unknown_like(subject))


@lru_cache(maxsize=4)
def _columns_of(doses: Doses) -> dict[str, Numbers]:
    levels, amounts = np.arange(1.0, len(doses.labels) + 1), doses.amounts
    own = {"level": levels[:, None], "dose": (levels if amounts is None else amounts)[:, None]}
    return drug_columns(doses) | own


@once_per_node
def _has_its_bound_first(comparison: Node) -> bool:
    """The tolerance is worked out from the bound, so the smaller array had better be that."""
    left, right = tree.children(comparison)
    return constant(left) is not None or varies_by_dose(right) > varies_by_dose(left)


@once_per_node
def _literal(node: Node) -> Values:
    assert isinstance(node, tree.Literal)
    literal = np.array([[node.value]])
    return truths(literal) if isinstance(node.value, bool) else literal


def joined(join: np.ufunc, parts: Iterable[Truths]) -> Truths:
    """Those that are the same in every table are joined apart from the rest, while they are small."""
    by_size: dict[int, Truths] = {}
    for part in parts:
        by_size[part.size] = join(by_size[part.size], part) if part.size in by_size else part
    return reduce(join, by_size.values())


def count(flags: Flags) -> Values:
    """How many doses are flagged in each table."""
    return np.asarray(np.add.reduce(flags, dtype=np.uint8 if len(flags) < 256 else np.uint16))


def position(flags: Flags) -> Values:
    """The index of each table's last flagged dose, or 0. Far faster than `argmax` across rows."""
    return np.asarray((flags * np.arange(len(flags), dtype=np.int16)[:, None]).max(axis=0))


def _folded(texts: Values) -> Values:
    return np.strings.lower(np.strings.strip(texts))
