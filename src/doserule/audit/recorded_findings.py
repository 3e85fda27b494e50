"""A trace's findings and alerts against the replay's, by code: wording may change between releases."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from doserule.core.alert_codes import ALERTS
from doserule.core.words import counted, listed
from doserule.records.decision import Decision
from doserule.records.fault import Fault
from doserule.records.trace import Finding

# Every trace of format 2 was checked for these, so none may be missing. An alert that is added or
# widened later takes a new code, which stays out of this list.
_ALERTS_OF_FORMAT_2 = (
    *("above-toxic-dose", "above-excluded-dose", "no-overdose-control", "short-cohort"),
    *("summary-differs-from-model", "rounded-at-cutoff", "reference-far-from-doses"),
)
# An earlier release's findings can be named. Any other code is as much the trace's own words as a message.
_FINDINGS_OF_FORMAT_1 = (
    *("aggregate-over-all-doses", "intervals-overlap", "never-true", "no-overdose-control", "no-tie-rule"),
    *("reference-far-from-doses", "trial-is-full", "unreachable-dose", "untried-dose", "unused-define"),
    "draws-differ-from-model",
)
# The findings that only an input can give again.
_NEEDS_INPUT = {
    "overdose-falls": {"summary", "draws"},
    "percent-column": {"summary"},
    "rounded-at-cutoff": {"summary"},
    "divergent-transitions": {"draws"},
    "high-rhat": {"draws"},
    "identical-chains": {"draws"},
    "unfinished-chain": {"draws"},
    "unreliable-draws": {"draws"},
    "remark-on-patient": {"data"},
    "pending-not-evaluable": {"data"},
    "group-without-patients": {"data"},
    "sheet-passed-over": {"data"},
}


def finding_remarks(
    stored: Sequence[Finding], replayed: Sequence[Finding], unseen: Collection[str], is_same_run: bool
) -> Iterator[str]:
    """No remark repeats the trace's own words, which anyone could have written.

    `is_same_run`: the same code on the same numbers, which can leave nothing out.
    """
    ours, theirs = (Counter((one.code, one.line) for one in found) for found in (stored, replayed))
    if theirs - ours and is_same_run:
        code, line = next(iter(theirs - ours))
        raise Fault(f"the replay finds `{code}`{_at(line)}, which the trace leaves out", "findings")
    if added := sorted({code for code, _ in theirs - ours}):
        yield f"The replay finds {_quoted(added)}, which the trace does not have."

    spare = [code for code, _ in (ours - theirs).elements()]
    awaiting = {code for code in spare if not _NEEDS_INPUT.get(code, set()).isdisjoint(unseen)}
    if awaiting:
        yield f"The trace also reports {_quoted(sorted(awaiting))}, which only its evidence files can show."
    known = {*_FINDINGS_OF_FORMAT_1, *_NEEDS_INPUT}
    dropped = set() if is_same_run else known.intersection(spare) - awaiting
    if dropped:
        yield f"The trace reports {_quoted(sorted(dropped))} where this release does not."
    if others := [code for code in spare if code not in awaiting | dropped]:
        yield f"The trace has {counted(len(others), 'finding')} that the replay does not make. None is shown."


def alert_remarks(stored: Decision, replayed: Decision, where: str, trace_format: int) -> Iterator[str]:
    for code in replayed.alerts:
        if code in stored.alerts:
            continue
        if trace_format > 1 and code in _ALERTS_OF_FORMAT_2:
            raise Fault(f"the replay raises `{code}`, which the trace leaves out", f"{where}.alerts")
        reason = replayed.alert_reasons[code]
        yield f"`{replayed.name}` is provisional today, with the alert `{code}`: {reason}."
    for code in sorted(set(stored.alerts) - set(replayed.alerts)):
        alert = f"the alert `{code}`" if code in ALERTS else "an alert"
        yield f"For `{replayed.name}`, the trace has {alert} that the replay does not raise."


def _quoted(codes: Sequence[str]) -> str:
    return listed([f"`{code}`" for code in codes])


def _at(line: int | None) -> str:
    return f" on line {line}" if line else ""
