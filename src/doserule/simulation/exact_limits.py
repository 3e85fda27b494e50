"""Stopping an exact calculation that is too large, before the work that would show it."""

import math
from collections.abc import Callable
from functools import cache

from doserule.core.errors import DoseRuleError, refusal
from doserule.simulation import budget
from doserule.simulation.design import Design

_WORK_BEFORE_FORECAST = 0.15
"""The states so far, as a share of their limit, times their cost: a fraction of a second."""
_PILOT_TRIALS = (4, 40)
"""One long trial settles the question, so a few come first."""


class ExactLimits:
    """`longest` gives the patients in the longest of so many sampled trials."""

    def __init__(self, max_patients: int, design: Design, longest: Callable[[int], int]) -> None:
        self._max_patients, self._cost, self._longest = max_patients, design.cost, cache(longest)
        self._most_states = design.most_exact_states
        self._patients: list[int] = []
        self._states: list[int] = []

    def hold(self, states: float, scenarios: int, state_bytes: int) -> None:
        """For the states that would be under way at once."""
        if states * scenarios > budget.HELD_AT_ONCE:
            what = f"it has more than {budget.HELD_AT_ONCE:,} states at once, counted in each scenario"
            raise self._refusal(what, ", or fewer scenarios at a time")
        if states * state_bytes > budget.STATE_BYTES:
            raise self._refusal(f"it has more than {budget.STATE_BYTES // 10**6} MB of states at once")

    def decide(self, patients: int, states: int) -> None:
        """For the next stage."""
        self._patients.append(patients)
        self._states.append(states)
        total, limit = sum(self._states), self._most_states
        if total > limit:
            raise self._refusal(f"it has more than {limit:,} states")
        # Counts cannot foresee a rule that stops every trial well before it is full, but a few trials can.
        is_costly = total / limit * self._cost > _WORK_BEFORE_FORECAST
        is_likely = is_costly and self._outgrows(self._max_patients)
        if is_likely and any(self._outgrows(self._longest(trials)) for trials in _PILOT_TRIALS):
            raise self._refusal(f"it has {total:,} states so far, and is growing towards more than {limit:,}")

    def _outgrows(self, last_patient: int) -> bool:
        """Whether the states pass their limit if their rate of growth goes on falling as it does.

        As a rule that fall slows down, so this errs towards too few states.
        """
        # Stages are taken together where there are many, since cohorts of 3 make every third one larger.
        width = max(1, len(self._states) // 15 * 3)
        if len(self._states) < 4:
            return False
        first, second, third = (sum(self._states[-ago * width :][:width]) for ago in (3, 2, 1))
        rate = math.log(third / second)
        fall = max(0.0, math.log(second / first) - rate)
        step = self._patients[-1] - self._patients[-1 - width]
        states, forecast = float(third), float(sum(self._states))
        for _ in range((last_patient - self._patients[-1]) // step):
            rate -= fall
            states *= math.exp(rate)
            forecast += states
            if forecast > self._most_states:
                return True
        return False

    def _refusal(self, what: str, otherwise: str = "") -> DoseRuleError:
        place = f"by patient {self._patients[-1]} of {self._max_patients}"
        advice = "use --trials 10000 in place of --exact" + otherwise
        return refusal(f"an exact calculation is too large {place}: {what}", advice=advice)
