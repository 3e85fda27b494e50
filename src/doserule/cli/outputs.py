"""The options that name files to write, and the writing of them."""

import argparse
import json
import os
from collections.abc import Callable, Iterable
from typing import Any

from doserule.cli.options import Once
from doserule.core.errors import Place, refusal
from doserule.core.writing import Kind, Output, check_writable, write_all
from doserule.render.report import report, word_report

_KINDS: dict[str, Kind] = {"html": "html", "docx": "docx"}


def add_output(
    parser: argparse.ArgumentParser, name: str, metavar: str, purpose: str, *, required: bool = False
) -> None:
    """The option `--name`, for a file to write. The first brings `--force` with it."""
    parser.add_argument(f"--{name}", action=Once, metavar=metavar, help=purpose, required=required)
    earlier = parser.get_default("outputs") or ()
    if not earlier:
        parser.add_argument("--force", action="store_true", help="replace files that exist")
    parser.set_defaults(outputs=(*earlier, name))


def add_reports(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "html", "OUT.html", "write a report as one HTML file")
    add_output(parser, "docx", "OUT.docx", "write a report as a Word file")


def add_save(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "save", "OUT.json", "write the result and its tidy tables as JSON, for other programs")


class Outputs:
    """The files that a command was asked for. Make it before any work, so that a bad name fails at once."""

    def __init__(self, options: argparse.Namespace, inputs: Iterable[str | None]) -> None:
        given = {name: getattr(options, name) for name in options.outputs}
        self._paths: dict[str, str] = {name: path for name, path in given.items() if path is not None}
        self._force: bool = options.force
        taken = [path for path in inputs if path]
        for name, path in self._paths.items():
            if any(_same_file(path, other) for other in taken):
                raise refusal(
                    "this file is already an input or an output of this command",
                    Place(path),
                    "choose another name",
                )
            check_writable(path, _KINDS.get(name, "other"), force=self._force)
            taken.append(path)

    def write(self, result: Any, **more: Callable[[], str | bytes]) -> None:
        """Write all the files that were asked for, or none. `more` makes those that are not of the result."""
        makers: dict[str, Callable[[], str | bytes]] = {
            "html": lambda: report(result),
            "docx": lambda: word_report(result),
            "save": lambda: _saved(result),
            **more,
        }
        outputs = [
            Output(path, makers[name](), _KINDS.get(name, "other"))
            for name, path in self._paths.items()
            if name in makers
        ]
        write_all(outputs, force=self._force)


def _saved(result: Any) -> str:
    document = {"result": json.loads(result.model_dump_json()), "tables": result.tables()}
    return json.dumps(document, allow_nan=False) + "\n"


def _same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
