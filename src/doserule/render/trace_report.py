"""A trace as a report: one page for the clinicians, then the outlook, then the reviewer's sections."""

from doserule.core.words import listed
from doserule.records.trace import Trace
from doserule.render import review_sections
from doserule.render.bar_chart import bar_charts
from doserule.render.document import Code, Document, Paragraph, Section, Signatures, Strong, Text
from doserule.render.figures import moment
from doserule.render.first_page import first_page
from doserule.render.meeting_view import changes_blocks
from doserule.render.next_cohort_section import next_cohort_section
from doserule.render.provenance_section import provenance_section
from doserule.render.trace_blocks import TraceBlocks
from doserule.render.trace_facts import dose_facts
from doserule.simulation.briefing import briefing

_CONDITIONS = (
    "This result is conditional on the model, the prior and the rule, and on the evidence as it was "
    "supplied. It shows what the rule gives for that evidence, not that any of them is right for the trial, "
    "nor that a dose is safe. Numerical stability concerns computing error alone."
)
_MOST_DOSES_ON_A_PAGE = 20
"""With more, the first page runs on, and a break after it would leave a page nearly empty."""
_ROLES = ("Prepared by", "Checked by", "Approved by")


def trace_document(trace: Trace) -> Document:
    view, brief = TraceBlocks(trace), briefing(trace)
    facts = dose_facts(view, brief.curve)
    opening = first_page(view, facts, brief.why_no_curve)
    later = [next_cohort_section(brief)]
    if trace.previous:
        later.append(Section("Since the last meeting", changes_blocks(trace)))
    later += [review_sections.data_section(view), review_sections.rule_section(view)]
    evidence = Section("The evidence by dose", bar_charts(trace, facts.chosen, facts.ruled_out))
    if brief.curve:
        later.append(evidence)
    elif evidence.blocks:
        opening.append(evidence)
    signed = Paragraph(["These signatures are for the trace whose digest is ", Code(trace.digest), "."])
    later += [
        *review_sections.decision_sections(view),
        review_sections.findings_section(view),
        provenance_section(trace),
        Section("What the result rests on", [Paragraph(_CONDITIONS)], keep=True),
        Section("Signatures", [signed, Signatures(_ROLES)], keep=True),
    ]
    second, *others = (section for section in later if section.blocks)
    return Document(
        f"Dose selection report: {trace.rule.protocol}" if trace.rule.protocol else "Dose selection report",
        [*opening, second._replace(new_page=len(trace.table) <= _MOST_DOSES_ON_A_PAGE), *others],
        _subtitle(trace),
        f"Trace digest {trace.digest[:16]}",
    )


def _subtitle(trace: Trace) -> Text:
    files = listed([given.name for given in trace.inputs if given.role != "rule"]) or "no evidence"
    cutoff = [Strong(f"Data cut-off {trace.cutoff}. ")] if trace.cutoff else []
    return [*cutoff, f"Decided by {trace.rule.name} from {files}, on {moment(trace.created)}."]
