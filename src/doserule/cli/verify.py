import argparse
import sys

from doserule.audit.verifier import verify
from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, FAULT_FOUND, json_of
from doserule.core.errors import refusal
from doserule.records.verification import TrialLog, Verification
from doserule.render import verification_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # The usual usage puts the records last, where --draws would take them for more files.
    parser.usage = (
        "%(prog)s FILE... [--rule RULE] [--summary FILE] [--draws FILE ...] [--data FILE] [options]"
    )
    parser.add_argument(
        "records", nargs="+", metavar="FILE", help="a trace, or a trial's traces and adopted decisions"
    )
    group = parser.add_argument_group("what the runs used (repeat these for several meetings)")
    group.add_argument("--rule", action="append", help="the protocol's rule, which the trace's must match")
    group.add_argument("--summary", action="append", metavar="FILE", help="a table with a row per dose")
    group.add_argument("--draws", action="extend", nargs="+", metavar="FILE", help="posterior draws")
    group.add_argument("--data", action="append", metavar="FILE", help="the trial data")
    group.add_argument(
        "--column", action="append", default=[], metavar="NAME=HEADER", help="in place of the trace's mapping"
    )
    shared.add_json(parser)
    outputs.add_save(parser)
    outputs.add_reports(parser)


def main(options: argparse.Namespace) -> int:
    given = {name: getattr(options, name) for name in ("rule", "summary", "draws", "data")}
    inputs = [path for paths in given.values() for path in paths or ()]
    files = outputs.Outputs(options, inputs=[*options.records, *inputs])
    records = options.records
    if len(records) == 1:
        records = records[0]
        for role in ("summary", "data"):
            if given[role] and len(given[role]) > 1:
                raise refusal(f"--{role} is given twice, and there is one trace")
            given[role] = given[role] and given[role][0]
    result = verify(records, **given, columns=shared.columns_of(options), progress=sys.stderr.isatty())
    files.write(result)
    print(json_of(result) if options.json else _screen(result))
    return DECIDED if result.ok else FAULT_FOUND


def _screen(result: Verification | TrialLog) -> str:
    if isinstance(result, TrialLog):
        from doserule.render import trial_log_view

        return trial_log_view.screen(result)
    return verification_view.screen(result)
