"""The speed goals of `simulate`, each as a ratio of times that are taken in the same run.

Set DOSERULE_BEFORE to the `doserule` command of release 0.1.0, to compare with it.
"""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import doserule
from benchmarks.goals import EXAMPLES, HEADER, Row, faster, within
from benchmarks.measure import Command, seconds

__all__ = ["HEADER", "PARTS"]

_TWO_DRUGS = """
doses x = 10, 20, 40 mg with y = 100, 200, 300 mg;
model combination(
  x = blrm(reference = 40, prior = normal(mean = [logit(0.2), 0], sd = [1.5, 0.8])),
  y = blrm(reference = 300, prior = normal(mean = [logit(0.1), 0], sd = [1, 0.5])),
  interaction = saturating(mean = 0, sd = 0.6));
trial cohorts(start = "10+100", size = 3, max_patients = 24, result = mtd);
define target = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);
define steps = level(x) + level(y);
admissible where overdose <= 0.25;
decision next_dose {
  admissible where steps <= steps at current + 1;
  select highest target; ties lowest x, lowest y; else none "too toxic";
}
decision mtd { eligible where n >= 3; select highest target; ties lowest x, lowest y; else none "no MTD"; }
"""
_TWO_DRUGS_IN_JAGS = """model {
  a[1] ~ dnorm(logit(0.2), 1 / 2.25); b[1] ~ dnorm(0, 1 / 0.64)
  a[2] ~ dnorm(logit(0.1), 1); b[2] ~ dnorm(0, 4); eta ~ dnorm(0, 1 / 0.36)
  for (d in 1:9) {
    alone[d] <- 1 - (1 - ilogit(a[1] + exp(b[1]) * log(x[d]))) * (1 - ilogit(a[2] + exp(b[2]) * log(y[d])))
    p[d] <- ilogit(logit(alone[d]) + eta * 2 * x[d] * y[d] / (1 + x[d] * y[d]))
  }
  for (c in 1:4) { dlt[c] ~ dbin(p[level[c]], 3) }
}"""
_HALF_WAY = """"x" <- c(0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 1, 1, 1)
"y" <- c(0.333, 0.667, 1, 0.333, 0.667, 1, 0.333, 0.667, 1)
"level" <- c(1, 2, 5, 6)
"dlt" <- c(0, 0, 0, 1)
"""


def _design(
    doses: int, max_patients: int, stops: bool = True, figure: str = "P(tox >= 0.33)", limit: float = 0.25
) -> str:
    stopping = 'require n < 9 or target < 0.5 else none "enough";' if stops else ""
    amounts = np.geomspace(5, 160, doses).round(3)
    return f"""
        doses {", ".join(f"{amount:g}" for amount in amounts)} mg;
        model blrm(reference = 80, prior = normal(mean = [-1.1, 0], sd = [2, 1]));
        trial cohorts(start = 5, size = 3, max_patients = {max_patients}, result = mtd);
        define target = P(0.16 <= tox < 0.33); define risk = {figure};
        admissible where risk <= {limit};
        decision next_dose {{
          admissible where dose <= 2 * dose at current; select highest dose;
          {stopping} else none "too toxic";
        }}
        decision mtd {{ eligible where n >= 3; select highest target; ties lowest dose; else none }}"""


def _files(folder: Path, text: str) -> tuple[Path, str, Path]:
    """A rule and five scenarios, as the arguments of `simulate`."""
    doses = doserule.parse(text).program.doses
    assert doses is not None and doses.amounts is not None
    rule, scenarios = (folder / f"{abs(hash(text))}.{kind}" for kind in ("rule", "csv"))
    lines = [",".join(["scenario", *doses.labels])]
    for mtd in (15, 30, 60, 100, 150):
        tox = 1 / (1 + 3 * (mtd / doses.amounts) ** 1.3)
        lines.append(",".join([f"MTD {mtd}", *(f"{p:.4f}" for p in tox)]))
    rule.write_text(text)
    scenarios.write_text("\n".join(lines))
    return rule, "--scenarios", scenarios


def _call(folder: Path, text: str, **options: object) -> Callable[[], object]:
    """From the rule's text, so that nothing is kept from an earlier round."""
    scenarios = _files(folder, text)[2]
    return lambda: doserule.simulate(doserule.parse(text), scenarios, **options)


