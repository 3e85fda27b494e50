"""The rule, run in one batch for every way in which the pending patients can turn out."""

import math
from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np

from doserule.core.errors import Finding, Place, refusal
from doserule.core.limits import PENDING_WAYS
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Values
from doserule.core.words import counted
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, decide, empty_outcomes
from doserule.inference.fitting import model_tables
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.reads import columns_read, depended_on, expressions_of, posterior_definitions
from doserule.records.decision import Way
from doserule.rule.alerts import Alert, AlertCheck
from doserule.rule.binding import posterior_nodes
from doserule.rule.conclusion import Conclusion, conclusions_of, evaluation_of, stopped_at
from doserule.rule.outcome_records import outcome_record
from doserule.rule.stability import Assessment
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Course
from doserule.trial.history import History
from doserule.trial.table import Column, Table

_SAY_HOW = 'say how to treat them, as in `require sum(pending) == 0 else none "wait"`'


def uncounted_pending(
    program: tree.Program, course: Course, conclusions: Mapping[str, Conclusion]
) -> list[Finding]:
    """Where one decision says how to treat pending patients, another may still leave them out."""
    findings = []
    for decision in program.decisions:
        uses = columns_read(expressions_of(depended_on(program, decision)))
        is_weighted = program.window and any(isinstance(use, tree.Posterior) for use in uses.values())
        if conclusions[decision.name].outcomes.selected.any() and not (is_weighted or "pending" in uses):
            message = f"`{decision.name}` leaves out {counted(course.pending, 'pending patient')}"
            findings.append(Finding("pending-left-out", message, program.source.place(decision.span)))
    return findings


def conclusions_across_ways(
    program: tree.Program, table: Table, course: Course, effort: int
) -> tuple[dict[str, Conclusion], list[Finding]]:
    """Each decision, if every way gives the same; and the findings of the fits."""
    _refuse_what_cannot_follow(program, table, course)
    ways = _Ways(program, table, course, effort)
    findings = {finding.code: finding for way in ways.tables for finding in way.findings}
    return {one.name: ways.conclusion(one) for one in program.decisions}, list(findings.values())


def _refuse_what_cannot_follow(program: tree.Program, table: Table, course: Course) -> None:
    moved_by_outcomes = {*PROBABILITIES, *posterior_definitions(program), "last_n", "last_dlt"}
    problems = []
    for name, use in columns_read(program.clause_expressions(), table.columns).items():
        column = table.columns[name]
        is_moved = name in moved_by_outcomes or _are_proportions(column.values)
        if column.origin == "draws" or (column.origin == "summary" and is_moved):
            message = (
                f"`{name}` comes from the {column.origin}, which cannot show how "
                f"{_the_pending(course.pending)} may change it"
            )
            advice = f"give only --data, with a `model` in the rule; or {_SAY_HOW}"
            problems.append(program.source.problem(use.span, message, advice))
    refuse_if_any(problems[:1])


def _are_proportions(values: Values) -> bool:
    """Whatever its name, such a column may be an estimate that rests on the patients' outcomes."""
    if values.dtype.kind != "f":
        return False
    return bool(((values > 0) & (values < 1)).any() and not ((values < 0) | (values > 1)).any())


def _the_pending(count: int) -> str:
    return "the pending patient" if count == 1 else f"the {count:,} pending patients"


def ways_of(course: Course, doses: int, names: Iterable[str], limit: int = PENDING_WAYS) -> History | None:
    """One trial for each way that the columns `names` can tell from the others; None past the limit."""
    choices: dict[tuple[int, str], range] = {}
    for index, cohort in enumerate(course.cohorts):
        if cohort.pending:
            choices[index, "dlt"] = range(cohort.pending + 1)
            for name, (fewest, most) in cohort.pending_outcomes.items():
                choices[index, name] = range(fewest, most + 1)
    if math.prod(map(len, choices.values())) > limit:
        return None
    counts = np.array(list(product(*choices.values()))).T
    return History.turning_out(course, doses, names, dict(zip(choices, counts, strict=True))).distinct()[0]


