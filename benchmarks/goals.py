"""The speed goals, each as a ratio to a peer that is timed in the same run."""

import itertools
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import doserule
from benchmarks import inputs, peers
from benchmarks.measure import Command, duration, peak_bytes, seconds

HEADER = ("work", "doserule", "peer", "its time", "ratio", "goal", "met")
EXAMPLES = Path(__file__).parent.parent / "examples"
Row = tuple[str, ...]


def faster(work: str, ours: float, peer: str, theirs: float, goal: float) -> Row:
    ratio = theirs / ours
    return (
        work,
        duration(ours),
        peer,
        duration(theirs),
        f"{ratio:,.{int(ratio < 100)}f}× faster",
        f"{goal:,}×",
        "yes" if ratio >= goal else "**no**",
    )


def within(work: str, ours: float, peer: str, theirs: float, goal: float) -> Row:
    ratio = ours / theirs
    return (
        work,
        duration(ours),
        peer,
        duration(theirs),
        f"{ratio:.2f}× the time",
        f"{goal}×",
        "yes" if ratio <= goal else "**no**",
    )


def batch(folder: Path) -> Iterator[Row]:
    count, doses = 1_000_000, inputs.amounts(10)
    columns, in_zen = inputs.tables(count, 10), peers.zen_rule()
    sample = [peers.rows(doses, columns, table) for table in range(5000)]
    rules = {
        "one-line rule": (inputs.ONE_LINE, peers.numpy_highest_qualifying),
        "max-target": (inputs.MAX_TARGET, peers.numpy_max_target),
    }
    for name, (text, by_hand) in rules.items():
        rule = doserule.parse(text)
        selected = rule.run_batch({"dose": doses, **columns})["final"].selected
        assert np.array_equal(selected, np.arange(10) == by_hand(**columns)[:, None])
        ours, floor, theirs = seconds(
            lambda rule=rule: rule.run_batch({"dose": doses, **columns}),
            lambda by_hand=by_hand: by_hand(**columns),
            lambda: list(map(in_zen, sample)),
        )
        if text == inputs.ONE_LINE:
            assert list(map(in_zen, sample)) == (selected[: len(sample)] @ doses).tolist()
            yield faster(f"batch, {name}, per table", ours / count, "zen-engine", theirs / len(sample), 100)
        yield within(f"batch, {name}, per table", ours / count, "hand-written numpy", floor / count, 2)


def one_decision(folder: Path) -> Iterator[Row]:
    rule, summary, in_cel = doserule.parse(inputs.ONE_LINE), inputs.summary(10), peers.cel_rule()
    table = peers.rows(summary["dose"], inputs.tables(1, 10), 0)
    assert rule.run(summary=summary).decisions[0].doses == [str(int(in_cel(table)[-1]["dose"]))]
    ours, sealed, theirs = seconds(
        lambda: rule.run(summary=summary), lambda: rule.run(summary=summary).digest, lambda: in_cel(table)
    )
    yield within("one traced decision", ours, "cel-python, untraced", theirs, 2)
    yield within("the same, and sealed", sealed, "cel-python, untraced", theirs, 2)


def commands(folder: Path) -> Iterator[Row]:
    from_summary = ("run", "max-target", "--summary", EXAMPLES / "neuenschwander-2008.csv")
    from_data = ("run", EXAMPLES / "neuenschwander.rule", "--data", EXAMPLES / "neuenschwander-2008-data.csv")
    Command(*from_data, "--trace", folder / "real.json")()
    timed = {
        "`run --summary`": Command(*from_summary),
        "`run --data`": Command(*from_data),
        "`run --data`, beta model": Command("run", "boin", "--data", from_data[-1]),
        # A rule that can be walked takes seconds by design: see walks.py.
        "`check`, static": Command("check", "max-target"),
        "`verify`, with a refit": Command("verify", folder / "real.json"),
    }
    # pydantic loads next to nothing until BaseModel is asked for, so both readings of "importing" are timed.
    imports = ("import numpy, lark; from pydantic import BaseModel", "import numpy, lark, pydantic")
    *ours, usable, bare = seconds(
        *timed.values(), *(Command("-c", code, program=[sys.executable]) for code in imports), budget=4
    )
    for name, own in zip(timed, ours, strict=True):
        yield within(name, own, "numpy, lark and `pydantic.BaseModel`", usable, 2)
    for name, own in zip(timed, ours, strict=True):
        yield within(name, own, "bare `import numpy, lark, pydantic`", bare, 2)


