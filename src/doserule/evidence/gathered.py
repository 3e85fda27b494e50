"""What a rule asks of its evidence, and what the evidence gives."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from doserule.core.doses import Doses
from doserule.core.errors import Finding
from doserule.core.intervals import Region
from doserule.core.table import Column
from doserule.core.values import Numbers, Type

Role = Literal["summary", "draws", "data", "scenarios"]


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


class Input(NamedTuple):
    role: Role
    name: str
    """A file's base name, or a description such as `<DataFrame>`."""
    sha256: str | None
    """Of the file's bytes. Objects passed in Python have none."""
    format: str
    warmup_dropped: int = 0


class Draws(NamedTuple):
    """Chains stand one after another along the last axis."""

    variables: Mapping[str, Numbers]
    """Arrays of (doses, draws)."""
    parameters: Mapping[str, Numbers]
    """`log_alpha` and `log_beta`, each of (draws,), where `tox` is not among the variables."""
    chains: tuple[int, ...]
    """The length of each chain."""


class Evidence(NamedTuple):
    doses: Doses
    columns: Mapping[str, Column]
    """What the summary has of `Needs.columns`, with `n` and `dlt` where known; and what the data gives."""
    draws: Draws | None = None
    inputs: tuple[Input, ...] = ()
    headers: tuple[str, ...] = ()
    """Every header of the summary, for advice on a column that is missing."""
    findings: tuple[Finding, ...] = ()
