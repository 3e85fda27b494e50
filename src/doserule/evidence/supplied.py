"""What the evidence gives, once it has been read."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from doserule.core.errors import Finding
from doserule.core.values import Numbers
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.table import Column

Role = Literal["summary", "draws", "data", "scenarios", "guesses"]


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


class Account(NamedTuple):
    """What the trial data held besides its counted patients."""

    left_out: int = 0
    """Patients whom `where` did not choose, and those who are neither evaluable nor at a candidate dose."""
    sheet: str | None = None
    passed_over: tuple[str, ...] = ()
    """Headers that are harmless, or that the user set aside."""
    skipped_lines: tuple[int, ...] = ()
    """Titles and notes."""


class Evidence(NamedTuple):
    doses: Doses
    columns: Mapping[str, Column]
    """What the summary has of `Needs.columns`, with `n` and `dlt` where known; and what the data gives."""
    draws: Draws | None = None
    inputs: tuple[Input, ...] = ()
    headers: tuple[str, ...] = ()
    """Every header of the summary, for advice on a column that is missing."""
    findings: tuple[Finding, ...] = ()
    course: Course | None = None
    """The trial data."""
    account: Account = Account()
