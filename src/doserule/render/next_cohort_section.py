"""What each outcome of the next cohort would lead to."""

from doserule.records.paths import Paths
from doserule.render.document import Block, Paragraph, Section, Sheet, plain, prose
from doserule.render.paths_view import paths_blocks
from doserule.render.sentences import capitalised
from doserule.simulation.briefing import Briefing

_MOST_ROWS = 80


def next_cohort_section(brief: Briefing) -> Section:
    blocks: list[Block] = []
    if brief.outlook:
        blocks = _outlook(brief.outlook)
    elif brief.why_no_outlook:
        blocks = [Paragraph(prose(brief.why_no_outlook))]
    return Section("What the next cohort could lead to", blocks)


def _outlook(outlook: Paths) -> list[Block]:
    if len(outlook.paths) > _MOST_ROWS:
        return [Paragraph(prose("The outcomes are too many to print here. `doserule paths` lists them."))]
    if outlook.paths[0].cohorts:
        lead = "Under each outcome of the pending patients is each outcome of the next cohort"
    else:
        lead = "Each indented row is an outcome of the next cohort"
    blocks: list[Block] = [Paragraph(f"{lead}, with the dose that the rule would then give.")]
    for block in paths_blocks(outlook):
        if isinstance(block, Sheet):
            block = block._replace(headings=[capitalised(plain(heading)) for heading in block.headings])
        blocks.append(block)
    return blocks
