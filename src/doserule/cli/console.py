"""Exit codes, and writing to a console that may not speak UTF-8."""

import codecs
import contextlib
import io
import json
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from doserule.core.errors import Problem

if TYPE_CHECKING:
    from pydantic import BaseModel

DECIDED = 0
FAULT_FOUND = 1
REFUSED = 2
UNDECIDED = 3
PROVISIONAL = 4

_IN_ASCII = {
    **dict(zip("“”„‘’−–—×µμ²", '"""\'\'---xuu2', strict=True)),
    **dict(zip("≤≥≠…αβ", ("<=", ">=", "!=", "...", "alpha", "beta"), strict=True)),
}


def set_up_streams() -> None:
    codecs.register_error("doserule", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="doserule")


def complain(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def print_problems(problems: Iterable[Problem]) -> None:
    """A refusal, for a program that asked for JSON."""
    entries = [
        {
            "message": message,
            "file": place.file if place else None,
            "line": place.line if place else None,
            "column": place.column if place else None,
            "advice": advice,
        }
        for message, place, advice in problems
    ]
    with contextlib.suppress(OSError):
        print(json.dumps({"problems": entries}, indent=2), flush=True)


def json_of(result: "BaseModel") -> str:
    """With escapes for all but plain ASCII, which every console and pipe leaves alone."""
    text = result.model_dump_json(indent=2)
    return re.sub(r"[^\x00-\x7e]", lambda match: json.dumps(match[0])[1:-1], text)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(_IN_ASCII.get(c, ascii(c)[1:-1]) for c in error.object[error.start : error.end]), error.end
