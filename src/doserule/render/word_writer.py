"""A document as a Word file, with real headings, lists and tables. It needs python-docx."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count, zip_longest

from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.shared import Pt, RGBColor
from docx.table import Table, _Cell, _Row
from docx.text.paragraph import Paragraph
from docx.text.run import Run

from doserule.core.errors import printable
from doserule.render import document as doc
from doserule.render import page_tables, shapes
from doserule.render.word_shapes import drawing
from doserule.render.word_styles import element, styled_document

_LONGEST_PROPERTY = 255
_TERM_WIDTH = 120
_CELL_MARGINS = 9
_LINES_KEPT_TOGETHER = 8
_TINTS = {"good": shapes.PALE_GREEN, "caution": shapes.PALE_AMBER, "bad": shapes.PALE_RED}
_CALLOUT_COLOURS = {
    "": (shapes.BLUE, "eaf1f9"),
    "good": (shapes.GREEN, "e9f5eb"),
    "caution": (shapes.AMBER, "fdf4dd"),
    "bad": (shapes.RED, "fbebe6"),
    "quiet": (shapes.RULED, shapes.WASH),
}
_CALLOUT_STYLES = {
    "label": "Callout Label",
    "headline": "Headline",
    "long": "Long Headline",
    "small": "Callout Text",
}
_MARK_COLOURS = {"no": shapes.RED, "unknown": shapes.RED, "best": shapes.BLUE, "kept": shapes.BLUE}


def word_file(document: doc.Document) -> bytes:
    writer = _Writer()
    writer.front(document)
    writer.blocks(document.blocks, 1)
    # By this, a later command knows whether anyone has written in the file.
    writer.word.core_properties.identifier = sha256(writer.word.part.blob).hexdigest()
    content = io.BytesIO()
    writer.word.save(content)
    return content.getvalue()


class _Writer:
    def __init__(self) -> None:
        self.word = styled_document()
        self.shape_numbers = count(1)
        # python-docx searches every style each time that it is given one, so we set their ids ourselves.
        self.style_ids = {style.name: style.style_id for style in self.word.styles}

    def front(self, document: doc.Document) -> None:
        properties = self.word.core_properties
        properties.title = printable(document.title)[:_LONGEST_PROPERTY]
        properties.author, properties.last_modified_by, properties.comments = "", "", "doserule"
        properties.created = properties.modified = datetime.now(UTC)
        self.paragraph(document.title, "Title")
        if document.subtitle:
            self.paragraph(document.subtitle, "Subtitle")
        footer = self.word.sections[0].footer.paragraphs[0]
        footer.add_run(f"{printable(document.footer)}\tPage ")
        footer._p.append(element("fldSimple", "<w:r><w:t>1</w:t></w:r>", instr="PAGE"))

    def blocks(self, blocks: Sequence[doc.Block], depth: int) -> None:
        for block, following in zip_longest(blocks, blocks[1:]):
            match block:
                case doc.Section():
                    heading = self.paragraph(block.title, f"Heading {min(depth, 3)}")
                    heading.paragraph_format.page_break_before = block.new_page or None
                    self.blocks(block.blocks, depth + 1)
                case doc.Paragraph():
                    paragraph = self.paragraph(block.text, "Note" if block.quiet else "Normal")
                    if isinstance(following, doc.Sheet | doc.Bullets | doc.Signatures):
                        paragraph.paragraph_format.keep_with_next = True
                case doc.Bullets():
                    self.bullets(block)
                case doc.Facts():
                    self.facts(block)
                case doc.Callout():
                    self.callout(block)
                case doc.Listing():
                    self.listing(block.text.splitlines())
                case doc.Sheet():
                    self.sheet(block)
                case doc.Chart():
                    self.chart(block)
                case doc.Signatures():
                    self.signatures(block)

    def paragraph(self, text: doc.Text, style: str, cell: _Cell | None = None) -> Paragraph:
        return self.fill((cell or self.word).add_paragraph(), text, style)

    def fill(self, paragraph: Paragraph, text: doc.Text, style: str, bold: bool = False) -> Paragraph:
        paragraph._p.style = self.style_ids[style]
        for part in filter(None, doc.runs(text)):
            run = paragraph.add_run(printable(part))
            if isinstance(part, doc.Code):
                run._r.style = self.style_ids["Code"]
            elif bold or isinstance(part, doc.Strong):
                run.bold = True
        return paragraph

    def bullets(self, bullets: doc.Bullets, cell: _Cell | None = None, depth: int = 1) -> None:
        for item in bullets.items:
            if isinstance(item, doc.Bullets):
                self.bullets(item, cell, depth + 1)
            else:
                self.paragraph(item, "List Bullet" if depth == 1 else f"List Bullet {min(depth, 3)}", cell)

    def listing(self, lines: Sequence[str]) -> None:
        for number, line in enumerate(lines, 1):
            paragraph = self.paragraph(f"{number:>3}  {line}", "Listing")
            if number < min(len(lines), _LINES_KEPT_TOGETHER):
                paragraph.paragraph_format.keep_with_next = True

    def table(self, widths: Sequence[float], ruled: bool = True) -> Table:
        """With a gap after it, as Word would join two tables that touch."""
        table: Table = self.word.add_table(0, len(widths))
        table.autofit = False
        if ruled:
            table._tbl.tblStyle_val = self.style_ids["Ruled Table"]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        self.paragraph("", "Gap")
        return table

    def facts(self, facts: doc.Facts) -> None:
        if not facts.pairs:
            return
        table = self.table([_TERM_WIDTH, shapes.PAGE_WIDTH - _TERM_WIDTH])
        for term, text in facts.pairs:
            left, right = _new_row(table).cells
            self.fill(left.paragraphs[0], term, "Table Text", bold=True)
            self.fill(right.paragraphs[0], text, "Table Text")

    def callout(self, callout: doc.Callout) -> None:
        (cell,) = _new_row(self.table([shapes.PAGE_WIDTH], ruled=False)).cells
        edge, tint = _CALLOUT_COLOURS[callout.tone]
        properties = cell._tc.get_or_add_tcPr()
        properties.append(element("tcBorders", f'<w:left w:val="single" w:sz="24" w:color="{edge}"/>'))
        _tint(cell, tint)
        properties.append(element("tcMar", '<w:top w:w="70" w:type="dxa"/><w:bottom w:w="50" w:type="dxa"/>'))
        cell._tc.remove(cell.paragraphs[0]._p)
        for text, kind in callout.opening:
            self.paragraph(text, _CALLOUT_STYLES[kind], cell)
        for block in callout.blocks:
            if isinstance(block, doc.Bullets):
                self.bullets(block, cell)
            else:
                self.paragraph(block.text, "Note" if block.quiet else "Callout Text", cell)

    def chart(self, chart: doc.Chart) -> None:
        paragraph = self.paragraph("", "Chart")
        paragraph.add_run()._r.append(parse_xml(drawing(chart, self.shape_numbers)))
        if chart.caption:
            paragraph.paragraph_format.keep_with_next = True
            self.paragraph(chart.caption, "Note")

    def sheet(self, sheet: doc.Sheet) -> None:
        parts = page_tables.parts_of(sheet)
        for number, part in enumerate(parts, 1):
            if caption := sheet.caption if number == 1 else f"Continued ({number} of {len(parts)})":
                self.paragraph(caption, "Caption")
            table = self.table(part.widths)
            styles = [
                "Table Figure" if c and c not in sheet.text_columns else "Table Text" for c in part.columns
            ]
            self.headings(table, [sheet.headings[column] for column in part.columns], styles)
            rows = page_tables.rows_of(sheet, part)
            rooms = [page_tables.mark_width(sheet, column) for column in part.columns]
            for index in rows:
                cells = _new_row(table).cells
                for place, column in enumerate(part.columns):
                    value = doc.cell_of(sheet.rows[index][column])
                    paragraph = self.cell(cells[place], value, styles[place], index in sheet.chosen)
                    if rooms[place]:
                        _add_mark(paragraph, value.mark, part.widths[place] - _CELL_MARGINS - rooms[place])
                if len(rows) <= page_tables.MOST_ROWS_KEPT_TOGETHER and index != rows[-1]:
                    cells[0].paragraphs[0].paragraph_format.keep_with_next = True

    def headings(self, table: Table, headings: Sequence[doc.Text], styles: Sequence[str]) -> None:
        row = _new_row(table)
        row._tr.get_or_add_trPr().append(element("tblHeader"))
        for cell, heading, style in zip(row.cells, headings, styles, strict=True):
            paragraph = cell.paragraphs[0]
            for number, line in enumerate(doc.heading_lines(heading)):
                if number:
                    paragraph.add_run().add_break()
                self.fill(paragraph, line, style, bold=True)
            paragraph.paragraph_format.keep_with_next = True
            _tint(cell, shapes.WASH)

    def cell(self, cell: _Cell, value: doc.Cell, style: str, is_chosen: bool) -> Paragraph:
        paragraph = self.fill(cell.paragraphs[0], value.text, style, bold=is_chosen)
        if value.tone == "quiet":
            for run in paragraph.runs:
                _colour(run, shapes.MUTED)
        if value.tone in _TINTS or is_chosen:
            _tint(cell, _TINTS.get(value.tone, shapes.PALE_BLUE))
        return paragraph

    def signatures(self, signatures: doc.Signatures) -> None:
        table = self.table([shapes.PAGE_WIDTH / 4] * 4)
        self.headings(table, ["Role", "Name", "Signature", "Date"], ["Table Text"] * 4)
        for role in signatures.roles:
            row = _new_row(table)
            row.height = Pt(30)
            self.fill(row.cells[0].paragraphs[0], role, "Table Text").paragraph_format.keep_with_next = True


def _new_row(table: Table) -> _Row:
    row: _Row = table.add_row()  # type: ignore[no-untyped-call]
    row._tr.get_or_add_trPr().append(element("cantSplit"))
    return row


def _add_mark(paragraph: Paragraph, mark: doc.Mark, figures_end: float) -> None:
    """Tabs keep the figures in one column, and their marks in another."""
    layout = paragraph.paragraph_format
    layout.alignment = WD_ALIGN_PARAGRAPH.LEFT
    layout.tab_stops.add_tab_stop(Pt(max(figures_end, 1)), WD_TAB_ALIGNMENT.RIGHT)
    layout.tab_stops.add_tab_stop(Pt(max(figures_end, 1) + 4))
    paragraph._p.get_or_add_pPr().addnext(element("r", "<w:tab/>"))
    if mark:
        run = paragraph.add_run("\t" + page_tables.MARKS[mark].replace(" ", "\xa0"))
        if mark in _MARK_COLOURS:
            run.bold = True
            _colour(run, _MARK_COLOURS[mark])


def _tint(cell: _Cell, colour: str) -> None:
    cell._tc.get_or_add_tcPr().append(element("shd", val="clear", color="auto", fill=colour))


def _colour(run: Run, colour: str) -> None:
    run.font.color.rgb = RGBColor.from_string(colour)
