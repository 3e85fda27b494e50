"""A committee's choice, held against what the rule gave."""

from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Decision
from doserule.records.meeting import Mark
from doserule.records.trace import Trace
from doserule.rule.meetings import is_higher


def decision_named(trace: Trace, name: str) -> Decision | None:
    return next((one for one in trace.decisions if one.name == name), None)


def leading_decision(trace: Trace) -> Decision:
    """The one that a meeting is about, unless it says otherwise."""
    return decision_named(trace, NEXT_DOSE) or trace.decisions[-1]


def marks_of(trace: Trace, decision: Decision, dose: str | None) -> list[Mark]:
    """Why choosing `dose`, or None for a stop, needs a reason."""
    marks: list[Mark] = []
    agrees = decision.outcome == "none" if dose is None else dose in decision.doses
    if not agrees and decision.outcome != "undecided":
        marks.append("differs")
    if dose is not None and not agrees:
        if _is_above_every_answer(trace, decision, dose):
            marks.append("higher")
        if dose not in decision.admissible:
            marks.append("inadmissible")
    if decision.outcome == "undecided":
        marks.append("undecided")
    elif decision.provisional or decision.interim:
        marks.append("provisional")
    return marks


def _is_above_every_answer(trace: Trace, decision: Decision, dose: str) -> bool:
    """Any dose is higher than none. An undecided rule has the answers that were still open."""
    answers = list(decision.doses)
    if decision.ways:
        answers += [label for way in decision.ways for label in way.doses]
    elif decision.outcome == "undecided":
        steps = decision.branches[-1].steps if decision.branches else []
        if not (steps and steps[-1].kept):
            return False
        answers = steps[-1].kept
    return all(is_higher(trace.doses, dose, answer) for answer in set(answers))
