"""What the report's charts share: a title, a key, and standing side by side."""

from collections.abc import Callable, Sequence

from doserule.render.document import Chart, runs
from doserule.render.shapes import BLUE, MUTED, Area, Label, Line, Shape, text_width

TITLE_HEIGHT = 22
KEY_HEIGHT = 11
SMALL = 7.5

KeyEntry = tuple[Callable[[float, float], Sequence[Shape]], str]
"""How to draw a sample about a point, and what it stands for."""


def title(text: str) -> Label:
    return Label(0, 9, text, size=10.5, colour=BLUE, bold=True)


def key(entries: Sequence[KeyEntry], top: float, width: float) -> tuple[list[Shape], float]:
    """The entries in as many rows as they need, and the height at which those end."""
    shapes: list[Shape] = []
    x, y = 0.0, top + KEY_HEIGHT / 2
    for sample, meaning in entries:
        room = 14 + text_width(meaning, SMALL)
        if x and x + room > width:
            x, y = 0.0, y + KEY_HEIGHT
        shapes += [*sample(x + 5.5, y), Label(x + 14, y, meaning, size=SMALL, colour=MUTED)]
        x += room + 5
    return shapes, y + KEY_HEIGHT / 2


def beside(left: Chart, right: Chart, gap: float) -> Chart:
    start = left.width + gap
    captions = [*runs(left.caption), " ", *runs(right.caption)] if left.caption or right.caption else ""
    return Chart(
        start + right.width,
        max(left.height, right.height),
        [*left.shapes, *(moved(shape, start, 0) for shape in right.shapes)],
        f"{left.description} {right.description}",
        captions,
    )


def moved(shape: Shape, across: float, down: float) -> Shape:
    if isinstance(shape, Line | Area):
        return shape._replace(points=[(x + across, y + down) for x, y in shape.points])
    return shape._replace(x=shape.x + across, y=shape.y + down)
