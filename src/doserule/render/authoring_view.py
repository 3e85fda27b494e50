"""The results of `test` and `compare`, for the terminal."""

from collections.abc import Iterator
from pathlib import PurePath
from textwrap import indent

from doserule.authoring.comparison import Comparison, DecisionPair
from doserule.authoring.testing import ExampleResult, Results, RuleResult
from doserule.core.errors import Place
from doserule.core.words import counted
from doserule.records.trace import Trace
from doserule.render import sentences
from doserule.render.plain_text import paragraph, section, table
from doserule.trial.doses import Doses, dose_key

_STAGES = {
    "admissible": "on which doses are admissible",
    "eligible": "on which doses are eligible",
    "select": "in `select` and `ties`",
    "require": "in `require`",
}


def results_screen(results: Results, *, of_catalogue: bool) -> str:
    """For the catalogue, it is an installation check: it has the versions, and no folder's name."""
    blocks = ["\n".join(f"{name} {v}" for name, v in results.versions.items())] if of_catalogue else []
    lines = [line for rule in results.rules for line in _rule_lines(rule, of_catalogue)]
    lines += [paragraph(f"{name}: no tests", hanging="  ") for name in results.without_tests]
    verdicts = [example.passed for rule in results.rules for example in rule.examples]
    total = f"{counted(len(verdicts), 'example')} of {counted(len(results.rules), 'rule')}"
    end = f"Passed: {total}." if results.passed else f"FAILED: {verdicts.count(False):,} of {total}."
    return "\n\n".join([*blocks, "\n".join(lines), end])


def _rule_lines(rule: RuleResult, of_catalogue: bool) -> Iterator[str]:
    name = f"{PurePath(rule.rule).stem} ({rule.digest[:12]})" if of_catalogue else rule.rule
    failed = [example for example in rule.examples if not example.passed]
    passed = f"{len(rule.examples) - len(failed)} of {counted(len(rule.examples), 'example')} passed"
    yield paragraph(f"{name}: {passed}{'' if rule.gaps or failed else ', nothing unexercised'}", hanging="  ")
    for example in failed:
        yield paragraph(f"{Place(rule.file, example.line)}: FAILED: {example.name}", "  ", "    ")
        yield from _failure(example)
    # A failed example exercises nothing, so until all pass, the gaps would be mostly noise.
    if rule.gaps and not failed:
        yield "  Not exercised by any example:"
        yield from (paragraph(f"line {gap.line}: {gap.message}", "    ", "      ") for gap in rule.gaps)


def _failure(example: ExampleResult) -> Iterator[str]:
    for one in example.mismatches:
        expected, found = (sentences.outcome_name(Doses(()), o) for o in (one.expected, one.found))
        cause = f": {one.cause}" if one.cause else ""
        yield paragraph(f"{one.decision}: expected {expected}, but got {found}{cause}", "    ", "      ")
    if example.expected_refusal:
        instead = "got this one:" if example.refusal else "the evidence was accepted"
        yield paragraph(f'expected a refusal with "{example.expected_refusal}", but {instead}', "    ")
    elif example.refusal:
        yield "    the evidence was refused:"
    if example.refusal:
        yield indent(example.refusal, "      ")


def comparison_screen(comparison: Comparison) -> str:
    names = [rule.name for rule in comparison.rules]
    names = names if names[0] != names[1] else ["first", "second"]
    blocks = [paragraph(_verdict(comparison))]
    if comparison.witness:
        cells = comparison.witness.cells()
        blocks.append(table(list(cells), list(cells.values())))
    blocks += ["\n".join(_pair_lines(pair, comparison.traces, names)) for pair in comparison.decisions]
    blocks += section("Differences, whatever the outcomes", [change.message for change in comparison.changes])
    if comparison.statements:
        items = [f"{names[one.rule == 'second']}:{one.line}: {one.text}" for one in comparison.statements]
        blocks += section("Statements that differ", items, hanging="      ")
    elif comparison.rules[0].digest == comparison.rules[1].digest:
        blocks.append("The statements are the same, apart from layout, comments and letter case.")
    return "\n\n".join(blocks)


def _verdict(comparison: Comparison) -> str:
    if comparison.witness:
        kind = "summary" if comparison.witness.role == "summary" else "trial data"
        return f"The rules disagree on this {kind}:"
    if any(pair.differs for pair in comparison.decisions):
        return "The rules disagree on this evidence."
    if comparison.tables is None:
        if comparison.changes:
            return "The rules differ, in a way that the outcomes on this evidence do not show."
        return "The rules agree on this evidence. Compare them without it to search for other cases."
    tried = counted(comparison.tables, "table")
    if comparison.changes:
        search = f"None of {tried} shows it in an outcome." if comparison.tables else "No table can show how."
        return f"The rules differ. {search}"
    return f"No disagreement was found in {tried}. That is not a proof that there is none."


def _pair_lines(pair: DecisionPair, traces: list[Trace], names: list[str]) -> Iterator[str]:
    yield paragraph(f"{' / '.join(dict.fromkeys(pair.names))}: {'DIFFERS' if pair.differs else 'the same'}")
    decisions = [
        next(one for one in trace.decisions if one.name == name)
        for trace, name in zip(traces, pair.names, strict=True)
    ]
    for name, trace, decision in zip(names, traces, decisions, strict=True):
        yield paragraph(f"{name}: {sentences.headline(trace, decision)}", "  ", "    ")
    if pair.parting:
        yield f"  They part {_STAGES[pair.parting.stage]}."
        ours, theirs = (set(map(dose_key, doses)) for doses in pair.parting.doses)
        for name, trace, decision, lost in zip(
            names, traces, decisions, (theirs - ours, ours - theirs), strict=True
        ):
            losses = [loss for loss in decision.losses if dose_key(loss.dose) in lost]
            for doses, reason in sentences.reasons(trace, decision.model_copy(update={"losses": losses})):
                yield paragraph(f"{name}, at {doses}: {reason}", "    ", "      ")
