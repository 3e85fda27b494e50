"""The part of a rule that a trial runs on, or the reasons why it cannot be simulated."""

from collections.abc import Iterable, Iterator
from typing import Any

from doserule.core.errors import Finding, Place, Problem, did_you_mean, refusal
from doserule.core.quantities import PROBABILITIES
from doserule.inference.fitting import can_calculate
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.reads import columns_read, decisions_used, depended_on, expressions_of
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.rule import Rule
from doserule.rule.table_findings import model_findings
from doserule.rule.tracing import finding_record, plugins_of, versions
from doserule.simulation.states import Layout
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS

_FROM_DATA = (*COUNT_COLUMNS, *COHORT_COLUMNS)


class Design:
    """`program` keeps only the decisions that the next dose, the cohort size and the result depend on."""

    def __init__(self, rule: Rule) -> None:
        if not isinstance(rule, Rule):
            message = f"a simulation takes a Rule, not {type(rule).__name__}"
            raise refusal(message, advice="get one from `doserule.load` or `doserule.parse`")
        whole, decisions = rule.program, {one.name: one for one in rule.program.decisions}
        if whole.trial is None or whole.doses is None or NEXT_DOSE not in decisions:
            raise refusal(*_not_a_trial(whole))
        self.rule, self.trial, self.doses = rule, whole.trial, whole.doses
        self.next_dose, self.result = decisions[NEXT_DOSE], decisions[self.trial.result]

        wanted = (NEXT_DOSE, self.result.name, *decisions_used(self.trial.sizes[0]))
        needed = {one.name for name in wanted for one in depended_on(whole, decisions[name])}
        self.program = whole._replace(decisions=tuple(one for one in whole.decisions if one.name in needed))
        self.expressions = [*expressions_of(self.program.decisions), self.trial.sizes[0]]
        self.uses = columns_read(self.expressions)
        refuse_if_any(list(_unavailable(whole, self.uses.values())))
        self.layout = Layout(self.doses, self.uses)
        self.posterior = [use for use in self.uses.values() if isinstance(use, tree.Posterior)]

    def unread_probabilities(self) -> list[tree.Posterior]:
        """`target`, `overdose` and `underdose`, where the model gives them but no decision asks."""
        bodies = (one.body for name, one in self.program.definitions.items() if name in PROBABILITIES)
        nodes = (body for body in bodies if isinstance(body, tree.Posterior) and body.column not in self.uses)
        return [node for node in nodes if can_calculate(self.program, node)]

    def study(self, findings: Iterable[Finding] = ()) -> dict[str, Any]:
        """The fields of a `Study`."""
        found = [*self.rule.check(), *findings, *model_findings(self.program, self.doses)]
        return {
            "format": 1,
            "versions": versions(),
            "plugins": list(plugins_of(self.program)),
            "rule": self.rule.record,
            "doses": list(self.doses.labels),
            "unit": self.doses.unit,
            "dose_order": self.doses.order,
            "max_patients": self.trial.max_patients,
            "result": self.result.name,
            "findings": list(map(finding_record, found)),
        }


def _not_a_trial(program: tree.Program) -> tuple[str, Place, str]:
    lacks, advice = [], []
    if program.trial is None:
        first = program.doses.labels[0] if program.doses else "10"
        lacks.append("no `trial` statement to say how patients are enrolled")
        advice += ["list the doses, as in `doses 10, 20, 40 mg;`"] * (program.doses is None)
        advice.append(f"add one such as `trial cohorts(start = {first}, size = 3, max_patients = 30);`")
    if all(one.name != NEXT_DOSE for one in program.decisions):
        lacks.append(f"no decision named `{NEXT_DOSE}` to place each cohort")
        advice.append(f"write the escalation rule as `decision {NEXT_DOSE} {{ … }}`")
    place = program.source.place(program.trial.span) if program.trial else Place(program.source.name)
    return f"this rule has {', and '.join(lacks)}", place, "\n".join(advice)


def _unavailable(program: tree.Program, uses: Iterable[Node]) -> Iterator[Problem]:
    for use in uses:
        text = quote(program.source, use.span)
        if isinstance(use, tree.Name) and use.name not in _FROM_DATA:
            advice = did_you_mean(use.name, [*_FROM_DATA, *program.definitions]) or (
                "define it in the rule, as in `define overdose = P(tox >= 0.33);` with a `model`"
                if use.name in PROBABILITIES
                else "a simulated trial has only patients and DLTs: define it in the rule, or take it out"
            )
            message = f"cannot simulate `{text}`: it is a column that has to be supplied"
            yield program.source.problem(use.span, message, advice)
        elif isinstance(use, tree.Posterior) and not can_calculate(program, use):
            if program.model and program.model.settings.can_fit:
                reason = "it needs posterior draws"
                advice = (
                    "a model gives `mean`, `sd`, `median` and `quantile` of `tox`, and `P` of its intervals"
                )
            else:
                reason = "the rule has no `model` with a prior"
                advice = "add one, such as `model blrm(reference = …, prior = normal(mean = […], sd = […]))`"
            yield program.source.problem(use.span, f"cannot simulate `{text}`: {reason}", advice)
