"""What a trace says of each dose, in the words of the report's first page."""

from collections.abc import Iterator

from doserule.core.quantities import PROBABILITIES
from doserule.language.tree import NEXT_DOSE
from doserule.records.curve import Curve
from doserule.records.decision import Condition, Decision, Outcome
from doserule.render import sentences
from doserule.render.condition_grid import comparisons_by_column, name_of, value_texts
from doserule.render.dose_facts import DoseFacts, Observed
from doserule.render.trace_blocks import TraceBlocks

_ABBREVIATIONS = ("mtd", "rp2d", "rde", "obd")
_LIMITS = {
    "overdose": "overdose risk too high",
    "dlt": "too many DLTs",
    "dose": "above the dose limit",
    "level": "above the dose limit",
}


def dose_facts(view: TraceBlocks, curve: Curve | None) -> DoseFacts:
    trace = view.trace
    observed = {}
    for dose, row in enumerate(trace.table):
        dlt, n = row.values.get("dlt"), row.values.get("n")
        pending = (
            sum(one.pending for one in trace.trial.cohorts if one.dose == row.dose) if trace.trial else 0
        )
        if isinstance(dlt, float) and isinstance(n, float):
            observed[dose] = Observed(int(dlt), int(n), pending)
    comparisons, probabilities = comparisons_by_column(trace), {}
    for name in PROBABILITIES & comparisons.keys():
        values = [row.values.get(name) for row in trace.table]
        if curve is None or _agree(values, [getattr(point, name) for point in curve.points]):
            probabilities[name] = value_texts(values, comparisons[name])
    # Once `next_dose` has ended the trial, the reader's interest moves to the result.
    decision = view.main
    if decision.outcome == "none":
        decision = next((one for one in trace.decisions if one.doses), decision)
    chosen = _positions(view, decision)
    # Such a dose may fail a limit on the known outcomes, but the rule has not ruled it out.
    possible = {dose for way in decision.ways for dose in _positions(view, way)} - set(chosen)
    also = {dose: ["depends on the pending"] for dose in possible}
    for other in trace.decisions:
        for dose in _positions(view, other):
            if other is not decision and not (other.interim and dose in chosen):
                also.setdefault(dose, []).append(_tag(view, other))
    return DoseFacts(
        view.doses,
        curve,
        observed,
        chosen=chosen,
        chosen_as=_tag(view, decision),
        ruled_out={dose: why for dose, why in _ruled_out(view, decision) if dose not in possible},
        also={dose: ", ".join(tags) for dose, tags in also.items()},
        probabilities=probabilities,
    )


def _positions(view: TraceBlocks, outcome: Outcome) -> list[int]:
    return [dose for dose, label in enumerate(view.doses.labels) if label in outcome.doses]


def _tag(view: TraceBlocks, decision: Decision) -> str:
    """What to call a dose that the decision gave."""
    if decision.name == NEXT_DOSE or not view.is_named:
        return "provisional" if decision.provisional else "recommended"
    name = f"interim {plain_name(decision)}" if decision.interim else plain_name(decision)
    return f"provisional {name}" if decision.provisional else name


def plain_name(decision: Decision) -> str:
    return decision.name.upper() if decision.name in _ABBREVIATIONS else decision.name.replace("_", " ")


def _agree(values: list[float | bool | str | None], estimates: list[float]) -> bool:
    """Otherwise the rule means something else by the name than the band that heads the column."""
    pairs = zip(values, estimates, strict=True)
    return all(isinstance(value, float) and abs(value - estimate) < 1e-4 for value, estimate in pairs)


def _ruled_out(view: TraceBlocks, decision: Decision) -> Iterator[tuple[int, str]]:
    positions = {label: dose for dose, label in enumerate(view.doses.labels)}
    for loss in decision.losses:
        if loss.stage == "admissible" and loss.dose not in decision.doses:
            dose = positions[loss.dose]
            deciding = sentences.deciding_conditions(view.trace, decision, loss, dose)
            limited = [name for one in deciding if (name := _exceeded(one, dose)) in _LIMITS]
            yield dose, _LIMITS[limited[0]] if limited else "not admissible"


def _exceeded(condition: Condition, dose: int) -> str:
    """What a comparison found to be too high."""
    if not (condition.left and condition.right) or condition.operator in ("==", "!="):
        return ""
    is_left = (condition.operator in (">", ">=")) == condition.verdicts[dose]
    return name_of(condition.left if is_left else condition.right)
