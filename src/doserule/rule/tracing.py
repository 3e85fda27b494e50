"""One table through the evaluator, to a trace."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

import lark
import numpy as np
import pydantic

from doserule.core import registry
from doserule.core.errors import Finding
from doserule.core.values import plain
from doserule.core.version import __version__
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.language.tree import quote, walk
from doserule.records import trace as records
from doserule.records.decision import Value
from doserule.rule.binding import computable_definitions, types_of
from doserule.rule.recorder import Recorder
from doserule.rule.stability import assess
from doserule.rule.table_findings import findings_of
from doserule.rule.tipping import tipping_points
from doserule.trial.columns import COUNT_COLUMNS
from doserule.trial.table import Table


def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:3]))
    return {
        "doserule": __version__,
        "python": python,
        "numpy": np.__version__,
        "lark": lark.__version__,
        "pydantic": pydantic.VERSION,
    }


def trace_of(
    program: tree.Program,
    rule: records.RuleFile,
    table: Table,
    inputs: Sequence[records.InputFile],
    headers: Mapping[str, str],
    findings: Iterable[Finding],
) -> records.Trace:
    """`findings` are those of the rule and of the evidence. Those of the table are added here."""
    columns = {name: column.values[:, None] for name, column in table.columns.items()}
    types = types_of(program, table.doses, columns)
    evaluate = Evaluator(program.source, table.doses, columns, record=True)
    decided = decide(program.decisions, evaluate)
    tipping = tipping_points(program, columns, evaluate, decided)
    assessed = assess(program, table, decided, evaluate)
    recorder = Recorder(evaluate, types)
    decisions = [
        recorder.decision(one, decided[one.name], assessed[one.name], tipping[one.name])
        for one in program.decisions
    ]

    used = {*COUNT_COLUMNS, *columns_read(program.expressions(), table.columns)}
    values = {name: plain(column.values) for name, column in table.columns.items() if name in used}
    values |= {one.name: recorder.values(one) for one in computable_definitions(program, table.columns)}
    return records.Trace(
        format=1,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        versions=versions(),
        plugins=list(plugins_of(program)),
        rule=rule,
        inputs=list(inputs),
        headers=dict(headers),
        unit=table.doses.unit,
        dose_order=table.doses.order,
        columns=[_column(program, table, name) for name in values],
        table=list(_rows(table, values)),
        conditions=recorder.conditions,
        decisions=decisions,
        findings=list(
            map(finding_record, (*findings, *table.findings, *findings_of(program, table, decided)))
        ),
    )


def finding_record(finding: Finding) -> records.Finding:
    message = f"{finding.message}; {finding.advice}" if finding.advice else finding.message
    in_rule = finding.place and finding.place.column
    return records.Finding(
        code=finding.code, message=message, line=finding.place.line if finding.place and in_rule else None
    )


def plugins_of(program: tree.Program) -> Iterator[records.Plugin]:
    used: list[registry.Plugin | None] = [program.model.kind if program.model else None]
    used += [node.function for node in walk(program.expressions()) if isinstance(node, tree.Call)]
    used += [step.selector for one in program.decisions for branch in one.branches for step in branch.steps]
    for plugin in dict.fromkeys(used):
        if plugin and (provider := registry.provider(plugin)):
            fields = {"kind": type(plugin).__name__.lower(), "name": plugin.name, **provider._asdict()}
            yield records.Plugin.model_validate(fields)


def _column(program: tree.Program, table: Table, name: str) -> records.ColumnSource:
    definition = program.definitions.get(name)
    return records.ColumnSource(
        name=name,
        origin=table.columns[name].origin if name in table.columns else "rule",
        definition=quote(program.source, definition.body.span) if definition else None,
    )


def _rows(table: Table, values: Mapping[str, list[Value]]) -> Iterator[records.Row]:
    fields = {"values": values}
    for field in ("mcse", "ess", "draws", "error"):
        figures = {name: getattr(column, field) for name, column in table.columns.items() if name in values}
        fields[field] = {name: plain(array) for name, array in figures.items() if array is not None}
    for index, dose in enumerate(table.doses.labels):
        row = {
            field: {name: cells[index] for name, cells in named.items()} for field, named in fields.items()
        }
        yield records.Row.model_validate({"dose": dose, **row})
