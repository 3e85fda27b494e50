"""What a dose-toxicity model provides. The built-in models subclass these, as a plug-in does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from doserule.core.errors import Finding, refusal
from doserule.core.settings import ModelSettings
from doserule.core.values import Flags, Numbers, Values
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from numpy.random import Generator

Indexes = NDArray[np.intp]
QUANTILE_ACCURACY = 3e-7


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

    def direct_quantiles(self, shares: Sequence[float]) -> Estimate | None:
        """As (shares, doses, data sets), if the model has a faster way to them than a search of its CDF.

        The shares lie strictly between 0 and 1. A data set with an error above QUANTILE_ACCURACY is searched.
        """
        return None


class DoseModel(ModelSettings):
    """What exact and sampled models share. The fields of a subclass are the settings of `model KIND(...)`."""

    @property
    def can_fit(self) -> bool:
        """False if the settings only say how to read parameter draws."""
        return True

    @property
    def borrows(self) -> bool:
        """Whether it is fitted to the patients of other groups too."""
        return False

    @property
    def followup_window(self) -> float | None:
        """The length of the DLT window, if patients who are still inside it count in part."""
        return None

    def check_against(self, doses: Doses | None, groups: tuple[str, ...]) -> None:
        """Raise a refusal if the settings do not suit the rule's `doses` and `group` statements.

        `doses` is None if the rule states none. `groups` has the rule's own first, or is empty.
        """

    def tox_from_parameters(self, doses: Doses, parameters: Mapping[str, Numbers]) -> Numbers:
        """`tox` as (doses, draws), from the draws of `log_alpha` and `log_beta`."""
        raise refusal(
            "this model cannot turn draws of parameters into DLT probabilities",
            advice="supply draws of the DLT probability at each dose, or use `model blrm`",
        )

    def findings(self, doses: Doses) -> list[Finding]:
        """What a person should look at, in these settings with these doses."""
        return []


class ToxicityModel(DoseModel):
    """An exact model: it calculates each dose's posterior from the counts."""

    @abstractmethod
    def fit(self, doses: Doses, n: Numbers, dlt: Numbers, *, shared_grid: bool = False) -> Posterior:
        """The posterior, given patients and DLTs as (doses, data sets).

        `shared_grid` says that many more batches will follow, so work that depends only on the
        settings and the doses is worth keeping. A model may ignore it.
        """

    def joint_draws(self, n: Numbers, dlt: Numbers, count: int, rng: "Generator") -> Numbers | None:
        """Independent draws of all doses together, as (doses, count), given counts of (doses,).

        Without them, a rule cannot join doses inside one posterior function.
        """
        return None


class Treatments:
    """The rows at which a sampled model is asked for a probability: each is one dose in one group."""

    def __init__(
        self, doses: Doses, groups: tuple[str, ...], group: Indexes, dose: Indexes, amounts: Numbers
    ) -> None:
        self.doses = doses
        self.groups = groups
        """The rule's own group comes first. A rule without `group` has one, with an empty name."""
        self.group = group
        """Each row's position in `groups`."""
        self.dose = dose
        """Each row's position in `doses`; -1 in another group, whose amounts need not be candidates."""
        self.amounts = amounts
        """As (rows, drugs). Doses that are labels have no columns here."""
        self.membership: Flags = group[:, None] == np.arange(len(groups))
        """As (rows, groups)."""


class SampledModel(DoseModel):
    """It only says how standard normal numbers become probabilities, which is its prior and its curve."""

    window: float | None = Field(None, gt=0)

    @abstractmethod
    def normals(self, treatments: Treatments) -> int:
        """How many standard normal numbers make one draw."""

    @abstractmethod
    def probabilities(self, z: Values, treatments: Treatments) -> Values:
        """As (rows, draws), from independent standard normal numbers of (normals, draws).

        `z` is read-only. It may be in single precision, which is fastest if the result is too.
        """

    def group_normals(self, treatments: Treatments) -> list[Indexes]:
        """Blocks of rows of `z`, each as (numbers, groups), in which a column affects only its own group.

        They make a model that borrows faster to fit, since all groups can then move at once.
        """
        return []

    def redraw(self, z: Values, treatments: Treatments, rng: "Generator") -> None:
        """Where several `z` give the same probabilities, draw another in its place, from the prior.

        It carries chains between the components of a mixture, where other moves may seldom cross.
        """

    @property
    def followup_window(self) -> float | None:
        return self.window
