"""How the texts of two rules differ, and which of those differences a table of values cannot show."""

from collections.abc import Hashable, Iterator
from typing import Literal

from doserule.language import tree
from doserule.language.meaning import unshared_statements
from doserule.language.queries import quantity_of, shape
from doserule.language.reads import posterior_definitions
from doserule.language.tree import Program
from doserule.records.base import Record
from doserule.trial.doses import dose_key, unit_key


class Statement(Record):
    """One that only this rule has, at this point."""

    rule: Literal["first", "second"]
    line: int
    text: str


class Change(Record):
    kind: Literal["doses", "model", "trial", "definition", "decision", "evidence"]
    name: str | None = None
    message: str


def differing_statements(first: Program, second: Program) -> Iterator[Statement]:
    for side, line, text in unshared_statements(first, second):
        yield Statement(rule="second" if side else "first", line=line, text=text)


def same_but_for_model(first: Program, second: Program) -> bool:
    ours, theirs = (
        [
            meaning
            for span, meaning in program.statements
            if not (program.model and span == program.model.span)
        ]
        for program in (first, second)
    )
    return ours == theirs


def paired_decisions(first: Program, second: Program) -> list[tuple[tree.Decision, tree.Decision]]:
    """By name. The rest are taken to be renamed, in order, if both rules have as many left."""
    ours, theirs = ({one.name: one for one in program.decisions} for program in (first, second))
    left, right = [n for n in ours if n not in theirs], [n for n in theirs if n not in ours]
    renamed = dict(zip(left, right, strict=True)) if len(left) == len(right) else {}
    return [
        (one, theirs[other]) for name, one in ours.items() if (other := renamed.get(name, name)) in theirs
    ]


def quantity_key(definition: tree.Defined) -> Hashable:
    """The same for two posterior definitions that ask for the same thing."""
    return quantity_of(definition.body) or shape(definition.body)


def changes(first: Program, second: Program) -> Iterator[Change]:
    """What makes two rules differ even if they treat every summary alike."""
    if _doses(first) != _doses(second):
        yield Change(kind="doses", message="the `doses` differ")
    if _model(first) != _model(second):
        yield Change(kind="model", message="the `model` or its prior differs")
    if _trial(first) != _trial(second):
        yield Change(kind="trial", message="the `trial` differs; `doserule simulate` shows the effect")

    ours, theirs = (
        {name: quantity_key(one) for name, one in posterior_definitions(program).items()}
        for program in (first, second)
    )
    for name, key in (ours | theirs).items():
        if name in ours and name in theirs:
            if ours[name] != key:
                yield Change(kind="definition", name=name, message=f"`{name}` is defined differently")
        elif key not in (theirs if name in ours else ours).values():
            message = (
                f"only the {'first' if name in ours else 'second'} rule defines `{name}` over the posterior"
            )
            yield Change(kind="definition", name=name, message=message)

    pairs = [(one.name, other.name) for one, other in paired_decisions(first, second)]
    for name, other in pairs:
        if name != other:
            yield Change(kind="decision", name=name, message=f"the decision `{name}` is renamed `{other}`")
    for side, (program, fate) in enumerate(((first, "removed"), (second, "added"))):
        for name in (one.name for one in program.decisions):
            if name not in (pair[side] for pair in pairs):
                yield Change(kind="decision", name=name, message=f"the decision `{name}` is {fate}")


def _doses(program: Program) -> object:
    doses = program.doses
    return doses and (list(map(dose_key, doses.labels)), unit_key(doses.unit or ""), doses.order)


def _model(program: Program) -> object:
    return program.model and (program.model.kind.name, program.model.settings)


def _trial(program: Program) -> object:
    trial, labels = program.trial, program.doses.labels if program.doses else ()
    return trial and (dose_key(labels[trial.start]), shape(trial.sizes[0]), trial.max_patients, trial.result)
