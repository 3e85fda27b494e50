"""Alerts that doubt what a decision rests on: a rounded value, a stale summary, a misplaced model."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from doserule.core.errors import DoseRuleError, Finding
from doserule.core.numbers import digits_apart, show
from doserule.core.values import Values, flagged
from doserule.engine.selection import decide_batch
from doserule.inference.fitting import can_calculate, model_tables
from doserule.language import tree
from doserule.language.queries import Bound, is_probability, thresholds
from doserule.language.reads import columns_read, depended_on, expressions_of
from doserule.language.tree import quote
from doserule.rule.binding import posterior_nodes
from doserule.rule.conclusion import Conclusion, Evaluation
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History
from doserule.trial.table import Column, Table

_ERRORS_APART = 4.5
"""Standard errors. Many values are compared at once."""
_ASSUMED_DRAWS = 1_000
"""Effective draws, for a summary that does not say. A fit with fewer should not settle a dose."""
_JUST_PAST = 1e-9


class AtCutoff(NamedTuple):
    """A supplied probability that is printed equal to a cutoff."""

    bound: Bound
    name: str
    dose: int


def rounded_at_cutoffs(program: tree.Program, table: Table) -> list[AtCutoff]:
    if all(column.rounding is None for column in table.columns.values()):
        return []
    found = []
    for bound in thresholds(program.clause_expressions()):
        subject = bound.subject
        while isinstance(subject, tree.At) or (
            isinstance(subject, tree.Defined) and subject.name not in table.columns
        ):
            subject = tree.children(subject)[0]
        if isinstance(subject, (tree.Name, tree.Defined)) and subject.name in table.columns:
            column = table.columns[subject.name]
            if column.rounding is not None:
                near = np.abs(column.values - bound.value) < column.rounding * (1 - 1e-9)
                found += [AtCutoff(bound, subject.name, dose) for dose in flagged(near)]
    return found


def with_evidence_alerts(
    program: tree.Program,
    evaluation: Evaluation,
    conclusions: Mapping[str, Conclusion],
    of_models: list[Finding],
) -> dict[str, Conclusion]:
    table = evaluation.table
    rounded = _rounding_reasons(program, evaluation)
    doubts = [("summary-differs-from-model", name, reason) for name, reason in _stale_columns(program, table)]
    for finding in of_models:
        if finding.code == "reference-far-from-doses":
            fitted = [name for name, column in table.columns.items() if column.origin in ("model", "draws")]
            doubts += [(finding.code, name, finding.message) for name in fitted]
    if not (rounded or doubts):
        return dict(conclusions)

    alerted = {}
    for decision in program.decisions:
        conclusion, alerts = conclusions[decision.name], {}
        if conclusion.outcomes.selected.any():
            uses = columns_read(expressions_of(depended_on(program, decision)), table.columns)
            alerts = {code: reason for code, name, reason in reversed(doubts) if name in uses}
            if decision.name in rounded:
                alerts["rounded-at-cutoff"] = rounded[decision.name]
        alerted[decision.name] = conclusion._replace(alerts={**conclusion.alerts, **alerts})
    return alerted


def _rounding_reasons(program: tree.Program, evaluation: Evaluation) -> dict[str, str]:
    """For each decision that would change if such values lay just past their cutoffs."""
    table, _, decided = evaluation
    cases = rounded_at_cutoffs(program, table)
    if not cases:
        return {}
    # Each alone, and then all together: two doses may both have to pass before the outcome changes.
    trials = [([case], side) for case in cases for side in (1, -1)] + [(cases, 1), (cases, -1)]
    columns: dict[str, Values] = table.batch()
    for name in {case.name for case in cases}:
        columns[name] = columns[name].repeat(len(trials), axis=1)
    for index, (moved, side) in enumerate(trials):
        for bound, name, dose in moved:
            columns[name][dose, index] = np.clip(bound.value + side * _JUST_PAST, 0, 1)

    reasons = {}
    for decision, outcomes in decide_batch(program, table.doses, columns).items():
        changed = outcomes.differs_from(decided[decision].outcomes)
        if changed.any():
            bound, name, dose = trials[int(changed.argmax())][0][0]
            given = show(table.columns[name].values[dose])
            reasons[decision] = (
                f"`{name}` at {table.doses.named(dose)} is given as {given}, "
                f"and more digits could turn `{quote(program.source, bound.comparison.span)}`"
            )
    return reasons


def _stale_columns(program: tree.Program, table: Table) -> Iterator[tuple[str, str]]:
    """The summary's probabilities that its own patients and DLTs do not give under the rule's model."""
    counts = [table.columns.get(name) for name in ("n", "dlt")]
    if not (program.model and counts[0] and counts[1]) or counts[0].origin != "summary":
        return
    # A summary's counts hold neither borrowed patients nor follow-up.
    if program.groups or program.window or any(one.events != "dlt" for one in program.models.values()):
        return
    n, dlt = counts[0].values, counts[1].values
    nodes = [
        node
        for name, node in posterior_nodes(program).items()
        if name in table.columns
        and table.columns[name].origin == "summary"
        and is_probability(node)
        and can_calculate(program, node)
    ]
    if not nodes or np.isnan(n + dlt).any():
        return
    course = Course(
        tuple(Cohort(dose, int(n[dose]), int(dlt[dose])) for dose in flagged(n > 0)), ordered=False
    )
    try:
        (fit,) = model_tables(program, table.doses, History.of_course(course, len(n), ()), nodes)
    except DoseRuleError:
        return  # The decision does not rest on this fit, so a model that cannot be fitted is no refusal.
    for node in nodes:
        given, fitted = table.columns[node.column], fit.columns[node.column]
        excess = np.nan_to_num(np.abs(given.values - fitted.values) / _allowed(given, fitted))
        if excess.max() > 1:
            dose = int(excess.argmax())
            digits = digits_apart(given.values[dose], fitted.values[dose], 2)
            yield (
                node.column,
                f"the summary has `{node.column}` at {table.doses.named(dose)} as "
                f"{show(given.values[dose], digits)}, where its own patients and DLTs give "
                f"{show(fitted.values[dose], digits)} under the model",
            )


def _allowed(given: Column, fitted: Column) -> Values:
    stated = given.ess if given.ess is not None else given.draws
    draws = np.full(len(given.values), float(_ASSUMED_DRAWS))
    if given.ess is not None and stated is not None:
        draws = np.where(np.isnan(stated), np.nanmin(stated), stated)
    elif stated is not None:
        # Draws are seldom independent, so their number only bounds how many are effective.
        draws = np.fmin(stated, draws)
    variance = fitted.values * (1 - fitted.values) / draws
    if fitted.mcse is not None:
        variance += np.nan_to_num(fitted.mcse) ** 2
    rounding = 0.0 if given.rounding is None else given.rounding
    # A rare event's count is far from normal, and may be off by a few draws besides.
    return np.asarray(_ERRORS_APART * np.sqrt(variance) + 3 / draws + rounding)
