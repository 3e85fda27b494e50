"""The report's first page, for the clinicians: the outcome, the cohorts, the curve and the table by dose."""

from collections.abc import Iterator

from doserule.core.numbers import show
from doserule.core.quantities import PROBABILITIES
from doserule.core.words import listed
from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Decision
from doserule.render import chart_parts, combination_chart, evidence_sentences, sentences
from doserule.render.cohort_chart import CohortPicture
from doserule.render.document import Block, Bullets, Callout, Chart, Paragraph, Section, Strong
from doserule.render.dose_facts import DoseFacts
from doserule.render.dose_table import dose_charts, dose_sheet
from doserule.render.shapes import PAGE_WIDTH
from doserule.render.trace_blocks import TraceBlocks
from doserule.render.trace_facts import plain_name

_GAP = 20
_NARROWEST_COHORTS, _NARROWEST_CURVE = 220, 190


def first_page(view: TraceBlocks, facts: DoseFacts, why_no_curve: str) -> list[Block]:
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
    notes = " ".join(filter(None, [*_table_notes(view, facts), why_no_curve]))
    sheet = dose_sheet(facts)
    blocks.append(Section("Each dose", [sheet, Paragraph(notes, quiet=True)] if notes else [sheet]))
    return blocks


def _outcome(view: TraceBlocks, decision: Decision) -> Callout:
    callout = view.outcome(decision)
    name = plain_name(decision)
    if view.doses.drugs and len(decision.doses) == 1 and not decision.interim:
        callout = callout._replace(
            blocks=[Paragraph(_drug_by_drug(view, decision.doses[0])), *callout.blocks]
        )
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


def _drug_by_drug(view: TraceBlocks, label: str) -> str:
    """`6+600` does not say which drug is which."""
    levels = view.doses.levels[view.doses.labels.index(label)].astype(int).tolist()
    pairs = zip(view.doses.drugs, levels, strict=True)
    parts = [
        f"{drug.name} {show(drug.amounts[level - 1])} {drug.unit or ''}".strip() for drug, level in pairs
    ]
    return f"That is {listed(parts, 'with')}."


def _pictures(view: TraceBlocks, facts: DoseFacts) -> list[Chart]:
    """Side by side where both then have room."""
    trial = view.trace.trial
    if not (trial and trial.ordered and trial.cohorts):
        return dose_charts(facts)
    cohorts = CohortPicture(view.trace, trial.cohorts, view.main if view.main.name == NEXT_DOSE else None)
    left = max(cohorts.least_width, _NARROWEST_COHORTS)
    right = PAGE_WIDTH - _GAP - left
    needed = combination_chart.least_width(facts) if facts.doses.drugs else 0
    if right >= max(needed, _NARROWEST_CURVE) and (charts := dose_charts(facts, right)):
        return [chart_parts.beside(cohorts.charts(left)[0], charts[0], _GAP)]
    return [*cohorts.charts(), *dose_charts(facts)]


def _table_notes(view: TraceBlocks, facts: DoseFacts) -> Iterator[str]:
    trace = view.trace
    origins = {column.origin for column in trace.columns}
    yield evidence_sentences.patients_read(trace)
    if facts.curve:
        if "draws" in origins:
            yield "DLT rates are estimated from the supplied draws."
        elif any(one.n for one in facts.observed.values()):
            yield "DLT rates are the model's estimates."
        else:
            yield "DLT rates are the model's view before any outcome of this trial."
        yield "P is the probability that the true rate is in the range."
        if "target" not in facts.probabilities:
            yield "The target range is a usual one, shown for information: the rule does not define it."
    elif any(column.origin == "summary" and column.name in PROBABILITIES for column in trace.columns):
        yield "The probabilities are those of the supplied summary."
    if view.main.ways:
        yield "This table rests on the known outcomes; the decision allows for any outcome of the pending."
    elif trace.trial and any(cohort.followup for cohort in trace.trial.cohorts):
        yield "The model counts each pending patient by their share of the follow-up."
