"""What `next_dose` gave before each cohort, and the cohorts that were treated above that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.errors import Finding
from doserule.core.limits import PENDING_WAYS
from doserule.core.values import Values
from doserule.core.words import listed, ordinal
from doserule.engine.selection import Outcomes, decide_batch
from doserule.inference.fitting import BatchFit, can_calculate, is_sampled, model_tables
from doserule.language import tree
from doserule.language.reads import columns_read, depended_on, says_how_to_treat_pending
from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Outcome
from doserule.rule.conduct import FULL, TRIAL_IS_FULL, enrolment
from doserule.rule.outcome_records import outcome_record
from doserule.rule.pending import ways_of
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Cohort, Course
from doserule.trial.doses import Doses, amount_of
from doserule.trial.history import History
from doserule.trial.table import Table

_UNDECIDED = Outcome(outcome="undecided", doses=[], label=None)


class CohortAdvice(NamedTuple):
    outcome: Outcome
    departure: bool


def earlier_advice(
    program: tree.Program, table: Table, course: Course, added: Sequence[float]
) -> dict[int, CohortAdvice]:
    """By the cohort's position in the course. It takes the outcomes as they are known now."""
    decision = next((one for one in program.decisions if one.name == NEXT_DOSE), None)
    if decision is None or not course.ordered:
        return {}
    # How far each patient had been followed at an earlier meeting is not known.
    if program.window:
        return {}
    program = program._replace(decisions=tuple(depended_on(program, decision)), doses=table.doses)
    for name, use in columns_read(program.clause_expressions()).items():
        is_counted = name in table.columns and table.columns[name].origin == "data"
        if not (can_calculate(program, use) if isinstance(use, tree.Posterior) else is_counted):
            return {}

    advice = _advice(program, table.doses, course)
    # Until a cohort had an added dose, levels were counted without it.
    given = [amount_of(table.doses.labels[cohort.dose]) for cohort in course.cohorts]
    first_use = {amount: given.index(amount) if amount in given else len(given) for amount in added}
    for index in sorted(set(first_use.values()), reverse=True):
        to_come = [amount for amount in added if first_use[amount] >= index]
        then_program, then_course = _before_adding(program, table.doses, course, to_come)
        advice |= _advice(then_program, then_program.doses or table.doses, then_course)
    return advice


def departure_findings(doses: Doses, course: Course, advice: dict[int, CohortAdvice]) -> list[Finding]:
    findings, number, positions = [], 0, {label: index for index, label in enumerate(doses.labels)}
    for index, cohort in enumerate(course.cohorts):
        number += not cohort.backfill
        if index in advice and advice[index].departure:
            outcome = advice[index].outcome
            gave = listed([doses.named(positions[label]) for label in outcome.doses], "or") or "no dose"
            if outcome.label:
                gave += f" ({outcome.label})"
            if outcome.outcome == "undecided":
                gave = "less, however the pending patients turn out"
            given = f"the {ordinal(number)} cohort was given {doses.named(cohort.dose)}"
            findings.append(Finding("departure", f"{given}, where the rule gave {gave}"))
    beyond = _backfill_beyond_cohorts(doses, course) if advice and doses.order != "unordered" else []
    if beyond:
        message = f"backfill patients were given {listed(beyond)}, which no cohort has reached"
        findings.append(Finding("departure", message))
    return findings


def _backfill_beyond_cohorts(doses: Doses, course: Course) -> list[str]:
    reached = np.zeros((len(doses.labels), 1), bool)
    reached[[cohort.dose for cohort in course.cohorts if not cohort.backfill]] = True
    reached |= doses.below_any(reached)
    given = {cohort.dose for cohort in course.cohorts if cohort.backfill and cohort.n + cohort.pending}
    return [doses.named(dose) for dose in sorted(given) if not reached[dose, 0]]


