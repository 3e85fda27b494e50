import argparse

from doserule.authoring import compare
from doserule.cli import options as shared
from doserule.cli.console import FAULT_FOUND, ascii_json, complain
from doserule.cli.exit_status import exit_status, report_findings
from doserule.core.errors import printable, refusal
from doserule.core.files import write_text
from doserule.render.authoring_view import comparison_screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser, "first")
    shared.add_rule(parser, "second")
    shared.add_evidence(parser, "RULE RULE")
    parser.add_argument(
        "--witness", action=shared.Once, metavar="OUT.csv", help="save the table on which the rules disagree"
    )
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    evidence = shared.evidence_of(options)
    if evidence and options.witness:
        raise refusal("with evidence there is no search, so no witness", advice="leave out one of the two")
    if options.column and not evidence:
        raise refusal("--column needs evidence to apply to", advice="give --summary, --draws or --data")
    shared.check_outputs([options.witness], [options.first, options.second])
    comparison = compare(options.first, options.second, **evidence)

    if options.witness and comparison.witness:
        write_text(options.witness, comparison.witness.csv())
    document = ascii_json(comparison.model_dump_json(indent=2)) if options.json else None
    print(document or comparison_screen(comparison), flush=True)
    if evidence:
        report_findings(found for trace in comparison.traces for found in trace.findings)
    if options.witness and comparison.witness:
        complain(
            printable(f"Saved: `doserule run RULE --{comparison.witness.role} {options.witness}` reads it.")
        )
    elif options.witness:
        complain(printable(f"There is no witness, so {options.witness} was not written."))

    return FAULT_FOUND if comparison.differs else exit_status(*comparison.traces)