def two_drugs(folder: Path) -> Iterator[Row]:
    if not shutil.which("jags"):
        raise SystemExit("the benchmarks need JAGS: on Debian, `apt-get install jags`")
    steps = f'model in "{folder}/model.bug"\ndata in "{folder}/data.R"\ncompile\ninitialize\n'
    files = {
        "model.bug": _TWO_DRUGS_IN_JAGS,
        "data.R": _HALF_WAY,
        "a.rule": _TWO_DRUGS,
        "empty.jags": "exit\n",
    }
    files["fit.jags"] = steps + "update 1000\nmonitor p\nupdate 10000\nexit\n"
    tox = dict(
        zip(
            doserule.parse(_TWO_DRUGS).program.doses.labels,
            ["0.04", "0.07", "0.12", "0.09", "0.15", "0.24", "0.22", "0.35", "0.5"],
            strict=True,
        )
    )
    files["s.csv"] = f"scenario,{','.join(tox)}\ns,{','.join(tox.values())}\n"
    for name, text in files.items():
        (folder / name).write_text(text)

    trials = 20_000
    [found] = doserule.simulate(doserule.parse(_TWO_DRUGS), folder / "s.csv", trials=500).scenarios
    cohorts = found.sample_size / 3
    ours, fit, start_up = seconds(
        Command("simulate", folder / "a.rule", "--scenarios", folder / "s.csv", "--trials", trials),
        *(Command(folder / name, program=["jags"]) for name in ("fit.jags", "empty.jags")),
    )
    peer = f"a JAGS fit for each of {cohorts:.1f} cohorts"
    yield faster(
        "`simulate`, per two-drug trial of 20,000", ours / trials, peer, cohorts * (fit - start_up), 5000
    )


def quantiles(folder: Path) -> Iterator[Row]:
    """Each pair makes the same decisions, and so meets the same states."""
    for figure, share in (("quantile(tox, 0.75)", 0.25), ("median(tox)", 0.5)):
        designs = _design(10, 30, figure=figure, limit=0.33), _design(10, 30, limit=share)
        ours, with_p = seconds(*(_call(folder, text, trials=10_000) for text in designs))
        yield within(f"a rule with `{figure}`", ours, "the same design with `P`", with_p, 5)


def too_large(folder: Path) -> Iterator[Row]:
    def refused(text: str) -> None:
        try:
            doserule.simulate(doserule.parse(text), EXAMPLES / "scenarios.csv", exact=True)
        except doserule.DoseRuleError as error:
            if "--trials" in str(error):
                return
        raise RuntimeError("this design was not refused for its size")

    text, usual = doserule.load("full-protocol").text, "size = 3, max_patients = 30"
    larger = {"60 patients": "size = 3, max_patients = 60", "30 one at a time": "size = 1, max_patients = 30"}
    whole, *times = seconds(
        lambda: doserule.simulate(doserule.parse(text), EXAMPLES / "scenarios.csv", exact=True),
        *(partial(refused, text.replace(usual, trial)) for trial in larger.values()),
    )
    for name, ours in zip(larger, times, strict=True):
        yield within(f"refusing `--exact` for {name}", ours, "`--exact` for `full-protocol`", whole, 3)


def long_trials(folder: Path) -> Iterator[Row]:
    """With no stopping rule, these meet a quarter of a million states."""
    arguments = ("simulate", *_files(folder, _design(15, 60, stops=False)), "--trials", 10_000)
    commands = [Command(*arguments), Command(*arguments, "--jobs", 2)]
    if before := os.environ.get("DOSERULE_BEFORE"):
        commands.append(Command(*arguments, program=shlex.split(before)))
    alone, shared, *released = seconds(*commands, budget=25)
    work = "15 doses, 60 patients, 50,000 trials"
    for time in released:
        yield faster(work, alone, "release 0.1.0", time, 3)
    yield faster(f"{work}, with `--jobs 2`", shared, "one process", alone, 1.5)


def many_doses(folder: Path) -> Iterator[Row]:
    fewer, more = seconds(*(_call(folder, _design(doses, 30), trials=400) for doses in (100, 300)))
    yield within("2,000 trials of 300 doses", more, "100 doses", fewer, 3)
    fewer, more = seconds(
        *(Command("simulate", *_files(folder, _design(doses, 30)), "--trials", 400) for doses in (100, 300)),
        budget=4,
    )
    yield within("the same, as a command", more, "100 doses", fewer, 3)


PARTS = (two_drugs, quantiles, too_large, long_trials, many_doses)
