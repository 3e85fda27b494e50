"""What `verify` found of one trace."""

from collections.abc import Sequence

from doserule.records.verification import Verdict, Verification
from doserule.render import document as doc
from doserule.render.terminal_writer import terminal_text
from doserule.render.trace_blocks import TraceBlocks


def screen(verification: Verification) -> str:
    blocks: list[doc.Block] = [_verdict(verification)]
    trace = verification.trace
    if trace:
        view = TraceBlocks(trace)
        blocks += [view.outcome(decision) for decision in trace.decisions]
        findings = sorted(trace.findings, key=lambda finding: not finding.safety)
        blocks.append(doc.Section("Findings", [doc.Bullets([view.finding(one) for one in findings])]))
    return terminal_text([*blocks, *account(verification)])


def verification_document(verification: Verification) -> doc.Document:
    """The report of a trace that passed. Of one that failed, only the failure: it recommends nothing."""
    if verification.trace is None:
        return doc.Document("Verification failed", [_verdict(verification), *account(verification)])
    from doserule.render.trace_report import trace_document

    report = trace_document(verification.trace)
    checks = doc.Section("Verification", account(verification))
    *blocks, last = report.blocks
    return report._replace(blocks=[_verdict(verification), *blocks, checks, last])


def verdict_callout(verdict: Verdict, shown: str, subject: str) -> doc.Callout:
    """`shown` is what a pass shows, and `subject` what a failure is of."""
    difference = verdict.difference
    if difference:
        where = f", at {difference.where}" if difference.where else ""
        lines = [f"First difference{where}: {difference.message}.", *difference.details]
        headline = f"Verification FAILED. Do not rely on {subject} until the fault is explained."
        return doc.Callout(headline, [doc.Paragraph(line) for line in lines], "bad")
    blocks: list[doc.Paragraph | doc.Bullets] = []
    if verdict.to_supply:
        blocks += [doc.Paragraph("To verify the rest, give:"), doc.Bullets(verdict.to_supply)]
    if verdict.remarks:
        blocks += [doc.Paragraph("Remarks:"), doc.Bullets([doc.prose(text) for text in verdict.remarks])]
    opening = "Verified" if verdict.complete else "Partly verified"
    if verdict.remarks:
        opening += ", with remarks"
    is_clear = verdict.complete and not verdict.remarks
    return doc.Callout(f"{opening}: {shown}.", blocks, "good" if is_clear else "caution", small=True)


def account(verdict: Verdict) -> list[doc.Block]:
    checked = "Checked" if verdict.ok else "Checked before the fault"
    return [_titled(checked, verdict.checked), _titled("Not checked", verdict.not_checked)]


def _titled(title: str, sentences: Sequence[str]) -> doc.Section:
    return doc.Section(title, [doc.Bullets([doc.prose(text) for text in sentences])] if sentences else [])


def _verdict(verification: Verification) -> doc.Callout:
    if verification.complete:
        shown = "the decisions follow from this rule and this evidence"
    else:
        shown = "the decisions follow from the rule and the values that the trace itself holds"
    return verdict_callout(verification, shown, "this record")
