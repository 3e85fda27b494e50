"""The one writer of files: it loses nothing that exists, and writes all of a command's files or none."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from doserule.core.errors import Place, refusal
from doserule.core.files import PathLike, reason

Kind = Literal["html", "docx", "other"]
"""A report may replace an earlier report of its kind. Records and tables replace nothing unless forced."""

_PAGE_MARK = b'<meta name="generator" content="doserule">'
_UNMARKED_PAGE = b'</style>\n</head>\n<body>\n<main class="doserule">\n'
"""How the reports of release 0.1 begin their body."""
_HEAD_BYTES = 100_000
_WORD_TEXT_BYTES = 100_000_000


class Output(NamedTuple):
    path: PathLike
    content: str | bytes
    kind: Kind = "other"


def check_writable(path: PathLike, kind: Kind = "other", *, force: bool = False) -> bool:
    """Refuse a path that may not be written. Otherwise, say whether a file there would be replaced."""
    with _writing(path):
        target, place = _real(path), Place(os.fspath(path))
        if target.is_dir() or not target.parent.is_dir() or not os.path.basename(path):
            raise refusal("cannot write here", place, "name a file in a folder that exists")
        if not os.access(target.parent, os.W_OK):
            raise refusal("cannot write in this folder", place, "choose another folder")
        if not os.path.lexists(target):
            return False
        if not target.is_file():
            raise refusal("cannot write here: this is not a regular file", place, "name a file")
        if not (os.access(target, os.W_OK) and target.stat().st_mode & stat.S_IWUSR):
            raise refusal("this file is read-only", place, "choose another name, or make the file writable")
        if not (force or _is_earlier_report(target, kind)):
            raise _exists(path, kind)
        return True


def write_all(outputs: Sequence[Output], *, force: bool = False) -> None:
    """Write every file whole, or leave every one as it was."""
    with ExitStack() as scratch, ExitStack() as undo:
        drafts = []
        for path, content, kind in outputs:
            replaces = check_writable(path, kind, force=force)
            with _writing(path):
                draft = _scratch_beside(_real(path), scratch)
                _write(draft, content.encode() if isinstance(content, str) else content)
            drafts.append((draft, replaces))
        # New names are claimed before anything is replaced, so the loser of a race has touched nothing.
        for output, (_, replaces) in zip(outputs, drafts, strict=True):
            if not replaces:
                _claim(output, undo)
        for output, (draft, replaces) in zip(outputs, drafts, strict=True):
            with _writing(output.path):
                if replaces:
                    _replace(_real(output.path), draft, scratch, undo)
                else:
                    draft.replace(_real(output.path))
        undo.pop_all()


def _claim(output: Output, undo: ExitStack) -> None:
    target = _real(output.path)
    with _writing(output.path):
        try:
            target.touch(exist_ok=False)
        except FileExistsError:
            raise _exists(output.path, "other") from None
    undo.callback(target.unlink, missing_ok=True)


def _replace(target: Path, draft: Path, scratch: ExitStack, undo: ExitStack) -> None:
    import shutil

    earlier = _scratch_beside(target, scratch)
    earlier.touch(mode=0o600, exist_ok=False)
    shutil.copy2(target, earlier)
    shutil.copymode(target, draft)
    draft.replace(target)
    undo.callback(earlier.replace, target)


def _scratch_beside(target: Path, scratch: ExitStack) -> Path:
    path = target.parent / f".{target.name[:50]}.{os.urandom(6).hex()}.tmp"
    scratch.callback(path.unlink, missing_ok=True)
    return path


def _write(path: Path, content: bytes) -> None:
    with open(path, "xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise refusal(f"cannot write this file: {reason(error)}", Place(os.fspath(path))) from None


def _exists(path: PathLike, kind: Kind) -> Exception:
    message = "this file exists"
    if kind != "other":
        message += ", and is not a report as doserule wrote it"
    return refusal(message, Place(os.fspath(path)), "choose another name, or add --force to replace it")


def _is_earlier_report(target: Path, kind: Kind) -> bool:
    if kind == "html":
        with open(target, "rb") as file:
            head = file.read(_HEAD_BYTES)
        # Only the page's own head counts: a notebook or a set of minutes may quote a report.
        own_head = head.partition(b"</head>")[0]
        unmarked = _UNMARKED_PAGE in head and b"Content-Security-Policy" in own_head
        return head.startswith(b"<!DOCTYPE html>") and (_PAGE_MARK in own_head or unmarked)
    return kind == "docx" and _is_unedited_word_file(target)


def _is_unedited_word_file(target: Path) -> bool:
    """People write minutes into our Word files, whose properties hold the hash of the text that we wrote."""
    import hashlib
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(target) as archive:
            with archive.open("docProps/core.xml") as part:
                properties = part.read(_HEAD_BYTES)
            with archive.open("word/document.xml") as part:
                digest = hashlib.sha256(part.read(_WORD_TEXT_BYTES)).hexdigest()
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError):
        return False
    # A word processor also moves the time of change, which shows an edit outside the text, as to a footer.
    times = re.findall(rb"<dcterms:(?:created|modified)[^>]*>([^<]*)", properties)
    return f">{digest}</dc:identifier>".encode() in properties and len(set(times)) <= 1
