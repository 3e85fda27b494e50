"""Sizes past which a simulation is refused."""

from numbers import Real
from typing import Any

from doserule.core.errors import refusal

TRIALS = 10_000_000
"""In each scenario."""
ALL_TRIALS = 100_000_000
TRIALS_AT_ONCE = 2_000_000
LISTED_TRIALS = 200_000
"""Those whose cohorts are kept."""
RANDOM_SCENARIOS = 10_000
RANDOM_PROBABILITIES = 200_000
"""Scenarios times doses."""
SEED = 2**53 - 1
"""The largest whole number that every reader of JSON keeps."""
EXACT_STATES = 1_000_000
EXACT_STATES_WITH_OWN_DRAWS = 50_000
"""A few minutes' work, where each state needs draws of its own."""
HELD_AT_ONCE = 10_000_000
"""Pairs of a state and a scenario, among the trials under way."""
STATE_BYTES = 200_000_000
"""The counts by dose of the states under way."""
WALKED_STATES = 600_000
"""Of a design whose cost is 1."""
WALKED_SECONDS = 30
"""Of the processor, for all states and again for sampled ones, where fits cost far more than is usual."""
WALKED_MOVES = 3_000_000
PATH_ROWS = 10_000
JOBS = 61
"""The most that a process pool takes on Windows."""


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, Real) and not isinstance(value, bool):
        number: Any = value
        if lowest <= number <= highest and number == int(number):
            return int(number)
    raise refusal(f"`{name}` must be a whole number from {lowest} to {highest:,}, not {value!r}")
