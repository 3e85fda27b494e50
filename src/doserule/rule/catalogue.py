"""The rules that ship with doserule."""

from itertools import takewhile
from pathlib import Path

from doserule.core.files import shipped


def catalogue() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("rules").glob("*.rule"))}


def description(path: Path) -> str:
    """The first sentence of a catalogue rule's opening comment."""
    comment = takewhile(lambda line: line.startswith("# "), path.read_text(encoding="utf-8").splitlines())
    return " ".join(line[2:] for line in comment).partition(". ")[0].rstrip(".")
