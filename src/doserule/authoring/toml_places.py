"""Where a key stands in a test file. tomllib keeps no positions, so it is looked for under its header."""

import re
from typing import NamedTuple

from doserule.core.errors import Place

_HEADER = re.compile(r"\s*\[\[\s*(\w+)\s*\]\]")


class Block(NamedTuple):
    """The lines from one header such as `[[example]]` to the next, or those of the whole file."""

    file: str
    lines: list[str]
    first: int = 1
    """The number of the first line."""

    def at(self, line: int, column: int = 1, width: int = 1) -> Place:
        return Place(self.file, line, column, self.lines[line - self.first], width)

    def of(self, *keys: str) -> Place:
        """The last of the nested keys that can be found, or else the header."""
        if not self.lines:
            return Place(self.file)
        for key in reversed(keys):
            pattern = re.compile(rf"""(?:^|[.{{,\[])\s*["']?({re.escape(key)})["']?\s*[=.\]]""")
            for number, line in enumerate(self.lines, self.first):
                if not line.lstrip().startswith("#") and (found := pattern.search(line)):
                    return self.at(number, found.start(1) + 1, len(key))
        return self.at(self.first, width=len(self.lines[0]))


class Blocks:
    def __init__(self, file: str, text: str) -> None:
        lines = text.replace("\r\n", "\n").split("\n")
        self.whole = Block(file, lines)
        headers = [(at, found[1]) for at, line in enumerate(lines) if (found := _HEADER.match(line))]
        self._of_kind: dict[str, list[Block]] = {}
        for (start, kind), (end, _) in zip(headers, [*headers[1:], (len(lines), "")], strict=False):
            self._of_kind.setdefault(kind, []).append(Block(file, lines[start:end], start + 1))

    def of(self, kind: str, index: int) -> Block:
        """One that was written without a header has no lines."""
        blocks = self._of_kind.get(kind, [])
        return blocks[index] if index < len(blocks) else Block(self.whole.file, [])
