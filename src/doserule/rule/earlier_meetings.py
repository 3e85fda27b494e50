"""What `next_dose` gave before each cohort, and the cohorts that were treated above that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.errors import Finding
from doserule.core.values import Values
from doserule.core.words import listed
from doserule.engine.selection import Outcomes, decide_batch
from doserule.inference.fitting import BatchFit, can_calculate, is_sampled, model_tables
from doserule.language import tree
from doserule.language.reads import columns_read, depended_on
from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Outcome
from doserule.rule.conduct import FULL, TRIAL_IS_FULL, enrolment
from doserule.rule.outcome_records import outcome_record
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Course
from doserule.trial.doses import Doses, amount_of
from doserule.trial.history import History
from doserule.trial.table import Table


class Advice(NamedTuple):
    outcome: Outcome
    departure: bool


def earlier_advice(
    program: tree.Program, table: Table, course: Course, added: Sequence[float]
) -> dict[int, Advice]:
    """By the cohort's position in the course. It takes the outcomes as they are known now."""
    decision = next((one for one in program.decisions if one.name == NEXT_DOSE), None)
    if decision is None or not course.ordered:
        return {}
    # How far each patient had been followed at an earlier meeting is not known.
    if any(model.settings.followup_window for model in program.models.values()):
        return {}
    program = program._replace(decisions=tuple(depended_on(program, decision)), doses=table.doses)
    for name, use in columns_read(program.clause_expressions()).items():
        is_counted = name in table.columns and table.columns[name].origin == "data"
        if not (can_calculate(program, use) if isinstance(use, tree.Posterior) else is_counted):
            return {}

    advice = _advice(program, table.doses, course)
    if added:
        # Until a cohort had an added dose, levels were counted without it.
        first_program, first_course = _before_adding(program, table.doses, course, added)
        advice |= _advice(first_program, first_program.doses or table.doses, first_course)
    return advice


def departure_findings(doses: Doses, course: Course, advice: dict[int, Advice]) -> list[Finding]:
    findings, number, positions = [], 0, {label: index for index, label in enumerate(doses.labels)}
    for index, cohort in enumerate(course.cohorts):
        number += not cohort.backfill
        if index in advice and advice[index].departure:
            outcome = advice[index].outcome
            gave = listed([doses.named(positions[label]) for label in outcome.doses], "or") or "no dose"
            label = f" ({outcome.label})" if outcome.label else ""
            message = (
                f"cohort {number} was given {doses.named(cohort.dose)}, where the rule gave {gave}{label}"
            )
            findings.append(Finding("departure", message))
    return findings


def _advice(program: tree.Program, doses: Doses, course: Course) -> dict[int, Advice]:
    uses = columns_read(program.clause_expressions())
    nodes = [use for use in uses.values() if isinstance(use, tree.Posterior)]
    names = {"pending", *(name for cohort in course.cohorts for name in cohort.outcomes)}
    before = History.along_course(course, len(doses.labels), names | (uses.keys() & FROM_HISTORY))[:-1]
    # With a patient still pending, the rule had no one answer, or else it had other data than these.
    is_settled = before.counts("pending").sum(axis=1) == 0
    asked = [
        index
        for index, cohort in enumerate(course.cohorts)
        if is_settled[index] and not cohort.backfill and cohort.n + cohort.pending + cohort.not_evaluable
    ]
    if not asked:
        return {}
    history = before[np.array(asked)]
    columns = dict.fromkeys(uses, np.zeros((len(doses.labels), 1))) | history.columns()
    columns |= _posterior_columns(program, doses, history, nodes, course)
    outcomes = decide_batch(program, doses, columns)[NEXT_DOSE]

    is_full = np.zeros(len(asked), bool)
    if program.trial:
        step = enrolment(program.trial, outcomes, [np.ones((1, 1))], history.enrolled())
        outcomes, is_full = step.next_dose, step.stop == FULL
    advice = {}
    for position, index in enumerate(asked):
        outcome = outcome_record(program.decisions[-1], doses.labels, outcomes, position)
        if is_full[position]:
            advice[index] = Advice(Outcome(outcome="none", doses=[], label=TRIAL_IS_FULL), True)
        elif program.trial or history.enrolled()[position] or outcome.outcome == "dose":
            advice[index] = Advice(outcome, _is_above(doses, course.cohorts[index].dose, outcomes, position))
    return advice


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
