"""The option `--witness` of `check` and `compare`."""

import argparse
from collections.abc import Callable

from doserule.authoring.witness import Witness
from doserule.cli.console import complain
from doserule.cli.outputs import add_output
from doserule.core.errors import printable


def add_witness(parser: argparse.ArgumentParser, purpose: str) -> None:
    add_output(parser, "witness", "OUT.csv", purpose)


def witness_content(witness: Witness | None) -> dict[str, Callable[[], str]]:
    """The keyword for `Outputs.write`, if there is anything to write."""
    return {"witness": witness.csv} if witness else {}


def tell_of_witness(options: argparse.Namespace, witness: Witness | None) -> None:
    if options.witness and witness:
        complain(printable(f"Saved: `doserule run RULE --{witness.role} {options.witness}` reads it."))
    elif options.witness:
        complain(printable(f"There is no witness, so {options.witness} was not written."))
