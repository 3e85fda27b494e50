"""`model blrm`: the settings of the two-parameter Bayesian logistic regression model."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from doserule.core.errors import Finding, refusal
from doserule.core.numbers import show
from doserule.core.registry import Model, register
from doserule.core.values import Numbers, Values
from doserule.models.blrm.logistic_curve import LogisticCurve
from doserule.models.interface import Indexes, Posterior, SampledModel, ToxicityModel, Treatments
from doserule.models.priors import EXAMPLE, redraw_component
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from numpy.random import Generator


class Blrm(LogisticCurve, ToxicityModel, SampledModel):
    """It is integrated exactly, and sampled only for borrowing, partial follow-up and joint quantities."""

    @property
    def borrows(self) -> bool:
        return bool(self.between)

    def check_against(self, doses: Doses | None, groups: tuple[str, ...]) -> None:
        if doses and doses.drugs:
            raise refusal(
                "`model blrm` is for one drug, but these doses are combinations",
                advice=f"write `model combination({doses.drugs[0].name} = blrm(…), …, interaction = …)`",
            )
        if self.prior:
            self.hierarchy.check_groups("`blrm`", groups)

    @property
    def can_fit(self) -> bool:
        return bool(self.prior)

    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        from doserule.models.blrm.posterior import BlrmPosterior

        if not self.prior:
            raise refusal(
                "`model blrm` needs a prior to calculate the posterior from trial data",
                advice=f"add the protocol's prior, as in `prior = {EXAMPLE}`, or supply draws",
            )
        return BlrmPosterior(self.prior, self._log_ratios(doses), n, dlt, shared_grid)

    def tox_from_parameters(self, doses: Doses, parameters: Mapping[str, Numbers]) -> Numbers:
        from doserule.models.blrm.density import inverse_logit, slope_from

        logit = np.multiply.outer(self._log_ratios(doses), slope_from(parameters["log_beta"]))
        logit += parameters["log_alpha"]
        return inverse_logit(logit)

    def normals(self, treatments: Treatments) -> int:
        self._log_ratios(treatments.doses)
        return self.hierarchy.normals(len(treatments.groups))

    def group_normals(self, treatments: Treatments) -> list[Indexes]:
        return [self.hierarchy.group_normals(len(treatments.groups))] if self.between else []

    def redraw(self, z: Values, treatments: Treatments, rng: "Generator") -> None:
        redraw_component(self.prior, z, rng)

    def probabilities(self, z: Values, treatments: Treatments) -> Values:
        odds = self.odds(z, treatments, 0)
        odds /= odds + 1
        return odds

    def wording(self) -> str:
        sentences = [
            "The DLT probability p(d) at dose d follows the Bayesian logistic regression model "
            f"logit p(d) = log α + β log(d / {show(self.reference)})."
        ]
        if self.prior:
            sentences.append(self.hierarchy.wording("(log α, log β)"))
        return " ".join(sentences)

    def findings(self, doses: Doses) -> list[Finding]:
        return [] if doses.amounts is None else self.reference_findings(doses.amounts, doses.unit)

    def _log_ratios(self, doses: Doses) -> Numbers:
        amounts = doses.amounts
        if amounts is None:
            raise refusal(
                f"`model blrm` needs each dose's amount, but these are labels: `{doses.labels[0]}`",
                advice="give amounts, as in `doses 10, 20, 40 mg`, or supply draws of `tox` for each dose",
            )
        if min(listed := amounts.tolist()) <= 0:
            raise refusal(
                "`model blrm` takes the logarithm of each dose, so it cannot use a dose of 0",
                advice="leave placebo out of the doses and the data",
            )
        # One logarithm function for both, so that the ratio is exactly 0 at the reference dose.
        return np.subtract(list(map(math.log, listed)), math.log(self.reference), dtype=np.float64)


register(Model("blrm", Blrm))
