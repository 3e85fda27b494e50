"""Bytes from files, with refusals in place of operating-system errors."""

import os
from pathlib import Path

from doserule.core.errors import Place, refusal

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The file's content; refused if it cannot be read or holds more than `limit` bytes."""
    place = Place(os.fspath(path))
    try:
        with open(path, "rb") as file:
            # A pipe reports no size, so the read itself is bounded too.
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(os.fstat(file.fileno()).st_size or limit + 1)
    except (OSError, ValueError) as error:
        raise refusal(f"cannot read this file: {reason(error)}", place, "check its name and folder") from None
    if too_large or len(content) > limit:
        raise refusal(f"this file is larger than the limit of {limit:,} bytes", place)
    return content


def decode(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Dose tables are mostly digits and signs, which the measure of chaos takes for noise, and it can
    # rank `â‰¤` above `≤`. So no reading is dropped for chaos, and cp1252, which fits any bytes, comes last.
    matches = from_bytes(
        content,
        steps=1,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    if not matches:
        raise refusal("this is not a text file", Place(name), "save it as plain text, in UTF-8")
    return str(min(matches, key=lambda match: match.encoding == "cp1252"))


def reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()


def shipped(folder: str) -> Path:
    """`grammar` or `rules`: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent.parent / folder
