"""A `NAME.test.toml` file: an author's examples, checked before any of them runs."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from doserule.authoring.inline import Inline
from doserule.core.errors import Place, Problem, did_you_mean, refusal
from doserule.core.files import decode, read_bytes
from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.language.compiler import refuse_if_any
from doserule.records.decision import Outcome

FILE_BYTES = 2_000_000
_ROLES = ("summary", "data", "draws")
_HEADER = re.compile(r"\s*\[\[\s*example\s*\]\]")
_OUTCOMES = 'write a dose, a list of doses, "none", { none = "its label" } or "undecided"'


def _outcome(given: object) -> Outcome:
    match given:
        case str() if given.lower() in ("none", "undecided"):
            return Outcome.model_validate({"outcome": given.lower(), "doses": [], "label": None})
        case {"none": str(label), **others} if not others:
            return Outcome(outcome="none", doses=[], label=label)
    doses: list[Any] = given if isinstance(given, list) else [given]
    if not doses or not all(type(dose) in (str, int, float) and 0 < len(str(dose)) <= 200 for dose in doses):
        raise ValueError(_OUTCOMES)
    return Outcome(outcome="dose", doses=[d if isinstance(d, str) else show(d) for d in doses], label=None)


_Text = Annotated[str, Field(pattern=r"\S")]
_STRICT = ConfigDict(extra="forbid", strict=True, defer_build=True)


class _Written(BaseModel):
    model_config = _STRICT

    name: _Text
    summary: _Text | None = None
    data: _Text | None = None
    draws: _Text | None = None
    columns: dict[str, str] = {}
    expect: dict[str, Annotated[Outcome, BeforeValidator(_outcome)]] = {}
    refused: _Text | None = None


class _File(BaseModel):
    model_config = _STRICT

    example: list[_Written] = []


class Example(NamedTuple):
    name: str
    line: int | None
    inline: dict[str, Inline]
    files: dict[str, str]
    columns: dict[str, str]
    expect: dict[str, Outcome]
    refused: str | None


def read_examples(path: str, decisions: Sequence[str]) -> list[Example]:
    text = decode(read_bytes(path, FILE_BYTES), path).removeprefix("\ufeff")
    places = _Places(path, text)
    try:
        written = _File.model_validate(tomllib.loads(text)).example
    except ValidationError as error:
        refuse_if_any([_misfit(fault, places) for fault in error.errors()])
        raise
    except (ValueError, RecursionError) as error:
        reason, _, where = str(error).partition(" (at ")
        place = places.at(*map(int, re.findall("[0-9]+", where))) if "line" in where else Place(path)
        raise refusal(f"this is not valid TOML: {reason}", place, "texts stand in quotes") from None
    if not written:
        raise refusal("there are no examples here", Place(path), "start each one with a line `[[example]]`")

    examples = [_example(one, index, places) for index, one in enumerate(written)]
    refuse_if_any(list(_faults(written, examples, decisions, places)))
    return examples


class _Places:
    """tomllib keeps no positions, so a key is looked for under its example's header."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self._lines = file, text.replace("\r\n", "\n").split("\n")
        self._headers = [number for number, line in enumerate(self._lines) if _HEADER.match(line)]

    def at(self, line: int, column: int = 1, width: int = 1) -> Place:
        return Place(self.file, line, column, self._lines[line - 1], width)

    def of(self, example: int | None, *keys: str) -> Place:
        """The last of the nested keys that can be found, or else the header."""
        if example is not None and example >= len(self._headers):
            return Place(self.file)
        start, end = (0, None) if example is None else [*self._headers[example:][:2], None][:2]
        first = start or 0
        for key in reversed(keys):
            pattern = re.compile(rf"""(?:^|[.{{,\[])\s*["']?({re.escape(key)})["']?\s*[=.\]]""")
            for number, line in enumerate(self._lines[first:end], first + 1):
                if not line.lstrip().startswith("#") and (found := pattern.search(line)):
                    return self.at(number, found.start(1) + 1, len(key))
        return self.at(first + 1, width=len(self._lines[first]))


def _misfit(fault: Any, places: _Places) -> Problem:
    path = fault["loc"]
    example, keys = (path[1], path[2:]) if len(path) > 1 else (None, path)
    place, key = places.of(example, *keys), ".".join(keys) or "example"
    match fault["type"]:
        case "extra_forbidden":
            known = list((_File if example is None else _Written).model_fields)
            advice = did_you_mean(key, known) or f"the keys here are {listed([f'`{k}`' for k in known])}"
            return Problem(f"there is no key `{key}`", place, advice)
        case "missing":
            return Problem(f"this example has no `{key}`", place, f'add `{key} = "…"`')
        case "value_error":
            return Problem(f"`{key}` is not an outcome", place, _OUTCOMES)
    forms = {
        "example": "start each one with a line `[[example]]`",
        "expect": "name the decision, as in `expect.final = 20`",
        "columns": 'write `columns.overdose = "POVER"`',
    }
    return Problem(f"`{key}` cannot be given like this", place, forms.get(key, "write a text, in quotes"))


def _example(written: _Written, index: int, places: _Places) -> Example:
    inline, files = {}, {}
    for role in _ROLES:
        text: str | None = getattr(written, role)
        if text and "\n" in text:
            place = places.of(index, role)
            starts_below = place.excerpt.endswith(('"""', "'''"))
            inline[role] = Inline(text, Place(place.file, (place.line or 1) + starts_below))
        elif text:
            files[role] = os.path.join(os.path.dirname(places.file), text)
    expect = {name.lower(): outcome for name, outcome in written.expect.items()}
    return Example(
        written.name, places.of(index).line, inline, files, written.columns, expect, written.refused
    )


def _faults(
    written: Sequence[_Written], examples: Sequence[Example], decisions: Sequence[str], places: _Places
) -> Iterator[Problem]:
    for index, one in enumerate(examples):
        if not (one.inline or one.files):
            yield Problem(
                "this example has no evidence", places.of(index), "add `summary`, `data` or `draws`"
            )
        if not (one.expect or one.refused):
            advice = f'add `expect.{decisions[-1]} = …`, or `refused = "words of the message"`'
            yield Problem("this example expects nothing", places.of(index), advice)
        if one.expect and one.refused:
            yield Problem(
                "a refusal has no outcome to expect", places.of(index, "refused"), "keep one of the two"
            )
        if len(one.expect) < len(written[index].expect):
            yield Problem("a decision is expected twice", places.of(index, "expect"), "keep one of the two")
        for name in written[index].expect:
            if name.lower() not in decisions:
                advice = did_you_mean(name, decisions) or f"it has {listed([f'`{d}`' for d in decisions])}"
                yield Problem(f"the rule has no decision `{name}`", places.of(index, "expect", name), advice)
        for role, file in one.files.items():
            if not os.path.isfile(file):
                advice = (
                    'give a path from this file\'s folder, or the table itself on several lines inside """'
                )
                yield Problem(f"there is no file {file}", places.of(index, role), advice)
