"""Operating characteristics as bars."""

from collections.abc import Iterator, Sequence

from doserule.records.characteristics import HEADLINES, Characteristics, Scenario
from doserule.render import shapes
from doserule.render.document import Chart
from doserule.render.shapes import PAGE_WIDTH, Box, Dot, Label, Line, Scale, Shape, shortened, text_width
from doserule.render.study_view import percent

FIGURE_NAMES = {
    "correct": "correct\nselection",
    "overdose_selected": "selects\noverdose",
    "overdose_patients": "patients\noverdosed",
    "early_stop": "early\nstop",
    "dlts": "mean\nDLTs",
    "sample_size": "mean\nsize",
    "undecided": "undecided",
}
_MEANS = ("overdose_patients", "dlts", "sample_size")
_BAND_FILLS = {"underdose": shapes.WHITE, "target": shapes.BLUE, "overdose": shapes.RED}
_TALLEST = 560
"""What a page holds under a heading."""


def headline_text(figure: str, value: float) -> str:
    return f"{value:.1f}" if figure in _MEANS else percent(value)


def summary_chart(designs: Sequence[Characteristics]) -> Chart:
    """A panel for each headline figure, with a bar for each design in each scenario."""
    if designs[0].random_scenarios:
        groups = ["mean of scenarios"]
        spreads = [one.random_scenarios.spreads for one in designs if one.random_scenarios]
        values = [[{spread.figure: spread.mean for spread in own} for own in spreads]]
    else:
        groups = [scenario.name for scenario in designs[0].scenarios]
        values = [[dict(design.scenarios[index]) for design in designs] for index in range(len(groups))]

    legend, top = _legend([design.rule.name for design in designs])
    bar, left, width = 9, 84, (PAGE_WIDTH - 84) / len(HEADLINES)
    step = bar * len(designs) + 7
    shown = max(1, (_TALLEST - top) // step)
    drawn, top, values = list(legend), top + 26, values[:shown]
    foot = top + step * len(values)
    for row, name in enumerate(groups[:shown]):
        drawn.append(Label(0, top + step * row + bar * len(designs) / 2, shortened(name, left - 6)))
    for panel, figure in enumerate(HEADLINES):
        x = left + width * panel
        most = max(own[figure] for group in values for own in group) if figure in _MEANS else 1
        scale = Scale(0, most, 0, width - 29)
        drawn += [
            Label(x, top - 20 + 9 * line, word, bold=True)
            for line, word in enumerate(FIGURE_NAMES[figure].split())
        ]
        drawn.append(Line([(x, top - 3), (x, foot - 4)], shapes.RULED))
        for row, group in enumerate(values):
            for place, own in enumerate(group):
                y, length = top + step * row + bar * place, scale(own[figure])
                drawn.append(Box(x, y + 0.5, length, bar - 1, _colour(place)))
                drawn.append(Label(x + length + 2, y + bar / 2, headline_text(figure, own[figure]), size=6.5))
    caption = f"The first {shown} scenarios." if shown < len(groups) else ""
    return Chart(PAGE_WIDTH, foot, drawn, "The figures of the summary table, as bars.", caption)


def dose_chart(design: Characteristics, scenario: Scenario) -> Chart:
    """A row for each dose. Every scenario has the same scales, so that bars compare from page to page."""
    top, count = 22, len(design.doses)
    step = min(12, (_TALLEST - top) / (count + 2))
    size, foot = min(8, step * 0.7), top + step * (count - 0.5)
    truth, chosen = Scale(0, 1, 125, 225), Scale(0, 1, 245, 345)
    treated = Scale(0, max(max(one.patients) for one in design.scenarios), 380, 475)

    drawn: list[Shape] = []
    for scale, title in ((truth, "True DLT probability"), (chosen, "Selected"), (treated, "Patients, mean")):
        drawn.append(Label(scale.start, 6, title, bold=True))
        drawn.append(Line([(scale.start, top - step / 2), (scale.start, foot)], shapes.RULED))
    drawn += [Label(truth(mark), foot + 7, f"{mark:g}", "middle", 7, shapes.MUTED) for mark in (0, 0.5, 1)]
    for limit in sorted(
        {value for band in design.bands for limits in band.limits for value in limits} - {0, 1}
    ):
        drawn.append(Line([(truth(limit), top - step / 2), (truth(limit), foot)], shapes.MUTED, dashed=True))
    points = [(truth(tox), top + step * dose) for dose, tox in enumerate(scenario.tox)]
    if design.dose_order not in ("unordered", "partial") and count > 1:
        drawn.append(Line(points))

    def bar(scale: Scale, y: float, value: float, text: str, fill: str) -> Iterator[Shape]:
        yield Box(scale.start, y - step / 3, scale(value) - scale.start, step / 1.5, fill, shapes.INK, 0.4)
        yield Label(scale(value) + 3, y, text, size=size)

    for dose, (x, y) in enumerate(points):
        band = ", ".join(scenario.true_bands[dose])
        fill, share, patients = (
            _BAND_FILLS.get(band, shapes.RULED),
            scenario.selected[dose],
            scenario.patients[dose],
        )
        drawn.append(Label(0, y, shortened(design.dose_names[dose], 66, size), size=size))
        drawn += [
            Label(70, y, shortened(band, 52, size), size=size, colour=shapes.MUTED),
            Dot(x, y, size / 4),
        ]
        drawn += [
            *bar(chosen, y, share, percent(share), fill),
            *bar(treated, y, patients, f"{patients:.1f}", fill),
        ]
    y = top + step * count
    drawn += [
        Label(0, y, "no dose", size=size),
        *bar(chosen, y, scenario.none, percent(scenario.none), shapes.RULED),
    ]
    description = (
        "Each dose's true DLT probability, how often it is selected and its patients, as in the table."
    )
    return Chart(
        PAGE_WIDTH, foot + max(16, 1.5 * step), drawn, description, "Dashes mark the limits of the bands."
    )


def _legend(names: Sequence[str]) -> tuple[list[Shape], int]:
    """With its height. The bars of a scenario stand in this order."""
    if len(names) == 1:
        return [], 0
    drawn: list[Shape] = []
    x, y = 0.0, 0
    for place, name in enumerate(shortened(name, 220) for name in names):
        if x + 12 + text_width(name) > PAGE_WIDTH:
            x, y = 0, y + 12
        drawn += [Box(x, y + 1, 8, 8, _colour(place)), Label(x + 12, y + 5, name)]
        x += 24 + text_width(name)
    return drawn, y + 14


def _colour(design: int) -> str:
    return shapes.SERIES[design % len(shapes.SERIES)]
