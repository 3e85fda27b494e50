"""Alerts that hold each decision's dose against the trial, for one table as for a batch."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from doserule.core.numbers import compare, digits_apart, show
from doserule.core.values import TRUE, Flags, Values, flagged, some
from doserule.core.words import counted
from doserule.engine.evaluator import Evaluator, position
from doserule.language import tree
from doserule.language.checks.control import lacks_overdose_control
from doserule.language.queries import constant
from doserule.language.reads import columns_read
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.rule.exclusions import conditions_in, ruled_out_for_toxicity
from doserule.trial.course import Course
from doserule.trial.history import counted_columns
from doserule.trial.table import Table

USUAL_OVERDOSE_LIMIT = 0.25


class Alert(NamedTuple):
    decision: str
    code: str
    raised: Flags
    """(tables,)"""
    reason: Callable[[int], str]
    """For a table that raises it: a clause that can follow "The rule gives 60 mg, but"."""


class AlertCheck:
    """Finds waived alerts too: it is for the caller to look in `program.waivers`."""

    def __init__(self, program: tree.Program) -> None:
        self._program = program
        self._overdose = _overdose_of(program)
        self._uncontrolled = {one.name for one in program.decisions if lacks_overdose_control(program, one)}

    def expressions(self) -> list[Node]:
        """What it reads besides the decisions' columns, `n`, `dlt`, `current` and the cohort sizes."""
        return [self._overdose] if self._overdose and self._uncontrolled else []

    def alerts(
        self, evaluate: Evaluator, columns: Mapping[str, Values], selected: Mapping[str, Flags]
    ) -> list[Alert]:
        """Those that some table raises. `evaluate` has made the decisions, over `columns`.

        `selected` has each decision's doses as (doses, tables). A decision that it lacks is not checked.
        """
        found: list[Alert] = []
        for decision in self._program.decisions:
            if decision.name in selected and some(selected[decision.name]):
                chosen = _Chosen(self._program, decision, selected[decision.name], evaluate, columns)
                found += chosen.above_toxic_dose()
                found += chosen.above_excluded_dose()
                if decision.name in self._uncontrolled:
                    supplied = tree.Name(decision.span, "overdose", "column")
                    found += chosen.high_overdose(self._overdose or supplied)
                if self._program.trial and decision.name == NEXT_DOSE:
                    found += chosen.short_cohort(self._program.trial)
        return [alert for alert in found if some(alert.raised)]


def with_current(program: tree.Program, table: Table, course: Course | None) -> Table:
    """`short-cohort` needs the current dose, which the rule itself may never read."""
    if program.trial is None or course is None or not course.ordered or "current" in table.columns:
        return table
    current = counted_columns(course, len(table.doses.labels), ["current"])["current"]
    return table._replace(columns={**table.columns, "current": current})


def _overdose_of(program: tree.Program) -> Node | None:
    use = program.definitions.get("overdose") or columns_read(program.expressions()).get("overdose")
    return use if use and constant(use) is None else None


class _Chosen:
    """The doses that one decision gave."""

    def __init__(
        self,
        program: tree.Program,
        decision: tree.Decision,
        selected: Flags,
        evaluate: Evaluator,
        columns: Mapping[str, Values],
    ) -> None:
        self._program, self._decision, self._selected = program, decision, selected
        self._evaluate, self._columns, self._doses = evaluate, columns, evaluate.doses
        self._beneath = self._doses.below_any(selected)

    def above_toxic_dose(self) -> Iterator[Alert]:
        if not ("n" in self._columns and "dlt" in self._columns):
            return
        n, dlt = self._whole(self._columns["n"]), self._whole(self._columns["dlt"])
        passed = self._beneath & (dlt >= 2) & (2 * dlt >= n)
        own = self._selected & (dlt >= 3) & (4 * dlt > 3 * n)

        def reason(table: int) -> str:
            is_own = own[:, table].any()
            dose = flagged((own if is_own else passed)[:, table])[-1]
            figures, named = f"{show(dlt[dose, table])} of {show(n[dose, table])}", self._doses.named(dose)
            if is_own:
                return f"{figures} had a DLT at {named}"
            return f"that is above {named}, where {figures} had a DLT"

        yield self._alert("above-toxic-dose", passed | own, reason)

    def above_excluded_dose(self) -> Iterator[Alert]:
        excluded = {
            condition: ruled_out_for_toxicity(
                self._program, condition, self._evaluate, self._columns, self._beneath
            )
            for condition in conditions_in(self._decision.admissible)
        }

        def reason(table: int) -> str:
            condition = next(one for one, doses in excluded.items() if doses[:, table].any())
            named = self._doses.named(flagged(excluded[condition][:, table])[-1])
            return f"that is above {named}, which `{quote(self._program.source, condition.span)}` rules out"

        if excluded:
            yield self._alert("above-excluded-dose", reduce(np.logical_or, excluded.values()), reason)

    def high_overdose(self, use: Node) -> Iterator[Alert]:
        if not self._can_read(use) or self._evaluate(use).dtype.kind != "f":
            return
        overdose = self._whole(self._evaluate(use))
        high = self._selected & (compare(overdose, ">", np.array([USUAL_OVERDOSE_LIMIT])) == TRUE)

        def reason(table: int) -> str:
            dose = flagged(high[:, table])[-1]
            value, named = overdose[dose, table], self._doses.named(dose)
            figure = show(value, digits_apart(value, USUAL_OVERDOSE_LIMIT))
            return f"the overdose probability at {named} is {figure}, and this decision does not limit it"

        yield self._alert("no-overdose-control", high, reason)

    def short_cohort(self, trial: tree.Trial) -> Iterator[Alert]:
        if "n" not in self._columns or not all(map(self._can_read, trial.sizes)):
            return
        planned = np.minimum.reduce([self._whole(self._evaluate(size)) for size in trial.sizes])
        treated, pending = self._whole(self._columns["n"]), self._columns.get("pending")
        # Only a model with a window learns anything from a pending patient.
        if self._program.window and pending is not None and pending.dtype.kind == "f":
            treated = treated + np.nan_to_num(pending)
        if "current" in self._columns:
            is_current = self._whole(self._columns["current"] == TRUE)
        else:
            # With no order of cohorts, an escalation is a step past the one highest dose that was tried.
            is_current = (treated > 0) & ~self._doses.below_any(treated > 0)
            is_current &= is_current.sum(axis=0) == 1
        # With several drugs, raising any one of them is an escalation.
        escalates = (self._selected & ~is_current & ~self._doses.below_any(is_current)).any(axis=0)
        short = is_current & (treated < planned) & escalates & (self._doses.order != "unordered")

        def reason(table: int) -> str:
            dose = int(position(short)[table])
            return (
                f"that is an escalation after {counted(int(treated[dose, table]), 'evaluable patient')} at "
                f"{self._doses.named(dose)}, where the trial plans {show(planned[dose, table])}"
            )

        yield self._alert("short-cohort", short, reason)

    def _can_read(self, node: Node) -> bool:
        return columns_read([node], self._columns).keys() <= self._columns.keys()

    def _whole(self, values: Values) -> Values:
        shape = self._selected.shape
        return values if values.shape == shape else np.broadcast_to(values, shape)

    def _alert(self, code: str, doses: Flags, reason: Callable[[int], str]) -> Alert:
        return Alert(self._decision.name, code, np.asarray(doses.any(axis=0)), reason)
