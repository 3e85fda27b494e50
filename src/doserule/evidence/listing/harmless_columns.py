"""The columns that cannot change the dose: what describes the person, dates, remarks, and constants."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from doserule.evidence.cells import Cell, is_numeric, plain_count, text_of, truth_of
from doserule.evidence.dose_order import numbers_in
from doserule.evidence.headers import spelling
from doserule.evidence.units import is_unit

Kind = Literal["person", "name", "date", "remark", "numbering", "constant"]

_BY_HEADER: dict[Kind, str] = {
    "person": (
        r"(patient|subject)?(a?age(at[a-z]+|years|yrs?|y|u|units?|group|gr[0-9]n?)?|(sex|gender)(atbirth|n|mf|fm)?)"
        r"|a?racen?|ethnic(ity|n)?|country|region[0-9]?n?"
        r"|(study)?(site|centre|center|hospital)(id|no|nr|number|name|#)?|investigator(name)?|inv(id|nam)"
        # `weight` alone may be the weight of a patient's follow-up.
        r"|(baseline)?(height(cm|m|bl|u)?|bodyweight(kg)?|weight(kg|lbs?|bl|u)|bmi(kgm2|bl)?|bsa(m2|bl)?)"
    ),
    "name": (r"(patient|subject)?initials|(patient|subject)name"),
    "remark": (
        r"([a-z]*(comments?|remarks?)|(patient|site|dlt)?notes?)[0-9]?|dlt(description|details?|term)"
    ),
}
_DATE_HEADER = r"(?<![a-z])(date|dob)|(date|dt|dtc|dtm)$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?i)([0-9]{{4}}([-/.])[01]?[0-9]\2[0-3]?[0-9]|[0-3]?[0-9]([-/.])[0-3]?[0-9]\3(19|20)[0-9]{{2}}"
    rf"|[0-3]?[0-9][- ]?{_MONTH}[- ]?[0-9]{{2,4}}|{_MONTH} [0-3]?[0-9],? [0-9]{{4}})([T :][0-9:.+Z ]+)?"
)
_ROUGH_DATE = rf"(?i)^[1-9][0-9]{{3}}|[0-9][-/][0-9]{{1,2}}|[0-9]\.[0-9]+\.|\b{_MONTH}"
_ROW_NUMBER_HEADER = r"x|unnamed0|1|obs|s?no|nr|#|row(no|number|id|names?)?|index|seq"
_NAMES_A_PART = r"(study|protocol|arm|part|stage|phase|cycle|visit|period|group|version)(id|no|n|num)?"
_BEARS_ON_COUNTS = (
    r"dlt(?!window|period)|tox|eval|evl|pend|follow|exclu|withdr|weight|actual|received|intensity|complian"
)
UNSETTLED = (
    r"(?i)\b(pending|ongoing|(not|non|un|in)[- ]?(dlt[- ])?evaluable|withdr[ae]wn?|replaced|excluded"
    r"|screen(ing)? fail\w*|not (dosed|treated)|back-?fill(ed)?)\b"
)
"""Words for a patient who may not count as the other columns say."""


def harmless_kind(header: str, cells: Sequence[Cell], *, is_first: bool) -> Kind | None:
    """Why a column that nothing reads is harmless; None if it may not be."""
    if kind := _kind_of_header(header):
        return kind
    distinct = set(cells)
    if distinct <= {None}:
        return "constant"
    if _holds_dates(header, [cell for cell in distinct if cell is not None]):
        return "date"
    if _numbers_the_rows(header, cells, is_first):
        return "numbering"
    if len({text_of(cell).lower() for cell in distinct}) == 1 and _says_nothing(header, cells[0]):
        return "constant"
    return None


@lru_cache(maxsize=1024)
def _kind_of_header(header: str) -> Kind | None:
    return next(
        (kind for kind, pattern in _BY_HEADER.items() if re.fullmatch(pattern, spelling(header))), None
    )


def _holds_dates(header: str, cells: Sequence[Cell]) -> bool:
    texts = [text_of(cell) for cell in cells]
    if all(re.fullmatch(_DATE, text) for text in texts):
        return True
    # SAS and Excel keep a date as a number of days. `DLT to date` holds counts, or yes and no.
    return bool(re.search(_DATE_HEADER, header.lower())) and any(
        re.search(_ROUGH_DATE, text) for text in texts
    )


def _numbers_the_rows(header: str, cells: Sequence[Cell], is_first: bool) -> bool:
    if header and not re.fullmatch(_ROW_NUMBER_HEADER, spelling(header)):
        return False
    counts = [count for cell in cells if (count := plain_count(cell)) is not None]
    if header:
        return len(counts) == len(cells) and counts == sorted(set(counts))
    # R's row names and pandas's index survive sorting, filtering and stacking.
    texts = [text_of(cell) for cell in cells]
    are_names = len(set(texts)) == len(texts) and numbers_in(texts) is not None
    return is_first and (len(counts) == len(cells) or are_names)


def _says_nothing(header: str, cell: Cell) -> bool:
    """One value throughout splits no rows, but may still say that none of them counts as it seems to."""
    text, name = text_of(cell), spelling(header)
    if truth_of(cell) is not None or is_unit(text) or re.search(UNSETTLED, text):
        return False
    if is_numeric(cell) and not re.fullmatch(_NAMES_A_PART, name):
        return plain_count(cell) not in (0, 1) and not re.search(_BEARS_ON_COUNTS, name)
    return True
