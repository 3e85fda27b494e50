"""The evaluation tree. Nodes are told apart by identity, and a definition's body is shared by its uses."""

import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from doserule.core.numbers import Operator
from doserule.core.quantities import Statistic
from doserule.core.registry import Function, Model, Selector
from doserule.core.source import Source, Span
from doserule.core.values import Type
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from doserule.models.interface import DoseModel

Answer = TypeVar("Answer")

NEXT_DOSE = "next_dose"
"""The decision that places a trial's next cohort."""
_condition, _depth = attrgetter("condition"), attrgetter("depth")


@typing.dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def _node(cls: type[Answer]) -> type[Answer]:
    """Frozen for the type checker alone: at run time that doubles the cost of making a node."""
    return dataclass(eq=False, repr=False)(cls)


@_node
class Node:
    span: Span
    answers: dict[object, Any] = field(default_factory=dict, kw_only=True)
    """What queries have found out about this node: see `once_per_node`."""
    children: tuple["Node", ...] = field(init=False)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        parts = _CHILDREN[type(self)](self)
        self.children = parts  # type: ignore[misc]
        self.depth = 1 + max(map(_depth, parts)) if parts else 1  # type: ignore[misc]


@_node
class Literal(Node):
    value: float | bool | str
    percent: bool = False


@_node
class Name(Node):
    name: str
    kind: typing.Literal["column", "drug", "draws", "decision", "set", "invalid"]
    """A `drug` is a drug's amount or level, which the doses give and the evidence never does."""
    events: str | None = None
    """For `tox` and the other variables of models: the outcome whose probability it is."""


@_node
class Defined(Node):
    """A use of a `define`."""

    name: str
    body: Node


@_node
class Negative(Node):
    operand: Node


@_node
class Arithmetic(Node):
    left: Node
    operator: str
    right: Node


@_node
class Compare(Node):
    left: Node
    operator: Operator
    right: Node
    partial: bool = False
    """It orders combinations of drugs, so that `<=` and `>` can both be false."""


@_node
class Logic(Node):
    operator: typing.Literal["and", "or"]
    parts: tuple[Node, ...]
    chained: bool = False
    """Written as `a < b < c`."""


@_node
class Not(Node):
    operand: Node


@_node
class If(Node):
    condition: Node
    then: Node
    otherwise: Node


@_node
class At(Node):
    subject: Node
    condition: Node


@_node
class Call(Node):
    function: Function
    arguments: tuple[Node, ...]
    where: Node | None


@_node
class Posterior(Node):
    statistic: Statistic
    argument: Node
    share: float
    column: str
    """Its name in the table: that of its definition if it is the whole of it, or else its own text."""


class Clause(NamedTuple):
    span: Span
    condition: Node
    label: str | None = None
    """For `require`: the label of the `none` that follows a failure."""
    stops: bool = False
    """Written as `stop when`. `condition` is then the negation of what was written."""


class Step(NamedTuple):
    """A selector of `select` or `ties`. `all` has no selector."""

    span: Span
    selector: Selector | None
    arguments: tuple[Node, ...]


class Branch(NamedTuple):
    eligible: tuple[Clause, ...]
    steps: tuple[Step, ...]
    requirements: tuple[Clause, ...]
    span: Span = Span(0, 0)
    """A fallback's `else`."""


class Decision(NamedTuple):
    span: Span
    name: str
    admissible: tuple[Clause, ...]
    """The file's clauses, then the decision's own."""
    branches: tuple[Branch, ...]
    label: str | None

    @property
    def labels(self) -> tuple[str | None, ...]:
        """Every distinct label with which this decision can end in `none`, that of `else none` first."""
        failures = (clause.label for branch in self.branches for clause in branch.requirements)
        return tuple(dict.fromkeys((self.label, *failures)))

    @property
    def stop_labels(self) -> frozenset[str | None]:
        """Those of `labels` that a `stop when` gives. No other clause of the decision shares one."""
        return frozenset(c.label for branch in self.branches for c in branch.requirements if c.stops)

    def expressions(self) -> list[Node]:
        nodes = list(map(_condition, self.admissible))
        for branch in self.branches:
            nodes += map(_condition, branch.eligible)
            for step in branch.steps:
                nodes += step.arguments
            nodes += map(_condition, branch.requirements)
        return nodes


class ModelStatement(NamedTuple):
    span: Span
    kind: Model
    settings: "DoseModel"
    events: str = "dlt"
    """The column of the trial data that it is fitted to."""
    states_events: bool = False
    """`events` is written out, and not left to its default."""


