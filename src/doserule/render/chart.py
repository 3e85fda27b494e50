"""What the chart shows, and where. Doses are rows, so that any label and any number of doses fit.

Positions are percentages of a panel's width. `templates/chart.html` draws them as SVG.
"""

import math
import re
from typing import NamedTuple

from doserule.core.numbers import show
from doserule.core.quantities import PROBABILITIES
from doserule.core.words import listed
from doserule.records.trace import ColumnSource, Row, Trace
from doserule.render import figures
from doserule.render.condition_grid import comparisons_of, counts, sources, value_texts
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS

_MOST_PANELS = 3
_STANDARD_ERRORS = 2
_LABEL_ROOM = 20
_VISIBLE = 0.5


class Tick(NamedTuple):
    position: float
    label: str


class Bar(NamedTuple):
    text: str
    span: tuple[float, float] | None
    """None where the value is unknown."""
    error: tuple[float, float] | None = None
    whole: float | None = None
    """The end of an open bar, of which `span` is a part."""


class Panel(NamedTuple):
    title: str
    subtitle: str
    bars: list[Bar]
    ticks: list[Tick]
    cutoffs: list[Tick]
    conditions: list[str]
    """The comparisons that the cutoffs come from."""


class Chart(NamedTuple):
    panels: list[Panel]
    ruled_out: set[str]
    """Doses that no decision admits."""
    notes: list[str]


class _Scale(NamedTuple):
    marks: list[float]

    def position(self, value: float) -> float:
        low, high = self.marks[0], self.marks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)

    def ticks(self) -> list[Tick]:
        return [Tick(self.position(mark), show(mark, 4)) for mark in self.marks]


def chart(trace: Trace) -> Chart:
    """The rule's probabilities. A rule with none gets its patients and its other numbers instead."""
    numbers = [column for column in trace.columns if _is_drawable(trace, column)]
    probabilities = [column for column in numbers if _is_probability(column)]
    source, wanted = sources(trace), dict[str, ColumnSource]()
    for column in sorted(
        probabilities or numbers,
        key=lambda c: (c.name != "target", c.name != "overdose", not comparisons_of(trace, c.name)),
    ):
        wanted.setdefault(source[column.name], column)
    panels = [] if probabilities else _patients(trace)
    shown = list(wanted)[: _MOST_PANELS - len(panels)]
    panels += [_panel(trace, wanted[name], name) for name in shown]
    refused = [{loss.dose for loss in one.losses if loss.stage == "admissible"} for one in trace.decisions]
    ruled_out = set.intersection(*refused) if shown and refused else set()
    notes = [
        *["Open bars mark doses that are not admissible."] * bool(ruled_out),
        *_error_notes(trace, shown, panels),
        *["The rule gives these doses no order."] * (trace.dose_order == "unordered"),
        *["The other values are listed under Provenance."] * (len(shown) < len(wanted)),
    ]
    return Chart(panels, ruled_out, notes)


def _is_probability(column: ColumnSource) -> bool:
    is_posterior = re.fullmatch(r"p\s*\((?:[^()]|\([^()]*\))*\)", column.definition or "", re.IGNORECASE)
    return column.name in PROBABILITIES or bool(is_posterior)


def _is_drawable(trace: Trace, column: ColumnSource) -> bool:
    values = {row.values.get(column.name) for row in trace.table}
    is_count = column.name in COUNT_COLUMNS or column.name in COHORT_COLUMNS
    is_constant = column.origin == "rule" and len(values) == 1 and not _is_probability(column)
    return any(isinstance(value, float) for value in values) and not is_count and not is_constant


def _panel(trace: Trace, column: ColumnSource, source: str) -> Panel:
    name = column.name
    values = [value if isinstance(value := row.values.get(name), float) else None for row in trace.table]
    cutoffs = {
        condition.text: bound
        for condition, other in comparisons_of(trace, name)
        if isinstance(bound := other.values[0], float) and len(set(other.values)) == 1
    }
    scale = _scale([*cutoffs.values(), *(value for value in values if value is not None)])
    bars = [
        Bar(text, None) if value is None else _bar(text, value, _margin(row, source), scale)
        for text, value, row in zip(value_texts(trace, name), values, trace.table, strict=True)
    ]
    lines, labelled = [], -math.inf
    for bound in sorted(set(cutoffs.values())):
        position = scale.position(bound)
        has_room = position - labelled >= _LABEL_ROOM
        lines.append(Tick(position, figures.beside(bound) if has_room else ""))
        labelled = position if has_room else labelled
    title = f"{name.capitalize()} probability" if name in PROBABILITIES else f"`{name}`"
    subtitle = f"`{column.definition}`" if column.definition else ""
    return Panel(title, subtitle, bars, scale.ticks(), lines, list(cutoffs))


def _bar(text: str, value: float, margin: float | None, scale: _Scale) -> Bar:
    error = (scale.position(value - margin), scale.position(value + margin)) if margin else None
    return Bar(text, (scale.position(min(value, 0)), scale.position(max(value, 0))), error)


def _margin(row: Row, name: str) -> float | None:
    return _STANDARD_ERRORS * mcse if (mcse := row.mcse.get(name)) else row.error.get(name)


def _patients(trace: Trace) -> list[Panel]:
    if not (texts := counts(trace)):
        return []
    pairs = [(row.values["dlt"], row.values["n"]) for row in trace.table]
    scale = _scale([4.0, *(n for _, n in pairs if isinstance(n, float))])
    bars = [
        Bar(text, (0, scale.position(dlt)), whole=scale.position(n))
        if isinstance(dlt, float) and isinstance(n, float)
        else Bar(text, None)
        for text, (dlt, n) in zip(texts, pairs, strict=True)
    ]
    return [Panel("Patients", "filled: with a DLT; open: without", bars, scale.ticks(), [], [])]


def _scale(values: list[float]) -> _Scale:
    """Round marks that take in 0 and every value."""
    low, high = max(min(0.0, *values), -1e300), min(max(1.0, *values), 1e300)
    if (low, high) == (0, 1):
        return _Scale([0, 0.25, 0.5, 0.75, 1])
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(power * times for times in (1, 2, 5, 10, 20) if 4 * power * times >= high - low)
    return _Scale([step * i for i in range(math.floor(low / step), math.ceil(high / step) + 1)])


def _error_notes(trace: Trace, shown: list[str], panels: list[Panel]) -> list[str]:
    def having(field: str) -> list[str]:
        return [name for name in shown if any(getattr(r, field).get(name) is not None for r in trace.table)]

    sampled, calculated = having("mcse"), having("error")
    kinds = [f"±{_STANDARD_ERRORS} Monte Carlo standard errors"] * bool(sampled)
    kinds += ["the error bound of the calculation"] * bool(calculated)
    widths = [bar.error[1] - bar.error[0] for panel in panels for bar in panel.bars if bar.error]
    small = ", which here is too small to see" if max(widths, default=0) < _VISIBLE else ""
    unknown = [f"`{name}`" for name in shown if name not in (*sampled, *calculated)]
    return [
        *[f"Error bars show {' or '.join(kinds)}{small}; they are not credible intervals."] * bool(kinds),
        *[f"No error is recorded for {listed(unknown, 'or')}, so none is drawn."] * bool(unknown),
    ]
