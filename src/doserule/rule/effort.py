"""How long a run goes on sampling."""

from doserule.language import tree
from doserule.language.reads import columns_read, depended_on, expressions_of
from doserule.records.trace import Trace
from doserule.trial.table import Table

EFFORTS = (1, 4, 16)
"""Multiples of a sampled model's usual draws. Each halves the errors."""


def wants_more_draws(program: tree.Program, table: Table, trace: Trace) -> bool:
    """Whether an unstable decision reads a column that a sampled model gave."""
    sampled = {
        name for name, column in table.columns.items() if column.origin == "model" and column.mcse is not None
    }
    return any(
        recorded.stability == "unstable"
        and sampled & columns_read(expressions_of(depended_on(program, decision))).keys()
        for decision, recorded in zip(program.decisions, trace.decisions, strict=True)
    )
