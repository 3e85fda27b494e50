"""Two drugs as a grid. With more, there is a grid for each amount of the others."""

from collections.abc import Iterator, Sequence
from itertools import product

from doserule.core.numbers import show
from doserule.render import chart_parts
from doserule.render.chart_parts import SMALL, TITLE_HEIGHT, KeyEntry
from doserule.render.document import Chart
from doserule.render.dose_facts import DoseFacts, band_range, rate
from doserule.render.shapes import (
    BLUE,
    INK,
    MUTED,
    PAGE_WIDTH,
    RED,
    RULED,
    WHITE,
    Box,
    Label,
    Line,
    Shape,
    shortened,
    text_width,
)
from doserule.trial.doses import Drug

_LEFT = 34
_CELL_WIDTHS = (46, 84)
_CELL_HEIGHTS = (26, 42)
_PLOT_HEIGHT = 124
_NARROWEST_CELL = 20
_MOST_GRIDS = 8
_FILLS = {"underdose": "e3ebf4", "target": "cfe8d5", "overdose": "f6d3c8"}


def least_width(facts: DoseFacts) -> float:
    drugs = facts.doses.drugs
    return _LEFT + _CELL_WIDTHS[0] * len(drugs[0].amounts) if len(drugs) == 2 else PAGE_WIDTH


def combination_charts(facts: DoseFacts, width: float = PAGE_WIDTH) -> list[Chart]:
    """None where the grids would be too many, or too fine, to read."""
    first, _, *others = facts.doses.drugs
    layers = list(product(*(drug.amounts for drug in others)))
    if len(layers) > _MOST_GRIDS or (width - _LEFT) / len(first.amounts) < _NARROWEST_CELL:
        return []
    charts = []
    for layer, amounts in enumerate(layers):
        fixed = [
            f"{drug.name} {show(amount)} {drug.unit or ''}".strip()
            for drug, amount in zip(others, amounts, strict=True)
        ]
        title = "DLT rate by combination" if facts.curve else "DLTs by combination"
        charts.append(_grid(facts, width, ", ".join([title, *fixed]), layer, len(layers)))
    return charts


def _grid(facts: DoseFacts, width: float, title: str, layer: int, layers: int) -> Chart:
    across, up = facts.doses.drugs[:2]
    cell_width = min((width - _LEFT - 1) / len(across.amounts), _CELL_WIDTHS[1])
    cell_height = min(max(_PLOT_HEIGHT / len(up.amounts), _CELL_HEIGHTS[0]), _CELL_HEIGHTS[1])
    top = TITLE_HEIGHT + 8
    foot = top + cell_height * len(up.amounts)
    shapes: list[Shape] = [chart_parts.title(shortened(title, width, 11)), _axis_name(up, 0, top - 6, width)]
    frames = []
    for column, row in product(range(len(across.amounts)), range(len(up.amounts))):
        dose = (column * len(up.amounts) + row) * layers + layer
        box = Box(_LEFT + column * cell_width, foot - (row + 1) * cell_height, cell_width, cell_height)
        shapes += _cell(facts, dose, box)
        if dose in facts.chosen:
            frames.append(box._replace(outline=BLUE, thickness=2))
    for row, amount in enumerate(up.amounts):
        shapes.append(Label(_LEFT - 4, foot - (row + 0.5) * cell_height, show(amount, 5), "end", SMALL))
    for column, amount in enumerate(across.amounts):
        shapes.append(Label(_LEFT + (column + 0.5) * cell_width, foot + 7, show(amount, 5), "middle", SMALL))
    middle = _LEFT + cell_width * len(across.amounts) / 2
    shapes.append(_axis_name(across, middle, foot + 17, 2 * middle)._replace(anchor="middle"))
    key, bottom = chart_parts.key(list(_key_entries(facts)), foot + 23, width)
    description = "A grid of the combinations. The table by dose gives the figures."
    return Chart(width, bottom, [*shapes, *frames, *key], description)


def _axis_name(drug: Drug, x: float, y: float, room: float) -> Label:
    name = f"{drug.name} ({drug.unit})" if drug.unit else drug.name
    return Label(x, y, shortened(name, room, SMALL), size=SMALL, colour=MUTED)


def _cell(facts: DoseFacts, dose: int, box: Box) -> Iterator[Shape]:
    observed, is_out = facts.observed.get(dose), dose in facts.ruled_out
    counts = str(observed) if observed and observed.n else ""
    if facts.curve:
        point = facts.curve.points[dose]
        band = next((band.name for band in facts.curve.bands if _holds(band.limits, point.mean)), "")
        # Green would invite the reader to a combination that the rule does not admit.
        fill = WHITE if is_out and band != "overdose" else _FILLS.get(band, WHITE)
        yield box._replace(fill=fill, outline=RULED, thickness=0.5)
        main, second = rate(point.mean), counts
    else:
        yield box._replace(fill=WHITE, outline=RULED)
        main, second = counts, ""
    x, y = box.x + box.width / 2, box.y + box.height / 2
    size = 9.5 if text_width(main, 9.5) < box.width - 4 else 6.5
    if main:
        yield Label(x, y - 4.5 if second else y, main, "middle", size, MUTED if is_out else INK, not is_out)
    if second:
        yield Label(x, y + 6, second, "middle", SMALL)
    if is_out:
        yield from _cross(box.x + box.width - 6, box.y + 6)


def _holds(limits: Sequence[tuple[float, float]], value: float) -> bool:
    return any(low <= value < high or value == high == 1 for low, high in limits)


def _cross(x: float, y: float) -> list[Shape]:
    return [Line([(x - 2, y - 2 * way), (x + 2, y + 2 * way)], RED, 1) for way in (1, -1)]


def _key_entries(facts: DoseFacts) -> Iterator[KeyEntry]:
    def swatch(fill: str | None, outline: str, thickness: float, meaning: str) -> KeyEntry:
        return lambda x, y: [Box(x - 4.5, y - 3.5, 9, 7, fill, outline, thickness)], meaning

    if facts.curve:
        for number, band in enumerate(facts.curve.bands):
            yield swatch(
                _FILLS.get(band.name), MUTED, 0.3, band_range(band) if number else f"mean {band_range(band)}"
            )
    if any(one.n for one in facts.observed.values()):
        yield lambda x, y: [Label(x, y, "1/3", "middle", 6.5)], "DLTs/patients"
    if facts.ruled_out:
        yield _cross, "not admissible"
    if facts.chosen:
        yield swatch(None, BLUE, 1.5, facts.chosen_as)
