"""The paragraphs in order, and the sentences on definitions and decisions."""

from collections.abc import Iterable, Iterator, Sequence

from doserule.core.errors import printable
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.compiler import BARE_DECISION
from doserule.language.drugs import is_a_dose
from doserule.language.english import design_sentences, outlines
from doserule.language.english.condition_phrases import Phrases
from doserule.language.english.noun_phrases import CANDIDATE, IT, SELECTED
from doserule.language.english.vocabulary import is_condition, noun, quoted
from doserule.language.queries import is_named, ranked_by, varies_by_dose
from doserule.language.tree import Node
from doserule.trial.columns import FROM_HISTORY

_TERMS = {
    "level": "Dose levels count from 1 at the lowest dose.",
    "current": "The current dose is the dose given to the last cohort.",
    "pending": "A patient is pending while it is not yet known whether they have had a DLT.",
    "streak": "Only the current dose has any of the latest cohorts in a row.",
}
_BINDING = "A dose that is not admissible is never selected."
_UNDECIDED = (
    "An unresolved tie leaves a decision undecided, and so does an unknown value on which a dose's "
    "eligibility, the ranking or a requirement depends. An undecided decision recommends nothing."
)


def explain(program: tree.Program) -> list[str]:
    """The rule in English, a paragraph to an item.

    Within a paragraph, a line that starts with "- " is an item of a list, indented by two spaces a level.
    """
    phrases, decisions = Phrases(program.doses.unit if program.doses else None), program.decisions
    several, combined = len(decisions) > 1, bool(program.doses and program.doses.drugs)
    pairs = zip(decisions[0].admissible, decisions[-1].admissible, strict=False)
    shared = [first for first, last in pairs if several and first is last]
    paragraphs = [
        design_sentences.setting(program),
        *(design_sentences.model(program, variable) for variable in program.models),
        _terms(program, phrases),
        _overview(decisions, shared, phrases) if several else [],
        *(_decision(decision, several, len(shared), phrases, combined) for decision in decisions),
        design_sentences.trial(program, phrases),
        design_sentences.waivers(program),
        [_UNDECIDED],
    ]
    return list(filter(None, map(_paragraph, paragraphs)))


def _paragraph(sentences: Iterable[str]) -> str:
    """Sentences run on, except that the one after a list starts a line."""
    text = ""
    for sentence in sentences:
        text += sentence + ("\n" if "\n" in sentence else " ")
    return "\n".join(map(printable, text.rstrip().split("\n")))


def _terms(program: tree.Program, phrases: Phrases) -> Iterator[str]:
    for definition in program.definitions.values():
        yield _definition(definition, phrases.for_sentence([definition.body]))
    names = {node.name: node for node in program.nodes() if isinstance(node, tree.Name)}
    columns = {name: node for name, node in names.items() if node.kind == "column"}
    if supplied := [
        noun(node) for name, node in columns.items() if name not in (*FROM_HISTORY, "dose", "level")
    ]:
        yield f"Each dose's {listed(supplied)} {'are' if supplied[1:] else 'is'} supplied with the evidence."
        if program.trial:
            yield "A value that comes from the trial data is the number of patients who had that outcome."
    if any(name.startswith("level(") for name in names):
        yield "Each drug's levels count from 1 at its lowest amount."
    yield from (sentence for name, sentence in _TERMS.items() if name in columns)


def _definition(definition: tree.Defined, phrases: Phrases) -> str:
    own, name = varies_by_dose(definition), quoted(definition.name)
    if is_condition(definition):
        subject = f"{_a_dose(phrases)} meets the condition {name}" if own else f"The condition {name} holds"
        return outlines.all_of([definition.body], phrases).sentence(f"{subject} if")
    subject = f"{_a_dose(phrases)}'s {noun(definition)}" if own else f"The {noun(definition)}"
    return outlines.value_of(definition.body, phrases).sentence(f"{subject} is")


def _a_dose(phrases: Phrases) -> str:
    """How a sentence introduces the dose that it is about."""
    return "A dose" if phrases.subject == IT else "A candidate dose"


def _overview(
    decisions: Sequence[tree.Decision], shared: list[tree.Clause], phrases: Phrases
) -> Iterator[str]:
    names = listed([quoted(decision.name) for decision in decisions])
    yield f"The rule makes {len(decisions)} decisions, in this order: {names}."
    if shared:
        yield _clauses("In every decision, a {dose} is admissible only if", shared, phrases)
        yield _BINDING


