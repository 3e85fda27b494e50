import argparse

from doserule.audit import verify
from doserule.cli import options as shared
from doserule.cli.console import DECIDED, FAULT_FOUND, ascii_json
from doserule.core.files import write_text
from doserule.render.verification_view import page, screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a trace, as `doserule run --trace` wrote it")
    parser.add_argument(
        "--rule", action=shared.Once, metavar="RULE", help="the protocol's rule, which the trace's must match"
    )
    shared.add_evidence(parser, "TRACE")
    shared.add_json(parser)
    shared.add_html(parser)


def main(options: argparse.Namespace) -> int:
    shared.check_outputs([options.html], [options.trace, options.rule, *shared.evidence_files(options)])
    evidence = {"columns": shared.columns_of(options), **shared.evidence_of(options)}
    verification = verify(options.trace, rule=options.rule, **evidence)
    if options.html:
        write_text(options.html, page(verification))
    print(ascii_json(verification.model_dump_json(indent=2)) if options.json else screen(verification))
    return DECIDED if verification.ok else FAULT_FOUND
