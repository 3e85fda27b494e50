"""A decision as doses × conditions, for the terminal and the report alike."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from doserule.records.decision import Clause, Condition, Decision, Operand, Step, Value
from doserule.records.trace import Trace
from doserule.render import figures

Mark = Literal["yes", "no", "unknown", "best", "kept", ""]
_MARKS: dict[bool | None, Mark] = {True: "yes", False: "no", None: "unknown"}


class Cell(NamedTuple):
    value: str = ""
    mark: Mark = ""


class GridColumn(NamedTuple):
    role: str
    """The keyword of its clause."""
    heading: str
    cells: list[Cell]


def grid(trace: Trace, decision: Decision) -> list[GridColumn]:
    columns = [GridColumn("", "DLTs/n", list(map(Cell, texts)))] if (texts := counts(trace)) else []
    columns += _conditions(trace, "admissible", decision.admissible_clauses)
    labels = trace.doses.labels
    for number, branch in enumerate(decision.branches):
        columns += _conditions(trace, "else eligible" if number else "eligible", branch.clauses)
        for position, step in enumerate(branch.steps):
            role = "ties" if position else "else select" if number and not branch.clauses else "select"
            columns.append(GridColumn(role, step.text, _step_cells(step, labels)))
        for role, heading, cells in _conditions(trace, "require", list(branch.requirements)):
            kept = set(branch.steps[-1].kept)
            shown = [cell if label in kept else Cell() for label, cell in zip(labels, cells, strict=True)]
            columns.append(GridColumn(role, heading, shown))
    return columns


def is_literal(operand: Operand) -> bool:
    """Whether the text says the value, so that it need not be shown again."""
    return bool(re.fullmatch(r"""[-+−]?\s*[0-9.][0-9.eE+-]*\s*%?|["'“‘„].*""", operand.text))


def counts(trace: Trace) -> list[str]:
    """DLTs over patients at each dose; empty if the table has no such counts."""
    if not {"n", "dlt"} <= trace.table[0].values.keys():
        return []
    pairs = [[figures.figure(row.values[name]) for name in ("dlt", "n")] for row in trace.table]
    return ["-" if n == "0" else f"{dlt}/{n}" for dlt, n in pairs]


def sources(trace: Trace) -> dict[str, str]:
    """The column that each stands for: itself, or another after `define overdose = p_over`."""
    found = {column.name: column.name for column in trace.columns}
    for column in trace.columns:
        found[column.name] = found.get((column.definition or "").lower(), column.name)
    return found


def comparisons_of(trace: Trace, name: str) -> list[tuple[Condition, Operand]]:
    """Each comparison of a column, by its name or an alias, with what it was compared to."""
    source = sources(trace)
    names = {other for other in source if source[other] == source[name]}
    return [
        (condition, other)
        for condition in trace.conditions
        for own, other in ((condition.left, condition.right), (condition.right, condition.left))
        if own and other and own.text.strip("() ").lower() in names
    ]


def value_texts(trace: Trace, name: str) -> list[str]:
    """A column of the table, with the digits that its comparisons need."""
    others = [other for _, other in comparisons_of(trace, name)]
    values = [row.values.get(name) for row in trace.table]
    against = [
        [other.values[dose] for other in others if is_literal(other) or other.values[dose] != value]
        for dose, value in enumerate(values)
    ]
    return figures.column(values, against)


def ranked_values(step: Step, labels: Sequence[str]) -> list[dict[str, Value]]:
    """Each argument's value at each candidate. Doses that tie for the best all get the best value."""
    candidates = set(step.candidates)
    found = [
        {label: value for label, value in zip(labels, argument.values, strict=True) if label in candidates}
        for argument in step.arguments
    ]
    if extreme := _extreme(step):
        tied = {label: value for label in step.kept if isinstance(value := found[0][label], float)}
        found[0] |= dict.fromkeys(tied, extreme(tied.values(), default=None))
    return found


def _extreme(step: Step) -> Callable[..., Value] | None:
    word = re.match(r"(highest)|lowest", step.text, re.IGNORECASE)
    return (max if word[1] else min) if word else None


def _conditions(trace: Trace, role: str, clauses: list[Clause]) -> Iterator[GridColumn]:
    waiting = [trace.conditions[clause.condition] for clause in reversed(clauses)]
    while waiting:
        condition = waiting.pop()
        if condition.kind == "and":
            waiting += [trace.conditions[part] for part in reversed(condition.parts)]
        else:
            marks = [_MARKS[verdict] for verdict in condition.verdicts]
            yield GridColumn(role, condition.text, list(map(Cell, _compared(condition), marks)))


def _compared(condition: Condition) -> list[str]:
    left, right = condition.left, condition.right
    if left is None or right is None:
        return [""] * len(condition.verdicts)
    if is_literal(left) or is_literal(right):
        subject, bound = (left, right) if is_literal(right) else (right, left)
        return figures.column(subject.values, [[value] for value in bound.values])
    pairs = map(figures.pair, left.values, right.values)
    return [f"{first} {condition.operator} {second}" for first, second in pairs]


def _step_cells(step: Step, labels: tuple[str, ...]) -> list[Cell]:
    kept, shown = set(step.kept), []
    for ranked in ranked_values(step, labels):
        winners = {value for label, value in ranked.items() if label in kept}
        losers = {value for label, value in ranked.items() if label not in kept}
        against = [losers if label in kept else winners for label in ranked]
        shown.append(figures.column(list(ranked.values()), against))
    texts = {label: ", ".join(column[i] for column in shown) for i, label in enumerate(step.candidates)}
    mark: Mark = "best" if _extreme(step) else "kept"
    return [Cell(texts.get(label, ""), mark if label in kept else "") for label in labels]
