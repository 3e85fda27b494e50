"""Doses that a rule gives in some trial, against what its own clauses seem meant to prevent."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
    Cap,
    at_the_candidate,
    conditions_of,
    names_in,
    numbers_in,
    parts_of,
    reads_a_set,
    reads_posterior,
    requirements_of,
    step_limits,
)
from doserule.authoring.stalling import escalating_decision
from doserule.authoring.walking import evaluator_with
from doserule.core.numbers import compare, show
from doserule.core.source import Span
from doserule.core.values import FALSE, TRUE, Flags, Values, flagged
from doserule.core.words import counted
from doserule.engine.selection import Outcomes, decide
from doserule.language import tree
from doserule.language.queries import Bound, bound_of, is_named, unaliased, varies_by_dose
from doserule.language.reads import draws_read
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.models.beta import Beta
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch

ESCALATES = "escalates-after-dlts"


class Move(NamedTuple):
    code: str
    decision: str
    span: Span
    states: Flags
    says: Callable[[int], str]
    """For one of the states: words that can follow "`next_dose` can give 40 mg"."""
    advice: str


_Outcomes = Mapping[str, Outcomes]
Watch = Callable[[Batch, _Outcomes], Move]


def watches(design: Design) -> Iterator[Watch]:
    """Each looks for one kind of move, in batches of states that have patients."""
    escalating, trial = escalating_decision(design), design.trial
    if escalating and design.doses.order != "unordered":
        conditions = [node for node in conditions_of(escalating) if not reads_a_set(node)]
        yield from _escalation_after_dlts(design, escalating, conditions)
        yield from _skipping(design, escalating, conditions)
    for decision in design.decisions.values():
        yield from _counts_jumped_past(design, decision)
        if decision is not escalating and decision.name != (trial and trial.backfill):
            yield from _few_patients(design, decision)
    if trial and trial.result != NEXT_DOSE and trial.result in design.decisions:
        yield _result_after_a_toxic_stop(design, design.decisions[trial.result])


def _escalation_after_dlts(
    design: Design, decision: tree.Decision, conditions: list[Node]
) -> Iterator[Watch]:
    """Only where a step depends on DLTs. A model may outweigh them, unless one DLT holds back its dose."""
    holds = [
        c for c in conditions if "current" in names_in(c) and names_in(c) & DLT_COUNTS and step_limits([c])
    ]
    if not holds:
        return
    models = [design.program.models[name].settings for name in draws_read(decision.expressions())]
    forbids = all(isinstance(model, Beta) for model in models)
    # A small ratio may happen to allow no step from one dose, and that forbids nothing.
    strict = [c for c in holds if any(not _is_a_ratio(cap) for cap in step_limits([c]))]
    above = design.doses.above

    def watch(batch: Batch, outcomes: _Outcomes) -> Move:
        nonlocal forbids
        current = batch.history.counts("current")[:, 0].astype(int) - 1
        n, dlt = (batch.columns[name][current, np.arange(len(current))] for name in ("n", "dlt"))
        higher = above[:, current] & (current >= 0)
        if not forbids:
            after_one = (dlt == 1) & (batch.columns["dlt"].sum(axis=0) == 1) & higher.any(axis=0)
            forbids = any(
                (after_one & ~(higher & (batch.evaluate(c) != FALSE)).any(axis=0)).any() for c in strict
            )
        states = (
            (outcomes[decision.name].selected & higher).any(axis=0) & (dlt > 0) & (3 * dlt >= n) & forbids
        )
        if "last_dlt" in batch.columns:
            states &= batch.columns["last_dlt"][0] > 0

        def says(state: int) -> str:
            named = design.doses.named(current[state])
            return f"straight after {named}, where {show(dlt[state])} of {show(n[state])} had a DLT"

        advice = "this clause lets that step through: see whose DLTs it counts, and its `and`, `or` and `not`"
        return Move(ESCALATES, decision.name, holds[0].span, states, says, advice)

    yield watch


def _is_a_ratio(cap: Cap) -> bool:
    """Whether it works out an amount, and does not just count levels or hold the dose."""
    parts = list(parts_of([cap.comparison]))
    in_levels = any(isinstance(part, tree.Name) and part.name.startswith("level") for part in parts)
    return not in_levels and any(isinstance(part, tree.Arithmetic) for part in parts)


def _skipping(design: Design, decision: tree.Decision, conditions: list[Node]) -> Iterator[Watch]:
    """A ratio, or a step of several levels, may skip on purpose."""
    caps = step_limits(conditions)
    limits = caps or step_limits(conditions, from_below=True)
    if not limits or design.doses.drugs:
        return
    wide = [cap for cap in caps if _is_a_ratio(cap) or max(numbers_in(cap.comparison), default=0) > 1]
    span, levels = limits[0].comparison.span, design.doses.levels
    text = f"`{quote(design.program.source, span)}`"
    advice = "no skipping reads `admissible where level <= level at current + 1`, outside any `or`"

    def watch(batch: Batch, outcomes: _Outcomes) -> Move:
        highest = (levels * (batch.columns["n"] > 0)).max(axis=0).astype(int)
        skips = outcomes[decision.name].selected & (levels > highest + 1) & (highest > 0)
        for cap in wide:
            skips &= batch.evaluate(cap.comparison) != (TRUE if cap.allows else FALSE)

        def says(state: int) -> str:
            cause = f"in spite of {text}" if caps else f"since {text} only limits the way down"
            return f"before anyone has had {design.doses.named(highest[state])}, {cause}"

        return Move("skips-a-dose", decision.name, span, skips.any(axis=0), says, advice)

    yield watch


def _counts_jumped_past(design: Design, decision: tree.Decision) -> Iterator[Watch]:
    """`n == 3` picks out a stage of a design, so patients are looked at only where they end a trial."""
    in_stops = set(parts_of(clause.condition for clause in requirements_of(decision) if clause.stops))
    for bound in filter(None, map(bound_of, parts_of(decision.expressions()))):
        if bound.operator not in ("==", "!=") or bound.value < 1 or reads_a_set(bound.subject):
            continue
        counts = {*DLT_COUNTS, *design.outcomes}
        if design.trial and bound.comparison in in_stops:
            counts |= {"n", "cohorts", "streak"}
        if _is_a_count(bound.subject, counts):
            yield _jumped_past(design, decision, bound)


def _is_a_count(node: Node, names: set[str]) -> bool:
    match node := unaliased(node):
        case tree.At():
            return _is_a_count(node.subject, names)
        case tree.Call() if node.function.aggregate:
            return _is_a_count(node.arguments[0], names)
    return is_named(node, *names)


def _jumped_past(design: Design, decision: tree.Decision, bound: Bound) -> Watch:
    span, meant = bound.comparison.span, ">=" if bound.operator == "==" else "<"

    def watch(batch: Batch, outcomes: _Outcomes) -> Move:
        values = compare(batch.evaluate(bound.subject), ">=", np.array([[bound.value]]))
        evaluate = evaluator_with(batch, bound.comparison, values if meant == ">=" else -values)
        other = decide([decision], evaluate, len(batch.history))[decision.name].outcomes
        selected = outcomes[decision.name].selected
        is_lower = (design.doses.below_any(selected) & other.selected & ~selected).any(axis=0)
        states = selected.any(axis=0) & (is_lower | (other.label >= 0))
        says = f"because the count has gone past `{quote(design.program.source, span)}`"
        advice = f"write `{meant}` for `{bound.operator}`"
        return Move("count-jumped-past", decision.name, span, states, lambda _: says, advice)

    return watch


def _few_patients(design: Design, decision: tree.Decision) -> Iterator[Watch]:
    """Where a decision asks for patients, but not of the dose that it gives."""
    if len(decision.branches) > 1:
        return
    conditions = list(conditions_of(decision))
    filters = {clause.condition for clause in decision.branches[0].eligible}
    required = {clause.condition for clause in requirements_of(decision)}
    asks_own = any(is_named(part, "n") for node in conditions for part in at_the_candidate(node))
    for condition in conditions:
        if condition not in filters | required or reads_posterior(condition):
            continue
        for bound in filter(None, map(bound_of, at_the_candidate(condition))):
            if ">" not in bound.operator or not _is_a_count(bound.subject, {"n"}):
                continue
            if varies_by_dose(bound.subject):
                yield _fewer_than(design, decision, bound, 1)
            elif not asks_own and (condition in filters or isinstance(unaliased(bound.subject), tree.At)):
                yield _fewer_than(design, decision, bound, bound.value + (bound.operator == ">"))


def _fewer_than(design: Design, decision: tree.Decision, bound: Bound, fewest: float) -> Watch:
    span = bound.comparison.span
    advice = "ask it of the dose itself, outside any `or`, as in `eligible where n >= 6`"

    def watch(batch: Batch, outcomes: _Outcomes) -> Move:
        n = batch.columns["n"]
        few = outcomes[decision.name].selected & (n < fewest)
        if batch.steps:
            few &= ~batch.steps.goes_on

        def says(state: int) -> str:
            patients = counted(int(_first(n, few, state)), "patient")
            return f"with {patients} at it, in spite of `{quote(design.program.source, span)}`"

        return Move("result-on-few-patients", decision.name, span, few.any(axis=0), says, advice)

    return watch


def _result_after_a_toxic_stop(design: Design, result: tree.Decision) -> Watch:
    advice = "what ends `next_dose` does not bind this decision: rule the dose out here too"

    def watch(batch: Batch, outcomes: _Outcomes) -> Move:
        n, dlt = batch.columns["n"], batch.columns["dlt"]
        toxic = outcomes[result.name].selected & (dlt >= 2) & (2 * dlt >= n) & (dlt == dlt.sum(axis=0))
        states = toxic.any(axis=0) & (batch.decided[NEXT_DOSE].outcomes.label >= 0)

        def says(state: int) -> str:
            figures = f"{show(_first(dlt, toxic, state))} of {show(_first(n, toxic, state))}"
            return f"once the trial has stopped, with DLTs in {figures} at that very dose"

        return Move("result-after-toxic-stop", result.name, result.span, states, says, advice)

    return watch


def _first(values: Values, doses: Flags, state: int) -> float:
    return float(values[flagged(doses[:, state])[0], state])
