import argparse

from doserule.cli.console import DECIDED
from doserule.core.errors import did_you_mean, refusal
from doserule.render.plain_text import paragraph
from doserule.rule.catalogue import catalogue, description


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="print this rule, to read or to copy")


def main(options: argparse.Namespace) -> int:
    rules = catalogue()
    if options.name is None:
        width = max(map(len, rules)) + 2
        for name, path in rules.items():
            print(paragraph(description(path), name.ljust(width), " " * width))
    elif options.name in rules:
        print(rules[options.name].read_text(encoding="utf-8"), end="")
    else:
        advice = did_you_mean(options.name, rules) or "`doserule rules` lists them"
        raise refusal(f"there is no rule `{options.name}` in the catalogue", advice=advice)
    return DECIDED
