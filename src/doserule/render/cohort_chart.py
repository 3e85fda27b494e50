"""The trial so far as a picture: dose by cohort, with a mark for each patient."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from doserule.core.words import ordinal
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.records.trial_record import TreatedCohort
from doserule.render import chart_parts
from doserule.render.chart_parts import SMALL, TITLE_HEIGHT, KeyEntry
from doserule.render.document import Chart
from doserule.render.shapes import (
    AMBER,
    BLUE,
    INK,
    MUTED,
    PAGE_WIDTH,
    RED,
    RULED,
    WHITE,
    Area,
    Box,
    Dot,
    Label,
    Line,
    Shape,
    shortened,
    text_width,
)

_PITCH = 6.6
"""From one patient's mark to the next."""
_MOST_MARKS = 12
_ROW_HEIGHTS = (17, 47)
_PLOT_HEIGHT = 140
_MOST_ROWS_WITH_GAPS = 9
_WIDEST_LABEL, _WIDEST_COLUMN = 110, 48
_MOST_CHARTS = 4
_MOST_ROOMY_COHORTS = 8


class _Slot(NamedTuple):
    """One column of the picture."""

    name: str
    cohort: TreatedCohort | None
    """None for the cohort to come."""
    advised: Sequence[str]
    is_tight: bool = False
    """In a long trial, three patients take two rows."""
    is_provisional: bool = False

    @property
    def size(self) -> int:
        return self.cohort.n + self.cohort.pending + self.cohort.not_evaluable if self.cohort else 0

    @property
    def marks_in_a_row(self) -> int:
        return min(self.size, max(2 if self.is_tight else 3, math.ceil(self.size / 2)))

    @property
    def width(self) -> float:
        if self.size > _MOST_MARKS:
            return _WIDEST_COLUMN
        return max(self.marks_in_a_row * _PITCH + 6, text_width(self.name, SMALL) + 5)


class CohortPicture:
    """For trial data whose cohorts are in order."""

    def __init__(self, trace: Trace, cohorts: Sequence[TreatedCohort], next_dose: Decision | None) -> None:
        self._doses, self._slots = trace.doses, list(_slots(cohorts, next_dose))
        used = {label for slot in self._slots for label in slot.advised} | {one.dose for one in cohorts}
        rows = [index for index, label in enumerate(self._doses.labels) if label in used]
        if rows[-1] - rows[0] < _MOST_ROWS_WITH_GAPS and not self._doses.drugs:
            rows = list(range(rows[0], rows[-1] + 1))
        self._rows = rows[::-1]
        self._margin = 5 + min(max(text_width(self._doses.named(row), SMALL) for row in rows), _WIDEST_LABEL)
        self._margin = max(self._margin, text_width("Cohort", SMALL) + 5)
        self.least_width = self._margin + sum(slot.width for slot in self._slots)

    def charts(self, width: float = PAGE_WIDTH) -> list[Chart]:
        """A long trial goes on in further charts, up to a limit that keeps its latest cohorts."""
        groups: list[list[_Slot]] = [[]]
        for slot in self._slots:
            if groups[-1] and self._margin + sum(one.width for one in (*groups[-1], slot)) > width + 0.01:
                groups.append([])
            groups[-1].append(slot)
        first = "The cohorts so far" if len(groups) <= _MOST_CHARTS else "The latest cohorts"
        return [
            self._chart(group, width, "The cohorts, continued" if number else first)
            for number, group in enumerate(groups[-_MOST_CHARTS:])
        ]

    def _chart(self, slots: list[_Slot], width: float, title: str) -> Chart:
        height = min(max(_PLOT_HEIGHT / len(self._rows), _ROW_HEIGHTS[0]), _ROW_HEIGHTS[1])
        middles = {
            self._doses.labels[row]: TITLE_HEIGHT + (i + 0.5) * height for i, row in enumerate(self._rows)
        }
        foot = TITLE_HEIGHT + height * len(self._rows)
        shapes: list[Shape] = [chart_parts.title(title)]
        for row, y in zip(self._rows, middles.values(), strict=True):
            name = shortened(self._doses.named(row), _WIDEST_LABEL, SMALL)
            shapes += [
                Label(self._margin - 5, y, name, "end", SMALL),
                Line([(self._margin, y), (width, y)], RULED, 0.5),
            ]
        shapes.append(Line([(self._margin, foot), (width, foot)], MUTED, 0.5))
        shapes.append(Label(self._margin - 5, foot + 7, "Cohort", "end", SMALL, MUTED))

        spare = (width - self._margin - sum(slot.width for slot in slots)) / len(slots)
        left = self._margin
        for slot in slots:
            room = slot.width + min(spare, _WIDEST_COLUMN)
            shapes += _column(slot, left + room / 2, middles, foot)
            left += room
        key, bottom = chart_parts.key(list(_key_entries(slots)), foot + 15, width)
        description = (
            "Each cohort's dose, and each patient's outcome. The table of cohorts gives the figures."
        )
        return Chart(width, bottom, [*shapes, *key], description)


