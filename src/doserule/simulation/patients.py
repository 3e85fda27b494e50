"""The simulated patients, who are the same whatever rule treats them.

Each has a tolerance for each outcome, uniform between 0 and 1, and has the outcome at any dose whose true
probability lies above it. A tolerance is worked out from the seed, the scenario's name, the trial's number
and the patient's, so that none need be stored and no rule can disturb the order in which they are drawn.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

import numpy as np

from doserule.core.values import Numbers, Values

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def trial_keys(scenarios: Sequence[str], seed: int, scenario: Values, trial: Values) -> Values:
    """A 64-bit number that stands for each trial of each scenario."""
    keys = np.array([_key(f"{seed} {name}") for name in scenarios], np.uint64)
    return _mixed(keys[scenario] + trial.astype(np.uint64) * _STRIDE)


def tolerances(keys: Values, outcome: str, patient: int) -> Numbers:
    """Those of one patient in each of the trials."""
    bits = _mixed(keys + np.uint64((_key(outcome) + patient * int(_STRIDE)) % 2**64))
    bits >>= np.uint64(11)
    return np.asarray(bits.view(np.int64) * 2.0**-53)


@lru_cache(maxsize=64)
def _key(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="surrogatepass")).digest()[:8])


def _mixed(bits: Values) -> Values:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014), in place.

    numpy's generators cannot give the numbers at many scattered places of a stream in one call.
    """
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits
