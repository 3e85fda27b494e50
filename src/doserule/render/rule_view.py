"""A rule in English and as written: a part of each report, and the document of `explain`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from doserule.render.document import Block, Bullets, Code, Document, Listing, Paragraph, Section, Text, prose

if TYPE_CHECKING:
    from doserule.rule import Rule

_BULLET = "- "


def rule_document(rule: "Rule") -> Document:
    record = rule.record
    return Document(
        f"Dose selection rule: {record.protocol or record.name}",
        [
            Section("The rule in English", english_blocks(record.reading)),
            Section("The rule as written", [Listing(record.text)]),
            Paragraph(["Rule digest: ", Code(record.meaning)], quiet=True),
        ],
        footer=f"Rule digest {record.meaning[:16]}",
    )


def english_blocks(reading: Sequence[str], as_text: Callable[[str], Text] = prose) -> list[Block]:
    """In a paragraph of the English, a line that starts with `- ` is an item, indented two spaces a level."""
    blocks: list[Block] = []
    for paragraph in reading:
        open_lists: list[list[Text | Bullets]] = []
        for line in paragraph.split("\n"):
            text = line.lstrip(" ")
            if not text.startswith(_BULLET):
                open_lists.clear()
                blocks.append(Paragraph(as_text(line)))
                continue
            depth = (len(line) - len(text)) // 2
            del open_lists[depth + 1 :]
            if len(open_lists) <= depth:
                items: list[Text | Bullets] = []
                (open_lists[-1] if open_lists else blocks).append(Bullets(items))
                open_lists.append(items)
            open_lists[-1].append(as_text(text.removeprefix(_BULLET)))
    return blocks
