import itertools
import re

import numpy as np
import pytest
from design_rules import BLRM, BOIN, THREE_PLUS_THREE
from every_statement import EVERY_STATEMENT
from hypothesis import given, settings
from hypothesis import strategies as st
from random_rules import rules

from doserule.core import registry
from doserule.core.errors import DoseRuleError
from doserule.core.values import Type, truths
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide_batch
from doserule.language.compiler import compile_rule
from doserule.language.english import explain
from doserule.trial.doses import Doses

DOSES = Doses(("5", "10", "20", "100"))
_draw, _SHAPE = np.random.default_rng(1).choice, (4, 300)
TABLES = {
    "target": _draw([0, 0.05, 0.2, 0.25, 0.3, 0.5, 1], _SHAPE),
    "risk": _draw([0, 0.05, 0.2, 0.25, 0.3], _SHAPE),
    "n": _draw([0.0, 1, 3, 6], _SHAPE),
    "flag": truths(_draw([True, False], _SHAPE)),
    "current": truths(np.arange(4)[:, None] == _draw(5, _SHAPE[1])),
}


def english(text):
    return "\n".join(explain(compile_rule(text, "case.rule")))


def eligible_if(condition):
    end = "select all; else none"
    return english(
        f"doses 10, 20 mg; decision mtd {{ {end} }} decision b {{ eligible where {condition}; {end} }}"
    )


def test_the_full_example_reads_as_a_protocol():
    setting, model, terms, overview, proposal, mtd, undecided = explain(compile_rule(BLRM, "case.rule"))
    assert setting.endswith("“ABC-101, section 9.4”. The candidate doses are 10, 20, 40, 60 and 80 mg.")
    assert model == compile_rule(BLRM, "case.rule").model.settings.wording()
    assert terms.startswith(
        "A dose's target probability is the posterior probability that its DLT probability is "
        "at least 0.16 and below 0.33."
    )
    assert (
        "In every decision, a dose is admissible only if its overdose probability is at most 0.25" in overview
    )
    assert proposal == (
        "The decision “proposal” is made as follows. Here a candidate dose is admissible only if, in "
        "addition, the candidate dose is "
        "at most twice the current dose. Among the admissible doses, the rule selects the dose with the "
        "highest target probability. If several doses are tied, it selects from them the lowest dose. If "
        "there is no admissible dose, no dose is selected, and the outcome is reported as "
        "“all doses too toxic”."
    )
    assert (
        "Check 2 requires that it has at least 6 patients. If this fails, no dose is selected, and the "
        "outcome is reported as “fewer than 6 patients at the dose”."
    ) in mtd
    assert "The first failure ends the decision: it does not move on to another dose." in mtd
    assert undecided.startswith("An unresolved tie leaves a decision undecided")


def test_boin_states_its_estimate_and_its_tie_rule():
    text = english(BOIN)
    assert "over the doses that meet the condition “kept” and have been tried" in text
    assert "selects the dose whose estimate is closest to 0.3." in text
    assert "the highest dose at which the estimate is below 0.3 or, if there is none, the lowest dose" in text


def test_three_plus_three_lists_its_cases_and_states_its_trial():
    text = english(THREE_PLUS_THREE)
    assert "at least one of the following holds:\n- " in text
    assert "the first cohort is treated at 10 mg. Each cohort has 3 patients." in text
    assert "once it has 36 patients" in text
    assert "The trial's result is the decision “mtd”" in text


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("overdose < 25%", "its overdose probability is below 0.25"),
        ("0.25 >= overdose", "its overdose probability is at most 0.25"),
        ("not efficacy < 0.1234567890123456", "its efficacy is at least 0.1234567890123456"),
        ("0.1 < target <= 0.3", "its target probability is above 0.1 and at most 0.3"),
        ("dose <= 22.5", "it is at most 22.5 mg"),
        ("dlt < 2 and sum(n) > 12", "it has fewer than 2 DLTs and the total number of patients is above 12"),
        ("dlt / n < 1 / 3", "its number of DLTs divided by its number of patients is below 1/3"),
        ('schedule != "weekly"', "its schedule is not “weekly”"),
        ("least(auc, 2, 3) > 1", "the least of its “auc” value, 2 and 3 is above 1"),
        ("pending == 0", "its number of pending patients is 0"),
        (
            "round(logit(target), 2) > 1",
            "(the logit of its target probability) rounded to 2 decimal places is above 1",
        ),
    ],
)
def test_a_condition_is_stated_exactly(condition, words):
    assert f"A dose is eligible if {words}. " in eligible_if(condition)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("dose <= 1.5 * max(dose where n > 0)", "# is at most 1.5 times the highest dose tried so far"),
        ("level <= level at current + 1", "# is at most 1 level above the current dose"),
        ("level >= level at mtd - 2", "# is at most 2 levels below the dose selected as “mtd”"),
        ("dose at current < 20", "the current dose is below 20 mg"),
        (
            "n < n at current + 3",
            "#'s number of patients is below (the number of patients at the current dose) plus 3",
        ),
        ("not current and dlt == 0", "# is not the current dose and # has no DLTs"),
        ("any(mtd)", "the decision “mtd” has selected a dose"),
        ("all(not flag where dose > 10)", "no dose that is above 10 mg meets the condition “flag”"),
        ("not at_or_above(dlt >= 2)", "# is not at or above any dose that has at least 2 DLTs"),
        (
            "not any(flag) or dose < min(dose where flag)",
            "# is below every dose that meets the condition “flag”",
        ),
    ],
)
def test_beside_a_second_dose_the_candidate_is_never_called_it(condition, words):
    assert f"A candidate dose is eligible if {words.replace('#', 'the candidate dose')}. " in eligible_if(
        condition
    )


