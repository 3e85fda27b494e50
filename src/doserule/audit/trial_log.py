"""`verify` on a trial's records: each trace replayed, the chain checked, and the trial meeting by meeting."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from doserule.audit.chain import Filed, Sitting, faults_of, in_order, require_true_accounts
from doserule.audit.choices import leading_decision
from doserule.audit.given_files import RESAVED, file_hash, recorded
from doserule.audit.trace_verifier import verify_trace
from doserule.core.errors import Place, refusal
from doserule.core.files import PathLike
from doserule.core.words import counted
from doserule.records.fault import Fault
from doserule.records.opening import RecordSource, name_of, open_record
from doserule.records.trace import Trace
from doserule.records.verification import Adopted, LoggedMeeting, TrialLog, Verification
from doserule.rule import Rule
from doserule.rule.meetings import above_choice, meeting_of


def verify_trial(
    sources: Sequence[RecordSource],
    protocols: Sequence[Rule],
    evidence: Mapping[str, Sequence[Any]],
    progress: bool,
) -> TrialLog:
    """`protocols` has each version of the rule. Each file of `evidence` goes to the runs that used it."""
    hashes = {role: _by_hash(files) for role, files in evidence.items()}
    checked: list[str] = []
    try:
        records = list(_opened(sources))
        checked.append(f"The content of each of the {counted(len(records), 'record')} matches its digest.")
        chain = in_order(records)
        checked.append("The records form one chain, and each holds the digest of the one that it follows.")
        results = []
        for sitting in chain:
            with faults_of(sitting.name):
                results.append(_verified(sitting.trace, protocols, hashes, progress))
        checked.append("Each trace's rule, run again on its table, decides the same at every step.")
        require_true_accounts(chain)
        _require_all_used([sitting.trace for sitting in chain], hashes)
    except Fault as fault:
        return TrialLog(ok=False, checked=checked, not_checked=[], difference=fault.difference, meetings=[])

    if any(sitting.adoptions for sitting in chain):
        checked.append("Each adopted decision fits its trace, and is marked where it departs from the rule.")
    if protocols:
        checked.append("Each trace's rule means the same as a rule that was given.")
    if any(hashes.values()):
        checked.append("Each evidence file that was given is one that a run used (by file hash).")
    if all(result.complete for result in results):
        checked.append("Each trace's values are those that its evidence gives.")
    meetings = list(map(_logged, chain, [*chain[1:], None], results))
    return TrialLog(
        ok=True,
        complete=all(one.verification.complete for one in meetings),
        to_supply=list(dict.fromkeys(text for one in meetings for text in one.verification.to_supply)),
        checked=checked,
        not_checked=list(_left_open(chain)),
        remarks=[f"{one.file}: {text}" for one in meetings for text in one.verification.remarks],
        difference=None,
        meetings=meetings,
    )


def _by_hash(files: Sequence[Any]) -> dict[str, PathLike]:
    if not all(isinstance(file, str | os.PathLike) for file in files):
        message = "the evidence of several meetings is matched to them by file hash, so it must be files"
        raise refusal(message, advice="give paths, or verify each trace by itself")
    return {file_hash(file): file for file in files}


def _opened(sources: Sequence[RecordSource]) -> Iterator[Filed]:
    names = [name_of(source) for source in sources]
    short = [os.path.basename(name) for name in names]
    # Meetings are often filed in folders of their own, under the same names.
    for name, source in zip(short if len(set(short)) == len(set(names)) else names, sources, strict=True):
        with faults_of(name):
            record = open_record(source)
        yield Filed(name, record)


def _verified(
    trace: Trace, protocols: Sequence[Rule], hashes: Mapping[str, Mapping[str, PathLike]], progress: bool
) -> Verification:
    matching = [rule for rule in protocols if rule.digest == trace.rule.meaning]
    given: dict[str, Any] = {}
    for role, files in hashes.items():
        used = [one.sha256 or "" for one in recorded(trace, role)]
        if used and set(used) <= files.keys():
            given[role] = [files[one] for one in used] if role == "draws" else files[used[0]]
        elif set(used) & files.keys():
            raise Fault(
                f"the run used {counted(len(used), 'file')} of {role}, and not all are given", "inputs"
            )
    protocol = next(iter(matching or protocols), None)
    result = verify_trace(trace, protocol, given, progress=progress)
    if result.difference:
        found = result.difference
        advice = (
            ["if the rule was amended, give each version with --rule"] if protocols and not matching else []
        )
        raise Fault(found.message, found.where, [*found.details, *advice])
    return result


def _require_all_used(traces: Sequence[Trace], hashes: Mapping[str, Mapping[str, PathLike]]) -> None:
    for role, files in hashes.items():
        used = {one.sha256 for trace in traces for one in recorded(trace, role)}
        for sha256, path in files.items():
            if sha256 not in used and None in used:
                message = "a run took its evidence from Python, so no file can be matched to it"
                raise refusal(message, Place(os.fspath(path)), "verify that trace by itself")
            if sha256 not in used:
                message = f"{os.path.basename(path)} is not the {role} file of any of these meetings"
                raise Fault(message, details=[f"its file hash: {sha256}", RESAVED])


def _logged(sitting: Sitting, following: Sitting | None, verification: Verification) -> LoggedMeeting:
    replayed = verification.trace
    assert replayed is not None
    meeting, leading = meeting_of(replayed), leading_decision(replayed).name
    adopted = [
        Adopted(file=name, digest=one.digest, created=one.created, choice=one.adopted)
        for name, one in sitting.adoptions
    ]
    adopted.sort(key=lambda one: (one.choice.decision != leading, one.choice.decision))
    answered = adopted[0].choice.decision if adopted else leading
    given, above = None, []
    if following and following.trace.previous and following.trace.previous.compares_patients:
        given = following.trace.previous.given
        if adopted:
            above = above_choice(following.trace.doses, given, adopted[0].choice, meeting)
    return LoggedMeeting(
        file=sitting.name,
        meeting=meeting,
        advice=next(one for one in meeting.advice if one.decision == answered),
        adopted=adopted,
        given=given,
        above_adopted=bool(above),
        verification=verification,
    )


def _left_open(chain: Sequence[Sitting]) -> Iterator[str]:
    sealed = {sitting.trace.previous.digest for sitting in chain if sitting.trace.previous}
    loose = [(name, one.digest) for sitting in chain for name, one in sitting.adoptions]
    if not chain[-1].adoptions:
        loose.append((chain[-1].name, chain[-1].trace.digest))
    for name, digest in loose:
        if digest not in sealed:
            yield (
                f"That {name} is the original: no later record holds its digest. Compare it with the digest "
                f"that was filed or signed: {digest}."
            )
    yield "That the trial has had no later meeting."
    yield "The times, the authors and the versions. They are as the records state them."
    yield "That each run read the right columns and rows. Verify a trace by itself to see them."
