"""The table that a trace holds, put through the checks that its evidence had to pass."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from doserule.audit.differences import ROUNDING, refusal_is_fault, require_same
from doserule.core.values import Numbers, is_unknown
from doserule.evidence import Evidence, Input, gather
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.language.reads import draws_read
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.rule import Rule
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import amount_of
from doserule.trial.table import Column

_IMPOSSIBLE = "no run accepts the table that the trace holds"


def posterior_nodes(program: tree.Program) -> dict[str, tree.Posterior]:
    """Each posterior function, under the name of its column."""
    return {n.column: n for n in tree.walk(program.expressions()) if isinstance(n, tree.Posterior)}


def names_from(trace: Trace, *origins: str) -> list[str]:
    return [column.name for column in trace.columns if column.origin in origins]


def figures(trace: Trace, field: str, name: str) -> Numbers:
    """One of a column's `values`, `mcse`, `ess`, `draws` or `error`, which must be there at every dose."""
    cells = [getattr(row, field).get(name, "") for row in trace.table]
    for index, cell in enumerate(cells):
        if isinstance(cell, str | bool):
            raise Fault("a number is missing here", f"table[{index}].{field}.{name}")
    return np.array(cells, dtype=float)


def supplied_evidence(trace: Trace, rule: Rule) -> Evidence:
    """The columns from a summary or data, read again as a summary, which works out their errors anew."""
    _check_origins(trace, rule.program)
    labels, origins = trace.doses.labels, {column.name: column.origin for column in trace.columns}
    summary: dict[str, Any] = {
        "dose": labels if trace.doses.amounts is None else list(map(amount_of, labels))
    }
    shares = [name for name in names_from(trace, "summary") if trace.table and name in trace.table[0].mcse]
    for size in ("draws", "ess") if shares else ():
        summary[size] = [getattr(row, size).get(shares[0]) for row in trace.table]
    for name in names_from(trace, "summary", "data"):
        summary[name] = [row.values.get(name) for row in trace.table]
    # A count of draws gives a share, whatever its name.
    needs = rule.needs._replace(probabilities=rule.needs.probabilities | set(shares))
    with refusal_is_fault(_IMPOSSIBLE, "table"):
        read = gather(needs, summary=summary)
    require_same(list(labels), list(read.doses.labels), "table", source="putting the doses in order")
    columns = {
        name: column._replace(origin="data") if origins.get(name) == "data" else column
        for name, column in read.columns.items()
        if name in origins
    }
    for name, column in columns.items():
        if column.origin == "data" and is_unknown(column.values).any():
            raise Fault(f"{_IMPOSSIBLE}: trial data leaves no `{name}` unknown", "table")
        if column.mcse is not None and np.isinf(column.mcse).any():
            raise Fault(f"{_IMPOSSIBLE}: the error of `{name}` is infinite", "table")
    inputs = tuple(Input(**dict(given)) for given in trace.inputs[1:])
    doses = read.doses._replace(unit=read.doses.unit or trace.unit)
    return Evidence(doses, columns, None, inputs, findings=read.findings)


def _check_origins(trace: Trace, program: tree.Program) -> None:
    roles = [given.role for given in trace.inputs]
    if (
        roles[:1] != ["rule"]
        or len(roles) < 2
        or any(roles.count(r) > 1 for r in ("rule", "summary", "data"))
    ):
        raise Fault("a run has one rule, then its evidence: one summary and one data set at most", "inputs")
    nodes = posterior_nodes(program)
    drawn = draws_read(nodes[name] for name in names_from(trace, "draws") if name in nodes).keys()
    for index, column in enumerate(trace.columns):
        name = column.name
        is_drawn = name in nodes and bool(drawn) and draws_read([nodes[name]]).keys() <= drawn
        possible = {
            "rule": True,
            "summary": "summary" in roles
            and not is_drawn
            and not ("data" in roles and name in COUNT_COLUMNS),
            "data": "data" in roles and name in COUNT_COLUMNS | COHORT_COLUMNS,
            "draws": "draws" in roles and name in nodes,
            "model": "data" in roles and name in nodes,
        }
        if not possible[column.origin]:
            message = f"with this rule and these inputs, `{name}` cannot have come from the {column.origin}"
            raise Fault(message, f"columns[{index}].origin")
    if "data" in roles and not COUNT_COLUMNS.keys() <= set(names_from(trace, "data")):
        raise Fault("trial data gives `n` and `dlt`, but the trace does not have them from it", "columns")


def drawn_columns(trace: Trace, nodes: Mapping[str, tree.Posterior]) -> dict[str, Column]:
    """The columns from draws. Without the draws, their figures can only be held against each other."""
    columns: dict[str, Column] = {}
    names = names_from(trace, "draws")
    for name in names:
        values, mcse, ess = (figures(trace, field, name) for field in ("values", "mcse", "ess"))
        total = float(figures(trace, "draws", names[0])[0])
        if not (1 <= total < 2**53 and total.is_integer()):
            raise Fault("this is no number of draws", f"table[0].draws.{names[0]}")
        # The estimator of effective size has this ceiling.
        wrong = (ess <= 0) | (ess > total * max(1, math.log10(total)) * (1 + ROUNDING))
        wrong |= (mcse < 0) | np.where(np.isnan(ess), mcse > 0, np.isnan(mcse))
        if is_probability(nodes[name]):
            wrong |= (values < 0) | (values > 1 + ROUNDING) | (mcse > 1)
        if nodes[name].statistic == "p":
            wrong |= _is_no_share(values, mcse, ess, total)
        if wrong.any():
            message = f"no draws give this value of `{name}` with this error and this effective size"
            raise Fault(message, f"table[{wrong.argmax()}]")
        columns[name] = Column(values, "draws", mcse, ess, draws=np.full(len(values), total))
    return columns


def _is_no_share(values: Numbers, mcse: Numbers, ess: Numbers, total: float) -> Any:
    variance = values * (1 - values) * total / (total - 1)
    expected = np.where(variance > 0, np.sqrt(variance / ess), 0.0)
    is_count = np.abs(values - np.round(values * total) / total) <= ROUNDING
    fits = np.isnan(mcse) | (np.abs(mcse - expected) <= ROUNDING)
    return ~np.isnan(values) & ~(is_count & fits)
