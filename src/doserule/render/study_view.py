"""What the views of simulations and of paths say alike."""

from collections.abc import Sequence

from doserule.core.words import counted
from doserule.records.characteristics import SourceFile, StopReason, Study, UndecidedExample
from doserule.render import document as doc
from doserule.render.rule_view import english_blocks
from doserule.render.source_facts import file_fact, plugin_facts, rule_fact, software


def percent(share: float) -> str:
    """What is rare never reads as impossible, nor what is nearly sure as certain."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 - 1e-12 else f"{share:.1%}"


def stop_wording(reason: StopReason, label: str | None, max_patients: int) -> str:
    return {
        "none": label or "no next dose",
        "max_patients": f"the maximum of {counted(max_patients, 'patient')} was reached",
        "undecided": "the next dose was undecided",
        "unknown_size": "the next cohort's size was unknown",
        "several_doses": "the rule gave several next doses",
    }[reason]


def undecided_notes(examples: Sequence[UndecidedExample]) -> list[str]:
    return [f"Some trials end undecided. With {one.data}, {one.cause}." for one in examples]


def model_notes(studies: Sequence[Study]) -> list[str]:
    names = [study.rule.name for study in studies if study.model_is_sampled]
    note = (
        "has a sampled model, whose probabilities have a Monte Carlo error: a close call may fall either way."
    )
    return [f"{name} {note}" for name in names]


def protocol_line(study: Study) -> list[doc.Block]:
    return [doc.Paragraph(study.rule.protocol)] if study.rule.protocol else []


def findings_blocks(studies: Sequence[Study]) -> list[doc.Block]:
    """A terminal has these on standard error."""
    items = []
    for study in studies:
        for finding in study.findings:
            place = f"{study.rule.name}, line {finding.line}" if finding.line else study.rule.name
            items.append([f"{place}: ", *doc.prose(finding.message), " (", doc.Code(finding.code), ")"])
    return [doc.Section("Findings", [doc.Bullets(items)])] if items else []


def design_section(study: Study) -> doc.Section:
    blocks = [
        *english_blocks(study.rule.reading),
        doc.Section("The rule file", [doc.Listing(study.rule.text)]),
    ]
    return doc.Section(f"The design: {study.rule.name}", blocks)


def provenance(
    studies: Sequence[Study], scenarios: SourceFile | None = None, options: str = ""
) -> doc.Section:
    first = studies[0]
    facts = [rule_fact(study.rule) for study in studies]
    for role, file in (("Scenarios", scenarios), ("Data", first.data_file)):
        if file:
            facts.append(file_fact(role, file.name, file.sha256))
    if options:
        facts.append(("Calculation", doc.Code(options)))
    facts.append(("Software", software(first.versions)))
    facts += plugin_facts(plugin for study in studies for plugin in study.plugins)
    return doc.Section("Provenance", [doc.Facts(facts)], keep=True)


def study_document(title: str, studies: Sequence[Study], blocks: Sequence[doc.Block]) -> doc.Document:
    rule = studies[0].rule
    return doc.Document(title, blocks, rule.protocol or rule.name, f"Rule digest {rule.meaning[:16]}")
