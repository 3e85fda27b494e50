"""`run_batch`: many tables in, outcomes out, with no trace."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from doserule.core.errors import Place, Problem, did_you_mean, refusal
from doserule.core.values import Flags, Values, truths
from doserule.engine.selection import decide_batch
from doserule.evidence import ordered_doses
from doserule.evidence.cells import cell_of
from doserule.evidence.needs import Needs
from doserule.evidence.probability_checks import INFERRED_FROM_LABELS, check_overdose_order, falls
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.reads import columns_read
from doserule.rule.binding import types_of
from doserule.trial.columns import COUNT_COLUMNS


class BatchOutcome(NamedTuple):
    """One decision over a batch. Doses stand in the order in which they were given."""

    selected: Flags
    """(tables, doses)"""
    undecided: Flags
    """(tables,)"""
    label: NDArray[np.int16]
    """(tables,): where the outcome is `none`, an index into `labels`; otherwise -1."""
    labels: tuple[str | None, ...]

    @property
    def none(self) -> Flags:
        return self.label >= 0


def run_batch(program: tree.Program, needs: Needs, tables: Mapping[str, Any]) -> dict[str, BatchOutcome]:
    if not isinstance(tables, Mapping):
        raise refusal("a batch is a mapping from each column's name to an array of (tables, doses)")
    given = {str(name).strip().lower(): values for name, values in tables.items()}
    if len(given) < len(tables) or (twice := given.keys() & needs.computed):
        names = sorted(twice) if len(given) == len(tables) else "names that differ only in letter case"
        raise refusal(f"the batch is a second source for {names}", advice="leave out one of the two")
    if "dose" not in given and program.doses is None:
        raise refusal(
            "the batch has no `dose`", advice="give the doses as a list, or state `doses` in the rule"
        )

    labels = given.get("dose", program.doses.labels if program.doses else ())
    if np.asarray(labels, object).ndim != 1:
        raise refusal("`dose` is not a list of doses", advice="give it once, for all the tables")
    doses, order = ordered_doses(labels, program.doses)
    in_order = bool((np.diff(order) > 0).all())

    uses = columns_read(program.clause_expressions(), given)
    refuse_if_any([_missing(program, name, use, given) for name, use in uses.items() if name not in given])
    columns = {name: _column(name, given[name], len(order), name in needs.probabilities) for name in uses}
    if len({values.shape[1] for values in columns.values()} - {1}) > 1:
        raise refusal(
            f"the columns differ in their number of tables: { {n: v.shape[1] for n, v in columns.items()} }"
        )
    columns = columns if in_order else {name: values[order] for name, values in columns.items()}
    types_of(program, doses, columns)
    if (
        doses.order in INFERRED_FROM_LABELS
        and "overdose" in columns
        and columns["overdose"].dtype.kind == "f"
    ):
        for table in np.flatnonzero(falls(columns["overdose"]).any(axis=0))[:1]:
            check_overdose_order(doses, columns["overdose"][:, table], Place(f"<table {table}>"))

    outcomes, back = decide_batch(program, doses, columns), slice(None) if in_order else np.argsort(order)
    return {
        one.name: BatchOutcome(outcomes[one.name].selected[back].T, *outcomes[one.name][1:], one.labels)
        for one in program.decisions
    }


def _missing(program: tree.Program, name: str, use: tree.Node, given: Mapping[str, Any]) -> Problem:
    advice = did_you_mean(name, given) or "a batch supplies every column, those of posterior definitions too"
    return program.source.problem(use.span, f"there is no column `{name}` in the batch", advice)


def _column(name: str, given: Any, doses: int, is_probability: bool) -> Values:
    """A column as the evaluator holds it: (doses, tables), as a view where that is possible."""
    try:
        values = np.asarray(given)
        if values.dtype.kind in "UO" and any(isinstance(cell, str) for cell in values.flat):
            values = _texts(np.ma.asarray(given))
        elif values.dtype.kind in "iuO" or np.ma.is_masked(given):
            values = np.ma.filled(np.ma.asarray(given).astype(np.float64), np.nan)
    except (TypeError, ValueError, OverflowError):
        raise refusal(f"`{name}` is not an array of numbers, of truth values or of texts") from None
    if values.ndim not in (1, 2) or values.shape[-1] != doses:
        raise refusal(
            f"`{name}` has the shape {values.shape}, where (tables, {doses}) or ({doses},) is needed"
        )
    values = np.atleast_2d(values)
    if values.dtype.kind in "bU":
        return (truths(values) if values.dtype.kind == "b" else values).T
    if values.dtype != np.float64:
        advice = (
            "convert it to float64; beware that a float32 0.3 is 0.30000001, which is above a cutoff of 0.3"
        )
        raise refusal(f"`{name}` holds {values.dtype} values", advice=advice)
    # Read as unsigned integers, the floats from 0 to 1 come first. So one pass clears most columns.
    if values.view(np.uint64).max(initial=0) > np.float64(1).view(np.uint64):
        kind, wrong = "a finite number", np.isinf(values)
        if is_probability:
            kind, wrong = "a probability, from 0 to 1", (values < 0) | (values > 1)
        elif name in COUNT_COLUMNS:
            kind, wrong = "a number of patients", wrong | (values < 0)
        if wrong.any():
            table, dose = np.argwhere(wrong)[0]
            raise refusal(f"`{name}[{table}, {dose}]` is {values[table, dose]}, which is not {kind}")
    return values.T


def _texts(cells: Values) -> Values:
    """None, NaN and `NA` are unknown among texts, as they are in a summary."""
    text_of = cache(lambda cell: "" if (text := cell_of(cell)) is None else str(text))
    return np.array(list(map(text_of, cells.ravel().tolist()))).reshape(cells.shape)
