import argparse
import sys
from contextlib import nullcontext

from doserule.cli import options as shared
from doserule.cli.console import DECIDED, ascii_json, complain
from doserule.cli.exit_status import report_findings
from doserule.core.errors import refusal
from doserule.core.files import write_text
from doserule.render.plain_text import paragraph
from doserule.render.simulation_view import screen, undecided_notes
from doserule.rule import load
from doserule.simulation import budget, simulate
from doserule.simulation.operating_characteristics import DEFAULT_SEED
from doserule.simulation.workers import workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser)
    parser.add_argument(
        "--scenarios",
        action=shared.Once,
        required=True,
        metavar="FILE",
        help="a row per scenario: its name, then each dose's true DLT probability",
    )
    method = parser.add_mutually_exclusive_group(required=True)
    method.add_argument("--trials", action=shared.Once, type=int, metavar="N", help="sample N trials in each")
    method.add_argument("--exact", action="store_true", help="weigh every trial that can happen")
    parser.add_argument(
        "--seed", action=shared.Once, type=int, metavar="S", help=f"for --trials (default: {DEFAULT_SEED})"
    )
    parser.add_argument(
        "--jobs", action=shared.Once, type=int, metavar="N", help="use N processes; the result is the same"
    )
    shared.add_json(parser)
    shared.add_html(parser)


def main(options: argparse.Namespace) -> int:
    if options.exact and options.seed is not None:
        raise refusal("--exact draws no random numbers, so it takes no --seed", advice="leave out --seed")
    jobs = 1 if options.jobs is None else budget.whole_number("jobs", options.jobs, 1, budget.JOBS)
    shared.check_outputs([options.html], [options.rule, options.scenarios])
    rule = load(options.rule)
    with workers(jobs) if jobs > 1 else nullcontext() as executor:
        found = simulate(
            rule,
            options.scenarios,
            trials=options.trials,
            seed=DEFAULT_SEED if options.seed is None else options.seed,
            exact=options.exact,
            executor=executor,
            progress=sys.stderr.isatty(),
        )
    if options.html:
        from doserule.render.appendix import appendix

        write_text(options.html, appendix(found))
    print(ascii_json(found.model_dump_json(indent=2)) if options.json else screen(found), flush=True)
    report_findings(found.findings, rule.program.source.name)
    for note in undecided_notes(found.undecided_examples) if options.json else ():
        complain("\n" + paragraph(note))
    return DECIDED
