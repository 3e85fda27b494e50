import argparse

from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED
from doserule.render.rule_view import english_blocks
from doserule.render.terminal_writer import terminal_text
from doserule.rule import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    outputs.add_reports(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, inputs=[options.rule])
    rule = load(options.rule)
    files.write(rule)
    print(terminal_text(english_blocks(rule.record.reading, as_text=str)))
    print(f"\nRule digest: {rule.digest}")
    return DECIDED
