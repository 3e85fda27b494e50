"""What a committee adopted, and what has changed since its meeting."""

from collections.abc import Iterator, Mapping

from doserule.core.words import listed, ordinal
from doserule.records.adoption import Adoption
from doserule.records.meeting import Advice, Choice, Link, Meeting, Patients
from doserule.records.trace import Trace
from doserule.render import document as doc
from doserule.render.figures import figure, moment
from doserule.rule.meetings import described

_MARKS = {
    "higher": "HIGHER than the rule's answer",
    "inadmissible": "NOT ADMISSIBLE under the rule",
    "differs": "not the rule's answer",
    "provisional": "the rule's answer was provisional",
    "undecided": "the rule was undecided",
}
_SHIFTS_SHOWN = ("overdose", "target")
_MOST_SHIFT_COLUMNS = 4


def advice_name(advice: Advice, meeting: Meeting) -> str:
    """As in `40 mg (provisional)`."""
    if advice.outcome == "undecided":
        return "undecided"
    name = listed([meeting.doses.get(dose, dose) for dose in advice.doses])
    notes = [advice.label] if advice.label else []
    if advice.provisional:
        notes.append("provisional")
    if advice.interim:
        notes.append("interim")
    name = name or ("stop" if advice.stopped else "no dose")
    return f"{name} ({'; '.join(notes)})" if notes else name


def choice_name(choice: Choice, meeting: Meeting) -> str:
    """As in `60 mg (HIGHER than the rule's answer)`. A choice is never shown without its marks."""
    name = "stop" if choice.dose is None else meeting.doses.get(choice.dose, choice.dose)
    shown = set(choice.marks) - {"differs"} if "higher" in choice.marks else set(choice.marks)
    notes = [text for mark, text in _MARKS.items() if mark in shown]
    return f"{name} ({'; '.join(notes)})" if notes else name


def adopted_for(choice: Choice, meeting: Meeting) -> list[str]:
    return ["Adopted for ", doc.Code(choice.decision)] if len(meeting.advice) > 1 else ["Adopted"]


def choice_tone(choice: Choice) -> doc.Tone:
    if {"higher", "inadmissible"} & set(choice.marks):
        return "bad"
    return "caution" if choice.marks else ""


def choice_facts(choice: Choice, when: str | None = None) -> list[doc.Fact]:
    stated = f"{choice.by}, at {moment(when)}" if when else choice.by
    facts: list[doc.Fact] = [("By (as stated)", stated)]
    if choice.reason:
        facts.append(("Reason", " ".join(choice.reason.split())))
    return facts


def advice_facts(meeting: Meeting) -> list[doc.Fact]:
    if len(meeting.advice) == 1:
        return [("The rule gave", advice_name(meeting.advice[0], meeting))]
    return [([doc.Code(one.decision), " gave"], advice_name(one, meeting)) for one in meeting.advice]


def adoption_document(adoption: Adoption) -> doc.Document:
    choice, meeting = adoption.adopted, adoption.meeting
    facts = [*advice_facts(meeting), *choice_facts(choice, adoption.created)]
    if meeting.cutoff:
        facts.append(("Data cut-off", meeting.cutoff))
    digests = [("Trace digest", meeting.trace), ("Digest of this record", adoption.digest)]
    blocks: list[doc.Block] = [
        doc.Callout(
            [*adopted_for(choice, meeting), f": {choice_name(choice, meeting)}."], tone=choice_tone(choice)
        ),
        doc.Facts(facts),
        *(doc.Paragraph([f"{name}: ", doc.Code(digest)], quiet=True) for name, digest in digests),
        doc.Signatures(["For the committee"]),
    ]
    footer = f"Digest of this record {adoption.digest[:16]}"
    return doc.Document("The committee's decision", blocks, meeting.protocol or "", footer)


def changes_blocks(trace: Trace, *, last_meeting: bool = True) -> list[doc.Block]:
    """The section on what has changed since the last meeting. Empty if the run had no `--previous`."""
    link = trace.previous
    if link is None:
        return []
    meeting, doses = link.meeting, trace.doses
    names = meeting.doses | {label: doses.named(index) for index, label in enumerate(doses.labels)}
    facts: list[doc.Fact] = [("Last meeting", meeting_date(meeting)), *advice_facts(meeting)]
    if link.adopted:
        adopted = choice_name(link.adopted, meeting)
        facts.append(
            (adopted_for(link.adopted, meeting), doc.Strong(adopted) if link.adopted.marks else adopted)
        )
        facts += choice_facts(link.adopted)
    blocks: list[doc.Block] = [doc.Facts(facts)] if last_meeting else []
    blocks.append(doc.Bullets(list(_changes(trace, link, names))))
    if link.shifts:
        blocks.append(_shift_sheet(link, names))
    return blocks


def meeting_date(meeting: Meeting) -> str:
    return f"data cut-off {meeting.cutoff}" if meeting.cutoff else f"run on {meeting.created[:10]}"


def _changes(trace: Trace, link: Link, names: Mapping[str, str]) -> Iterator[doc.Text | doc.Bullets]:
    for new in link.new_cohorts:
        yield f"New: {_who(new, names)}, with {described(new)}."
    for revision in link.revisions:
        now = f"now has {described(revision.now)}" if revision.now else "is no longer in the data"
        text = f"{_who(revision.before, names)} had {described(revision.before)}, and {now}."
        yield f"Updated: {text}" if revision.expected else [doc.Strong("Changed: "), text]
    if not link.compares_patients:
        yield "The patients cannot be compared: that needs their counts at both meetings."
    elif not (link.new_cohorts or link.revisions):
        yield "The patients and their outcomes are the same."
    if link.meeting.rule_digest == trace.rule.meaning:
        yield "The rule is the same."
    else:
        yield doc.Strong("The rule has changed.")
        yield doc.Bullets([[f"{one.change.capitalize()}: ", doc.Code(one.text)] for one in link.rule_changes])
    added = [names[dose] for dose in trace.doses.labels if dose not in link.meeting.doses]
    gone = [names[dose] for dose in link.meeting.doses if dose not in trace.doses.labels]
    for title, changed in (("New among the doses", added), ("No longer among the doses", gone)):
        if changed:
            yield f"{title}: {listed(changed)}."


def _who(patients: Patients, names: Mapping[str, str]) -> str:
    if patients.group:
        return f"the group “{patients.group}” at {patients.dose}"
    dose = names.get(patients.dose, patients.dose)
    if patients.cohort:
        return f"the {ordinal(patients.cohort)} cohort at {dose}"
    return f"the backfill at {dose}" if patients.backfill else f"the dose {dose}"


def _shift_sheet(link: Link, names: Mapping[str, str]) -> doc.Sheet:
    cells = {(one.name, one.dose): f"{figure(one.before)} to {figure(one.now)}" for one in link.shifts}
    columns = sorted(dict.fromkeys(name for name, _ in cells), key=lambda name: name not in _SHIFTS_SHOWN)
    shown = columns[:_MOST_SHIFT_COLUMNS]
    rows = [
        [names.get(dose, dose), *(cells.get((name, dose), "") for name in shown)]
        for dose in dict.fromkeys(dose for _, dose in cells)
    ]
    caption = "From the last meeting to this one"
    if len(columns) > len(shown):
        caption += f" (the trace has {len(columns) - len(shown)} more)"
    return doc.Sheet(["dose", *shown], rows, caption)
