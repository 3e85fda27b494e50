"""A rule as it acts before the first patient, when `next_dose` can only give the trial's `start`."""

from doserule.core.source import Span
from doserule.language import tree
from doserule.language.reads import columns_read, decisions_used
from doserule.language.safety import upper_limits
from doserule.language.tree import NEXT_DOSE, Node, walk
from doserule.rule.exclusions import conditions_in
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.doses import Doses

ZERO_AT_FIRST = FROM_HISTORY - {"current", "last_n", "last_dlt"}
"""The counts that are known before the first patient."""


def starting_program(program: tree.Program) -> tree.Program:
    trial, doses = program.trial, program.doses
    if trial is None or doses is None:
        return program
    decisions = (
        starting_decision(one, doses, trial.start, trial.start_span) if one.name == NEXT_DOSE else one
        for one in program.decisions
    )
    return program._replace(decisions=tuple(decisions))


def starting_decision(decision: tree.Decision, doses: Doses, start: int, span: Span) -> tree.Decision:
    """Only a limit on toxicity can keep the first cohort from its dose. A cap has nothing to go by."""
    dose = doses.labels[start] if doses.amounts is None else float(doses.amounts[start])
    is_start = tree.Compare(span, tree.Name(span, "dose", "column"), "==", tree.Literal(span, dose))
    branch = tree.Branch((tree.Clause(span, is_start),), (tree.Step(span, None, ()),), ())
    clauses = list(decision.admissible)
    if len(decision.branches) == 1:
        clauses += decision.branches[0].eligible
    limits = tuple(tree.Clause(one.span, one) for one in conditions_in(clauses) if _limits_the_prior(one))
    return decision._replace(admissible=limits, branches=(branch,))


def _limits_the_prior(condition: Node) -> bool:
    counts = columns_read([condition]).keys() & FROM_HISTORY
    if counts - ZERO_AT_FIRST or decisions_used(condition):
        return False
    if any(isinstance(node, tree.Name) and node.kind == "set" for node in walk([condition])):
        return False
    limited = upper_limits([condition])
    has_cap = any(subject.kind == "dose" for subject in limited)
    if counts and (has_cap or any(map(_may_need_patients, walk([condition])))):
        return False
    return any(subject.kind != "dose" and subject.detail != "dlt" for subject in limited)


def _may_need_patients(node: Node) -> bool:
    """`sum(n)` is 0 before the first patient, but `dlt / n` and `max(dose where n > 0)` are unknown."""
    if isinstance(node, tree.Arithmetic):
        return node.operator == "/" and bool(columns_read([node.right]).keys() & FROM_HISTORY)
    return isinstance(node, tree.At) or (isinstance(node, tree.Call) and node.where is not None)
