"""Which decisions need only trial data, and what to tell the author of a rule that cannot be simulated."""

import re
from collections.abc import Collection, Iterable, Iterator

from doserule.core.errors import DoseRuleError, Place, Problem, did_you_mean, refusal
from doserule.core.quantities import PROBABILITIES
from doserule.inference.fitting import can_calculate, lacks_joint_draws
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.queries import unaliased
from doserule.language.reads import (
    columns_read,
    decisions_behind,
    decisions_used,
    depended_on,
    draws_read,
    expressions_of,
)
from doserule.language.tree import NEXT_DOSE, Node, quote
from doserule.trial.columns import FROM_HISTORY

_HARM = re.compile(r"dlt|(n_)?((g|grade_?)[1-5]\w*|deaths?|saes?)")
_RESPONSE = re.compile(r"(n_)?(responses?|responders?)")


def is_harm(name: str) -> bool:
    """Whether a column counts the patients who came to some harm, as far as its name can say."""
    return bool(_HARM.fullmatch(name))


def likely_outcomes(program: tree.Program) -> set[str]:
    """The columns that count patients, as far as a rule alone can say. Any other might be an exposure."""
    names = {model.events for model in program.models.values()}
    for node in tree.walk(program.expressions()):
        if isinstance(node, tree.Name) and node.kind == "column":
            if is_harm(node.name) or _RESPONSE.fullmatch(node.name):
                names.add(node.name)
        elif isinstance(node, tree.Arithmetic) and node.operator == "/":
            events, patients = unaliased(node.left), unaliased(node.right)
            if isinstance(events, tree.Name) and isinstance(patients, tree.Name) and patients.name == "n":
                names.update(columns_read([events]))
    return names - FROM_HISTORY


def needs_only_data(program: tree.Program, expressions: Iterable[Node], outcomes: Collection[str]) -> bool:
    return not any(_unavailable(program, expressions, outcomes))


def walkable_decisions(
    program: tree.Program, outcomes: Collection[str] | None = None
) -> tuple[tree.Decision, ...]:
    """Those that need only trial data, as do the decisions that they use. There are none without `doses`."""
    if program.doses is None:
        return ()
    known = likely_outcomes(program) if outcomes is None else outcomes
    walkable: dict[str, tree.Decision] = {}
    for decision in program.decisions:
        used = decisions_behind(program, decision)
        if used <= walkable.keys() and needs_only_data(program, decision.expressions(), known):
            walkable[decision.name] = decision
    return tuple(walkable.values())


def trial_of(program: tree.Program) -> tree.Trial:
    """The `trial` statement of a rule that can steer a trial, or else a refusal."""
    if program.trial is None or all(one.name != NEXT_DOSE for one in program.decisions):
        raise _not_a_trial(program)
    return program.trial


def simulated_decisions(program: tree.Program, outcomes: Collection[str]) -> list[tree.Decision]:
    """Those on which a trial's course and result depend. Refused if they need more than trial data."""
    trial = trial_of(program)
    wanted = {NEXT_DOSE, trial.result, trial.backfill}.union(*map(decisions_used, trial.sizes))
    needed = {
        used.name for one in program.decisions if one.name in wanted for used in depended_on(program, one)
    }
    decisions = [one for one in program.decisions if one.name in needed]
    refuse_if_any(list(_unavailable(program, [*expressions_of(decisions), *trial.sizes], outcomes)))
    return decisions


def _not_a_trial(program: tree.Program) -> DoseRuleError:
    lacks, advice = [], []
    if program.trial is None:
        lacks.append("no `trial` statement to say how patients are enrolled")
        if program.doses is None:
            advice.append("list the doses, as in `doses 10, 20, 40 mg;`")
        first = program.doses.labels[0] if program.doses else "10"
        start = f'"{first}"' if "+" in first else first
        advice.append(f"add one such as `trial cohorts(start = {start}, size = 3, max_patients = 30);`")
    if all(one.name != NEXT_DOSE for one in program.decisions):
        lacks.append(f"no decision named `{NEXT_DOSE}` to place each cohort")
        advice.append(f"write the escalation rule as `decision {NEXT_DOSE} {{ … }}`")
    place = program.source.place(program.trial.span) if program.trial else Place(program.source.name)
    return refusal(f"this rule has {', and '.join(lacks)}", place, "\n".join(advice))


def _unavailable(
    program: tree.Program, expressions: Iterable[Node], outcomes: Collection[str]
) -> Iterator[Problem]:
    for use in columns_read(expressions).values():
        if isinstance(use, tree.Posterior):
            cause = _why_not_fitted(program, use, outcomes)
        else:
            cause = _why_not_counted(program, use, outcomes)
        if cause:
            message = f"cannot simulate `{quote(program.source, use.span)}`: {cause[0]}"
            yield program.source.problem(use.span, message, cause[1])


def _why_not_counted(program: tree.Program, use: Node, outcomes: Collection[str]) -> tuple[str, str] | None:
    if not isinstance(use, tree.Name) or use.name in FROM_HISTORY or use.name in outcomes:
        return None
    if use.name in PROBABILITIES:
        advice = "define it in the rule, as in `define overdose = P(tox >= 0.33);` with a `model`"
    else:
        advice = did_you_mean(use.name, [*FROM_HISTORY, *outcomes, *program.definitions]) or (
            f"if it counts patients, {_outcome_advice(use.name)}; otherwise define it, or take it out"
        )
    return "it is a column that has to be supplied", advice


def _why_not_fitted(
    program: tree.Program, use: tree.Posterior, outcomes: Collection[str]
) -> tuple[str, str] | None:
    if can_calculate(program, use):
        for events in (program.models[name].events for name in draws_read([use])):
            if events not in FROM_HISTORY and events not in outcomes:
                return f"its model is fitted to `{events}`, which is not given", _outcome_advice(events)
        return None
    if lacks_joint_draws(program, use):
        return "its model gives each dose apart, so it cannot join doses", "ask about one dose at a time"
    if program.model and program.model.settings.can_fit:
        return "it needs posterior draws", "give each of its variables a `model` with a prior"
    advice = "add one, such as `model blrm(reference = …, prior = normal(mean = […], sd = […]))`"
    return "the rule has no `model` with a prior", advice


def _outcome_advice(name: str) -> str:
    return f"give each scenario a row with `{name}` in a column headed `outcome`"
