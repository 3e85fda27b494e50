"""The report's first page, for the clinicians: the outcome, the cohorts, the curve and the table by dose."""

from collections.abc import Iterator

from doserule.core.quantities import PROBABILITIES
from doserule.language.tree import NEXT_DOSE
from doserule.records.curve import Curve
from doserule.records.decision import Condition, Decision
from doserule.render import chart_parts, combination_chart, evidence_sentences, sentences
from doserule.render.cohort_chart import CohortPicture
from doserule.render.condition_grid import comparisons_by_column, name_of, value_texts
from doserule.render.document import Block, Bullets, Callout, Chart, Paragraph, Section, Strong
from doserule.render.dose_facts import DoseFacts, Observed
from doserule.render.dose_table import dose_charts, dose_sheet
from doserule.render.shapes import PAGE_WIDTH
from doserule.render.trace_blocks import TraceBlocks

_ABBREVIATIONS = ("mtd", "rp2d", "rde", "obd")
_GAP = 20
_NARROWEST_COHORTS, _NARROWEST_CURVE, _ROOM_FOR_A_DOSE = 220, 190, 11
_LIMITS = {
    "overdose": "overdose risk too high",
    "dose": "above the dose limit",
    "level": "above the dose limit",
}


def first_page(view: TraceBlocks, facts: DoseFacts, has_no_curve: str) -> list[Block]:
    """`has_no_curve` says why, where one might be expected."""
    trace = view.trace
    has_patients = any(one.n for one in facts.observed.values())
    others = [one for one in trace.decisions if one is not view.main and (has_patients or not one.interim)]
    blocks: list[Block] = [_outcome(view, view.main)]
    if on_safety := [view.finding(one) for one in trace.findings if one.safety]:
        blocks.append(
            Callout([Strong("Findings that bear on safety")], [Bullets(on_safety)], "caution", small=True)
        )
    blocks += [_outcome(view, one) for one in others]
    blocks += _pictures(view, facts)
    notes = " ".join(filter(None, [*_table_notes(view, facts), has_no_curve]))
    sheet = dose_sheet(facts)
    blocks.append(Section("Each dose", [sheet, Paragraph(notes, quiet=True)] if notes else [sheet]))
    return blocks


def dose_facts(view: TraceBlocks, curve: Curve | None) -> DoseFacts:
    trace, decision = view.trace, view.main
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
    chosen = [dose for dose, row in enumerate(trace.table) if row.dose in decision.doses]
    chosen_as = "provisional" if decision.provisional else "interim" if decision.interim else "recommended"
    ruled_out = dict(_ruled_out(view, decision))
    return DoseFacts(view.doses, curve, observed, chosen, chosen_as, ruled_out, probabilities)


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


def _outcome(view: TraceBlocks, decision: Decision) -> Callout:
    callout = view.outcome(decision)
    name = decision.name.upper() if decision.name in _ABBREVIATIONS else decision.name.replace("_", " ")
    if decision.interim:
        callout = callout._replace(headline=view.prose(sentences.headline(view.trace, decision, name)))
    if view.is_named:
        is_said = decision.interim or (decision.cohort_sizes and not decision.alerts)
        callout = callout._replace(label="" if is_said else sentences.capitalised(name))
    # While the trial goes on, the other decisions stand back.
    if decision is not view.main and view.main.name == NEXT_DOSE and view.main.outcome != "none":
        told = [block for block in callout.blocks if isinstance(block, Paragraph) and not block.quiet]
        return callout._replace(blocks=told, tone=callout.tone or "quiet", small=True)
    return callout


def _pictures(view: TraceBlocks, facts: DoseFacts) -> list[Chart]:
    """Side by side where both then have room."""
    trial = view.trace.trial
    if not (trial and trial.ordered and trial.cohorts):
        return dose_charts(facts)
    cohorts = CohortPicture(view.trace, trial.cohorts, view.main if view.main.name == NEXT_DOSE else None)
    left = max(cohorts.least_width, _NARROWEST_COHORTS)
    right = PAGE_WIDTH - _GAP - left
    if facts.doses.drugs:
        needed = combination_chart.least_width(facts)
    else:
        needed = _ROOM_FOR_A_DOSE * len(facts.doses.labels)
    if right >= max(needed, _NARROWEST_CURVE) and (charts := dose_charts(facts, right)):
        return [chart_parts.beside(cohorts.charts(left)[0], charts[0], _GAP)]
    return [*cohorts.charts(), *dose_charts(facts)]


def _table_notes(view: TraceBlocks, facts: DoseFacts) -> Iterator[str]:
    yield evidence_sentences.patients_read(view.trace)
    if facts.curve:
        if any(one.n for one in facts.observed.values()):
            yield "DLT rates are the model's estimates."
        else:
            yield "DLT rates are the model's view before any outcome of this trial."
        yield "P is the probability that the true rate is in the range."
    if view.main.ways:
        yield "The figures leave out the pending patients; the decision allows for any outcome of theirs."
