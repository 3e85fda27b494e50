"""Following every trial that can happen, with its probability in each scenario."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from doserule.core.values import Numbers, Values
from doserule.simulation.moves import Moves, Plans, Waited, every_move, remaining_risk
from doserule.simulation.stages import Ended
from doserule.simulation.steps import ALERT_BITS, Steps


class Weights(NamedTuple):
    """The last axis is the state, or the move."""

    reach: Numbers
    """(scenarios, states): the probability that a trial comes here."""
    alerted: Mapping[int, Numbers]
    """For each alert's bit, the probability that it comes here, and has raised the alert on its way."""


class EveryTrial:
    """`truth` has each outcome's probabilities as (scenarios, doses). With none, no trial is left out."""

    def __init__(self, truth: Mapping[str, Numbers] = {}) -> None:
        self._truth = truth
        self._scenarios = len(truth["dlt"]) if truth else 0

    def start(self) -> Weights:
        return Weights(np.ones((self._scenarios, 1)), {})

    def move(
        self, load: Weights, plans: Plans, outcomes: Sequence[str], patients: int, waited: Waited = ()
    ) -> Iterator[tuple[Moves, Weights]]:
        added = plans.size.sum(axis=0)
        for size in np.unique(added):
            moves = every_move(plans.of(np.flatnonzero(added == size)), len(outcomes))
            if not self._truth:
                yield moves, Weights(np.empty((0, len(moves.plans.state))), {})
                continue
            chances = self._chances(moves, outcomes, waited)
            reach = load.reach.take(moves.plans.state, axis=1) * chances
            possible = np.flatnonzero(reach.any(axis=0))
            if len(possible) < reach.shape[1]:
                moves, chances, reach = moves.of(possible), chances[:, possible], reach[:, possible]
            state = moves.plans.state
            yield (
                moves,
                Weights(reach, {bit: of.take(state, axis=1) * chances for bit, of in load.alerted.items()}),
            )

    def settle(self, load: Weights, steps: Steps) -> tuple[Weights, Ended]:
        alerted, ends = dict(load.alerted), ~steps.goes_on
        for bit in ALERT_BITS.values():
            if (steps.alerts & bit).any():
                alerted[bit] = np.where(steps.alerts & bit, load.reach, alerted.get(bit, 0.0))
        scenario, state = np.nonzero((load.reach > 0) & ends)
        totals = {bit: weights.sum(axis=1, where=ends) for bit, weights in alerted.items()}
        return Weights(load.reach, alerted), Ended(scenario, state, load.reach[scenario, state], totals)

    def merge(self, loads: Sequence[Weights], states: Sequence[Values], count: int) -> Weights:
        reach = np.zeros((self._scenarios, count))
        alerted = {bit: np.zeros_like(reach) for load in loads for bit in load.alerted}
        for load, state in zip(loads, states, strict=True):
            for total, part in [
                (reach, load.reach),
                *((alerted[bit], of) for bit, of in load.alerted.items()),
            ]:
                for scenario, weights in enumerate(part):
                    total[scenario] += np.bincount(state, weights, count)
        return Weights(reach, alerted)

    def _chances(self, moves: Moves, outcomes: Sequence[str], waited: Waited) -> Numbers:
        """The probability of each move from its state, as (scenarios, moves)."""
        chances = np.tile(moves.plans.share, (self._scenarios, 1))
        for group, (dose, size) in enumerate(zip(moves.plans.dose, moves.plans.size, strict=True)):
            for patients in np.unique(size[size > 0]).tolist():
                these = slice(None) if (size == patients).all() else np.flatnonzero(size == patients)
                for outcome, events in zip(outcomes, moves.events[:, group], strict=True):
                    if waited and outcome == "dlt":
                        shares = _after_waiting(self._truth[outcome], waited[group])
                    else:
                        shares = _binomial(self._truth[outcome], patients)
                    chances[:, these] *= shares[:, dose[these], events[these]]
        return chances


def _binomial(probability: Numbers, size: int) -> Numbers:
    """The probability of each count, as (scenarios, doses, size + 1)."""
    events, p = np.arange(size + 1), probability[..., None]
    shares: Numbers = _ways(size) * p**events * (1 - p) ** (size - events)
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


def _after_waiting(tox: Numbers, waited: Sequence[float]) -> Numbers:
    """The same for DLTs in patients who each have their own remaining risk."""
    shares = np.zeros((*tox.shape, len(waited) + 1))
    shares[..., 0] = 1
    for share in waited:
        risk = remaining_risk(tox, share)[..., None]
        shares = shares * (1 - risk) + np.roll(shares, 1, axis=-1) * risk
    return shares


@lru_cache(maxsize=64)
def _ways(size: int) -> Numbers:
    return np.array([float(math.comb(size, events)) for events in range(size + 1)])
