import argparse
import os

from doserule.cli import options as shared
from doserule.cli.console import ascii_json
from doserule.cli.exit_status import exit_status, report_findings
from doserule.core.errors import Place, refusal
from doserule.core.files import write_text
from doserule.rule import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    shared.add_evidence(parser, "RULE")
    shared.add_json(parser)
    parser.add_argument("--trace", action=shared.Once, metavar="OUT.json", help="write the audit trace")
    shared.add_html(parser)
    parser.add_argument("--force", action="store_true", help="replace an existing trace")


def main(options: argparse.Namespace) -> int:
    shared.check_outputs([options.trace, options.html], [options.rule, *shared.evidence_files(options)])
    if options.trace and os.path.exists(options.trace) and not options.force:
        raise refusal(
            "this file exists", Place(options.trace), "choose another name, or add --force to replace it"
        )
    rule = load(options.rule)
    trace = rule.run(**shared.evidence_of(options))

    document = ascii_json(trace.model_dump_json(indent=2)) if options.json or options.trace else ""
    if options.html:
        from doserule.render.report import report

        write_text(options.html, report(trace))
    if options.trace:
        write_text(options.trace, document + "\n", replace=options.force)
    if options.json:
        print(document, flush=True)
    else:
        from doserule.render.terminal import screen

        print(screen(trace), flush=True)
    report_findings(trace.findings, rule.program.source.name)
    return exit_status(trace)