def test_a_cap_that_reads_the_candidates_dlts_by_mistake_says_so():
    text = eligible_if("level <= level at current + (if n >= 0 and dlt == 0 then 1 else 0)")
    assert (
        "is eligible if the first of these cases that applies is met:\n"
        "- if the candidate dose has at least 0 patients and the candidate dose has no DLTs, "
        "then the candidate dose is at most 1 level above the current dose;\n"
        "- otherwise, the candidate dose is at or below the current dose.\n"
    ) in text


def test_nested_conditions_are_a_nested_list():
    assert (
        "A dose is eligible if both of the following hold:\n"
        "- it has been tried;\n"
        "- at least one of the following holds:\n"
        "  - it has at least 6 patients and it has fewer than 2 DLTs;\n"
        "  - none of the following holds:\n"
        "    - it has more than 0 DLTs;\n"
        "    - it is above 10 mg.\n"
        "All the eligible doses"
    ) in eligible_if("n > 0 and ((n >= 6 and dlt < 2) or not (dlt > 0 or dose > 10))")


def test_a_number_with_several_cases_is_a_list():
    assert english(
        "define step = if a > 1 then 1 else if b > 1 then -1 else 0; select all; else none"
    ).startswith(
        "A dose's step is given by the first of these cases that applies:\n"
        "- if its “a” value is above 1, then 1;\n"
        "- if its “b” value is above 1, then −1;\n"
        "- otherwise, 0.\n"
    )


@pytest.mark.parametrize(
    "words",
    [
        "all the combinations of “a” at 3, 4.5 or 6 mg with “b” at 0, 400 or 800 mg",
        "An amount of 0 means that the drug is not given",
        "The patients of “A alone” and “B alone” only inform the model",
        "gives each dose's true “eff” rate. It is fitted to the outcome “response”",
        "the posterior probability that its true “eff” rate is below 0.2",
        "their likelihood is 1 − p × follow-up / 28",
        "the candidate dose is not above the current dose",
        "each dose that has none of the others above it",
        "If so, the outcome is a stop, reported as “the MTD is found”",
        "A cohort has 3 or 4 evaluable patients. For simulation, the chances of these are in the ratio 2 : 1",
        "“extra” then gives one dose, that dose is given to 2 backfill patients",
        "is waived, with the reason “section 8.3 allows a rechallenge”",
    ],
)
def test_every_statement_of_a_combination_design_is_in_its_english(words):
    assert words in english(EVERY_STATEMENT)


def test_the_english_says_that_doses_may_be_added():
    assert "may be added during the trial" in english("doses 10, 20 mg or between; select all; else none")


def test_a_fallback_and_an_open_tie_are_stated():
    text = english(
        "admissible where overdose <= 0.25; eligible where target > 0.05; select highest target;"
        "else select highest dose; else none"
    )
    assert (
        "If several doses are tied, the decision is undecided. If no dose is eligible, those conditions for "
        "eligibility are dropped, but admissibility still applies. Every admissible dose is then eligible."
    ) in text
    assert "If there is still no eligible dose, no dose is selected." in text


def test_a_plug_in_speaks_through_its_wording_and_is_named(monkeypatch):
    registry.find(registry.Selector, "highest")
    monkeypatch.setattr(registry, "_plugins", dict(registry._plugins))
    numbers, wording = (Type.NUMBER,) * 2, "the doses with the best {0}"
    registry.register(registry.Selector("front", lambda c, a, b: c, arguments=numbers, wording=wording))
    assert (
        "selects the doses with the best efficacy (by the plug-in “front”, from the overdose probability)."
    ) in english("select by front(efficacy, overdose); ties all; else none")


def test_a_label_cannot_drive_a_terminal():
    assert "\x1b" not in english('select all; else none "\x1b[2J"')


@pytest.mark.parametrize("form", ["count(0 < # < 3 < dose)", "min(level where n > 0 and level < #)"])
def test_deep_nesting_is_not_spelt_out_over_and_over(form):
    nested = "2"
    for _ in range(30):
        nested = form.replace("#", nested)
    assert len(english(f"select highest {nested}; else none")) < 5000


