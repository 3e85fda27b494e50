"""What each outcome of the next cohort would lead to."""

from collections.abc import Sequence

from doserule.records.path_results import Paths
from doserule.render.document import Block, Cell, Paragraph, Section, Sheet, Strong, cell_of, plain, prose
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
    lead = "Each indented row is an outcome of the next cohort, with the dose that the rule would then give."
    if outlook.paths[0].cohorts:
        lead = f"Each bold row is an outcome of the pending patients. {lead}"
    blocks: list[Block] = [Paragraph(lead)]
    for block in paths_blocks(outlook):
        if isinstance(block, Sheet):
            headings = [capitalised(plain(heading)) for heading in block.headings]
            block = block._replace(headings=headings, rows=list(map(_strong_unless_indented, block.rows)))
        blocks.append(block)
    return blocks


def _strong_unless_indented(row: Sequence[str | Cell]) -> Sequence[str | Cell]:
    if cell_of(row[0]).text.startswith(" "):
        return row
    return [cell._replace(text=Strong(cell.text)) for cell in map(cell_of, row)]
