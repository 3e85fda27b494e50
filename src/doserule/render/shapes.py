"""What charts are drawn with. Sizes are in points, from the top left corner; later shapes lie on top."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

PAGE_WIDTH = 504
"""What A4 and Letter both hold between their margins."""

INK, MUTED, RULED, WASH, WHITE = "1b1f24", "555d66", "d3d7dc", "f3f5f7", "ffffff"
BLUE, GREEN, AMBER, RED, PURPLE = "1c4f82", "23693f", "8a5a00", "a8321a", "6a3d9a"
PALE_BLUE, PALE_GREEN, PALE_AMBER, PALE_RED = "dbe7f4", "dcefe0", "fcefcf", "f9e0d9"
SERIES = (BLUE, "d9822b", "3f9b8a", PURPLE, MUTED, RED)
"""For things that are compared side by side."""

Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str | None = None
    outline: str | None = None
    thickness: float = 0.75


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str | None = INK
    outline: str | None = None
    thickness: float = 0.75


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str = INK
    thickness: float = 0.75
    dashed: bool = False


class Area(NamedTuple):
    points: Sequence[Point]
    fill: str
    opacity: float = 1.0


class Label(NamedTuple):
    """One line of text, whose middle is at the height `y`."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 8
    colour: str = INK
    bold: bool = False


Shape = Box | Dot | Line | Area | Label


class Scale(NamedTuple):
    """Where the values from `low` to `high` lie along an axis."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / ((self.high - self.low) or 1)
        return self.start + share * (self.end - self.start)


def round_marks(low: float, high: float, steps: int = 4) -> list[float]:
    """Round values for an axis, about `steps` apart, that take in `low` and a greater `high`."""
    power = 10.0 ** math.floor(math.log10((high - low) / steps))
    step = next(power * times for times in (1, 2, 2.5, 5, 10, 20) if steps * power * times >= high - low)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]


def text_width(text: str, size: float = 8) -> float:
    """About how wide a label is, erring on the wide side."""
    return size * sum(map(_character_width, text))


def shortened(text: str, width: float, size: float = 8) -> str:
    """The text, cut to fit a width."""
    room = width / size
    for index, character in enumerate(text):
        room -= _character_width(character)
        if room < 0:
            return text[: max(index - 2, 1)].rstrip() + "…"
    return text


def _character_width(character: str) -> float:
    """In Arial, as a share of the type's size."""
    if character in " .,:;/'iljtf|I":
        return 0.28
    if character in "r()-":
        return 0.34
    if character in "mwMW%@" or ord(character) > 0x2013:
        return 0.92
    return 0.72 if character.isupper() else 0.57
