import argparse
import csv
import io
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from doserule.cli import options as shared
from doserule.cli import outputs
from doserule.cli.console import DECIDED, complain, json_of
from doserule.cli.exit_status import report_findings
from doserule.core.errors import printable, refusal
from doserule.render.plain_text import paragraph
from doserule.render.simulation_view import designs_of, screen
from doserule.render.study_view import undecided_notes
from doserule.rule import load
from doserule.simulation import budget
from doserule.simulation.operating_characteristics import DEFAULT_SEED, simulate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s RULE... (--scenarios FILE | --random-scenarios N) (--trials N | --exact) [options]"
    )
    shared.add_rule(parser, "rules", nargs="+")
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument(
        "--scenarios",
        action=shared.Once,
        metavar="FILE",
        help="a row per scenario: its name, then each dose's true DLT probability",
    )
    truth.add_argument(
        "--random-scenarios", action=shared.Once, type=int, metavar="N", help="draw N rising curves"
    )
    method = parser.add_mutually_exclusive_group(required=True)
    method.add_argument("--trials", action=shared.Once, type=int, metavar="N", help="sample N trials in each")
    method.add_argument("--exact", action="store_true", help="weigh every trial that can happen")
    parser.add_argument(
        "--seed",
        action=shared.Once,
        type=int,
        metavar="S",
        help=f"for what is random (default: {DEFAULT_SEED})",
    )
    parser.add_argument(
        "--bands",
        action=shared.Once,
        type=_limits,
        metavar="LOW,HIGH",
        help="the target band by which all rules are judged (default: the first rule's)",
    )
    parser.add_argument(
        "--same-doses", action="store_true", help="give every rule the first one's doses and starting dose"
    )
    shared.add_data(parser, "the trial so far, and any borrowed patients")
    parser.add_argument(
        "--jobs", action=shared.Once, type=int, metavar="N", help="use N processes; the result is the same"
    )
    shared.add_json(parser)
    outputs.add_reports(parser)
    outputs.add_save(parser)
    outputs.add_output(parser, "courses", "OUT.csv", "write each sampled trial's cohorts")


def main(options: argparse.Namespace) -> int:
    if options.exact and options.seed is not None and options.random_scenarios is None:
        raise refusal("--exact draws no random numbers, so it takes no --seed", advice="leave out --seed")
    jobs = 1 if options.jobs is None else budget.whole_number("jobs", options.jobs, 1, budget.JOBS)
    files = outputs.Outputs(options, inputs=[*options.rules, options.scenarios, options.data])
    rules = list(map(load, options.rules))
    with _executor(jobs) as executor:
        found = simulate(
            rules if len(rules) > 1 else rules[0],
            options.scenarios,
            random_scenarios=options.random_scenarios,
            trials=options.trials,
            seed=DEFAULT_SEED if options.seed is None else options.seed,
            exact=options.exact,
            bands=options.bands,
            same_doses=options.same_doses,
            courses=options.courses is not None,
            data=options.data,
            executor=executor,
            progress=sys.stderr.isatty(),
            **shared.reading_of(options),
        )
    files.write(found, courses=lambda: _csv(found.tables()["courses"]))
    print(json_of(found) if options.json else screen(found), flush=True)
    for rule, design in zip(rules, designs_of(found), strict=True):
        report_findings(design.findings, rule.program.source.name)
        if options.json:
            for note in undecided_notes(design.undecided_examples):
                complain("\n" + paragraph(note))
    return DECIDED


def _limits(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise refusal(f"`--bands {text}` is not LOW,HIGH", advice="as in --bands 0.16,0.33") from None
    return low, high


def _executor(jobs: int) -> AbstractContextManager[Executor | None]:
    if jobs == 1:
        return nullcontext()
    from doserule.simulation.workers import workers

    return workers(jobs)


def _csv(columns: Mapping[str, Sequence[object]]) -> str:
    def as_text(cell: object) -> object:
        """A spreadsheet would run a name that begins like a formula."""
        if not isinstance(cell, str):
            return cell
        return "'" + printable(cell) if cell.lstrip().startswith(("=", "+", "-", "@")) else printable(cell)

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(map(cache(as_text), column) for column in columns.values()), strict=True))
    return out.getvalue()
