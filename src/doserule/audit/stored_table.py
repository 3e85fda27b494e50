"""The evidence that a trace holds, put through the checks that it had to pass."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from doserule.audit.differences import refusal_is_fault, require_same
from doserule.audit.stored_course import course_columns, stored_course
from doserule.core.errors import DoseRuleError
from doserule.core.values import Numbers, flagged, is_unknown
from doserule.evidence import Evidence, Input, Needs, gather
from doserule.inference.fitting import can_calculate
from doserule.language import tree
from doserule.language.queries import quantity_of
from doserule.language.reads import draws_read
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.rule import Rule
from doserule.rule.binding import posterior_nodes
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.course import Cohort, Course
from doserule.trial.doses import amount_of
from doserule.trial.table import Column

IMPOSSIBLE = "no run accepts the table that the trace holds"
_LARGEST_ROUNDING = 0.5


def names_from(trace: Trace, *origins: str) -> list[str]:
    return [column.name for column in trace.columns if column.origin in origins]


def figures(trace: Trace, field: str, name: str) -> Numbers:
    """One of a column's `values`, `mcse`, `ess`, `draws` or `error`, which must be there at every dose."""
    cells = [getattr(row, field).get(name, "") for row in trace.table]
    for index, cell in enumerate(cells):
        if isinstance(cell, str | bool):
            raise Fault("a number is missing here", f"table[{index}].{field}.{name}")
    return np.array(cells, dtype=float)


def stored_evidence(trace: Trace, rule: Rule) -> tuple[Evidence, list[str]]:
    """What the summary and the data gave; and a remark if this release would refuse the doses."""
    _check_origins(trace, rule.program)
    # Format 1 has no cohorts, so the columns from its data are checked as a summary's are.
    as_summary = names_from(trace, "summary", "data") if trace.format == 1 else names_from(trace, "summary")
    read, remarks = _read_again(trace, rule.needs, as_summary)
    require_same(
        list(trace.doses.labels), list(read.doses.labels), "table", source="putting the doses in order"
    )
    columns = {
        name: _restored(trace, name, read.columns[name]) for name in as_summary if name in read.columns
    }
    doses = read.doses._replace(unit=read.doses.unit or (None if read.doses.drugs else trace.unit))
    inputs = tuple(Input(**dict(given)) for given in trace.inputs[1:])
    evidence = Evidence(doses, columns, None, inputs, findings=read.findings)
    if trace.trial:
        course, account = stored_course(trace, trace.trial, rule.needs)
        columns |= course_columns(trace, course, rule.needs)
        evidence = evidence._replace(course=course, account=account)
    elif names_from(trace, "data"):
        evidence = evidence._replace(course=_course_of_counts(columns))
    return evidence, remarks


def _read_again(trace: Trace, needs: Needs, names: list[str]) -> tuple[Evidence, list[str]]:
    """As a summary, which works out the errors anew."""
    labels = trace.doses.labels
    summary: dict[str, Any] = {
        "dose": labels if trace.doses.amounts is None else list(map(amount_of, labels))
    }
    shares = [name for name in names_from(trace, "summary") if name in trace.table[0].mcse]
    if shares:
        for size in ("draws", "ess"):
            summary[size] = [getattr(row, size).get(shares[0]) for row in trace.table]
    for name in names:
        summary[name] = [row.values.get(name) for row in trace.table]
    # A count of draws gives a share, whatever its name. The run has settled each column's scale.
    needs = needs._replace(probabilities=needs.probabilities | set(shares), yardsticks=lambda _: ())
    with refusal_is_fault(IMPOSSIBLE, "table"):
        try:
            return gather(needs, summary=summary), []
        except DoseRuleError as error:
            if trace.format > 1 or needs.doses:
                raise
            remark = f"This release refuses the doses: {error.problems[0].message}."
            return gather(needs._replace(doses=trace.doses), summary=summary), [remark]


def _restored(trace: Trace, name: str, column: Column) -> Column:
    """With what a summary passed in Python cannot say: the column's origin, and its rounding."""
    if name in names_from(trace, "data"):
        if is_unknown(column.values).any():
            raise Fault(f"{IMPOSSIBLE}: trial data leaves no `{name}` unknown", "table")
        return column._replace(origin="data")
    if column.mcse is not None and np.isinf(column.mcse).any():
        raise Fault(f"{IMPOSSIBLE}: the error of `{name}` is infinite", "table")
    if name not in trace.table[0].rounding:
        return column
    rounding = figures(trace, "rounding", name)
    if column.values.dtype.kind != "f" or not ((rounding >= 0) & (rounding <= _LARGEST_ROUNDING)).all():
        raise Fault(f"{IMPOSSIBLE}: `{name}` cannot be rounded so", "table")
    return column._replace(rounding=rounding)


def _course_of_counts(columns: Mapping[str, Column]) -> Course:
    n, dlt = columns["n"].values, columns["dlt"].values
    return Course(tuple(Cohort(dose, int(n[dose]), int(dlt[dose])) for dose in flagged(n > 0)), ordered=False)


def _check_origins(trace: Trace, program: tree.Program) -> None:
    roles = [given.role for given in trace.inputs]
    is_repeated = any(roles.count(role) > 1 for role in ("rule", "summary", "data"))
    if roles[:1] != ["rule"] or len(roles) < 2 or is_repeated:
        raise Fault("a run has one rule, then its evidence: one summary and one data set at most", "inputs")
    for index, given in enumerate(trace.inputs[1:], 1):
        if (given.sha256 is None) != (given.format == "python"):
            message = "a file has a file hash, and an object passed in Python has none"
            raise Fault(message, f"inputs[{index}].sha256")
    if not trace.table:
        raise Fault(f"{IMPOSSIBLE}: it has no dose", "table")
    has_data = "data" in roles
    if trace.format > 1 and has_data != (trace.trial is not None):
        raise Fault("a trace has cohorts if its run had trial data, and not otherwise", "trial")
    nodes = posterior_nodes(program)
    drawn = draws_read(nodes[name] for name in names_from(trace, "draws") if name in nodes).keys()
    for index, column in enumerate(trace.columns):
        name, node = column.name, nodes.get(column.name)
        is_drawn = node and drawn and draws_read([node]).keys() <= drawn
        # In format 1, a model gave only the simple quantities of `tox`.
        is_fitted = (
            node and has_data and can_calculate(program, node) and (trace.format > 1 or quantity_of(node))
        )
        possible = {
            "rule": True,
            "summary": "summary" in roles
            and not (is_drawn or is_fitted or (has_data and name in COUNT_COLUMNS)),
            "data": has_data and (trace.format > 1 or name in COUNT_COLUMNS | COHORT_COLUMNS),
            "draws": "draws" in roles and node,
            "model": is_fitted and not is_drawn,
        }
        if not possible[column.origin]:
            message = f"with this rule and these inputs, `{name}` cannot have come from the {column.origin}"
            raise Fault(message, f"columns[{index}].origin")
    if has_data and not COUNT_COLUMNS.keys() <= set(names_from(trace, "data")):
        raise Fault("trial data gives `n` and `dlt`, but the trace does not have them from it", "columns")
