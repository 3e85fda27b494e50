import argparse

from doserule.authoring import run_tests
from doserule.cli import options as shared
from doserule.cli.console import DECIDED, FAULT_FOUND, json_of
from doserule.render.tests_view import results_screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a .rule file, its .test.toml, a folder or a catalogue rule; with none, check the installation",
    )
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    results = run_tests(options.paths)
    if options.json:
        print(json_of(results))
    else:
        print(results_screen(results, of_catalogue=not options.paths))
    return DECIDED if results.passed else FAULT_FOUND
