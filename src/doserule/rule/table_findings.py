"""Findings that need both the rule and its table."""

from collections.abc import Iterator, Mapping

import numpy as np

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.values import flagged
from doserule.core.words import listed
from doserule.engine.selection import Decided
from doserule.inference.fitting import model_of
from doserule.language import tree
from doserule.language.queries import thresholds
from doserule.language.tree import quote
from doserule.trial.doses import Doses
from doserule.trial.table import Table


def findings_of(program: tree.Program, table: Table, decided: Mapping[str, Decided]) -> Iterator[Finding]:
    yield from _rounded_at_cutoff(program, table)
    yield from _untried(table, decided)
    yield from _trial_is_full(program, table, decided)
    yield from model_findings(program, table.doses)


def model_findings(program: tree.Program, doses: Doses) -> list[Finding]:
    if program.model is None:
        return []
    with model_of(program) as model:
        place = program.source.place(model.span)
        return [finding._replace(place=place) for finding in model.settings.findings(doses)]


def _trial_is_full(program: tree.Program, table: Table, decided: Mapping[str, Decided]) -> Iterator[Finding]:
    goes_on = tree.NEXT_DOSE in decided and decided[tree.NEXT_DOSE].outcomes.selected.any()
    if program.trial and goes_on and "n" in table.columns:
        patients, most = table.columns["n"].values.sum(), program.trial.max_patients
        if patients >= most:
            message = f"the trial has {show(patients)} patients of at most {most}, so it is full"
            yield Finding("trial-is-full", message, program.source.place(program.trial.span))


def _rounded_at_cutoff(program: tree.Program, table: Table) -> Iterator[Finding]:
    for bound in thresholds(program.clause_expressions()):
        subject = bound.subject
        while isinstance(subject, tree.Defined) and subject.name not in table.columns:
            subject = subject.body
        if not isinstance(subject, tree.Name | tree.Defined) or subject.name not in table.columns:
            continue
        column = table.columns[subject.name]
        if column.rounding is not None:
            for dose in flagged(np.abs(column.values - bound.value) < column.rounding * (1 - 1e-9)):
                yield Finding(
                    "rounded-at-cutoff",
                    f"`{subject.name}` at {table.doses.named(dose)} is given as {show(column.values[dose])}: "
                    f"if that is rounded, `{quote(program.source, bound.comparison.span)}` may go either way",
                    program.source.place(bound.comparison.span),
                    "export more digits",
                )


def _untried(table: Table, decided: Mapping[str, Decided]) -> Iterator[Finding]:
    if "n" not in table.columns:
        return
    for name, one in decided.items():
        untried = flagged(one.outcomes.selected[:, 0] & (table.columns["n"].values == 0))
        # To escalate is to choose a dose that nobody has had.
        if untried and name != tree.NEXT_DOSE:
            doses = listed([table.doses.named(dose) for dose in untried], "or")
            yield Finding("untried-dose", f"no patient was given {doses}, which `{name}` recommends")
