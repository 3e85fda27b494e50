"""An empty Word document with our page and styles, which a medical writer can restyle in one place."""

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Mm, Pt, RGBColor
from docx.styles.style import ParagraphStyle

from doserule.render.page_tables import TYPE_SIZE
from doserule.render.shapes import BLUE, INK, MUTED, PAGE_WIDTH, RULED

_SANS, _MONO = "Arial", "Courier New"

# Size, colour, bold, and the space before and after.
_PARAGRAPH_STYLES = {
    "Normal": (9.5, INK, False, 0, 5),
    "Title": (14, INK, True, 0, 2),
    "Subtitle": (9.5, MUTED, False, 0, 7),
    "Heading 1": (10.5, BLUE, True, 10, 3),
    "Heading 2": (9.5, INK, True, 8, 3),
    "Heading 3": (9.5, MUTED, True, 6, 3),
    "Caption": (TYPE_SIZE, INK, True, 4, 2),
    "Footer": (8, MUTED, False, 0, 0),
    "Note": (8, MUTED, False, 2, 2),
    "Headline": (14, INK, True, 0, 2),
    "Long Headline": (11.5, INK, True, 0, 2),
    "Callout Label": (8, MUTED, True, 0, 1),
    "Callout Text": (9.5, INK, False, 0, 1),
    "Listing": (8, INK, False, 0, 0),
    "List Bullet": (9.5, INK, False, 0, 2),
    "List Bullet 2": (9.5, INK, False, 0, 2),
    "List Bullet 3": (9.5, INK, False, 0, 2),
    "Chart": (1, INK, False, 3, 0),
    "Gap": (4, INK, False, 0, 0),
    "Table Text": (TYPE_SIZE, INK, False, 1.25, 1.25),
    "Table Figure": (TYPE_SIZE, INK, False, 1.25, 1.25),
}


def element(tag: str, inside: str = "", **attributes: object) -> BaseOxmlElement:
    """One of Word's elements for which python-docx has no call. It takes none of the user's text."""
    given = "".join(f' w:{name}="{value}"' for name, value in attributes.items())
    return parse_xml(f"<w:{tag} {nsdecls('w')}{given}>{inside}</w:{tag}>")


def styled_document() -> Document:
    word = docx.Document()
    page = word.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Pt(45)
    page.top_margin, page.bottom_margin, page.footer_distance = Pt(40), Pt(48), Pt(24)
    styles = {name: _paragraph_style(word, name, *look) for name, look in _PARAGRAPH_STYLES.items()}
    styles["Table Figure"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Caption"].paragraph_format.keep_with_next = True
    styles["Footer"].paragraph_format.tab_stops.add_tab_stop(Pt(PAGE_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    listing = styles["Listing"]
    listing.font.name = _MONO
    listing.paragraph_format.left_indent, listing.paragraph_format.first_line_indent = Pt(44), Pt(-44)
    word.styles.add_style("Code", WD_STYLE_TYPE.CHARACTER).font.name = _MONO
    _add_table_style(word)
    # Without this, Word opens the file as one of Word 2007, which had no groups of shapes.
    for setting in word.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    return word


def _paragraph_style(
    word: Document, name: str, size: float, colour: str, bold: bool, before: float, after: float
) -> ParagraphStyle:
    if name not in word.styles:
        word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Normal"]
    style: ParagraphStyle = word.styles[name]
    for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:tabs | w:pPr/w:contextualSpacing"):
        inherited.getparent().remove(inherited)
    style.font.name, style.font.size, style.font.bold = _SANS, Pt(size), bold
    style.font.color.rgb = RGBColor.from_string(colour)
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after = Pt(before), Pt(after)
    spacing.line_spacing = 1.1 if name == "Normal" else 1.0
    return style


def _add_table_style(word: Document) -> None:
    style = word.styles.add_style("Ruled Table", WD_STYLE_TYPE.TABLE)
    line = f'w:val="single" w:sz="4" w:space="0" w:color="{RULED}"'
    borders = f"<w:tblBorders><w:bottom {line}/><w:insideH {line}/></w:tblBorders>"
    margins = '<w:tblCellMar><w:left w:w="90" w:type="dxa"/><w:right w:w="90" w:type="dxa"/></w:tblCellMar>'
    style.element.append(element("tblPr", borders + margins))
