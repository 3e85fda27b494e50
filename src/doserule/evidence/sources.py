"""Choose the reader for a source. Each reader is imported when a file needs it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from typing import Any

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.files import decode, read_bytes, reason
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.delimited import read_delimited
from doserule.evidence.frames import described, named_columns, table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.inline_text import InlineText, inline_name
from doserule.evidence.supplied import Input, Role

_READERS = {
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), "workbook"),
    **dict.fromkeys(("sas7bdat", "xpt"), "sas"),
    **dict.fromkeys(("nc", "nc4", "netcdf"), "netcdf"),
    "parquet": "parquet",
    "rds": "rds",
    "npy": "npy",
}
_NEVER_READ = ("pkl", "pickle", "rdata", "rda", "npz", "gz", "zip")
_EXTRAS = {"rds": "rdata", "netcdf": "h5netcdf h5py", "sas": "pyreadstat", "parquet": "pyarrow"}


class SheetOf:
    """The path of a workbook, with the sheet to read; or with the one that the trial data has `taken`."""

    def __init__(self, file: str, sheet: str | None = None, taken: str = "") -> None:
        self.file, self.sheet, self.taken = file, sheet, taken

    def __fspath__(self) -> str:
        return self.file


def with_sheet(sources: Mapping[str, Any], sheet: str | None) -> Mapping[str, Any]:
    """`--sheet` belongs to the trial data if that is a workbook, and otherwise to the summary."""
    if sheet is None:
        return sources
    if not isinstance(sheet, str):
        raise refusal("`sheet` must be the name of a sheet", None, 'such as "Patients"')
    data, summary = (_workbook_path(sources[role]) for role in ("data", "summary"))
    if data and summary and os.path.abspath(data) == os.path.abspath(summary):
        return {**sources, "data": SheetOf(data, sheet), "summary": SheetOf(summary, taken=sheet)}
    if data:
        return {**sources, "data": SheetOf(data, sheet)}
    if summary:
        return {**sources, "summary": SheetOf(summary, sheet)}
    raise refusal(
        "--sheet is given, but neither the data nor the summary is a workbook", None, "leave it out"
    )


def _workbook_path(source: Any) -> str | None:
    file = os.fsdecode(source) if is_path(source) else ""
    return file if _READERS.get(_suffix(file)) == "workbook" else None


def open_table(source: Any, role: Role, expected: Expected) -> CellTable:
    """A summary, trial data or scenarios."""
    if isinstance(source, InlineText):
        maxima.refuse_past(len(source.content), maxima.TABLE_BYTES, "bytes", inline_name(role))
        table = _text_table(source.content, inline_name(role), role, expected)
    elif not is_path(source):
        origin = described(source, role)
        table = table_of(named_columns(source, role), origin, origin.name)
    elif is_binary(file := os.fsdecode(source)):
        sheets = {"sheet": source.sheet, "taken": source.taken} if isinstance(source, SheetOf) else {}
        table, *others = read_binary(file, role, expected, maxima.TABLE_BYTES, **sheets)
        if others:
            raise refusal("this file holds chains of draws", Place(file), "give it with --draws")
    else:
        table = _text_table(read_bytes(file, maxima.TABLE_BYTES), file, role, expected)
    if table.rows > maxima.TABLE_ROWS:
        raise table.refusal(f"there are more rows than the limit of {maxima.TABLE_ROWS:,}")
    return table


def _text_table(content: bytes, file: str, role: Role, expected: Expected) -> CellTable:
    origin = Input(role, base_name(file), sha256(content).hexdigest(), "csv")
    return read_delimited(decode(content, file), origin, file, expected)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def base_name(file: str) -> str:
    """The name as text that JSON can hold, whatever bytes the system allows in it."""
    return os.path.basename(file).encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def is_binary(file: str) -> bool:
    if (suffix := _suffix(file)) in _NEVER_READ:
        advice = "give the table itself: as CSV, or from saveRDS() or numpy.save()"
        raise refusal(f"doserule does not read .{suffix} files", Place(file), advice)
    return suffix in _READERS


def read_binary(file: str, role: Role, expected: Expected, limit: int, **options: Any) -> list[CellTable]:
    """The file's table; or one for each chain, where the format keeps chains apart."""
    suffix = _suffix(file)
    reader = _READERS[suffix]
    content = read_bytes(file, maxima.TABLE_BYTES if reader == "workbook" else limit)
    origin = Input(role, base_name(file), sha256(content).hexdigest(), suffix)
    with _reading(file, suffix):
        module = import_module(f"doserule.evidence.formats.{reader}")
        tables: list[CellTable] = module.read(content, origin, file, expected, **options)
    return tables


def _suffix(file: str) -> str:
    return os.path.splitext(file)[1][1:].lower()


@contextmanager
def _reading(file: str, suffix: str) -> Iterator[None]:
    """Other people's readers fail in their own ways, and each becomes a refusal."""
    try:
        yield
    except (DoseRuleError, KeyboardInterrupt, SystemExit):
        raise
    except ImportError as error:
        extra = _READERS[suffix]
        advice = f"pip install {_EXTRAS.get(extra, 'python-calamine xlrd')}"
        if extra in _EXTRAS:
            advice += f'\nor, in the checkout of doserule: pip install ".[{extra}]"'
        message = f"reading .{suffix} files needs a library that is not installed ({error.name})"
        raise refusal(message, Place(file), advice) from None
    except BaseException as error:  # A panic in a Rust library is no Exception.
        cause = reason(error)[:200] if isinstance(error, Exception) else "it is damaged"
        message = f"cannot read this as a .{suffix} file: {cause or type(error).__name__}"
        raise refusal(message, Place(file), "export it again, or save it as CSV") from None
