"""`doserule test`: run the examples that stand beside rules."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import computed_field

from doserule.authoring.coverage import Coverage, Gap
from doserule.authoring.examples import Example, read_examples
from doserule.authoring.inline import run_inline
from doserule.authoring.same_outcome import bare, same_outcome
from doserule.core.errors import DoseRuleError, Place, did_you_mean, each_or_refuse, refusal
from doserule.core.files import PathLike
from doserule.records.base import Record
from doserule.records.decision import Outcome
from doserule.records.trace import Trace
from doserule.rule import Rule, load
from doserule.rule.catalogue import catalogue
from doserule.rule.provenance import versions
from doserule.trial.doses import unit_key

_RULE, _TESTS = ".rule", ".test.toml"


class Mismatch(Record):
    decision: str
    expected: Outcome
    found: Outcome
    cause: str | None
    """Why the decision was undecided."""


class ExampleResult(Record):
    name: str
    line: int | None
    passed: bool
    mismatches: list[Mismatch]
    expected_refusal: str | None
    refusal: str | None


class RuleResult(Record):
    rule: str
    digest: str
    file: str
    examples: list[ExampleResult]
    gaps: list[Gap]
    """What no passing example exercises."""


class Results(Record):
    versions: dict[str, str]
    rules: list[RuleResult]
    without_tests: list[str]
    """Rules in the given folders that have no examples beside them."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(example.passed for rule in self.rules for example in rule.examples)


def run_tests(paths: Iterable[PathLike] | PathLike = ()) -> Results:
    """Run the examples of rule files, test files, folders or catalogue rules. With none, the catalogue's."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    given = given or list(catalogue().values())
    if not given:
        raise refusal("the catalogue is missing from this installation", advice="install doserule again")
    stems = dict.fromkeys(stem for found in each_or_refuse(_stems, given) for stem in found)
    tested = [stem for stem in stems if os.path.isfile(stem + _TESTS)]
    return Results(
        versions=versions(),
        rules=[_run_file(*one) for one in each_or_refuse(_read, tested)],
        without_tests=[stem + _RULE for stem in stems if stem not in tested],
    )


def _stems(given: PathLike) -> list[str]:
    """The rules that a path stands for, without their suffix. At least one has a test file."""
    if not isinstance(given, str | os.PathLike):
        raise refusal(f"tests are named by a path, not by {type(given).__name__}")
    name = os.fspath(given)
    if os.path.isdir(name):
        files = sorted(str(file) for end in (_RULE, _TESTS) for file in Path(name).rglob(f"*{end}"))
    elif os.path.exists(name):
        files = [name]
    elif name in catalogue():
        files = [str(catalogue()[name])]
    else:
        advice = did_you_mean(name, catalogue()) or "check its name and folder"
        raise refusal("there is no such file, folder or catalogue rule", Place(name), advice)
    stems = [file.removesuffix(_TESTS if file.endswith(_TESTS) else _RULE) for file in files]
    if not any(os.path.isfile(stem + _TESTS) for stem in stems):
        advice = f"the examples of NAME{_RULE} stand beside it, in NAME{_TESTS}"
        raise refusal("there are no tests here", Place(name), advice)
    return stems


def _read(stem: str) -> tuple[Rule, str, list[Example]]:
    rule, file = load(stem + _RULE), stem + _TESTS
    return rule, file, read_examples(file, [decision.name for decision in rule.program.decisions])


def _run_file(rule: Rule, file: str, examples: list[Example]) -> RuleResult:
    coverage = Coverage(rule.program)
    results = [_run_example(rule, example, coverage) for example in examples]
    return RuleResult(
        rule=rule.program.source.name, digest=rule.digest, file=file, examples=results, gaps=coverage.gaps()
    )


def _run_example(rule: Rule, example: Example, coverage: Coverage) -> ExampleResult:
    mismatches, message = [], None
    try:
        trace = run_inline(rule, example.inline, columns=example.columns, **example.files)
    except DoseRuleError as error:
        # Only the message counts: the quoted line and the file's name could hold the words by chance.
        words, message = (example.refused or "").lower(), str(error)
        passed = bool(words) and any(words in problem.message.lower() for problem in error.problems)
    else:
        mismatches = _mismatches(example, trace)
        if passed := not (mismatches or example.refused):
            coverage.add(trace, example.expect)
    return ExampleResult(
        name=example.name,
        line=example.line,
        passed=passed,
        mismatches=mismatches,
        expected_refusal=example.refused,
        refusal=message,
    )


def _mismatches(example: Example, trace: Trace) -> list[Mismatch]:
    mismatches = []
    for found in trace.decisions:
        if expected := example.expect.get(found.name):
            doses = [_without_unit(dose, trace.unit) for dose in expected.doses]
            expected, any_label = expected.model_copy(update={"doses": doses}), expected.label is None
            if not same_outcome(expected, found.model_copy(update={"label": None}) if any_label else found):
                mismatches.append(
                    Mismatch(decision=found.name, expected=expected, found=bare(found), cause=found.cause)
                )
    return mismatches


def _without_unit(dose: str, unit: str | None) -> str:
    """`20 mg` is the dose 20, if the doses are in mg."""
    parts = re.fullmatch(r"\s*([0-9.]+)(.+)", dose)
    return parts[1] if parts and unit and unit_key(parts[2]) == unit_key(unit) else dose
