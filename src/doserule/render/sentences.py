"""A decision in sentences: its outcome, and why each other dose lost."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from doserule.core.words import counted, listed
from doserule.records.decision import Clause, Condition, Decision, Loss, Outcome, Requirement, Way
from doserule.records.trace import Trace
from doserule.render import figures
from doserule.render.condition_grid import name_of, ranked_values
from doserule.trial.doses import Doses, amount_of

_MOST_REASONS = 4


def dose_list(doses: Doses, labels: Sequence[str], joiner: str = "and", ranges: bool = True) -> str:
    """`10, 20 and 40 mg`. With `ranges`, four or more neighbours become `10 to 80 mg`."""
    positions = {label: index for index, label in enumerate(doses.labels)}
    if doses.drugs and not doses.unit:
        return listed([doses.named(positions[one]) if one in positions else one for one in labels], joiner)
    ranges = ranges and doses.order not in ("unordered", "partial")
    items: list[str] = []
    for _, group in groupby(enumerate(labels), lambda item: positions.get(item[1], -1) - item[0]):
        run = [_delimited(label) for _, label in group]
        items += [f"{run[0]} to {run[-1]}"] if ranges and len(run) > 3 else run
    return listed(items, joiner) + (f" {doses.unit}" if doses.unit else "")


def _delimited(label: str) -> str:
    """A sentence would not show where a label of several words ends."""
    return f'"{label}"' if " " in label or "," in label else label


def stop_labels(decision: Decision) -> set[str | None]:
    return {one.label for branch in decision.branches for one in branch.requirements if one.stops}


def outcome_name(doses: Doses, outcome: Outcome, stops: Collection[str | None] = ()) -> str:
    """`stops` are the labels of `stop when`, for a bare outcome that does not say whether it is one."""
    if outcome.outcome == "none":
        is_stop = outcome.stopped if isinstance(outcome, Decision | Way) else outcome.label in stops
        word = "stop" if is_stop else "no dose"
        return f"{word} ({outcome.label})" if outcome.label else word
    if not outcome.doses:
        return "undecided"
    if not doses.unit and amount_of(outcome.doses[0]) is not None:
        return _noun(outcome.doses) + dose_list(doses, outcome.doses)
    return dose_list(doses, outcome.doses)


def _noun(labels: Sequence[str]) -> str:
    return "doses " if len(labels) > 1 else "dose "


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def headline(trace: Trace, decision: Decision, result: str = "result") -> str:
    """`result` is what to call an interim one, where nothing else gives the decision's name."""
    text, needed = _verdict(trace, decision, f"Interim {result}"), decision.stability_check.ess_needed
    if needed and decision.stability == "stable" and not decision.alerts:
        return f"{text}, assuming independent draws: at least {needed:,.0f} must be effective."
    return f"{text}."


def _verdict(trace: Trace, decision: Decision, interim: str) -> str:
    given, whatever = outcome_name(trace.doses, decision), _whatever_happens(trace, decision)
    provisional = f"{interim}, provisional" if decision.interim else "Provisional"
    if decision.outcome == "undecided":
        lead = f"{interim}: undecided, as" if decision.interim else "Undecided:"
        return f"{lead} {decision.cause}"
    if decision.alerts:
        but = "; and ".join(decision.alert_reasons.get(code, code) for code in decision.alerts)
        return f"{provisional}: the rule gives {given}, but {but}"
    if decision.interim:
        lead = provisional if decision.provisional else interim
        return f"{lead}: {given}{whatever or ', if the trial ended now'}"
    if decision.settled_by == "full":
        return f"No further cohort: {decision.label}"
    if decision.stopped:
        lead = "Provisional stop" if decision.provisional else "Stop"
        place = f" (at {dose_list(trace.doses, decision.stopped_at)})" if decision.stopped_at else ""
        return f"{lead}: {decision.label}{place}{whatever}"
    opening, rest = _recommendation(trace, decision)
    lead = f"Provisional: {opening}" if decision.provisional else opening.capitalize()
    return lead + rest + whatever


