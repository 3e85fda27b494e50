"""The `model` statements, each of which gives one posterior variable."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, cast

from lark import Token

from doserule.core import registry
from doserule.core.errors import DoseRuleError, Problem, did_you_mean
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.expressions import BUILT_IN_COLUMNS, Expressions
from doserule.language.setting_values import validated
from doserule.language.syntax import Syntax, first_token, last_token, span_of, subtrees, words
from doserule.trial.columns import FROM_HISTORY

if TYPE_CHECKING:
    from doserule.models.interface import DoseModel

_NO_EVENTS = (BUILT_IN_COLUMNS | FROM_HISTORY) - {"dlt"}


def variable_name(syntax: Syntax) -> Token | None:
    """The name before `=`, if the model has one."""
    return words(syntax)[1] if len(words(syntax)) > 1 else None


def events_of(syntax: Syntax, compiler: Expressions) -> str:
    """The column of the trial data that the model is fitted to."""
    call = subtrees(syntax)[0]
    setting = _events_setting(call)
    if setting is None or _has_own_events(registry.find(registry.Model, words(call)[0].lower())):
        return "dlt"
    first, last = first_token(setting.children[-1]), last_token(setting)
    name = first.strip("\"'").lower() if first is last else ""
    if not re.fullmatch(r"[^\W\d]\w*", name) or name in (*_NO_EVENTS, *compiler.declared, *compiler.drugs):
        advice = "write its bare name, as in `events = response`"
        compiler.invalid(span_of(setting), "`events` names a yes/no column of the trial data", advice)
    return name


def _events_setting(call: Syntax) -> Syntax | None:
    return next((one for one in subtrees(call) if first_token(one).lower() == "events"), None)


def compile_model(syntax: Syntax, events: str, compiler: Expressions) -> tree.ModelStatement | None:
    call = subtrees(syntax)[0]
    name = words(call)[0]
    kind = registry.find(registry.Model, name.lower())
    if kind is None:
        known = registry.names(registry.Model)
        advice = did_you_mean(name, known) or f"the models are {listed(known)}; a plug-in may provide others"
        compiler.invalid(span_of(name), f"there is no model `{name}`", advice)
        return None
    with registry.blamed_on(kind.name, compiler.source.place(span_of(name))):
        settings, _ = validated(kind.settings, call, compiler, () if _has_own_events(kind) else ("events",))
    if settings is None:
        return None
    states_events = _events_setting(call) is not None
    return tree.ModelStatement(span_of(syntax), kind, cast("DoseModel", settings), events, states_events)


def model_problems(program: tree.Program) -> list[Problem]:
    """What the models refuse in their settings, given the stated doses and the groups."""
    problems, groups = [], program.groups
    for model in program.models.values():
        place = program.source.place(model.span)
        try:
            with registry.blamed_on(model.kind.name, place):
                model.settings.check_against(program.doses, groups.names if groups else ())
        except DoseRuleError as refused:
            problems += [problem._replace(place=problem.place or place) for problem in refused.problems]
        if model.settings.followup_window is not None and model.events != "dlt":
            message = (
                f"follow-up is known only for DLTs, so a model of `{model.events}` cannot have a `window`"
            )
            problems.append(Problem(message, place, "remove the `window`"))
    return problems or list(_unborrowed(program))


def _unborrowed(program: tree.Program) -> Iterator[Problem]:
    """The other groups' patients would be passed over."""
    fitted = {name: model for name, model in program.models.items() if model.settings.can_fit}
    if not (program.groups and fitted):
        return
    must_borrow = [fitted["tox"]] if "tox" in fitted else list(fitted.values())
    if not any(model.settings.borrows for model in must_borrow):
        yield program.source.problem(
            must_borrow[0].span,
            f"this model would pass over the patients of {listed(program.groups.borrowed)}",
            "use `blrm` or `combination` with `between = …`, or remove the `group` statement",
        )


@cache
def _has_own_events(kind: registry.Model | None) -> bool:
    """A plug-in may have a setting of its own by that name."""
    return kind is not None and "events" in kind.settings.model_fields
