"""A trace on one screen: outcomes first, then each decision's grid and reasons."""

import textwrap

from doserule.core.errors import printable
from doserule.core.words import listed
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.render import sentences
from doserule.render.condition_grid import Cell, grid
from doserule.render.plain_text import paragraph, section, table

_MARKS = {"yes": "yes", "no": "NO", "unknown": "?", "best": "best", "kept": "kept", "": ""}
_WIDEST_DOSE = 30
_WIDEST_VALUE = 42


def screen(trace: Trace) -> str:
    named = sentences.has_named_decisions(trace)
    blocks = [paragraph(trace.rule.protocol)] if trace.rule.protocol else []
    blocks += [_outcome(trace, decision, named) for decision in trace.decisions]
    for decision in trace.decisions:
        blocks += [paragraph(f"Decision {decision.name}")] * (len(trace.decisions) > 1)
        blocks.append(_grid(trace, decision))
        reasons = [f"{doses}: {reason}" for doses, reason in sentences.reasons(trace, decision)]
        blocks += section("Why not the others" if decision.doses else "Why not", reasons)
        points = [point for point in decision.tipping_points if point.low or point.high]
        ranges = [f"`{p.text}`: {sentences.tipping(trace, decision, p)} (line {p.line})" for p in points]
        blocks += section("Tipping points", ranges)
    evidence = listed([given.name for given in trace.inputs if given.role != "rule"])
    blocks.append(
        paragraph(" ".join([f"Decided by {trace.rule.name}, from {evidence}.", *sentences.notes(trace)]))
    )
    return "\n\n".join(blocks)


def _outcome(trace: Trace, decision: Decision, named: bool) -> str:
    lead, indent = (f"{decision.name}: ", "  ") if named else ("", "")
    headline, *below = sentences.verdict(trace, decision)
    return "\n".join([paragraph(lead + headline, hanging=indent), *(paragraph(s, indent) for s in below)])


def _grid(trace: Trace, decision: Decision) -> str:
    doses, columns = trace.doses, grid(trace, decision)
    names = [
        textwrap.wrap(
            printable(doses.named(index)),
            _WIDEST_DOSE,
            initial_indent="> " if label in decision.doses else "  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
        for index, label in enumerate(doses.labels)
    ]
    cells = [names, *(_cells(column.cells) for column in columns)]
    heights = [max(map(len, row)) for row in zip(*cells, strict=True)]
    headings = ["\n  dose", *(f"{column.role}\n{column.heading}" for column in columns)]
    return table(headings, [_stacked(column, heights) for column in cells])


def _cells(cells: list[Cell]) -> list[list[str]]:
    """The lines of each cell, with its mark on the first."""
    width = max(len(_MARKS[cell.mark]) for cell in cells)
    return [
        [
            f"{line} {'' if number else _MARKS[cell.mark]:{width}}" if width else line
            for number, line in enumerate(textwrap.wrap(printable(cell.value), _WIDEST_VALUE) or [""])
        ]
        for cell in cells
    ]


def _stacked(cells: list[list[str]], heights: list[int]) -> list[str]:
    padded = (cell + [""] * (height - len(cell)) for cell, height in zip(cells, heights, strict=True))
    return [line for cell in padded for line in cell]
