"""The table to replay: the trace's own values, held against its model and against any evidence given."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from doserule.audit.differences import refusal_is_fault, require_same
from doserule.audit.stored_table import drawn_columns, figures, names_from, posterior_nodes
from doserule.core.errors import Finding
from doserule.core.numbers import TOLERANCE, show
from doserule.core.values import plain
from doserule.evidence import Evidence
from doserule.inference.fitting import can_calculate, model_columns
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.rule.binding import tabulate
from doserule.trial.columns import COUNT_COLUMNS
from doserule.trial.table import Column, Table

_ERROR_TOLERANCE = 1e-6
"""For errors and effective sizes, which are themselves rough."""


class Rebuilt(NamedTuple):
    table: Table
    refitted: Table | None
    """The same with this machine's fit, if that is not the trace's to the last digit."""
    has_fit: bool
    findings: tuple[Finding, ...]
    """Those of the evidence."""


def rebuild(trace: Trace, program: tree.Program, supplied: Evidence, given: Evidence | None) -> Rebuilt:
    nodes, roles = posterior_nodes(program), {one.role for one in supplied.inputs}
    drawn = drawn_columns(trace, nodes)
    evidence = supplied
    if given:
        _require_given(trace, program, {one.role for one in given.inputs} - {"draws"}, supplied, given)
        rounded = {
            name: column._replace(rounding=given.columns.get(name, column).rounding)
            for name, column in supplied.columns.items()
        }
        codes = {finding.code for finding in given.findings}
        findings = (*given.findings, *(one for one in supplied.findings if one.code not in codes))
        evidence = supplied._replace(columns=rounded, draws=given.draws, findings=findings)
    calculable = [nodes[name] for name in drawn if "data" in roles and can_calculate(program, nodes[name])]
    with refusal_is_fault("no run accepts this rule with the table that the trace holds", "table"):
        if evidence.draws:
            table = tabulate(program, evidence)
            _require_given(trace, program, {"draws"}, evidence._replace(columns=drawn), table)
        else:
            table = _without_draws(trace, program, evidence, drawn, calculable)
    fitted = {name: column for name, column in table.columns.items() if column.origin == "model"}
    require_same(sorted(names_from(trace, "model")), sorted(fitted), "columns", source="the rule's model")
    stated = {name: _within_error(trace, name, column) for name, column in fitted.items()}
    is_same = all(
        np.array_equal(getattr(stated[name], field), getattr(column, field))
        for name, column in fitted.items()
        for field in ("values", "error")
    )
    own = table._replace(columns={**table.columns, **drawn, **stated})
    return Rebuilt(own, None if is_same else table, bool(fitted or calculable), evidence.findings)


def _without_draws(
    trace: Trace,
    program: tree.Program,
    evidence: Evidence,
    drawn: dict[str, Column],
    calculable: list[tree.Posterior],
) -> Table:
    # Draws go before a model, which then only checks them.
    inputs = tuple(one for one in evidence.inputs if not (calculable and one.role == "data"))
    table = tabulate(program, evidence._replace(columns={**evidence.columns, **drawn}, inputs=inputs))
    if calculable:
        from doserule.inference.from_draws import model_mismatch

        exact = model_columns(program, table.doses, table.columns, calculable)
        if mismatch := model_mismatch(table.doses, calculable, drawn, exact):
            return table._replace(distrusted=frozenset(drawn), findings=(mismatch,))
    if any(finding.code == "high-rhat" for finding in trace.findings):
        named = {name for decision in trace.decisions for name in decision.stability_check.distrusted}
        return table._replace(distrusted=frozenset(named & drawn.keys()))
    return table


def _within_error(trace: Trace, name: str, refitted: Column) -> Column:
    from doserule.inference.direct import ACCURACY

    assert refitted.error is not None
    values, error = figures(trace, "values", name), figures(trace, "error", name)
    plausible = (error >= 0) & (error <= ACCURACY) & ((error > 0) | (refitted.error <= TOLERANCE))
    if not plausible.all():
        message = f"an integration error lies above 0 and at most at {show(ACCURACY)}, and this does not"
        raise Fault(message, f"table[{plausible.argmin()}].error.{name}")
    near = np.abs(values - refitted.values) <= error + refitted.error + TOLERANCE
    if not near.all():
        dose = int(near.argmin())
        message = f"the trace has {show(values[dose])}, but the model gives {show(refitted.values[dose])}"
        raise Fault(message, f"table[{dose}].values.{name}")
    return Column(values, "model", error=error)


def _require_given(
    trace: Trace, program: tree.Program, roles: Iterable[str], stored: Evidence, given: Evidence | Table
) -> None:
    """The trace has every column that these inputs give and the rule uses, with the same figures."""
    used = {*COUNT_COLUMNS, *columns_read(program.expressions(), {*stored.columns, *given.columns})}
    used |= {column.name for column in trace.columns}
    for role in sorted(roles):
        source = f"the {role} given" if role != "draws" else "the set of draws given"
        ours = sorted(name for name, column in stored.columns.items() if column.origin == role)
        theirs = sorted(n for n, column in given.columns.items() if column.origin == role and n in used)
        require_same(ours, theirs, "columns", source=source)
        for name in ours:
            for field in ("values", "mcse", "ess", "draws"):
                tolerance = TOLERANCE if field == "values" else _ERROR_TOLERANCE
                array = getattr(given.columns[name], field)
                for index, cell in enumerate([None] * len(trace.table) if array is None else plain(array)):
                    own, where = (
                        getattr(trace.table[index], field).get(name),
                        f"table[{index}].{field}.{name}",
                    )
                    require_same(own, cell, where, source=source, tolerance=tolerance)
