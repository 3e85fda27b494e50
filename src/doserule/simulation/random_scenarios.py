"""Rising dose-toxicity curves, by the pseudo-uniform method of Clertant and O'Quigley (JRSS B, 2017).

Of J doses, one, j, is drawn to be the MTD. The curve's ceiling is B = target + (1 - target) M, where M is
Beta(max(J - j, 0.5), 1). The probabilities are J ordered uniform numbers below B, given that the jth lies
nearest to the target.
"""

import numpy as np

from doserule.core.values import Numbers
from doserule.trial.doses import Doses

_CELLS = 2_000


def random_curves(doses: Doses, target: float, count: int, seed: int) -> Numbers:
    """As (scenarios, doses). Asking for more scenarios leaves the first ones as they were."""
    random, levels = np.random.default_rng(seed), doses.levels
    curves = np.empty((count, len(levels)))
    for curve in curves:
        # Each level of each drug adds a random height, which puts combinations in an order that they allow.
        heights = random.exponential(size=levels.shape).cumsum(axis=0)
        order = np.take_along_axis(heights, levels.astype(int) - 1, axis=0).sum(axis=1).argsort()
        curve[order] = _rising(len(levels), target, random)
    return curves


def _rising(doses: int, target: float, random: np.random.Generator) -> Numbers:
    """The paper draws curves until one fits, which can take for ever. This has the same distribution."""
    below = int(random.integers(doses))
    above = doses - 1 - below
    ceiling = target + (1 - target) * random.beta(max(above, 0.5), 1)

    # The MTD's probability has a density in proportion to the room that it leaves for the other doses.
    reach = min(target if below else 1.0, ceiling - target if above else 1.0)
    edges = np.linspace(max(0, target - reach), min(ceiling, target + reach), _CELLS + 1)
    gaps = abs((edges[1:] + edges[:-1]) / 2 - target)
    density = (1 - gaps / target) ** below * (1 - gaps / (ceiling - target)) ** above
    mtd = np.interp(random.random(), np.append(0, density.cumsum()) / density.sum(), edges)

    gap = abs(mtd - target)
    lower = random.random(below) * (target - gap)
    higher = ceiling - random.random(above) * (ceiling - target - gap)
    return np.sort(np.concatenate([lower, [mtd], higher]))
