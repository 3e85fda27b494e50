"""The result of `compare`."""

from collections.abc import Iterator

from doserule.authoring.comparison import Comparison, DecisionPair
from doserule.authoring.witness import decision_in
from doserule.core.words import counted
from doserule.records.trace import Trace
from doserule.render import document as doc
from doserule.render import sentences
from doserule.render.trace_blocks import TraceBlocks
from doserule.render.walk_view import extent, witness_sheet
from doserule.trial.doses import dose_key

_STAGES = {
    "admissible": "on which doses are admissible",
    "eligible": "on which doses are eligible",
    "select": "in `select` and `ties`",
    "require": "in `require`",
}


def comparison_document(comparison: Comparison) -> doc.Document:
    names = [rule.name for rule in comparison.rules]
    if names[0] == names[1]:
        names = ["first", "second"]
    blocks: list[doc.Block] = [
        doc.Callout(_verdict(comparison), tone="caution" if comparison.differs else "")
    ]
    if comparison.witness:
        blocks.append(witness_sheet(comparison.witness))
    blocks += [_pair(pair, comparison.traces, names) for pair in comparison.decisions]
    if comparison.changes:
        messages = doc.Bullets([doc.prose(change.message) for change in comparison.changes])
        blocks.append(doc.Section("Differences, whatever the outcomes", [messages]))
    if comparison.statements:
        files = {"first": names[0], "second": names[1]}
        lines = [(f"{files[one.rule]}:{one.line}", one.text) for one in comparison.statements]
        blocks.append(doc.Section("Statements that differ", [doc.Facts(lines)]))
    elif comparison.rules[0].digest == comparison.rules[1].digest:
        blocks.append(
            doc.Paragraph("The statements are the same, apart from layout, comments and letter case.")
        )
    return doc.Document("Comparison of two rules", blocks, subtitle=" and ".join(names))


def _verdict(comparison: Comparison) -> str:
    if comparison.off_plan:
        return f"{_sameness(comparison)} But they disagree on this trial, whose end is not as planned:"
    if comparison.witness:
        kind = "summary" if comparison.witness.role == "summary" else "trial data"
        return f"The rules disagree on this {kind}:"
    if any(pair.differs for pair in comparison.decisions):
        return "The rules disagree on this evidence."
    if comparison.tried is None:
        if comparison.changes:
            return "The rules differ, in a way that the outcomes on this evidence do not show."
        return "The rules agree on this evidence. Compare them without it to search for other cases."
    tried = counted(comparison.tried, "table")
    if comparison.walks and comparison.changes:
        return f"The rules differ. {_sameness(comparison)}"
    if comparison.proved and comparison.walks[0].fitted:
        return f"{_sameness(comparison)} The probabilities came from the model: no summary was tried."
    if comparison.walks:
        return _sameness(comparison)
    if comparison.changes:
        search = f"None of {tried} shows it in an outcome." if comparison.tried else "No table can show how."
        return f"The rules differ. {search}"
    return f"No disagreement was found in {tried}. That is not a proof that there is none."


def _sameness(comparison: Comparison) -> str:
    first, *others = map(extent, comparison.walks)
    states = (
        f"{first}, as the first rule runs it, and in {others[0]}, as the second does" if others else first
    )
    if comparison.proved:
        return f"The outcomes are the same in {states}."
    return f"No disagreement was found in {states}. That is not a proof that there is none."


def _pair(pair: DecisionPair, traces: list[Trace], names: list[str]) -> doc.Callout:
    headline = "DIFFERS" if pair.differs else "the same"
    blocks = list(_outcomes(pair, traces, names))
    return doc.Callout(
        headline, blocks, "caution" if pair.differs else "", " / ".join(dict.fromkeys(pair.names))
    )


def _outcomes(
    pair: DecisionPair, traces: list[Trace], names: list[str]
) -> Iterator[doc.Paragraph | doc.Bullets]:
    decisions = [decision_in(trace, name) for trace, name in zip(traces, pair.names, strict=True)]
    for name, trace, decision in zip(names, traces, decisions, strict=True):
        yield doc.Paragraph([f"{name}: ", *TraceBlocks(trace).prose(sentences.headline(trace, decision))])
    if pair.parting is None:
        return
    yield doc.Paragraph(doc.prose(f"They part {_STAGES[pair.parting.stage]}."))
    ours, theirs = (set(map(dose_key, doses)) for doses in pair.parting.doses)
    reasons = []
    for name, trace, decision, lost in zip(
        names, traces, decisions, (theirs - ours, ours - theirs), strict=True
    ):
        losses = [loss for loss in decision.losses if dose_key(loss.dose) in lost]
        for doses, reason in sentences.reasons(trace, decision.model_copy(update={"losses": losses})):
            reasons.append([f"{name}, at {doses}: ", *TraceBlocks(trace).prose(reason)])
    if reasons:
        yield doc.Bullets(reasons)
