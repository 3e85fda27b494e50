"""The trial's log: what `verify` found of its records, meeting by meeting."""

from doserule.core.words import counted, listed
from doserule.language.tree import NEXT_DOSE
from doserule.records.verification import LoggedMeeting, TrialLog
from doserule.render import document as doc
from doserule.render.meeting_view import (
    adopted_for,
    advice_facts,
    advice_name,
    changes_blocks,
    choice_facts,
    choice_name,
    choice_tone,
    meeting_date,
)
from doserule.render.terminal_writer import terminal_text
from doserule.render.verification_view import account, verdict_callout


def screen(log: TrialLog) -> str:
    sections = [doc.Section(_title(n, one), _meeting(log, one)) for n, one in enumerate(log.meetings, 1)]
    return terminal_text([_verdict(log), *sections, *account(log)])


def log_document(log: TrialLog) -> doc.Document:
    if not log.meetings:
        return doc.Document("Verification failed", [_verdict(log), *account(log)])
    rows = [_row(log, number, one) for number, one in enumerate(log.meetings, 1)]
    headings = ["meeting", "data cut-off", "the rule gave", "adopted", "then given"]
    blocks: list[doc.Block] = [_verdict(log), doc.Sheet(headings, rows, text_columns=range(len(headings)))]
    for number, one in enumerate(log.meetings, 1):
        assert one.verification.trace is not None
        changes = changes_blocks(one.verification.trace, last_meeting=False)
        since = [doc.Section("Since the last meeting", changes)] if changes else []
        blocks.append(doc.Section(_title(number, one), [*_meeting(log, one), *since, _digests(one)]))
    blocks.append(doc.Section("Verification", account(log)))
    blocks.append(doc.Section("Signatures", [doc.Signatures(["Statistician", "Reviewer"])], keep=True))
    last = log.meetings[-1].meeting
    return doc.Document("Trial log", blocks, last.protocol or "", f"Last trace digest {last.trace[:16]}")


def _verdict(log: TrialLog) -> doc.Callout:
    source = "the rule and the evidence given" if log.complete else "the rule and the values in its trace"
    shown = f"one chain of {counted(len(log.meetings), 'meeting')}, and each decision follows from {source}"
    return verdict_callout(log, shown, "these records")


def _title(number: int, one: LoggedMeeting) -> str:
    return f"Meeting {number}, {meeting_date(one.meeting)}"


def _row(log: TrialLog, number: int, one: LoggedMeeting) -> list[str | doc.Cell]:
    adopted = doc.Cell("not recorded")
    if one.adopted:
        choice = one.adopted[0].choice
        adopted = doc.Cell(choice_name(choice, one.meeting), tone=choice_tone(choice))
    given = doc.Cell(_given(log, one), tone="bad" if one.above_adopted else "")
    gave = advice_name(one.advice, one.meeting)
    if len(one.meeting.advice) > 1 and one.advice.decision != NEXT_DOSE:
        gave = f"{one.advice.decision}: {gave}"
    return [str(number), one.meeting.cutoff or "", gave, adopted, given]


def _meeting(log: TrialLog, one: LoggedMeeting) -> list[doc.Block]:
    trace = one.verification.trace
    assert trace is not None
    facts = advice_facts(one.meeting)
    for adopted in one.adopted:
        choice = adopted.choice
        term = adopted_for(choice, one.meeting)
        facts += [
            (term, doc.Strong(choice_name(choice, one.meeting))),
            *choice_facts(choice, adopted.created),
        ]
    if not one.adopted:
        facts.append(("Adopted", "not recorded"))
    if one.given is not None:
        facts.append(("Then given", _given(log, one)))
    for decision in trace.decisions:
        facts += [("Alert", doc.prose(f"{why} ({code})")) for code, why in decision.alert_reasons.items()]
    facts += [("Finding", doc.prose(f"{f.message} ({f.code})")) for f in trace.findings if f.safety]
    if trace.previous and trace.previous.meeting.rule_digest != trace.rule.meaning:
        facts.append(("Rule", "changed since the last meeting"))
    return [doc.Facts(facts)]


def _given(log: TrialLog, one: LoggedMeeting) -> str:
    if one.given is None:
        return ""
    names = {label: name for other in log.meetings for label, name in other.meeting.doses.items()}
    given = listed([names.get(dose, dose) for dose in one.given]) or "no new patient"
    return f"{given} (ABOVE what was adopted)" if one.above_adopted else given


def _digests(one: LoggedMeeting) -> doc.Facts:
    files = [(one.file, one.meeting.trace), *((other.file, other.digest) for other in one.adopted)]
    pairs = [(f"Digest of {name}", doc.Code(digest)) for name, digest in files]
    return doc.Facts([*pairs, ("Rule digest", doc.Code(one.meeting.rule_digest))])
