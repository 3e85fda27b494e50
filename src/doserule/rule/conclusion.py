"""What a run concludes for each decision of one table."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from doserule.core.values import FALSE, TRUE, flagged
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, Outcomes, decide
from doserule.language import tree
from doserule.records.decision import Way
from doserule.rule.alerts import AlertCheck
from doserule.rule.stability import Assessment, assess
from doserule.rule.unknowns import undecided_cause
from doserule.trial.table import Table


class Conclusion(NamedTuple):
    """See `records.decision.Decision`."""

    outcomes: Outcomes
    assessment: Assessment
    cause: str | None = None
    alerts: Mapping[str, str] = {}
    """The reason for each, waived or not."""
    stopped_at: tuple[int, ...] = ()
    settled_by: Literal["clauses", "start", "full", "pending"] = "clauses"
    ways: tuple[Way, ...] = ()
    interim: bool = False
    cohort_sizes: tuple[int, ...] = ()


class Evaluation(NamedTuple):
    """The rule's clauses on one table, with every value kept."""

    table: Table
    evaluate: Evaluator
    decided: dict[str, Decided]


def evaluation_of(program: tree.Program, table: Table) -> Evaluation:
    evaluate = Evaluator(program.source, table.doses, table.batch(), record=True)
    return Evaluation(table, evaluate, decide(program.decisions, evaluate))


def conclusions_of(program: tree.Program, evaluation: Evaluation) -> dict[str, Conclusion]:
    table, evaluate, decided = evaluation
    assessed = assess(program, table, decided, evaluate)
    conclusions = {}
    for decision in program.decisions:
        one = decided[decision.name]
        cause = undecided_cause(decision, one, evaluate) if one.outcomes.undecided[0] else None
        conclusions[decision.name] = Conclusion(
            one.outcomes, assessed[decision.name], cause, stopped_at=stopped_at(one)
        )
    return conclusions


def with_alerts(
    program: tree.Program, evaluation: Evaluation, conclusions: Mapping[str, Conclusion]
) -> dict[str, Conclusion]:
    selected = {name: one.outcomes.selected for name, one in conclusions.items()}
    alerts: dict[str, dict[str, str]] = {name: {} for name in conclusions}
    for alert in AlertCheck(program).alerts(evaluation.evaluate, evaluation.table.batch(), selected):
        alerts[alert.decision][alert.code] = alert.reason(0)
    return {name: one._replace(alerts=alerts[name]) for name, one in conclusions.items()}


def stopped_at(decided: Decided, table: int = 0) -> tuple[int, ...]:
    """The doses at which a `stop when` held; empty if none did."""
    for branch in decided.branches:
        if any(clause.stops and verdict[table] == FALSE for clause, verdict in branch.requirements):
            # A batch records no step where no table had more than one candidate.
            chosen = branch.steps[-1].kept if branch.steps else branch.eligible == TRUE
            return tuple(flagged(chosen[:, table]))
    return ()
