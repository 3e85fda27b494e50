"""The keys of a `NAME.test.toml` file, and what to tell an author who gets one wrong."""

import re
import tomllib
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from doserule.authoring.toml_places import Blocks
from doserule.core.errors import Place, Problem, did_you_mean, refusal
from doserule.core.files import decode, read_bytes
from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.language.compiler import refuse_if_any
from doserule.records.decision import Outcome

FILE_BYTES = 2_000_000
_OUTCOMES = (
    'write a dose, a list of doses, "none", { none = "its label" }, "stop", { stop = "its label" } '
    'or "undecided"'
)
_FORMS = {
    "example": "start each one with a line `[[example]]`",
    "always": "start each one with a line `[[always]]`",
    "expect": "name the decision, as in `expect.final = 20`",
    "alerts": 'name the decision, as in `alerts.final = ["above-toxic-dose"]`',
    "columns": 'write `columns.overdose = "POVER"`',
    "ignore": 'write a list, as in `ignore = ["weight"]`',
    "where": 'write `where.arm = "A"`',
    "add_doses": "write a list, as in `add_doses = [30]`",
}


class Expected(Outcome):
    """Without a label, any label will do."""

    stopped: bool = False
    """A `stop when` held. An example that expects `none` takes that too."""


def _outcome(given: object) -> Expected:
    match given:
        case str() if given.lower() == "undecided":
            return Expected(outcome="undecided", doses=[], label=None)
        case str() if given.lower() in ("none", "stop"):
            return Expected(outcome="none", doses=[], label=None, stopped=given.lower() == "stop")
        case {"none": str(label), **others} if not others:
            return Expected(outcome="none", doses=[], label=label)
        case {"stop": str(label), **others} if not others:
            return Expected(outcome="none", doses=[], label=label, stopped=True)
    doses: list[Any] = given if isinstance(given, list) else [given]
    if not doses or not all(type(dose) in (str, int, float) and 0 < len(str(dose)) <= 200 for dose in doses):
        raise ValueError(_OUTCOMES)
    return Expected(outcome="dose", doses=[d if isinstance(d, str) else show(d) for d in doses], label=None)


_Text = Annotated[str, Field(pattern=r"\S")]
_STRICT = ConfigDict(extra="forbid", strict=True, defer_build=True)


class WrittenCase(BaseModel):
    """What an example and a property both have."""

    model_config = _STRICT

    name: _Text
    data: _Text | None = None
    columns: dict[str, str] = {}
    ignore: list[str] = []
    where: dict[str, str | int | float | list[str | int | float]] = {}
    sheet: _Text | None = None

    def reading(self) -> dict[str, Any]:
        """Those keywords of `Rule.run` that say how to read the evidence, and were given."""
        names = ("columns", "ignore", "where", "sheet", "add_doses")
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}


class WrittenExample(WrittenCase):
    summary: _Text | None = None
    draws: _Text | None = None
    add_doses: list[int | float] = []
    expect: dict[str, Annotated[Expected, BeforeValidator(_outcome)]] = {}
    alerts: dict[str, list[str]] = {}
    refused: _Text | None = None


class WrittenProperty(WrittenCase):
    decision: _Text | None = None
    holds: _Text


class WrittenTests(BaseModel):
    model_config = _STRICT

    example: list[WrittenExample] = []
    always: list[WrittenProperty] = []


def read_written(path: str) -> tuple[WrittenTests, Blocks]:
    text = decode(read_bytes(path, FILE_BYTES), path).removeprefix("\ufeff")
    blocks = Blocks(path, text)
    try:
        written = WrittenTests.model_validate(tomllib.loads(text))
    except ValidationError as error:
        refuse_if_any([_misfit(fault, blocks) for fault in error.errors()])
        raise
    except (ValueError, RecursionError) as error:
        # The reason may quote the file, so only the end of the message is a position.
        reason, place = str(error).removesuffix(" (at end of document)"), Place(path)
        if found := re.search(r" \(at line ([0-9]+), column ([0-9]+)\)\Z", reason):
            reason, place = reason[: found.start()], blocks.whole.at(int(found[1]), int(found[2]))
        raise refusal(f"this is not valid TOML: {reason}", place, "texts stand in quotes") from None
    if not (written.example or written.always):
        raise refusal("there are no examples here", Place(path), _FORMS["example"])
    return written, blocks


def _misfit(fault: Any, blocks: Blocks) -> Problem:
    kind, *inner = fault["loc"]
    block, keys = (blocks.of(kind, inner[0]), inner[1:3]) if inner else (blocks.whole, [kind])
    keys = [key for key in keys if isinstance(key, str)]
    place, key = block.of(*keys), ".".join(keys) or kind
    match fault["type"]:
        case "extra_forbidden":
            entry = WrittenExample if kind == "example" else WrittenProperty
            known = list((entry if inner else WrittenTests).model_fields)
            advice = did_you_mean(key, known) or f"the keys here are {listed([f'`{k}`' for k in known])}"
            return Problem(f"there is no key `{key}`", place, advice)
        case "missing":
            noun = "example" if kind == "example" else "property"
            return Problem(f"this {noun} has no `{key}`", place, f'add `{key} = "…"`')
        case "value_error":
            return Problem(f"`{key}` is not an outcome", place, _OUTCOMES)
    advice = _FORMS.get(key.partition(".")[0], "write a text, in quotes")
    return Problem(f"`{key}` cannot be given like this", place, advice)
