import argparse

from doserule.authoring import compare
from doserule.cli import options as shared
from doserule.cli.console import FAULT_FOUND, json_of
from doserule.cli.exit_status import exit_status, report_findings
from doserule.cli.outputs import Outputs
from doserule.cli.witness_file import add_witness, tell_of_witness, witness_content
from doserule.core.errors import refusal
from doserule.render.compare_view import comparison_document
from doserule.render.terminal_writer import terminal_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser, "first")
    shared.add_rule(parser, "second")
    shared.add_evidence(parser, "RULE RULE")
    parser.add_argument(
        "--walk-from",
        action=shared.Once,
        metavar="FILE",
        help="trial data: compare the rules in every state that can follow it",
    )
    add_witness(parser, "save the table on which the rules disagree")
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    evidence = shared.evidence_of(options)
    if evidence and options.witness:
        raise refusal("with evidence there is no search, so no witness", advice="leave out one of the two")
    files = Outputs(options, [options.first, options.second, options.walk_from])
    keywords = evidence or shared.reading_of(options)
    comparison = compare(options.first, options.second, walk_from=options.walk_from, **keywords)

    files.write(comparison, **witness_content(comparison.witness))
    if options.json:
        print(json_of(comparison), flush=True)
    else:
        print(terminal_text(comparison_document(comparison).blocks), flush=True)
    if evidence:
        report_findings(found for trace in comparison.traces for found in trace.findings)
    tell_of_witness(options, comparison.witness)
    return FAULT_FOUND if comparison.differs else exit_status(*comparison.traces)
