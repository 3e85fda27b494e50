"""What every command that decides does last: it reports the findings, and chooses its exit status."""

from collections.abc import Iterable

from doserule.cli.console import DECIDED, PROVISIONAL, UNDECIDED, complain
from doserule.core.errors import Finding, Place
from doserule.records import trace as records
from doserule.render.plain_text import finding


def report_findings(findings: Iterable[records.Finding], rule_file: str | None = None) -> None:
    located = (
        Finding(f.code, f.message, Place(rule_file, f.line) if rule_file and f.line else None)
        for f in findings
    )
    for found in dict.fromkeys(located):
        complain("\n" + finding(found))


def exit_status(*traces: records.Trace) -> int:
    decisions = [decision for trace in traces for decision in trace.decisions]
    if any(decision.outcome == "undecided" for decision in decisions):
        return UNDECIDED
    return PROVISIONAL if any(decision.provisional for decision in decisions) else DECIDED
