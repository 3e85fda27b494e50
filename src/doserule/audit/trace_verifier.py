"""Each check of one trace in turn, with an account of what it shows and what it leaves open."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from doserule.audit.embedded_rule import embedded_rule, require_protocol_rule
from doserule.audit.given_evidence import ROLES, Given, held_against
from doserule.audit.given_files import recorded
from doserule.audit.rebuilt_table import rebuild
from doserule.audit.replay import Replay
from doserule.audit.stored_table import names_from, stored_evidence
from doserule.core.installation import code_digest
from doserule.core.words import listed
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.records.verification import Verification
from doserule.rule import Rule

_WITH = {
    "summary": "with any numbers of draws, and has the recorded file hash",
    "draws": "with the recorded errors, curve, checks of the chains and file hash",
    "data": "and has the recorded file hash",
}


@np.errstate(all="ignore")  # A forged figure may overflow, which the checks then find.
def verify_trace(
    trace: Trace,
    protocol: Rule | None = None,
    sources: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    progress: bool = False,
) -> Verification:
    """`trace` has come through `open_record`. `sources` has any of its evidence, by role."""
    sources = sources or {}
    checked = [f"The content matches the trace digest, {trace.digest}."]
    try:
        rule, of_rule = embedded_rule(trace)
        checked.append(f"The rule compiles. The rule digest is {rule.digest}.")
        stored, of_doses = stored_evidence(trace, rule)
        if protocol:
            require_protocol_rule(trace, rule, protocol)
            checked.append(f"It means the same as {protocol.name}.")
        given = held_against(trace, rule.needs, stored, sources, columns, progress)
        rebuilt = rebuild(trace, rule.program, given.evidence, progress)
        checked += _account_of_table(trace, given)
        unseen = [
            role for role in ROLES if recorded(trace, role) and not (given.by_hash and role in given.roles)
        ]
        replay = Replay(trace, rule, given.evidence, rebuilt, unseen)
    except Fault as fault:
        return Verification(ok=False, checked=checked, not_checked=[], difference=fault.difference)
    checked.append("The rule, run again on this table, decides the same at every step.")
    to_supply = [] if protocol else ["--rule, with the protocol's rule file"]
    not_checked = [] if protocol else ["That this is the protocol's rule."]
    lacking = [role for role in ROLES if recorded(trace, role) and role not in given.roles]
    to_supply += [f"--{role}, with {_files(trace, role)}" for role in lacking if role not in sources]
    return Verification(
        ok=True,
        complete=protocol is not None and not lacking,
        to_supply=to_supply,
        checked=checked,
        not_checked=[*not_checked, *_taken_on_trust(trace, given, unseen), *replay.caveats, *_stated(trace)],
        remarks=[*of_rule, *of_doses, *given.remarks, *rebuilt.remarks, *replay.remarks],
        difference=None,
        trace=replay.shown,
    )


def _account_of_table(trace: Trace, given: Given) -> Iterator[str]:
    yield "The table passes the checks on evidence: its doses, their order, its values and their errors."
    if given.names:
        same = "is what the run used (by file hash), and " if given.by_hash else ""
        yield f"The evidence given ({', '.join(given.names)}) {same}gives the trace's values."
    if fitted := _quoted(names_from(trace, "model")):
        yield f"The model, fitted again to the trace's patients, gives {fitted} within the stated errors."


def _taken_on_trust(trace: Trace, given: Given, unseen: list[str]) -> Iterator[str]:
    for role in unseen:
        files = _files(trace, role)
        if role in given.roles:
            yield f"The file hash of {files}, and its findings: evidence passed in Python has no file."
        else:
            yield f"That {files} gave {_quoted(names_from(trace, role)) or 'the doses'}, {_WITH[role]}."
    options = trace.options
    choices = [f"read `{name}` from the header “{header}”" for name, header in trace.headers.items()]
    choices += [f"ignore the column “{header}”" for header in options.ignore]
    for header, values in options.where.items():
        choices.append(f"take only the rows where “{header}” is {listed([f'“{v}”' for v in values], 'or')}")
    if options.sheet:
        choices.append(f"read the sheet “{options.sheet}”")
    choices += [f"add the dose {amount:g}" for amount in options.add_doses]
    if choices:
        yield f"That the run was right to {listed(choices)}."
    if supplied := _quoted([c.name for c in trace.columns if c.origin == "summary" and c.definition]):
        yield f"That the summary's {supplied} followed the rule's definitions."
    if trace.previous:
        yield "What the trace says of the last meeting. To check that, give all the trial's records."


def _stated(trace: Trace) -> Iterator[str]:
    facts = [f"made at {trace.created}", f"by doserule {trace.versions.get('doserule', '(no version)')}"]
    if trace.platform:
        facts.append(f"on {trace.platform}")
    if trace.code_digest:
        is_same = trace.code_digest == code_digest()
        facts.append("with the code installed here" if is_same else "with other code than is installed here")
    if trace.cutoff:
        facts.append(f"for the data cut-off {trace.cutoff}")
    yield f"What the trace states of itself: {', '.join(facts)}."
    yield "Who made it. A digest is not a signature: compare it with the one that was filed or signed."
    yield "Wording: the rule's comments, and so its file hash; and the names of files."


def _files(trace: Trace, role: str) -> str:
    return listed([one.name for one in recorded(trace, role)])


def _quoted(names: list[str]) -> str:
    return listed([f"`{name}`" for name in names])