def _slots(cohorts: Sequence[TreatedCohort], next_dose: Decision | None) -> Iterator[_Slot]:
    is_tight = len(cohorts) > _MOST_ROOMY_COHORTS
    for name, cohort in zip(cohort_names(cohorts), cohorts, strict=True):
        advised = cohort.advised.doses if cohort.advised else ()
        yield _Slot("B" if cohort.backfill else name, cohort, advised, is_tight)
    if next_dose and next_dose.doses:
        name = "next?" if next_dose.provisional else "next"
        yield _Slot(name, None, next_dose.doses, is_provisional=next_dose.provisional)


def cohort_names(cohorts: Sequence[TreatedCohort]) -> Iterator[str]:
    number = 0
    for cohort in cohorts:
        if not cohort.backfill:
            number += 1
        yield "backfill" if cohort.backfill else ordinal(number)


def _column(slot: _Slot, x: float, middles: dict[str, float], foot: float) -> Iterator[Shape]:
    width = slot.width - 2
    colour = AMBER if slot.is_provisional else BLUE
    for dose in slot.advised:
        yield Box(x - width / 2, middles[dose] - 8, width, 16, WHITE if slot.cohort else colour, colour, 0.9)
    if slot.cohort is None:
        yield from (Label(x, middles[dose], slot.name, "middle", 7, WHITE, True) for dose in slot.advised)
        return
    y = middles[slot.cohort.dose]
    if slot.cohort.departure:
        yield _departure(x, y, width)
    yield Label(
        x, foot + 7, slot.name, "middle", SMALL, RED if slot.cohort.departure else INK, slot.cohort.departure
    )
    yield from _patients(slot, slot.cohort, x, y)


def _patients(slot: _Slot, cohort: TreatedCohort, x: float, y: float) -> Iterator[Shape]:
    if slot.size > _MOST_MARKS:
        text = f"{cohort.dlt}/{cohort.n}" + (f" +{cohort.pending}?" if cohort.pending else "")
        width = text_width(text, SMALL)
        yield Box(x - width / 2, y - 5, width, 10, WHITE)
        yield Label(x, y, text, "middle", SMALL, RED if cohort.dlt else INK, bold=True)
        return
    counts = {
        _dlt: cohort.dlt,
        _no_dlt: cohort.n - cohort.dlt,
        _pending: cohort.pending,
        _not_evaluable: cohort.not_evaluable,
    }
    marks = [mark for mark, count in counts.items() for _ in range(count)]
    for index, mark in enumerate(marks):
        row, place = divmod(index, slot.marks_in_a_row)
        rows = math.ceil(slot.size / slot.marks_in_a_row)
        yield from mark(
            x + (place - (slot.marks_in_a_row - 1) / 2) * _PITCH, y + (row - (rows - 1) / 2) * _PITCH
        )


# The marks differ in shape as well as in colour, so that they survive a photocopy.
def _dlt(x: float, y: float) -> list[Shape]:
    return [Dot(x, y, 2.6, RED, RED)]


def _no_dlt(x: float, y: float) -> list[Shape]:
    return [Dot(x, y, 2.5, WHITE, INK, 0.7)]


def _pending(x: float, y: float) -> list[Shape]:
    corners = [(x, y - 2.9), (x + 2.9, y + 2.4), (x - 2.9, y + 2.4)]
    return [Area(corners, "f2b83b"), Line([*corners, corners[0]], AMBER, 0.6)]


def _not_evaluable(x: float, y: float) -> list[Shape]:
    return [Line([(x - 2.3, y - 2.3 * way), (x + 2.3, y + 2.3 * way)], MUTED, 1) for way in (1, -1)]


def _departure(x: float, y: float, width: float = 9, height: float = 16) -> Shape:
    left, right, top, bottom = x - width / 2, x + width / 2, y - height / 2, y + height / 2
    return Line(
        [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], RED, 0.9, dashed=True
    )


def _key_entries(slots: Sequence[_Slot]) -> Iterator[KeyEntry]:
    cohorts = [slot.cohort for slot in slots if slot.cohort]
    yield from ((_dlt, "DLT"), (_no_dlt, "no DLT"))
    if any(one.pending for one in cohorts):
        yield _pending, "pending"
    if any(one.not_evaluable for one in cohorts):
        yield _not_evaluable, "not evaluable"
    if any(one.advised and one.advised.doses for one in cohorts):
        yield lambda x, y: [Box(x - 4.5, y - 3.5, 9, 7, WHITE, BLUE, 0.9)], "the rule's dose"
    if any(one.departure for one in cohorts):
        yield lambda x, y: [_departure(x, y, 9, 7)], "beyond what the rule gave"
    if any(one.backfill for one in cohorts):
        yield lambda x, y: [Label(x, y, "B", "middle", SMALL)], "backfill"
    if any(slot.size > _MOST_MARKS for slot in slots):
        yield lambda x, y: [Label(x, y, "1/n", "middle", 6, bold=True)], "DLTs/patients (+ pending?)"
