"""An independent BLRM integrator: scipy's adaptive quadrature over log β, Gauss-Legendre over log α.

It shares no code with doserule, and takes priors as plain dictionaries.
"""

import numpy as np
from scipy import integrate, optimize, special

NODES, WEIGHTS = special.roots_legendre(16)
BENDS = np.array([-24.0, -16, -10, -6, -3, 0, 3, 6, 10, 16, 24])


class Reference:
    def __init__(self, prior, reference, doses, n, dlt):
        self.prior, self.x = prior, np.log(np.array(doses, float) / reference)
        self.n, self.dlt = np.array(n, float), np.array(dlt, float)

    def log_density(self, part, a, b):
        r = part["correlation"]
        u, v = (a - part["mean"][0]) / part["sd"][0], (b - part["mean"][1]) / part["sd"][1]
        prior = np.log(part["weight"] / np.prod(part["sd"]) / np.sqrt(1 - r * r))
        prior = prior - (u * u - 2 * r * u * v + v * v) / (2 * (1 - r * r))
        logit = np.add.outer(a, np.exp(min(b, 200)) * self.x)
        return prior + special.log_expit(logit) @ self.dlt + special.log_expit(-logit) @ (self.n - self.dlt)

    def ridge(self, part, b):
        """The most probable log α at this log β, and its log density."""
        (mean_a, mean_b), (sd_a, sd_b), r = part["mean"], part["sd"], part["correlation"]
        centre, variance = mean_a + r * sd_a * (b - mean_b) / sd_b, sd_a**2 * (1 - r * r)
        shift, reach = np.exp(min(b, 200)) * self.x, variance * self.n.sum() + 1

        def score(a):
            return (self.dlt - self.n * special.expit(a + shift)).sum() - (a - centre) / variance

        a = optimize.brentq(score, centre - reach, centre + reach, xtol=1e-9, maxiter=500)
        return a, self.log_density(part, a, b)

    def row(self, b, part, cuts, pivot, peak):
        mode, height = self.ridge(part, b)
        if height < peak - 60:
            return np.zeros(1 + cuts.size + 2 * len(self.x))
        ladder = 11 * part["sd"][0] * 0.8 ** np.arange(60)[::-1]
        ends = [
            mode + side * ladder[np.argmax(self.log_density(part, mode + side * ladder, b) < height - 45)]
            for side in (-1, 1)
        ]
        shift = np.exp(min(b, 200)) * self.x
        limits = special.logit(cuts) - shift
        bends = np.round((BENDS[:, None] - shift).ravel())
        edges = np.unique(np.clip([*np.linspace(*ends, 17), *limits.ravel(), *bends], *ends))
        half = np.diff(edges)[:, None] / 2
        a = (edges[:-1, None] + half * (1 + NODES)).ravel()
        mass = (half * WEIGHTS).ravel() * np.exp(self.log_density(part, a, b) - peak)
        away = special.expit(a[:, None] + shift) - pivot
        return np.hstack([mass.sum(), mass @ (a[:, None] < limits.ravel()), mass @ away, mass @ away**2])

    def summary(self, cuts, pivot, scan=300, pieces=12):
        """The CDF at cuts of (cuts, doses), the means and the SDs. A pivot near the means saves digits."""
        scans = []
        for part in self.prior:
            b = part["mean"][1] + part["sd"][1] * np.sinh(np.linspace(-1, 1, scan) * np.arcsinh(15)) * 8
            scans.append((part, b, np.array([self.ridge(part, at)[1] for at in b])))
        peak, total = max(heights.max() for *_, heights in scans), 0
        for part, b, heights in scans:
            high = np.flatnonzero(heights > peak - 50)
            if len(high):
                edges = np.linspace(b[high[0] - 1], b[high[-1] + 1], pieces + 1)
                total += integrate.quad_vec(
                    lambda at, part=part: self.row(at, part, cuts, pivot, peak),
                    edges[0],
                    edges[-1],
                    points=edges[1:-1],
                    epsrel=1e-10,
                    norm="max",
                )[0]
        below, first, second = np.split(total[1:] / total[0], [cuts.size, cuts.size + len(self.x)])
        return below.reshape(cuts.shape), pivot + first, np.sqrt(np.maximum(second - first**2, 0))
