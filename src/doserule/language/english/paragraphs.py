"""The paragraphs: doses, model, definitions, each decision, and the trial."""

from collections.abc import Iterator, Sequence

from doserule.core.errors import printable
from doserule.core.registry import blamed_on
from doserule.core.words import counted, listed
from doserule.language import tree
from doserule.language.compiler import BARE_DECISION
from doserule.language.english.conditions import Phrases
from doserule.language.english.vocabulary import is_condition, noun, quoted
from doserule.language.expressions import BUILT_IN_COLUMNS
from doserule.language.queries import conjuncts, is_named, ranked_by, varies_by_dose
from doserule.language.tree import Node, walk
from doserule.trial.doses import Doses

_TERMS = {
    "level": "Dose levels count from 1 at the lowest dose.",
    "current": "The current dose is the dose given to the last cohort.",
}
_RUNNING_TEXT = 150
"""Characters. Conditions that are longer than this, together, are easier to follow as a list."""
_BINDING = "A dose that is not admissible is never selected."
_UNDECIDED = (
    "An unresolved tie leaves a decision undecided, and so does an unknown value on which a dose's "
    "eligibility, the ranking or a requirement depends. An undecided decision recommends nothing."
)


def explain(program: tree.Program) -> list[str]:
    """The rule in English, a paragraph to an item."""
    phrases, decisions = Phrases(program.doses.unit if program.doses else None), program.decisions
    several = len(decisions) > 1
    pairs = zip(decisions[0].admissible, decisions[-1].admissible, strict=False)
    shared = [first for first, last in pairs if several and first is last]
    paragraphs = [
        _setting(program),
        _model(program),
        _terms(program, phrases),
        _overview(decisions, shared, phrases) if several else [],
        *(_decision(decision, several, len(shared), phrases) for decision in decisions),
        _trial(program, phrases),
        [_UNDECIDED],
    ]
    return [printable(text) for sentences in paragraphs if (text := " ".join(sentences))]


def _setting(program: tree.Program) -> Iterator[str]:
    if program.protocol:
        yield f"This is the dose-selection rule of {quoted(program.protocol)}."
    if program.doses:
        yield _doses(program.doses)


def _doses(doses: Doses) -> str:
    labels = [label if label.replace(".", "").isalnum() else quoted(label) for label in doses.labels]
    names = listed(labels) + (f" {doses.unit}" if doses.unit else "")
    if len(labels) == 1:
        return f"The only candidate dose is {names}."
    if doses.order == "unordered":
        return f"The candidate doses are {names}; no order among them is assumed."
    return f"The candidate doses{', from lowest to highest,' if doses.amounts is None else ''} are {names}."


def _model(program: tree.Program) -> Iterator[str]:
    if model := program.model:
        with blamed_on(model.kind.name, program.source.place(model.span)):
            wording = str(model.settings.wording())
        yield wording


def _terms(program: tree.Program, phrases: Phrases) -> Iterator[str]:
    for definition in program.definitions.values():
        own, name = varies_by_dose(definition), quoted(definition.name)
        if is_condition(definition):
            subject = f"A dose meets the condition {name}" if own else f"The condition {name} holds"
            yield f"{subject} if {_conditions([definition.body], phrases)}."
        else:
            subject = f"A dose's {noun(definition)}" if own else f"The {noun(definition)}"
            yield f"{subject} is {phrases.value(definition.body).text}."
    columns = {
        node.name: node
        for node in walk(program.expressions())
        if isinstance(node, tree.Name) and node.kind == "column"
    }
    if supplied := [noun(node) for name, node in columns.items() if name not in BUILT_IN_COLUMNS]:
        yield f"Each dose's {listed(supplied)} {'are' if supplied[1:] else 'is'} supplied with the evidence."
    yield from (sentence for name, sentence in _TERMS.items() if name in columns)


def _overview(
    decisions: Sequence[tree.Decision], shared: list[tree.Clause], phrases: Phrases
) -> Iterator[str]:
    names = listed([quoted(decision.name) for decision in decisions])
    yield f"The rule makes {len(decisions)} decisions, in this order: {names}."
    if shared:
        yield f"In every decision, a dose is admissible only if {_clauses(shared, phrases)}."
        yield _BINDING


def _decision(decision: tree.Decision, several: bool, shared: int, phrases: Phrases) -> Iterator[str]:
    if several or decision.name != BARE_DECISION:
        yield f"The decision {quoted(decision.name)} is made as follows."
    if own := decision.admissible[shared:]:
        if shared:
            yield f"Here a dose is admissible only if, in addition, {_clauses(own, phrases)}."
        else:
            yield f"A dose is admissible only if {_clauses(own, phrases)}."
            yield _BINDING
    first, *fallbacks = decision.branches
    pool = "eligible" if first.eligible or fallbacks else "admissible" if decision.admissible else "candidate"
    for branch in decision.branches:
        then = "" if branch is first else "then "
        if then:
            lack = "no dose is eligible" if branch is fallbacks[0] else "there is still no eligible dose"
            yield f"If {lack}, those conditions for eligibility are dropped, but admissibility still applies."
        if branch.eligible:
            subject = "An admissible dose" if decision.admissible else "A dose"
            yield f"{subject} is {then}eligible if {_clauses(branch.eligible, phrases)}."
        elif fallbacks:
            yield f"Every admissible dose is {then}eligible."
        yield from _selection(branch.steps, pool, phrases)
        yield from _requirements(branch, phrases)
    yield f"If there is {'still ' * bool(fallbacks)}no {pool} dose, {_no_dose(decision.label)}."


