import argparse

from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import json_of
from doserule.cli.exit_status import exit_status, report_findings
from doserule.records.trace import Trace
from doserule.rule import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    shared.add_evidence(parser, "RULE")
    meeting = parser.add_argument_group("the meeting")
    meeting.add_argument(
        "--previous",
        action=shared.Once,
        metavar="RECORD",
        help="the last meeting's trace, or the decision adopted from it",
    )
    meeting.add_argument("--cutoff", action=shared.Once, metavar="DATE", help="of the data, as in 2027-03-31")
    shared.add_json(parser)
    outputs.add_output(parser, "trace", "OUT.json", "write the audit trace")
    outputs.add_reports(parser)
    outputs.add_save(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, [options.rule, options.previous, *shared.evidence_files(options)])
    rule = load(options.rule)
    trace = rule.run(**shared.evidence_of(options), previous=options.previous, cutoff=options.cutoff)
    document = json_of(trace) if options.json or options.trace else ""
    shown = document if options.json else _screen(trace)
    files.write(trace, trace=lambda: document + "\n")
    print(shown, flush=True)
    if options.json:
        report_findings(trace.findings, rule.program.source.name)
    return exit_status(trace)


def _screen(trace: Trace) -> str:
    from doserule.render.terminal import screen

    return screen(trace)
