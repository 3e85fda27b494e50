"""The digest that seals a record. It shows change; it is not a signature."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from hashlib import sha256
from json.encoder import encode_basestring
from typing import Any, Self

from pydantic import computed_field, model_validator
from pydantic.functional_validators import ModelWrapValidatorHandler

from doserule.records.base import Record, Result


class Sealed(Result):
    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def digest(self) -> str:
        """SHA-256, in hex, of the RFC 8785 form of this document without this key."""
        return digest_of(self._content())

    def _content(self) -> Mapping[str, Any]:
        """A record's fields are written as they are held, so they need no dump."""
        return vars(self)

    @model_validator(mode="wrap")
    @classmethod
    def _keep_stated_digest(cls, document: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Reading a record must never seal it anew, which would hide a change."""
        if not (isinstance(document, dict) and isinstance(document.get("digest"), str)):
            return validate(document)
        record = validate({key: value for key, value in document.items() if key != "digest"})
        vars(record)["digest"] = document["digest"]
        return record

    def resealed(self, **changes: Any) -> Self:
        """A new record with a digest of its own. `model_copy` would keep this one's."""
        record = self.model_copy(update=changes)
        vars(record).pop("digest", None)
        return record


def digest_of(document: Mapping[str, Any]) -> str:
    """Raises ValueError for what RFC 8785 cannot write: NaN, an infinity, a huge integer, broken text."""
    content = {key: value for key, value in document.items() if key != "digest"}
    return sha256(_object(content).encode()).hexdigest()


# rfc8785 takes more than twice as long over strings and containers, so it gets only the unusual numbers.


def _object(members: Mapping[str, Any]) -> str:
    if not members:
        return "{}"
    text = ""
    for key, start in _in_order(*members):
        value = members[key]
        text += start
        text += _WRITERS.get(type(value), _record)(value)
    return text + "}"


@lru_cache(maxsize=256)
def _in_order(*keys: str) -> list[tuple[str, str]]:
    """Each key, with all that stands between its value and the one before."""
    ordered = sorted(keys, key=lambda key: key.encode("utf-16-be"))
    return [(key, f"{',' if place else '{'}{encode_basestring(key)}:") for place, key in enumerate(ordered)]


def _array(items: Sequence[Any]) -> str:
    if not items:
        return "[]"
    return f"[{','.join([_WRITERS.get(type(item), _record)(item) for item in items])}]"


def _record(record: Record) -> str:
    return _object(record.__dict__)


@lru_cache(maxsize=256, typed=True)  # a trace repeats most of its numbers
def _number(number: float) -> str:
    if number == 0:
        return "0"
    text = repr(number)
    # In this range, Python and ECMAScript both write the shortest digits, with no exponent.
    if 1e-4 <= abs(number) < 1e15:
        return text.removesuffix(".0")
    # Here both write an exponent, which Python alone pads to two digits.
    if abs(number) < 1e-6:
        return text.replace("e-0", "e-")
    if abs(number) < 1e-4:
        return format(Decimal(text), "f")
    import rfc8785

    return rfc8785.dumps(number).decode()


_WORDS = {True: "true", False: "false", None: "null"}
_WRITERS: dict[type, Callable[[Any], str]] = {
    dict: _object,
    list: _array,
    tuple: _array,
    str: encode_basestring,
    int: _number,
    float: _number,
    bool: _WORDS.__getitem__,
    type(None): _WORDS.__getitem__,
}
"""Anything else is a record."""
