"""What the evaluator did for one table, written down as records."""

from collections.abc import Container, Iterator, Mapping
from itertools import compress
from typing import Any, Literal

from doserule.core.values import FALSE, TRUE, Flags, Type, flagged, plain, some
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import BranchRecord, Decided
from doserule.language import tree
from doserule.language.tree import Node, children, quote
from doserule.records import decision as records
from doserule.rule.conclusion import Conclusion
from doserule.rule.conduct import TRIAL_IS_FULL
from doserule.rule.outcome_records import outcome_record
from doserule.rule.stability import Assessment, verdict

Stage = Literal["admissible", "eligible", "select", "ties", "require"]


class Recorder:
    """Reads the values that `evaluate` kept. It works out none of its own."""

    def __init__(
        self, evaluate: Evaluator, types: Mapping[Node, Type | None], waived: Container[str]
    ) -> None:
        self._waived = waived
        self.conditions: list[records.Condition] = []
        self._evaluate, self._types = evaluate, types
        self._source, self._labels = evaluate.source, evaluate.doses.labels
        self._positions: dict[Node, int] = {}
        self._nested: dict[Node, list[int]] = {}

    def values(self, node: Node) -> list[records.Value]:
        values = plain(self._evaluate.per_dose(node))
        if self._types[node] is Type.LABEL:
            return [level and self._labels[int(level) - 1] for level in values]
        return values

    def decision(
        self,
        decision: tree.Decision,
        decided: Decided,
        conclusion: Conclusion,
        tipping: list[records.TippingPoint],
    ) -> records.Decision:
        last, check = decided.branches[-1], self._stability(decision, conclusion.assessment)
        changed = sum(alternative.share for alternative in check.alternatives)
        outcome = outcome_record(decision, self._labels, conclusion.outcomes)
        if conclusion.settled_by == "full":
            outcome = outcome.model_copy(update={"label": TRIAL_IS_FULL})
        alerts = {code: reason for code, reason in conclusion.alerts.items() if code not in self._waived}
        return records.Decision(
            **vars(outcome),
            name=decision.name,
            stability=verdict(changed, bool(check.distrusted), bool(check.errors_unknown)),
            cause=conclusion.cause,
            admissible_clauses=list(map(self._clause, decision.admissible)),
            admissible=self._doses(decided.admissible == TRUE),
            branches=list(map(self._branch, decided.branches)),
            branch_taken=len(decided.branches) - 1 if last.steps else None,
            losses=self._losses(decision, last),
            stability_check=check,
            tipping_points=tipping,
            alerts=list(alerts),
            alert_reasons=alerts,
            interim=conclusion.interim,
            stopped=bool(conclusion.stopped_at),
            stopped_at=[self._labels[dose] for dose in conclusion.stopped_at],
            settled_by=conclusion.settled_by,
            ways=list(conclusion.ways),
            cohort_sizes=list(conclusion.cohort_sizes),
        )

    def _doses(self, flags: Flags) -> list[str]:
        return list(compress(self._labels, flags[:, 0].tolist()))

    def _operand(self, node: Node) -> records.Operand:
        written = node.operand if isinstance(node, tree.Negative) else node
        return records.Operand(
            text=quote(self._source, node.span),
            values=self.values(node),
            literal=isinstance(written, tree.Literal),
            column=column_behind(node),
        )

    def _condition(self, node: Node) -> int:
        if node not in self._positions:
            parts, place = self._conditions_inside(node), self._source.place(node.span)
            comparison = node if isinstance(node, tree.Compare) else None
            self._positions[node] = len(self.conditions)
            self.conditions.append(
                records.Condition(
                    text=quote(self._source, node.span),
                    line=place.line or 1,
                    column=place.column or 1,
                    kind=_kind(node) if parts or comparison else "other",
                    left=self._operand(comparison.left) if comparison else None,
                    operator=comparison.operator if comparison else None,
                    right=self._operand(comparison.right) if comparison else None,
                    parts=parts,
                    verdicts=plain(self._evaluate.per_dose(node)),
                )
            )
        return self._positions[node]

    def _conditions_inside(self, node: Node) -> list[int]:
        if node not in self._nested:
            found: list[int] = []
            for part in children(node):
                if part in self._evaluate.values and not isinstance(node, tree.Posterior):
                    found += (
                        [self._condition(part)]
                        if self._types[part] is Type.TRUTH
                        else self._conditions_inside(part)
                    )
            self._nested[node] = list(dict.fromkeys(found))
        return self._nested[node]

    def _clause(self, clause: tree.Clause) -> records.Clause:
        text, line = quote(self._source, clause.span), self._source.line(clause.span)
        return records.Clause(text=text, line=line, condition=self._condition(clause.condition))

    def _branch(self, record: BranchRecord) -> records.Branch:
        steps = []
        for step, candidates, kept in record.steps:
            for argument in step.arguments:
                self._conditions_inside(argument)
            steps.append(
                records.Step(
                    text=quote(self._source, step.span),
                    line=self._source.line(step.span),
                    arguments=list(map(self._operand, step.arguments)),
                    candidates=self._doses(candidates),
                    kept=self._doses(kept),
                    ranking=step.selector.extreme if step.selector else None,
                )
            )
        return records.Branch(
            clauses=list(map(self._clause, record.branch.eligible)),
            eligible=self._doses(record.eligible == TRUE),
            steps=steps,
            requirements=[
                records.Requirement(
                    **vars(self._clause(clause)),
                    label=clause.label,
                    verdict=plain(met)[0],
                    stops=clause.stops,
                )
                for clause, met in record.requirements
            ],
        )

    def _losses(self, decision: tree.Decision, last: BranchRecord) -> list[Any]:
        """As the fields of each `records.Loss`, which the decision validates all together."""
        losses: dict[int, dict[str, Any]] = {}
        for stage, position, clause, ruled_out in self._exclusions(decision, last):
            text, line = quote(self._source, clause.span), self._source.line(clause.span)
            cause = {"stage": stage, "position": position, "text": text, "line": line}
            for dose in flagged(ruled_out):
                losses.setdefault(dose, cause)
        return [{"dose": self._labels[dose], **losses[dose]} for dose in sorted(losses)]

    def _exclusions(
        self, decision: tree.Decision, last: BranchRecord
    ) -> Iterator[tuple[Stage, int, tree.Clause | tree.Step, Flags]]:
        """Each clause in the order in which it acts, with the doses that it rules out."""
        for position, clause in enumerate(decision.admissible):
            yield "admissible", position, clause, self._evaluate.per_dose(clause.condition) == FALSE
        # Where eligibility is unknown, a later fallback might still have taken any admissible dose.
        if last.steps or last.branch is decision.branches[-1]:
            for position, clause in enumerate(last.branch.eligible):
                yield "eligible", position, clause, self._evaluate.per_dose(clause.condition) == FALSE
        for position, (step, candidates, kept) in enumerate(last.steps):
            yield "ties" if position else "select", position, step, (candidates > kept) & bool(some(kept))
        for position, (clause, met) in enumerate(last.requirements):
            yield "require", position, clause, last.steps[-1].kept & (met == FALSE)

    def _stability(self, decision: tree.Decision, assessment: Assessment) -> records.StabilityCheck:
        alternatives = [
            records.Alternative(**vars(outcome_record(decision, self._labels, outcomes)), share=share)
            for outcomes, share in assessment.alternatives
        ]
        doses = [self._labels[dose] for dose in assessment.responsible_doses]
        return records.StabilityCheck(
            **{**assessment._asdict(), "alternatives": alternatives, "responsible_doses": doses}
        )


def _kind(node: Node) -> Literal["comparison", "and", "or", "not", "definition", "other"]:
    match node:
        case tree.Compare():
            return "comparison"
        case tree.Logic():
            return node.operator
        case tree.Not():
            return "not"
    return "definition" if isinstance(node, tree.Defined) else "other"


def column_behind(node: Node) -> str | None:
    """The column that a name stands for: `p_over`, for `overdose` after `define overdose = p_over`."""
    while isinstance(node, tree.Defined) and isinstance(node.body, (tree.Defined, tree.Name)):
        node = node.body
    return node.name if isinstance(node, (tree.Defined, tree.Name)) else None
