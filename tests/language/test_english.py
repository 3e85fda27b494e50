import itertools
import re

import numpy as np
import pytest
from design_rules import BLRM, BOIN, THREE_PLUS_THREE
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


def test_the_full_example_reads_as_a_protocol():
    setting, model, terms, overview, proposal, mtd, undecided = english(BLRM).split("\n")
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
        "The decision “proposal” is made as follows. Here a dose is admissible only if, in addition, it is "
        "at most twice the current dose. Among the admissible doses, the rule selects the dose with the "
        "highest target probability. If several doses are tied, it selects from them the lowest dose. If "
        "there is no admissible dose, no dose is selected, and the outcome is reported as "
        "“all doses too toxic”."
    )
    assert (
        "Requirement 2 is that it has at least 6 patients. If this fails, no dose is selected, and the "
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
    assert "at least one of the following holds: (1) its step is 0, it has exactly 3 patients and" in text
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
        ("dose <= 1.5 * max(dose where n > 0)", "it is at most 1.5 times the highest dose tried so far"),
        ("level <= level at current + 1", "it is at most 1 level above the current dose"),
        ("level >= level at mtd - 2", "it is at most 2 levels below the dose selected as “mtd”"),
        ("dlt < 2 and sum(n) > 12", "it has fewer than 2 DLTs and the total number of patients is above 12"),
        ("dose at current < 20", "the current dose is below 20 mg"),
        ("dlt / n < 1 / 3", "its number of DLTs divided by its number of patients is below 1/3"),
        ("any(mtd)", "the decision “mtd” has selected a dose"),
        ("all(not flag where dose > 10)", "no dose that is above 10 mg meets the condition “flag”"),
        ('schedule != "weekly"', "its schedule is not “weekly”"),
        ("least(auc, 2, 3) > 1", "the least of its “auc” value, 2 and 3 is above 1"),
        ("not (current and mtd)", "it is not true that (it is the current dose and it is selected as “mtd”)"),
    ],
)
def test_a_condition_is_stated_exactly(condition, words):
    end = "select all; else none"
    text = f"doses 10, 20 mg; decision mtd {{ {end} }} decision b {{ eligible where {condition}; {end} }}"
    assert f"A dose is eligible if {words}. " in english(text)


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


NUMBER_FORMS = ["# + 1", "2 * #", "dose - #", "# / n", "-#", "abs(#)", "abs(# - 1)", "least(#, n)", "max(#)"]
NUMBER_FORMS += ["# at current", "sum(# where flag)", "max(dose where dose <= #)", "n at (level == #)"]
NUMBER_FORMS += ["if flag then 1 else #", "if flag then # else 1", "count(n > #)", "min(level where n > #)"]
CONDITION_FORMS = ["not #", "# and flag", "flag and #", "# or flag", "flag or #", "any(#)", "all(#)"]
CONDITION_FORMS += ["any(flag where #)", "all(# where flag)", "# at current", "flag at #", "# == flag"]
CONDITION_FORMS += ["if flag then current else #", "level < min(level where #)", "count(#) > 1"]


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
    ],
)
def test_an_amendment_shows_in_the_english(old, new):
    assert english(BLRM.replace(old, new)) != english(BLRM)
