import argparse

from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, json_of
from doserule.cli.exit_status import report_findings
from doserule.core.errors import refusal
from doserule.records.path_results import Paths, StepTable
from doserule.render import paths_view, step_table_view
from doserule.rule import Rule, load
from doserule.simulation.decision_paths import DEFAULT_COHORTS, paths
from doserule.simulation.step_table import step_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    shared.add_data(parser, "the trial so far (default: no patients yet)")
    parser.add_argument(
        "--cohorts",
        action=shared.Once,
        type=int,
        metavar="N",
        help=f"how many cohorts to look ahead (default: {DEFAULT_COHORTS})",
    )
    parser.add_argument(
        "--size",
        action="append",
        type=int,
        default=[],
        metavar="N",
        help="a cohort size to take in place of the rule's (repeatable)",
    )
    parser.add_argument(
        "--table", action="store_true", help="give the table of escalate, stay, de-escalate and close"
    )
    shared.add_json(parser)
    outputs.add_reports(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, inputs=[options.rule, options.data])
    rule = load(options.rule)
    found = _found(rule, options)
    files.write(found)
    print(json_of(found) if options.json else _screen(found), flush=True)
    report_findings(found.findings, rule.program.source.name)
    return DECIDED


def _found(rule: Rule, options: argparse.Namespace) -> Paths | StepTable:
    reading = shared.reading_of(options)
    if not options.table:
        cohorts = DEFAULT_COHORTS if options.cohorts is None else options.cohorts
        return paths(rule, options.data, cohorts=cohorts, sizes=options.size, **reading)
    if options.data is not None or options.cohorts is not None or reading:
        raise refusal("--table holds for the whole trial, so it takes no data and no --cohorts")
    return step_table(rule, sizes=options.size)


def _screen(found: Paths | StepTable) -> str:
    return paths_view.screen(found) if isinstance(found, Paths) else step_table_view.screen(found)
