import argparse

from doserule.audit.adopting import adopt
from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, json_of
from doserule.render.meeting_view import adoption_document
from doserule.render.terminal_writer import terminal_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="the meeting's trace")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--dose", action=shared.Once, help="the dose that the committee chose")
    choice.add_argument("--stop", action="store_true", help="the committee chose to give no further dose")
    parser.add_argument("--by", action=shared.Once, required=True, metavar="TEXT", help="who decided")
    parser.add_argument(
        "--reason", action=shared.Once, metavar="TEXT", help="why; needed unless it is the rule's firm answer"
    )
    parser.add_argument(
        "--decision", action=shared.Once, metavar="NAME", help="the decision that this answers (next_dose)"
    )
    outputs.add_output(parser, "out", "RECORD.json", "write the adopted decision", required=True)
    shared.add_json(parser)
    outputs.add_reports(parser)


def main(options: argparse.Namespace) -> int:
    files = outputs.Outputs(options, inputs=[options.trace])
    adoption = adopt(
        options.trace,
        dose=options.dose,
        stop=options.stop,
        by=options.by,
        reason=options.reason,
        decision=options.decision,
    )
    text = json_of(adoption)
    files.write(adoption, out=lambda: text + "\n")
    print(text if options.json else terminal_text(adoption_document(adoption).blocks))
    return DECIDED
