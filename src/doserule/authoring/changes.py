"""How the texts of two rules differ, and which of those differences a table of values cannot show."""

from collections.abc import Hashable, Iterator
from typing import Literal

from doserule.language import tree
from doserule.language.meaning import unshared_statements
from doserule.language.queries import quantity_of, shape, variable_of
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
    kind: Literal["doses", "model", "trial", "group", "waiver", "definition", "decision", "evidence"]
    name: str | None = None
    message: str


def differing_statements(first: Program, second: Program) -> Iterator[Statement]:
    for side, line, text in unshared_statements(first, second):
        yield Statement(rule="second" if side else "first", line=line, text=text)


def same_but_for_model(first: Program, second: Program) -> bool:
    def others(program: Program) -> list[str]:
        models = {model.span for model in program.models.values()}
        return [meaning for span, meaning in program.statements if span not in models]

    return others(first) == others(second)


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
    quantity = quantity_of(definition.body)
    return (variable_of(definition.body), quantity) if quantity else shape(definition.body)


def changes(first: Program, second: Program) -> Iterator[Change]:
    """What makes two rules differ even if they treat every summary alike."""
    if _doses(first) != _doses(second):
        yield Change(kind="doses", message="the `doses` differ")
    if _models(first) != _models(second):
        yield Change(kind="model", message="the `model` or its prior differs")
    if _trial(first) != _trial(second):
        yield Change(kind="trial", message="the `trial` differs; `doserule simulate` shows the effect")
    if _groups(first) != _groups(second):
        yield Change(kind="group", message="the `group`, or those that it borrows from, differs")
    for code in sorted(first.waivers.keys() ^ second.waivers.keys()):
        message = f"only the {'first' if code in first.waivers else 'second'} rule waives `{code}`"
        yield Change(kind="waiver", name=code, message=message)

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
    if doses is None:
        return None
    drugs = [(drug.name, unit_key(drug.unit or "")) for drug in doses.drugs]
    labels = list(map(dose_key, doses.labels))
    return labels, unit_key(doses.unit or ""), doses.order, drugs, program.allows_between


def _models(program: Program) -> object:
    return {name: (one.kind.name, one.settings, one.events) for name, one in program.models.items()}


def _groups(program: Program) -> object:
    groups = program.groups
    return groups and (groups.own.lower(), {name.lower() for name in groups.borrowed})


def _trial(program: Program) -> object:
    trial, labels = program.trial, program.doses.labels if program.doses else ()
    if trial is None:
        return None
    start, sizes = dose_key(labels[trial.start]), sorted(map(shape, trial.sizes))
    return start, sizes, trial.max_patients, trial.result, trial.backfill, trial.backfill_size
