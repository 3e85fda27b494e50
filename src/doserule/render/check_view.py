"""The result of `check`."""

from collections.abc import Iterator
from textwrap import indent

from doserule.authoring.checking import CheckedRule, CheckFinding, Checks
from doserule.core.errors import Finding, Place
from doserule.core.words import counted, listed
from doserule.render import document as doc
from doserule.render.plain_text import finding
from doserule.render.terminal_writer import terminal_text
from doserule.render.walk_view import extent, witness_sheet

_SHORTEST = "The shortest trial that shows it:"


def checks_screen(checks: Checks) -> str:
    blocks = []
    for rule in checks.rules:
        own = _findings_of(rule, checks)
        for found in own:
            blocks.append(finding(Finding(found.code, found.message, _place(found), found.advice)))
            if found.trial:
                blocks.append(indent(terminal_text([witness_sheet(found.trial, _SHORTEST)]), "  "))
        blocks.append(terminal_text([_verdict(rule, own)]))
    return "\n\n".join(blocks)


def checks_document(checks: Checks) -> doc.Document:
    blocks: list[doc.Block] = []
    for rule in checks.rules:
        own = _findings_of(rule, checks)
        blocks += [_verdict(rule, own), *(doc.Section(one.code, list(_explained(one))) for one in own)]
    return doc.Document("Check of the rule" if len(checks.rules) == 1 else "Check of the rules", blocks)


def _findings_of(rule: CheckedRule, checks: Checks) -> list[CheckFinding]:
    return [one for one in checks.findings if (one.file, one.digest) == (rule.file, rule.digest)]


def _place(found: CheckFinding) -> Place:
    return Place(found.file, found.line, found.column, found.excerpt, found.width)


def _explained(found: CheckFinding) -> Iterator[doc.Block]:
    yield doc.Paragraph(doc.prose(f"Line {found.line}: {found.message}" if found.line else found.message))
    yield from (doc.Paragraph(doc.prose(line), quiet=True) for line in found.advice.splitlines())
    if found.trial:
        yield witness_sheet(found.trial, _SHORTEST)


def _verdict(rule: CheckedRule, findings: list[CheckFinding]) -> doc.Callout:
    lines = [f"needs {listed(names)}, from {source}" for source, names in rule.sources.items()]
    if rule.walk is None:
        lines.append(f"tried on no trial, since {rule.not_walked}")
    else:
        lines.append(f"tried in {extent(rule.walk)}")
        if rule.walk.left_out:
            names = listed([f"`{name}`" for name in rule.walk.left_out])
            lines.append(f"left out, for want of more than trial data: {names}")
    headline = counted(len(findings), "finding") if findings else "no findings"
    paragraphs = [doc.Paragraph(doc.prose(line)) for line in lines]
    return doc.Callout(headline, paragraphs, "caution" if findings else "good", rule.file)
