"""Stops that a trial can miss, and results that its own clauses seem meant to prevent."""

from collections.abc import Iterator, Mapping

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
    PATIENT_COUNTS,
    at_the_candidate,
    conditions_of,
    limits_of,
    names_in,
    parts_of,
    reads_a_set,
    reads_posterior,
    requirements_of,
    stops_of,
)
from doserule.authoring.stalling import escalating_decision
from doserule.authoring.walking import evaluator_with
from doserule.authoring.watching import Move, Watch
from doserule.core.numbers import compare, show
from doserule.core.values import FALSE, TRUE, Flags, Values, flagged
from doserule.core.words import counted
from doserule.engine.selection import Outcomes, decide
from doserule.language import tree
from doserule.language.queries import (
    Bound,
    bound_of,
    implied,
    is_named,
    thresholds,
    unaliased,
    varies_by_dose,
)
from doserule.language.safety import upper_limits
from doserule.language.tree import NEXT_DOSE, Node, quote, walk
from doserule.simulation.design import Design
from doserule.simulation.eligibility import is_harm
from doserule.simulation.walk import Batch

_BEYOND_DOUBT = 6
"""Patients at one dose, who all had a DLT."""


def ending_watches(design: Design) -> Iterator[Watch]:
    escalating, trial = escalating_decision(design), design.trial
    for decision in design.decisions.values():
        yield from _counts_jumped_past(design, decision)
        if decision is not escalating and decision.name != (trial and trial.backfill):
            yield from _few_patients(design, decision)
    if escalating:
        yield from _dlts_ignored(escalating)
        yield from _stops_passed_by(design, escalating)
    if trial and trial.result != NEXT_DOSE and trial.result in design.decisions:
        yield _result_after_a_toxic_stop(design, design.decisions[trial.result])


def _dlts_ignored(decision: tree.Decision) -> Iterator[Watch]:
    """Only where a clause is there to end the whole trial for toxicity. Otherwise the alerts say enough."""
    guards = [
        node
        for node in (*limits_of(decision), *stops_of(decision))
        if not varies_by_dose(node) and (reads_posterior(node) or names_in(node) & DLT_COUNTS)
    ]
    advice = "this clause does not stop that trial: see whether it reads the figure that you meant"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        n, dlt = batch.columns["n"], batch.columns["dlt"]
        hopeless = outcomes[decision.name].selected & (n >= _BEYOND_DOUBT) & (dlt == n)

        def says(state: int) -> str:
            return f"again, though all {show(_first(n, hopeless, state))} patients at it had a DLT"

        return Move("ignores-dlts", decision.name, guards[0].span, hopeless.any(axis=0), says, advice)

    if guards:
        yield watch


def _stops_passed_by(design: Design, decision: tree.Decision) -> Iterator[Watch]:
    """A stop is asked of the selected dose, so the rule gets round one for harm by moving on."""

    def has_alternatives(node: Node) -> bool:
        return isinstance(node, tree.Defined) or (isinstance(node, tree.Logic) and node.operator == "or")

    stops = walk(stops_of(decision), has_alternatives)
    required = implied(clause.condition for clause in requirements_of(decision) if not clause.stops)
    for nodes, operator, ends_if in ((stops, ">", TRUE), (required, "<", FALSE)):
        for bound in filter(None, map(bound_of, nodes)):
            subject = unaliased(bound.subject)
            if isinstance(subject, tree.Name) and is_harm(subject.name) and operator in bound.operator:
                yield _passed_by(design, decision, bound.comparison, ends_if)


def _passed_by(design: Design, decision: tree.Decision, stop: Node, ends_if: np.int8) -> Watch:
    advice = "a stop is asked of the selected dose: for the whole trial, write `sum(…)` or `any(…)`"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        ends = batch.evaluate(stop) == ends_if
        if not design.trial:
            ends &= batch.columns["current"] == TRUE  # a plain trial goes on where the rule had stopped it
        states = ends.any(axis=0) & outcomes[decision.name].selected.any(axis=0)

        def says(state: int) -> str:
            named = design.doses.named(flagged(ends[:, state])[0])
            verb = "holds" if ends_if == TRUE else "fails"
            return f"though `{quote(design.program.source, stop.span)}` {verb} at {named}"

        return Move("stop-passed-by", decision.name, stop.span, states, says, advice)

    return watch


def _counts_jumped_past(design: Design, decision: tree.Decision) -> Iterator[Watch]:
    """`n == 3` picks out a stage of a design, so patients are looked at only where they end a trial."""
    in_stops = set(parts_of(stops_of(decision)))
    for bound in thresholds(decision.expressions()):
        if bound.operator not in ("==", "!=") or bound.value < 1 or reads_a_set(bound.subject):
            continue
        counts = {*DLT_COUNTS, *design.outcomes}
        if bound.comparison in in_stops:
            counts |= PATIENT_COUNTS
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

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        values = compare(batch.evaluate(bound.subject), ">=", np.array([[bound.value]]))
        evaluate = evaluator_with(batch, {bound.comparison: values if meant == ">=" else -values})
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
    filters = set(implied(clause.condition for clause in decision.branches[0].eligible))
    asks_own = any(is_named(part, "n") for node in conditions for part in at_the_candidate(node))
    own_conditions = conditions[len(decision.admissible) :]
    # `n >= 6 or target >= 0.5` means to let the model speak for a dose with few patients.
    for condition in (node for node in implied(own_conditions) if not reads_posterior(node)):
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

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        n = batch.columns["n"]
        few = outcomes[decision.name].selected & (n < fewest)
        if batch.steps:
            few &= ~batch.steps.goes_on

        def says(state: int) -> str:
            patients = counted(int(_first(n, few, state)), "patient")
            return f"with {patients} at it, in spite of `{quote(design.program.source, span)}`"

        return Move("result-on-few-patients", decision.name, span, np.asarray(few.any(axis=0)), says, advice)

    return watch


def _result_after_a_toxic_stop(design: Design, result: tree.Decision) -> Watch:
    advice = "what ends `next_dose` does not bind this decision: rule the dose out here too"
    next_dose = design.decisions[NEXT_DOSE]
    # A stop that waits for patients at the selected dose is there to declare that dose.
    successes = {
        clause.label
        for clause in requirements_of(next_dose)
        if any(is_named(part, *PATIENT_COUNTS) for part in at_the_candidate(clause.condition))
        or not (names_in(clause.condition) & DLT_COUNTS or reads_posterior(clause.condition))
    }
    failures = [index for index, label in enumerate(next_dose.labels) if label not in successes]
    limits = [node for node in limits_of(next_dose) if not reads_a_set(node)]
    overdose_limits = [node for node in limits if any(one.kind == "overdose" for one in upper_limits([node]))]

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        n, dlt = batch.columns["n"], batch.columns["dlt"]
        toxic = (dlt >= 2) & (2 * dlt >= n)
        for limit in overdose_limits:
            toxic |= (dlt > 0) & (batch.evaluate(limit) == FALSE)
        toxic &= outcomes[result.name].selected & (dlt == dlt.sum(axis=0))
        states = toxic.any(axis=0) & np.isin(batch.decided[NEXT_DOSE].outcomes.label, failures)

        def says(state: int) -> str:
            figures = f"{show(_first(dlt, toxic, state))} of {show(_first(n, toxic, state))}"
            return f"once the trial has stopped, with DLTs in {figures} at that very dose"

        return Move("result-after-toxic-stop", result.name, result.span, states, says, advice)

    return watch


def _first(values: Values, doses: Flags, state: int) -> float:
    return float(values[flagged(doses[:, state])[0], state])
