"""The result of `test`."""

from collections.abc import Iterator
from pathlib import PurePath

from doserule.authoring.properties import PropertyResult
from doserule.authoring.testing import ExampleResult, Results, RuleResult
from doserule.core.errors import Place
from doserule.core.words import counted, listed
from doserule.render import document as doc
from doserule.render import sentences
from doserule.render.terminal_writer import terminal_text
from doserule.render.walk_view import extent, witness_sheet
from doserule.trial.doses import Doses


def results_screen(results: Results, *, of_catalogue: bool) -> str:
    """For the catalogue, it is an installation check: it has the versions, and no folder's name."""
    rules = [terminal_text(list(_rule_blocks(rule, of_catalogue))) for rule in results.rules]
    rules += [terminal_text([_untested(name)]) for name in results.without_tests]
    blocks = ["\n".join(rules), _total(results)]
    if of_catalogue:
        blocks.insert(0, "\n".join(f"{name} {value}" for name, value in _installation(results)))
    return "\n\n".join(blocks)


def results_document(results: Results) -> doc.Document:
    blocks: list[doc.Block] = [doc.Callout(_total(results), tone="good" if results.passed else "bad")]
    blocks += [block for rule in results.rules for block in _rule_blocks(rule, of_catalogue=False)]
    blocks += map(_untested, results.without_tests)
    return doc.Document(
        "Tests of rules", [*blocks, doc.Section("Software", [doc.Facts(_installation(results))])]
    )


def _installation(results: Results) -> list[tuple[str, str]]:
    return [*results.versions.items(), ("platform", results.platform), ("code digest", results.code_digest)]


def _untested(name: str) -> doc.Callout:
    return doc.Callout("no tests", tone="quiet", label=name)


def _properties(count: int) -> str:
    return f"{count:,} {'property' if count == 1 else 'properties'}"


def _total(results: Results) -> str:
    examples = [one.passed for rule in results.rules for one in rule.examples]
    properties = [one.passed for rule in results.rules for one in rule.properties]
    kinds = [counted(len(examples), "example")] if examples else []
    if properties:
        kinds.append(_properties(len(properties)))
    total = f"{listed(kinds)} of {counted(len(results.rules), 'rule')}"
    failed = [*examples, *properties].count(False)
    return f"FAILED: {failed:,} of {total}." if failed else f"Passed: {total}."


def _rule_blocks(rule: RuleResult, of_catalogue: bool) -> Iterator[doc.Block]:
    name = f"{PurePath(rule.rule).stem} ({rule.digest[:12]})" if of_catalogue else rule.rule
    failed = [example for example in rule.examples if not example.passed]
    headline = "no examples"
    if rule.examples:
        headline = f"{len(rule.examples) - len(failed)} of {counted(len(rule.examples), 'example')} passed"
    notes: list[doc.Paragraph | doc.Bullets] = list(_held(rule.properties))
    # A failed example exercises nothing, so until all pass, the gaps would be mostly noise.
    if rule.examples and not failed:
        if rule.gaps:
            gaps = [doc.prose(f"line {gap.line}: {gap.message}") for gap in rule.gaps]
            notes += [doc.Paragraph("Not exercised by any example:"), doc.Bullets(gaps)]
        else:
            headline += ", nothing unexercised"
    yield doc.Callout(headline, notes, label=name)

    for example in failed:
        yield _failure(rule, example, list(_faults(example)))
        if example.refusal:
            yield doc.Listing(example.refusal)
    for claim in rule.properties:
        if not claim.passed:
            yield _failure(rule, claim, [claim.failure or ""])
        if claim.trial:
            yield witness_sheet(claim.trial, "The shortest trial that breaks it:")


def _held(properties: list[PropertyResult]) -> Iterator[doc.Paragraph]:
    held = [extent(one.walk) for one in properties if one.passed]
    for states in dict.fromkeys(held):
        yield doc.Paragraph(doc.prose(f"{_properties(held.count(states))} held in {states}"))


def _failure(rule: RuleResult, test: ExampleResult | PropertyResult, faults: list[str]) -> doc.Callout:
    paragraphs = [doc.Paragraph(doc.prose(fault)) for fault in faults]
    return doc.Callout(f"FAILED: {test.name}", paragraphs, "bad", str(Place(rule.file, test.line)))


def _faults(example: ExampleResult) -> Iterator[str]:
    for one in example.mismatches:
        expected, found = (sentences.outcome_name(Doses(()), o) for o in (one.expected, one.found))
        if one.expected.stopped:
            expected += " by a `stop when`"
        cause = f": {one.cause}" if one.cause else ""
        yield f"{one.decision}: expected {expected}, but got {found}{cause}"
    for alerts in example.alert_mismatches:
        expected, found = (listed(codes) or "no alert" for codes in (alerts.expected, alerts.found))
        yield f"{alerts.decision}: expected {expected}, but got {found}"
    if example.expected_refusal:
        instead = "got this one:" if example.refusal else "the evidence was accepted"
        yield f'expected a refusal with "{example.expected_refusal}", but {instead}'
    elif example.refusal:
        yield "the evidence was refused:"