def _selection(steps: Sequence[tree.Step], pool: str, phrases: Phrases) -> Iterator[str]:
    if steps[0].selector is None:
        yield f"All the {pool} doses are selected, as a set."
        return
    yield f"Among the {pool} doses, the rule selects {_choice(steps[0], phrases)}."
    tie = "If several doses are tied"
    for step in steps[1:]:
        kept = f"from them {_choice(step, phrases)}" if step.selector else "them all, as a set"
        yield f"{tie}, it selects {kept}."
        tie = "If several doses are still tied"
    if steps[-1].selector and not any(map(_ranks_by_dose, steps)):
        yield f"{tie}, the decision is undecided."


def _ranks_by_dose(step: tree.Step) -> bool:
    score = ranked_by(step)
    return score is not None and is_named(score, "dose", "level")


def _choice(step: tree.Step, phrases: Phrases) -> str:
    assert step.selector
    end, score = step.selector.name, ranked_by(step)
    if _ranks_by_dose(step):
        return f"the {end} dose"
    match score:
        case tree.Call(arguments=(tree.Arithmetic(operator="-") as gap,)) if (
            score.function.name == "abs" and not varies_by_dose(gap.right)
        ):
            subject, goal = phrases.of_others.value(gap.left), phrases.value(gap.right)
            side = "closest to" if end == "lowest" else "farthest from"
            return f"the dose whose {subject.bare} is {side} {goal.tight}"
        case tree.If(then=tree.Name(name="level"), otherwise=tree.Negative(operand=tree.Name(name="level"))):
            which = phrases.which(score.condition).text
            if end == "highest":
                return f"the highest dose {which} or, if there is none, the lowest dose"
    if score and (phrase := phrases.value(score)).tight != phrase.text:
        return f"the dose with the {end} score, where a dose's score is {phrase.text}"
    return phrases.of_others.worded(step.selector, step.arguments)


def _requirements(branch: tree.Branch, phrases: Phrases) -> Iterator[str]:
    count = len(branch.requirements)
    subject = "The selected dose" if branch.steps[-1].selector else "Each selected dose"
    if count > 1:
        yield f"{subject} is then checked against {count} requirements, in order."
    for number, clause in enumerate(branch.requirements, 1):
        lead = f"Requirement {number} is" if count > 1 else f"{subject} must then meet the requirement"
        yield f"{lead} that {_clauses([clause], phrases)}."
        yield f"If this fails, {_no_dose(clause.label)}."
    if count:
        which = "The first" if count > 1 else "A"
        yield f"{which} failure ends the decision: it does not move on to another dose."


def _no_dose(label: str | None) -> str:
    return "no dose is selected" + (f", and the outcome is reported as {quoted(label)}" if label else "")


def _clauses(clauses: Sequence[tree.Clause], phrases: Phrases) -> str:
    return _conditions([clause.condition for clause in clauses], phrases)


def _conditions(conditions: Sequence[Node], phrases: Phrases) -> str:
    """The `and` of some conditions: in running text if they are simple, and otherwise as a numbered list."""
    parts = [part for condition in conditions for part in conjuncts(condition, chains=False)]
    whole, lead, joiner = None, f"{'all' if parts[2:] else 'both'} of the following hold", "and"
    if len(parts) == 1:
        whole = parts[0]
        if not (isinstance(whole, tree.Logic) and whole.operator == "or"):
            return phrases.condition(whole).text
        parts, lead, joiner = list(whole.parts), "at least one of the following holds", "or"
    stated = [phrases.condition(part) for part in parts]
    is_short = len(parts) < 4 and sum(len(phrase.text) for phrase in stated) <= _RUNNING_TEXT
    if is_short and not any(phrase.loose or phrase.trailing for phrase in stated):
        return (phrases.condition(whole) if whole else phrases.all_of(parts)).text
    items = [f"({number}) {phrase.text}" for number, phrase in enumerate(stated, 1)]
    return f"{lead}: {'; '.join(items[:-1])}; {joiner} {items[-1]}"


def _trial(program: tree.Program, phrases: Phrases) -> Iterator[str]:
    trial, doses = program.trial, program.doses
    if not (trial and doses):
        return
    yield f"Patients are enrolled in cohorts, and the first cohort is treated at {doses.named(trial.start)}."
    if isinstance(trial.sizes[0], tree.Literal):
        yield f"Each cohort has {counted(int(trial.sizes[0].value), 'patient')}."
    else:
        size = phrases.of_others.value(trial.sizes[0]).text
        yield f"A cohort's number of patients is {size} at its dose, on the data from before that cohort."
    yield f"After each cohort, the decision {quoted(tree.NEXT_DOSE)} gives the dose for the next one."
    yield (
        "The trial ends when that decision selects no dose, or once it has "
        f"{counted(trial.max_patients, 'patient')}; the last cohort is cut short to fit that number."
    )
    yield f"The trial's result is the decision {quoted(trial.result)}, made on the data at that point."
    yield "If the next dose or the result is undecided, the trial counts as undecided."
