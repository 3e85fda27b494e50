"""What a rule asks of its evidence."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from doserule.core.intervals import Region
from doserule.core.values import Type
from doserule.evidence.scales import Yardstick
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.doses import Doses


class Needs(NamedTuple):
    """All names are in small letters."""

    doses: Doses | None
    """From the rule's `doses` statement."""
    columns: Mapping[str, Type | None]
    """The columns that the rule can read, each with the type that its use implies, if any."""
    probabilities: frozenset[str]
    """Those of `columns` that must lie from 0 to 1."""
    events: Mapping[str, Region]
    """Those of `columns` that the rule defines as the probability of these values of `tox`."""
    variables: frozenset[str]
    """The names that stand for draws, such as `tox` and `eff`."""
    computed: frozenset[str]
    """Names that the rule works out itself, so that a summary column would be a second source."""
    groups: tuple[str, ...] = ()
    """The rule's own group, then those that it borrows from."""
    outcomes: frozenset[str] = frozenset()
    """Columns other than `dlt` that a model is fitted to."""
    window: float | None = None
    """The longest DLT window of the time-to-event models."""
    yardsticks: Callable[[str], Sequence[Yardstick]] = lambda _: ()
    """What the rule holds each column against, to tell percentages from proportions."""
    borrowed_outcomes: frozenset[str] = frozenset()
    """Those of `outcomes` that a model also borrows from other groups."""
    watches_overdose: bool = False
    """A decision has no overdose control, so its alert reads a summary's `overdose`."""

    @property
    def listed_outcomes(self) -> set[str]:
        """What trial data may supply besides its counts."""
        return self.columns.keys() - {*FROM_HISTORY, *self.probabilities, *self.events} | self.outcomes
