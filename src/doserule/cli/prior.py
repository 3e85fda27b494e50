import argparse

from doserule.authoring.prior_summary import prior
from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, json_of
from doserule.render.prior_view import screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    parser.add_argument(
        "--guesses",
        action=shared.Once,
        metavar="FILE",
        help="fit the prior to quantiles of the DLT rate at two or more doses",
    )
    shared.add_data(parser, "the patients that the rule borrows")
    shared.add_json(parser)
    outputs.add_reports(parser)
    outputs.add_save(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, [options.rule, options.guesses, options.data])
    found = prior(options.rule, guesses=options.guesses, data=options.data, **shared.reading_of(options))
    files.write(found)
    print(json_of(found) if options.json else screen(found), flush=True)
    return DECIDED
