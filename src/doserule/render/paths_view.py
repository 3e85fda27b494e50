"""The table of hypothetical outcomes. A row is indented under the one that it continues."""

from collections.abc import Sequence

from doserule.core.words import counted
from doserule.records.characteristics import Path, Paths
from doserule.render import figures
from doserule.render.plain_text import paragraph, table
from doserule.render.sentences import dose_list, outcome_name
from doserule.render.simulation_view import stop_wording, undecided_notes


def screen(found: Paths) -> str:
    ends = list(dict.fromkeys(_ending(found, path) for path in found.paths if path.stop))
    shown = [_dose_shown(found, path) for path in found.paths]
    headings = ["DLTs in each cohort", "next dose"]
    columns = [
        [_cohort(found, path) for path in found.paths],
        [_decision(found, path, ends) for path in found.paths],
    ]
    names = list(found.paths[0].values) if any(dose is not None for dose in shown) else []
    if names:
        headings.append("at")
        columns.append(["" if dose is None else found.dose_list.named(dose) for dose in shown])
    for name in names:
        headings.append(name)
        columns.append([_value(found, path, name, at) for path, at in zip(found.paths, shown, strict=True)])
    if "overdose" in names and found.dose_order != "unordered":
        headings.append("overdose\none dose up")
        higher = [None if at is None or at + 1 == len(found.doses) else at + 1 for at in shown]
        columns.append([_value(found, p, "overdose", at) for p, at in zip(found.paths, higher, strict=True)])

    since = f"the data in {found.data_file.name}" if found.data_file else "the start of the trial"
    blocks = [paragraph(found.rule.protocol)] if found.rule.protocol else []
    blocks.append(
        paragraph(f"What {found.rule.name} decides over {counted(found.cohorts, 'cohort')}, from {since}.")
    )
    blocks.append(table(headings, columns))
    notes = [f"[{number}] {text}" for number, text in enumerate(ends, 1)]
    if found.paths[0].stop and found.data_file:
        notes.append(
            "No further cohort follows. `doserule run` on the same data gives each decision in full."
        )
    elif ends and names:
        notes.append("Where there is no next dose, the figures are those at the last cohort's dose.")
    blocks += ["\n".join(paragraph(note, hanging="    " * note.startswith("[")) for note in notes)] * bool(
        notes
    )
    return "\n\n".join([*blocks, *map(paragraph, undecided_notes(found.undecided_examples))])


def _cohort(found: Paths, path: Path) -> str:
    if not path.cohorts:
        return f"now: {sum(path.dlt)}/{sum(path.n)} in all" if sum(path.n) else "at the start"
    last = path.cohorts[-1]
    return f"{'  ' * len(path.cohorts)}{last.dlt}/{last.n} at {dose_list(found.dose_list, [last.dose])}"


def _decision(found: Paths, path: Path, ends: Sequence[str]) -> str:
    if path.stop is None:
        return dose_list(found.dose_list, path.next_dose.doses)
    word = "stop" if path.stop in ("none", "max_patients") else "undecided"
    return f"{word} [{ends.index(_ending(found, path)) + 1}]"


def _ending(found: Paths, path: Path) -> str:
    why = stop_wording(path.stop or "none", path.next_dose.label, found.max_patients)
    if path.stop in ("several_doses", "unknown_size"):
        return f"{why} ({outcome_name(found.dose_list, path.next_dose)})"
    if path.result is None or path.stop == "undecided":
        return why
    return f"{why}; {found.result}: {outcome_name(found.dose_list, path.result)}"


def _dose_shown(found: Paths, path: Path) -> int | None:
    if path.stop is None:
        return found.doses.index(path.next_dose.doses[0])
    return found.doses.index(path.cohorts[-1].dose) if path.cohorts else None


def _value(found: Paths, path: Path, name: str, dose: int | None) -> str:
    if dose is None:
        return ""
    value = path.values[name][dose]
    return f"{value:.3f}" if value.is_integer() else figures.figure(value, found.cutoffs.get(name, ()))
