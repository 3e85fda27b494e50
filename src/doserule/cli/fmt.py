import argparse
import os

from doserule.cli.console import DECIDED, FAULT_FOUND
from doserule.core.errors import each_or_refuse, printable
from doserule.core.writing import Output, write_all
from doserule.language.compiler import read_rule
from doserule.language.formatter import format_rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULE", nargs="+", help="a .rule file, which is rewritten in place")
    parser.add_argument(
        "--check", action="store_true", help="change nothing; exit with 1 if a file would change"
    )


def main(options: argparse.Namespace) -> int:
    # Every file is formatted before any is written, so that an error leaves them all as they were.
    paths = {os.path.realpath(path): path for path in options.rules}.values()
    changes = [change for change in each_or_refuse(_change, paths) if change]
    if not options.check:
        write_all([Output(path, text) for path, text in changes], force=True)
    for path, _ in changes:
        print(printable(f"{path}: {'would be' if options.check else 'was'} reformatted"))
    return FAULT_FOUND if changes and options.check else DECIDED


def _change(path: str) -> tuple[str, str] | None:
    text, _ = read_rule(path, path)
    formatted = format_rule(text, path)
    return None if formatted == text.replace("\r\n", "\n") else (path, formatted)
