"""What one cell means: a number, a truth value, a text, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from doserule.core.numbers import show
from doserule.core.values import Numbers, Values

Cell = str | float | bool | None
"""None is unknown. Dates and other objects are held as their text."""

Mark = Literal[".", ",", "point assumed", "unknown"]
"""A table's decimal mark. Where no cell shows one, only commas between the cells suggest a point."""

_UNKNOWN = frozenset({"", "na", "nan", "-nan", "#n/a", "n/a", "<na>", "."})
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_TRUTHS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}:[0-9]{2}")
SHEET_ERROR = re.compile(r"#[A-Z/0_]{3,}[!?]|#{3,}|Err:[0-9]{3}")
_PLAIN = re.compile(r"[+-]?(?=\.?[0-9])[0-9]*(?:\.([0-9]*))?(?:e([+-]?[0-9]{1,4}))?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '’])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}"
_FRACTION = r"(?i)[+-]?[0-9]*([.,])[0-9]+(?:e[+-]?[0-9]+)? ?%?"
NO_SEPARATOR = "write thousands with no separator, and a fraction with a fourth decimal place"


class CellError(ValueError):
    """What is wrong with a cell, as the end of a sentence; and advice."""


class Number(NamedTuple):
    value: float
    decimals: int
    """How many decimal places were written, with a percent sign counting as two."""
    percent: bool = False


def cell_of(value: Any) -> Cell:
    """Any library's scalar as a cell."""
    if type(value) is float:
        return value if value == value else None
    if type(value) is int:
        return float(value) if abs(value) < 1e308 else math.inf
    if isinstance(value, str):
        text = tidy(value)
        return None if text[:5].lower() in _UNKNOWN else text
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, np.floating):
        return cell_of(float(str(value)))
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return cell_of(int(value))
    return cell_of(value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value))


def tidy(text: str) -> str:
    if text.isascii():
        return text.strip().strip("\0")
    text = unicodedata.normalize("NFC", text).replace("−", "-")
    text = re.sub("[\xa0\u2009\u202f]", " ", re.sub("[\ufeff\u200b]", "", text)).strip().strip("\0")
    # Any other text keeps its wide letters, since a rule may compare it.
    narrow = narrowed(text)
    return narrow if is_numeric(narrow) or truth_of(narrow) is not None else text


def narrowed(text: str) -> str:
    """East Asian keyboards type `２０（ｍｇ）` for `20(mg)`."""
    return text.translate(_NARROW)


def text_of(cell: Cell) -> str:
    if isinstance(cell, float):
        return show(cell, 15)
    return str(cell).lower() if isinstance(cell, bool) else cell or ""


def quoted(cell: Cell) -> str:
    text = text_of(cell)
    return f"`{text[:40]}{'...' if len(text) > 40 else ''}`"


def truth_of(cell: Cell) -> bool | None:
    """None for anything but a truth value."""
    return cell if isinstance(cell, bool) else _TRUTHS.get(cell.lower()) if isinstance(cell, str) else None


def is_numeric(cell: Cell) -> bool:
    """Whether the cell is a number under some decimal mark."""
    if isinstance(cell, str):
        text = cell.removesuffix("%").rstrip()
        return bool(_PLAIN.fullmatch(text.replace(",", ".")) or _GROUPED.fullmatch(text))
    return isinstance(cell, float)


def plain_count(cell: Cell) -> int | None:
    """A whole number that is written with no sign or separator; None for any other cell."""
    if isinstance(cell, str):
        digits = cell.removesuffix(".0")
        return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 16 else None
    return int(cell) if isinstance(cell, float) and cell.is_integer() and cell >= 0 else None


def mark_among(texts: Iterable[str], otherwise: Mark) -> Mark:
    """The mark that these cells use in a way that can only be decimal: `0,25` shows one, `1,250` none."""
    fractions = (
        re.fullmatch(_FRACTION, text) for text in texts if not re.fullmatch(_EITHER_WAY, text.rstrip(" %"))
    )
    marks = {fraction[1] for fraction in fractions if fraction}
    return "unknown" if len(marks) > 1 else "." if "." in marks else "," if marks else otherwise


def two_readings(text: str) -> tuple[str, str] | None:
    """`1.250` or `1,250` as a whole number and as a fraction; None for a text that has one reading."""
    if not (parts := re.fullmatch(_EITHER_WAY, text)):
        return None
    return text.replace(parts[1], ""), show(float(text.replace(",", ".")))


def number_of(cell: str | float | bool, decimal_mark: Mark) -> Number:
    """`decimal_mark` settles `1,250` and `1.250`, and no more."""
    if isinstance(cell, bool):
        raise CellError("is not a number", "write a number")
    text = (
        repr(cell) if isinstance(cell, float) else _ungrouped(cell.removesuffix("%").rstrip(), decimal_mark)
    )
    if not (plain := _PLAIN.fullmatch(text)) or math.isinf(value := float(text)):
        if plain or text.lower().lstrip("+-") in ("inf", "infinity"):
            raise CellError("is infinite", "write a finite number, or NA if it is unknown")
        if DATE.match(text):
            raise CellError("is a date or time", "a spreadsheet may have changed it: enter it as a number")
        raise CellError("is not a number", "write the number alone, or NA if it is unknown")
    decimals = len(plain[1] or "") - int(plain[2] or 0)
    if isinstance(cell, str) and cell.endswith("%"):
        return Number(hundredth(value), decimals + 2, True)
    return Number(value, decimals)


def hundredth(value: float) -> float:
    """Divide the decimal, not the float, so that 33.3% is the same number as 0.333."""
    digits, _, exponent = repr(value).partition("e")
    return float(f"{digits}e{int(exponent or 0) - 2}")


def _ungrouped(text: str, decimal_mark: Mark) -> str:
    if not (grouped := _GROUPED.fullmatch(text)):
        return text.replace(",", ".")
    whole, fraction = text.replace(grouped[1], ""), text.replace(",", ".")
    if re.fullmatch(_EITHER_WAY, text):
        if grouped[1] == ("." if decimal_mark == "point assumed" else decimal_mark):
            return fraction
        # R's write.csv2 leaves the point in a dose that is a factor, but would not write `1.250`.
        if decimal_mark not in (".", ",") or (grouped[1] == "." and not text.endswith("0")):
            raise CellError(f"could be {whole} or {show(float(fraction))}", NO_SEPARATOR)
    return whole.replace(",", ".")


def widened(values: Values) -> Numbers:
    """As float64. A narrower float means its shortest decimal: float32 0.33 is 0.33, not 0.330000013."""
    wide = np.asarray(values, dtype=np.float64)
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8:
        return wide
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log10(np.abs(wide)))
        result = wide
        for digits in range(9, np.finfo(values.dtype).precision - 1, -1):
            places = digits - 1 - exponent
            scale = 10 ** np.abs(places)
            short = np.where(places >= 0, np.rint(wide * scale) / scale, np.rint(wide / scale) * scale)
            result = np.where(short.astype(values.dtype) == values, short, result)
    return result
