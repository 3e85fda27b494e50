"""One design's trials, from the first patient to the last, in every scenario."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from doserule.core.errors import DoseRuleError
from doserule.core.values import Numbers
from doserule.simulation import budget
from doserule.simulation.caveats import Caveats
from doserule.simulation.courses import Courses
from doserule.simulation.eligibility import trial_of
from doserule.simulation.every_trial import EveryTrial
from doserule.simulation.exact_limits import ExactLimits
from doserule.simulation.moves import trial_plans, ways_to_turn_out
from doserule.simulation.sampled_trials import SampledTrials
from doserule.simulation.stages import Traffic
from doserule.simulation.starting_point import StartingPoint
from doserule.simulation.tally import Tally
from doserule.simulation.tasks import Decider
from doserule.simulation.trial_so_far import TrialSoFar
from doserule.simulation.true_bands import TrueBands


class Experiment(NamedTuple):
    """What all the designs of a simulation share."""

    names: Sequence[str]
    """Of the scenarios."""
    truth: Mapping[str, Numbers]
    """Each outcome's probabilities, as (scenarios, doses)."""
    bands: TrueBands
    trials: int | None
    """In each scenario; None to weigh every trial."""
    seed: int


class WholeTrials:
    """`report` hears of the states that are decided, and how many patients they have."""

    def __init__(
        self,
        decider: Decider,
        so_far: TrialSoFar,
        experiment: Experiment,
        report: Callable[[int, int], object],
    ) -> None:
        self._decider, self._design, self._trial = decider, decider.design, trial_of(decider.design.program)
        self._so_far, self._experiment, self._report = so_far, experiment, report
        self._start = StartingPoint(self._design, so_far.course, self._trial.max_patients)
        self.tally = Tally(self._design, experiment.truth, experiment.bands, experiment.trials)
        self.caveats = Caveats(self._design)
        self.states = 0

    def weigh(self) -> None:
        limits = ExactLimits(self._trial.max_patients, self._design, self._longest_sampled)
        self._follow(EveryTrial(self._experiment.truth), limits)

    def sample(self, trials: int, courses: Courses | None) -> None:
        """In blocks that fit in memory. A trial's patients do not depend on its block."""
        names, truth, _, _, seed = self._experiment
        numbers = range(trials * len(names))
        block = min(budget.TRIALS_AT_ONCE, max(1, budget.STATE_BYTES // self._start.state.rows.nbytes))
        for first in numbers[::block]:
            sample = SampledTrials(names, truth, trials, seed, numbers[first : first + block])
            if courses:
                sample.log = []
            self._follow(sample, None)
            if courses:
                courses.add(sample)

    def _longest_sampled(self, in_all: int) -> int:
        trials = math.ceil(in_all / len(self._experiment.names))
        experiment = self._experiment._replace(trials=trials, seed=0)
        pilot = WholeTrials(self._decider, self._so_far, experiment, self._report)
        pilot.sample(trials, None)
        return pilot.tally.most_patients

    def _follow(self, traffic: Traffic[Any], limits: ExactLimits | None) -> None:
        trial, (stages, _) = self._trial, self._start.stages(traffic, self._so_far.window)
        for stage in stages:
            if limits:
                limits.decide(stage.patients, len(stage.history))
            steps = self._decider.steps(stage.history, partial(self._report, stage.patients))
            self.states += len(stage.history)
            self.caveats.note(stage.history, steps)
            if stage.patients == 0 and not steps.goes_on.any():
                message = f"no trial can start, since {self.caveats.undecided[0].cause}"
                advice = "the size is read before the first cohort too, when no dose is `current`"
                raise DoseRuleError(self._design.program.source.problem(trial.sizes[0].span, message, advice))
            load, ended = traffic.settle(stage.load, steps)
            self.tally.add(stage.patients, stage.history, steps, ended)

            plans = trial_plans(trial, steps, stage.patients)
            if limits:
                moves = ways_to_turn_out(plans, len(self._start.outcomes)).sum()
                limits.hold(
                    stages.moves_under_way + moves, len(self._experiment.names), self._start.state.rows.nbytes
                )
            stages.advance(stage._replace(load=load), plans)
