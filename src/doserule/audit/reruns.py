"""A trace's stability against the replay's. Other random numbers give other reruns, within sampling error."""

import math

import numpy as np

from doserule.audit.differences import require_same
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.language.reads import columns_read, depended_on, expressions_of
from doserule.records.decision import Decision, Outcome, StabilityCheck
from doserule.records.fault import Fault, shown
from doserule.records.trace import Trace
from doserule.rule.binding import posterior_nodes
from doserule.rule.stability import UNSTABLE_SHARE, verdict
from doserule.trial.table import Column, Table

_NEEDS = ("times_more_draws", "draws_needed", "ess_needed")
SAMPLED = (
    "decisions.stability",
    *(
        f"decisions.stability_check.{f}"
        for f in ("alternatives", "responsible", "responsible_doses", *_NEEDS)
    ),
)
"""The fields that depend on random numbers, and are compared here."""
CLEARLY_UNSTABLE = 10 * UNSTABLE_SHARE
_STANDARD_ERRORS = 4.5
_HEAVY_TAIL = 0.2
"""An error of this share of the value."""
_NEED_FACTOR = 2
"""A number of draws needed is a rounded estimate from the tail of the reruns."""


def share_changed(decision: Decision) -> float:
    return sum(alternative.share for alternative in decision.stability_check.alternatives)


def require_consistent(trace: Trace, decision: Decision, where: str) -> None:
    """What holds of any reruns, whatever their random numbers and their correlation."""
    check, changed = decision.stability_check, share_changed(decision)
    outcomes = [_key(decision), *map(_key, check.alternatives)]
    sound = len(set(outcomes)) == len(outcomes) and changed <= 1 + 1e-9
    for other in check.alternatives:
        count = other.share * check.tables
        sound &= 0.5 < count <= check.tables and abs(count - round(count)) < 1e-6
        sound &= set(other.doses) <= set(trace.doses.labels) and bool(other.doses) == (
            other.outcome == "dose"
        )
        sound &= other.label is None or (other.outcome == "none" and other.label in trace.rule.text)
    if not sound:
        raise Fault("no reruns of this rule give these outcomes", f"{where}.stability_check.alternatives")
    follows = verdict(changed, bool(check.distrusted), bool(check.errors_unknown))
    require_same(decision.stability, follows, f"{where}.stability", source="its own record of the reruns")
    of_close_call = (check.responsible, check.responsible_doses, check.times_more_draws, check.draws_needed)
    if (
        any([check.ess_needed] if _is_close(decision) else of_close_call)
        or not set(check.responsible_doses) <= set(trace.doses.labels)
        or (check.responsible is not None and check.responsible not in _close_calls(trace))
        or any(need is not None and need <= 0 for need in (getattr(check, name) for name in _NEEDS))
    ):
        raise Fault("this account of the close call does not fit the reruns", f"{where}.stability_check")


def require_alike(stored: Decision, replayed: Decision, where: str, same_software: bool) -> None:
    ours, theirs, where = stored.stability_check, replayed.stability_check, f"{where}.stability_check"
    own, found = _shares(ours), _shares(theirs)
    pairs = [(share_changed(stored), share_changed(replayed))]
    for first, second in [*pairs, *((own.get(key, 0.0), found.get(key, 0.0)) for key in own | found)]:
        pooled = (first + second) / 2
        spread = math.sqrt(max(0.0, 2 * pooled * (1 - pooled) * ours.tables))
        if abs(first - second) * ours.tables > _STANDARD_ERRORS * spread + 1:
            message = (
                f"the trace has another outcome in {first:.1%} of reruns, but the replay in {second:.1%}"
            )
            raise Fault(message, f"{where}.alternatives")
    if _is_close(stored) != _is_close(replayed):
        return
    for name in _NEEDS:
        need, other = getattr(ours, name), getattr(theirs, name)
        if need != other and not (need and other and 1 / _NEED_FACTOR <= need / other <= _NEED_FACTOR):
            raise Fault(
                f"the trace has {shown(need)}, but the replay gives {shown(other)}", f"{where}.{name}"
            )
    # Of two equally close calls, other random numbers may name the other.
    if same_software and own == found:
        require_same(ours.responsible, theirs.responsible, f"{where}.responsible")
        require_same(ours.responsible_doses, theirs.responsible_doses, f"{where}.responsible_doses")


def require_same_assumption(stored: Decision, replayed: Decision, where: str) -> None:
    """Whether a stable decision takes some draws as independent does not depend on their correlation."""
    ours, theirs = stored.stability_check.ess_needed, replayed.stability_check.ess_needed
    if None in (ours, theirs) and not (_is_close(stored) or _is_close(replayed)):
        require_same(ours, theirs, f"{where}.stability_check.ess_needed")


def require_not_unstable(replayed: Trace, index: int, how: str) -> None:
    if (share := share_changed(replayed.decisions[index])) > CLEARLY_UNSTABLE:
        message = f"the trace does not call this unstable, but {how} it changes in {share:.0%} of reruns"
        raise Fault(message, f"decisions[{index}].stability")


def estimates_used(program: tree.Program, decision: tree.Decision, table: Table) -> set[str]:
    """The columns that a decision reads from draws, a user's or a sampled model's."""
    uses = columns_read(expressions_of(depended_on(program, decision)), table.columns)
    return {name for name in uses if _is_from_draws(table.columns[name])}


def errors_can_mislead(program: tree.Program, decision: tree.Decision, table: Table) -> bool:
    """Whether reruns without the draws could change an outcome that the draws would not.

    Errors may cancel in a calculation, such as `target + overdose`. Those of a heavy tail go one way.
    """
    uses, posteriors = estimates_used(program, decision, table), posterior_nodes(program)
    for name in uses:
        values, _, mcse, *_ = table.columns[name]
        assert mcse is not None
        if not is_probability(posteriors[name]) and np.any(mcse > _HEAVY_TAIL * np.abs(values)):
            return True
    nodes = tree.walk(expressions_of(depended_on(program, decision)), tree.outside_posterior)
    calculations = [node for node in nodes if isinstance(node, tree.Arithmetic | tree.Negative | tree.Call)]
    return bool(uses & columns_read(calculations, table.columns).keys())


def in_step(table: Table) -> Table:
    """The table with all errors from draws moving together, where rankings are at their steadiest."""
    one = np.ones((len(table.doses.labels), 1))
    return table._replace(sketches={n: one for n, column in table.columns.items() if _is_from_draws(column)})


def _is_from_draws(column: Column) -> bool:
    return column.origin in ("draws", "model") and column.mcse is not None


def _is_close(decision: Decision) -> bool:
    return verdict(share_changed(decision), False, False) == "unstable"


def _key(outcome: Outcome) -> tuple[object, ...]:
    return outcome.outcome, tuple(outcome.doses), outcome.label


def _shares(check: StabilityCheck) -> dict[tuple[object, ...], float]:
    return {_key(other): other.share for other in check.alternatives}


def _close_calls(trace: Trace) -> set[str]:
    return {condition.text for condition in trace.conditions} | {
        step.text for one in trace.decisions for branch in one.branches for step in branch.steps
    }
