"""Rules side by side need the same doses. A design from the catalogue can be given a protocol's."""

from collections.abc import Sequence

from doserule.core.errors import Place, refusal
from doserule.core.source import Span
from doserule.language import tree
from doserule.language.tree import quote
from doserule.rule import Rule, parse
from doserule.simulation.eligibility import trial_of
from doserule.trial.doses import Doses, amount_of, dose_key, unit_key


def common_doses(programs: Sequence[tree.Program]) -> Doses:
    def identity(doses: Doses | None) -> object:
        assert doses is not None
        units = [unit_key(unit or "") for unit in (doses.unit, *(drug.unit for drug in doses.drugs))]
        return list(map(dose_key, doses.labels)), units, [drug.name for drug in doses.drugs]

    first = programs[0]
    differing = [one for one in programs if identity(one.doses) != identity(first.doses)]
    if differing:
        message = f"this rule's doses differ from those of {first.source.name}, so no scenario fits both"
        advice = "give them the same `doses` statement, or add --same-doses to give each the first rule's"
        raise refusal(message, Place(differing[0].source.name), advice)
    assert first.doses is not None
    return first.doses


def on_doses_of(first: Rule, rule: Rule) -> Rule:
    """The rule with the first's `doses` statement and starting dose. It has its own text and digest."""
    program, trial = rule.program, trial_of(rule.program)
    assert first.program.doses is not None
    start = first.program.doses.labels[trial_of(first.program).start]
    changes = {
        _doses_statement(program): quote(first.program.source, _doses_statement(first.program)),
        trial.start_span: f'start = "{start}"' if amount_of(start) is None else f"start = {start}",
    }
    text = rule.text
    for span, words in sorted(changes.items(), key=lambda change: -change[0].start):
        text = text[: span.start] + words + text[span.end :]
    return parse(text, program.source.name)


def _doses_statement(program: tree.Program) -> Span:
    return next(
        one.span for one in program.statements if quote(program.source, one.span).lower().startswith("doses")
    )
