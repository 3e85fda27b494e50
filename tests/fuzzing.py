"""Running a check on random input for a set time, and showing one input for each kind of failure."""

import sys
import time
import traceback
import warnings
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def fuzz(make, check):
    """`make(random)` gives an input, and `check(input)` says how it ended. Takes seconds as an argument."""
    warnings.simplefilter("error", RuntimeWarning)
    end, endings, failures = time.monotonic() + float(sys.argv[1]), Counter(), {}

    @settings(max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=True))
    def some(random):
        case = make(random)
        try:
            endings[check(case)] += 1
        except Exception as error:
            endings["FAILED"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            shown = f"{case!r}\n{traceback.format_exc(-3)}"
            key = place.filename, place.lineno, str(error)[:30]
            failures[key] = min(shown, failures.get(key, shown), key=len)

    while time.monotonic() < end:
        some()
    print(*failures.values(), dict(endings), sep="\n")
    sys.exit(bool(failures))
