"""The `trial` statement: how a trial enrols."""

from pydantic import BaseModel, ConfigDict, Field

from doserule.core.errors import did_you_mean
from doserule.core.limits import PATIENTS
from doserule.core.numbers import show
from doserule.core.source import Span
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.drugs import written_key
from doserule.language.expressions import Expressions
from doserule.language.setting_values import Path, validated
from doserule.language.syntax import Syntax, span_of, subtrees, words
from doserule.language.tree import NEXT_DOSE
from doserule.trial.doses import Doses

_SIZES = 100
"""In one list of cohort sizes."""


class Cohorts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: object
    size: object
    max_patients: int = Field(ge=1, le=PATIENTS)
    result: str | None = None
    backfill: str | None = None
    backfill_size: int = Field(default=0, ge=1, le=PATIENTS)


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
    start = _start(settings.start, spans["start",], program.doses, compiler)
    sizes = _sizes(settings.size, spans, compiler)
    names = [decision.name for decision in program.decisions]
    backfill = _backfill(settings, spans, names, compiler)
    result = _result(settings, spans, names, compiler)
    if len(compiler.problems) > before:
        return None
    return tree.Trial(
        span_of(syntax),
        start,
        sizes,
        settings.max_patients,
        result,
        backfill,
        settings.backfill_size,
        spans["start",],
    )


def _start(written: object, span: Span, doses: Doses | None, compiler: Expressions) -> int:
    label = show(written) if isinstance(written, float) else str(written)
    start = doses.positions().get(written_key(doses, label), -1) if doses else -1
    if start < 0:
        advice = ""
        if doses is None:
            advice = "a rule with `trial` needs a `doses` statement"
        elif doses.drugs:
            advice = f'write a combination in quotes, as in `start = "{doses.labels[0]}"`'
        compiler.invalid(span, f"{label} is not one of the doses", advice)
    return start


def _sizes(written: object, spans: dict[Path, Span], compiler: Expressions) -> tuple[tree.Node, ...]:
    if not isinstance(written, list):
        return (_size(written, spans["size",], compiler),)
    if len(written) > _SIZES:
        return (compiler.invalid(spans["size", _SIZES], f"this is past the limit of {_SIZES} sizes"),)
    return tuple(_size(item, spans["size", index], compiler) for index, item in enumerate(written))


def _size(written: object, span: Span, compiler: Expressions) -> tree.Node:
    if isinstance(written, float) and written.is_integer() and 1 <= written <= PATIENTS:
        return tree.Literal(span, written)
    if isinstance(written, str) and written.lower() in compiler.definitions:
        return compiler.definitions[written.lower()]
    message = "`size` is a whole number of patients, or the name of a `define`"
    advice = did_you_mean(str(written), compiler.definitions) or "for sizes that vary, write `[3, 4, 5, 6]`"
    return compiler.invalid(span, message, advice)


def _backfill(
    settings: Cohorts, spans: dict[Path, Span], names: list[str], compiler: Expressions
) -> str | None:
    if settings.backfill is None:
        if settings.backfill_size:
            advice = "add `backfill = DECISION`, the decision that gives their dose"
            compiler.invalid(spans["backfill_size",], "nothing places these backfill patients", advice)
        return None
    name, span = settings.backfill.lower(), spans["backfill",]
    if name == NEXT_DOSE:
        advice = "backfill patients need a decision of their own"
        compiler.invalid(span, f"`{NEXT_DOSE}` places the cohort", advice)
    elif name not in names:
        compiler.invalid(span, f"there is no decision `{name}`", did_you_mean(name, names))
    elif not settings.backfill_size:
        compiler.invalid(span, "the setting `backfill_size` is missing", "add `backfill_size = …`")
    return name


def _result(settings: Cohorts, spans: dict[Path, Span], names: list[str], compiler: Expressions) -> str:
    enrolling = (NEXT_DOSE, (settings.backfill or "").lower())
    others = [name for name in names if name not in enrolling] or [NEXT_DOSE]
    result = (settings.result or others[0]).lower()
    if settings.result is None and len(others) > 1:
        advice = f"add {listed([f'`result = {name}`' for name in others], 'or')}"
        compiler.invalid(spans[()], "this does not say which decision is the trial's result", advice)
    elif settings.result and result not in names:
        compiler.invalid(spans["result",], f"there is no decision `{result}`", did_you_mean(result, names))
    return result
