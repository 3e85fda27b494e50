"""A table held as text inside another file, such as an example in a test file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from doserule.core.errors import DoseRuleError, Place


class InlineText:
    """Read exactly as a text file with this content would be. `place` is where the text starts."""

    def __init__(self, text: str, place: Place) -> None:
        self.content, self.place = text.encode("utf-8", "replace"), place


def inline_name(role: str) -> str:
    """What stands for the file's name while the text is read."""
    return f"<inline {role}>"


def outer_place(place: Place | None, sources: Mapping[str, object]) -> Place | None:
    """A place in an inline text, as a place in the file that holds it. `sources` go by their role."""
    for role, source in sources.items():
        if place and isinstance(source, InlineText) and place.file == inline_name(role):
            line = (source.place.line or 1) + (place.line or 1) - 1
            return place._replace(file=source.place.file, line=line)
    return place


@contextmanager
def refusing_at_outer_places(sources: Mapping[str, object]) -> Iterator[None]:
    try:
        yield
    except DoseRuleError as error:
        moved = (problem._replace(place=outer_place(problem.place, sources)) for problem in error.problems)
        raise DoseRuleError(*moved) from None
