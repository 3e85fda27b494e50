"""The table of escalate, stay, de-escalate and close."""

from doserule.core.words import counted, listed
from doserule.records.path_results import Action, StepTable
from doserule.render import document as doc
from doserule.render import study_view
from doserule.render.terminal_writer import terminal_text

_CELLS: dict[Action, doc.Cell] = {
    "escalate": doc.Cell("E", tone="good"),
    "stay": doc.Cell("S"),
    "de-escalate": doc.Cell("D", tone="caution"),
    "close": doc.Cell("DC", tone="bad"),
    "stop": doc.Cell("stop", tone="quiet"),
}


def screen(found: StepTable) -> str:
    return terminal_text([*study_view.protocol_line(found), *_blocks(found)])


def step_table_document(found: StepTable) -> doc.Document:
    blocks = [
        *_blocks(found),
        *study_view.findings_blocks([found]),
        study_view.design_section(found),
        study_view.provenance([found]),
    ]
    return study_view.study_document("Decision table", [found], blocks)


def _blocks(found: StepTable) -> list[doc.Block]:
    cells = {(cell.n, cell.dlt): _CELLS[cell.action] for cell in found.cells}
    sizes = sorted({n for n, _ in cells})
    # The rows end where every larger count has the same step.
    last = max((dlt for (n, dlt), cell in cells.items() if cell != cells.get((n, dlt - 1))), default=0)
    rows: list[list[str | doc.Cell]] = [
        [str(dlt), *(cells.get((n, dlt), doc.Cell()) for n in sizes)] for dlt in range(last + 1)
    ]
    if last < sizes[-1]:
        rows[-1][0] = f"{last} or more"

    notes = [
        "E: escalate one dose, or stay if that is closed or there is none. S: stay. "
        "D: de-escalate one dose, or stay at the lowest. "
        "DC: de-escalate, and close this dose and those above it; at the lowest, stop."
    ]
    if found.stops:
        labels = listed([f'"{label}"' if label else "no dose" for label in found.stops], "or")
        notes.append(f"Where the table goes on, the rule may instead end the trial with {labels}.")
    states = counted(found.states, "state")
    if found.complete:
        notes.append(f"The rule keeps to this table in all {states} that a trial can reach.")
    else:
        notes.append(
            f"The rule kept to this table in {states}. A trial can reach more, which were not tried."
        )
    return [
        doc.Paragraph(
            f"The step of {found.rule.name}, by the patients (across) and DLTs at the current dose."
        ),
        doc.Sheet(["DLTs", *map(str, sizes)], rows),
        *(doc.Paragraph(note, quiet=True) for note in notes),
    ]
