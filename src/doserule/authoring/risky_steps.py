"""Steps up that a rule takes in some trial, though its own clauses seem meant to prevent them."""

from collections.abc import Iterator, Mapping

import numpy as np

from doserule.authoring.clause_parts import (
    DLT_COUNTS,
    Cap,
    at_the_candidate,
    limits_of,
    names_in,
    numbers_in,
    parts_of,
    reads_a_set,
    reads_posterior,
    step_limits,
)
from doserule.authoring.stalling import escalating_decision
from doserule.authoring.walking import evaluator_with, highest_tried
from doserule.authoring.watching import Move, Watch
from doserule.core.numbers import show
from doserule.core.values import FALSE, TRUE, Values
from doserule.engine.selection import Outcomes
from doserule.language import tree
from doserule.language.queries import is_named
from doserule.language.reads import draws_read
from doserule.language.safety import upper_limits
from doserule.language.tree import Node, quote
from doserule.models.beta import Beta
from doserule.simulation.design import Design
from doserule.simulation.eligibility import is_harm
from doserule.simulation.walk import Batch

_MANY = 1000
"""Patients: more than any limit waits for."""
_REVERSED = "see whether its comparison, or the arms of its `if`, are the wrong way round"


def step_watches(design: Design) -> Iterator[Watch]:
    decision = escalating_decision(design)
    if decision and design.doses.order != "unordered":
        conditions = [node for node in limits_of(decision) if not reads_a_set(node)]
        stepping = [node for node in conditions if "current" in names_in(node) and step_limits([node])]
        yield from _escalation_after_dlts(design, decision, stepping)
        yield from _skipping(design, decision, conditions)
        for condition in stepping:
            read = {"dlt" if name in DLT_COUNTS else name for name in names_in(condition)}
            if not reads_posterior(condition):
                for name in sorted(filter(is_harm, read)):
                    yield _loosened(design, decision, condition, name)
        for condition in filter(_is_a_limit_that_moves_with_n, conditions):
            yield _looser_on_fewer_patients(decision, condition)


def _current(batch: Batch) -> Values:
    return np.asarray(batch.history.counts("current")[:, 0].astype(int) - 1)


def _escalation_after_dlts(design: Design, decision: tree.Decision, stepping: list[Node]) -> Iterator[Watch]:
    """Only where a step depends on DLTs. A model may outweigh them, unless one DLT holds back its dose."""
    holds = [condition for condition in stepping if names_in(condition) & DLT_COUNTS]
    if not holds:
        return
    models = [design.program.models[name].settings for name in draws_read(decision.expressions())]
    forbids = all(isinstance(model, Beta) for model in models)
    # A small ratio may happen to allow no step from one dose, and that forbids nothing.
    strict = [condition for condition in holds if not all(map(_is_a_ratio, step_limits([condition])))]
    # A rule may go by the last cohort alone. If it reads the dose's own count, that should hold it back.
    by_last_cohort = not any("dlt" in names_in(condition) for condition in holds)
    above = design.doses.above
    advice = "this clause lets that step through: see whose DLTs it counts, and its `and`, `or` and `not`"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        nonlocal forbids
        current = _current(batch)
        n, dlt = (batch.columns[name][current, np.arange(len(current))] for name in ("n", "dlt"))
        higher = above[:, current]
        if not forbids:
            after_one = (dlt == 1) & (batch.columns["dlt"].sum(axis=0) == 1) & higher.any(axis=0)
            for condition in strict:
                may_rise = (higher & (batch.evaluate(condition) != FALSE)).any(axis=0)
                forbids |= bool((after_one & ~may_rise).any())
        rises = (outcomes[decision.name].selected & higher).any(axis=0)
        states = rises & (dlt > 0) & (3 * dlt >= n) & forbids
        if by_last_cohort:
            states &= batch.columns["last_dlt"][0] > 0

        def says(state: int) -> str:
            named = design.doses.named(current[state])
            return f"straight after {named}, where {show(dlt[state])} of {show(n[state])} had a DLT"

        return Move("escalates-after-dlts", decision.name, holds[0].span, states, says, advice)

    yield watch


