"""A trace's findings against the replay's, by code and line: wording may change between releases."""

from collections import Counter
from collections.abc import Collection, Sequence

from doserule.records.fault import Fault
from doserule.records.trace import Finding

# Every trace of format 1 was checked for these, so none may be missing. A check that is added or widened
# later takes a new code, which stays out of this table. Each code has the inputs needed to find it again.
_FORMAT_1: dict[str, set[str]] = {
    "aggregate-over-all-doses": set(),
    "draws-differ-from-model": set(),
    "intervals-overlap": set(),
    "never-true": set(),
    "no-overdose-control": set(),
    "no-tie-rule": set(),
    "reference-far-from-doses": set(),
    "trial-is-full": set(),
    "unreachable-dose": set(),
    "untried-dose": set(),
    "unused-define": set(),
    "overdose-falls": {"summary", "draws"},
    "percent-column": {"summary"},
    "rounded-at-cutoff": {"summary"},
    "divergent-transitions": {"draws"},
    "high-rhat": {"draws"},
    "identical-chains": {"draws"},
    "unfinished-chain": {"draws"},
}


def unconfirmed_findings(
    stored: Sequence[Finding], replayed: Sequence[Finding], unseen: Collection[str]
) -> list[Finding]:
    """The trace's findings that need an `unseen` input or a later release. Other differences are Faults."""
    spare = Counter((one.code, one.line) for one in replayed)
    unconfirmed = []
    for index, one in enumerate(stored):
        if spare[one.code, one.line]:
            spare[one.code, one.line] -= 1
        elif one.code in _FORMAT_1 and _FORMAT_1[one.code].isdisjoint(unseen):
            raise Fault(f"the replay does not find `{one.code}`{_at(one.line)}", f"findings[{index}]")
        else:
            unconfirmed.append(one)
    for code, line in spare.elements():
        if code in _FORMAT_1:
            raise Fault(f"the replay finds `{code}`{_at(line)}, which the trace leaves out", "findings")
    return unconfirmed


def _at(line: int | None) -> str:
    return f" on line {line}" if line else ""
