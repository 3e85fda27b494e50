"""Operating characteristics, on a screen or as a protocol's appendix."""

from collections.abc import Iterator, Sequence

from doserule.core.alert_codes import ALERTS
from doserule.core.numbers import show
from doserule.core.words import counted, listed
from doserule.records.characteristics import HEADLINES, Characteristics, SideBySide
from doserule.render import document as doc
from doserule.render import study_view
from doserule.render.scenario_view import scenario_blocks
from doserule.render.simulation_charts import FIGURE_NAMES, headline_text, summary_chart
from doserule.render.study_view import percent
from doserule.render.terminal_writer import terminal_text

Designs = Sequence[Characteristics]
_WORTH_A_NOTE = 0.01


def designs_of(found: Characteristics | SideBySide) -> Designs:
    return found.designs if isinstance(found, SideBySide) else [found]


def screen(found: Characteristics | SideBySide) -> str:
    designs = designs_of(found)
    return terminal_text([*study_view.protocol_line(designs[0]), *_summary(designs), *_scenarios(designs)])


def characteristics_document(found: Characteristics | SideBySide) -> doc.Document:
    designs = designs_of(found)
    first = designs[0]
    blocks = [
        doc.Section("Summary", [*_summary(designs), *study_view.findings_blocks(designs)]),
        doc.Section("Method", [doc.Paragraph(text) for text in _method(designs)]),
        *_scenarios(designs),
        *map(study_view.design_section, designs),
        study_view.provenance(designs, first.scenario_file, _options(first)),
    ]
    return study_view.study_document("Operating characteristics", designs, blocks)


def _summary(designs: Designs) -> list[doc.Block]:
    blocks: list[doc.Block] = [doc.Paragraph(_opening(designs))]
    if designs[0].random_scenarios:
        blocks.append(_spreads(designs))
    elif len(designs) == 1:
        blocks += [_selections(designs[0]), _headlines(designs)]
    else:
        blocks.append(_headlines(designs))
    blocks += [summary_chart(designs), *(doc.Paragraph(note, quiet=True) for note in _notes(designs))]
    warnings = []
    for design in designs:
        lead = f"{design.rule.name}: " if len(designs) > 1 else ""
        for text in (*study_view.undecided_notes(design.undecided_examples), *_alerts(design)):
            warnings.append(
                doc.prose(lead + text, [design.rule.name, *(one.name for one in design.scenarios)])
            )
    if warnings:
        blocks.append(doc.Section("Alerts and undecided trials", [doc.Bullets(warnings)]))
    return blocks


def _scenarios(designs: Designs) -> list[doc.Block]:
    if designs[0].random_scenarios:
        return []
    return [
        doc.Section(f"Scenario: {scenario.name}", scenario_blocks(designs, index), keep=True)
        for index, scenario in enumerate(designs[0].scenarios)
    ]


def _opening(designs: Designs) -> str:
    first = designs[0]
    subject = f"operating characteristics of {listed([design.rule.name for design in designs])}"
    if first.random_scenarios:
        subject += f" in {counted(first.random_scenarios.count, 'random scenario')}"
    if first.trials is None:
        states = counted(sum(design.states for design in designs), "state")
        return f"Exact {subject}, over all {states} that a trial can reach."
    sentence = f"Simulated {subject}: {counted(first.trials, 'trial')} in each scenario, seed {first.seed}."
    if len(designs) > 1:
        sentence += " Every design treats the same simulated patients."
    if first.trials > 1 and not first.random_scenarios:
        sentence += " Each scenario's tables have standard errors in brackets."
    return sentence


def _notes(designs: Designs) -> Iterator[str]:
    first = designs[0]
    bands = listed([f"{band.name} {band.interval}" for band in first.bands])
    yield f"A dose's band is that of its true DLT probability: {bands}."
    yield f"{_what_is_correct(first)} An early stop ends the trial with no dose before it is full."
    if any(scenario.several for design in designs for scenario in design.scenarios):
        yield (
            "A result of several doses counts at each of them, so the shares add up to more than 100%. "
            "It is correct only if none of them is an overdose."
        )
    yield from filter(None, map(_full_with_no_dose, designs))
    errors = [one.standard_errors for design in designs for one in design.scenarios if one.standard_errors]
    if errors and not first.random_scenarios:
        largest = max(max(one.correct, one.overdose_selected, one.early_stop) for one in errors)
        yield (
            "Correct selection, overdose selection and early stops have standard errors of at most "
            f"{100 * largest:.2f} percentage points."
        )
    yield from study_view.model_notes(designs)
    for design in designs:
        if design.window:
            yield (
                f"{design.rule.name} has a time-to-event model, but here every outcome is known before the "
                "next decision. These figures do not show the effect of deciding earlier."
            )
    if first.data_file:
        yield from _from_data(designs, first.data_file.name)


def _full_with_no_dose(design: Characteristics) -> str | None:
    """No headline shows these trials, which may mean that `max_patients` is too low for the doses."""
    worst = max(design.scenarios, key=lambda one: one.none - one.early_stop)
    if (share := worst.none - worst.early_stop) < _WORTH_A_NOTE:
        return None
    return (
        f"With {design.rule.name}, up to {percent(share)} of trials, in the scenario {worst.name}, "
        f"reach its {counted(design.max_patients, 'patient')} and give no dose."
    )


