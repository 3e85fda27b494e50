"""Sampled models beside JAGS: `python -m benchmarks.joint_models`.

The patients are OncoBayes2's `codata_combo2` (Neuenschwander, Roychoudhury and Schmidli, 2016), summed.
Both sides are judged by their least certain probability: an error of e counts as 0.25 / e² effective draws.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import doserule
from benchmarks.goals import Row, faster
from benchmarks.measure import Command, seconds

GROUPS = ("trial_AB", "trial_A", "trial_B", "IIT")
ROWS = [
    *[(0, *row) for row in [(3, 400, 6, 0), (3, 800, 9, 3), (6, 400, 13, 4), (4.5, 600, 10, 2)]],
    *[(1, a, 0, n, dlt) for a, n, dlt in [(3, 6, 0), (4.5, 9, 0), (6, 17, 0), (8, 6, 4)]],
    *[(2, 0, b, n, 0) for b, n in [(33.3, 3), (50, 3), (100, 4), (200, 9), (400, 15)]],
    *[(2, 0, 800, 20, 2), (2, 0, 1120, 17, 4), (3, 3, 400, 3, 0), (3, 3, 800, 7, 5)],
    *[(3, 4.5, 400, 3, 0), (3, 6, 400, 6, 0), (3, 6, 600, 3, 2)],
]
"""Group, the amounts of the two drugs, patients and DLTs."""
CANDIDATES = [(a, b) for a in (3, 4.5, 6, 8) for b in (400, 600, 800)]

_RULE = """doses a = 3, 4.5, 6, 8 mg with b = 400, 600, 800 mg; {group}
model combination(
  a = blrm(reference = 6, prior = normal(mean = [logit(0.2), 0], sd = [2, 1]){curve}),
  b = blrm(reference = 960, prior = normal(mean = [logit(0.2), 0], sd = [2, 1]){curve}),
  interaction = linear(mean = 0, sd = 1.121{interaction}));
