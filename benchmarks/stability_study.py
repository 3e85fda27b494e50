"""How often is a decision called stable, yet wrong? `python -m benchmarks.stability_study`

The logit of each dose's DLT probability is normal, so the true probabilities, and with them the true
decision, are known. The draws are four stationary AR(1) chains of an intercept and a slope.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr

import doserule

RULE = doserule.parse("""
    doses 10, 20, 30, 40, 50;
    define target = P(0.16 <= tox < 0.33);
    define overdose = P(tox >= 0.33);
    admissible where overdose <= 0.25; select highest target; ties lowest dose; else none
""")
STEPS = np.arange(-2.0, 3.0)
CHAINS = 4


class Tally(NamedTuple):
    """Shares of all decisions."""

    wrong: float
    stable: float
    stable_yet_wrong: float


def truth(centre: float, slope: float, spread: float) -> dict[str, np.ndarray]:
    means, sds = centre + slope * STEPS, spread * np.hypot(1, 0.15 * STEPS)
    overdose = ndtr((means - logit(0.33)) / sds)
    return {"target": ndtr((means - logit(0.16)) / sds) - overdose, "overdose": overdose}


def posterior(case: str, random: np.random.Generator) -> tuple[float, float, float]:
    """The centre, slope and spread of the logits, placed so that the third dose is the one in question."""
    if case == "near a tie":
        slope, spread, gap = 0.4, 0.3, random.uniform(-0.02, 0.02)
        centre = brentq(lambda c: np.diff(truth(c, slope, spread)["target"])[1] - gap, -1.3, -0.7)
        return centre, slope, spread
    slope, spread = 1.0, 0.6
    overdose = {
        "at the cutoff": 0.25 + random.uniform(-0.002, 0.002),
        "near the cutoff": random.uniform(0.22, 0.28),
    }
    wanted = overdose.get(
        case, random.uniform(0.10, 0.13) if random.random() < 0.5 else random.uniform(0.42, 0.5)
    )
    return brentq(lambda c: truth(c, slope, spread)["overdose"][2] - wanted, -4, 2), slope, spread


def chains(random: np.random.Generator, draws: int, autocorrelation: float) -> np.ndarray:
    shocks = random.standard_normal((2, CHAINS, draws // CHAINS))
    shocks[..., 1:] *= np.sqrt(1 - autocorrelation**2)
    return lfilter([1], [1, -autocorrelation], shocks)


def study(case: str, draws: int, autocorrelation: float, repeats: int, seed: int = 0) -> Tally:
    random, results = np.random.default_rng([seed, draws, int(100 * autocorrelation)]), []
    for _ in range(repeats):
        centre, slope, spread = posterior(case, random)
        right = RULE.run_batch(truth(centre, slope, spread))["final"].selected[0]
        level, tilt = chains(random, draws, autocorrelation)[..., None]
        decision = RULE.run(
            draws=expit(centre + slope * STEPS + spread * (level + 0.15 * tilt * STEPS))
        ).decisions[0]
        wrong, stable = (
            decision.doses != list(np.compress(right, RULE.program.doses.labels)),
            decision.stability == "stable",
        )
        results.append((wrong, stable, wrong and stable))
    return Tally(*np.mean(results, axis=0))


if __name__ == "__main__":
    print("| truth | draws | autocorrelation | wrong | called stable | stable yet wrong |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    cases = ("at the cutoff", "near the cutoff", "near a tie", "far from both")
    for case, (draws, autocorrelation) in product(cases, ((4000, 0.0), (2000, 0.8), (10_000, 0.95))):
        shares = " | ".join(f"{share:.1%}" for share in study(case, draws, autocorrelation, 1000))
        print(f"| {case} | {draws:,} | {autocorrelation} | {shares} |", flush=True)
