"""`simulate`: a rule's operating characteristics in each scenario."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from doserule.core.errors import DoseRuleError, refusal
from doserule.evidence import read_scenarios
from doserule.language.bands import bands_of
from doserule.language.compiler import refuse_if_any
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import Characteristics, SourceFile
from doserule.records.curve import Band
from doserule.rule import Rule
from doserule.simulation import budget
from doserule.simulation.design import Design
from doserule.simulation.stages import stages
from doserule.simulation.tally import Tally
from doserule.simulation.undecided_examples import Causes

DEFAULT_SEED = 1


def simulate(
    rule: Rule,
    scenarios: Any,
    *,
    trials: int | None = None,
    seed: int = DEFAULT_SEED,
    exact: bool = False,
    executor: Executor | None = None,
    progress: bool = False,
) -> Characteristics:
    """Sample `trials` trials in each scenario, or with `exact`, weigh every trial that can happen.

    `scenarios` is a path, a mapping of columns or a frame: a name, then each dose's true DLT probability.
    `executor` spreads the work, and never changes the result. `progress` writes to standard error.
    """
    if bool(exact) == (trials is not None):
        raise refusal("give either `trials`, as in `trials=10000`, or `exact=True`")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise refusal(f"`executor` is a concurrent.futures.Executor, not {type(executor).__name__}")
    trials = None if exact else budget.whole_number("trials", trials, 1, budget.TRIALS)
    used_seed = None if exact else budget.whole_number("seed", seed, 0, budget.SEED)
    design = Design(rule)
    _refuse_sets_of_next_doses(design)
    truth, bands, causes = read_scenarios(scenarios, design.doses), bands_of(rule.program), Causes(design)

    tallies = [Tally(design, name, tox, bands) for name, tox in zip(truth.names, truth.tox, strict=True)]
    states = 0
    with _progress(design.trial.max_patients, progress) as report:
        for stage in stages(design, truth, trials, used_seed, executor, report):
            states += len(stage.states)
            causes.note(stage.states, stage.steps)
            if stage.patients == 0 and causes.examples:
                advice = "the size is read before the first cohort too, when no dose is `current`"
                message = f"no trial can start, since {causes.examples[0].cause}"
                raise DoseRuleError(rule.program.source.problem(design.trial.sizes[0].span, message, advice))
            for tally, weights in zip(tallies, stage.weights, strict=True):
                tally.add(stage, weights)
    return Characteristics(
        **design.study(),
        method="exact" if exact else "sampled",
        trials=trials,
        seed=used_seed,
        states=states,
        scenario_file=SourceFile(name=truth.input.name, sha256=truth.input.sha256),
        bands=[
            Band(name=name, interval=" or ".join(map(str, region)), limits=[part[:2] for part in region])
            for name, region in bands.items()
        ],
        scenarios=[tally.scenario(trials) for tally in tallies],
        undecided_examples=causes.examples,
    )


def _refuse_sets_of_next_doses(design: Design) -> None:
    """Refused whether or not a sampled trial meets a set, so that no seed is luckier than another."""
    message = f"cannot simulate `all` in `{NEXT_DOSE}`: it can give a set of doses, and a cohort gets one"
    advice = "say which, as in `select highest dose` or `ties lowest dose`"
    steps = [step for branch in design.next_dose.branches for step in branch.steps if step.selector is None]
    refuse_if_any([design.program.source.problem(step.span, message, advice) for step in steps])


@contextmanager
def _progress(max_patients: int, shown: bool) -> Iterator[Callable[[int, int], object]]:
    if not shown:
        yield lambda patients, states: None
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}: {n:,} states [{elapsed}]", desc="simulating", leave=False) as bar:

        def report(patients: int, states: int) -> None:
            bar.set_description_str(f"at patient {patients} of {max_patients}", refresh=False)
            bar.update(states)

        yield report
