"""`paths`: the rule's decision after every outcome of the next cohorts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from doserule.core.errors import refusal
from doserule.core.files import PathLike
from doserule.core.limits import PATIENTS
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Numbers, Values, plain
from doserule.inference.fitting import Predictive
from doserule.language import tree
from doserule.language.queries import thresholds, unaliased
from doserule.language.tree import NEXT_DOSE
from doserule.records.path_results import Path, PathCohort, Paths
from doserule.rule import Rule, as_rule
from doserule.rule.effort import EFFORTS
from doserule.rule.outcome_records import outcome_record
from doserule.simulation import budget
from doserule.simulation.caveats import Caveats
from doserule.simulation.design import Design
from doserule.simulation.eligibility import likely_outcomes, needs_only_data, simulated_decisions, trial_of
from doserule.simulation.moves import Moves, after, every_move, trial_plans, ways_to_turn_out
from doserule.simulation.starting_point import StartingPoint, fitted_as_a_run
from doserule.simulation.steps import ALERT_BITS, Steps, alerted, batches, joined, stop_reason
from doserule.simulation.study import study_fields
from doserule.simulation.trial_so_far import (
    TrialSoFar,
    program_of,
    read_trial,
    with_sizes,
)
from doserule.trial.course import Course
from doserule.trial.history import History
from doserule.trial.table import Table

DEFAULT_COHORTS = 2


def paths(
    rule: Rule | PathLike,
    data: Any = None,
    *,
    cohorts: int = DEFAULT_COHORTS,
    sizes: Sequence[int] = (),
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    add_doses: Sequence[float] = (),
) -> Paths:
    """Each outcome of the next `cohorts` cohorts, with the decision that follows it.

    `data` is the trial so far, read as by `Rule.run`. Without it, the paths begin with the first cohort.
    `sizes` are cohort sizes to take in place of the rule's.
    """
    rule = as_rule(rule)
    program = with_sizes(program_of(rule, add_doses), sizes)
    so_far = read_trial(program, data, {"columns": columns, "ignore": ignore, "where": where, "sheet": sheet})
    paths_tree, cohorts = _Tree(program, so_far), budget.whole_number("cohorts", cohorts, 1, PATIENTS)
    return paths_tree.grown(rule, cohorts, paths_tree.first_fit())


def paths_from(rule: Rule, course: Course, *, cohorts: int = 1, add_doses: Sequence[float] = ()) -> Paths:
    """The same from a trial that has been read."""
    return _Tree(program_of(rule, add_doses), TrialSoFar(course)).grown(rule, cohorts)


class _Branch(NamedTuple):
    turns: tuple[int, ...]
    """Which move it took at each depth. Paths are listed in this order."""
    cohorts: list[PathCohort]
    added: int = 0
    probability: float | None = None


class _Tree:
    """The walk's moves, without merging equal states."""

    def __init__(self, program: tree.Program, so_far: TrialSoFar) -> None:
        outcomes = likely_outcomes(program).union(*(cohort.outcomes for cohort in so_far.course.cohorts))
        decisions = simulated_decisions(program, outcomes)
        bodies = [one.body for name, one in program.definitions.items() if name in PROBABILITIES]
        shown = [
            body
            for body in bodies
            if isinstance(body, tree.Posterior) and needs_only_data(program, [body], outcomes)
        ]
        self._design = Design(program, decisions, outcomes, so_far.course, shown)
        self._trial, self._so_far = trial_of(program), so_far
        self._outcomes = ["dlt", *self._design.outcomes]
        self._is_decided_today = so_far.course.enrolled > 0 and not so_far.course.pending
        self._predictive = None
        if program.model and program.model.settings.can_fit and program.model.events == "dlt":
            self._predictive = Predictive(program, self._design.doses, self._design.course)

    def first_fit(self) -> Table | None:
        """Every path follows from today's dose, so a sampled model gets the draws of a close call for it."""
        return fitted_as_a_run(self._design, EFFORTS[-1] if self._is_decided_today else 1)

    def grown(self, rule: Rule, cohorts: int, fit: Table | None = None) -> Paths:
        design, caveats = self._design, Caveats(self._design)
        caveats.note_fit(fit)
        today = fit.batch() if fit and self._is_decided_today else {}
        history, branches = self._roots()
        rows: dict[tuple[int, ...], Path] = {}
        for depth in range(cohorts + 1):
            steps, values = self._decided(history, {} if depth else today)
            caveats.note(history, steps)
            found = self._rows(history, branches, depth, steps, values)
            rows |= zip((branch.turns for branch in branches), found, strict=True)
            plans = trial_plans(self._trial, steps, history.enrolled())
            if depth == cohorts or not len(plans.state):
                break
            if len(rows) + ways_to_turn_out(plans, len(self._outcomes)).sum() > budget.PATH_ROWS:
                message = f"{cohorts} cohorts give more than the limit of {budget.PATH_ROWS:,} rows"
                fewer = f"use --cohorts {depth} or fewer" if depth else "use a smaller --size"
                raise refusal(message, advice=f"{fewer}; `simulate` covers whole trials")
            moves = every_move(plans, len(self._outcomes))
            branches = self._continued(branches, moves, self._probabilities(history, moves), pending=False)
            history = after(history, moves)
        return Paths(
            **study_fields(rule, design, self._so_far, caveats),
            cohorts=cohorts,
            cutoffs=_cutoffs(design),
            paths=[rows[turns] for turns in sorted(rows)],
        )

    def _roots(self) -> tuple[History, list[_Branch]]:
        """The trial as it stands, or after each way in which its pending patients can turn out."""
        course, root = self._so_far.course, _Branch((), [])
        start = StartingPoint(self._design, course, self._trial.max_patients)
        if not course.pending:
            return start.state, [root]
        ways = every_move(start.pending_plan(), len(self._outcomes))
        # Under a `window`, the time that a pending patient has had without a DLT would change their chance.
        is_timed = any(cohort.followup for cohort in course.cohorts)
        chances = None if is_timed else self._probabilities(start.state, ways)
        return start.turned_out(ways)[0], self._continued([root], ways, chances, pending=True)

    def _decided(self, history: History, fitted: Mapping[str, Values]) -> tuple[Steps, dict[str, Values]]:
        parts = list(batches(self._design, history, fitted))
        values = {
            node.column: np.concatenate([batch.columns[node.column] for batch in parts], axis=1)
            for node in self._design.posterior
        }
        return joined([alerted(self._design, batch) for batch in parts]), values

    def _probabilities(self, history: History, moves: Moves) -> Numbers | None:
        """Of each move's DLTs under the model: those of each group of patients, given the groups before."""
        if self._predictive is None:
            return None
        before, chances = history[moves.plans.state], np.ones(len(moves.plans.state))
        for doses, sizes, dlts in zip(moves.plans.dose, moves.plans.size, moves.events[0], strict=True):
            for size in np.unique(sizes[sizes > 0]).tolist():
                these = np.flatnonzero(sizes == size)
                by_count = self._predictive(before[these], doses[these], size)
                chances[these] *= by_count[dlts[these], np.arange(len(these))]
            before = before.after_backfill(doses, {"n": sizes, "dlt": dlts})
        return chances

    def _continued(
        self, branches: Sequence[_Branch], moves: Moves, chances: Numbers | None, pending: bool
    ) -> list[_Branch]:
        continued = []
        for move, state in enumerate(moves.plans.state.tolist()):
            added = [
                PathCohort(
                    dose=self._design.doses.labels[cohort.dose],
                    n=cohort.n,
                    dlt=cohort.dlt,
                    outcomes=dict(cohort.outcomes),
                    kind="pending" if pending else "backfill" if cohort.backfill else "cohort",
                )
                for cohort in moves.cohorts(move, self._outcomes)
            ]
            chance, before = None if chances is None else float(chances[move]), branches[state]
            continued.append(_Branch((*before.turns, move), before.cohorts + added, len(added), chance))
        return continued

    def _rows(
        self,
        history: History,
        branches: Sequence[_Branch],
        depth: int,
        steps: Steps,
        values: Mapping[str, Values],
    ) -> Iterator[Path]:
        design, labels, ends = self._design, self._design.doses.labels, (~steps.goes_on).tolist()
        next_dose, result = design.decisions[NEXT_DOSE], design.decisions[self._trial.result]
        alerts = {code: bit for code, bit in ALERT_BITS.items() if code not in design.program.waivers}
        for index, branch in enumerate(branches):
            sizes, beside = sorted(set(steps.sizes[:, index].tolist()) - {0}), int(steps.backfill[index])
            yield Path(
                cohorts=branch.cohorts,
                depth=depth,
                added=branch.added,
                probability=branch.probability,
                n=history.counts("n")[index].tolist(),
                dlt=history.counts("dlt")[index].tolist(),
                values={name: plain(column[:, index]) for name, column in values.items()},
                next_dose=outcome_record(next_dose, labels, steps.next_dose, index),
                size=min(sizes, default=None),
                sizes=sizes,
                backfill=None if beside < 0 else labels[beside],
                alerts=[code for code, bit in alerts.items() if steps.alerts[index] & bit],
                stop=stop_reason(int(steps.stop[index])) if ends[index] else None,
                result=outcome_record(result, labels, steps.result, index) if ends[index] else None,
            )


def _cutoffs(design: Design) -> dict[str, list[float]]:
    cutoffs: dict[str, list[float]] = {}
    for bound in thresholds(design.expressions):
        subject = unaliased(bound.subject)
        subject = unaliased(subject.subject) if isinstance(subject, tree.At) else subject
        if isinstance(subject, tree.Posterior):
            cutoffs.setdefault(subject.column, []).append(bound.value)
    return cutoffs