def _what_is_correct(design: Characteristics) -> str:
    names = [band.name for band in design.bands]
    nearest = "the most toxic dose that is no overdose"
    if "overdose" not in names:
        nearest += f" {design.overdose.interval}"
    correct = f"any dose in the target band; if there is none, {nearest}" if "target" in names else nearest
    return f"The correct selection is {correct}. If every dose is an overdose, it is no dose."


def _from_data(designs: Designs, file: str) -> Iterator[str]:
    first = designs[0]
    if first.enrolled:
        yield f"Every trial starts with the {counted(first.enrolled, 'patient')} in {file}, counted here too."
    if first.pending:
        how = "by the scenario"
        if any(design.window for design in designs):
            how += ", in what is left of the DLT window, within which a DLT is as likely at any time"
        yield f"The outcome of each pending patient ({first.pending} in all) is drawn {how}."
    for design in designs:
        if design.borrowed:
            patients = counted(design.borrowed, "patient")
            yield f"{design.rule.name} borrows {patients} from {file}. These figures do not count them."


def _alerts(design: Characteristics) -> Iterator[str]:
    for index, alert in enumerate(design.scenarios[0].alerts):
        worst = max(design.scenarios, key=lambda scenario: scenario.alerts[index].share)
        kind = "waived alert" if alert.waived else "alert"
        yield (
            f"Up to {percent(worst.alerts[index].share)} of trials, in the scenario {worst.name}, "
            f"raise the {kind} `{alert.code}`: {ALERTS[alert.code]}."
        )


def _selections(design: Characteristics) -> doc.Sheet:
    """Accounts for every trial."""
    has_gaps = not all(bands for scenario in design.scenarios for bands in scenario.true_bands)
    # Shares by dose add up to a share of trials only while each result is one dose.
    has_gaps &= not any(scenario.several for scenario in design.scenarios)
    headings, rows = [f"selects\n{band.name}" for band in design.bands], []
    if has_gaps:
        headings.append("selects\nanother")
    for one in design.scenarios:
        shares = [band.selected for band in one.bands]
        if has_gaps:
            shares.append(
                sum(share for share, bands in zip(one.selected, one.true_bands, strict=True) if not bands)
            )
        rows.append([one.name, *map(percent, (*shares, one.none, one.undecided)), f"{one.sample_size:.1f}"])
    return doc.Sheet(["scenario", *headings, "no\ndose", "undecided", "mean\nsize"], rows)


def _headlines(designs: Designs) -> doc.Sheet:
    rows, figures = [], list(HEADLINES)
    if len(designs) > 1 and any(design.undecided_examples for design in designs):
        figures.append("undecided")
    for scenarios in zip(*(design.scenarios for design in designs), strict=True):
        cells = [[headline_text(name, getattr(one, name)) for name in figures] for one in scenarios]
        if len(designs) == 1:
            rows.append([scenarios[0].name, *cells[0]])
        else:
            rows.append([doc.Strong(scenarios[0].name), *[""] * len(figures)])
            rows += [[f"  {design.rule.name}", *own] for design, own in zip(designs, cells, strict=True)]
    return doc.Sheet(["scenario", *(FIGURE_NAMES[name] for name in figures)], rows)


def _spreads(designs: Designs) -> doc.Sheet:
    rows = []
    for spreads in zip(
        *(one.random_scenarios.spreads for one in designs if one.random_scenarios), strict=True
    ):
        name = spreads[0].figure
        cells = [
            [headline_text(name, value) for value in (one.mean, one.low, one.median, one.high)]
            for one in spreads
        ]
        title = FIGURE_NAMES[name].replace("\n", " ")
        if name == "undecided" and not any(one.mean for one in spreads):
            continue
        if len(designs) == 1:
            rows.append([title, *cells[0]])
        else:
            rows.append([doc.Strong(title), "", "", "", ""])
            rows += [[f"  {design.rule.name}", *own] for design, own in zip(designs, cells, strict=True)]
    return doc.Sheet(["over the scenarios", "mean", "10th\npercentile", "median", "90th\npercentile"], rows)


def _method(designs: Designs) -> Iterator[str]:
    first = designs[0]
    yield (
        "A scenario fixes each dose's true probability of a DLT, and of any other outcome that a rule reads. "
        "Patients and outcomes are independent, and every outcome is known before the next decision. "
        "The decisions are those of the rule files printed below. Shares are of trials. "
        "Patients, DLTs and size are means per trial."
    )
    if len(designs) > 1:
        yield (
            "The designs have the same doses. A rule that was given the first one's doses and starting dose "
            "is printed as it was run, so its digest is not that of its own file."
        )
    if first.random_scenarios:
        yield (
            "The scenarios are rising curves, drawn by the pseudo-uniform method of Clertant and O'Quigley "
            f"(2017) around a target of {show(first.random_scenarios.target, 3)}."
        )
    if first.trials is None:
        yield "Every possible trial is weighed by its probability, so no trial is sampled."
    else:
        yield (
            "The trials are sampled, so each figure has a standard error; that of a share is in percentage "
            "points. A simulated patient who has a DLT at one dose would have it at any more toxic dose."
        )


def _options(design: Characteristics) -> str:
    options = f"--trials {design.trials} --seed {design.seed}" if design.trials else "--exact"
    random = design.random_scenarios
    if random:
        seed = "" if design.trials else f" --seed {random.seed}"
        return f"--random-scenarios {random.count} {options}{seed}"
    return options
