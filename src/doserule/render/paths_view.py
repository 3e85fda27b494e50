"""The table of hypothetical outcomes. A row is indented under the one that it continues."""

from collections.abc import Iterator, Sequence

from doserule.core.alert_codes import ALERTS
from doserule.core.words import counted, listed
from doserule.records.decision import Outcome
from doserule.records.path_results import Path, PathCohort, Paths
from doserule.render import document as doc
from doserule.render import figures, study_view
from doserule.render.terminal_writer import terminal_text


def screen(found: Paths) -> str:
    return terminal_text([*study_view.protocol_line(found), _opening(found), *paths_blocks(found)])


def paths_document(found: Paths) -> doc.Document:
    blocks = [
        _opening(found),
        *study_view.findings_blocks([found]),
        *paths_blocks(found),
        study_view.design_section(found),
        study_view.provenance([found]),
    ]
    return study_view.study_document("Decision paths", [found], blocks)


def paths_blocks(found: Paths) -> list[doc.Block]:
    """The table with its notes."""
    rows = found.paths
    marks = list(dict.fromkeys(mark for path in rows for mark in _footnotes(found, path)))
    columns = {"DLTs in each cohort": [_patients(found, path) for path in rows]}
    if any(path.probability is not None for path in rows):
        columns["chance"] = [
            "" if one.probability is None else study_view.percent(one.probability) for one in rows
        ]
    columns["next dose"] = [_decision(found, path, marks) for path in rows]
    if any(path.backfill for path in rows):
        columns["backfill"] = [_named(found, path.backfill) if path.backfill else "" for path in rows]
    values = _values(found)
    sheet = doc.Sheet(
        [*columns, *(name for name, _ in values)],
        list(zip(*columns.values(), *(cells for _, cells in values), strict=True)),
    )

    notes = [f"[{number}] {text}" for number, text in enumerate(marks, 1)]
    if "chance" in columns:
        notes.append(
            "The chance is the model's probability of that many DLTs among that many patients, "
            "once the rows that it stands under have happened."
        )
        if any(cohort.outcomes for path in rows for cohort in path.cohorts):
            notes[-1] += " Rows that differ only in another outcome share that chance between them."
    if found.window and found.pending:
        notes.append(
            "The rows take the pending patients' outcomes as known, and give no chance for them. "
            "`doserule run` gives the decision on their follow-up so far."
        )
    if rows[0].stop and found.data_file and not rows[0].cohorts:
        notes.append(
            "No further cohort follows. `doserule run` on the same data gives each decision in full."
        )
    elif values and any(path.stop for path in rows):
        notes.append("The later columns are for the next dose; after a stop, for the last cohort's dose.")
    elif values:
        notes.append("The later columns are for the next dose.")
    notes += [*study_view.model_notes([found]), *study_view.undecided_notes(found.undecided_examples)]
    return [sheet, *(doc.Paragraph(doc.prose(note), quiet=True) for note in notes)]


def _opening(found: Paths) -> doc.Paragraph:
    since = f"the data in {found.data_file.name}" if found.data_file else "the start of the trial"
    return doc.Paragraph(
        f"What {found.rule.name} decides over {counted(found.cohorts, 'cohort')}, from {since}."
    )


def _named(found: Paths, dose: str) -> str:
    return found.dose_names[found.doses.index(dose)]


def _patients(found: Paths, path: Path) -> str:
    def told(cohort: PathCohort) -> str:
        kind = "" if cohort.kind == "cohort" else f" {cohort.kind}"
        others = "".join(f", {count} {name}" for name, count in cohort.outcomes.items())
        return f"{cohort.dlt}/{cohort.n}{kind} at {_named(found, cohort.dose)}{others}"

    if not path.cohorts:
        return f"now: {sum(path.dlt)}/{sum(path.n)} in all" if sum(path.n) else "at the start"
    return "  " * path.depth + "; ".join(map(told, path.cohorts[-path.added :]))


def _decision(found: Paths, path: Path, marks: Sequence[str]) -> str:
    if path.stop is None:
        word = _named(found, path.next_dose.doses[0])
    else:
        word = "stop" if path.stop in ("none", "max_patients") else "undecided"
    return word + "".join(f" [{marks.index(mark) + 1}]" for mark in _footnotes(found, path))


def _footnotes(found: Paths, path: Path) -> Iterator[str]:
    if path.stop:
        why = study_view.stop_wording(path.stop, path.next_dose.label, found.max_patients)
        if path.stop in ("several_doses", "unknown_size"):
            why += f" ({_outcome(found, path.next_dose)})"
        elif path.result and path.stop != "undecided":
            why += f"; {found.result}: {_outcome(found, path.result)}"
        yield why
    yield from (f"alert `{code}`: {ALERTS[code]}" for code in path.alerts)


def _outcome(found: Paths, outcome: Outcome) -> str:
    if outcome.outcome == "none":
        return f"no dose ({outcome.label})" if outcome.label else "no dose"
    return listed([_named(found, dose) for dose in outcome.doses]) if outcome.doses else "undecided"


def _values(found: Paths) -> list[tuple[str, list[str]]]:
    """The posterior quantities at the dose of interest in each row."""
    shown = [_dose_shown(found, path) for path in found.paths]
    if all(dose is None for dose in shown):
        return []

    def cells(name: str, doses: Sequence[int | None]) -> list[str]:
        return [_value(found, path, name, dose) for path, dose in zip(found.paths, doses, strict=True)]

    names = list(found.paths[0].values)
    columns = [(name, cells(name, shown)) for name in names]
    if "overdose" in names and found.dose_order not in ("unordered", "partial"):
        higher = [None if dose is None or dose + 1 == len(found.doses) else dose + 1 for dose in shown]
        columns.append(("overdose\none dose up", cells("overdose", higher)))
    return columns


def _dose_shown(found: Paths, path: Path) -> int | None:
    if path.stop is None:
        return found.doses.index(path.next_dose.doses[0])
    cohorts = [cohort for cohort in path.cohorts if cohort.kind == "cohort"]
    return found.doses.index(cohorts[-1].dose) if cohorts else None


def _value(found: Paths, path: Path, name: str, dose: int | None) -> str:
    value = None if dose is None else path.values[name][dose]
    if value is None:
        return ""
    return f"{value:.3f}" if value.is_integer() else figures.figure(value, found.cutoffs.get(name, ()))
