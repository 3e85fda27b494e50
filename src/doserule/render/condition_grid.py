"""A decision as doses × conditions, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from doserule.records.decision import Clause, Condition, Decision, Operand, Step, Value
from doserule.records.trace import Trace
from doserule.render import figures
from doserule.render.document import Cell, Code, Mark, Sheet

_MARKS: dict[bool | None, Mark] = {True: "yes", False: "no", None: "unknown"}


class _GridColumn(NamedTuple):
    role: str
    """The keyword of its clause."""
    heading: str
    cells: list[Cell]


def grid(trace: Trace, decision: Decision, corner: str = "Dose") -> Sheet:
    """A `require` is judged at the selected dose alone, so it gets a sentence and no column."""
    doses = trace.doses
    columns = [_GridColumn("", "DLTs/n", list(map(Cell, texts)))] if (texts := counts(trace)) else []
    columns += _conditions(trace, "admissible", decision.admissible_clauses)
    for number, branch in enumerate(decision.branches):
        columns += _conditions(trace, "else eligible" if number else "eligible", branch.clauses)
        for position, step in enumerate(branch.steps):
            role = "ties" if position else "else select" if number and not branch.clauses else "select"
            columns.append(_GridColumn(role, step.text, _step_cells(step, doses.labels)))
    headings = [[f"{one.role}\n", Code(one.heading) if one.role else one.heading] for one in columns]
    rows: list[list[str | Cell]] = [
        [doses.named(index), *(one.cells[index] for one in columns)] for index in range(len(trace.table))
    ]
    chosen = {index for index, label in enumerate(doses.labels) if label in decision.doses}
    return Sheet([f"\n{corner}", *headings], rows, chosen=chosen)


def counts(trace: Trace) -> list[str]:
    """DLTs over patients at each dose; empty if the table has no such counts."""
    if not {"n", "dlt"} <= trace.table[0].values.keys():
        return []
    pairs = [[figures.figure(row.values[name]) for name in ("dlt", "n")] for row in trace.table]
    return ["-" if n == "0" else f"{dlt}/{n}" for dlt, n in pairs]


def name_of(operand: Operand) -> str:
    """The column that it stands for; or else its text, which is all that a trace of format 1 has."""
    return operand.column or operand.text


def comparisons_by_column(trace: Trace) -> dict[str, list[tuple[Condition, Operand]]]:
    """Each comparison of each column, by its name or an alias, with what it was compared to."""
    found: dict[str, list[tuple[Condition, Operand]]] = {}
    for condition in trace.conditions:
        for own, other in ((condition.left, condition.right), (condition.right, condition.left)):
            if own and other:
                found.setdefault(name_of(own), []).append((condition, other))
    return {column.name: found.get(column.same_as or column.name, []) for column in trace.columns}


def value_texts(values: Sequence[Value], comparisons: Sequence[tuple[Condition, Operand]]) -> list[str]:
    """A value for each dose, with the digits that its comparisons need."""
    against = [
        [other.values[dose] for _, other in comparisons if other.literal or other.values[dose] != value]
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
    if step.ranking:
        extreme = max if step.ranking == "highest" else min
        tied = {label: value for label in step.kept if isinstance(value := found[0][label], float)}
        found[0] |= dict.fromkeys(tied, extreme(tied.values(), default=None))
    return found


def _conditions(trace: Trace, role: str, clauses: list[Clause]) -> Iterator[_GridColumn]:
    waiting = [trace.conditions[clause.condition] for clause in reversed(clauses)]
    while waiting:
        condition = waiting.pop()
        if condition.kind == "and":
            waiting += [trace.conditions[part] for part in reversed(condition.parts)]
        else:
            marks = [_MARKS[verdict] for verdict in condition.verdicts]
            yield _GridColumn(role, condition.text, list(map(Cell, _compared(condition), marks)))


def _compared(condition: Condition) -> list[str]:
    left, right = condition.left, condition.right
    if left is None or right is None:
        return [""] * len(condition.verdicts)
    if left.literal or right.literal:
        subject, bound = (left, right) if right.literal else (right, left)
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
    mark: Mark = "best" if step.ranking else "kept"
    return [Cell(texts.get(label, ""), mark if label in kept else "") for label in labels]
