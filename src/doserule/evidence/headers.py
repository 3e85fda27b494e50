"""What a header names, and the user's `--column` mappings."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from doserule.core.errors import did_you_mean, refusal
from doserule.core.intervals import UNIT, Interval
from doserule.evidence.cells import hundredth, narrowed, quoted, tidy
from doserule.evidence.units import is_unit

_BRACKETED = r"(.*?) ?[(\[] ?([^()\[\]]+?) ?[)\]]"
_PERCENT = r"(.+?),? ?(?:%|\( ?(?:in )?% ?\)|\[ ?% ?\])"
_LIMIT = r" ?(-?inf|[0-9]*{mark}?[0-9]+%?) ?"
_INTERVALS = [
    rf"(?:pr? ?\()?[(\[\]]{limit}{between}{limit}[)\]\[]\)?"
    for limit, between in ((_LIMIT.format(mark=r"\."), ","), (_LIMIT.format(mark="[.,]"), ";"))
]
_PUNCTUATION = re.compile(r"[\s_.,:;()\[\]/?=*'-]")
_WORD_BREAK = r"[\s_.,]+"
_UNIT_HEADERS = ("unit", "units", "doseunit", "doseunits", "doseu", "exdosu", "uom")
_COUNTS = ("n", "dlt", "draws", "ess", "cohort", "cohorts", "last_n", "last_dlt")


class Header(NamedTuple):
    key: str
    """The whole header, in small letters."""
    name: str
    """The name that it supplies with no mapping."""
    unit: str | None
    """What stands in brackets at its end."""
    percent: bool
    interval: Interval | None


@lru_cache(maxsize=4096)
def header_of(text: str) -> Header:
    text = " ".join(narrowed(tidy(text)).split())
    key = text.lower()
    if len(key) > 200:
        return Header(key, key, None, False, None)
    for pattern in _INTERVALS:
        if limits := re.fullmatch(pattern, key):
            low, high = (_limit(limit) for limit in limits.groups())
            return Header(key, key, None, False, Interval(low, high, True, True) & UNIT)
    if percent := re.fullmatch(_PERCENT, key):
        # `DLT (%)` is a rate, and must not stand for the count.
        return Header(key, key if percent[1] in _COUNTS else percent[1], None, True, None)
    if bracketed := re.fullmatch(_BRACKETED, text):
        return Header(key, "dose" if bracketed[1].lower() == "dose" else key, bracketed[2], False, None)
    return Header(key, key, None, False, None)


def _limit(text: str) -> float:
    value = float(text.removesuffix("%").replace(",", "."))
    return hundredth(value) if text.endswith("%") else value


@lru_cache(maxsize=4096)
def spelling(text: str) -> str:
    """What `Follow-up`, `follow_up` and R's `Follow.up` have in common."""
    return _PUNCTUATION.sub("", narrowed(tidy(text)).lower())


def is_unit_header(text: str) -> bool:
    return spelling(text) in _UNIT_HEADERS


@lru_cache(maxsize=4096)
def _name_and_unit(text: str) -> tuple[str, str | None]:
    text = " ".join(narrowed(text).split())
    if len(text) > 200 or is_unit_header(text):
        return text, None
    if bracketed := re.fullmatch(_BRACKETED, text):
        return bracketed[1], header_of(text).unit
    words = re.split(_WORD_BREAK, text.strip("."))
    for start in range(1, len(words)):
        # One letter, as in `drug_g`, is more likely part of the name.
        if len(unit := "/".join(words[start:])) > 1 and is_unit(unit):
            return " ".join(words[:start]), unit
    return text, None


def unit_in(text: str) -> str | None:
    """The unit of `Dose (mg)`, `dose_mg` or R's `Dose..mg.kg.`."""
    return _name_and_unit(text)[1]


