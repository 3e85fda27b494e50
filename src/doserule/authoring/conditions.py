"""A condition in a rule's language that stands outside the rule, as the `holds` of a test file does."""

import re

from doserule.core.errors import DoseRuleError, Place, Problem, did_you_mean
from doserule.core.source import Source, Span
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.expressions import SETS, Expressions
from doserule.language.reads import columns_read
from doserule.language.syntax import statements_of, subtrees
from doserule.language.typecheck import Typing
from doserule.language.unwise_forms import unwise_expressions
from doserule.simulation.eligibility import likely_outcomes, needs_only_data
from doserule.trial.columns import FROM_HISTORY

_OPENING = "eligible where\n"


def compile_condition(program: tree.Program, text: str, place: Place) -> tree.Node:
    """As if it followed the rule, so that it knows every name. It may read only trial data.

    `place` is that of the line in which the text stands, or after which it starts.
    """
    source = Source(program.source.name, program.source.text + _OPENING + text)
    try:
        return _compiled(program._replace(source=source), len(program.source.text))
    except DoseRuleError as error:
        before = len(program.source.lines) + 1
        raise DoseRuleError(*(_moved(problem, before, place) for problem in error.problems)) from None


def _compiled(program: tree.Program, start: int) -> tree.Node:
    source, problems = program.source, list[Problem]()
    alone = Source(source.name, re.sub(r"[^\n]", " ", source.text[:start]) + source.text[start:])
    statements = statements_of(alone, problems)
    refuse_if_any(problems)
    whole = Span(start + len(_OPENING), len(source.text) - 1)
    if len(statements) > 1:
        raise DoseRuleError(source.problem(whole, "this is more than one condition", "join them with `and`"))

    compiler = Expressions(source, problems, {})
    compiler.definitions.update(program.definitions)
    compiler.decisions.update(decision.name for decision in program.decisions)
    compiler.drugs = tuple(drug.name for drug in program.doses.drugs) if program.doses else ()
    compiler.variables.update({name: model.events for name, model in program.models.items()})
    condition = compiler.clause(subtrees(statements[0])[0], len(SETS))

    asking = tree.Decision(whole, "holds", (tree.Clause(whole, condition),), (), None)
    problems += Typing(program._replace(decisions=(*program.decisions, asking)), program.doses).problems
    unwise = unwise_expressions(program._replace(decisions=(asking,)), compiler.in_parentheses)
    # The rule's own definitions have passed already, with parentheses that this compiler has not seen.
    problems += [one for one in unwise if one.place and (one.place.line or 0) >= source.line(whole)]
    refuse_if_any(problems)
    refuse_if_any(_beyond_the_walk(program, condition, whole))
    return condition


def _beyond_the_walk(program: tree.Program, condition: tree.Node, whole: Span) -> list[Problem]:
    problems, outcomes = [], likely_outcomes(program)
    for name, use in columns_read([condition]).items():
        is_own = use.span.start >= whole.start
        span = use.span if is_own else whole
        if not needs_only_data(program, [use], outcomes):
            known = {*FROM_HISTORY, *outcomes, *program.definitions, *(one.name for one in program.decisions)}
            advice = did_you_mean(name, {*known, "dose", "level"} - {name})
            message = f"`{name}` does not follow from trial data, so it has no value in the trial's states"
            problems.append(program.source.problem(span, message, advice))
        elif name == "pending":
            message = "no patient is pending in the trial's states, so this would prove nothing"
            if not is_own:
                message = (
                    f"this reads `pending`, on line {program.source.line(use.span)} of the rule: {message}"
                )
            problems.append(program.source.problem(span, message, "show it with an `[[example]]`"))
    return problems


def _moved(problem: Problem, lines_before: int, outer: Place) -> Problem:
    inner = problem.place
    if inner is None or (inner.line or 0) <= lines_before:
        return problem._replace(place=outer)
    shift = outer.excerpt.rfind(inner.excerpt)
    if shift >= 0:
        return problem._replace(place=outer._replace(column=(inner.column or 1) + shift, width=inner.width))
    line = outer.line and outer.line + (inner.line or 0) - lines_before - 1
    if line and outer.excerpt.endswith(('"""', "'''")):
        line += 1
    return problem._replace(place=inner._replace(file=outer.file, line=line))
