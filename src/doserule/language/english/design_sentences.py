"""The sentences on the design around the decisions: doses, groups, models, trial and waivers."""

from collections.abc import Iterator

from doserule.core.alert_codes import ALERTS, WAIVABLE_FINDINGS
from doserule.core.errors import printable
from doserule.core.numbers import show
from doserule.core.registry import blamed_on
from doserule.core.words import counted, listed
from doserule.language import tree
from doserule.language.english.condition_phrases import Phrases
from doserule.language.english.vocabulary import quoted, variable_noun
from doserule.language.reads import says_how_to_treat_pending
from doserule.trial.doses import Doses, Drug

_PARTIAL_ORDER = (
    "One combination is above another if it has more of some drug and less of none, so there are pairs "
    "of which neither is above the other."
)


def setting(program: tree.Program) -> Iterator[str]:
    if program.protocol:
        yield f"This is the dose-selection rule of {quoted(program.protocol)}."
    if program.doses and program.doses.drugs:
        yield from _combinations(program.doses.drugs)
    elif program.doses:
        yield _doses(program.doses)
    if program.allows_between:
        yield "An amount between two of these may be added during the trial; levels are then counted afresh."
    if groups := program.groups:
        yield f"The decisions are for the group {quoted(groups.own)}, and count only its patients."
        yield f"The patients of {listed(list(map(quoted, groups.borrowed)))} only inform the model."


def _doses(doses: Doses) -> str:
    labels = [label if label.replace(".", "").isalnum() else quoted(label) for label in doses.labels]
    names = listed(labels) + (f" {doses.unit}" if doses.unit else "")
    if len(labels) == 1:
        return f"The only candidate dose is {names}."
    if doses.order == "unordered":
        return f"The candidate doses are {names}; no order among them is assumed."
    return f"The candidate doses{', from lowest to highest,' if doses.amounts is None else ''} are {names}."


def _combinations(drugs: tuple[Drug, ...]) -> Iterator[str]:
    parts = [
        f"{quoted(drug.name)} at {listed(list(map(show, drug.amounts)), 'or')} {drug.unit or ''}".rstrip()
        for drug in drugs
    ]
    yield f"The candidate doses are all the combinations of {' with '.join(parts)}."
    if any(0 in drug.amounts for drug in drugs):
        yield "An amount of 0 means that the drug is not given."
    yield _PARTIAL_ORDER


def model(program: tree.Program, variable: str) -> Iterator[str]:
    statement = program.models[variable]
    if variable != "tox" or statement.events != "dlt":
        which = "A separate, independent model" if len(program.models) > 1 else "A model"
        yield f"{which} gives each dose's {variable_noun(variable)}."
    if statement.events != "dlt":
        outcome = quoted(statement.events)
        yield f"It is fitted to the outcome {outcome}: in this paragraph, a DLT stands for that outcome."
    elif variable != "tox":
        yield "That is its estimate of the DLT probability."
    with blamed_on(statement.kind.name, program.source.place(statement.span)):
        wording = str(statement.settings.wording())
    yield printable(wording)
    if window := statement.settings.followup_window:
        yield f"The DLT window has a length of {show(window)}, in the unit of the patients' follow-up."
        yield (
            "A patient with no DLT and a shorter follow-up is pending, and counts in part: with p as the "
            f"DLT probability, their likelihood is 1 − p × follow-up / {show(window)}."
        )


def trial(program: tree.Program, phrases: Phrases) -> Iterator[str]:
    plan, doses = program.trial, program.doses
    if not (plan and doses):
        return
    yield f"Patients are enrolled in cohorts, and the first cohort is treated at {doses.named(plan.start)}."
    yield from _cohort_sizes(plan.sizes, phrases)
    yield f"After each cohort, the decision {quoted(tree.NEXT_DOSE)} gives the dose for the next one."
    if plan.backfill:
        yield (
            f"If the decision {quoted(plan.backfill)} then gives one dose, that dose is given to "
            f"{counted(plan.backfill_size, 'backfill patient')} beside the cohort."
        )
        yield "Backfill patients count towards the trial's size after the cohort, and are cut to fit it."
    yield (
        f"The trial ends when {quoted(tree.NEXT_DOSE)} selects no dose, or once it has "
        f"{counted(plan.max_patients, 'patient')}; the last cohort is cut short to fit that number."
    )
    yield f"The trial's result is the decision {quoted(plan.result)}, made on the data at that point."
    if plan.result != tree.NEXT_DOSE:
        yield "Before the trial has ended, it is reported as an interim result."
    yield "If the next dose or the result is undecided, the trial counts as undecided."
    if not says_how_to_treat_pending(program):
        yield "While patients are pending, a decision stands only if their outcomes cannot change it."


def _cohort_sizes(sizes: tuple[tree.Node, ...], phrases: Phrases) -> Iterator[str]:
    numbers = [phrases.of_others.value(size).text for size in sizes]
    is_stated = all(isinstance(size, tree.Literal) for size in sizes)
    if is_stated and len(set(numbers)) == 1:
        yield f"Each cohort has {counted(int(numbers[0]), 'patient')}."
        return
    choices = listed(list(dict.fromkeys(numbers)), "or")
    if is_stated:
        yield f"A cohort has {choices} evaluable patients."
    else:
        yield f"A cohort's number of patients is {choices} at its dose, on the data from before that cohort."
    weights = [numbers.count(number) for number in dict.fromkeys(numbers)]
    if len(set(weights)) > 1:
        yield f"For simulation, the chances of these are in the ratio {' : '.join(map(str, weights))}."
    elif len(weights) > 1:
        yield "For simulation, these are equally likely."


def waivers(program: tree.Program) -> Iterator[str]:
    for code, waiver in program.waivers.items():
        kind, meaning = ("alert", ALERTS[code]) if code in ALERTS else ("finding", WAIVABLE_FINDINGS[code])
        yield f"The {kind} {quoted(code)} ({meaning}) is waived, with the reason {quoted(waiver.reason)}."
    if program.waivers.keys() & ALERTS.keys():
        yield "A waived alert is still reported, but does not make a decision provisional."
