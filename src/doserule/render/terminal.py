"""A trace on one screen: the outcomes and what bears on their safety, then how each came about."""

from doserule.core.words import listed
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.render import evidence_sentences
from doserule.render.condition_grid import grid
from doserule.render.document import Block, Bullets, Facts, Paragraph, Section
from doserule.render.terminal_writer import terminal_text
from doserule.render.trace_blocks import TraceBlocks


def screen(trace: Trace) -> str:
    view = TraceBlocks(trace)
    blocks: list[Block] = [Paragraph(trace.rule.protocol)] if trace.rule.protocol else []
    blocks += map(view.outcome, trace.decisions)
    on_safety = [view.finding(one) for one in trace.findings if one.safety]
    blocks.append(Section("Findings that bear on safety", [Bullets(on_safety)]))
    for decision in trace.decisions:
        if len(trace.decisions) > 1:
            blocks.append(Paragraph(f"Decision {decision.name}"))
        blocks += _steps(view, decision)
    if trace.previous:
        from doserule.render.meeting_view import changes_blocks

        blocks.append(Section("Since the last meeting", changes_blocks(trace)))
    others = [view.finding(one) for one in trace.findings if not one.safety]
    blocks.append(Section("Other findings" if on_safety else "Findings", [Bullets(others)]))
    blocks.append(Paragraph(_sources(trace)))
    return terminal_text(blocks)


def _steps(view: TraceBlocks, decision: Decision) -> list[Block]:
    table: list[Block] = [*view.grid_note(decision), grid(view.trace, decision, "dose")]
    # Why a dose lost on the known outcomes alone is not why it was left undecided, nor why the trial ended.
    if decision.settled_by == "full" or (decision.ways and decision.outcome == "undecided"):
        return table
    # One that failed is the reason why its dose lost, and is given there.
    unfailed = [one for one in decision.branches[-1].requirements if one.verdict is not False]
    points = [point for point in decision.tipping_points if point.low or point.high]
    return [
        *table,
        Section("Requirements", [view.requirements(decision, unfailed)]),
        Section("Why not the others" if decision.doses else "Why not", [Facts(view.reasons(decision))]),
        Section("Tipping points", [view.tipping_points(decision, points)]),
    ]


def _sources(trace: Trace) -> str:
    files = listed([given.name for given in trace.inputs if given.role != "rule"])
    cutoff = f", with data to {trace.cutoff}" if trace.cutoff else ""
    first = f"Decided by {trace.rule.name}, from {files}{cutoff}."
    return " ".join(
        filter(None, [first, evidence_sentences.patients_read(trace), *evidence_sentences.notes(trace)])
    )
