"""Evidence on which two rules disagree."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from doserule.authoring.changes import paired_decisions
from doserule.authoring.same_outcome import label_key
from doserule.core.numbers import show
from doserule.core.values import Flags, Values, plain
from doserule.engine.selection import Outcomes
from doserule.language.tree import Decision, Program
from doserule.records.base import Record
from doserule.trial.doses import Doses, dose_key

_FORMULA_STARTS = ("=", "+", "-", "@")


class Witness(Record):
    role: Literal["summary", "data"]
    """The keyword of `run` that reads it."""
    columns: dict[str, list[float | bool | str]]

    def cells(self) -> dict[str, list[str]]:
        return {header: list(map(_shown, values)) for header, values in self.columns.items()}

    def csv(self) -> str:
        """A space before a text keeps a spreadsheet from running it, and `run` ignores outer spaces."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.columns)
        for row in zip(*self.columns.values(), strict=True):
            writer.writerow(
                f" {cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else _shown(cell)
                for cell in row
            )
        return text.getvalue()


def _shown(value: float | bool | str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return show(value, 15) if isinstance(value, float) else value


def witness_of(role: Literal["summary", "data"], columns: Mapping[str, Values]) -> Witness:
    return Witness(role=role, columns={header: plain(values) for header, values in columns.items()})


def disagreements(
    programs: Sequence[Program], doses: Sequence[Doses], outcomes: Sequence[Mapping[str, Outcomes]]
) -> Flags:
    """The tables of a batch in which some decision of two rules ends differently."""
    keys = [list(map(dose_key, own.labels)) for own in doses]
    rows = {key: row for row, key in enumerate(dict.fromkeys(keys[0] + keys[1]))}
    labels: dict[str, int] = {}

    def aligned(side: int, decision: Decision) -> Outcomes:
        selected, undecided, label = outcomes[side][decision.name]
        on_both_grids = np.zeros((len(rows), len(undecided)), bool)
        on_both_grids[[rows[key] for key in keys[side]]] = selected
        codes = [labels.setdefault(label_key(text), len(labels)) for text in decision.labels]
        return Outcomes(on_both_grids, undecided, np.array([*codes, -1], np.int16)[label])

    pairs = paired_decisions(*programs)
    return np.asarray(
        np.any([aligned(0, one).differs_from(aligned(1, other)) for one, other in pairs], axis=0)
    )
