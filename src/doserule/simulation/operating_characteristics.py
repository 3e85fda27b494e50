"""`simulate`: the operating characteristics of one rule, or of several side by side."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, overload

import numpy as np

from doserule.core.errors import Place, printable, refusal
from doserule.core.files import PathLike
from doserule.evidence.scenarios import read_scenarios
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import (
    HEADLINES,
    Characteristics,
    RandomScenarios,
    Scenario,
    SideBySide,
    SourceFile,
    Spread,
)
from doserule.rule import Rule, as_rule
from doserule.rule.curves import band_record
from doserule.simulation import budget
from doserule.simulation.courses import Courses
from doserule.simulation.design import Design
from doserule.simulation.eligibility import trial_of
from doserule.simulation.random_scenarios import random_curves
from doserule.simulation.same_doses import common_doses, on_doses_of
from doserule.simulation.starting_point import fitted_as_a_run
from doserule.simulation.study import study_fields
from doserule.simulation.tasks import Decider, Recipe
from doserule.simulation.trial_so_far import TrialSoFar, program_of, read_trial
from doserule.simulation.true_bands import TrueBands, true_bands
from doserule.simulation.whole_trials import Experiment, WholeTrials
from doserule.trial.doses import Doses

DEFAULT_SEED = 1


@overload
def simulate(rule: Rule | PathLike, scenarios: Any = None, **options: Any) -> Characteristics: ...
@overload
def simulate(
    rule: list[Rule | PathLike] | Sequence[Rule], scenarios: Any = None, **options: Any
) -> SideBySide: ...
def simulate(  # type: ignore[misc]
    rule: Rule | PathLike | Sequence[Rule | PathLike],
    scenarios: Any = None,
    *,
    random_scenarios: int | None = None,
    trials: int | None = None,
    seed: int = DEFAULT_SEED,
    exact: bool = False,
    bands: Sequence[float] | None = None,
    same_doses: bool = False,
    courses: bool = False,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    add_doses: Sequence[float] = (),
    executor: Executor | None = None,
    progress: bool = False,
) -> Characteristics | SideBySide:
    """Sample `trials` trials in each scenario, or with `exact`, weigh every trial that can happen.

    `rule` may be a list: its rules then treat the same patients. `same_doses` gives them the first's doses.
    `scenarios` is a path, a mapping of columns or a frame: a name, then each dose's true DLT probability.
    `bands` is the two limits of the target band. `courses` keeps the cohorts, in `tables()["courses"]`.
    `data` is the trial so far and any borrowed patients, read as by `Rule.run`.
    `executor` spreads the work, and never changes the result. `progress` writes to standard error.
    """
    if bool(exact) == (trials is not None):
        raise refusal("give either `trials`, as in `trials=10000`, or `exact=True`")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise refusal(f"`executor` is a concurrent.futures.Executor, not {type(executor).__name__}")
    trials = None if exact else budget.whole_number("trials", trials, 1, budget.TRIALS)
    if trials or random_scenarios is not None:
        seed = budget.whole_number("seed", seed, 0, budget.SEED)

    is_list = isinstance(rule, list | tuple)
    rules = _checked_rules(list(rule) if isinstance(rule, list | tuple) else [rule], same_doses)
    programs = [program_of(one, add_doses) for one in rules]
    doses, judged_by = common_doses(programs), true_bands(programs, bands)
    experiment, file = _experiment(doses, scenarios, random_scenarios, judged_by, trials, seed)
    _check_size(experiment, len(rules), courses)

    # Every rule is refused or accepted before any is simulated.
    reading = {"columns": columns, "ignore": ignore, "where": where, "sheet": sheet}
    starts = [read_trial(program, data, reading, programs) for program in programs]
    deciders = [
        Decider(Recipe(one, tuple(add_doses), sorted(experiment.truth), start.course), executor)
        for one, start in zip(rules, starts, strict=True)
    ]
    for decider in deciders:
        _refuse_sets_of_next_doses(decider.design)
    designs = [
        _characteristics(one, decider, start, experiment, file, courses, progress)
        for one, decider, start in zip(rules, deciders, starts, strict=True)
    ]
    return SideBySide(designs=designs) if is_list else designs[0]


def _checked_rules(rules: list[Any], same_doses: bool) -> list[Rule]:
    if not rules:
        raise refusal("there is no rule to simulate")
    rules = list(map(as_rule, rules))
    for rule in rules:
        trial_of(rule.program)
    if same_doses:
        rules = [rules[0], *(on_doses_of(rules[0], rule) for rule in rules[1:])]
    names = [rule.name for rule in rules]
    repeated = [name for name in names if names.count(name) > 1]
    if repeated:
        advice = "each is known by its file's name, or in Python by the `name` given to `parse`"
        raise refusal("two of the rules have this name", Place(repeated[0]), advice)
    return rules


def _experiment(
    doses: Doses, scenarios: Any, random: int | None, judged_by: TrueBands, trials: int | None, seed: int
) -> tuple[Experiment, SourceFile | None]:
    if (scenarios is None) == (random is None):
        raise refusal("give either `scenarios`, or a number of `random_scenarios`")
    if scenarios is None:
        most = min(budget.RANDOM_SCENARIOS, budget.RANDOM_PROBABILITIES // len(doses.labels))
        count = budget.whole_number("random_scenarios", random, 1, most)
        names = [f"random {number}" for number in range(1, count + 1)]
        curves = random_curves(doses, judged_by.target, count, seed)
        return Experiment(names, {"dlt": curves}, judged_by, trials, seed), None
    given = read_scenarios(scenarios, doses)
    experiment = Experiment(given.names, {**given.outcomes, "dlt": given.tox}, judged_by, trials, seed)
    return experiment, SourceFile(name=given.input.name, sha256=given.input.sha256)


def _check_size(experiment: Experiment, rules: int, courses: bool) -> None:
    if courses and not experiment.trials:
        raise refusal("an exact calculation samples no trials to list", advice="use --trials with --courses")
    total = (experiment.trials or 0) * len(experiment.names) * rules
    limit, job = (budget.LISTED_TRIALS, "listed") if courses else (budget.ALL_TRIALS, "sampled")
    if total > limit:
        message = f"that is {total:,} trials over all rules and scenarios, and at most {limit:,} can be {job}"
        raise refusal(message, advice="use fewer --trials")


def _characteristics(
    rule: Rule,
    decider: Decider,
    so_far: TrialSoFar,
    experiment: Experiment,
    file: SourceFile | None,
    keep_courses: bool,
    progress: bool,
) -> Characteristics:
    design, judged_by = decider.design, experiment.bands
    courses = Courses(design, so_far.course) if keep_courses else None
    with _progress(rule.name, trial_of(design.program), progress) as report:
        whole = WholeTrials(decider, so_far, experiment, report)
        if experiment.trials:
            whole.sample(experiment.trials, courses)
        else:
            whole.weigh()
    whole.caveats.note_fit(fitted_as_a_run(design))
    scenarios = whole.tally.scenarios(experiment.names)
    return Characteristics(
        **study_fields(rule, design, so_far, whole.caveats),
        method="sampled" if experiment.trials else "exact",
        trials=experiment.trials,
        seed=experiment.seed if experiment.trials else None,
        states=whole.states,
        scenario_file=file,
        random_scenarios=None if file else _over_scenarios(scenarios, experiment),
        bands=[band_record(name, region) for name, region in judged_by.regions.items()],
        overdose=band_record("overdose", judged_by.overdose),
        scenarios=scenarios,
        courses=courses.columns(rule.name, experiment.names) if courses else None,
    )


def _over_scenarios(scenarios: Sequence[Scenario], experiment: Experiment) -> RandomScenarios:
    spreads = []
    for figure in (*HEADLINES, "undecided"):
        values = np.array([getattr(scenario, figure) for scenario in scenarios])
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
        spreads.append(Spread(figure=figure, mean=values.mean(), low=low, median=median, high=high))
    target = experiment.bands.target
    return RandomScenarios(count=len(scenarios), seed=experiment.seed, target=target, spreads=spreads)


def _refuse_sets_of_next_doses(design: Design) -> None:
    """Refused whether or not a sampled trial meets a set, so that no seed is luckier than another."""
    message = f"cannot simulate `all` in `{NEXT_DOSE}`: it can give a set of doses, and a cohort gets one"
    advice = "say which, as in `select highest dose` or `ties lowest dose`"
    branches = design.decisions[NEXT_DOSE].branches
    steps = [step for branch in branches for step in branch.steps if step.selector is None]
    refuse_if_any([design.program.source.problem(step.span, message, advice) for step in steps])


@contextmanager
def _progress(name: str, trial: tree.Trial, shown: bool) -> Iterator[Callable[[int, int], object]]:
    if not shown:
        yield lambda patients, states: None
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}: {n:,} states [{elapsed}]", desc="simulating", leave=False) as bar:

        def report(patients: int, states: int) -> None:
            place = f"{printable(name)}, at patient {patients} of {trial.max_patients}"
            bar.set_description_str(place, refresh=False)
            bar.update(states)

        yield report
