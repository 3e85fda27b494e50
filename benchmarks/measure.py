"""Timing and peak memory, for calls and for whole commands."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

DOSERULE = str(Path(sys.executable).with_name("doserule"))
_SECONDS_EACH = 1.0
# A child's peak memory starts from its parent's, so a small process stands between.
_PEAK_OF = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(*calls: Callable[[], object], budget: float = _SECONDS_EACH) -> list[float]:
    """The best time of each call, since other work can only add to it. The calls take turns."""
    rounds: list[list[float]] = []
    while sum(map(sum, rounds)) < budget * len(calls) or (len(rounds) < 3 and sum(rounds[0]) < 5):
        rounds.append([_once(call) for call in calls])
    return [min(times) for times in zip(*rounds, strict=True)]


def peak_bytes(call: Callable[[], object]) -> int:
    """What Python and numpy allocate during the call, beyond what they held before."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Command:
    """A whole process, as a call. A refusal is an error, so that it is never timed as a result."""

    def __init__(self, *arguments: object, program: Sequence[str] = (DOSERULE,)) -> None:
        self.argv = [*program, *map(str, arguments)]

    def __call__(self) -> None:
        done = subprocess.run(self.argv, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1, 3, 4) or "Traceback" in done.stderr:
            raise RuntimeError(f"{self.argv}: {done.stderr}")

    def peak_bytes(self) -> int:
        kilobytes = subprocess.run(
            [sys.executable, "-S", "-c", _PEAK_OF, *self.argv], capture_output=True, check=True
        )
        return int(kilobytes.stdout) * (1 if sys.platform == "darwin" else 1024)


def duration(value: float) -> str:
    unit, scale = next(
        pair
        for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
        if value >= pair[1] or pair[0] == "ns"
    )
    return f"{value / scale:.3g} {unit}" if value / scale < 999.5 else f"{value / scale:.0f} {unit}"


def _once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
