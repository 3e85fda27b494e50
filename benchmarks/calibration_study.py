"""Are a sampled model's stated errors honest? `python -m benchmarks.calibration_study [TRIALS]`

Each seeded random trial is fitted as a run fits it. The truth comes from other chains of the same sampler,
which first run as long as several fits, and then give many times the draws. Its own error is allowed for.
Such chains would miss the same modes, so mixture priors are held against the BLRM's quadrature instead.
"""

import sys
from collections import defaultdict

import numpy as np

import doserule
from doserule.inference.fitting import model_tables
from doserule.inference.likelihood import Observations
from doserule.inference.sampler import Sampler
from doserule.language import tree
from doserule.trial.course import Borrowed, Cohort, Course
from doserule.trial.history import History

KINDS = (
    "two drugs",
    "time to event",
    "exchangeable",
    "EXNEX",
    "EXNEX, groups in conflict",
    "two drugs, EXNEX",
)
_WEIGHTS = ([0.5, 0.5], [0.9, 0.1], [0.99, 0.01], [0.999, 0.001], [0.9, 0.09, 0.01])
_DISCARDED_STEPS, _KEPT_STEPS = 40, 120
_BANDS = "define target = P(0.16 <= {0} < 0.33); define overdose = P({0} >= 0.33); select all; else none"


def random_trial(kind: str, rng: np.random.Generator) -> tuple[str, Course]:
    """A rule whose model is named `{0}`, and its patients."""
    drugs, groups = (2 if "two drugs" in kind else 1), (0 if kind in KINDS[:2] else int(rng.integers(1, 4)))
    prior = f"normal(mean = [{rng.uniform(-2.5, 0):.2f}, 0], sd = {rng.choice(['[2, 1]', '[1, 0.5]'])})"
    spread = rng.choice([0.125, 0.25, 0.5])
    between = f", between = lognormal(median = [{spread}, {spread / 2}], sd = 0.707)" if groups else ""
    if "EXNEX" in kind:
        between += f", exchangeable = {rng.choice([0.5, 0.8, 0.9])}"
    text = "doses 10, 20, 40, 60 mg;" if drugs == 1 else "doses a = 10, 20, 40 mg with b = 20, 40 mg;"
    if groups:
        text += 'group "own" borrows from ' + ", ".join(f'"g{group}"' for group in range(groups)) + ";"
    curve = f"blrm(reference = 40, prior = {prior}{between}{', window = 28' if kind == KINDS[1] else ''})"
    if drugs == 2:
        eta = ", between = lognormal(median = 0.125, sd = 0.707)" if groups else ""
        curve = f"combination(a = {curve}, b = {curve}, interaction = saturating(mean = 0, sd = 1{eta}))"
    text += f"model {{0}} = {curve}; {_BANDS}"

    grid = doserule.parse(text.format("risk")).program.doses.grid
    intercept, apart = rng.normal(-1.2, 0.7), (2.0 if "conflict" in kind or drugs == 2 else 0.3)

    def patients(size: int) -> list[tuple[int, int, int]]:
        tox = 1 / (
            1 + np.exp(-intercept - rng.normal(0, apart)) * (40 / grid.mean(axis=1)) ** rng.uniform(0.5, 2)
        )
        n = 3 * rng.integers(0, size, len(grid))
        return [(dose, int(n[dose]), int(rng.binomial(n[dose], tox[dose]))) for dose in np.flatnonzero(n)]

    cohorts = [Cohort(*row) for row in patients(4)]
    if kind == KINDS[1]:
        cohorts.append(Cohort(int(rng.integers(4)), 0, 0, 3, followup=tuple(np.sort(rng.uniform(1, 27, 3)))))
    borrowed = [
        Borrowed(f"g{group}", tuple(grid[dose]), n, dlt)
        for group in range(groups)
        for dose, n, dlt in patients(8)
    ]
    return text, Course(tuple(cohorts), True, tuple(borrowed))