class _Ways:
    def __init__(self, program: tree.Program, known: Table, course: Course, effort: int) -> None:
        self._program, self._known, self._pending = program, known, course.pending
        doses = known.doses
        self._open_doses = sorted({cohort.dose for cohort in course.cohorts if cohort.pending})
        from_data = [name for name, column in known.columns.items() if column.origin == "data"]
        history = ways_of(course, len(doses.labels), from_data)
        if history is None:
            message = (
                f"the {course.pending:,} pending patients can turn out in more than "
                f"the limit of {PENDING_WAYS:,} ways"
            )
            raise refusal(message, Place(program.source.name), _SAY_HOW)
        self._counted = [name for name in from_data if name == "dlt" or name not in FROM_HISTORY]
        self.tables = self._tables(history, course, effort)

        columns: dict[str, Values] = {
            name: np.column_stack([table.columns[name].values for table in self.tables])
            for name in known.columns
        }
        evaluate = Evaluator(program.source, doses, columns)
        self._decided = decide(program.decisions, evaluate, len(history))
        selected = {name: one.outcomes.selected for name, one in self._decided.items()}
        self._alerts = AlertCheck(program).alerts(evaluate, columns, selected)
        self._one_by_one: list[dict[str, Conclusion]] = []

    def _tables(self, history: History, course: Course, effort: int) -> list[Table]:
        known, nodes = self._known, posterior_nodes(self._program)
        fitted = [nodes[name] for name, column in known.columns.items() if column.origin == "model"]
        supplied = {name: column for name, column in known.columns.items() if column.origin == "summary"}
        fits = [Table(known.doses, {})] * len(history)
        if fitted:
            fits = model_tables(
                self._program, known.doses, history, fitted, course=course, supplied=supplied, effort=effort
            )
        shape = (len(known.doses.labels), len(history))
        counts = {name: np.broadcast_to(values, shape) for name, values in history.columns().items()}
        tables = []
        for way, fit in enumerate(fits):
            own = {name: Column(values[:, way].copy(), "data") for name, values in counts.items()}
            tables.append(fit._replace(columns={**known.columns, **own, **fit.columns}))
        return tables

    def conclusion(self, decision: tree.Decision) -> Conclusion:
        decided = self._decided[decision.name]
        ways = tuple(self._way(decision, decided, way) for way in range(len(self.tables)))
        if decided.outcomes.differs_from(decided.outcomes.of(slice(1))).any():
            outcomes = empty_outcomes(len(self._known.doses.labels), 1)
            outcomes.undecided[:] = True
            verb = "turns" if self._pending == 1 else "turn"
            cause = f"the outcome depends on how {_the_pending(self._pending)} {verb} out"
            return Conclusion(outcomes, Assessment(0, [], []), cause, settled_by="pending", ways=ways)

        if not self._one_by_one:
            self._one_by_one = [
                conclusions_of(self._program, evaluation_of(self._program, table)) for table in self.tables
            ]
        each = [conclusions[decision.name] for conclusions in self._one_by_one]
        alerts = {alert.code: _reason(alert) for alert in self._alerts if alert.decision == decision.name}
        least_sure = max(each, key=_doubt)
        stops = tuple(sorted({dose for one in each for dose in one.stopped_at}))
        return least_sure._replace(alerts=alerts, stopped_at=stops, settled_by="pending", ways=ways)

    def _way(self, decision: tree.Decision, decided: Decided, way: int) -> Way:
        labels, counts = self._known.doses.labels, {}
        for name in self._counted:
            added = self.tables[way].columns[name].values - self._known.columns[name].values
            counts[name] = {labels[dose]: int(added[dose]) for dose in self._open_doses}
        outcome = outcome_record(decision, labels, decided.outcomes, way)
        return Way(**dict(outcome), counts=counts, stopped=bool(stopped_at(decided, way)))


def _reason(alert: Alert) -> str:
    reason = alert.reason(int(alert.raised.argmax()))
    if alert.raised.all() and alert.reason(len(alert.raised) - 1) == reason:
        return reason
    return f"as the pending patients may turn out, {reason}"


def _doubt(conclusion: Conclusion) -> tuple[bool, float]:
    assessment = conclusion.assessment
    return bool(assessment.distrusted), sum(share for _, share in assessment.alternatives)
