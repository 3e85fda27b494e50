"""The numbers that the rule decided on, as bars beside their cutoffs. Doses are rows, so any label fits."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from doserule.core.numbers import show
from doserule.core.quantities import PROBABILITIES
from doserule.core.words import listed
from doserule.records.decision import Condition, Operand
from doserule.records.trace import ColumnSource, Row, Trace
from doserule.render import figures, shapes
from doserule.render.chart_parts import SMALL
from doserule.render.condition_grid import comparisons_by_column, value_texts
from doserule.render.document import Chart, Code
from doserule.render.shapes import Box, Label, Line, Scale, Shape, shortened, text_width
from doserule.trial.columns import FROM_HISTORY

_MOST_PANELS = 3
_STANDARD_ERRORS = 2
_ROWS_IN_A_CHART = 45
_TOP, _ROW_HEIGHT, _WIDEST_DOSE, _WIDEST_VALUE = 26, 13, 150, 56
_COLOURS = (("8fb3d9", shapes.BLUE), ("e6ab8c", shapes.RED), ("b4bbc3", shapes.MUTED))


class _Panel(NamedTuple):
    name: str
    values: list[float | None]
    texts: list[str]
    margins: list[float | None]
    cutoffs: dict[str, float]
    """By the comparison that each comes from."""


def bar_charts(trace: Trace, chosen: Collection[int], ruled_out: Collection[int]) -> list[Chart]:
    """The rule's probabilities; for a rule with none, its other numbers."""
    comparisons = comparisons_by_column(trace)
    numbers = [column for column in trace.columns if _is_drawable(trace, column)]
    wanted: dict[str, str] = {}
    for column in sorted(
        [column for column in numbers if _is_probability(column)] or numbers,
        key=lambda c: (c.name != "target", c.name != "overdose", not comparisons[c.name]),
    ):
        wanted.setdefault(column.same_as or column.name, column.name)
    shown = list(wanted.items())[:_MOST_PANELS]
    panels = [_panel(trace.table, name, source, comparisons[name]) for source, name in shown]
    if not panels:
        return []
    names = list(map(trace.doses.named, range(len(trace.table))))
    charts = [
        _chart(panels, names, range(len(names))[first : first + _ROWS_IN_A_CHART], chosen, ruled_out)
        for first in range(0, len(names), _ROWS_IN_A_CHART)
    ]
    caption = list(_caption(panels, bool(ruled_out), len(wanted) > len(panels)))
    return [*charts[:-1], charts[-1]._replace(caption=caption)]


def _is_probability(column: ColumnSource) -> bool:
    return column.probability or column.name in PROBABILITIES


def _is_drawable(trace: Trace, column: ColumnSource) -> bool:
    values = {row.values.get(column.name) for row in trace.table}
    is_constant = column.origin == "rule" and len(values) == 1 and not _is_probability(column)
    has_numbers = any(isinstance(value, float) for value in values)
    return has_numbers and column.name not in FROM_HISTORY and not is_constant


def _panel(
    rows: Sequence[Row], name: str, source: str, comparisons: list[tuple[Condition, Operand]]
) -> _Panel:
    values = [row.values.get(name) for row in rows]
    cutoffs = {}
    for condition, other in comparisons:
        if isinstance(other.values[0], float) and len(set(other.values)) == 1:
            cutoffs[condition.text] = other.values[0]
    numbers = [value if isinstance(value, float) else None for value in values]
    return _Panel(
        name, numbers, value_texts(values, comparisons), [_margin(row, source) for row in rows], cutoffs
    )


def _margin(row: Row, name: str) -> float | None:
    mcse = row.mcse.get(name)
    return row.error.get(name) if mcse is None else _STANDARD_ERRORS * mcse


