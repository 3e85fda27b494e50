"""Units of dose, as cells and headers write them."""

import re
from functools import lru_cache

from doserule.evidence.cells import is_numeric, narrowed
from doserule.trial.doses import unit_key

_WITH_UNIT = r"(?i)([0-9.,][0-9.,' ]*(?:e[+-]?[0-9]+)?) ?([^\W\d].*)"
_UNIT = (
    r"([kmunp]?g|(milli|micro|nano)?gram(me)?s?|[mu]?l|[mk]?i?u|units?|c?gy|[kmg]bq|[mu]ci|[mun]mol"
    r"|cells|pfu|vp)(/\S+)?"
)


def _key(unit: str) -> str:
    """People also type `mg.` and `ｍｇ`."""
    return unit_key(narrowed(unit).removesuffix("."))


@lru_cache(maxsize=1024)
def is_unit(text: str) -> bool:
    return bool(re.fullmatch(_UNIT, _key(text))) and " " not in re.sub(" ?/ ?", "/", text)


def same_unit(first: str, second: str) -> bool:
    return first == second or _key(first) == _key(second)


def split_unit(text: str, stated: str | None) -> tuple[str, str | None]:
    """An amount and its unit. The `a` of `1a` is no unit, unless the rule states it as one."""
    if len(text) >= 100 or is_numeric(text):
        return text, None
    parts = re.fullmatch(_WITH_UNIT, text)
    if parts and (is_unit(parts[2]) or (stated and same_unit(stated, parts[2]))):
        return parts[1].strip(), parts[2]
    return text, None


def leading_unit(label: str) -> str | None:
    """The `mg` of `500 mg BID`."""
    parts = re.fullmatch(_WITH_UNIT, label)
    word = parts[2].split()[0] if parts else ""
    return _key(word) if is_unit(word) else None
