"""What one model makes of a trial: its patients as counts, and their likelihood under the model's draws."""

from functools import cached_property
from hashlib import sha256

import numpy as np

from doserule.core.errors import refusal
from doserule.core.values import Numbers, Values
from doserule.language import tree
from doserule.models.interface import SampledModel, Treatments
from doserule.trial.course import Borrowed, Course
from doserule.trial.doses import Doses, combination_label
from doserule.trial.history import History

_LEAST = 1e-30
_ALL_BUT_CERTAIN = 1 - 1e-5
"""Above this, single precision keeps too few digits of 1 − p."""


def is_followed_in_part(course: Course | None) -> bool:
    if course is None:
        return False
    return any(one.followup for one in course.cohorts) or any(one.followup for one in course.borrowed)


class Observations:
    """A model with all that is fixed for a batch of trials: the doses, borrowed patients and follow-up.

    One trial is a row of counts: the events at each dose, the patients without one, and then 1 or 0 for
    each of the course's partly followed patients.
    """

    def __init__(self, program: tree.Program, name: str, doses: Doses, course: Course | None) -> None:
        self.name, self.doses, self.statement = name, doses, program.models[name]
        self.model, course = self.statement.settings, course or Course()
        self.groups = (program.groups.own, *program.groups.borrowed) if program.groups else ("",)
        self.borrowed: list[Borrowed] = []
        if self.model.borrows:
            self.borrowed = sorted(course.borrowed, key=lambda one: (one.group.lower(), one.amounts, one.n))
        self._followed: list[tuple[int, float]] = []
        if self.model.followup_window:
            self._followed = [(one.dose, time) for one in course.cohorts for time in one.followup]
        grid = doses.grid
        self._grid = np.empty((len(doses.labels), 0)) if grid is None else grid

    @cached_property
    def candidates(self) -> Treatments:
        return self.treatments(np.arange(len(self.doses.labels)))

    def counts(self, history: History) -> Values:
        """As (trials, counts)."""
        events = history.counts(self.statement.events)
        counts = np.hstack([events, history.counts("n") - events])
        if not self._followed:
            return counts
        doses = [dose for dose, _ in self._followed]
        earlier = [doses[:index].count(dose) for index, dose in enumerate(doses)]
        if "pending" in history.places:
            return np.hstack([counts, history.counts("pending")[:, doses] > earlier])
        return np.hstack([counts, np.zeros((len(counts), len(doses)), bool)])

    def seed(self, counts: Values) -> int:
        """It rests on the data alone, so two rules with one model get the same draws."""
        borrowed = [(one.group.lower(), one.amounts, one.n, self._events(one)) for one in self.borrowed]
        text = repr((self.name, [int(count) for count in counts], borrowed))
        return int.from_bytes(sha256(text.encode()).digest()[:16])

    def treatments(self, doses: Values, borrowed: bool = False) -> Treatments:
        """These doses in the rule's own group, and then perhaps each borrowed row."""
        others, known = self.borrowed if borrowed else [], [group.lower() for group in self.groups]
        group = [0] * len(doses) + [known.index(one.group.lower()) for one in others]
        amounts = np.concatenate([self._grid[doses], *([one.amounts] for one in others)])
        dose = np.array([*doses.tolist(), *[-1] * len(others)], np.intp)
        return Treatments(self.doses, self.groups, np.array(group, np.intp), dose, amounts)

    def probabilities(self, z: Values, treatments: Treatments) -> Values:
        """The model's answer, refused if it is impossible."""
        assert isinstance(self.model, SampledModel)
        z = z.view()
        z.flags.writeable = False
        found = np.asarray(self.model.probabilities(z, treatments))
        shape = (len(treatments.group), z.shape[1])
        if found.shape != shape:
            raise ValueError(f"its probabilities have the shape {found.shape}, not {shape}")
        if not 0 <= found.min() <= found.max() <= 1:
            raise ValueError("its probabilities must lie from 0 to 1")
        return found

    def log_terms(self, probabilities: Values) -> Values:
        """As (counts, draws), from the candidates' draws. Counts times this is the log likelihood."""
        doses, times = [dose for dose, _ in self._followed], [time for _, time in self._followed]
        return _log_terms(probabilities, doses, self._shares(times))

    def likelihood(self, counts: Values) -> "Likelihood":
        size = len(self.doses.labels)
        events, others = counts[:size], counts[size : 2 * size]
        followed = [one for one, is_in in zip(self._followed, counts[2 * size :], strict=True) if is_in]
        tried = sorted({*np.flatnonzero(events + others).tolist(), *(dose for dose, _ in followed)})
        treatments = self.treatments(np.array(tried, np.intp), borrowed=True)
        followed = [(tried.index(dose), time) for dose, time in followed]
        if self.model.followup_window:
            for row, one in enumerate(self.borrowed, len(tried)):
                followed += [(row, time) for time in one.followup]
        return Likelihood(
            self,
            treatments,
            np.append(events[tried], [self._events(one) for one in self.borrowed]),
            np.append(others[tried], [one.n - self._events(one) for one in self.borrowed]),
            [row for row, _ in followed],
            self._shares([time for _, time in followed]),
        )

    def _events(self, borrowed: Borrowed) -> int:
        events = self.statement.events
        return int(borrowed.dlt if events == "dlt" else borrowed.outcomes[events])

    def _shares(self, times: list[float]) -> Numbers:
        return np.array([min(1.0, time / (self.model.followup_window or 1)) for time in times])