def _decision(
    decision: tree.Decision, several: bool, shared: int, phrases: Phrases, combined: bool
) -> Iterator[str]:
    if several or decision.name != BARE_DECISION:
        yield f"The decision {quoted(decision.name)} is made as follows."
    if own := decision.admissible[shared:]:
        if shared:
            yield _clauses("Here a {dose} is admissible only if, in addition,", own, phrases)
        else:
            yield _clauses("A {dose} is admissible only if", own, phrases)
            yield _BINDING
    first, *fallbacks = decision.branches
    pool = "eligible" if first.eligible or fallbacks else "admissible" if decision.admissible else "candidate"
    for branch in decision.branches:
        then = "" if branch is first else "then "
        if then:
            lack = "no dose is eligible" if branch is fallbacks[0] else "there is still no eligible dose"
            yield f"If {lack}, those conditions for eligibility are dropped, but admissibility still applies."
        if branch.eligible:
            subject = "An admissible {dose}" if decision.admissible else "A {dose}"
            yield _clauses(f"{subject} is {then}eligible if", branch.eligible, phrases)
        elif fallbacks:
            yield f"Every admissible dose is {then}eligible."
        yield from _selection(branch.steps, pool, phrases, combined)
        yield from _requirements(branch, phrases)
    yield f"If there is {'still no' if fallbacks else 'no'} {pool} dose, {_no_dose(decision.label)}."


def _selection(steps: Sequence[tree.Step], pool: str, phrases: Phrases, combined: bool) -> Iterator[str]:
    if steps[0].selector is None:
        yield f"All the {pool} doses are selected, as a set."
        return
    yield f"Among the {pool} doses, the rule selects {_choice(steps[0], phrases, combined)}."
    tie = "If several doses are tied"
    for step in steps[1:]:
        kept = f"from them {_choice(step, phrases, combined)}" if step.selector else "them all, as a set"
        yield f"{tie}, it selects {kept}."
        tie = "If several doses are still tied"
    if steps[-1].selector and (combined or not any(map(_ranks_by_dose, steps))):
        yield f"{tie}, the decision is undecided."


def _ranks_by_dose(step: tree.Step) -> bool:
    score = ranked_by(step)
    return score is not None and is_named(score, "dose", "level")


def _choice(step: tree.Step, phrases: Phrases, combined: bool) -> str:
    assert step.selector
    end, score = step.selector.extreme, ranked_by(step)
    if combined and score and is_a_dose(score):
        return f"each dose that has none of the others {'above' if end == 'highest' else 'below'} it"
    if _ranks_by_dose(step):
        return f"the {end} dose"
    match score:
        case tree.Call(arguments=(tree.Arithmetic(operator="-") as gap,)) if (
            score.function.is_size and score.function.keeps_scale and not varies_by_dose(gap.right)
        ):
            subject, goal = phrases.of_others.value(gap.left), phrases.value(gap.right)
            side = "closest to" if end == "lowest" else "farthest from"
            return f"the dose whose {subject.bare} is {side} {goal.tight}"
        case tree.If(then=tree.Name(name="level"), otherwise=tree.Negative(operand=tree.Name(name="level"))):
            which = phrases.which(score.condition).text
            if end == "highest":
                return f"the highest dose {which} or, if there is none, the lowest dose"
    if score:
        own = phrases.for_sentence([score])
        if (phrase := own.value(score)).tight != phrase.text:
            return f"the dose with the {end} score, where {_a_dose(own).lower()}'s score is {phrase.text}"
    return phrases.of_others.worded(step.selector, step.arguments)


def _requirements(branch: tree.Branch, phrases: Phrases) -> Iterator[str]:
    clauses, is_set = branch.requirements, branch.steps[-1].selector is None
    subject = "Each selected dose" if is_set else "The selected dose"
    if len(clauses) > 1:
        yield f"{subject} then goes through {len(clauses)} checks, in order."
    for number, clause in enumerate(clauses, 1):
        own = phrases.for_sentence([clause.condition], SELECTED)
        if clause.stops:
            lead = (
                f"Check {number} is whether" if len(clauses) > 1 else f"{subject} is then checked for whether"
            )
            yield outlines.all_of(tree.children(clause.condition), own).sentence(lead)
            where = " for any of them" if is_set else ""
            yield f"If so{where}, the outcome is a stop, reported as {quoted(clause.label or '')}."
        else:
            lead = (
                f"Check {number} requires"
                if len(clauses) > 1
                else f"{subject} must then meet the requirement"
            )
            yield outlines.all_of([clause.condition], own).sentence(f"{lead} that")
            yield f"If this fails, {_no_dose(clause.label)}."
    if clauses:
        endings = sorted({"stop" if clause.stops else "failure" for clause in clauses})
        which = "The first" if len(clauses) > 1 else "A"
        yield f"{which} {listed(endings, 'or')} ends the decision: it does not move on to another dose."


def _no_dose(label: str | None) -> str:
    return "no dose is selected" + (f", and the outcome is reported as {quoted(label)}" if label else "")


def _clauses(lead: str, clauses: Sequence[tree.Clause], phrases: Phrases) -> str:
    """A sentence on some clauses together. In `lead`, `{dose}` stands for the dose that they judge."""
    conditions: list[Node] = [clause.condition for clause in clauses]
    own = phrases.for_sentence(conditions)
    dose = "candidate dose" if own.subject == CANDIDATE else "dose"
    return outlines.all_of(conditions, own).sentence(lead.format(dose=dose))
