"""Sizes past which a simulation is refused."""

from collections import Counter
from numbers import Integral

from doserule.core.errors import DoseRuleError, refusal

TRIALS = 10_000_000
"""In each scenario."""
SEED = 2**53 - 1
"""The largest whole number that every reader of JSON keeps."""
EXACT_STATES = 1_000_000
HELD_AT_ONCE = 10_000_000
"""Pairs of a state and a scenario that reaches it, among the trials under way."""
STATE_BYTES = 200_000_000
"""The counts by dose of the states under way."""
PATH_ROWS = 10_000
JOBS = 61
"""The most that a process pool takes on Windows."""


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise refusal(f"`{name}` must be a whole number from {lowest} to {highest:,}, not {value!r}")
    return int(value)


class Budget:
    """Counts a simulation's states, and stops it before the work that would pass a limit."""

    def __init__(self, max_patients: int, exact: bool) -> None:
        self._max_patients, self._exact = max_patients, exact
        self._states = 0
        self._pairs: Counter[int] = Counter()
        self._bytes: Counter[int] = Counter()

    def hold(self, patients: int, pairs: int = 0, state_bytes: int = 0) -> None:
        self._pairs[patients] += pairs
        self._bytes[patients] += state_bytes
        if self._pairs.total() > HELD_AT_ONCE:
            what = f"more than {HELD_AT_ONCE:,} states at once, counted in each scenario"
            raise self._refusal(what, patients, ", or fewer scenarios at a time")
        if self._bytes.total() > STATE_BYTES:
            raise self._refusal(f"more than {STATE_BYTES // 10**6} MB of states at once", patients)

    def decide(self, patients: int, states: int) -> None:
        del self._pairs[patients], self._bytes[patients]
        self._states += states
        if self._exact and self._states > EXACT_STATES:
            raise self._refusal(f"more than {EXACT_STATES:,} states", patients)

    def _refusal(self, what: str, patients: int, otherwise: str = "") -> DoseRuleError:
        job = "an exact calculation" if self._exact else "this simulation"
        advice = "use --trials 10000 in place of --exact" if self._exact else "use fewer --trials"
        message = f"{job} passes its limit by patient {patients} of {self._max_patients}: it has {what}"
        return refusal(message, advice=advice + otherwise)
