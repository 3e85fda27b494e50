"""A document as HTML with no script. It is built as a tree, so no text can become markup."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from doserule.core.errors import printable
from doserule.render import document as doc
from doserule.render import page_tables
from doserule.render.shapes import PAGE_WIDTH
from doserule.render.svg import picture

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_LONG_TERM = 40
_PAGE_STYLE = """body { margin: 0; background: #fff; }
@page {
  margin: 40pt 45pt 48pt;
  @bottom-left { content: "%s"; font: 8pt sans-serif; color: #555; }
  @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 8pt sans-serif; color: #555; }
}
"""


def html_page(document: doc.Document) -> str:
    """One self-contained file."""
    page = Element("html", lang="en")
    head = _add(page, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="generator", content="doserule")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title").text = printable(document.title)
    footer = re.sub(r"[^0-9A-Za-z ]", lambda found: f"\\{ord(found[0]):06x} ", printable(document.footer))
    _add(head, "style").text = _PAGE_STYLE % footer
    # The R package sets this last style, and `main`, into a document of the user's.
    _add(head, "style").text = _stylesheet()
    _write_document(_add(_add(page, "body"), "main", "doserule"), document)
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n"


def html_fragment(document: doc.Document) -> str:
    """For a notebook, whose page it shares."""
    view = Element("div", {"class": "doserule tex2jax_ignore mathjax_ignore"})
    _add(view, "style").text = _stylesheet()
    _write_document(view, document)
    return tostring(view, "unicode", method="html")


@cache
def _stylesheet() -> str:
    style = files("doserule.render").joinpath("document.css").read_text(encoding="utf-8")
    # Naming an id, which no element has, makes each selector outrank those of a page that holds the view.
    return style.replace(".doserule", ":is(.doserule, #doserule)")


def _add(parent: Element, tag: str, *classes: str, text: doc.Text = "") -> Element:
    """An element on a line of its own."""
    element = SubElement(parent, tag)
    if names := " ".join(filter(None, classes)):
        element.set("class", names)
    element.tail = "\n"
    _write_text(element, text)
    return element


def _add_table(parent: Element, *classes: str) -> Element:
    table = _add(parent, "table", *classes)
    # Otherwise Quarto rebuilds the table in its own style, and drops what follows it.
    table.set("data-quarto-disable-processing", "true")
    return table


def _write_text(parent: Element, text: doc.Text) -> None:
    """A direction override is valid HTML, and would make `20` read as `02`: so all text is made printable."""
    for run in doc.runs(text):
        if isinstance(run, doc.Code | doc.Strong):
            SubElement(parent, "code" if isinstance(run, doc.Code) else "strong").text = printable(run)
        elif len(parent):
            parent[-1].tail = (parent[-1].tail or "") + printable(run)
        else:
            parent.text = (parent.text or "") + printable(run)


def _write_document(parent: Element, document: doc.Document) -> None:
    header = _add(parent, "header")
    _add(header, "h1", text=document.title)
    if document.subtitle:
        _add(header, "p", text=document.subtitle)
    _write_blocks(parent, document.blocks, 2)


def _write_blocks(parent: Element, blocks: Sequence[doc.Block], depth: int) -> None:
    for block in blocks:
        match block:
            case doc.Section():
                section = _add(
                    parent, "section", _when(block.new_page, "new-page"), _when(block.keep, "keep")
                )
                _add(section, f"h{min(depth, 6)}", text=block.title)
                _write_blocks(section, block.blocks, depth + 1)
            case doc.Paragraph():
                _add(parent, "p", _when(block.quiet, "note"), text=block.text)
            case doc.Bullets():
                _write_bullets(parent, block)
            case doc.Facts():
                _write_facts(parent, block)
            case doc.Callout():
                _write_callout(parent, block, depth)
            case doc.Listing():
                listing = _add(parent, "ol", "listing")
                for line in block.text.splitlines():
                    _add(listing, "li", text=doc.Code(line))
            case doc.Sheet():
                _write_sheet(parent, block)
            case doc.Chart():
                figure = _add(parent, "figure")
                _add(figure, "div", "scroll").append(picture(block))
                if block.caption:
                    _add(figure, "figcaption", "note", text=block.caption)
            case doc.Signatures():
                _write_signatures(parent, block)


def _when(condition: bool, name: str) -> str:
    return name if condition else ""


def _write_bullets(parent: Element, bullets: doc.Bullets) -> None:
    items = _add(parent, "ul")
    for item in bullets.items:
        if isinstance(item, doc.Bullets):
            _write_bullets(items[-1] if len(items) else items, item)
        else:
            _add(items, "li", text=item)


def _write_facts(parent: Element, facts: doc.Facts) -> None:
    pairs = _add(parent, "dl")
    for term, text in facts.pairs:
        pair = _add(pairs, "div", _when(len(doc.plain(term)) > _LONG_TERM, "stacked"))
        _add(pair, "dt", text=term)
        _add(pair, "dd", text=text)


def _write_callout(parent: Element, callout: doc.Callout, depth: int) -> None:
    box = _add(parent, "div", "callout", callout.tone)
    for text, kind in callout.opening:
        _add(box, "p", _when(kind != "label", "headline"), _when(kind != "headline", kind), text=text)
    _write_blocks(box, callout.blocks, depth)


def _write_sheet(parent: Element, sheet: doc.Sheet) -> None:
    parts = page_tables.parts_of(sheet)
    is_short = len(sheet.rows) <= page_tables.MOST_ROWS_KEPT_TOGETHER
    for number, part in enumerate(parts, 1):
        table = _add_table(_add(parent, "div", "scroll", _when(is_short, "keep")))
        width = sum(part.widths)
        least = 0.95 * width / page_tables.TYPE_SIZE
        table.set("style", f"width: {width / PAGE_WIDTH:.1%}; min-width: {least:.1f}em")
        if number > 1:
            _add(table, "caption", "note", text=f"Continued ({number} of {len(parts)})")
        elif sheet.caption:
            _add(table, "caption", text=sheet.caption)
        group = _add(table, "colgroup")
        for own in part.widths:
            SubElement(group, "col", style=f"width: {own / width:.1%}")
        _write_headings(_add(_add(table, "thead"), "tr"), sheet, part.columns)
        _write_rows(_add(table, "tbody"), sheet, part)


def _alignment(sheet: doc.Sheet, column: int) -> str:
    return _when(column > 0 and column not in sheet.text_columns, "number")


def _write_headings(row: Element, sheet: doc.Sheet, columns: list[int]) -> None:
    for column in columns:
        heading = _add(row, "th", _alignment(sheet, column))
        heading.set("scope", "col")
        for line in doc.heading_lines(sheet.headings[column]):
            _add(heading, "div", text=line)


def _write_rows(body: Element, sheet: doc.Sheet, part: page_tables.Part) -> None:
    columns = part.columns
    marked = {column for column in columns if page_tables.mark_width(sheet, column)}
    for index in page_tables.rows_of(sheet, part):
        row = _add(body, "tr", _when(index in sheet.chosen, "chosen"))
        for column in columns:
            cell = doc.cell_of(sheet.rows[index][column])
            element = _add(row, "td" if column else "th", _alignment(sheet, column), cell.tone)
            if not column:
                element.set("scope", "row")
            _write_text(SubElement(element, "bdi"), cell.text)
            if column in marked:
                element[-1].tail = " "
                SubElement(element, "span", {"class": f"mark {cell.mark}"}).text = page_tables.MARKS[
                    cell.mark
                ]


def _write_signatures(parent: Element, signatures: doc.Signatures) -> None:
    table = _add_table(parent, "signatures", "keep")
    headings = _add(_add(table, "thead"), "tr")
    for heading in ("Role", "Name", "Signature", "Date"):
        _add(headings, "th", text=heading).set("scope", "col")
    body = _add(table, "tbody")
    for role in signatures.roles:
        row = _add(body, "tr")
        _add(row, "th", text=role).set("scope", "row")
        for _ in range(3):
            _add(row, "td")
