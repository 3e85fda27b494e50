"""Following a sample of trials, patient by patient."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.simulation.moves import Moves, Plans, Waited, remaining_risk
from doserule.simulation.patients import tolerances, trial_keys
from doserule.simulation.stages import Ended
from doserule.simulation.steps import ALERT_BITS, Steps

_IN_CACHE = 16_000
"""Trials whose arrays stay in the processor's cache."""
_CHOICE = "which plan"
"""Drawn like an outcome of the next patient. No column can have this name."""


class Trials(NamedTuple):
    trial: Values
    """Its place in the sample."""
    state: Values
    """Where it stands, or the move that it makes."""


class SampledTrials:
    """`truth` has each outcome's probabilities as (scenarios, doses).

    With `each` trials in a scenario, numbered through all the scenarios, the sample is those in `numbers`.
    """

    def __init__(
        self, names: Sequence[str], truth: Mapping[str, Numbers], each: int, seed: int, numbers: range
    ) -> None:
        self._truth = truth
        self.scenario, self.number = np.divmod(np.arange(numbers.start, numbers.stop), each)
        self._keys = trial_keys(names, seed, self.scenario, self.number)
        self._alerts = np.zeros(len(numbers), np.uint16)
        self.log: list[tuple[Moves, Trials]] | None = None
        """If set to a list, it gets every move in the order of treatment."""

    def start(self) -> Trials:
        return Trials(np.arange(len(self._keys)), np.zeros(len(self._keys), np.intp))

    def move(
        self, load: Trials, plans: Plans, outcomes: Sequence[str], patients: int, waited: Waited = ()
    ) -> Iterator[tuple[Moves, Trials]]:
        trial, plan = self._chosen(load, plans, patients)
        shape, shapes = _numbered(plans.size, plans.size.max(axis=1) + 1)
        if len(shapes) == 1:
            yield self._treated(trial, plan, plans, outcomes, patients, waited)
            return
        shape = shape[plan]
        for these in (np.flatnonzero(shape == one) for one in range(len(shapes))):
            if len(these):
                yield self._treated(trial[these], plan[these], plans, outcomes, patients, waited)

    def settle(self, load: Trials, steps: Steps) -> tuple[Trials, Ended]:
        if steps.alerts.any():
            self._alerts[load.trial] |= steps.alerts[load.state]
        ends = np.flatnonzero(~steps.goes_on[load.state])
        trial, state, scenarios = load.trial[ends], load.state[ends], len(self._truth["dlt"])
        scenario, alerts = self.scenario[trial], self._alerts[trial]
        alerted = {
            bit: np.bincount(scenario[alerts & bit > 0], minlength=scenarios).astype(np.float64)
            for bit in ALERT_BITS.values()
            if (alerts & bit).any()
        }
        pair, examples = _numbered([scenario, state], [scenarios, len(steps.stop)])
        return load, Ended(scenario[examples], state[examples], np.bincount(pair).astype(np.float64), alerted)

    def merge(self, loads: Sequence[Trials], states: Sequence[Values], count: int) -> Trials:
        return Trials(
            np.concatenate([load.trial for load in loads]),
            np.concatenate(
                [state.astype(np.intp)[load.state] for load, state in zip(loads, states, strict=True)]
            ),
        )

    def _chosen(self, load: Trials, plans: Plans, patients: int) -> tuple[Values, Values]:
        """The trials that go on, and the plan that each follows."""
        choices = np.bincount(plans.state, minlength=int(load.state.max()) + 1)
        going = (choices > 0)[load.state]
        trial, state = load.trial[going], load.state[going]
        plan = (choices.cumsum() - choices)[state]
        if choices.max() > 1:
            chance, last = tolerances(self._keys[trial], _CHOICE, patients), plan + choices[state] - 1
            for _ in range(choices.max() - 1):
                # Once a trial has found its plan, what is left of its chance stays below zero.
                chance -= plans.share[plan]
                plan += (chance >= 0) & (plan < last)
        return trial, plan

    def _treated(
        self,
        trial: Values,
        plan: Values,
        plans: Plans,
        outcomes: Sequence[str],
        patients: int,
        waited: Waited,
    ) -> tuple[Moves, Trials]:
        """For trials whose plans all have the same sizes."""
        events = np.zeros((len(outcomes), len(plans.size), len(trial)), np.int16)
        for first in range(0, len(trial), _IN_CACHE):
            part = slice(first, first + _IN_CACHE)
            events[..., part] = self._events(trial[part], plan[part], plans, outcomes, patients, waited)
        counts = list(events.reshape(len(outcomes) * len(plans.size), -1))
        move, examples = _numbered(
            [plan, *counts], [len(plans.state), *(one.max(initial=0) + 1 for one in counts)]
        )
        made = Moves(plans.of(plan[examples]), events[..., examples]), Trials(trial, move)
        if self.log is not None:
            self.log.append(made)
        return made

    def _events(
        self,
        trial: Values,
        plan: Values,
        plans: Plans,
        outcomes: Sequence[str],
        patients: int,
        waited: Waited,
    ) -> Values:
        events = np.zeros((len(outcomes), len(plans.size), len(trial)), np.int16)
        keys, row_starts = self._keys[trial], self.scenario[trial] * self._truth["dlt"].shape[1]
        for group, size in enumerate(plans.size[:, plan[0]].tolist()):
            cell = row_starts + plans.dose[group][plan]
            for row, outcome in enumerate(outcomes):
                probability = self._truth[outcome].take(cell)
                for patient in range(size):
                    risk = probability
                    if waited and outcome == "dlt":
                        risk = remaining_risk(probability, waited[group][patient])
                    events[row, group] += tolerances(keys, outcome, patients + patient) < risk
            patients += size
        return events


def _numbered(digits: Sequence[Values] | Values, bounds: Sequence[int] | Values) -> tuple[Values, Values]:
    """A number for each different column of `digits`, in their order, and one column that has each number."""
    number, bound = np.zeros(len(digits[0]), np.int64), 1
    for digit, base in zip(digits, map(int, bounds), strict=True):
        if bound * base > 2**62:
            kept, number = np.unique(number, return_inverse=True)
            bound = len(kept)
        number *= base
        number += digit
        bound *= base
    if bound > 8 * len(number):
        _, examples, number = np.unique(number, return_index=True, return_inverse=True)
        return number, examples
    # Where most numbers occur, a table of them is far faster than sorting.
    example = np.full(bound, -1)
    example[number] = np.arange(len(number))
    return (np.cumsum(example >= 0) - 1)[number], example[example >= 0]