def _advice(program: tree.Program, doses: Doses, course: Course) -> dict[int, CohortAdvice]:
    uses = columns_read(program.clause_expressions())
    nodes = [use for use in uses.values() if isinstance(use, tree.Posterior)]
    asked = _trials_before(program, len(doses.labels), course, uses.keys() & FROM_HISTORY)
    if not asked:
        return {}
    history = History.joined(list(asked.values()))
    columns = dict.fromkeys(uses, np.zeros((len(doses.labels), 1))) | history.columns()
    columns |= _posterior_columns(program, doses, history, nodes, course)
    outcomes = decide_batch(program, doses, columns)[NEXT_DOSE]

    enrolled, is_full = history.enrolled(), np.zeros(len(history), bool)
    if program.trial:
        step = enrolment(program.trial, outcomes, [np.ones((1, 1))], enrolled)
        outcomes, is_full = step.next_dose, step.stop == FULL

    def advice_in(way: int, given: int) -> CohortAdvice:
        if is_full[way]:
            return CohortAdvice(Outcome(outcome="none", doses=[], label=TRIAL_IS_FULL), True)
        outcome = outcome_record(program.decisions[-1], doses.labels, outcomes, way)
        return CohortAdvice(outcome, _is_above(doses, given, outcomes, way))

    advice, end = {}, 0
    for index, trials in asked.items():
        start, end = end, end + len(trials)
        ways = [advice_in(way, course.cohorts[index].dose) for way in range(start, end)]
        outcome = ways[0].outcome if all(one.outcome == ways[0].outcome for one in ways) else _UNDECIDED
        if program.trial or enrolled[start] or outcome.outcome == "dose":
            advice[index] = CohortAdvice(outcome, all(one.departure for one in ways))
    return advice


def _trials_before(program: tree.Program, doses: int, course: Course, read: set[str]) -> dict[int, History]:
    """The trial before each cohort, in each way that a run would have tried for its pending patients."""
    names = {"pending", *read, *(name for cohort in course.cohorts for name in cohort.outcomes)}
    stages, is_run_once = History.along_course(course, doses, names), says_how_to_treat_pending(program)
    found: dict[int, History] = {}
    pending: list[Cohort] = []
    room = PENDING_WAYS
    for index, cohort in enumerate(course.cohorts):
        if not cohort.backfill and cohort.n + cohort.pending + cohort.not_evaluable:
            if pending and not is_run_once:
                ways = ways_of(course._replace(cohorts=course.cohorts[:index]), doses, names, room)
                if ways is None:
                    break
                found[index], room = ways, room - len(ways)
            # Backfill may have joined later, when it could hold no cohort back.
            elif not any(one.backfill for one in pending):
                found[index] = stages[index : index + 1]
        if cohort.pending:
            pending.append(cohort)
    return found


def _posterior_columns(
    program: tree.Program, doses: Doses, history: History, nodes: list[tree.Posterior], course: Course
) -> dict[str, Values]:
    if not nodes:
        return {}
    if is_sampled(program, nodes):
        return dict(BatchFit(program, doses, nodes, course)(history))
    tables = model_tables(program, doses, history, nodes, course=course)
    return {n.column: np.column_stack([table.columns[n.column].values for table in tables]) for n in nodes}


def _is_above(doses: Doses, given: int, outcomes: Outcomes, position: int) -> bool:
    """With several drugs, more of any one of them is above. Any dose is above none."""
    selected = outcomes.selected[:, [position]]
    if outcomes.undecided[position] or (doses.order == "unordered" and selected.any()):
        return False
    return not (selected | doses.below_any(selected))[given, 0]


def _before_adding(
    program: tree.Program, doses: Doses, course: Course, added: Sequence[float]
) -> tuple[tree.Program, Course]:
    kept = [index for index, label in enumerate(doses.labels) if amount_of(label) not in added]
    cohorts = []
    for cohort in course.cohorts:
        if cohort.dose not in kept:
            break
        cohorts.append(cohort._replace(dose=kept.index(cohort.dose)))
    stated = doses._replace(labels=tuple(doses.labels[index] for index in kept))
    trial = program.trial and program.trial._replace(start=kept.index(program.trial.start))
    return program._replace(doses=stated, trial=trial), course._replace(cohorts=tuple(cohorts))
