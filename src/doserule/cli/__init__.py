"""The `doserule` command: arguments and exit codes. Each command is a module, imported when it is used."""

import argparse
import contextlib
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from doserule.cli.console import REFUSED, complain, print_problems, set_up_streams
from doserule.core.errors import DoseRuleError, Problem, printable
from doserule.core.version import __version__

COMMANDS = {
    "run": "apply a rule to a trial's evidence",
    "adopt": "record what the committee decided",
    "verify": "check a trace, or a trial's records, by replay",
    "explain": "write a rule as English for a protocol",
    "check": "find faults in rules, without evidence",
    "test": "run the examples beside a rule",
    "compare": "find where two rules disagree",
    "fmt": "give rule files the standard layout",
    "rules": "list the catalogue, or print one of its rules",
    "prior": "show a rule's prior, or fit one to guesses",
    "simulate": "show how rules behave over whole trials",
    "paths": "tabulate the decisions after the next cohorts",
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def entry_point() -> int:
    """`main` in a process of its own, which can skip work that only a long-lived one needs."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    set_up_streams()
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except DoseRuleError as error:
        problems = error.problems
    except KeyboardInterrupt:
        complain("interrupted")
        return _INTERRUPTED
    except MemoryError:
        problems = (Problem("there is not enough memory for this job"),)
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        problems = (Problem(f"cannot go on: {error.strerror or error}"),)
    except Exception as error:
        if os.environ.get("DOSERULE_DEBUG"):
            raise
        advice = "report this; DOSERULE_DEBUG=1 shows where"
        problems = (Problem(f"doserule failed, and decided nothing: {error!r}", advice=advice),)
    complain(str(DoseRuleError(*problems)))
    if "--json" in arguments:
        print_problems(problems)
    return REFUSED


def _dispatch(arguments: list[str]) -> int:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            if "--json" in arguments:
                print_problems([Problem(message)])
            super().error(message)

    parser = Parser(
        prog="doserule", description="Apply a phase I trial's dose-selection rule, with an audit trace."
    )
    parser.add_argument("--version", action="version", version=f"doserule {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = [name for name in COMMANDS if arguments[:1] == [name]]
    for name in chosen or COMMANDS:
        purpose = COMMANDS[name]
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", allow_abbrev=False
        )
        if chosen:
            module = import_module(f"doserule.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main, command=command)
    try:
        options, extra = parser.parse_known_args(arguments or ["--help"])
        if extra:
            # The command's own usage shows its options, which the general one does not.
            options.command.error(printable(f"unrecognized arguments: {' '.join(extra)}"))
    except SystemExit as stop:
        return int(stop.code or 0) if arguments else REFUSED
    status: int = options.main(options)
    return status


def _discard_output() -> None:
    """What is left in the buffer would otherwise fail once more, as Python exits."""
    with contextlib.suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