def names_amount(text: str, name: str) -> bool:
    """Whether a header is the name, with or without a unit."""
    stem, unit = _name_and_unit(text)
    # `Dose level` may number the doses, but not if it is in mg.
    bare = spelling(stem).removesuffix("level") if unit and is_unit(unit) else spelling(stem)
    return "%" not in text and spelling(name) in (spelling(text), spelling(stem), bare)


class Mappings:
    """`--column NAME=HEADER` and `--ignore HEADER`, for all inputs. It remembers which have met a header."""

    def __init__(self, columns: Mapping[str, str] | None = None, ignore: Iterable[str] | None = ()) -> None:
        columns = {} if columns is None else columns
        if not isinstance(columns, Mapping) or not all(
            isinstance(t, str) for c in columns.items() for t in c
        ):
            raise refusal("`columns` must map names to headers", None, 'such as {"overdose": "POVER"}')
        self.header_for = {header_of(name).key: header_of(header).key for name, header in columns.items()}
        if len(self.header_for) < len(columns):
            raise refusal("--column maps one name twice", None, "give each name one header")
        self._met: set[str] = set()
        self._seen: list[str] = []
        self._ignored = {spelling(header) or header: header for header in _headers_in(ignore)}
        self._ignored_met: set[str] = set()
        for name, key in self.header_for.items():
            if spelling(key) in self._ignored:
                raise refusal(
                    f"--column {name}={key} reads a column that --ignore sets aside", None, "drop one"
                )

    def is_ignored(self, header: str) -> bool:
        """Whether the user set this column aside. To ask is to meet it."""
        key = spelling(header) or header
        if key in self._ignored:
            self._ignored_met.add(key)
        return key in self._ignored

    def names_of(self, text: str) -> list[str]:
        """The names that a header supplies. A header that is mapped gives up its own."""
        header = header_of(text)
        return [name for name, key in self.header_for.items() if key == header.key] or [header.name]

    def resolve(self, headers: Sequence[str]) -> dict[str, list[int]]:
        """Each name, with the columns that supply it."""
        found: dict[str, list[int]] = {}
        for index, text in enumerate(headers):
            if text and not (self._ignored and self.is_ignored(text)):
                for name in self.names_of(text):
                    found.setdefault(name, []).append(index)
        for name, key in self.header_for.items():
            # R gives most files an unnamed first column, so it yields to a column that has the name.
            if not key and headers and not headers[0] and name not in found:
                found[name] = [0]
            if any(header_of(headers[index]).key == key for index in found.get(name, ())):
                self.meet(name)
        self.saw(headers)
        return found

    def saw(self, headers: Sequence[str]) -> None:
        self._seen += headers

    def meet(self, name: str) -> None:
        self._met.add(name)

    def refuse_unmet(self, among: Container[str] | None = None) -> None:
        for name, key in self.header_for.items():
            if name not in self._met and (among is None or name in among):
                wanted = f"the header {quoted(key)}" if key else "an unnamed first column to spare"
                advice = did_you_mean(key, {header_of(text).key for text in self._seen})
                message = f"--column {name}={key}: no input has {wanted}"
                raise refusal(
                    message, None, advice or "write --column NAME=HEADER, with the rule's name first"
                )

    def refuse_unmet_ignores(self) -> None:
        for key, header in self._ignored.items():
            if key not in self._ignored_met:
                advice = (
                    did_you_mean(header, map(str.lower, self._seen))
                    or "put quotes around a header that has spaces"
                )
                raise refusal(f"--ignore: no input has the header {quoted(header)}", None, advice)


def _headers_in(ignore: Iterable[str] | None) -> list[str]:
    if ignore is None or isinstance(ignore, str):
        return [] if ignore is None else [ignore]
    headers = list(ignore) if isinstance(ignore, Iterable) else [ignore]
    if not all(isinstance(header, str) for header in headers):
        raise refusal("`ignore` must list headers", None, 'such as ["arm", "ECOG"]')
    return headers