@pytest.mark.parametrize(
    "form",
    ["at_or_above(# where n > 1)", "any(not # and current)", "not dose <= dose at (#)", "(#) at current"],
)
def test_nor_are_deeply_nested_conditions(form):
    nested = "n > 0"
    for _ in range(22):
        nested = form.replace("#", nested)
    assert (
        len(english(f"doses a = 1, 2 with b = 1, 2; eligible where {nested}; select all; else none")) < 5000
    )


NUMBER_FORMS = ["# + 1", "2 * #", "dose - #", "# / n", "-#", "abs(#)", "abs(# - 1)", "least(#, n)", "max(#)"]
NUMBER_FORMS += ["# at current", "sum(# where flag)", "max(dose where dose <= #)", "n at (level == #)"]
NUMBER_FORMS += ["if flag then 1 else #", "if flag then # else 1", "count(n > #)", "min(level where n > #)"]
CONDITION_FORMS = ["not #", "# and flag", "flag and #", "# or flag", "flag or #", "any(#)", "all(#)"]
CONDITION_FORMS += ["any(flag where #)", "all(# where flag)", "# at current", "flag at #", "# == flag"]
CONDITION_FORMS += ["if flag then current else #", "level < min(level where #)", "count(#) > 1"]
CONDITION_FORMS += ["at_or_above(#)", "n > (if # then 1 else 3)"]


@pytest.mark.parametrize(
    ("forms", "leaves"),
    [
        (NUMBER_FORMS, ["n", "level", "dose", "3", "level at current"]),
        (
            CONDITION_FORMS,
            ["current", "n > 0", "dose == dose at current", "0 < risk < 0.3", "1 < count(flag)"],
        ),
    ],
)
def test_expressions_that_differ_only_in_grouping_read_differently(forms, leaves):
    seen = {}
    for outer, inner, leaf in itertools.product(forms, forms, leaves):
        text = outer.replace("#", f"({inner.replace('#', f'({leaf})')})")
        try:
            program = compile_rule(f"define x = {text}; select all; else none", "case.rule")
        except DoseRuleError:
            continue
        values = np.broadcast_to(Evaluator(program.source, DOSES, TABLES)(program.definitions["x"]), _SHAPE)
        other, expected = seen.setdefault(explain(program)[0], (text, values))
        assert np.array_equal(values, expected, equal_nan=True), (text, other)
    assert len(seen) > 500


SWAPS = [
    ["<", "<=", ">", ">=", "==", "!="],
    ["+", "-", "*", "/"],
    ["and", "or"],
    ["not", ""],
    ["highest", "lowest"],
    ["min", "max", "sum"],
    ["any", "all"],
    ["least", "greatest"],
    ["target", "risk", "n", "dose", "level"],
    ["admissible", "eligible", "selected", "first"],
    ["0.0", "0.05", "0.2", "0.25", "0.3", "0.5", "1.0"],
    ['"r0"', '"r1"', '"last"', ""],
]


def mutants(text, random):
    """The rule with one word swapped for another of its kind, or with one statement left out."""
    words = re.findall(r'"\w+"|[\w.]+|[<>=!]=|\S', text)
    swaps = [(i, new) for i, word in enumerate(words) for kind in SWAPS if word in kind for new in kind]
    for i, new in random.sample(swaps, min(len(swaps), 8)):
        yield " ".join([*words[:i], new, *words[i + 1 :]])
    statements = text.split(";")
    del statements[random.randrange(len(statements))]
    yield ";".join(statements)


def behaviour(program):
    outcomes = decide_batch(program, DOSES, TABLES)
    return [
        (one.selected.tolist(), one.undecided.tolist(), [i >= 0 and (d.labels[i] or "") for i in one.label])
        for d, one in zip(program.decisions, outcomes.values(), strict=True)
    ]


@settings(max_examples=50)
@given(rules(), st.randoms(use_true_random=True))
def test_rules_that_act_differently_never_get_the_same_english(rule, random):
    seen = {}
    for text in (rule[0], *mutants(rule[0], random)):
        try:
            program = compile_rule(text, "case.rule")
        except DoseRuleError:
            continue
        other = seen.setdefault(tuple(explain(program)), program)
        assert other is program or behaviour(other) == behaviour(program)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.16 <= tox", "0.16 < tox"),
        ("tox >= 0.33", "tox > 0.33"),
        ("P(tox >= 0.33)", "quantile(tox, 0.33)"),
        ("80 mg", "80 g"),
        ("sd = [2, 1]", "sd = [1, 2]"),
        ("admissible where dose", "eligible where dose"),
        ("ties lowest dose", "ties all"),
        ("n >= 6 else", "sum(n) >= 6 else"),
        ("no dose confirmed", "no dose"),
        ("80 mg", "80 mg or between"),
    ],
)
def test_an_amendment_shows_in_the_english(old, new):
    assert english(BLRM.replace(old, new)) != english(BLRM)
