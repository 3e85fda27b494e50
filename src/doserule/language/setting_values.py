"""Settings as `model` and `trial` write them: `KIND(NAME = VALUE, …)`."""

import math
from collections.abc import Container
from typing import TYPE_CHECKING, Any, TypeVar

from lark import Token

from doserule.core.errors import did_you_mean
from doserule.core.limits import NESTING
from doserule.core.source import Span
from doserule.language import tree
from doserule.language.expressions import Expressions, number_of, too_deep
from doserule.language.queries import constant
from doserule.language.syntax import Syntax, first_token, span_of, subtrees, words
from doserule.language.tree import quote, walk

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic_core import ErrorDetails

Settings = TypeVar("Settings", bound="BaseModel")
Path = tuple[str | int, ...]


def validated(
    schema: type[Settings], call: Syntax, compiler: Expressions, without: Container[str] = ()
) -> tuple[Settings | None, dict[Path, Span]]:
    """The settings, and where each stands. pydantic's errors are located there.

    A bare name is a text, unless the schema refuses that and a definition gives the name a number.
    """
    from pydantic_core import ValidationError

    reader, before = _Reader(compiler), len(compiler.problems)
    reader.spans[()] = span_of(words(call)[0])
    while True:
        given = {name: value for name, value in reader.settings(call, ()).items() if name not in without}
        if len(compiler.problems) > before:
            return None, reader.spans
        try:
            return schema.model_validate(given), reader.spans
        except ValidationError as refused:
            errors = refused.errors()
        if not reader.read_as_numbers([reader.path_of(error) for error in errors]):
            break
    for error in errors:
        compiler.invalid(reader.spans[reader.path_of(error)], *_explained(error, errors, schema))
    return None, reader.spans


def _explained(
    error: "ErrorDetails", errors: "list[ErrorDetails]", schema: "type[BaseModel]"
) -> tuple[str, str]:
    setting = next((part for part in error["loc"][::-1] if isinstance(part, str)), "")
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return f"the setting `{setting}` is missing", f"add `{setting} = …`"
    if error["type"] == "extra_forbidden":
        lacking = [str(other["loc"][-1]) for other in errors if other["type"] == "missing"]
        return f"there is no setting `{setting}` here", did_you_mean(
            setting, [*schema.model_fields, *lacking]
        )
    message = error["msg"].removeprefix("Value error, ")
    message = message[:1].lower() + message[1:]
    return f"`{setting}`: {message}" if setting else message, ""


class _Reader:
    """From Lark's trees to plain values: a nested call is a dict with "kind", and a name is a text."""

    def __init__(self, compiler: Expressions) -> None:
        self._compiler = compiler
        self.spans: dict[Path, Span] = {}
        self._constants: set[Path] = set()
        """The bare names that a definition gives a number."""
        self._as_numbers: set[Path] = set()

    def path_of(self, error: "ErrorDetails") -> Path:
        path: Path = ()
        for part in error["loc"]:
            if (*path, part) in self.spans:
                path = (*path, part)
        return path

    def read_as_numbers(self, paths: list[Path]) -> bool:
        """From now on, read the names at these places as their constants. False if there are none."""
        found = self._constants.intersection(paths) - self._as_numbers
        self._as_numbers |= found
        return bool(found)

    def settings(self, call: Syntax, path: Path) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for setting in subtrees(call):
            name = first_token(setting).lower()
            if name in given or name == "kind":
                message = "there is no setting `kind` here" if name == "kind" else f"`{name}` is set twice"
                self._compiler.invalid(span_of(setting), message)
            given[name] = self._value(setting.children[-1], (*path, name))
            self.spans[(*path, name)] = span_of(setting)
        return given

    def _value(self, item: Syntax | Token, path: Path) -> Any:
        compiler = self._compiler
        if len(path) > NESTING:
            raise too_deep(compiler.source, span_of(item))
        if isinstance(item, Token):
            return compiler.text(item) if item.type == "STRING" else item.type == "TRUE"
        match item.data:
            case "kind":
                return {**self.settings(item, path), "kind": words(item)[0].lower()}
            case "number" if math.isfinite(number := number_of(item)):
                return number
            case "list":
                parts = {(*path, index): part for index, part in enumerate(item.children[1::2])}
                self.spans |= {place: span_of(part) for place, part in parts.items()}
                return [self._value(part, place) for place, part in parts.items()]
            case "name" if path not in self._as_numbers:
                name = words(item)[0].lower()
                if name in compiler.definitions and constant(compiler.definitions[name]) is not None:
                    self._constants.add(path)
                return name
        return _figure(item, compiler)


def _figure(syntax: Syntax, compiler: Expressions) -> float:
    """The number that a setting's arithmetic gives."""
    before = len(compiler.problems)
    node = compiler.setting(syntax)
    value = constant(node)
    if value is not None:
        return value
    if len(compiler.problems) == before:
        parts = walk([node], lambda part: not isinstance(part, tree.Defined))
        named = (part for part in parts if isinstance(part, (tree.Name, tree.Defined)))
        if culprit := next((part for part in named if constant(part) is None), None):
            advice = did_you_mean(culprit.name, compiler.definitions.keys() - {culprit.name})
            advice = advice or "a setting is made of numbers, and of definitions that are numbers"
            compiler.invalid(culprit.span, f"`{culprit.name}` is not a constant", advice)
        else:
            span = span_of(syntax)
            advice = "look for a division by 0, or a function outside its range, as in `logit(20)`"
            compiler.invalid(span, f"`{quote(compiler.source, span)}` has no value", advice)
    return math.nan
