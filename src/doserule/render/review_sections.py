"""The report's sections for a reviewer: the data, the rule, and each step of each decision."""

from collections.abc import Callable, Iterator

from doserule.records.decision import Decision
from doserule.records.trial_record import TrialRecord
from doserule.render import evidence_sentences, sentences
from doserule.render.cohort_chart import cohort_names
from doserule.render.condition_grid import grid
from doserule.render.document import (
    Block,
    Bullets,
    Cell,
    Code,
    Facts,
    Listing,
    Paragraph,
    Section,
    Sheet,
)
from doserule.render.rule_view import english_blocks
from doserule.render.stability_sentences import stability
from doserule.render.trace_blocks import TraceBlocks
from doserule.trial.doses import combination_label

_GRID_NOTE = (
    "The columns follow the order in which the rule acts. "
    "A cell is empty where a dose did not reach that step."
)
_TIPPING_NOTE = (
    "Each threshold is moved on its own, with the others as the rule has them. "
    "The ends of each range are rounded inwards."
)


def data_section(view: TraceBlocks) -> Section:
    trace = view.trace
    said = " ".join(filter(None, [evidence_sentences.patients_read(trace), *evidence_sentences.notes(trace)]))
    blocks: list[Block] = [Paragraph(view.prose(said))] if said else []
    if trace.trial and trace.trial.cohorts:
        blocks.append(_cohorts(view, trace.trial))
    if trace.trial and trace.trial.borrowed:
        rows = [
            [one.group, combination_label(one.amounts), str(one.n + len(one.followup)), str(one.dlt)]
            for one in trace.trial.borrowed
        ]
        blocks.append(Sheet(["Group", "Dose", "Patients", "DLTs"], rows, "Borrowed patients"))
    return Section("What was read", blocks)


def _cohorts(view: TraceBlocks, trial: TrialRecord) -> Sheet:
    cohorts = trial.cohorts
    columns: dict[str, list[str | Cell]] = {"Cohort": list(cohort_names(cohorts))} if trial.ordered else {}
    columns["Dose"] = [sentences.dose_list(view.doses, [one.dose]) for one in cohorts]
    columns["Patients"] = [str(one.n) for one in cohorts]
    columns["DLTs"] = [str(one.dlt) for one in cohorts]
    optional = {
        "Pending": [one.pending for one in cohorts],
        "Not evaluable": [one.not_evaluable for one in cohorts],
    }
    columns |= {name: list(map(str, counts)) for name, counts in optional.items() if any(counts)}
    columns |= {name: [str(one.outcomes.get(name, 0)) for one in cohorts] for name in cohorts[0].outcomes}
    if any(one.followup for one in cohorts):
        columns["Follow-up of\nthe pending"] = [
            ", ".join(f"{time:g}" for time in one.followup) for one in cohorts
        ]
    if not any(one.advised for one in cohorts):
        return Sheet(list(columns), list(zip(*columns.values(), strict=True)))
    advice: list[str | Cell] = []
    stops = sentences.stop_labels(view.main)
    for one in cohorts:
        gave = sentences.outcome_name(view.doses, one.advised, stops) if one.advised else ""
        advice.append(Cell(f"{gave} (departed from)", tone="bad") if one.departure else gave)
    columns["The rule gave, on the\noutcomes now known"] = advice
    return Sheet(list(columns), list(zip(*columns.values(), strict=True)), text_columns=[len(columns) - 1])


def rule_section(view: TraceBlocks) -> Section:
    rule = view.trace.rule
    english = Section("In English", english_blocks(rule.reading, view.prose))
    return Section("The rule", [english, Section("As written", [Listing(rule.text)])])


def decision_sections(view: TraceBlocks) -> list[Section]:
    if any(one.tipping_points for one in view.trace.decisions):
        tipping = [*_each(view, _tipping), Paragraph(_TIPPING_NOTE, quiet=True)]
    else:
        tipping = [Paragraph(text) for text in dict.fromkeys(map(_why_no_tipping, view.trace.decisions))]
    return [
        Section("Doses and conditions", [*_each(view, _steps), Paragraph(_GRID_NOTE, quiet=True)]),
        Section("Why each other dose lost", _each(view, _losses)),
        Section("Tipping points", tipping),
    ]


def _each(view: TraceBlocks, blocks_of: Callable[[TraceBlocks, Decision], Iterator[Block]]) -> list[Block]:
    if not view.is_named:
        return list(blocks_of(view, view.main))
    return [
        Section(["Decision ", Code(one.name)], list(blocks_of(view, one))) for one in view.trace.decisions
    ]


def _steps(view: TraceBlocks, decision: Decision) -> Iterator[Block]:
    said = [sentences.headline(view.trace, decision)]
    if decision.outcome != "undecided":
        said.append(stability(view.trace, decision))
    yield Paragraph(view.prose(" ".join(said)))
    if decision.ways and decision.outcome == "undecided":
        yield view.ways(decision)
    yield from view.grid_note(decision)
    yield grid(view.trace, decision)
    if requirements := decision.branches[-1].requirements:
        yield view.requirements(decision, requirements)


def _losses(view: TraceBlocks, decision: Decision) -> Iterator[Block]:
    reasons = sentences.reasons(view.trace, decision)
    pairs = [(doses, view.prose(f"{sentences.capitalised(reason)}.")) for doses, reason in reasons]
    yield Facts(pairs) if pairs else Paragraph("No dose was ruled out.")


def _tipping(view: TraceBlocks, decision: Decision) -> Iterator[Block]:
    if decision.tipping_points:
        yield view.tipping_points(decision, decision.tipping_points)
    else:
        yield Paragraph(_why_no_tipping(decision))


def _why_no_tipping(decision: Decision) -> str:
    if decision.ways:
        return "None is worked out while a decision allows for pending patients."
    return "No threshold bears on the outcome."


def findings_section(view: TraceBlocks) -> Section:
    findings = [view.finding(one) for one in view.trace.findings]
    return Section("Findings", [Bullets(findings) if findings else Paragraph("None.")])
