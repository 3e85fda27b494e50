"""`adopt`: the committee's decision on a trace, as a record of its own."""

import time

from doserule.audit.choices import decision_named, leading_decision, marks_of
from doserule.audit.trace_verifier import verify_trace
from doserule.core.errors import Place, did_you_mean, refusal
from doserule.core.files import PathLike
from doserule.core.words import listed
from doserule.language.tree import NEXT_DOSE
from doserule.records.adoption import Adoption
from doserule.records.decision import Decision
from doserule.records.meeting import Choice
from doserule.records.opening import load_trace, name_of
from doserule.records.trace import FORMAT, Trace
from doserule.rule.meetings import meeting_of
from doserule.rule.provenance import versions
from doserule.trial.doses import Doses, dose_key, unit_key

TEXT_LIMIT = 10_000


def adopt(
    trace: PathLike | Trace,
    *,
    dose: float | str | None = None,
    stop: bool = False,
    by: str,
    reason: str | None = None,
    decision: str | None = None,
) -> Adoption:
    """Record that `by` chose `dose`, or to `stop`. The trace is verified first, and is never altered.

    Any choice but the rule's own, firm answer needs a `reason`. `decision` names the rule's decision that
    this answers: by default `next_dose`, or the only one.
    """
    if not isinstance(stop, bool) or stop == (dose is not None):
        raise refusal("say what was decided", advice="give either --dose or --stop")
    who, why = _text(by, "--by"), None if reason is None else _text(reason, "--reason")
    if not who:
        raise refusal("say who decided", advice='as in --by "Safety Review Committee"')
    stored = load_trace(trace)
    replayed = _verified(stored, Place(name_of(trace)))
    answered = _answered(stored, decision)
    label = None if dose is None else _label(stored.doses, dose)
    marks = marks_of(stored, answered, label)
    # This release may raise an alert that the trace's own did not know.
    today = _answered(replayed, answered.name)
    if (today.provisional or today.doses != answered.doses) and not {"provisional", "undecided"} & set(marks):
        marks.append("provisional")
    if marks and not why:
        raise refusal(f"{_why_a_reason(stored.doses, today)}, so this needs a reason", advice="add --reason")
    return Adoption(
        format=FORMAT,
        record="adoption",
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        versions=versions(),
        meeting=meeting_of(stored),
        adopted=Choice(decision=answered.name, dose=label, by=who, reason=why or None, marks=marks),
    )


def _text(text: object, option: str) -> str:
    if not isinstance(text, str) or text != text.encode(errors="replace").decode():
        raise refusal(f"{option} is not text", advice="check the encoding of your terminal or script")
    if len(text) > TEXT_LIMIT:
        raise refusal(f"{option} is longer than the limit of {TEXT_LIMIT:,} characters")
    return text.strip()


def _verified(trace: Trace, place: Place) -> Trace:
    result = verify_trace(trace)
    if result.difference:
        where = f" (at {result.difference.where})" if result.difference.where else ""
        message = f"this trace fails verification: {result.difference.message}{where}"
        raise refusal(
            message, place, "nothing was adopted; get a copy of the original, or run the rule again"
        )
    assert result.trace is not None
    return result.trace


def _answered(trace: Trace, name: str | None) -> Decision:
    names = [one.name for one in trace.decisions]
    choices = f"add --decision with {listed([f'`{one}`' for one in names], 'or')}"
    if name is None:
        if len(names) > 1 and NEXT_DOSE not in names:
            raise refusal("this rule makes several decisions", advice=choices)
        return leading_decision(trace)
    decision = decision_named(trace, str(name).lower())
    if decision is None:
        raise refusal(f"this rule has no decision `{name}`", advice=did_you_mean(str(name), names) or choices)
    return decision


def _label(doses: Doses, dose: float | str) -> str:
    """The candidate that `dose` spells, with or without its unit."""
    text = str(dose).strip()
    keys = {dose_key(text), "+".join(map(dose_key, text.split("+")))}
    names = [doses.named(index) for index in range(len(doses.labels))]
    for label, name in zip(doses.labels, names, strict=True):
        if dose_key(label) in keys:
            return label
        if name != label and unit_key(name) == unit_key(text):
            return label
    advice = (
        f"its doses are {listed(names[:40])}\nfor a dose between them, run the rule again with --add-dose"
    )
    raise refusal(f"`{text}` is not a dose of this trace", advice=advice)


def _why_a_reason(doses: Doses, decision: Decision) -> str:
    if decision.outcome == "undecided":
        return "the rule is undecided"
    gave = listed([doses.named(doses.labels.index(label)) for label in decision.doses]) or "no dose"
    if decision.provisional or decision.interim:
        return f"the rule's answer, {gave}, is {'provisional' if decision.provisional else 'interim'}"
    return f"the rule gives {gave}"
