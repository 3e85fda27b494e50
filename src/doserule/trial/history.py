"""A batch of trials as rows of counts, and the one way from them to the columns that a rule reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from doserule.core.values import Values, per_dose, truths
from doserule.trial.columns import COUNT_COLUMNS, FROM_HISTORY, NEEDS_ORDER
from doserule.trial.course import Course
from doserule.trial.table import Column

Counts = Values | int
"""One for each trial, or the same in all."""

Ways = Mapping[tuple[int, str], Values]
"""For a cohort's position and an outcome: how many of its pending patients have it, in each way."""

_ONE_PER_TRIAL = ("current", "last_n", "last_dlt", "streak")


@dataclass(frozen=True, eq=False)
class History:
    """Keeps only what some columns need, so that trials which a rule cannot tell apart are equal rows."""

    doses: int
    places: Mapping[str, slice]
    """Where each column stands in a row. `current` is held as a level, and is 0 before any cohort."""
    rows: Values
    """(trials, counts), of an unsigned type."""

    @classmethod
    def empty(cls, doses: int, columns: Iterable[str], most_patients: int, trials: int = 1) -> "History":
        """Trials with no patient. A name in `columns` that is not built in is an outcome."""
        wanted = set(columns)
        if "streak" in wanted:
            wanted.add("current")
        # What a model reads comes first, so that sorting puts equal data sets side by side.
        names = [*COUNT_COLUMNS, *sorted(wanted - FROM_HISTORY)]
        names += sorted((wanted & FROM_HISTORY) - COUNT_COLUMNS.keys())
        places, width = {}, 0
        for name in names:
            size = 1 if name in _ONE_PER_TRIAL else doses
            places[name] = slice(width, width + size)
            width += size
        return cls(doses, places, np.zeros((trials, width), np.min_scalar_type(max(most_patients, doses))))

    @classmethod
    def of_course(cls, course: Course, doses: int, columns: Iterable[str], room: int = 0) -> "History":
        """A real trial, with `room` for more patients. If unordered, it lacks the columns that need order."""
        *_, latest = cls._stages(course, doses, columns, room, {})
        return latest

    @classmethod
    def along_course(cls, course: Course, doses: int, columns: Iterable[str], room: int = 0) -> "History":
        """A real trial before each of its cohorts, and then as it stands."""
        return cls.joined([stage._copy() for stage in cls._stages(course, doses, columns, room, {})])

    @classmethod
    def turning_out(cls, course: Course, doses: int, columns: Iterable[str], ways: Ways) -> "History":
        """A real trial once its pending patients are known, in each of several ways."""
        *_, latest = cls._stages(course, doses, columns, 0, ways)
        return latest

    @classmethod
    def _stages(
        cls, course: Course, doses: int, columns: Iterable[str], room: int, ways: Ways
    ) -> Iterator["History"]:
        """One and the same history, before each cohort is added to it and after the last."""
        kept = [name for name in columns if course.ordered or name not in NEEDS_ORDER]
        keeps_order = not NEEDS_ORDER.isdisjoint(kept)
        trials = max(map(len, ways.values()), default=1)
        history = cls.empty(doses, kept, course.enrolled + room, trials)
        for index, cohort in enumerate(course.cohorts):
            yield history
            counts: dict[str, Counts] = {"n": cohort.n, "dlt": cohort.dlt, **cohort.outcomes}
            if ways and cohort.pending:
                counts["n"] = cohort.n + cohort.pending
                for name in ("dlt", *cohort.pending_outcomes):
                    counts[name] = counts.get(name, 0) + ways[index, name]
            else:
                counts["pending"] = cohort.pending
            # A cohort with no evaluable patient says nothing of its dose, so no cap may climb from it.
            is_step = keeps_order and not cohort.backfill and cohort.n + cohort.pending > 0
            treat = history._add_cohort if is_step else history._add_patients
            treat(cohort.dose, counts)
        yield history

    @classmethod
    def joined(cls, parts: Sequence["History"]) -> "History":
        return parts[0].with_rows(np.concatenate([part.rows for part in parts]))

    def with_rows(self, rows: Values) -> "History":
        return History(self.doses, self.places, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, trials: slice | Values) -> "History":
        return self.with_rows(self.rows[trials])

    def after_cohort(self, dose: Counts, counts: Mapping[str, Counts]) -> "History":
        """Each trial after one more cohort. `counts` has its `n` and `dlt`, and any `pending` or outcomes."""
        after = self._copy()
        after._add_cohort(dose, counts)
        return after

    def after_backfill(self, dose: Counts, counts: Mapping[str, Counts]) -> "History":
        """Each trial after more patients who are no cohort: they leave the order of cohorts alone."""
        after = self._copy()
        after._add_patients(dose, counts)
        return after

    def _copy(self) -> "History":
        return self.with_rows(self.rows.copy())

    def _add_cohort(self, dose: Counts, counts: Mapping[str, Counts]) -> None:
        self._add_patients(dose, {**counts, "cohorts": 1})
        latest = {"current": dose + 1, "last_n": counts["n"], "last_dlt": counts["dlt"]}
        if "streak" in self.places:
            stays = self.counts("current")[:, 0] == latest["current"]
            latest["streak"] = np.where(stays, self.counts("streak")[:, 0] + 1, 1)
        for name, values in latest.items():
            if name in self.places:
                self.rows[:, self.places[name].start] = values

    def _add_patients(self, dose: Counts, counts: Mapping[str, Counts]) -> None:
        trials = slice(None) if isinstance(dose, int) else np.arange(len(self.rows))
        for name, added in counts.items():
            if name not in self.places:
                continue
            if not isinstance(added, int):
                self.rows[trials, self.places[name].start + dose] += added.astype(self.rows.dtype)
            elif added:
                # One cell is reached many times faster than a column of one.
                cells = 0 if len(self.rows) == 1 else trials
                self.rows[cells, self.places[name].start + dose] += added

    def counts(self, name: str) -> Values:
        """As (trials, doses), or as (trials, 1) where there is one count for the whole trial."""
        return self.rows[:, self.places[name]]

    def enrolled(self) -> Values:
        """The patients of each trial who count towards `max_patients`."""
        names = [name for name in ("n", "pending") if name in self.places]
        return np.asarray(sum(self.counts(name).sum(axis=1, dtype=np.int64) for name in names))

    def columns(self) -> dict[str, Values]:
        """As the evaluator takes them: (doses, trials), or (1, trials) if the same at every dose."""
        columns: dict[str, Values] = {
            name: self.counts(name).T.astype(np.float64, order="C") for name in self.places
        }
        if "current" in columns:
            is_current = columns["current"] == np.arange(1, self.doses + 1)[:, None]
            columns["current"] = truths(is_current)
            if "streak" in columns:
                columns["streak"] = columns["streak"] * is_current
        return columns

    def data_sets(self) -> "History":
        """The patients, DLTs and other outcomes alone, which is all that a model reads."""
        places = {n: at for n, at in self.places.items() if n in COUNT_COLUMNS or n not in FROM_HISTORY}
        return History(self.doses, places, self.rows[:, : max(at.stop for at in places.values())])

    def distinct(self) -> tuple["History", Values]:
        """The different trials in a fixed order, with equal data sets side by side, and where each went."""
        width = self.rows.shape[1]
        keys = np.ascontiguousarray(self.rows).view(f"V{width * self.rows.itemsize}").ravel()
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        is_new = np.append(True, keys[1:] != keys[:-1])
        positions = np.empty(len(keys), np.int32)
        positions[order] = np.cumsum(is_new) - 1
        return self.with_rows(keys[is_new].view(self.rows.dtype).reshape(-1, width)), positions


def counted_columns(course: Course, doses: int, names: Iterable[str]) -> dict[str, Column]:
    """A real trial's columns as a table holds them: those named, and those that a history always has."""
    found = History.of_course(course, doses, names).columns()
    return {name: Column(per_dose(values, doses), "data") for name, values in found.items()}
