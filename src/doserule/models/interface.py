"""What a dose-toxicity model provides. The built-in models subclass these, as a plug-in does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from doserule.core.errors import Finding, refusal
from doserule.core.settings import ModelSettings
from doserule.core.values import Numbers
from doserule.trial.doses import Doses


class Estimate(NamedTuple):
    value: Numbers
    error: Numbers
    """How far each value may lie from the truth. It has the shape of `value`."""


class Posterior(ABC):
    """The continuous posterior of `tox`, each dose's DLT probability, for a batch of data sets."""

    resolution: float = 0.0
    """Results this near to each other, to 0 or to 1 count as equal, however small their errors.

    A model whose errors vary with its grid sets this above them, so that its ties do not vary too.
    """

    @abstractmethod
    def cdf(self, tox: Numbers, accuracy: Numbers) -> Estimate:
        """The probability of lying below each cut, as (cuts, doses, data sets).

        `tox` is (cuts, doses, data sets), or (cuts, doses, 1) for the same cuts in every data set,
        and lies strictly between 0 and 1. `accuracy` is the error wanted in each data set. A model
        that cannot refine its answer ignores it, and reports the error that it has.
        """

    @abstractmethod
    def mean(self) -> Estimate:
        """As (doses, data sets)."""

    @abstractmethod
    def sd(self) -> Estimate:
        """As (doses, data sets)."""


class ToxicityModel(ModelSettings):
    """The fields of a subclass are the settings of `model KIND(...)`."""

    @abstractmethod
    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        """The posterior, given patients and DLTs as (doses, data sets).

        `shared_grid` says that many more batches will follow, so work that depends only on the
        settings and the doses is worth keeping. A model may ignore it.
        """

    @property
    def can_fit(self) -> bool:
        """False if the settings only say how to read parameter draws."""
        return True

    def tox_from_parameters(self, doses: Doses, parameters: Mapping[str, Numbers]) -> Numbers:
        """`tox` as (doses, draws), from the draws of `log_alpha` and `log_beta`."""
        raise refusal(
            "this model cannot turn draws of parameters into DLT probabilities",
            advice="supply draws of the DLT probability at each dose, or use `model blrm`",
        )

    def findings(self, doses: Doses) -> list[Finding]:
        """What a person should look at, in these settings with these doses."""
        return []
