"""The part of a rule that a trial runs on, ready to decide in many states at once."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from doserule.core.values import Values
from doserule.inference.fitting import BatchFit
from doserule.language import tree
from doserule.language.queries import constant
from doserule.language.reads import columns_read, decisions_used, draws_read, expressions_of
from doserule.language.tree import NEXT_DOSE, Node
from doserule.models.beta import Beta
from doserule.rule.alerts import AlertCheck
from doserule.rule.start import starting_program
from doserule.simulation import budget
from doserule.simulation.eligibility import needs_only_data, simulated_decisions
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Course
from doserule.trial.history import History


class Design:
    """`program` keeps only `decisions`, which need nothing but trial data with these `outcomes`.

    `course` is the trial so far, and `also` are further expressions to provide for. `trial` is None if the
    rule cannot steer one.
    """

    def __init__(
        self,
        whole: tree.Program,
        decisions: Sequence[tree.Decision],
        outcomes: Collection[str] = (),
        course: Course | None = None,
        also: Iterable[Node] = (),
    ) -> None:
        assert whole.doses is not None
        self.doses, course = whole.doses, course or Course()
        self._whole, self._known_outcomes = whole, outcomes
        # Every outcome is known by the time that a state is decided, so no follow-up is partial.
        self.course = course._replace(cohorts=tuple(one._replace(followup=()) for one in course.cohorts))
        self.program = whole._replace(decisions=tuple(decisions))
        self.decisions = {decision.name: decision for decision in decisions}
        self.trial = whole.trial if self._can_steer(whole.trial, outcomes) else None

        self.expressions = [*expressions_of(decisions), *(self.trial.sizes if self.trial else ())]
        self.alert_check = AlertCheck(self.program)
        watched = [
            node for node in self.alert_check.expressions() if needs_only_data(whole, [node], outcomes)
        ]
        self.uses = columns_read([*self.expressions, *watched, *also])
        self.posterior = [use for use in self.uses.values() if isinstance(use, tree.Posterior)]

        self.tracked = {name for name, use in self.uses.items() if isinstance(use, tree.Name)}
        """The columns of a history that tell one state from another."""
        self.tracked |= {whole.models[name].events for name in draws_read(self.posterior)}
        if self.trial:
            # Only a size that changes, or a real cohort, can fall short and raise the alert `short-cohort`.
            has_real_cohorts = course.ordered and course.enrolled > 0
            if has_real_cohorts or any(constant(size) is None for size in self.trial.sizes):
                self.tracked.add("current")
        self.outcomes = sorted(self.tracked - FROM_HISTORY)

    def _can_steer(self, trial: tree.Trial | None, outcomes: Collection[str]) -> bool:
        if trial is None or not needs_only_data(self.program, trial.sizes, outcomes):
            return False
        needed = {NEXT_DOSE, trial.backfill or NEXT_DOSE}.union(*map(decisions_used, trial.sizes))
        return needed <= self.decisions.keys()

    @cached_property
    def steering(self) -> "Design | None":
        """Without what only the result needs, where that saves more than it costs to fit the ends again."""
        if self.trial is None or self._fit.is_sampled or self.decisions[NEXT_DOSE].labels[1:]:
            return None
        program = self._whole._replace(trial=self.trial._replace(result=NEXT_DOSE))
        decisions = simulated_decisions(program, self._known_outcomes)
        design = Design(self._whole, decisions, self._known_outcomes, self.course)
        return design if len(design.posterior) < len(self.posterior) else None

    @cached_property
    def cost(self) -> float:
        """Of deciding a state: roughly, in multiples of that for a short rule with ten doses and no model."""
        cost = max(1.0, len(self.decisions) / 3)
        if any(node.statistic in ("median", "quantile") for node in self.posterior):
            cost += 30
        models = [self.program.models[name].settings for name in draws_read(self.posterior)]
        if self._fit.is_sampled:
            cost += 60
        else:
            cost += sum(0.5 if isinstance(model, Beta) else 10 for model in models)
        return cost * max(1.0, len(self.doses.labels) / 10)

    @property
    def most_exact_states(self) -> int:
        return budget.EXACT_STATES_WITH_OWN_DRAWS if self._fit.draws_for_each_trial else budget.EXACT_STATES

    @cached_property
    def _fit(self) -> BatchFit:
        return BatchFit(self.program, self.doses, self.posterior, self.course)

    def acting_program(self, history: History) -> tree.Program:
        """As in a run, `next_dose` can only give the trial's start while there is no patient."""
        is_new = self.trial is not None and not history.rows.any()
        return starting_program(self.program) if is_new else self.program

    def columns(self, history: History) -> dict[str, Values]:
        """Everything that the rule reads. States with the same counts share one fit."""
        columns = history.columns()
        if self.posterior:
            columns |= self._fit(history)
        return columns
