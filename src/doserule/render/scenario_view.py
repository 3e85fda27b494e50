"""One scenario's figures: dose by dose, and how its trials ended."""

from collections.abc import Callable, Sequence

from doserule.core.numbers import show
from doserule.core.words import counted
from doserule.records.characteristics import Characteristics, Figures, Scenario
from doserule.render import document as doc
from doserule.render.simulation_charts import dose_chart
from doserule.render.study_view import percent, stop_wording

Pick = Callable[[Figures], list[float]]


def scenario_blocks(designs: Sequence[Characteristics], index: int) -> list[doc.Block]:
    if len(designs) > 1:
        return _side_by_side(designs, index)
    design, scenario = designs[0], designs[0].scenarios[index]
    return [
        dose_chart(design, scenario),
        _by_dose(design, scenario),
        _by_band(design, scenario),
        doc.Paragraph(_sample_size(scenario)),
        *_endings(design, scenario),
    ]


def _side_by_side(designs: Sequence[Characteristics], index: int) -> list[doc.Block]:
    first, scenarios = designs[0], [design.scenarios[index] for design in designs]
    names = [design.rule.name.removesuffix(".rule") for design in designs]
    selected = [_shares(one, lambda of: [*of.selected, of.none, of.undecided]) for one in scenarios]
    treated = [_means(one, lambda of: [*of.patients, of.sample_size]) for one in scenarios]
    # The second table may fall on a later page than the scenario's heading.
    truth = scenarios[0]
    return [
        _dose_sheet(first, truth, ["no dose", "undecided"], selected, names, "Trials that select each dose"),
        _dose_sheet(first, truth, ["all"], treated, names, f"Mean patients at each dose ({truth.name})"),
    ]


def _dose_sheet(
    design: Characteristics,
    scenario: Scenario,
    last_rows: Sequence[str],
    columns: Sequence[Sequence[str]],
    headings: Sequence[str],
    caption: str = "",
) -> doc.Sheet:
    """`columns` have a cell for each dose, and then for each of `last_rows`."""
    names = [
        [name, show(tox, 4), ", ".join(bands)]
        for name, tox, bands in zip(design.dose_names, scenario.tox, scenario.true_bands, strict=True)
    ]
    names += [[name, "", ""] for name in last_rows]
    rows = [[*name, *cells] for name, *cells in zip(names, *columns, strict=True)]
    return doc.Sheet(["dose", "true\nP(DLT)", "band", *headings], rows, caption)


def _by_dose(design: Characteristics, scenario: Scenario) -> doc.Sheet:
    def counts(by_dose: Pick, total: Pick) -> list[str]:
        return [*_means(scenario, by_dose), "", "", *_means(scenario, total)]

    headings = ["selected", "patients", "DLTs"]
    columns = [
        [*_shares(scenario, lambda of: [*of.selected, of.none, of.undecided]), ""],
        counts(lambda of: of.patients, lambda of: [of.sample_size]),
        counts(lambda of: of.dlts_by_dose, lambda of: [of.dlts]),
    ]
    for name, truth in scenario.true_outcomes.items():
        means = scenario.outcomes[name]
        headings += [f"true\nP({name})", name]
        columns.append([*(show(value, 4) for value in truth), "", "", ""])
        columns.append([*(f"{mean:.2f}" for mean in means), "", "", f"{sum(means):.2f}"])
    return _dose_sheet(design, scenario, ["no dose", "undecided", "all"], columns, headings)


def _by_band(design: Characteristics, scenario: Scenario) -> doc.Sheet:
    rows = zip(
        (f"{band.name} {band.interval}" for band in design.bands),
        _shares(scenario, lambda of: [band.selected for band in of.bands]),
        _shares(scenario, lambda of: [band.patients for band in of.bands]),
        strict=True,
    )
    return doc.Sheet(["true band", "selected", "patients"], list(rows))


def _endings(design: Characteristics, scenario: Scenario) -> list[doc.Sheet]:
    """Why trials stopped, their other results, and their alerts. What never happened is left out."""

    def sheet(title: str, names: Sequence[str], pick: Pick) -> doc.Sheet:
        rows = zip(names, _shares(scenario, pick), pick(scenario), strict=True)
        return doc.Sheet([title, "trials"], [[name, cell] for name, cell, share in rows if share])

    stops = [stop_wording(one.reason, one.label, design.max_patients) for one in scenario.stops]
    results = [f"no dose ({one.label})" if one.label else "no dose" for one in scenario.none_labels]
    alerts = [f"{one.code} (waived)" if one.waived else one.code for one in scenario.alerts]
    sheets = (
        sheet("why trials stopped", stops, lambda of: [one.share for one in of.stops]),
        sheet(
            "results other than one dose",
            [*results, "several doses", "undecided"],
            lambda of: [*(one.share for one in of.none_labels), of.several, of.undecided],
        ),
        sheet("alerts", alerts, lambda of: [one.share for one in of.alerts]),
    )
    return [one for one in sheets if one.rows]


def _sample_size(scenario: Scenario) -> str:
    sizes = [one.patients for one in scenario.sample_sizes]
    if len(sizes) == 1:
        return f"Every trial has {counted(sizes[0], 'patient')}."
    return (
        f"A trial has from {min(sizes)} to {max(sizes)} patients, and {scenario.sample_size:.1f} on average."
    )


def _shares(scenario: Scenario, pick: Pick) -> list[str]:
    return _with_errors(scenario, pick, percent, lambda error: f"{100 * error:.2f}")


def _means(scenario: Scenario, pick: Pick) -> list[str]:
    return _with_errors(scenario, pick, "{:.2f}".format, "{:.2f}".format)


def _with_errors(
    scenario: Scenario, pick: Pick, as_figure: Callable[[float], str], as_error: Callable[[float], str]
) -> list[str]:
    cells = list(map(as_figure, pick(scenario)))
    if scenario.standard_errors is None:
        return cells
    errors = pick(scenario.standard_errors)
    return [f"{cell} ({as_error(error)})" for cell, error in zip(cells, errors, strict=True)]