class Likelihood:
    """Of one trial, at the rows that had patients."""

    def __init__(
        self,
        observations: Observations,
        treatments: Treatments,
        events: Numbers,
        others: Numbers,
        followed_rows: list[int],
        shares: Numbers,
    ) -> None:
        self.observations, self.treatments = observations, treatments
        self._events, self._others = events, others
        self._followed_rows, self._shares = followed_rows, shares
        self.precision: type[np.floating] = np.float32
        member = treatments.membership.T
        self._counts = np.hstack(
            [member * events, member * others, member[:, followed_rows]], dtype=np.float32
        )

    @property
    def is_flat(self) -> bool:
        return not self._counts.any()

    @property
    def of_a_good_fit(self) -> float:
        """The log likelihood of each row's own rate, less the half that chance takes from each row."""
        from doserule.models.blrm.density import best_log_likelihood

        best = best_log_likelihood((self._events + self._others)[:, None], self._events[:, None])
        return float(best[0]) - len(self._events) / 2

    def __call__(self, z: Values) -> Values:
        """Each group's log likelihood, as (groups, draws)."""
        if self.is_flat:
            return np.zeros((len(self._counts), z.shape[1]), np.float32)
        probabilities = self.observations.probabilities(z.astype(self.precision, copy=False), self.treatments)
        return np.asarray(self._counts @ _log_terms(probabilities, self._followed_rows, self._shares))

    def needs_double_precision(self, z: Values) -> bool:
        """Whether some of these draws make an event all but certain, in a row where a patient had none."""
        if self.is_flat:
            return False
        probabilities = self.observations.probabilities(z, self.treatments)[self._others > 0]
        return bool((probabilities > _ALL_BUT_CERTAIN).any())

    def refuse_impossible_events(self, prior_draws: Values) -> None:
        if self.is_flat:
            return
        highest = self.observations.probabilities(prior_draws, self.treatments).max(axis=1)
        rows = np.flatnonzero((highest == 0) & (self._events > 0))
        if len(rows):
            dose, amounts = self.treatments.dose[rows[0]], self.treatments.amounts[rows[0]]
            where = self.observations.doses.named(dose) if dose >= 0 else combination_label(amounts.tolist())
            raise refusal(
                f"the data have an event at the dose {where}, to which the model gives no risk at all",
                advice="leave patients who had no drug out of the data",
            )


def _log_terms(probabilities: Values, followed_rows: list[int], shares: Numbers) -> Values:
    """log p at each row, log (1 − p) at each, and log (1 − p × share) for each partly followed patient."""
    rows = len(probabilities)
    terms = np.empty((2 * rows + len(followed_rows), probabilities.shape[1]), np.float32)
    bounded = probabilities.clip(_LEAST, 1 - np.finfo(probabilities.dtype).epsneg)
    terms[:rows] = bounded
    np.subtract(1, bounded, out=terms[rows : 2 * rows], casting="same_kind")
    if followed_rows:
        terms[2 * rows :] = 1 - bounded[followed_rows] * shares[:, None].astype(bounded.dtype)
    return np.log(terms, out=terms)
