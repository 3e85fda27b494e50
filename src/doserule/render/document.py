"""A document: what a view makes of a result, and what the HTML, Word and terminal writers take.

Every `str` is plain text. The writers escape it and spell out its invisible characters.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from doserule.render.shapes import Shape

_LONG_HEADLINE = 68


class Code(str):
    """Words of a rule, or a digest. A terminal's sentences have it between backticks."""


class Strong(str):
    pass


Text = str | Sequence[str]
"""One run of text, or several, such as `["Fails ", Code("n >= 6"), "."]`."""
Fact = tuple[Text, Text]
"""A term, and what is said of it."""
Tone = Literal["", "good", "caution", "bad", "quiet"]
Mark = Literal["", "yes", "no", "unknown", "best", "kept"]


class Paragraph(NamedTuple):
    text: Text
    quiet: bool = False
    """In small grey type."""


class Bullets(NamedTuple):
    items: Sequence["Text | Bullets"]
    """An inner list belongs to the item before it."""


class Facts(NamedTuple):
    pairs: Sequence[Fact]


class Callout(NamedTuple):
    """A verdict in a box."""

    headline: Text
    blocks: Sequence[Paragraph | Bullets] = ()
    tone: Tone = ""
    label: str = ""
    """What the verdict is of."""
    small: bool = False
    """The headline is in the type of the text, with its label before it."""

    @property
    def opening(self) -> list[tuple[Text, Literal["label", "headline", "long", "small"]]]:
        """The label and the headline, each with the kind of type that a page gives it."""
        if self.small:
            return [
                ([Strong(f"{self.label}: "), *runs(self.headline)] if self.label else self.headline, "small")
            ]
        is_long = len(plain(self.headline)) > _LONG_HEADLINE
        if self.label:
            return [(self.label, "label"), (self.headline, "long" if is_long else "headline")]
        return [(self.headline, "long" if is_long else "headline")]


class Listing(NamedTuple):
    """A file's text, with its lines numbered."""

    text: str


class Cell(NamedTuple):
    text: str = ""
    mark: Mark = ""
    tone: Tone = ""
    """A tint, which a terminal cannot show: the text must stand alone."""


class Sheet(NamedTuple):
    """A table whose first column names its rows. One that is too wide goes on below, with that column."""

    headings: Sequence[Text]
    """A newline breaks a heading."""
    rows: Sequence[Sequence[str | Cell]]
    """Spaces before a row's name indent it."""
    caption: Text = ""
    chosen: Collection[int] = ()
    """The rows to highlight."""
    text_columns: Collection[int] = ()
    """Those, besides the first, that are aligned left. The rest hold figures."""


class Chart(NamedTuple):
    """A picture, which a terminal leaves out. Sizes are in points, and a page is `shapes.PAGE_WIDTH` wide."""

    width: float
    height: float
    shapes: Sequence["Shape"]
    description: str
    """For those who cannot see it."""
    caption: Text = ""


class Signatures(NamedTuple):
    """Lines for each role's name, signature and date. A terminal leaves them out."""

    roles: Sequence[str]


class Section(NamedTuple):
    title: Text
    blocks: Sequence["Block"]
    new_page: bool = False
    keep: bool = False
    """Print it on one page, if it fits one."""


Block = Section | Paragraph | Bullets | Facts | Callout | Listing | Sheet | Chart | Signatures


class Document(NamedTuple):
    title: str
    blocks: Sequence[Block]
    subtitle: Text = ""
    footer: str = ""
    """On every printed page, so that a loose one can be traced: the start of a digest, say."""


def runs(text: Text) -> Sequence[str]:
    return [text] if isinstance(text, str) else text


def plain(text: Text) -> str:
    return "".join(runs(text))


def prose(sentence: str, verbatim: Sequence[str] = ()) -> list[str]:
    """A sentence with its backticks turned into `Code`. Those within one of `verbatim` are the user's."""
    masked = sentence
    for own in verbatim:
        masked = masked.replace(own, own.replace("`", "'"))
    ticks = [index for index, character in enumerate(masked) if character == "`"]
    if len(ticks) % 2:
        return [sentence]
    edges = zip([-1, *ticks], [*ticks, len(sentence)], strict=True)
    parts = [sentence[start + 1 : end] for start, end in edges]
    return [Code(part) if index % 2 else part for index, part in enumerate(parts) if part]


def heading_lines(heading: Text) -> list[list[str]]:
    """The runs on each line of a table's heading."""
    lines: list[list[str]] = [[]]
    for run in runs(heading):
        first, *others = map(type(run), run.split("\n"))
        lines[-1].append(first)
        lines += [[other] for other in others]
    return lines


def cell_of(value: str | Cell) -> Cell:
    return value if isinstance(value, Cell) else Cell(value)
