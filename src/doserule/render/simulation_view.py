"""Operating characteristics as tables and sentences, for the terminal and the appendix alike."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from doserule.core.numbers import show
from doserule.core.words import counted, listed
from doserule.records.characteristics import Characteristics, Figures, Scenario, StopReason, UndecidedExample
from doserule.render.plain_text import paragraph, table


class Sheet(NamedTuple):
    """A table whose first column names its rows."""

    headings: list[str]
    rows: list[list[str]]


def screen(found: Characteristics) -> str:
    blocks = [paragraph(found.rule.protocol)] if found.rule.protocol else []
    blocks += [paragraph(method(found)), _plain(overview(found))]
    blocks += map(paragraph, [*notes(found), *undecided_notes(found.undecided_examples)])
    for scenario in found.scenarios:
        blocks += [paragraph(f"Scenario: {scenario.name}"), _plain(by_dose(found, scenario))]
        blocks += [_plain(by_band(found, scenario))] if found.bands else []
        lines = [paragraph(sample_size(scenario))]
        for sheet in endings(found, scenario):
            lines.append(f"{sheet.headings[0]}:")
            width = max(len(share) for _, share in sheet.rows)
            lines += [
                paragraph(what, f"  {share:>{width}}  ", " " * (width + 4)) for what, share in sheet.rows
            ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def method(found: Characteristics) -> str:
    subject = f"operating characteristics of {found.rule.name}"
    if found.trials is None:
        return f"Exact {subject}, over all {counted(found.states, 'state')} that a trial can reach."
    errors = " Each scenario's tables have standard errors in brackets." if found.trials > 1 else ""
    return (
        f"Simulated {subject}: {counted(found.trials, 'trial')} in each scenario, seed {found.seed}.{errors}"
    )


def notes(found: Characteristics) -> Iterator[str]:
    if found.bands:
        bands = listed([f"{band.name} {band.interval}" for band in found.bands])
        yield f"A dose's band is that of its true DLT probability: {bands}."
    if any(scenario.several for scenario in found.scenarios):
        yield "A result of several doses counts at each of them, so the shares add up to more than 100%."


def undecided_notes(examples: Sequence[UndecidedExample]) -> list[str]:
    return [f"Some trials end undecided. With {one.data}, {one.cause}." for one in examples]


def overview(found: Characteristics) -> Sheet:
    has_gaps = bool(found.bands) and not all(bands for one in found.scenarios for bands in one.true_bands)

    def row(one: Scenario) -> list[str]:
        shares = [band.selected for band in one.bands] or [max(0.0, 1 - one.none - one.undecided)]
        outside = (share for share, bands in zip(one.selected, one.true_bands, strict=True) if not bands)
        shares += [sum(outside)] * has_gaps
        cells = map(percent, (*shares, one.none, one.undecided))
        return [one.name, *cells, f"{one.sample_size:.1f}"]

    picks = [f"selects\n{band.name}" for band in found.bands] or ["selects\na dose"]
    picks += ["selects\nanother"] * has_gaps
    return Sheet(["scenario", *picks, "no\ndose", "undecided", "mean\nsize"], list(map(row, found.scenarios)))


def by_dose(found: Characteristics, scenario: Scenario) -> Sheet:
    rows = [
        [found.dose_list.named(index), show(tox, 4), ", ".join(scenario.true_bands[index]), *cells]
        for index, (tox, *cells) in enumerate(
            zip(
                scenario.tox,
                _shares(scenario, lambda of: of.selected),
                _means(scenario, lambda of: of.patients),
                _means(scenario, lambda of: of.dlts_by_dose),
                strict=True,
            )
        )
    ]
    others = _shares(scenario, lambda of: [of.none, of.undecided])
    rows += [
        [name, "", "", share, "", ""] for name, share in zip(("no dose", "undecided"), others, strict=True)
    ]
    rows.append(["all", "", "", "", *_means(scenario, lambda of: [of.sample_size, of.dlts])])
    headings = ["dose", "true P(DLT)", "band", "selected", "patients", "DLTs"]
    for row in () if found.bands else (headings, *rows):
        del row[2]
    return Sheet(headings, rows)


def by_band(found: Characteristics, scenario: Scenario) -> Sheet:
    rows = zip(
        (f"{band.name} {band.interval}" for band in found.bands),
        _shares(scenario, lambda of: [band.selected for band in of.bands]),
        _shares(scenario, lambda of: [band.patients for band in of.bands]),
        strict=True,
    )
    return Sheet(["true band", "selected", "patients"], list(map(list, rows)))


def endings(found: Characteristics, scenario: Scenario) -> list[Sheet]:
    """Why trials stopped, and why they had no dose or several. What never happened is left out."""

    def sheet(title: str, names: Sequence[str], pick: Callable[[Figures], list[float]]) -> Sheet:
        rows = zip(names, _shares(scenario, pick), pick(scenario), strict=True)
        return Sheet([title, "trials"], [[name, cell] for name, cell, share in rows if share])

    stops = [stop_wording(one.reason, one.label, found.max_patients) for one in scenario.stops]
    results = [f"no dose ({one.label})" if one.label else "no dose" for one in scenario.none_labels]
    sheets = (
        sheet("Why trials stopped", stops, lambda of: [one.share for one in of.stops]),
        sheet(
            "Results other than one dose",
            [*results, "several doses", "undecided"],
            lambda of: [*(one.share for one in of.none_labels), of.several, of.undecided],
        ),
    )
    return [one for one in sheets if one.rows]


def stop_wording(reason: StopReason, label: str | None, max_patients: int) -> str:
    return {
        "none": label or "no next dose",
        "max_patients": f"the maximum of {counted(max_patients, 'patient')} was reached",
        "undecided": "the next dose was undecided",
        "unknown_size": "the next cohort's size was unknown",
        "several_doses": "the rule gave several next doses",
    }[reason]


def sample_size(scenario: Scenario) -> str:
    sizes = [one.patients for one in scenario.sample_sizes]
    if len(sizes) == 1:
        return f"Every trial has {counted(sizes[0], 'patient')}."
    return (
        f"A trial has from {min(sizes)} to {max(sizes)} patients, and {scenario.sample_size:.1f} on average."
    )


def percent(share: float) -> str:
    """What is rare never reads as impossible, nor what is nearly sure as certain."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:.1%}"


def _shares(scenario: Scenario, pick: Callable[[Figures], list[float]]) -> list[str]:
    return _with_errors(scenario, pick, percent, lambda error: f"{100 * error:.2f}")


def _means(scenario: Scenario, pick: Callable[[Figures], list[float]]) -> list[str]:
    return _with_errors(scenario, pick, "{:.2f}".format, "{:.2f}".format)


def _with_errors(
    scenario: Scenario,
    pick: Callable[[Figures], list[float]],
    as_figure: Callable[[float], str],
    as_error: Callable[[float], str],
) -> list[str]:
    cells = list(map(as_figure, pick(scenario)))
    if scenario.standard_errors is None:
        return cells
    errors = pick(scenario.standard_errors)
    return [f"{cell} ({as_error(error)})" for cell, error in zip(cells, errors, strict=True)]


def _plain(sheet: Sheet) -> str:
    return table(sheet.headings, list(zip(*sheet.rows, strict=True)))