def errors_in_mcse(text: str, course: Course) -> tuple[np.ndarray, int]:
    """Over three fits, whose seeds differ since their models' names do; and how many were distrusted."""
    program = doserule.parse(text.format("truth")).program
    history = History.of_course(course, len(program.doses.labels), ["pending"])
    observations = Observations(program, "truth", program.doses, course)
    sampler = Sampler(observations, observations.counts(history)[0])
    sampler.draws(_DISCARDED_STEPS)
    tox = sampler.draws(_KEPT_STEPS)
    by_chain = np.vstack([(tox >= 0.16) & (tox < 0.33), tox >= 0.33]).mean(axis=2)
    truth, own_error = by_chain.mean(axis=1), by_chain.std(axis=1) / np.sqrt(by_chain.shape[1])

    scores, distrusted = [np.empty(0)], 0
    for name in ("first", "second", "third"):
        program = doserule.parse(text.format(name)).program
        nodes = [node for node in tree.walk(program.expressions()) if isinstance(node, tree.Posterior)]
        [table] = model_tables(program, program.doses, history, nodes, course=course)
        value, mcse = (
            np.concatenate([getattr(c, part) for c in table.columns.values()]) for part in ("values", "mcse")
        )
        if table.distrusted:
            distrusted += 1
        else:
            # A normal error cannot describe an event that a few draws at most will meet.
            common = (truth > 0.001) & (truth < 0.999)
            scores.append((value - truth)[common] / np.hypot(mcse, own_error)[common])
    return np.concatenate(scores), distrusted


def mixture_errors(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The same for one fit of a random mixture, to data that take no notice of it."""
    components = [
        f"normal(weight = {weight}, mean = [{rng.uniform(-4, 3):.2f}, {rng.uniform(-1, 1):.2f}], "
        f"sd = [{rng.choice([0.1, 0.3, 1, 2])}, {rng.choice([0.15, 0.5, 1, 2])}], "
        f"correlation = {rng.uniform(-0.9, 0.9):.2f})"
        for weight in _WEIGHTS[rng.integers(len(_WEIGHTS))]
    ]
    n = rng.choice([3, 6, 20, 60, 250], 4)
    data = {"dose": [10, 20, 40, 60], "n": n, "dlt": rng.binomial(n, np.sort(rng.random(4)))}
    trace = doserule.parse(
        f"model blrm(reference = 40, prior = [{', '.join(components)}]);"
        "define truth = P(tox >= 0.33); define sampled = P(2 * tox >= 0.66); select all; else none"
    ).run(data=data)
    if any(finding.code == "fit-not-converged" for finding in trace.findings):
        return np.empty(0), 1
    common = [row for row in trace.table if 0.001 < row.values["truth"] < 0.999]
    return np.array(
        [(row.values["sampled"] - row.values["truth"]) / row.mcse["sampled"] for row in common]
    ), 0


def main(trials: int) -> None:
    rng, found = np.random.default_rng(1), defaultdict(list)
    for index in range(trials):
        kind = KINDS[index % len(KINDS)]
        result = errors_in_mcse(*random_trial(kind, rng))
        found[kind].append(result)
        found["all"].append(result)
    found["mixture priors"] = [mixture_errors(rng) for _ in range(3 * trials)]
    print("| model | fits | distrusted | probabilities | within two errors | largest, in errors |")
    print("| --- " * 6 + "|")
    for kind in (*KINDS, "all", "mixture priors"):
        scores = np.abs(np.concatenate([one for one, _ in found[kind]]))
        fits = len(found[kind]) * (1 if kind == "mixture priors" else 3)
        cells = [kind, fits, sum(count for _, count in found[kind]), f"{len(scores):,}"]
        print("|", " | ".join(map(str, [*cells, f"{(scores <= 2).mean():.1%}", f"{scores.max():.1f}"])), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 120)
