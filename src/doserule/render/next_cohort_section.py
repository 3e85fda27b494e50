"""What each outcome of the next cohort would lead to."""

from doserule.render.document import Block, Paragraph, Section
from doserule.render.paths_view import paths_blocks
from doserule.render.trace_blocks import TraceBlocks
from doserule.simulation.briefing import Briefing


def next_cohort_section(view: TraceBlocks, brief: Briefing) -> Section:
    blocks: list[Block] = []
    if brief.outlook:
        blocks = paths_blocks(brief.outlook)
    elif brief.why_no_outlook:
        blocks = [Paragraph(view.prose(brief.why_no_outlook))]
    return Section("What the next cohort could lead to", blocks)
