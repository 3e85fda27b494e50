"""A watch looks through a walk's batches for one kind of move that a rule was probably not meant to make."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from doserule.core.source import Span
from doserule.core.values import Flags
from doserule.engine.selection import Outcomes
from doserule.simulation.walk import Batch


class Move(NamedTuple):
    code: str
    decision: str
    span: Span
    states: Flags
    says: Callable[[int], str]
    """For one of the states: words that can follow "`next_dose` can give 40 mg"."""
    advice: str


Watch = Callable[[Batch, Mapping[str, Outcomes]], Move]
"""It takes a batch of states that have patients, and each decision's outcomes there."""