def _chart(
    panels: list[_Panel], names: list[str], doses: range, chosen: Collection[int], ruled_out: Collection[int]
) -> Chart:
    middles = {dose: _TOP + (row + 0.5) * _ROW_HEIGHT for row, dose in enumerate(doses)}
    margin = min(max(text_width(name, SMALL) for name in names), _WIDEST_DOSE) + 14
    drawn: list[Shape] = []
    for dose, y in middles.items():
        if dose in chosen:
            drawn.append(Box(0, y - _ROW_HEIGHT / 2, shapes.PAGE_WIDTH, _ROW_HEIGHT, shapes.PALE_BLUE))
        drawn.append(
            Label(4, y, shortened(names[dose], _WIDEST_DOSE, SMALL), size=SMALL, bold=dose in chosen)
        )
    width = (shapes.PAGE_WIDTH - margin) / max(len(panels), 2)
    for number, panel in enumerate(panels):
        drawn += _bars(panel, margin + number * width, width, middles, ruled_out, _COLOURS[number])
    description = f"Bars of {listed([panel.name for panel in panels])} at each dose."
    return Chart(shapes.PAGE_WIDTH, _TOP + len(doses) * _ROW_HEIGHT + 14, drawn, description)


def _bars(
    panel: _Panel,
    left: float,
    width: float,
    middles: dict[int, float],
    ruled_out: Collection[int],
    colours: tuple[str, str],
) -> Iterator[Shape]:
    known = [0.0, 1.0, *panel.cutoffs.values(), *(value for value in panel.values if value is not None)]
    marks = shapes.round_marks(max(min(known), -1e300), min(max(known), 1e300))
    start = left + min(max(text_width(text, SMALL) for text in panel.texts), _WIDEST_VALUE) + 6
    x, foot = Scale(marks[0], marks[-1], start, left + width - 18), _TOP + len(middles) * _ROW_HEIGHT
    title = f"{panel.name.capitalize()} probability" if panel.name in PROBABILITIES else panel.name
    yield Label(left, 7, shortened(title, width - 12, 9), size=8.5, bold=True)
    for mark in marks:
        yield Line([(x(mark), _TOP), (x(mark), foot)], shapes.RULED, 0.5)
    yield from _spaced({mark: show(mark, 4) for mark in marks}, x, foot + 7, shapes.MUTED)
    for dose, y in middles.items():
        yield Label(start - 5, y, shortened(panel.texts[dose], _WIDEST_VALUE, SMALL), "end", SMALL)
        value, margin = panel.values[dose], panel.margins[dose]
        if value is None:
            continue
        low, high = x(min(value, 0)), x(max(value, 0))
        yield Box(
            low, y - 3.5, high - low, 7, shapes.WHITE if dose in ruled_out else colours[0], colours[1], 0.5
        )
        if margin and x(value + margin) - x(value - margin) > 0.5:
            yield Line([(x(value - margin), y), (x(value + margin), y)], shapes.INK, 1.2)
    cutoffs = sorted(set(panel.cutoffs.values()))
    yield from (Line([(x(cutoff), _TOP - 2), (x(cutoff), foot)], dashed=True) for cutoff in cutoffs)
    yield from _spaced({cutoff: figures.beside(cutoff) for cutoff in cutoffs}, x, _TOP - 7, shapes.INK)


def _spaced(texts: dict[float, str], x: Scale, y: float, colour: str) -> Iterator[Label]:
    """From the left, each label that has room."""
    taken = -math.inf
    for value, text in texts.items():
        half = text_width(text, SMALL) / 2
        if x(value) - half > taken and x(value) + half <= shapes.PAGE_WIDTH:
            taken = x(value) + half + 2
            yield Label(x(value), y, text, "middle", SMALL, colour)


def _caption(panels: list[_Panel], has_open_bars: bool, has_more: bool) -> Iterator[str]:
    conditions = [text for panel in panels for text in panel.cutoffs]
    for number, text in enumerate(conditions):
        yield from (", " if number else "Dashed lines mark the cutoffs in ", Code(text))
    if conditions:
        yield ". "
    if has_open_bars:
        yield "Open bars mark doses that are not admissible. "
    without = [panel.name for panel in panels if all(margin is None for margin in panel.margins)]
    if len(without) < len(panels):
        yield (
            f"Black lines show the computing error (±{_STANDARD_ERRORS} Monte Carlo standard errors, or the "
            "calculation's bound) where it is large enough to see; they are not credible intervals. "
        )
    if without:
        yield f"No error is recorded for {listed(without, 'or')}, so none is drawn. "
    if has_more:
        yield "The other values are listed under Provenance."
