import argparse

from doserule.cli import options as shared
from doserule.cli.console import DECIDED, ascii_json
from doserule.cli.exit_status import report_findings
from doserule.render.paths_view import screen
from doserule.rule import load
from doserule.simulation import paths
from doserule.simulation.decision_paths import DEFAULT_COHORTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    parser.add_argument(
        "--data", action=shared.Once, metavar="FILE", help="the trial so far (default: no patients yet)"
    )
    shared.add_columns(parser)
    parser.add_argument(
        "--cohorts",
        action=shared.Once,
        type=int,
        metavar="N",
        help=f"how many cohorts to look ahead (default: {DEFAULT_COHORTS})",
    )
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    rule = load(options.rule)
    cohorts = DEFAULT_COHORTS if options.cohorts is None else options.cohorts
    found = paths(rule, options.data, cohorts=cohorts, columns=shared.columns_of(options))
    print(ascii_json(found.model_dump_json(indent=2)) if options.json else screen(found), flush=True)
    report_findings(found.findings, rule.program.source.name)
    return DECIDED
