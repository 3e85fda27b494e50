import argparse

from doserule.cli import options as shared
from doserule.cli.console import DECIDED
from doserule.render.plain_text import paragraph
from doserule.rule import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)


def main(options: argparse.Namespace) -> int:
    rule = load(options.rule)
    print("\n\n".join(map(paragraph, rule.explain().split("\n\n"))))
    print(f"\nRule digest: {rule.digest}")
    return DECIDED
