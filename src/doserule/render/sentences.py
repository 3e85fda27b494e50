"""What a trace says, in sentences, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from doserule.core.numbers import show
from doserule.core.words import counted, listed
from doserule.records.decision import Clause, Condition, Decision, Edge, Loss, Outcome, TippingPoint
from doserule.records.trace import Trace
from doserule.render import figures
from doserule.render.condition_grid import is_literal, ranked_values
from doserule.trial.doses import Doses, amount_of

_MOST_REASONS = 4
_MOST_ALTERNATIVES = 3
_ORDER_NOTES = {
    "row": "The doses were taken in the order of the table's rows.",
    "label number": "The doses were ordered by the number in their labels.",
}


def dose_list(doses: Doses, labels: Sequence[str], joiner: str = "and") -> str:
    """`10, 20 and 40 mg`. Four or more neighbours become `10 to 80 mg`."""
    positions = {label: index for index, label in enumerate(doses.labels)}
    items: list[str] = []
    for _, group in groupby(enumerate(labels), lambda item: positions.get(item[1], -1) - item[0]):
        run = [_delimited(label) for _, label in group]
        items += [f"{run[0]} to {run[-1]}"] if len(run) > 3 and doses.order != "unordered" else run
    return listed(items, joiner) + (f" {doses.unit}" if doses.unit else "")


def _delimited(label: str) -> str:
    """A sentence would not show where a label of several words ends."""
    return f'"{label}"' if " " in label or "," in label else label


def outcome_name(doses: Doses, outcome: Outcome) -> str:
    if outcome.outcome == "none":
        return f"no dose ({outcome.label})" if outcome.label else "no dose"
    if not outcome.doses:
        return "undecided"
    is_bare_number = not doses.unit and amount_of(outcome.doses[0]) is not None
    return _noun(outcome.doses) * is_bare_number + dose_list(doses, outcome.doses)


def _noun(labels: Sequence[str]) -> str:
    return "doses " if len(labels) > 1 else "dose "


def has_named_decisions(trace: Trace) -> bool:
    return [decision.name for decision in trace.decisions] != ["final"]


def verdict(trace: Trace, decision: Decision) -> list[str]:
    """The headline, then its stability, unless there is no outcome that could be stable."""
    is_moot = decision.outcome == "undecided" and decision.stability != "unstable"
    return [headline(trace, decision), *([] if is_moot else [stability(trace, decision)])]


def headline(trace: Trace, decision: Decision) -> str:
    if decision.outcome == "undecided":
        return f"Undecided: {decision.cause}."
    if decision.outcome == "none":
        opening, rest = "no dose ", "is recommended" + (f": {decision.label}" if decision.label else "")
    else:
        opening = "" if trace.unit else _noun(decision.doses)
        names = listed(list(map(_delimited, decision.doses))) + (f" {trace.unit}" if trace.unit else "")
        rest = f"{names} {'are' if len(decision.doses) > 1 else 'is'} recommended"
    if decision.stability == "unstable":
        return f"Provisional: {opening}{rest}."
    text, check = opening.capitalize() + rest, decision.stability_check
    if decision.stability == "stable" and check.ess_needed:
        return f"{text}, assuming independent draws: at least {check.ess_needed:,.0f} must be effective."
    return f"{text}."


def stability(trace: Trace, decision: Decision) -> str:
    check, doses = decision.stability_check, trace.doses
    changed = sum(alternative.share for alternative in check.alternatives)
    if decision.stability == "unknown":
        names = listed([f"`{name}`" for name in check.errors_unknown])
        supplied = any(c.origin == "summary" and c.name in check.errors_unknown for c in trace.columns)
        reason = "the summary does not give it" if supplied else "there are too few draws to tell"
        return f"Stability is unknown: it depends on the computing error of {names}, and {reason}."
    if decision.stability == "stable":
        if not check.tables:
            return "Stable: it rests on no estimate."
        often = f"{percent} of" if changed and (percent := figures.percent(changed)) else "none of"
        return f"Stable: computing error changed the outcome in {often} {check.tables:,} reruns."
    parts = []
    if check.responsible:
        others = [f"{outcome_name(doses, one)} in {figures.percent(one.share)}" for one in check.alternatives]
        others[_MOST_ALTERNATIVES:] = ["other outcomes less often"] * (len(others) > _MOST_ALTERNATIVES)
        place = f" at {dose_list(doses, check.responsible_doses)}" if check.responsible_doses else ""
        parts += [
            f"Of {check.tables:,} reruns within computing error, the rule gave {listed(others)}.",
            f"The close call is `{check.responsible}`{place}.",
            _remedy(trace, decision),
        ]
    if check.distrusted:
        names = listed([f"`{name}`" for name in check.distrusted])
        parts.append(f"The draws behind {names} cannot be relied on: see the findings.")
    return " ".join(parts) or f"Computing error changed the outcome in {figures.percent(changed)} of reruns."


def _remedy(trace: Trace, decision: Decision) -> str:
    check = decision.stability_check
    if check.draws_needed:
        assumed = "" if trace.table[0].ess else ", if they are independent"
        return f"About {check.draws_needed:,.0f} draws would settle it{assumed}."
    if check.times_more_draws:
        return f"About {show(check.times_more_draws)} times as many draws would settle it."
    if trace.table[0].mcse:
        return "No number of draws would settle it, if the estimates stay where they are."
    return "It is closer than the calculation can resolve."


def reasons(trace: Trace, decision: Decision) -> list[tuple[str, str]]:
    """Doses that lost in the same way, and the reason, with the figures of the one nearest to the choice."""
    positions = {row.dose: index for index, row in enumerate(trace.table)}
    chosen = positions.get(decision.doses[0], 0) if decision.doses else 0
    groups: dict[tuple[object, ...], list[Loss]] = {}
    for loss in decision.losses:
        deciding = _deciding(trace, decision, loss, positions[loss.dose])
        groups.setdefault((loss.stage, loss.position, *map(id, deciding)), []).append(loss)
    found = []
    for losses in groups.values():
        nearest = min(losses, key=lambda loss: abs(positions[loss.dose] - chosen))
        reason = _reason(trace, decision, nearest, positions[nearest.dose], alone=len(losses) == 1)
        found.append(
            (dose_list(trace.doses, [loss.dose for loss in losses]), f"{reason} (line {nearest.line})")
        )
    return found


def _reason(trace: Trace, decision: Decision, loss: Loss, dose: int, alone: bool) -> str:
    at = "" if alone else f" at {dose_list(trace.doses, [loss.dose])}"
    if loss.stage in ("select", "ties"):
        step = decision.branches[-1].steps[loss.position]
        lead = "lost the tie on" if loss.stage == "ties" else "lost on"
        winners = dose_list(trace.doses, step.kept)
        if len(step.arguments) != 1 or step.arguments[0].text.lower() in ("dose", "level"):
            return f"{lead} `{step.text}` to {winners}"
        values = ranked_values(step, trace.doses.labels)[0]
        own, best = figures.pair(values[loss.dose], values[step.kept[0]])
        return f"{lead} `{step.text}`: {own}{at}, against {best} at {winners}"
    deciding = _deciding(trace, decision, loss, dose)
    facts = [_fact(condition, dose, at) for condition in deciding[:_MOST_REASONS]]
    facts += [counted(len(deciding) - _MOST_REASONS, "other condition")] * (len(deciding) > _MOST_REASONS)
    lead = "selected, but failed a `require`" if loss.stage == "require" else f"not {loss.stage}"
    return f"{lead}: {'; '.join(facts)}"


def _fact(condition: Condition, dose: int, at: str) -> str:
    text = f"`{condition.text}` {'holds' if condition.verdicts[dose] else 'fails'}"
    if condition.left is None or condition.right is None:
        return text
    left, right = condition.left.values[dose], condition.right.values[dose]
    if is_literal(condition.left) and is_literal(condition.right):
        return text
    if is_literal(condition.left) or is_literal(condition.right):
        shown = figures.beside(left, right) if is_literal(condition.right) else figures.beside(right, left)
    else:
        shown = " against ".join(figures.pair(left, right))
    return f"{text}, with {shown}{at}"


def _deciding(trace: Trace, decision: Decision, loss: Loss, dose: int) -> list[Condition]:
    """The innermost conditions that made the clause false at this dose."""
    branch = decision.branches[-1]
    clauses: dict[str, Sequence[Clause]] = {
        "admissible": decision.admissible_clauses,
        "eligible": branch.clauses,
        "require": branch.requirements,
    }
    if loss.stage not in clauses:
        return []
    return list(_innermost(trace.conditions, clauses[loss.stage][loss.position].condition, dose, set()))


def _innermost(conditions: Sequence[Condition], index: int, dose: int, seen: set[int]) -> Iterator[Condition]:
    if index in seen:
        return
    seen.add(index)
    condition = conditions[index]
    if condition.kind in ("comparison", "other"):
        yield condition
        return
    for part in condition.parts:
        if condition.kind == "not" or conditions[part].verdicts[dose] == condition.verdicts[dose]:
            yield from _innermost(conditions, part, dose, seen)


def tipping(trace: Trace, decision: Decision, point: TippingPoint) -> str:
    """`20 mg for a threshold from 0.222 up to 0.372; 15 mg just below, 25 mg above`."""
    outcome, low, high = outcome_name(trace.doses, decision), point.low, point.high
    if low is None and high is None:
        return f"{outcome}, whatever this threshold"

    def value(edge: Edge) -> str:
        return figures.beside(edge.value, point.value, 0.0, 1.0)

    span = [f"{'from' if low.included else 'above'} {value(low)}"] if low else []
    if high:
        span.append(
            f"{'up to and including' if high.included else 'up to' if low else 'below'} {value(high)}"
        )
    elif low and low.included:
        span.append("upwards")
    beyond = [
        f"{outcome_name(trace.doses, edge.beyond)} {words[not edge.included].format(value(edge))}"
        for edge, words in ((low, ("just below", "at {}")), (high, ("just above", "from {}")))
        if edge
    ]
    return f"{outcome} for a threshold {' '.join(span)}; {', '.join(beyond)}"


def notes(trace: Trace) -> list[str]:
    """What a reader should know of how the evidence was taken."""
    found = [_ORDER_NOTES[trace.dose_order]] if trace.dose_order in _ORDER_NOTES else []
    if supplied := [f"`{c.name}`" for c in trace.columns if c.origin == "summary" and c.definition]:
        found.append(
            f"The summary supplied {listed(supplied)}, "
            "so the rule's boundaries could not be checked against draws."
        )
    if dropped := sum(given.warmup_dropped for given in trace.inputs):
        found.append(f"Dropped {counted(dropped, 'warm-up row')}.")
    return found
