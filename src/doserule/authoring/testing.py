"""`doserule test`: run the examples and properties that stand beside rules."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import computed_field

from doserule.authoring.coverage import Coverage, Gap
from doserule.authoring.examples import Example, Property, read_tests
from doserule.authoring.properties import PropertyResult, try_properties
from doserule.authoring.same_outcome import bare, same_outcome
from doserule.authoring.written_tests import Expected
from doserule.core.errors import DoseRuleError, Place, did_you_mean, each_or_refuse, refusal
from doserule.core.files import PathLike
from doserule.core.installation import code_digest, platform_name
from doserule.language.drugs import written_key
from doserule.records.base import Record, Result
from doserule.records.decision import Decision, Outcome
from doserule.records.tidy import Columns, tidy
from doserule.records.trace import Trace
from doserule.rule import Rule, load
from doserule.rule.catalogue import catalogue
from doserule.rule.provenance import versions
from doserule.trial.doses import unit_key

_RULE, _TESTS = ".rule", ".test.toml"


class Mismatch(Record):
    decision: str
    expected: Expected
    found: Outcome
    cause: str | None
    """Why the decision was undecided."""


class AlertMismatch(Record):
    decision: str
    expected: list[str]
    found: list[str]


class ExampleResult(Record):
    name: str
    line: int | None
    passed: bool
    mismatches: list[Mismatch]
    alert_mismatches: list[AlertMismatch]
    expected_refusal: str | None
    refusal: str | None


class RuleResult(Record):
    rule: str
    digest: str
    file: str
    examples: list[ExampleResult]
    properties: list[PropertyResult]
    gaps: list[Gap]
    """What no passing example exercises."""


class Results(Result):
    versions: dict[str, str]
    platform: str
    code_digest: str
    rules: list[RuleResult]
    without_tests: list[str]
    """Rules in the given folders that have no examples beside them."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        examples = [one.passed for rule in self.rules for one in rule.examples]
        return all(examples) and all(one.passed for rule in self.rules for one in rule.properties)

    def tables(self) -> dict[str, Columns]:
        names = {
            "examples": ("name", "line", "passed", "refusal"),
            "properties": ("name", "line", "decision", "holds", "passed", "proved", "failure", "witness"),
            "gaps": ("kind", "line", "message"),
        }
        rules = [rule.model_dump() for rule in self.rules]
        return {
            table: tidy(
                ("rule", *own), [{"rule": rule["rule"], **row} for rule in rules for row in rule[table]]
            )
            for table, own in names.items()
        }


def run_tests(paths: Iterable[PathLike] | PathLike = ()) -> Results:
    """Run the tests of rule files, test files, folders or catalogue rules. With none, the catalogue's."""
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    given = given or list(catalogue().values())
    if not given:
        raise refusal("the catalogue is missing from this installation", advice="install doserule again")
    stems = dict.fromkeys(stem for found in each_or_refuse(_stems, given) for stem in found)
    tested = [stem for stem in stems if os.path.isfile(stem + _TESTS)]
    return Results(
        versions=versions(),
        platform=platform_name(),
        code_digest=code_digest(),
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


def _read(stem: str) -> tuple[Rule, str, list[Example], list[Property]]:
    rule, file = load(stem + _RULE), stem + _TESTS
    return rule, file, *read_tests(file, rule.program)


def _run_file(rule: Rule, file: str, examples: list[Example], properties: list[Property]) -> RuleResult:
    coverage = Coverage(rule.program)
    return RuleResult(
        rule=rule.program.source.name,
        digest=rule.digest,
        file=file,
        examples=[_run_example(rule, example, coverage) for example in examples],
        properties=try_properties(rule, properties),
        gaps=coverage.gaps(),
    )


def _run_example(rule: Rule, example: Example, coverage: Coverage) -> ExampleResult:
    mismatches, alert_mismatches, message = [], [], None
    try:
        trace = rule.run(**example.evidence)
    except DoseRuleError as error:
        # Only the message counts: the quoted line and the file's name could hold the words by chance.
        words, message = (example.refused or "").lower(), str(error)
        passed = bool(words) and any(words in problem.message.lower() for problem in error.problems)
    else:
        mismatches, alert_mismatches = (
            list(_mismatches(example, trace)),
            list(_alert_mismatches(example, trace)),
        )
        passed = not (mismatches or alert_mismatches or example.refused)
        if passed:
            coverage.add(trace, example.expect)
    return ExampleResult(
        name=example.name,
        line=example.line,
        passed=passed,
        mismatches=mismatches,
        alert_mismatches=alert_mismatches,
        expected_refusal=example.refused,
        refusal=message,
    )


def _mismatches(example: Example, trace: Trace) -> Iterator[Mismatch]:
    for found in trace.decisions:
        if found.name in example.expect:
            expected = example.expect[found.name]
            expected = expected.model_copy(update={"doses": [_label(dose, trace) for dose in expected.doses]})
            if not _is_met(expected, found):
                yield Mismatch(decision=found.name, expected=expected, found=bare(found), cause=found.cause)


def _is_met(expected: Expected, found: Decision) -> bool:
    if expected.stopped and not found.stopped:
        return False
    return same_outcome(
        expected, found.model_copy(update={"label": None}) if expected.label is None else found
    )


def _alert_mismatches(example: Example, trace: Trace) -> Iterator[AlertMismatch]:
    for found in trace.decisions:
        expected = example.alerts.get(found.name, found.alerts)
        if set(expected) != set(found.alerts):
            yield AlertMismatch(decision=found.name, expected=expected, found=found.alerts)


def _label(dose: str, trace: Trace) -> str:
    """`20 mg` is the dose 20, if the doses are in mg; and `3.0 + 400` is the combination `3+400`."""
    parts = re.fullmatch(r"([0-9.+\s]+)(.+)", dose)
    if parts and trace.unit and unit_key(parts[2]) == unit_key(trace.unit):
        dose = parts[1].strip()
    return written_key(trace.doses, dose) if trace.drugs else dose
