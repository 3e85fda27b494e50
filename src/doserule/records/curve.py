"""The posterior dose-toxicity curve."""

from doserule.records.base import Record


class Band(Record):
    """A range of the DLT probability, such as the rule's `target`."""

    name: str
    interval: str
    limits: list[tuple[float, float]]


class CurvePoint(Record):
    dose: str
    mean: float
    low: float
    """With `high`, the central 95% interval."""
    high: float
    underdose: float
    target: float
    overdose: float


class Curve(Record):
    bands: list[Band]
    points: list[CurvePoint]
