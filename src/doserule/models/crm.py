"""`model crm`: the continual reassessment method's power model."""

import numpy as np
from pydantic import Field, field_validator

from doserule.core.errors import refusal
from doserule.core.numbers import show
from doserule.core.registry import Model, register_default
from doserule.core.settings import fault
from doserule.core.values import Values
from doserule.core.words import counted, listed
from doserule.models.blrm.logistic_curve import bounded_exp
from doserule.models.interface import SampledModel, Treatments
from doserule.models.priors import SMALLEST_SD, as_list
from doserule.trial.doses import Doses


class Crm(SampledModel):
    """p = skeleton ^ exp(θ), with θ normal around 0."""

    skeleton: tuple[float, ...]
    sd: float = Field(ge=SMALLEST_SD, le=100)

    _listed = field_validator("skeleton", mode="before")(as_list)

    @field_validator("skeleton")
    @classmethod
    def _are_probabilities(cls, skeleton: tuple[float, ...]) -> tuple[float, ...]:
        if not skeleton or not all(0 < guess < 1 for guess in skeleton):
            raise fault("give each dose's prior guess as a probability above 0 and below 1")
        return skeleton

    def check_against(self, doses: Doses | None, groups: tuple[str, ...]) -> None:
        if len(groups) > 1:
            raise refusal(
                "`model crm` cannot borrow from other groups", advice="use `model blrm` with `between`"
            )
        if doses is None:
            raise refusal(
                "`model crm` needs a `doses` statement, to say which dose has each value of the skeleton",
                advice="add one, such as `doses 10, 20, 40 mg`",
            )
        if len(self.skeleton) != len(doses.labels):
            raise refusal(
                f"the skeleton has {counted(len(self.skeleton), 'value')}, but there are "
                f"{counted(len(doses.labels), 'dose')}",
                advice="give one prior guess for each dose, in their order",
            )
        guesses = np.array(self.skeleton)
        falls = np.argwhere(doses.above & (guesses[:, None] <= guesses))
        if len(falls):
            higher, lower = falls[0].tolist()
            raise refusal(
                f"the skeleton must rise with the dose, but it is {show(guesses[lower])} at "
                f"{doses.named(lower)} and {show(guesses[higher])} at {doses.named(higher)}"
            )

    def normals(self, treatments: Treatments) -> int:
        return 1

    def probabilities(self, z: Values, treatments: Treatments) -> Values:
        log_guesses = np.log(self.skeleton)[treatments.dose, None].astype(z.dtype)
        return np.asarray(np.exp(log_guesses * bounded_exp(self.sd * z)))

    def wording(self) -> str:
        return (
            "The DLT probability at each dose follows the power model of the continual reassessment method, "
            f"p = s ^ exp(θ). The skeleton s is {listed([show(guess) for guess in self.skeleton])}, in the "
            f"order of the doses. The prior for θ is normal, with mean 0 and standard deviation "
            f"{show(self.sd)}."
        )


register_default(Model("crm", Crm))