define target = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);
admissible where overdose <= 0.25;
"""
_JAGS = """model {{
  for (d in 1:2) {{
    mu[d, 1] ~ dnorm(logit(0.2), 0.25)
    mu[d, 2] ~ dnorm(0, 1)
    {curves}
  }}
  mu_eta ~ dnorm(0, pow(1.121, -2))
  {interaction}
  for (i in 1:length(group)) {{
    for (d in 1:2) {{ q[i, d] <- 1 - given[i, d] * ilogit(alpha[group[i], d] + beta[group[i], d] * x[i, d]) }}
    p[i] <- ilogit(logit(1 - q[i, 1] * q[i, 2]) + eta[group[i]] * product[i])
  }}
  for (i in 1:length(n)) {{ dlt[i] ~ dbin(p[i], n[i]) }}
}}"""
_ONE_CURVE = "alpha[1, d] <- mu[d, 1]\n beta[1, d] <- exp(mu[d, 2])"
_GROUP_CURVES = """tau[d, 1] ~ dlnorm(log(0.25), pow(0.707, -2))
    tau[d, 2] ~ dlnorm(log(0.125), pow(0.707, -2))
    rho[d] ~ dunif(-1, 1)
    for (g in 1:4) {{
      for (k in 1:2) {{ z[g, d, k] ~ dnorm(0, 1) }}
      shared[g, d, 1] <- mu[d, 1] + tau[d, 1] * z[g, d, 1]
      shared[g, d, 2] <- mu[d, 2] + tau[d, 2] * (rho[d] * z[g, d, 1] + sqrt(1 - rho[d]^2) * z[g, d, 2])
      {}
    }}"""
_EXCHANGEABLE = "alpha[g, d] <- shared[g, d, 1]\n beta[g, d] <- exp(shared[g, d, 2])"
_EXNEX = """follows[g, d] ~ dbern(0.8)
      alone[g, d, 1] ~ dnorm(logit(0.2), 0.25)
      alone[g, d, 2] ~ dnorm(0, 1)
      alpha[g, d] <- ifelse(follows[g, d], shared[g, d, 1], alone[g, d, 1])
      beta[g, d] <- exp(ifelse(follows[g, d], shared[g, d, 2], alone[g, d, 2]))"""
_GROUP_ETAS = """tau_eta ~ dlnorm(log(0.125), pow(0.707, -2))
  for (g in 1:4) { z_eta[g] ~ dnorm(0, 1)\n eta[g] <- mu_eta + tau_eta * z_eta[g] }"""
_BETWEEN = ", between = lognormal(median = [0.25, 0.125], sd = 0.707)"


class Case(NamedTuple):
    name: str
    curve: str
    jags_curves: str

    @property
    def rows(self) -> list[tuple[float, ...]]:
        return ROWS if self.curve else ROWS[:4]

    def header(self) -> str:
        """The rule, but for its decisions."""
        if not self.curve:
            return _RULE.format(group="", curve="", interaction="")
        group = 'group "{}" borrows from "{}", "{}", "{}";'.format(*GROUPS)
        between = ", between = lognormal(median = 0.125, sd = 0.707)"
        return _RULE.format(group=group, curve=self.curve, interaction=between)

    def data(self) -> dict[str, list[object]]:
        group, a, b, n, dlt = map(list, zip(*self.rows, strict=True))
        counts = {"a": a, "b": b, "n": n, "dlt": dlt}
        return {"group": [GROUPS[at] for at in group], **counts} if self.curve else counts


CASES = (
    Case("two drugs", "", _ONE_CURVE),
    Case("four trials, exchangeable", _BETWEEN, _GROUP_CURVES.format(_EXCHANGEABLE)),
    Case("four trials, EXNEX", f"{_BETWEEN}, exchangeable = 0.8", _GROUP_CURVES.format(_EXNEX)),
)


def jags(folder: Path, case: Case, draws: int, write: bool = False) -> Command:
    """One chain, non-centred, after 1,000 draws of burn-in."""
    group, a, b, n, dlt = np.array(case.rows).T
    ratios = np.vstack([np.column_stack([a, b]), CANDIDATES]) / [6, 960]
    values = {
        "group": np.append(group, [0] * len(CANDIDATES)) + 1,
        "given": 1.0 * (ratios > 0),
        "x": np.log(np.where(ratios > 0, ratios, 1)),
        "product": ratios.prod(axis=1),
        "n": n,
        "dlt": dlt,
    }
    lines = []
    for name, cells in values.items():
        numbers, shape = (", ".join(map(str, part)) for part in (cells.ravel("F"), cells.shape))
        lines.append(f'"{name}" <- structure(c({numbers}), .Dim = c({shape}))\n')
    (folder / "data.R").write_text("".join(lines))
    etas = _GROUP_ETAS if case.curve else "eta[1] <- mu_eta"
    (folder / "model.bug").write_text(_JAGS.format(curves=case.jags_curves, interaction=etas))
    steps = [f'model in "{folder}/model.bug"', f'data in "{folder}/data.R"', "compile", "initialize"]
    steps += ["update 1000", f"monitor p[{len(n) + 1}:{len(ratios)}]", f"update {draws}"]
    if write:
        steps.append(f'coda *, stem("{folder}/")')
    script = folder / f"{draws}-{write}.jags"
    script.write_text("\n".join([*steps, "exit\n"]))
    return Command(script, program=["jags"])


def jags_probabilities(folder: Path, case: Case, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """`target` at each dose and then `overdose`, with their errors from the means of 100 batches."""
    jags(folder, case, draws, write=True)()
    tox = np.loadtxt(folder / "chain1.txt", usecols=1).reshape(len(CANDIDATES), 100, -1)
    means = np.vstack([(tox >= 0.16) & (tox < 0.33), tox >= 0.33]).mean(axis=2)
    return means.mean(axis=1), means.std(axis=1, ddof=1) / 10


def sampled_fits(folder: Path) -> Iterator[Row]:
    draws = 50_000
    for case in CASES:
        rule, data = doserule.parse(case.header() + "select all; else none"), case.data()
        table = rule.run(data=data).table
        values, errors = (
            np.array([getattr(row, part)[name] for name in ("target", "overdose") for row in table])
            for part in ("values", "mcse")
        )
        their_values, their_errors = jags_probabilities(folder, case, draws)
        assert (np.abs(values - their_values) < 5 * np.hypot(errors, their_errors) + 0.001).all()
        ours, theirs, start = seconds(
            lambda rule=rule, data=data: rule.run(data=data), jags(folder, case, draws), jags(folder, case, 1)
        )
        yield faster(
            f"{case.name}, per effective draw",
            ours * errors.max() ** 2 / 0.25,
            "JAGS, less its start and burn-in",
            (theirs - start) * their_errors.max() ** 2 / 0.25,
            10,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for row in sampled_fits(Path(temporary)):
            print(" | ".join(row))