def draws(folder: Path) -> Iterator[Row]:
    (path,), rule = inputs.draws_files(folder, "wide", 1_000_000), doserule.parse(inputs.model_rule(10))
    ours, theirs = seconds(
        lambda: rule.run(draws=path), lambda: np.loadtxt(path, delimiter=",", skiprows=1), budget=4
    )
    yield within("a million draws × 10 doses from CSV", ours, "`numpy.loadtxt`", theirs, 2.5)
    peak = peak_bytes(lambda: rule.run(draws=path)) / 1e6
    yield (
        "its peak memory",
        f"{peak:.0f} MB",
        "the array",
        "80 MB",
        f"{peak / 80:.2f}× the size",
        "4×",
        "yes" if peak <= 320 else "**no**",
    )


def against_jags(folder: Path) -> Iterator[Row]:
    data, means = inputs.data(10), (-1.1 + step * 1e-6 for step in itertools.count())
    fit, start_up = peers.jags_fit(folder, inputs.amounts(10), data)
    texts = (inputs.model_rule(10, mean) for mean in means)
    # Each rule has a prior of its own, and is run once, so that no fit can have been kept.
    unfitted = [doserule.parse(next(texts)) for _ in range(600)]
    timed = {
        "data to a traced decision, with a new model": lambda: unfitted.pop().run(data=data),
        "the same from the rule's text, and sealed": lambda: (
            doserule.parse(next(texts)).run(data=data).digest
        ),
    }
    tenfold = [lambda call=call: [call() for _ in range(10)] for call in timed.values()]
    whole, empty, *own = seconds(fit, start_up, *tenfold)
    for work, ours in zip(timed, own, strict=True):
        yield faster(work, ours / 10, "one JAGS fit", whole - empty, 10)

    scenarios = ("simulate", "full-protocol", "--scenarios", EXAMPLES / "scenarios.csv")
    sampled, exact = (
        Command(*scenarios, "--trials", 10_000, "--seed", 1, "--json"),
        Command(*scenarios, "--exact"),
    )
    results = json.loads(subprocess.run(sampled.argv, capture_output=True, check=True).stdout)["scenarios"]
    cohorts = np.mean([sum(scenario["patients"]) for scenario in results]) / 3
    ours, exactly = seconds(sampled, exact, budget=3)
    per_trial = ours / (10_000 * len(results))
    yield faster(
        "`simulate`, per trial",
        per_trial,
        f"a JAGS fit for each of {cohorts:.1f} cohorts",
        cohorts * (whole - empty),
        5000,
    )
    allowed = 10_000 * len(results) * cohorts * (whole - empty) / 5000
    yield within("`simulate --exact`", exactly, "those trials at 5,000× JAGS", allowed, 1)
    yield within("`simulate --exact`", exactly, f"{len(results)} × 10,000 sampled trials", ours, 1)


def random_trials(folder: Path) -> Iterator[Row]:
    """JAGS takes longer for each dose that was tried, and doserule hardly does, so one trial says little."""
    times = sorted((_sealed_and_jags(folder, seed) for seed in range(15)), key=lambda pair: pair[1] / pair[0])
    for which, (ours, theirs) in {"worst": times[0], "median": times[7], "best": times[-1]}.items():
        yield faster(f"text to sealed trace, {which} of 15 random trials", ours, "one JAGS fit", theirs, 10)


def _sealed_and_jags(folder: Path, seed: int) -> tuple[float, float]:
    doses, data = inputs.random_trial(seed)
    texts = (inputs.model_rule(doses, -1.1 + step * 1e-6) for step in itertools.count())
    whole, empty, tenfold = seconds(
        *peers.jags_fit(folder, inputs.amounts(doses), data),
        lambda: [doserule.parse(next(texts)).run(data=data).digest for _ in range(10)],
    )
    return tenfold / 10, whole - empty


PARTS = (batch, one_decision, commands, draws, against_jags, random_trials)
