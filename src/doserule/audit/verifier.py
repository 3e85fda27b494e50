"""`verify`, for one trace or for a trial's records."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

from doserule.audit.embedded_rule import protocol_rule
from doserule.audit.given_evidence import ROLES
from doserule.audit.trace_verifier import verify_trace
from doserule.core.errors import refusal
from doserule.core.files import PathLike
from doserule.records.fault import Fault
from doserule.records.opening import RecordSource, open_record
from doserule.records.trace import Trace
from doserule.records.verification import TrialLog, Verification
from doserule.rule import Rule


@overload
def verify(trace: RecordSource, **given: Any) -> Verification: ...
@overload
def verify(trace: Sequence[RecordSource], **given: Any) -> TrialLog: ...
def verify(  # type: ignore[misc]  # The overloads leave the keywords to this signature.
    trace: RecordSource | Sequence[RecordSource],
    *,
    rule: PathLike | Rule | Sequence[PathLike | Rule] | None = None,
    summary: Any = None,
    draws: Any = None,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    progress: bool = False,
) -> Verification | TrialLog:
    """Check a trace's digest, replay it, and hold it against the protocol's `rule` and any evidence given.

    A list of a trial's traces and adopted decisions, in any order, gives a `TrialLog`. Then `rule` and the
    evidence may be lists of files, and each goes to the runs that used it.

    A fault gives a result that is not `ok`. What cannot be checked at all is refused: a file that is no
    record, a later format, a missing plug-in. `columns` replaces the headers that one trace records.
    """
    given = {role: one for role, one in zip(ROLES, (summary, draws, data), strict=True) if one is not None}
    if columns and not given:
        advice = "give --summary, --draws or --data"
        raise refusal("columns are mapped, but there is no evidence", advice=advice)
    rules = [protocol_rule(one) for one in _several(rule)]
    if not isinstance(trace, Sequence) or isinstance(trace, str):
        return _verify_alone(trace, rules, given, columns, progress)
    if columns:
        raise refusal("each trace has its own mapping of columns", advice="leave out --column")
    if not trace:
        raise refusal("there is no record to verify")
    from doserule.audit.trial_log import verify_trial

    return verify_trial(trace, rules, {role: _several(one) for role, one in given.items()}, progress)


def _verify_alone(
    source: RecordSource,
    rules: Sequence[Rule],
    given: Mapping[str, Any],
    columns: Mapping[str, str] | None,
    progress: bool,
) -> Verification:
    if len(rules) > 1:
        raise refusal("one trace has one rule, and several are given")
    try:
        record = open_record(source)
        if not isinstance(record, Trace):
            message = "the trace that this decision was adopted from is not among the records"
            raise Fault(message, "meeting.trace", ["give that too", f"its digest: {record.meeting.trace}"])
    except Fault as fault:
        return Verification(ok=False, checked=[], not_checked=[], difference=fault.difference)
    return verify_trace(record, rules[0] if rules else None, given, columns, progress)


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]
