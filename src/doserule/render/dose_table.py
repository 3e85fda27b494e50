"""The table by dose that clinicians read, and the picture that goes with it."""

from doserule.render import figures
from doserule.render.combination_chart import combination_charts
from doserule.render.curve_chart import curve_chart
from doserule.render.document import Cell, Chart, Sheet
from doserule.render.dose_facts import DoseFacts, Observed, band_range, rate
from doserule.render.shapes import PAGE_WIDTH

_TITLES = {"underdose": "P(under)", "target": "P(target)", "overdose": "P(overdose)"}


def dose_charts(facts: DoseFacts, width: float = PAGE_WIDTH) -> list[Chart]:
    """The curve, or for several drugs the grid."""
    if facts.doses.drugs:
        return combination_charts(facts, width)
    return [curve_chart(facts, facts.curve, width)] if facts.curve else []


def dose_sheet(facts: DoseFacts) -> Sheet:
    doses = range(len(facts.doses.labels))
    observed = [facts.observed.get(dose, Observed(0, 0)) for dose in doses]
    columns: dict[str, list[str]] = {"Dose": list(map(facts.doses.named, doses))}
    if facts.doses.drugs:
        columns = {" +\n".join(drug.name for drug in facts.doses.drugs): columns["Dose"]}
    if any(one.n for one in observed):
        columns["DLTs/\npatients"] = list(map(str, observed))
    if any(one.pending for one in observed):
        columns["Pending"] = [str(one.pending or "") for one in observed]
    columns |= _estimates(facts)
    rows: list[list[str | Cell]] = [list(row) for row in zip(*columns.values(), strict=True)]
    if not (facts.chosen or facts.ruled_out or facts.also):
        return Sheet(list(columns), rows)
    for dose, row in enumerate(rows):
        said = [facts.chosen_as if dose in facts.chosen else facts.ruled_out.get(dose), facts.also.get(dose)]
        is_out = dose in facts.ruled_out and dose not in facts.chosen
        row.append(Cell("; ".join(filter(None, said)), tone="quiet" if is_out else ""))
    return Sheet([*columns, "By the rule"], rows, chosen=facts.chosen, text_columns=[len(columns)])


def _estimates(facts: DoseFacts) -> dict[str, list[str]]:
    if facts.curve is None:
        return {
            title: facts.probabilities[name] for name, title in _TITLES.items() if name in facts.probabilities
        }
    points, bands = facts.curve.points, {band.name: band for band in facts.curve.bands}
    columns = {
        "DLT rate\nmean": [rate(point.mean) for point in points],
        "DLT rate\n95% interval": [f"{rate(point.low)} to {rate(point.high)}" for point in points],
    }
    for name, title in _TITLES.items():
        texts = facts.probabilities.get(name) or [
            figures.probability(getattr(point, name)) for point in points
        ]
        columns[f"{title}\n{band_range(bands[name])}"] = texts
    return columns
