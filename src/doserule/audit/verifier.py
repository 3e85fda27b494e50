"""`verify`: each check in turn, with an account of what it shows and what it leaves open."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from doserule.audit.embedded_rule import embedded_rule, require_protocol_rule
from doserule.audit.given_evidence import ROLES, are_the_files, read_given, recorded
from doserule.audit.rebuilt_table import rebuild
from doserule.audit.replay import replay
from doserule.audit.stored_table import names_from, supplied_evidence
from doserule.core.errors import refusal
from doserule.core.files import PathLike
from doserule.core.words import listed
from doserule.evidence import Evidence
from doserule.records.fault import Fault
from doserule.records.opening import open_record
from doserule.records.trace import Trace
from doserule.records.verification import Verification
from doserule.rule import Rule, load

_WITH = {
    "summary": "with any numbers of draws, and has the recorded SHA-256",
    "draws": "with the recorded errors, checks of the chains and SHA-256",
    "data": "and has the recorded SHA-256",
}
_ALWAYS_OPEN = (
    "Who made the trace, when, and with which versions. A digest is not a signature: hold it against a "
    "copy of the digest that was filed elsewhere.",
    "Wording: the rule's comments, its English reading, the messages and the names of files.",
)


@np.errstate(all="ignore")  # A forged figure may overflow, which the checks then find.
def verify(
    trace: PathLike | Trace,
    *,
    rule: PathLike | Rule | None = None,
    summary: Any = None,
    draws: Any = None,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    progress: bool = False,
) -> Verification:
    """Check a trace's digest, replay it, and hold it against the protocol's `rule` and any evidence given.

    A fault gives a result that is not `ok`. What cannot be checked at all is refused: a file that is no
    trace, a later format, a missing plug-in. `columns` replaces the headers that the trace records.
    """
    given = {role: one for role, one in zip(ROLES, (summary, draws, data), strict=True) if one is not None}
    if columns and not given:
        raise refusal(
            "columns are mapped, but there is no evidence", advice="give --summary, --draws or --data"
        )
    protocol = rule if rule is None or isinstance(rule, Rule) else load(rule)
    checked: list[str] = []
    try:
        stored = open_record(trace)
        checked.append(f"The content matches its digest, {stored.digest}.")
        embedded = embedded_rule(stored)
        checked.append(f"The rule compiles. The digest of its meaning is {embedded.digest}.")
        supplied = supplied_evidence(stored, embedded)
        if protocol:
            require_protocol_rule(stored, embedded, protocol)
            checked.append(f"It means the same as {protocol.name}.")
        evidence = read_given(stored, embedded.needs, given, columns, progress) if given else None
        rebuilt = rebuild(stored, embedded.program, supplied, evidence)
        files = list(given) if evidence and are_the_files(stored, evidence) else []
        checked += _account_of_table(stored, evidence, bool(files), rebuilt.has_fit)
        unseen = [role for role in ROLES if recorded(stored, role) and role not in files]
        reworded, caveats = replay(stored, embedded, rebuilt, unseen)
    except Fault as fault:
        return Verification(ok=False, checked=checked, not_checked=[], difference=fault.difference)
    checked.append(
        "The rule, run again on this table, decides the same at every step and has the same tipping points. "
        "Nothing contradicts the recorded stability and findings."
    )
    not_checked = (
        []
        if protocol
        else ["That this is the protocol's rule. Give --rule, or compare the digest of its meaning."]
    )
    not_checked += [*_taken_on_trust(stored, given, unseen), *caveats, *_ALWAYS_OPEN]
    return Verification(ok=True, checked=checked, not_checked=not_checked, difference=None, trace=reworded)


def _account_of_table(
    trace: Trace, evidence: Evidence | None, same_files: bool, has_fit: bool
) -> Iterator[str]:
    yield "The table passes the checks on evidence: its doses, their order, its values and their errors."
    if evidence:
        same = "is what the run used (SHA-256), and " if same_files else ""
        names = ", ".join(one.name for one in evidence.inputs)
        yield f"The evidence given ({names}) {same}gives the trace's values."
    if has_fit:
        use = "was held against the draws" if names_from(trace, "draws") else ""
        if fitted := _quoted(names_from(trace, "model")):
            use = f"gives {fitted} within the stated errors"
        yield f"The model, fitted again to the trace's patients and DLTs, {use}."


def _taken_on_trust(trace: Trace, given: Mapping[str, Any], unseen: list[str]) -> Iterator[str]:
    for role in unseen:
        files = listed([one.name for one in recorded(trace, role)])
        if role in given:
            yield f"The SHA-256 of {files}, and its findings: evidence passed in Python has no file."
        else:
            values = _quoted(names_from(trace, role)) or "the doses"
            yield f"That {files} gave {values}, {_WITH[role]}. Give --{role}."
    if mapped := listed([f"`{name}` from the header “{header}”" for name, header in trace.headers.items()]):
        yield f"That the run was right to read {mapped}."
    if supplied := _quoted([c.name for c in trace.columns if c.origin == "summary" and c.definition]):
        yield f"That the summary's {supplied} followed the rule's definitions."


def _quoted(names: list[str]) -> str:
    return listed([f"`{name}`" for name in names])
