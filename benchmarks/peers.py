"""The one-line rule in other engines, and one BLRM fit in JAGS."""

import shutil
from collections.abc import Callable
from pathlib import Path

import celpy
import numpy as np
import zen

from benchmarks.measure import Command

_JAGS_MODEL = """model {
  theta[1] ~ dnorm(-1.1, 0.25)
  theta[2] ~ dnorm(0, 1)
  for (j in 1:length(x)) { logit(p[j]) <- theta[1] + exp(theta[2]) * x[j] }
  for (i in 1:length(level)) { dlt[i] ~ dbin(p[level[i]], n[i]) }
}"""


def rows(doses: list[int], columns: dict[str, np.ndarray], table: int) -> list[dict[str, float]]:
    return [
        {"dose": dose, **{name: float(values[table, i]) for name, values in columns.items()}}
        for i, dose in enumerate(doses)
    ]


def zen_rule() -> Callable[[list[dict[str, float]]], float]:
    """The highest qualifying dose, or 0."""
    compiled = zen.compile_expression("max(map(doses, #.overdose <= 0.25 and #.target >= 0.20 ? #.dose : 0))")
    return lambda table: compiled.evaluate({"doses": table})


def cel_rule() -> Callable[[list[dict[str, float]]], object]:
    """The qualifying doses. CEL has no `max`, so taking the last is left out, in its favour."""
    environment = celpy.Environment(runner_class=celpy.CompiledRunner)
    program = environment.program(
        environment.compile("doses.filter(d, d.overdose <= 0.25 && d.target >= 0.20)")
    )
    return lambda table: program.evaluate({"doses": celpy.json_to_cel(table)})


def numpy_highest_qualifying(target: np.ndarray, overdose: np.ndarray) -> np.ndarray:
    """Each table's index, or -1. It has no tolerance, no unknowns and no checks."""
    eligible = (overdose <= 0.25) & (target >= 0.20)
    return np.where(eligible.any(axis=1), eligible.shape[1] - 1 - eligible[:, ::-1].argmax(axis=1), -1)


def numpy_max_target(target: np.ndarray, overdose: np.ndarray) -> np.ndarray:
    admissible = overdose <= 0.25
    return np.where(admissible.any(axis=1), np.where(admissible, target, -1).argmax(axis=1), -1)


def jags_fit(folder: Path, doses: list[int], data: dict[str, list[int]]) -> tuple[Command, Command]:
    """10,000 draws after 1,000 of burn-in, kept in memory; and an empty JAGS run, whose time is taken off."""
    if not shutil.which("jags"):
        raise SystemExit("the benchmarks need JAGS: on Debian, `apt-get install jags`")
    levels = sorted(set(data["dose"]))
    values = {
        "x": np.log(np.array(doses) / (6 * len(doses))).tolist(),
        "level": [doses.index(dose) + 1 for dose in levels],
        **{
            name: [
                sum(v for v, d in zip(data[name], data["dose"], strict=True) if d == dose) for dose in levels
            ]
            for name in ("n", "dlt")
        },
    }
    (folder / "data.R").write_text(
        "".join(f'"{name}" <- c({", ".join(map(str, cells))})\n' for name, cells in values.items())
    )
    (folder / "model.bug").write_text(_JAGS_MODEL)
    steps = f'model in "{folder}/model.bug"\ndata in "{folder}/data.R"\n'
    (folder / "fit.jags").write_text(
        steps + "compile\ninitialize\nupdate 1000\nmonitor p\nupdate 10000\nexit\n"
    )
    (folder / "empty.jags").write_text("exit\n")
    return Command(folder / "fit.jags", program=["jags"]), Command(folder / "empty.jags", program=["jags"])
