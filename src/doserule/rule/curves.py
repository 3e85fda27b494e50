"""A posterior curve and its bands, as records hold them."""

from collections.abc import Mapping

from doserule.core.intervals import Region
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.bands import shown_bands
from doserule.records.curve import Band, Curve, CurvePoint
from doserule.trial.doses import Doses


def band_record(name: str, region: Region) -> Band:
    return Band(name=name, interval=" or ".join(map(str, region)), limits=[part[:2] for part in region])


def curve_record(program: tree.Program, doses: Doses, curve: Mapping[str, Numbers]) -> Curve:
    """`curve` is as `Table.curve`."""
    points = [
        CurvePoint(dose=dose, **{name: float(values[index]) for name, values in curve.items()})
        for index, dose in enumerate(doses.labels)
    ]
    return Curve(bands=[band_record(*band) for band in shown_bands(program).items()], points=points)
