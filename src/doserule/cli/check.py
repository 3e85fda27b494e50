import argparse

from doserule.authoring import check
from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, FAULT_FOUND, json_of
from doserule.cli.witness_file import add_witness, tell_of_witness, witness_content
from doserule.render.check_view import checks_screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser, "rules", nargs="+")
    group = parser.add_argument_group("a trial that has begun, or that borrows")
    shared.add_data(group, "start the walk from these patients")
    add_witness(parser, "save the first trial that shows a finding")
    outputs.add_save(parser)
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, [*options.rules, options.data])
    checks = check(*options.rules, data=options.data, **shared.reading_of(options))
    witness = next((found.trial for found in checks.findings if found.trial), None)
    files.write(checks, **witness_content(witness))
    print(json_of(checks) if options.json else checks_screen(checks), flush=True)
    tell_of_witness(options, witness)
    return FAULT_FOUND if checks.findings else DECIDED
