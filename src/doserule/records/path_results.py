"""What `paths` gives: the decision after each outcome of the next cohorts, or a table of steps."""

from typing import Any, Literal

from doserule.records.base import Record
from doserule.records.characteristics import StopReason, Study
from doserule.records.decision import Outcome
from doserule.records.tidy import Columns, names_in, tidy

Action = Literal["escalate", "stay", "de-escalate", "close", "stop"]
"""To close a dose is to de-escalate, and never to return to it."""


class PathCohort(Record):
    dose: str
    n: int
    dlt: int
    outcomes: dict[str, int] = {}
    kind: Literal["cohort", "backfill", "pending"] = "cohort"
    """Pending patients are in the trial already, and their outcomes come first."""


class Path(Record):
    """Where the trial stands after some hypothetical cohorts."""

    cohorts: list[PathCohort]
    depth: int
    """How many new cohorts those are, without backfill and pending patients."""
    added: int
    """How many of the last `cohorts` this path adds to the one that it continues."""
    probability: float | None
    """Of the DLTs that it adds, given their cohort's size and all before them. It needs a model of `tox`."""
    n: list[int]
    dlt: list[int]
    values: dict[str, list[float | None]]
    """The posterior quantities."""
    next_dose: Outcome
    """Before any patient, this is the trial's `start`."""
    size: int | None
    """Of the next cohort, if there is one: the smallest of `sizes`."""
    sizes: list[int]
    backfill: str | None
    """The dose of the patients beside the next cohort."""
    alerts: list[str]
    """Those that are not waived."""
    stop: StopReason | None
    result: Outcome | None
    """Where the trial ends."""


class Paths(Study):
    cohorts: int
    cutoffs: dict[str, list[float]]
    """The constants with which the rule compares each posterior quantity."""
    paths: list[Path]
    """The present state first. Each path is followed by those that continue it."""

    def tables(self) -> dict[str, Columns]:
        """`paths` has a row for each path, `cohorts` for each of its cohorts, and `doses` for each dose."""
        paths, cohorts, doses = [], [], []
        for number, path in enumerate(self.paths):
            row: dict[str, Any] = {"path": number, "depth": path.depth, "probability": path.probability}
            row |= {"next_dose": _doses(path.next_dose), "size": path.size, "backfill": path.backfill}
            row |= {"stop": path.stop, "result": _doses(path.result), "alerts": ", ".join(path.alerts)}
            paths.append(row)
            for cohort in path.cohorts:
                cohorts.append({**cohort.outcomes, "path": number, **cohort.model_dump(exclude={"outcomes"})})
            for at, dose in enumerate(self.doses):
                values = {name: column[at] for name, column in path.values.items()}
                doses.append({"path": number, "dose": dose, "n": path.n[at], "dlt": path.dlt[at], **values})
        tables = {"paths": paths, "cohorts": cohorts, "doses": doses}
        return {name: tidy(names_in(rows), rows) for name, rows in tables.items()}


class StepCell(Record):
    n: int
    dlt: int
    action: Action


class StepTable(Study):
    """The rule's step, by the patients and DLTs at the current dose."""

    cells: list[StepCell]
    states: int
    """The states of a trial in which the rule was seen to keep to the table."""
    complete: bool
    """Whether those are all that the trial can reach."""
    stops: list[str | None]
    """The labels with which `next_dose` ends a trial where the table would go on."""

    def tables(self) -> dict[str, Columns]:
        return {"steps": tidy(StepCell.model_fields, [dict(cell) for cell in self.cells])}


def _doses(outcome: Outcome | None) -> str | None:
    return ", ".join(outcome.doses) if outcome and outcome.doses else None
