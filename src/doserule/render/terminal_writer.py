"""A document's blocks as plain text. Charts and signatures are left out."""

from collections.abc import Iterator, Sequence

from doserule.core.errors import printable
from doserule.render import document as doc
from doserule.render.plain_text import paragraph, placed, wrapped, wrapped_table

_MARKS = {"yes": "yes", "no": "NO", "unknown": "?", "best": "best", "kept": "kept", "": ""}
_WIDEST_NAME = 30
_WIDEST_VALUE = 42


def terminal_text(blocks: Sequence[doc.Block]) -> str:
    return "\n\n".join(filter(None, map(_written, blocks)))


def _written(block: doc.Block) -> str:
    match block:
        case doc.Section():
            if not (body := terminal_text(block.blocks)):
                return ""
            gap = "\n" if isinstance(block.blocks[0], doc.Bullets | doc.Facts) else "\n\n"
            return paragraph(_sentence(block.title)) + gap + body
        case doc.Paragraph():
            return paragraph(_sentence(block.text))
        case doc.Bullets():
            return "\n".join(_bullets(block, "  "))
        case doc.Facts():
            facts = (f"{_sentence(term)}: {_sentence(text)}" for term, text in block.pairs)
            return "\n".join(paragraph(fact, "  ", "    ") for fact in facts)
        case doc.Callout():
            return "\n".join(_callout(block))
        case doc.Listing():
            return "\n".join(map(printable, block.text.splitlines()))
        case doc.Sheet():
            caption = paragraph(_sentence(block.caption)) + "\n" if block.caption else ""
            return caption + _sheet(block)
        case doc.Chart() | doc.Signatures():
            return ""


def _sentence(text: doc.Text) -> str:
    return "".join(f"`{run}`" if isinstance(run, doc.Code) else run for run in doc.runs(text))


def _bullets(bullets: doc.Bullets, indent: str) -> Iterator[str]:
    for item in bullets.items:
        if isinstance(item, doc.Bullets):
            yield from _bullets(item, indent + "  ")
        else:
            yield paragraph(_sentence(item), indent + "- ", indent + "  ")


def _callout(callout: doc.Callout) -> Iterator[str]:
    headline, indent = _sentence(callout.headline), "  " if callout.label else ""
    yield placed(callout.label, headline) if callout.label else paragraph(headline)
    for block in callout.blocks:
        if isinstance(block, doc.Bullets):
            yield from _bullets(block, "  ")
        else:
            yield paragraph(_sentence(block.text), indent)


def _sheet(sheet: doc.Sheet) -> str:
    """A cell that is too wide takes several lines."""
    headings = [doc.plain(heading) for heading in sheet.headings]
    margin = "  " if sheet.chosen else ""
    headings[0] = "\n".join(margin + line for line in headings[0].split("\n"))
    names = [
        _name_lines(doc.cell_of(row[0]).text, "> " if index in sheet.chosen else margin)
        for index, row in enumerate(sheet.rows)
    ]
    cells = [names]
    for column in range(1, len(headings)):
        cells.append(_cell_lines([doc.cell_of(row[column]) for row in sheet.rows]))
    return wrapped_table(headings, cells, sheet.text_columns)


def _name_lines(name: str, margin: str) -> list[str]:
    name = printable(name)
    first = margin + name[: len(name) - len(name.lstrip())]
    later = " " * (len(first) + 2)
    width = _WIDEST_NAME + len(first) - len(margin)
    return wrapped(name.lstrip(), width, first, later)


def _cell_lines(cells: list[doc.Cell]) -> list[list[str]]:
    """The lines of each cell, with its mark on the first."""
    width = max((len(_MARKS[cell.mark]) for cell in cells), default=0)
    found = []
    for cell in cells:
        lines = wrapped(cell.text, _WIDEST_VALUE)
        if width:
            first, *others = lines
            lines = [f"{first} {_MARKS[cell.mark]:{width}}", *(f"{line} {'':{width}}" for line in others)]
        found.append(lines)
    return found
