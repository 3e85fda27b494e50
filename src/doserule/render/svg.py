"""A chart as SVG, for the HTML writer."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from doserule.core.errors import printable
from doserule.render.document import Chart
from doserule.render.shapes import PAGE_WIDTH, Area, Box, Dot, Label, Line, Point, Shape

_BASELINE = 0.35
"""How far below the middle of a line of text its baseline lies, as a share of its size."""


def picture(chart: Chart) -> Element:
    svg = _element(
        "svg",
        viewBox=f"0 0 {chart.width:.1f} {chart.height:.1f}",
        role="img",
        aria_label=printable(chart.description),
        style=f"width: {chart.width / PAGE_WIDTH:.1%}; min-width: {0.9 * chart.width:.0f}pt",
    )
    svg.extend(map(_drawn, chart.shapes))
    return svg


def _drawn(shape: Shape) -> Element:
    match shape:
        case Box():
            return _element(
                "rect", x=shape.x, y=shape.y, width=shape.width, height=shape.height, **_paint(shape)
            )
        case Dot():
            return _element("circle", cx=shape.x, cy=shape.y, r=shape.radius, **_paint(shape))
        case Line():
            return _element(
                "polyline",
                points=_points(shape.points),
                fill="none",
                stroke=_colour(shape.colour),
                stroke_width=shape.thickness,
                stroke_linejoin="round",
                stroke_dasharray="3 2" if shape.dashed else None,
            )
        case Area():
            fill = _colour(shape.fill)
            return _element("polygon", points=_points(shape.points), fill=fill, fill_opacity=shape.opacity)
        case Label():
            text = _element(
                "text",
                x=shape.x,
                y=shape.y + _BASELINE * shape.size,
                text_anchor=shape.anchor,
                font_size=shape.size,
                font_weight="bold" if shape.bold else None,
                fill=_colour(shape.colour),
            )
            text.text = printable(shape.text)
            return text


def _paint(shape: Box | Dot) -> dict[str, str | float]:
    return {"fill": _colour(shape.fill), "stroke": _colour(shape.outline), "stroke_width": shape.thickness}


def _colour(digits: str | None) -> str:
    return f"#{digits}" if digits else "none"


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _element(tag: str, **attributes: str | float | None) -> Element:
    element = Element(tag)
    element.tail = "\n"
    for name, value in attributes.items():
        if value is not None:
            element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 2):g}")
    return element
