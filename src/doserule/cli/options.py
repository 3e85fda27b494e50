"""Arguments that several commands share."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from doserule.core.errors import refusal


class Once(argparse.Action):
    """An option that may not be repeated: the last one winning would drop a file in silence."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest) != self.default:
            parser.error(f"{option_string} is given twice")
        setattr(namespace, self.dest, values)


def add_rule(parser: argparse.ArgumentParser, name: str = "rule", **more: Any) -> None:
    parser.add_argument(name, metavar="RULE", help="a .rule file, or the name of a catalogue rule", **more)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_evidence(parser: argparse.ArgumentParser, first: str) -> None:
    # The usual usage puts `first` last, where --draws would take it for one more file.
    parser.usage = f"%(prog)s {first} [--summary FILE] [--draws FILE ...] [--data FILE] [options]"
    group = parser.add_argument_group("evidence")
    group.add_argument("--summary", action=Once, metavar="FILE", help="a table with a row per dose")
    group.add_argument(
        "--draws",
        action="extend",
        nargs="+",
        metavar="FILE",
        help="posterior draws; several files are chains",
    )
    add_data(group, "patients and DLTs, by cohort or by patient")


def add_data(parser: "argparse._ActionsContainer", purpose: str) -> None:
    """`--data`, and how to read it."""
    parser.add_argument("--data", action=Once, metavar="FILE", help=purpose)
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="NAME=HEADER",
        help="read NAME from another header (repeatable)",
    )
    parser.add_argument(
        "--ignore",
        action="extend",
        nargs="+",
        default=[],
        metavar="HEADER",
        help="these columns of the data do not matter",
    )
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="HEADER=VALUE",
        help="read only these rows of the data (repeatable)",
    )
    parser.add_argument("--sheet", action=Once, metavar="NAME", help="the sheet that holds the table")
    parser.add_argument(
        "--add-dose",
        action="append",
        default=[],
        metavar="AMOUNT",
        help="add a dose, if the rule's `doses` end in `or between` (repeatable)",
    )


def reading_of(options: argparse.Namespace) -> dict[str, Any]:
    """The keywords that say how to read the evidence, as far as they were given."""
    where: dict[str, list[str]] = {}
    for pair in options.where:
        header, equals, value = pair.partition("=")
        if not (equals and header.strip()):
            raise refusal(f"`--where {pair}` is not HEADER=VALUE", advice="as in `--where arm=A`")
        where.setdefault(header.strip(), []).append(value)
    keywords = {
        "columns": columns_of(options),
        "ignore": options.ignore,
        "where": where,
        "sheet": options.sheet,
        "add_doses": options.add_dose,
    }
    return {name: value for name, value in keywords.items() if value}


def columns_of(options: argparse.Namespace) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in options.column:
        name, equals, header = pair.partition("=")
        if not (equals and name.strip()):
            raise refusal(f"`--column {pair}` is not NAME=HEADER", advice="as in `--column overdose=POVER`")
        if columns.setdefault(name.strip().lower(), header) != header:
            raise refusal(f"--column gives `{name}` two headers")
    return columns


def evidence_of(options: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Rule.run`; empty if no evidence was given."""
    given = {
        role: value for role in ("summary", "draws", "data") if (value := getattr(options, role)) is not None
    }
    return {**given, **reading_of(options), "progress": sys.stderr.isatty()} if given else {}


def evidence_files(options: argparse.Namespace) -> list[str]:
    return [path for path in (options.summary, options.data, *(options.draws or ())) if path]