def _recommendation(trace: Trace, decision: Decision) -> tuple[str, str]:
    """Our own opening word, which may take a capital as a label may not, and the rest."""
    if decision.outcome == "none":
        return "no dose ", "is recommended" + (f": {decision.label}" if decision.label else "")
    has_unit = trace.unit or any(drug.unit for drug in trace.drugs)
    verb = "are" if len(decision.doses) > 1 else "is"
    rest = f"{dose_list(trace.doses, decision.doses, ranges=False)} {verb} recommended"
    if sizes := decision.cohort_sizes:
        is_replacement = trace.trial and any(cohort.not_evaluable for cohort in trace.trial.cohorts)
        which = "first" if decision.settled_by == "start" and not is_replacement else "next"
        rest += f" for the {which} cohort of {_sizes(sizes)} {'patient' if sizes == [1] else 'patients'}"
    return "" if has_unit else _noun(decision.doses), rest


def _sizes(sizes: Sequence[int]) -> str:
    if len(sizes) > 2 and sizes[-1] - sizes[0] == len(sizes) - 1:
        return f"{sizes[0]} to {sizes[-1]}"
    return listed(list(map(str, sizes)), "or")


def _whatever_happens(trace: Trace, decision: Decision) -> str:
    if not decision.ways or trace.trial is None:
        return ""
    pending = sum(cohort.pending for cohort in trace.trial.cohorts)
    return f", whatever happens to the {'pending patient' if pending == 1 else f'{pending} pending patients'}"


def reasons(trace: Trace, decision: Decision) -> list[tuple[str, str]]:
    """Doses that lost in the same way, and the reason, with the figures of the one nearest to the choice."""
    positions = {row.dose: index for index, row in enumerate(trace.table)}
    steps = decision.branches[-1].steps
    winners = decision.doses or (steps[-1].kept if steps else [])
    chosen = positions.get(winners[0], 0) if winners else 0
    groups: dict[tuple[object, ...], list[Loss]] = {}
    for loss in decision.losses:
        # A dose can lose on the known outcomes, and yet win however the pending patients turn out.
        if loss.dose in decision.doses:
            continue
        deciding = deciding_conditions(trace, decision, loss, positions[loss.dose])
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
        if len(step.arguments) != 1 or name_of(step.arguments[0]) in ("dose", "level"):
            return f"{lead} `{step.text}` to {winners}"
        values = ranked_values(step, trace.doses.labels)[0]
        own, best = figures.pair(values[loss.dose], values[step.kept[0]])
        return f"{lead} `{step.text}`: {own}{at}, against {best} at {winners}"
    if decision.settled_by == "start" and loss.stage == "eligible":
        return "not the starting dose"
    lead = f"not {loss.stage}"
    if loss.stage == "require":
        stops = decision.branches[-1].requirements[loss.position].stops
        lead = "selected, but a `stop when` held" if stops else "selected, but failed a `require`"
    return f"{lead}: {_facts(deciding_conditions(trace, decision, loss, dose), dose, at)}"


def requirement(trace: Trace, decision: Decision, required: Requirement) -> str:
    """How a `require` or a `stop when` came out at the selected dose, with its figures."""
    kept = decision.branches[-1].steps[-1].kept
    if not kept or required.verdict is None:
        return f"`{required.text}` could not be decided (line {required.line})"
    labels, verdicts = trace.doses.labels, trace.conditions[required.condition].verdicts
    doses = [labels.index(label) for label in kept]
    dose = next((one for one in doses if verdicts[one] == required.verdict), doses[0])
    if required.stops:
        lead = "no stop" if required.verdict else "stop"
    else:
        lead = "met" if required.verdict else "not met"
    deciding = list(_innermost(trace.conditions, required.condition, dose, set()))
    place = dose_list(trace.doses, [labels[dose]])
    return f"{lead} at {place}: {_facts(deciding, dose, '')} (line {required.line})"


def _facts(conditions: Sequence[Condition], dose: int, at: str) -> str:
    facts = [_fact(condition, dose, at) for condition in conditions[:_MOST_REASONS]]
    if len(conditions) > _MOST_REASONS:
        facts.append(counted(len(conditions) - _MOST_REASONS, "other condition"))
    return "; ".join(facts)


def _fact(condition: Condition, dose: int, at: str) -> str:
    text = f"`{condition.text}` {'holds' if condition.verdicts[dose] else 'fails'}"
    if condition.left is None or condition.right is None:
        return text
    left, right = condition.left.values[dose], condition.right.values[dose]
    if condition.left.literal and condition.right.literal:
        return text
    if condition.left.literal or condition.right.literal:
        shown = figures.beside(left, right) if condition.right.literal else figures.beside(right, left)
    else:
        shown = " against ".join(figures.pair(left, right))
    return f"{text}, with {shown}{at}"


def deciding_conditions(trace: Trace, decision: Decision, loss: Loss, dose: int) -> list[Condition]:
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
