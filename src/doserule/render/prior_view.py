"""A prior, as a protocol prints it."""

from doserule.core.numbers import show
from doserule.core.words import counted
from doserule.records.prior_result import GuessFit, Prior
from doserule.render import document as doc
from doserule.render.dose_facts import DoseFacts, rate
from doserule.render.dose_table import dose_charts, dose_sheet
from doserule.render.sentences import dose_list
from doserule.render.source_facts import file_fact, plugin_facts, rule_fact, software
from doserule.render.study_view import percent
from doserule.render.terminal_writer import terminal_text


def screen(prior: Prior) -> str:
    return terminal_text(_blocks(prior))


def prior_document(prior: Prior) -> doc.Document:
    facts = [rule_fact(prior.rule)]
    for role, file in (("Data", prior.data_file), ("Guesses", prior.fit.file if prior.fit else None)):
        if file:
            facts.append(file_fact(role, file.name, file.sha256))
    facts += [("Software", software(prior.versions)), *plugin_facts(prior.plugins)]
    blocks = [
        *_blocks(prior),
        doc.Section("The model", [doc.Paragraph(line) for line in prior.model.splitlines()]),
        doc.Section("Provenance", [doc.Facts(facts)], keep=True),
    ]
    subtitle = prior.rule.protocol or prior.rule.name
    return doc.Document("The prior", blocks, subtitle, f"Rule digest {prior.rule.meaning[:16]}")


def _blocks(prior: Prior) -> list[doc.Block]:
    doses = prior.doses
    start = doses.labels.index(prior.start.dose)
    ruled_out = {doses.labels.index(dose): "not admissible" for dose in prior.ruled_out}
    is_given = prior.start.stated and start not in ruled_out
    facts = DoseFacts(doses, prior.curve, {}, [start] if is_given else [], "start", ruled_out)
    findings = [doc.Paragraph(doc.prose(f"Finding: {one.message} (`{one.code}`).")) for one in prior.findings]
    tone: doc.Tone = "caution" if prior.start.admissible is False or prior.start.close else ""
    blocks: list[doc.Block] = [
        doc.Callout(_verdict(prior, doses.named(start)), findings, tone),
        *dose_charts(facts),
        _with_medians(dose_sheet(DoseFacts(doses, prior.curve)), prior.medians)._replace(chosen=facts.chosen),
        *_ruled_out(prior),
        doc.Paragraph(_basis(prior), quiet=True),
    ]
    if prior.fit:
        blocks.append(_fit_section(prior, prior.fit))
    return blocks


def _verdict(prior: Prior, named: str) -> doc.Text:
    start = prior.start
    subject = f"The {'starting' if start.stated else 'lowest'} dose, {named},"
    if start.admissible is None:
        return f"{subject} is not judged: the rule has no limit on toxicity that the prior alone settles."
    doubt = " Computing error could change that." if start.close else ""
    which = "the fitted prior" if prior.fit else "this prior"
    if start.admissible:
        return f"{subject} is admissible under {which}.{doubt}"
    return [
        f"{subject} is not admissible under {which}: it fails ",
        doc.Code(prior.ruled_out[start.dose]),
        f".{doubt}",
    ]


def _with_medians(sheet: doc.Sheet, medians: list[float]) -> doc.Sheet:
    """They stand after the dose and the mean."""
    headings = [sheet.headings[0], "mean", "median", "95%\ninterval", *sheet.headings[3:]]
    rows = [[*row[:2], rate(median), *row[2:]] for row, median in zip(sheet.rows, medians, strict=True)]
    return sheet._replace(headings=headings, rows=rows)


def _ruled_out(prior: Prior) -> list[doc.Paragraph]:
    by_limit: dict[str, list[str]] = {}
    for dose, limit in prior.ruled_out.items():
        by_limit.setdefault(limit, []).append(dose)
    return [
        doc.Paragraph([doc.Code(limit), f" rules out {dose_list(prior.doses, labels)}."])
        for limit, labels in by_limit.items()
    ]


def _basis(prior: Prior) -> str:
    sentence = "Each dose's DLT rate before the trial's first patient"
    if prior.data_file:
        sentence += f", after {counted(prior.borrowed, 'borrowed patient')}"
    if prior.fit:
        sentence += ", under the fitted prior"
    if prior.is_sampled:
        return f"{sentence}. The model is sampled, so each probability has a standard error of up to 0.003."
    return f"{sentence}."


def _fit_section(prior: Prior, fit: GuessFit) -> doc.Section:
    doses = prior.doses
    rows = [
        [
            doses.named(doses.labels.index(one.dose)),
            f"{show(100 * one.quantile)}%",
            percent(one.guess),
            percent(one.fitted),
        ]
        for one in fit.guesses
    ]
    blocks: list[doc.Block] = [
        doc.Sheet(["Dose", "quantile", "guess", "fitted"], rows),
        doc.Paragraph("To use this prior, put this in the rule:"),
        doc.Listing(fit.statement),
    ]
    return doc.Section("The fit to the guesses", blocks, keep=True)
