"""The dose-toxicity curve, with its 95% band, the target band and the observed rates."""

import math
from collections.abc import Iterator

from doserule.records.curve import Curve
from doserule.render import chart_parts
from doserule.render.chart_parts import SMALL, TITLE_HEIGHT, KeyEntry
from doserule.render.document import Chart
from doserule.render.dose_facts import DoseFacts, band_range
from doserule.render.shapes import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    PAGE_WIDTH,
    RULED,
    WHITE,
    Area,
    Box,
    Dot,
    Label,
    Line,
    Scale,
    Shape,
    shortened,
    text_width,
)

_LEFT = 26
_PLOT_HEIGHT, _WIDE_PLOT_HEIGHT = 140, 110
"""A chart as wide as the page may have to share its height with the cohorts."""
_WIDEST_LABEL, _WIDEST_TAG = 60, 74
_TARGET = "cfe8d5"
_BAND, _BAND_OPACITY = "5b8fc4", 0.28


def curve_chart(facts: DoseFacts, curve: Curve, width: float = PAGE_WIDTH) -> Chart:
    """Doses stand at even steps, whatever their amounts."""
    count = len(curve.points)
    foot = TITLE_HEIGHT + (_PLOT_HEIGHT if width < PAGE_WIDTH else _WIDE_PLOT_HEIGHT)
    x, y = Scale(-0.5, count - 0.5, _LEFT, width), Scale(0, 1, foot, TITLE_HEIGHT)
    target = next(band for band in curve.bands if band.name == "target")
    shapes: list[Shape] = [chart_parts.title("DLT rate by dose")]
    shapes += [Box(_LEFT, y(high), width - _LEFT, y(low) - y(high), _TARGET) for low, high in target.limits]
    for mark in (0, 0.25, 0.5, 0.75, 1):
        shapes.append(Line([(_LEFT, y(mark)), (width, y(mark))], RULED if mark else MUTED, 0.5))
        shapes.append(Label(_LEFT - 4, y(mark), f"{mark:.0%}", "end", SMALL, MUTED))
    shapes += _estimates(facts, curve, x, y)
    shapes += _chosen(facts, x, y)
    seen = {dose: one for dose, one in facts.observed.items() if one.n}
    shapes += [_observed(x(dose), y(one.dlt / one.n), one.n) for dose, one in seen.items()]
    shapes += _dose_labels(facts, x, foot + 8)

    entries: list[KeyEntry] = [
        (_estimate_sample, "mean, 95% interval"),
        (lambda x, y: [Box(x - 5, y - 3.5, 10, 7, _TARGET, GREEN, 0.3)], f"target {band_range(target)}"),
    ]
    if seen:
        entries.append((lambda x, y: [_observed(x, y, 3)], "observed"))
    key, bottom = chart_parts.key(entries, foot + 15, width)
    description = "The estimated and the observed DLT rate at each dose. The table by dose gives the figures."
    return Chart(width, bottom, [*shapes, *key], description)


def _estimates(facts: DoseFacts, curve: Curve, x: Scale, y: Scale) -> Iterator[Shape]:
    points = list(enumerate(curve.points))
    if len(points) == 1 or facts.doses.order in ("unordered", "partial"):
        for dose, point in points:
            yield Box(x(dose) - 4, y(point.high), 8, y(point.low) - y(point.high), "c3d6ea")
            yield Line([(x(dose) - 6, y(point.mean)), (x(dose) + 6, y(point.mean))], BLUE, 1.5)
        return
    upper = [(x(dose), y(point.high)) for dose, point in points]
    lower = [(x(dose), y(point.low)) for dose, point in reversed(points)]
    yield Area([*upper, *lower], _BAND, _BAND_OPACITY)
    yield Line([(x(dose), y(point.mean)) for dose, point in points], BLUE, 1.5)


def _chosen(facts: DoseFacts, x: Scale, y: Scale) -> Iterator[Shape]:
    yield from (Line([(x(dose), y(0)), (x(dose), y(1))], BLUE, dashed=True) for dose in facts.chosen)
    if not facts.chosen:
        return
    text = shortened(facts.chosen_as, _WIDEST_TAG, SMALL)
    # A rising curve leaves room at the top left.
    left = x(min(facts.chosen)) - 3
    if left - text_width(text, SMALL) > x.start:
        yield Label(left, y(1) + 7, text, "end", SMALL, BLUE)
    else:
        yield Label(left + 6, y(1) + 7, text, "start", SMALL, BLUE)


def _estimate_sample(x: float, y: float) -> list[Shape]:
    return [Box(x - 5, y - 3.5, 10, 7, "d1e0ee"), Line([(x - 5, y), (x + 5, y)], BLUE, 1.5)]


def _observed(x: float, y: float, patients: int) -> Dot:
    """Its area grows with the number of patients."""
    return Dot(x, y, min(1.5 * math.sqrt(patients) + 0.4, 6), INK, WHITE, 0.5)


def _dose_labels(facts: DoseFacts, x: Scale, y: float) -> Iterator[Label]:
    """Where all have no room: the chosen doses, and others at even steps from them."""
    doses = facts.doses
    if doses.unit:
        yield Label(_LEFT - 4, y, shortened(doses.unit, _LEFT - 4, SMALL), "end", SMALL, MUTED)
    step = (x.end - x.start) / len(doses.labels)
    texts = [shortened(label, max(_WIDEST_LABEL, step - 4), SMALL) for label in doses.labels]
    every = math.ceil((max(text_width(text, SMALL) for text in texts) + 1.5) / step)
    taken: list[tuple[float, float]] = []
    for dose in (*facts.chosen, *range(min(facts.chosen, default=0) % every, len(texts), every)):
        text = texts[dose]
        half = text_width(text, SMALL) / 2
        middle = min(max(x(dose), x.start + half - 2), x.end - half)
        if all(middle - half > end + 1 or middle + half < start - 1 for start, end in taken):
            taken.append((middle - half, middle + half))
            is_chosen = dose in facts.chosen
            yield Label(middle, y, text, "middle", SMALL, BLUE if is_chosen else INK, is_chosen)
