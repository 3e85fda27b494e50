import argparse

from doserule.authoring import compare
from doserule.cli import options as shared
from doserule.cli.console import DECIDED, FAULT_FOUND, PROVISIONAL, UNDECIDED, ascii_json, complain
from doserule.core.errors import Finding, printable, refusal
from doserule.core.files import write_text
from doserule.render.authoring import comparison_screen
from doserule.render.layout import finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser, "first")
    shared.add_rule(parser, "second")
    shared.add_evidence(parser)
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
    noted = (found for trace in comparison.traces for found in trace.findings) if evidence else ()
    for code, message in dict.fromkeys((found.code, found.message) for found in noted):
        complain("\n" + finding(Finding(code, message)))
    if options.witness and comparison.witness:
        complain(
            printable(f"Saved: `doserule run RULE --{comparison.witness.role} {options.witness}` reads it.")
        )
    elif options.witness:
        complain(printable(f"There is no witness, so {options.witness} was not written."))

    if comparison.differs:
        return FAULT_FOUND
    decisions = [decision for trace in comparison.traces for decision in trace.decisions]
    if any(decision.outcome == "undecided" for decision in decisions):
        return UNDECIDED
    return PROVISIONAL if any(decision.stability == "unstable" for decision in decisions) else DECIDED