class Groups(NamedTuple):
    """The `group` statement. Names are as written, and match whatever their letter case."""

    span: Span
    own: str
    borrowed: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.own, *self.borrowed)


class Waiver(NamedTuple):
    span: Span
    reason: str


class Trial(NamedTuple):
    span: Span
    start: int
    """The first cohort's dose, as an index."""
    sizes: tuple[Node, ...]
    """Each is as likely as any other."""
    max_patients: int
    result: str
    backfill: str | None = None
    """The decision that places backfill patients."""
    backfill_size: int = 0
    start_span: Span = Span(0, 0)


class Statement(NamedTuple):
    span: Span
    meaning: str
    """Its text in a form that layout, comments and letter case do not affect."""


class Program(NamedTuple):
    """A compiled rule file."""

    source: Source
    statements: tuple[Statement, ...]
    protocol: str | None
    doses: Doses | None
    models: Mapping[str, ModelStatement]
    """Each under the name of its posterior variable."""
    trial: Trial | None
    definitions: Mapping[str, Defined]
    """Each one's span is that of its name in the `define` statement."""
    decisions: tuple[Decision, ...]
    allows_between: bool = False
    """`doses … or between`."""
    groups: Groups | None = None
    waivers: Mapping[str, Waiver] = {}
    """By the alert's code."""
    used_in_settings: tuple[Node, ...] = ()
    """The expressions that gave the settings of `model` and `trial` their numbers."""
    reused: frozenset[str] = frozenset()
    """The definitions that are used in more than one place."""
    types: Mapping[str, Type | None] = {}
    """Of the definitions and the columns, as far as the rule alone shows them."""

    @property
    def model(self) -> ModelStatement | None:
        """The model of `tox`."""
        return self.models.get("tox")

    @property
    def window(self) -> float | None:
        """The longest DLT window of its time-to-event models, if it has any."""
        return max(filter(None, (one.settings.followup_window for one in self.models.values())), default=None)

    def clause_expressions(self) -> list[Node]:
        return [node for decision in self.decisions for node in decision.expressions()]

    def expressions(self) -> list[Node]:
        return [*self.definitions.values(), *self.clause_expressions()]

    def nodes(self) -> tuple[Node, ...]:
        """Every node of the definitions and the decisions once, in reading order."""
        return _every_node(tuple(self.expressions()))


@lru_cache(maxsize=1)
def _every_node(roots: tuple[Node, ...]) -> tuple[Node, ...]:
    """Compiling, checking and running a rule each ask for these several times."""
    return tuple(walk(roots))


def quote(source: Source, span: Span) -> str:
    """The author's own words, on one line and without comments."""
    text = source.text[span.start : span.end]
    if text.isprintable() and "  " not in text and "#" not in text:
        return text
    return re.sub(
        r"""(["“”„][^"“”„\n]*["“”„]|['‘’][^'‘’\n]*['‘’])|(?:\s|#[^\n]*)+""", lambda m: m[1] or " ", text
    )


_CHILDREN: dict[type, Callable[[Any], tuple[Node, ...]]] = {
    Literal: lambda _: (),
    Name: lambda _: (),
    Defined: lambda node: (node.body,),
    Negative: lambda node: (node.operand,),
    Not: lambda node: (node.operand,),
    Arithmetic: attrgetter("left", "right"),
    Compare: attrgetter("left", "right"),
    Logic: attrgetter("parts"),
    If: attrgetter("condition", "then", "otherwise"),
    At: attrgetter("subject", "condition"),
    Call: lambda node: (*node.arguments, node.where) if node.where else node.arguments,
    Posterior: lambda node: (node.argument,),
}


children: Callable[[Node], tuple[Node, ...]] = attrgetter("children")


def walk(roots: Iterable[Node], into: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Every node once, in reading order. The children of a node are skipped unless `into` accepts it."""
    seen: set[Node] = set()
    waiting = list(roots)[::-1]
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if into is None or into(node):
                waiting += node.children[::-1]


def outside_posterior(node: Node) -> bool:
    """For `walk`: what stands inside `P(…)` has a value per draw, not per dose."""
    return not isinstance(node, Posterior)


def once_per_node(query: Callable[[Node], Answer]) -> Callable[[Node], Answer]:
    """Definitions that use each other twice over would otherwise take exponential time."""

    @wraps(query)
    def remembered(node: Node) -> Answer:
        if query not in node.answers:
            node.answers[query] = query(node)
        answer: Answer = node.answers[query]
        return answer

    return remembered
