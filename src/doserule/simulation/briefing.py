"""What a meeting needs beyond its trace: an exact model's curve, and where the next cohort could lead."""

from typing import NamedTuple

from doserule.core.errors import DoseRuleError
from doserule.core.quantities import PROBABILITIES
from doserule.inference.fitting import model_curve
from doserule.language.compiler import compile_rule
from doserule.language.tree import NEXT_DOSE, Program
from doserule.records.curve import Curve
from doserule.records.path_results import Paths
from doserule.records.trace import Trace
from doserule.rule import Rule
from doserule.rule.curves import curve_record
from doserule.rule.trial_records import course_of
from doserule.simulation.decision_paths import paths_from
from doserule.trial.course import Cohort, Course


class Briefing(NamedTuple):
    """Each `why_no_…` is a sentence, or empty where nobody would expect the thing that is missing."""

    curve: Curve | None = None
    why_no_curve: str = ""
    outlook: Paths | None = None
    """Each outcome of the next cohort."""
    why_no_outlook: str = ""


def briefing(trace: Trace) -> Briefing:
    """It never refuses: a trace can be shown even where its rule cannot be run, as without its plug-in."""
    if not any(given.role == "data" for given in trace.inputs):
        return Briefing(trace.curve)
    try:
        rule = Rule(compile_rule(trace.rule.text, trace.rule.name, replay=True))
        program = rule.with_doses(trace.options.add_doses).program
    except DoseRuleError as error:
        return Briefing(
            trace.curve, _because("The rule cannot be run here, so nothing is added to the trace", error)
        )
    if rule.digest != trace.rule.meaning or (program.doses and program.doses.labels != trace.doses.labels):
        return Briefing(
            trace.curve, "The rule's text does not match the trace, so nothing is worked out from it."
        )

    return _with_outlook(_with_curve(trace, program), trace, rule)


def _with_curve(trace: Trace, program: Program) -> Briefing:
    model, course = program.model, course_of(trace) or _course_by_dose(trace)
    if model and model.events != "dlt":
        return Briefing(None, f"The rule's model is of {model.events}, so there is no curve of DLTs.")
    if trace.curve or not (course and model and model.settings.can_fit) or _was_fitted_elsewhere(trace):
        return Briefing(trace.curve)
    try:
        return Briefing(curve_record(program, trace.doses, model_curve(program, trace.doses, course)))
    except DoseRuleError as error:
        return Briefing(None, _because("The model's curve cannot be drawn", error))


def _with_outlook(brief: Briefing, trace: Trace, rule: Rule) -> Briefing:
    course = course_of(trace)
    decision = next((one for one in trace.decisions if one.name == NEXT_DOSE), None)
    if decision is None or course is None or not (len(decision.doses) == 1 or course.pending):
        return brief
    if decision.outcome == "none":
        return brief
    if _was_fitted_elsewhere(trace):
        return brief._replace(
            why_no_outlook="This needs a new fit for each outcome, and the fit was supplied."
        )
    try:
        outlook = paths_from(rule, course, add_doses=trace.options.add_doses)
    except DoseRuleError as error:
        return brief._replace(why_no_outlook=_because("This cannot be worked out", error))
    if not course.pending and outlook.paths[0].next_dose.doses != decision.doses:
        why = "The next dose is too close a call for the quicker fit that looks ahead, which gives another."
        return brief._replace(why_no_outlook=why)
    return brief._replace(outlook=outlook)


def _was_fitted_elsewhere(trace: Trace) -> bool:
    """Then the rule's own model might give other figures than those that decided."""
    return any(
        column.origin == "draws"
        or (column.origin == "summary" and (column.definition or column.name in PROBABILITIES))
        for column in trace.columns
    )


def _course_by_dose(trace: Trace) -> Course | None:
    """A trace of format 1 has no cohorts, but its table has all that a model of that release read."""
    cohorts = []
    for dose, row in enumerate(trace.table):
        n, dlt = row.values.get("n"), row.values.get("dlt")
        if not (isinstance(n, float) and isinstance(dlt, float)):
            return None
        cohorts.append(Cohort(dose, int(n), int(dlt)))
    return Course(tuple(cohorts), ordered=False)


def _because(lead: str, error: DoseRuleError) -> str:
    return f"{lead}: {error.problems[0].message}."
