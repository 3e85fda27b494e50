"""Findings that need both the rule and its table."""

from collections.abc import Iterator, Mapping

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.registry import blamed_on
from doserule.core.values import flagged
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.tree import quote
from doserule.rule.conclusion import Conclusion
from doserule.rule.evidence_alerts import rounded_at_cutoffs
from doserule.trial.doses import Doses
from doserule.trial.table import Table


def findings_of(
    program: tree.Program, table: Table, conclusions: Mapping[str, Conclusion]
) -> Iterator[Finding]:
    yield from _rounded_at_cutoff(program, table)
    yield from _untried(table, conclusions)
    yield from _waived(program, table.doses, conclusions)


def model_findings(program: tree.Program, doses: Doses) -> list[Finding]:
    findings: list[Finding] = []
    for model in program.models.values():
        place = program.source.place(model.span)
        with blamed_on(model.kind.name, place):
            findings += [finding._replace(place=place) for finding in model.settings.findings(doses)]
    return findings


def _rounded_at_cutoff(program: tree.Program, table: Table) -> Iterator[Finding]:
    for bound, name, dose in rounded_at_cutoffs(program, table):
        yield Finding(
            "rounded-at-cutoff",
            f"`{name}` at {table.doses.named(dose)} is given as {show(table.columns[name].values[dose])}: "
            f"if that is rounded, `{quote(program.source, bound.comparison.span)}` may go either way",
            program.source.place(bound.comparison.span),
            "export more digits",
        )


def _untried(table: Table, conclusions: Mapping[str, Conclusion]) -> Iterator[Finding]:
    if "n" not in table.columns:
        return
    is_untried = table.columns["n"].values == 0
    if "pending" in table.columns and table.columns["pending"].origin == "data":
        is_untried &= table.columns["pending"].values == 0
    for name, one in conclusions.items():
        untried = flagged(one.outcomes.selected[:, 0] & is_untried)
        # To escalate is to choose a dose that nobody has had.
        if untried and name != tree.NEXT_DOSE:
            doses = listed([table.doses.named(dose) for dose in untried], "or")
            yield Finding("untried-dose", f"no patient was given {doses}, which `{name}` recommends")


def _waived(program: tree.Program, doses: Doses, conclusions: Mapping[str, Conclusion]) -> Iterator[Finding]:
    for name, one in conclusions.items():
        for code, reason in one.alerts.items():
            if waiver := program.waivers.get(code):
                given = listed([doses.named(dose) for dose in flagged(one.outcomes.selected)], "or")
                message = f"`{name}` gives {given}, but {reason}; the rule waives this: {waiver.reason}"
                yield Finding(code, message, program.source.place(waiver.span))
