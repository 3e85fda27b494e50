"""A rule as the paragraphs of a protocol, written from its tree so that the two cannot drift apart."""

from collections.abc import Iterator, Sequence

from doserule.core.doses import Doses
from doserule.core.errors import printable
from doserule.core.registry import blamed_on
from doserule.core.words import counted, listed
from doserule.language import tree
from doserule.language.expressions import BUILT_IN_COLUMNS
from doserule.language.phrases import Phrases, is_condition, noun, quoted
from doserule.language.queries import conjuncts, is_named, varies_by_dose
from doserule.language.tree import Node, walk

_TERMS = {
    "level": "Dose levels count from 1 at the lowest dose.",
    "current": "The current dose is the dose given to the last cohort.",
}
_UNDECIDED = (
    "An unresolved tie leaves a decision undecided, and so does an unknown value on which a dose's "
    "eligibility, the ranking or a requirement depends. An undecided decision recommends nothing."
)


def explain(program: tree.Program) -> list[str]:
    """The rule in English, a paragraph to an item."""
    phrases, decisions = Phrases(program.doses.unit if program.doses else None), program.decisions
    several = len(decisions) > 1
    shared = [c for c in decisions[0].admissible if several and c in decisions[-1].admissible]
    paragraphs = [
        _setting(program),
        _model(program),
        _terms(program, phrases),
        _overview(decisions, shared, phrases) if several else [],
        *(_decision(decision, len(shared), phrases) for decision in decisions),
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
        yield "A dose that is not admissible is never selected."


def _decision(decision: tree.Decision, shared: int, phrases: Phrases) -> Iterator[str]:
    if decision.name != "final" or shared or decision.span.end - decision.span.start == len("final"):
        yield f"The decision {quoted(decision.name)} is made as follows."
    if own := decision.admissible[shared:]:
        if shared:
            yield f"Here a dose is admissible only if, in addition, {_clauses(own, phrases)}."
        else:
            yield f"A dose is admissible only if {_clauses(own, phrases)}."
            yield "A dose that is not admissible is never selected."
    pool = "admissible" if decision.admissible else "candidate"
    for index, branch in enumerate(decision.branches):
        if index:
            dropped = "the conditions for eligibility above are set aside, but not those for admissibility"
            yield f"If no dose is {'eligible' if index == 1 else 'eligible then either'}, {dropped}."
        if branch.eligible:
            subject = "An admissible dose" if decision.admissible else "A dose"
            yield f"{subject} is {'then ' * bool(index)}eligible if {_clauses(branch.eligible, phrases)}."
        elif index or len(decision.branches) > 1:
            yield f"Every admissible dose is {'then ' * bool(index)}eligible."
        pool = "eligible" if branch.eligible or len(decision.branches) > 1 else pool
        yield from _selection(branch.steps, pool, phrases)
        yield from _requirements(branch, phrases)
    still = "still " * (len(decision.branches) > 1)
    yield f"If there is {still}no {pool} dose, {_no_dose(decision.label)}."


def _selection(steps: Sequence[tree.Step], pool: str, phrases: Phrases) -> Iterator[str]:
    if steps[0].selector is None:
        yield f"All the {pool} doses are selected, as a set."
        return
    yield f"Among the {pool} doses, the rule selects {_choice(steps[0], phrases)}."
    for index, step in enumerate(steps[1:]):
        tie = "If several doses are still tied" if index else "If several doses are tied"
        yield f"{tie}, it selects {f'from them {_choice(step, phrases)}' if step.selector else 'them all, as a set'}."
    if steps[-1].selector and not any(map(_ranks_by_dose, steps)):
        yield f"If several doses are {'still ' * (len(steps) > 1)}tied, the decision is undecided."


def _ranks_by_dose(step: tree.Step) -> bool:
    is_ranking = step.selector is not None and step.selector.name in ("highest", "lowest")
    return is_ranking and is_named(step.arguments[0], "dose", "level")


def _choice(step: tree.Step, phrases: Phrases) -> str:
    assert step.selector
    end = step.selector.name
    if end not in ("highest", "lowest"):
        return phrases.of_others.worded(step.selector, step.arguments)
    if _ranks_by_dose(step):
        return f"the {end} dose"
    match step.arguments[0]:
        case tree.Call(arguments=(tree.Arithmetic(operator="-") as gap,)) as call if (
            call.function.name == "abs" and not varies_by_dose(gap.right)
        ):
            subject, goal = phrases.of_others.value(gap.left), phrases.value(gap.right)
            return f"the dose whose {subject.bare} is {'closest to' if end == 'lowest' else 'farthest from'} {goal.tight}"
        case (
            tree.If(
                then=tree.Name(name="level"), otherwise=tree.Negative(operand=tree.Name(name="level"))
            ) as choice
        ) if end == "highest":
            return f"the highest dose {phrases.which(choice.condition).text} or, if there is none, the lowest dose"
        case score if (phrase := phrases.value(score)).loose or phrase.trailing:
            return f"the dose with the {end} score, where a dose's score is {phrase.text}"
    return phrases.of_others.worded(step.selector, step.arguments)


def _requirements(branch: tree.Branch, phrases: Phrases) -> Iterator[str]:
    if not branch.requirements:
        return
    subject = "The selected dose" if branch.steps[-1].selector else "Each selected dose"
    several = len(branch.requirements) > 1
    if several:
        yield f"{subject} is then checked against {len(branch.requirements)} requirements, in order."
    for index, clause in enumerate(branch.requirements, 1):
        lead = f"Requirement {index} is" if several else f"{subject} must then meet the requirement"
        yield f"{lead} that {_clauses([clause], phrases)}; if this fails, {_no_dose(clause.label)}."
    yield f"{'The first failure' if several else 'A failure'} ends the decision: it does not move on to another dose."


def _no_dose(label: str | None) -> str:
    return "no dose is selected" + (f", and the outcome is reported as {quoted(label)}" if label else "")


def _clauses(clauses: Sequence[tree.Clause], phrases: Phrases) -> str:
    return _conditions([clause.condition for clause in clauses], phrases)


def _conditions(conditions: Sequence[Node], phrases: Phrases) -> str:
    """The `and` of some conditions: in running text if they are simple, and otherwise as a numbered list."""
    parts = [part for condition in conditions for part in conjuncts(condition, chains=False)]
    whole, lead, joiner = None, "all of the following hold", "and"
    if len(parts) == 1:
        whole = parts[0]
        if not (isinstance(whole, tree.Logic) and whole.operator == "or"):
            return phrases.condition(whole).text
        parts, lead, joiner = list(whole.parts), "at least one of the following holds", "or"
    stated = [phrases.condition(part) for part in parts]
    if len(parts) < 4 and not any(phrase.loose or phrase.trailing for phrase in stated):
        return (phrases.condition(whole) if whole else phrases.all_of(parts)).text
    items = [f"({number}) {phrase.text}" for number, phrase in enumerate(stated, 1)]
    return f"{lead}: {'; '.join(items[:-1])}; {joiner} {items[-1]}"


def _trial(program: tree.Program, phrases: Phrases) -> Iterator[str]:
    trial, doses = program.trial, program.doses
    if not (trial and doses):
        return
    yield f"Patients are enrolled in cohorts, and the first cohort is treated at {doses.named(trial.start)}."
    if isinstance(trial.size, tree.Literal):
        yield f"Each cohort has {counted(int(trial.size.value), 'patient')}."
    else:
        size = phrases.of_others.value(trial.size).text
        yield f"A cohort's number of patients is {size} at its dose, on the data from before that cohort."
    yield f"After each cohort, the decision {quoted('next_dose')} gives the dose for the next one."
    yield (
        f"The trial ends when that decision selects no dose, or once it has {counted(trial.max_patients, 'patient')}; "
        "the last cohort is cut short if it would exceed that number."
    )
    yield f"The trial's result is the decision {quoted(trial.result)}, made on the data at that point."
    yield "If either is undecided, so is the trial."
