"""The `trial` statement: how a simulated trial enrols."""

from pydantic import BaseModel, ConfigDict, Field

from doserule.core.errors import did_you_mean
from doserule.core.limits import PATIENTS
from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.expressions import Expressions
from doserule.language.header_statements import validated
from doserule.language.syntax import Syntax, span_of, subtrees, words
from doserule.language.tree import NEXT_DOSE
from doserule.trial.doses import dose_key


class Cohorts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: object
    size: object
    max_patients: int = Field(ge=1, le=PATIENTS)
    result: str | None = None


def compile_trial(syntax: Syntax, compiler: Expressions, program: tree.Program) -> tree.Trial | None:
    """Compiled last, since it may name what is defined after it."""
    call, before = subtrees(syntax)[0], len(compiler.problems)
    if words(call)[0].lower() != "cohorts":
        compiler.invalid(
            span_of(words(call)[0]), "the one kind of trial is `cohorts`", "write `trial cohorts(…)`"
        )
        return None
    settings, spans = validated(Cohorts, call, compiler)
    if settings is None:
        return None

    label = show(settings.start) if isinstance(settings.start, float) else str(settings.start)
    start = program.doses.positions().get(dose_key(label), -1) if program.doses else -1
    if start < 0:
        advice = "" if program.doses else "a rule with `trial` needs a `doses` statement"
        compiler.invalid(spans["start",], f"{label} is not one of the doses", advice)

    size: tree.Node | None = None
    if isinstance(settings.size, float) and settings.size.is_integer() and 1 <= settings.size <= PATIENTS:
        size = tree.Literal(spans["size",], settings.size)
    elif isinstance(settings.size, str):
        size = program.definitions.get(settings.size.lower())
    if size is None:
        message = "`size` is a whole number of patients, or the name of a `define`"
        size = compiler.invalid(
            spans["size",], message, did_you_mean(str(settings.size), program.definitions)
        )

    names = [decision.name for decision in program.decisions]
    others = [name for name in names if name != NEXT_DOSE] or [NEXT_DOSE]
    result = (settings.result or others[0]).lower()
    if settings.result is None and len(others) > 1:
        advice = f"add {listed([f'`result = {name}`' for name in others], 'or')}"
        compiler.invalid(spans[()], "this does not say which decision is the trial's result", advice)
    elif settings.result and result not in names:
        compiler.invalid(spans["result",], f"there is no decision `{result}`", did_you_mean(result, names))

    sound = len(compiler.problems) == before
    return tree.Trial(span_of(syntax), start, (size,), settings.max_patients, result) if sound else None
