"""A trace as a document for a reviewer: a page of its own, or a view in a notebook."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from doserule.core.errors import printable
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.render import figures, sentences
from doserule.render.chart import chart
from doserule.render.condition_grid import Cell, GridColumn, grid, value_texts
from doserule.render.page import render_page

# Widths are in characters of a printed table, of which A4 and Letter both hold this many.
_PAGE_WIDTH = 104
_NARROWEST_DOSE = 17
_WIDEST_DOSE = 38
_WIDEST_CELL = 44
_WIDEST_HEADING, _NARROW_HEADING = 22, 14
_MARK_WIDTH = 8
_PADDING = 3
_MOST_LINES_KEPT_TOGETHER = 20

_QUOTED = re.compile(r"""["“”„][^"“”„\n]*["“”„]|['‘’][^'‘’\n]*['‘’]""")
_ORIGINS = {
    "summary": "Supplied in the summary",
    "data": "Counted from the trial data",
    "draws": "Estimated from the draws",
    "model": "Calculated from the model",
    "rule": "Derived by the rule",
}


class Block(NamedTuple):
    """As many columns as fit a page beside the doses."""

    columns: list[GridColumn]
    widths: list[int]
    """Of the doses, then of each column."""


def report(trace: Trace, verification: Sequence[str] = ()) -> str:
    """A self-contained page. `verification` is what `verify` found, with its verdict first."""
    return render_page("report.html", **_context(trace), verification=verification)


def notebook_view(trace: Trace) -> str:
    return render_page("notebook.html", **_context(trace), verification=())


def _context(trace: Trace) -> dict[str, object]:
    protected = _texts_with_backticks(trace)
    names = list(map(trace.doses.named, range(len(trace.table))))
    dose_width = (
        min(_WIDEST_DOSE, max(_NARROWEST_DOSE, *(len(printable(name)) for name in names))) + 2 * _PADDING
    )
    return {
        "trace": trace,
        "sentences": sentences,
        "prose": lambda text: _prose(text, protected),
        "doses": [(row.dose, name) for row, name in zip(trace.table, names, strict=True)],
        "dose_share": round(100 * dose_width / _PAGE_WIDTH),
        "is_tall": sum(1 + len(name) // _WIDEST_DOSE for name in names) > _MOST_LINES_KEPT_TOGETHER,
        "chart": chart(trace),
        "tags": _tags(trace.decisions),
        "grids": [(one, _blocks(grid(trace, one), dose_width), _tags([one])) for one in trace.decisions],
        "values": _blocks(list(_value_columns(trace)), dose_width),
        "origins": _ORIGINS,
    }


def _tags(decisions: Sequence[Decision]) -> dict[str, list[str]]:
    """The words beside each chosen dose."""
    tags: dict[str, list[str]] = {}
    for one in decisions:
        is_provisional = one.stability == "unstable"
        alone = "provisional" if is_provisional else "recommended"
        tag = one.name + " (provisional)" * is_provisional if len(decisions) > 1 else alone
        for dose in one.doses:
            tags.setdefault(dose, []).append(tag)
    return tags


def _prose(text: str, protected: Sequence[str]) -> Markup:
    """Text between backticks as code. A backtick within one of `protected` is the user's, and stays."""
    text = printable(text)
    for own in protected:
        text = text.replace(own, own.replace("`", "\0"))
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part)
        for index, part in enumerate(part.replace("\0", "`") for part in parts)
    )


def _texts_with_backticks(trace: Trace) -> list[str]:
    texts = {
        *(quoted[1:-1] for quoted in _QUOTED.findall(trace.rule.text)),
        *(value for row in trace.table for value in (row.dose, *row.values.values())),
        *(given.name for given in trace.inputs),
        *trace.headers.values(),
        trace.unit,
    }
    own = (printable(text) for text in texts if isinstance(text, str) and "`" in text)
    return sorted(own, key=lambda text: (-len(text), text))


def _value_columns(trace: Trace) -> Iterator[GridColumn]:
    for name in (column.name for column in trace.columns):
        yield GridColumn(name, "value", [Cell(text) for text in value_texts(trace, name)])
        for heading, field, form in (
            ("MCSE", "mcse", "#.2g"),
            ("ESS", "ess", ",.0f"),
            ("draws", "draws", ",.0f"),
            ("error bound", "error", ".1e"),
        ):
            if name in getattr(trace.table[0], field):
                errors = [getattr(row, field).get(name) for row in trace.table]
                texts = [
                    figures.UNKNOWN if error is None else format(error, form).rstrip(".") for error in errors
                ]
                yield GridColumn(name, heading, [Cell(text) for text in texts])


def _blocks(columns: list[GridColumn], dose_width: int) -> list[Block]:
    """Headings are wrapped more closely where that saves a block."""
    return min((_packed(columns, dose_width, room) for room in (_WIDEST_HEADING, _NARROW_HEADING)), key=len)


def _packed(columns: list[GridColumn], dose_width: int, room: int) -> list[Block]:
    blocks: list[Block] = []
    for column in columns:
        cell = max(len(printable(cell.value)) + _MARK_WIDTH * bool(cell.mark) for cell in column.cells)
        word = max(map(len, column.heading.split()), default=0) * 6 // 5
        heading = max(len(column.role), word, min(len(column.heading) * 6 // 5, room))
        width = max(min(cell, _WIDEST_CELL), min(heading, _WIDEST_HEADING)) + _PADDING
        if not blocks or sum(blocks[-1].widths) + width > _PAGE_WIDTH:
            blocks.append(Block([], [dose_width]))
        blocks[-1].columns.append(column)
        blocks[-1].widths.append(width)
    return blocks
