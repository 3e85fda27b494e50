"""A text file of draws, read in blocks so that memory holds the numbers and never the text."""

import codecs
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from hashlib import sha256
from itertools import chain
from typing import Any

import numpy as np

from doserule.core.errors import Place, refusal
from doserule.core.files import decode, reason
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable, Coded, Codes
from doserule.evidence.cells import Mark, cell_of
from doserule.evidence.delimited import Dialect, find_layout, lines_of, rows_of
from doserule.evidence.draws.stan import StanRun
from doserule.evidence.header_search import Expected
from doserule.evidence.sources import base_name
from doserule.evidence.supplied import Input

BLOCK_BYTES = 1 << 20
_PROGRESS_BYTES = 20_000_000
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?(?:[,;\t]|$))|```")
"""But not a spreadsheet's `#N/A`, which is a missing draw."""


class TextFile:
    """Yields the file's text in blocks of whole lines, once. `sha256` is the file's when they are used up."""

    def __init__(self, file: str, progress: bool, content: bytes | None = None) -> None:
        self.file, self._progress, self._content, self.sha256 = file, progress, content, sha256()

    def __iter__(self) -> Iterator[str]:
        try:
            yield from self._blocks()
        except UnicodeDecodeError:
            message = "this file begins as UTF-16 text, but is damaged or cut off"
            raise refusal(message, Place(self.file), "save it again as plain text, in UTF-8") from None
        except (OSError, ValueError) as error:
            message = f"cannot read this file: {reason(error)}"
            raise refusal(message, Place(self.file), "check its name and folder") from None

    def _blocks(self) -> Iterator[str]:
        with ExitStack() as stack:
            stream: io.BufferedReader[Any]
            if self._content is None:
                stream = stack.enter_context(open(self.file, "rb"))
                size = os.fstat(stream.fileno()).st_size
            else:
                stream, size = io.BufferedReader(io.BytesIO(self._content)), len(self._content)
            bar, rest = None, b""
            is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            left = limit = maxima.UTF16_BYTES if is_utf16 else maxima.DRAWS_BYTES
            utf16 = codecs.getincrementaldecoder("utf-16")()
            if self._progress and size > _PROGRESS_BYTES:
                from tqdm import tqdm

                bar = stack.enter_context(
                    tqdm(desc="reading draws", total=size, unit="B", unit_scale=True, leave=False)
                )
            while size <= limit and (content := stream.read(BLOCK_BYTES)):
                left -= len(content)
                if left < 0:
                    break
                self.sha256.update(content)
                is_last = not stream.peek(1)
                # UTF-16 cannot be cut at a byte that looks like a line break, but UTF-8 can.
                block = rest + (utf16.decode(content, is_last).encode() if is_utf16 else content)
                # A carriage return at the very end may have its line feed in the next block.
                end = len(block) if is_last else max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
                rest = block[end:]
                if len(rest) > maxima.LINE_BYTES:
                    message = f"a line is longer than the limit of {maxima.LINE_BYTES:,} bytes"
                    raise refusal(message, Place(self.file))
                if end:
                    yield decode(block[:end], self.file)
                if bar:
                    bar.update(len(content))
            if size > limit or left < 0:
                raise refusal(f"this file is larger than the limit of {limit:,} bytes", Place(self.file))


class StreamedTable(CellTable):
    """As a table, it holds the first rows alone. `blocks` gives all of them, once."""

    def __init__(self, text: TextFile, blocks: Iterator[str], expected: Expected) -> None:
        first, file = "", text.file
        for block in blocks:
            first += block
            if first.count("\n") > maxima.LINES_ABOVE_HEADER or len(first) > maxima.LINE_BYTES:
                break
        lines = lines_of(first)
        self._text, self._blocks = text, chain([first], blocks)
        self._layout = find_layout(lines, file, expected)
        self._stan = StanRun(lines[: self._layout.header.line - 1], self._layout.headers, file)
        origin = Input("draws", base_name(file), None, "cmdstan" if self._stan.settings else "csv")
        head = self._layout.table(origin, file, self._layout.sample[: maxima.SAMPLE_ROWS])
        super().__init__(
            origin,
            file,
            head.headers,
            head.columns,
            lines=head.lines,
            header_line=head.header_line,
            decimal_mark=head.decimal_mark,
        )

    def blocks(self, numeric: Sequence[int], coded: Sequence[int]) -> Iterator[CellTable]:
        start, rows, warmup = 1, 0, self._stan.warmup
        for text in self._blocks:
            lines = lines_of(text)
            numbers: Sequence[int] = range(start, start + len(lines))
            start += len(lines)
            skip = max(0, self._layout.header.line + 1 - numbers[0]) if lines else 0
            lines, numbers = lines[skip:], numbers[skip:]
            if "#" in text or "`" in text or "" in lines:
                kept: list[int] = []
                for index, line in enumerate(lines):
                    if _COMMENT.match(line):
                        self._stan.check_comment(line, numbers[index], rows + len(kept))
                    elif line:
                        kept.append(index)
                lines, numbers = [lines[i] for i in kept], [numbers[i] for i in kept]
            skip, rows = max(0, warmup - rows), rows + len(lines)
            if lines := lines[skip:]:
                yield self._block(lines, numbers[skip:], numeric, coded)
        self.findings += self._stan.check_length(rows)
        self.input = self.input._replace(sha256=self._text.sha256.hexdigest(), warmup_dropped=warmup)

    def _block(
        self, lines: list[str], numbers: Sequence[int], numeric: Sequence[int], coded: Sequence[int]
    ) -> CellTable:
        """numpy reads plain numbers. Any other block goes cell by cell, which also locates a fault."""
        layout, mark = self._layout, self.decimal_mark
        try:
            columns = _plain_columns(lines, layout, mark, numeric, coded)
        except ValueError:
            rows = list(rows_of(zip(numbers, lines, strict=True), layout.delimiter, self.file))
            return layout.table(self.input, self.file, rows, mark)
        return CellTable(
            self.input,
            self.file,
            self.headers,
            columns,
            lines=numbers,
            header_line=self.header_line,
            decimal_mark=mark,
        )


def _plain_columns(
    lines: list[str], layout: Dialect, mark: Mark, numeric: Sequence[int], coded: Sequence[int]
) -> list[Any]:
    count, commas = len(lines), mark == "," and layout.delimiter != ","
    if mark in (",", "unknown"):
        text = "\n".join(lines)
        if "." in text:
            raise ValueError("a point may separate thousands")
        lines = text.replace(",", ".").split("\n") if commas else lines
    codes = {index: Codes() for index in coded}
    # Unused columns get a field too, so that a row of the wrong length fails.
    kinds = (
        dict.fromkeys(range(len(layout.headers)), "U1")
        | dict.fromkeys(numeric, "f8")
        | dict.fromkeys(coded, "i4")
    )
    rows = np.loadtxt(
        lines,
        dtype=np.dtype([(str(index), kind) for index, kind in kinds.items()]),
        delimiter=layout.delimiter,
        converters={index: found.__getitem__ for index, found in codes.items()},
        comments=None,
        quotechar='"',
        ndmin=1,
    )
    if len(rows) != count or any('"' in text for found in codes.values() for text in found):
        raise ValueError("a row is not one plain line")
    columns: list[Any] = [rows[str(index)] for index in kinds]
    for index, found in codes.items():
        columns[index] = Coded(
            [cell_of(text.replace(".", ",") if commas else text) for text in found], columns[index]
        )
    return columns
