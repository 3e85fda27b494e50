"""The `doses` and `model` statements, and settings as `model` and `trial` write them."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar, cast

from lark import Token

from doserule.core import registry
from doserule.core.errors import did_you_mean
from doserule.core.limits import DOSES, NESTING
from doserule.core.source import Span
from doserule.core.words import listed
from doserule.language import syntax_errors, tree
from doserule.language.expressions import Expressions, number_of, too_deep
from doserule.language.syntax import Syntax, span_of, subtrees, words
from doserule.language.tree import quote
from doserule.trial.doses import Doses, amount_of, dose_key, unit_key

if TYPE_CHECKING:
    from pydantic import BaseModel

    from doserule.models.interface import ToxicityModel

Settings = TypeVar("Settings", bound="BaseModel")
_Path = tuple[str | int, ...]


def compile_doses(syntax: Syntax, compiler: Expressions) -> Doses | None:
    entries, before = subtrees(syntax), len(compiler.problems)
    if len(entries) > DOSES:
        compiler.invalid(span_of(entries[DOSES]), f"this is past the limit of {DOSES:,} doses")
        return None
    tokens = [words(entry)[0] for entry in entries]
    texts = [compiler.text(token) if token.type == "STRING" else str(token) for token in tokens]
    labels = [text if amount_of(text) is None else dose_key(text) for text in texts]
    ordered = words(syntax)[-1].type != "UNORDERED"
    _check_commas(tokens, compiler)
    seen: set[str] = set()
    for index, (token, label) in enumerate(zip(tokens, labels, strict=True)):
        amount, previous = amount_of(label), amount_of(labels[index - 1]) if index else None
        if dose_key(label) in seen:
            compiler.invalid(span_of(token), f"the dose {label} is listed twice")
        elif ordered and amount is not None and previous is not None and amount < previous:
            compiler.invalid(
                span_of(token), f"{label} comes after {labels[index - 1]}", "list doses lowest first"
            )
        elif token.type == "NUMBER" and amount is None:
            compiler.invalid(span_of(token), "this dose is too large or too small", "choose another unit")
        seen.add(dose_key(label))
    unit = _unit([unit for entry in entries for unit in subtrees(entry)], compiler)
    return (
        Doses(tuple(labels), unit, "stated" if ordered else "unordered")
        if len(compiler.problems) == before
        else None
    )


def _check_commas(tokens: list[Token], compiler: Expressions) -> None:
    """`10,20,40` is three doses, but in `2,5, 10` the bare comma may be a decimal one."""
    gaps = list(pairwise(map(span_of, tokens)))
    if any(compiler.source.text[second.start - 1].isspace() for _, second in gaps):
        compiler.problems += filter(
            None, (syntax_errors.decimal_comma(compiler.source, *gap) for gap in gaps)
        )


def _unit(units: list[Syntax], compiler: Expressions) -> str | None:
    texts = [
        compiler.text(words(unit)[0]) if words(unit)[0].type == "STRING" else "".join(words(unit))
        for unit in units
    ]
    for unit, text in zip(units, texts, strict=True):
        if unit_key(text) != unit_key(texts[0]):
            compiler.invalid(
                span_of(unit), f"the doses mix {texts[0]} and {text}", "write them all in one unit"
            )
    return texts[0] if texts else None


def compile_model(syntax: Syntax, compiler: Expressions) -> tree.ModelStatement | None:
    call = subtrees(syntax)[0]
    name = words(call)[0]
    kind = registry.find(registry.Model, name.lower())
    if kind is None:
        known = registry.names(registry.Model)
        advice = did_you_mean(name, known) or f"the models are {listed(known)}; a plug-in may provide others"
        compiler.invalid(span_of(name), f"there is no model `{name}`", advice)
        return None
    with registry.blamed_on(kind.name, compiler.source.place(span_of(name))):
        settings, _ = validated(kind.settings, call, compiler)
    return tree.ModelStatement(span_of(syntax), kind, cast("ToxicityModel", settings)) if settings else None


def validated(
    schema: type[Settings], call: Syntax, compiler: Expressions
) -> tuple[Settings | None, dict[_Path, Span]]:
    """The settings of `KIND(NAME = VALUE, …)`, and where each stands. pydantic's errors are located there."""
    from pydantic import ValidationError

    spans: dict[_Path, Span] = {(): span_of(words(call)[0])}
    before = len(compiler.problems)
    given = _settings(call, (), spans, compiler)
    try:
        return schema.model_validate(given) if len(compiler.problems) == before else None, spans
    except ValidationError as refused:
        errors = refused.errors()
    for error in errors:
        path: _Path = ()
        for part in error["loc"]:
            path = (*path, part) if (*path, part) in spans else path
        setting = next((part for part in error["loc"][::-1] if isinstance(part, str)), "")
        message, advice = error["msg"].removeprefix("Value error, "), ""
        message = f"{f'`{setting}`: ' if setting else ''}{message[0].lower()}{message[1:]}"
        if error["type"] == "missing" and isinstance(error["loc"][-1], str):
            message, advice = f"the setting `{setting}` is missing", f"add `{setting} = …`"
        elif error["type"] == "extra_forbidden":
            lacking = [str(other["loc"][-1]) for other in errors if other["type"] == "missing"]
            message = f"there is no setting `{setting}` here"
            advice = did_you_mean(setting, [*schema.model_fields, *lacking])
        compiler.invalid(spans[path], message, advice)
    return None, spans


def _settings(call: Syntax, path: _Path, spans: dict[_Path, Span], compiler: Expressions) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for setting in subtrees(call):
        name = words(setting)[0].lower()
        if name in given or name == "kind":
            message = "there is no setting `kind` here" if name == "kind" else f"`{name}` is set twice"
            compiler.invalid(span_of(setting), message)
        given[name] = _value(setting.children[-1], (*path, name), spans, compiler)
        spans[(*path, name)] = span_of(setting)
    return given


def _value(item: Syntax | Token, path: _Path, spans: dict[_Path, Span], compiler: Expressions) -> Any:
    spans[path] = span_of(item)
    if len(path) > NESTING:
        raise too_deep(compiler.source, spans[path])
    if isinstance(item, Token):
        if item.type in ("TRUE", "FALSE"):
            return item.type == "TRUE"
        return compiler.text(item) if item.type == "STRING" else item.lower()
    if item.data == "kind":
        return {**_settings(item, path, spans, compiler), "kind": words(item)[0].lower()}
    if item.data == "list":
        return [_value(part, (*path, i), spans, compiler) for i, part in enumerate(item.children[1::2])]
    value = number_of(subtrees(item)[0])
    if math.isinf(value):
        compiler.invalid(spans[path], f"`{quote(compiler.source, spans[path])}` is too large")
    return -value if "-" in words(item) else value
