"""The examples and properties of a test file, held against their rule before any of them runs."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from doserule.authoring.conditions import compile_condition
from doserule.authoring.toml_places import Block
from doserule.authoring.written_tests import (
    Expected,
    WrittenCase,
    WrittenExample,
    WrittenProperty,
    read_written,
)
from doserule.core.alert_codes import ALERTS
from doserule.core.errors import Place, Problem, did_you_mean, each_or_refuse, refusal
from doserule.core.words import listed
from doserule.evidence import InlineText
from doserule.language.compiler import refuse_if_any
from doserule.language.reads import decisions_used
from doserule.language.tree import Node, Program
from doserule.simulation.eligibility import walkable_decisions
from doserule.simulation.trial_so_far import read_trial
from doserule.trial.course import Course

_ROLES = ("summary", "data", "draws")


class Example(NamedTuple):
    name: str
    line: int | None
    evidence: dict[str, Any]
    """The keywords for `Rule.run`."""
    expect: dict[str, Expected]
    alerts: dict[str, list[str]]
    refused: str | None


class Property(NamedTuple):
    name: str
    line: int | None
    decision: str
    holds: str
    condition: Node
    course: Course
    """The patients that the walk starts from."""


def read_tests(path: str, program: Program) -> tuple[list[Example], list[Property]]:
    written, blocks = read_written(path)
    examples = each_or_refuse(
        lambda at: _example(written.example[at], blocks.of("example", at), program),
        range(len(written.example)),
    )
    properties = each_or_refuse(
        lambda at: _property(written.always[at], blocks.of("always", at), program), range(len(written.always))
    )
    return examples, properties


def _example(written: WrittenExample, block: Block, program: Program) -> Example:
    tables = _tables(written, block)
    refuse_if_any([*_missing_files(tables, block), *_example_faults(written, block, program)])
    return Example(
        written.name,
        block.of().line,
        {**tables, **written.reading()},
        {name.lower(): outcome for name, outcome in written.expect.items()},
        {name.lower(): codes for name, codes in written.alerts.items()},
        written.refused,
    )


def _tables(written: WrittenCase, block: Block) -> dict[str, InlineText | str]:
    """A text of several lines is the table itself, and any other is a path."""
    tables: dict[str, InlineText | str] = {}
    for role in _ROLES:
        text: str | None = getattr(written, role, None)
        if text and "\n" in text:
            place = block.of(role)
            line = place.line or 1
            if place.excerpt.endswith(('"""', "'''")):
                line += 1
            tables[role] = InlineText(text, Place(place.file, line))
        elif text:
            tables[role] = os.path.join(os.path.dirname(block.file), text)
    return tables


def _missing_files(tables: Mapping[str, InlineText | str], block: Block) -> Iterator[Problem]:
    for role, table in tables.items():
        if isinstance(table, str) and not os.path.isfile(table):
            advice = 'give a path from this file\'s folder, or the table itself on several lines inside """'
            yield Problem(f"there is no file {table}", block.of(role), advice)


def _example_faults(written: WrittenExample, block: Block, program: Program) -> Iterator[Problem]:
    expects = written.expect or written.alerts
    if not (written.summary or written.data or written.draws):
        yield Problem("this example has no evidence", block.of(), "add `summary`, `data` or `draws`")
    if not (expects or written.refused):
        advice = f'add `expect.{program.decisions[-1].name} = …`, or `refused = "words of the message"`'
        yield Problem("this example expects nothing", block.of(), advice)
    if expects and written.refused:
        yield Problem("a refusal has no outcome to expect", block.of("refused"), "keep one of the two")
    for key, names in (("expect", written.expect.keys()), ("alerts", written.alerts.keys())):
        if len({name.lower() for name in names}) < len(names):
            yield Problem("a decision is expected twice", block.of(key), "keep one of the two")
        for name in names:
            yield from _unknown_decision(name, block.of(key, name), program)
    for name, codes in written.alerts.items():
        for code in codes:
            if code not in ALERTS:
                advice = did_you_mean(code, ALERTS) or f"the alerts are {listed(list(ALERTS))}"
                yield Problem(f"there is no alert `{code}`", block.of("alerts", name), advice)


def _unknown_decision(name: str, place: Place, program: Program) -> Iterator[Problem]:
    decisions = [decision.name for decision in program.decisions]
    if name.lower() not in decisions:
        advice = did_you_mean(name, decisions) or f"it has {listed([f'`{one}`' for one in decisions])}"
        yield Problem(f"the rule has no decision `{name}`", place, advice)


def _property(written: WrittenProperty, block: Block, program: Program) -> Property:
    first, *others = (decision.name for decision in program.decisions)
    if written.decision is None and others:
        raise refusal("this property has no `decision`", block.of(), f'add `decision = "{first}"`')
    name, tables = written.decision or first, _tables(written, block)
    refuse_if_any([*_unknown_decision(name, block.of("decision"), program), *_missing_files(tables, block)])
    if program.doses is None:
        raise refusal("a property needs a rule that states its `doses`", block.of(), "add them to the rule")

    condition = compile_condition(program, written.holds, block.of("holds"))
    walkable = {decision.name for decision in walkable_decisions(program)}
    for lacking in sorted({name.lower(), *decisions_used(condition)} - walkable):
        message = f"`{lacking}` needs more than trial data, so its trial's states cannot be walked"
        raise refusal(message, block.of(), "give the rule a `model`, or test it with an `[[example]]`")
    if written.reading() and not tables:
        key = next(iter(written.reading()))
        raise refusal(f"`{key}` says how to read `data`, and there is none", block.of(key))
    course = read_trial(program, tables.get("data"), written.reading()).course
    return Property(written.name, block.of().line, name.lower(), written.holds, condition, course)