def _loosened(design: Design, decision: tree.Decision, condition: Node, outcome: str) -> Watch:
    """The clause reads no posterior, so it can be asked about other counts without a fit."""
    above, events = design.doses.above, "DLT" if outcome == "dlt" else f"`{outcome}`"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        columns, current = dict(batch.columns), _current(batch)
        columns[outcome] = columns[outcome] - (columns["current"] == TRUE)
        can_be_fewer = (columns[outcome] >= 0).all(axis=0)
        if outcome == "dlt" and "last_dlt" in columns:
            columns["last_dlt"] = columns["last_dlt"] - 1
            can_be_fewer &= columns["last_dlt"][0] >= 0
        milder = evaluator_with(batch, columns=columns)
        passed = outcomes[decision.name].selected & above[:, current] & (batch.evaluate(condition) == TRUE)
        states = (passed & (milder(condition) == FALSE)).any(axis=0) & can_be_fewer

        def says(state: int) -> str:
            named = design.doses.named(current[state])
            return f"where, with one {events} fewer at {named}, this clause would rule that out"

        return Move("looser-after-toxicity", decision.name, condition.span, states, says, _REVERSED)

    return watch


def _is_a_limit_that_moves_with_n(condition: Node) -> bool:
    """One such as `overdose <= (if n >= 6 then 0.35 else 0.25)`, which holds however few the patients."""
    if not reads_posterior(condition) or names_in(condition) & DLT_COUNTS:
        return False
    is_firm = any(
        limit.firm and subject.kind != "dose" for subject, limit in upper_limits([condition]).items()
    )
    return is_firm and any(is_named(part, "n") for part in at_the_candidate(condition))


def _looser_on_fewer_patients(decision: tree.Decision, condition: Node) -> Watch:
    says = "where, with more patients behind the same probabilities, this clause would rule that out"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        well_tried = evaluator_with(batch, columns={"n": batch.columns["n"] + _MANY})
        states = np.asarray((outcomes[decision.name].selected & (well_tried(condition) == FALSE)).any(axis=0))
        return Move(
            "looser-on-fewer-patients", decision.name, condition.span, states, lambda _: says, _REVERSED
        )

    return watch


def _is_a_ratio(cap: Cap) -> bool:
    """Whether it works out an amount, and does not just count levels or hold the dose."""
    parts = list(parts_of([cap.comparison]))
    in_levels = any(isinstance(part, tree.Name) and part.name.startswith("level") for part in parts)
    return not in_levels and any(isinstance(part, tree.Arithmetic) for part in parts)


def _skipping(design: Design, decision: tree.Decision, conditions: list[Node]) -> Iterator[Watch]:
    """A ratio, or a step of several levels, may skip on purpose."""
    caps = step_limits(conditions)
    limits = caps or step_limits(conditions, from_below=True)
    if not limits:
        return
    if design.doses.drugs and "current" not in design.tracked:
        return
    above = design.doses.above
    wide = [cap for cap in caps if _is_a_ratio(cap) or max(numbers_in(cap.comparison), default=0) > 1]
    span, levels = limits[0].comparison.span, design.doses.levels
    text = f"`{quote(design.program.source, span)}`"
    cause = f"in spite of {text}" if caps else f"since {text} only limits the way down"
    says = f"by skipping a level that nobody has had, {cause}"
    advice = "no skipping reads `admissible where level <= level at current + 1`, outside any `or`"

    def watch(batch: Batch, outcomes: Mapping[str, Outcomes]) -> Move:
        by_drug = levels[..., None] > highest_tried(batch, levels) + 1
        for cap in wide:
            by_drug &= ~(cap.lets_through(batch.evaluate)[:, None] & cap.limits_drugs(design.doses)[:, None])
        skips = outcomes[decision.name].selected & by_drug.any(axis=1)
        if design.doses.drugs:
            # A limit on the sum of the levels lets one drug rise by two as another falls.
            skips &= above[:, _current(batch)]
        return Move(
            "skips-a-dose", decision.name, span, np.asarray(skips.any(axis=0)), lambda _: says, advice
        )

    yield watch
