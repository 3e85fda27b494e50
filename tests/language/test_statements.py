"""Stops, waivers, groups, added doses, named models, the trial's settings and arithmetic in settings."""

import math

import pytest
from every_statement import EVERY_STATEMENT
from helpers import decided, problems, underlined

import doserule
from doserule.core.words import CONTEXTUAL_WORDS
from doserule.language.added_doses import with_doses
from doserule.language.meaning import meaning_digest

END = "select highest dose; else none"
NEXT = f"decision next_dose {{ {END} }}"
TRIAL = "doses 10, 20; trial cohorts(start = 10, max_patients = 9,"
BETWEEN = f"doses 10, 20, 40 mg or between; trial cohorts(start = 20, size = 3, max_patients = 9); {NEXT}"


def program(text):
    return doserule.parse(text).program


@pytest.mark.parametrize(
    ("condition", "outcome"), [("n >= 3", "none: found"), ("n >= 6", ["40"]), ("gap > 0", "undecided")]
)
def test_a_stop_acts_as_the_opposite_requirement(condition, outcome):
    start, gap = "admissible where overdose <= 0.25; select highest dose;", [1, 1, None, 1]
    assert decided(f'{start} stop when {condition} "found"; else none', gap=gap) == outcome
    assert decided(f'{start} require not ({condition}) else none "found"; else none', gap=gap) == outcome


def test_stops_and_requirements_act_in_the_order_written():
    stop, require = 'stop when true "stopped"', 'require false else none "failed"'
    assert decided(f"select highest dose; {stop}; {require}; else none") == "none: stopped"
    assert decided(f"select highest dose; {require}; {stop}; else none") == "none: failed"


@pytest.mark.parametrize(
    "word", [*CONTEXTUAL_WORDS, "pending", "streak", "log", "round", "at_or_above", "events"]
)
def test_a_later_word_is_still_free_as_a_name(word):
    assert decided(f"define {word} = n; eligible where\n{word} > 3; {END}") == ["20"]
    assert (
        decided(f'select highest dose; stop when 1 <\n{word} "x"; else none', **{word: [0, 0, 0, 2]})
        == "none: x"
    )
    second = f"decision second {{ eligible where {word}; {END} }}"
    assert decided(f"decision {word} {{ select lowest dose; else none }} {second}") == ["10"]
    assert program(f"doses {word}, other; {END}").doses.labels == (word, "other")
    assert program(f"doses 1 {word}, 2 {word}; {END}").doses.unit == word


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("1 / 3", 1 / 3),
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("8 / 2 / 2", 2),
        ("-logit(25%)", math.log(3)),
        ("(1 + 1) * log(4) / 1.96", 2 * math.log(4) / 1.96),
        ("round(power(sqrt(2), 3), 1)", 2.8),
        ("weight", 4),
        ("weight * exp(0)", 4),
    ],
)
def test_a_setting_may_be_arithmetic_on_constants(setting, value):
    rule = doserule.parse(f"model beta(a = {setting}, b = 1); define weight = 2 + 2; {END}")
    assert rule.program.model.settings.a == pytest.approx(value, rel=1e-15)
    assert ("unused-define" in [finding.code for finding in rule.check()]) == ("weight" not in setting)


def test_a_bare_name_stays_a_text_where_a_text_fits():
    text = (
        f"doses low, high; define high = 1; trial cohorts(start = high, size = 3, max_patients = 9); {NEXT}"
    )
    assert program(text).trial.start == 1


def test_the_backfill_decision_is_not_taken_for_the_result():
    trial = program(EVERY_STATEMENT).trial
    assert (trial.result, trial.backfill, [size.value for size in trial.sizes]) == ("mtd", "extra", [3, 3, 4])


def test_a_further_model_is_fitted_to_its_own_outcome():
    rule = doserule.parse(
        "model beta(a = 1, b = 1); model response = beta(a = 1, b = 1, events = response);"
        "define risk = mean(tox); define rate = mean(response);"
        "eligible where risk < 0.5 and response > 0; select highest rate; else none"
    )
    assert {name: model.events for name, model in rule.program.models.items()} == {
        "tox": "dlt",
        "response": "response",
    }
    assert rule.reads().columns == ["response"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("section 8.3", "section 8.4"),
        ('"B alone"', '"C alone"'),
        ("logit(0.2)", "logit(0.25)"),
        ("[3, 3, 4]", "[3, 4, 4]"),
        ("events = response", "events = remission"),
        ("b = 0, 400", "b = 1, 400"),
        ("stop when n >= 9", "stop when n >= 8"),
    ],
)
def test_every_statement_is_part_of_the_digest_and_the_english(old, new):
    first, second = doserule.parse(EVERY_STATEMENT), doserule.parse(EVERY_STATEMENT.replace(old, new))
    assert first.digest != second.digest and first.explain() != second.explain()


@pytest.mark.parametrize("amounts", [[15, 30.0], ["30", "15 mg", "1.5e1MG"]])
def test_an_added_dose_takes_its_place_and_leaves_the_start_and_the_digest(amounts):
    wider = with_doses(program(BETWEEN), amounts)
    assert wider.doses.labels == ("10", "15", "20", "30", "40")
    assert wider.doses.labels[wider.trial.start] == "20"
    assert meaning_digest(wider) == doserule.parse(BETWEEN).digest


@pytest.mark.parametrize(
    ("text", "amount", "words"),
    [
        (BETWEEN, 50, "between 10 and 40 mg"),
        (BETWEEN, 5, "between 10 and 40 mg"),
        (BETWEEN, "20.0", "has it already"),
        (BETWEEN, "30 g", "not an amount in mg"),
        (BETWEEN, "12,5", "not an amount"),
        (BETWEEN, math.nan, "not an amount"),
        (BETWEEN, True, "not an amount"),
        (BETWEEN.replace(" or between", ""), 30, "does not allow"),
        (f"model crm(skeleton = [0.1, 0.2, 0.3], sd = 1); {BETWEEN}", 30, "skeleton"),
    ],
)
def test_any_other_addition_is_refused(text, amount, words):
    with pytest.raises(doserule.DoseRuleError, match=words):
        with_doses(program(text), [amount])


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("select all; stop when n >= 9; else none", "9", "lacks its reason"),
        ('select all; stop if n >= 9 "x"; else none', "if", 'stop when n >= 9 "the MTD is found"'),
        ('select all; stop wehn n >= 9 "x"; else none', "wehn", "did you mean `when`?"),
        ('select all; stopp when n >= 9 "x"; else none', "stopp", "did you mean `stop`?"),
        ('select all; stop when n >= 9 else none "x"; else none', "else", "the reason in quotes"),
        ('select all\nstop when n >= 9 "x"; else none', "all", "`;` is missing"),
        ('select all; stop when n "x"; else none', "n", "a condition is needed"),
        ('select all; stop when n > 1 "x"; else none "X"', 'stop when n > 1 "x"', "same label"),
        ('stop when n > 1 "x"; select all; else none', "select", "must come before `stop when`"),
        ('select all; else none; stop when n > 1 "x"', "stop", "`stop when` must come before `else none`"),
        (f'waive "above-toxic" because "x"; {END}', '"above-toxic"', "did you mean `above-toxic-dose`?"),
        (f'waive "no-tie-rule" because "x"; {END}', '"no-tie-rule"', "cannot be waived"),
        (f'waive "anything" because "x"; {END}', '"anything"', "the alerts are"),
        (f'waive "short-cohort"; {END}', '"short-cohort"', "expected `because`"),
        (f'waive "short-cohort" because " "; {END}', '" "', "empty"),
        (f'waive short-cohort because "x"; {END}', "short", "a text in quotes"),
        (
            f'waive "short-cohort" because "x"; waive "Short-cohort" because "y"; {END}',
            '"Short-cohort"',
            "already",
        ),
        (f'decision a {{ waive "short-cohort" because "x"; {END} }}', "waive", "inside a decision"),
        (f'group "A" borrows "B"; {END}', '"B"', "expected `from`"),
        (f'group "A" borrow from "B"; {END}', "borrow", "did you mean `borrows`?"),
        (f'group "A" borrows from "B" and "C"; {END}', "and", '"A alone", "B alone"'),
        (f'group "A" borrows from "B", "a"; {END}', '"a"', "listed twice"),
        (f'group "A" borrows from "B"; group "C" borrows from "D"; {END}', "group", "second `group`"),
        (
            f'group "A" borrows from "B"; model beta(a = 1, b = 1); {END}',
            "model beta(a = 1, b = 1)",
            "pass over",
        ),
        (f"doses 10, 20 mg between; {END}", "between", "`or between`"),
        (f"doses D1, D2 or between; {END}", "between", "needs the amounts"),
        (f"doses 1, 2 unordered or between; {END}", "between", "needs the amounts"),
        (f"model beta(a = logit(20), b = 1); {END}", "logit(20)", "has no value"),
        (f"model beta(a = 1 / 0, b = 1); {END}", "1 / 0", "has no value"),
        (f"model beta(a = 2 * n, b = 1); {END}", "n", "not a constant"),
        (f"model beta(a = logti(0.7), b = 1); {END}", "logti", "did you mean `logit`?"),
        (f"model beta(a = logit(0,7), b = 1); {END}", "0,7", "comma inside a number"),
        (f"model beta(a = power(2), b = 1); {END}", "power(2)", "takes 2 arguments"),
        (f"model beta(a = 2 ^ 2, b = 1); {END}", "^", "power(x, 2)"),
        (f"model blrm(reference = 1, prior = normal(0, 1)); {END}", "normal", "name each of its settings"),
        (f"model beta(a = 1, b = 1); model beta(a = 2, b = 1); {END}", "model", "its own name"),
        (f"model n = beta(a = 1, b = 1); {END}", "n", "already has a meaning"),
        (f"model e = beta(a = 1, b = 1); define e = 1; {END}", "e", "the name of a model"),
        (f"model e = beta(a = 1, b = 1); eligible where e > 0.2; {END}", "e", "mean(e)"),
        (f"model e = beta(a = 1, b = 1); define x = P(e > 20); {END}", "20", "`20%` or `0.2`"),
        (f"model e = beta(a = 1, b = 1, events = n); {END}", "events = n", "yes/no column"),
        (f"model e = beta(a = 1, b = 1, events = 3); {END}", "events = 3", "yes/no column"),
        (f"{TRIAL} size = [3, 2.5]); {NEXT}", "2.5", "whole number"),
        (
            f"{TRIAL} size = 3, backfill = extar, backfill_size = 1); {NEXT} decision extra {{ {END} }}",
            "backfill = extar",
            "`extra`",
        ),
        (
            f"{TRIAL} size = 3, backfill = extra); {NEXT} decision extra {{ {END} }}",
            "backfill = extra",
            "backfill_size",
        ),
        (f"{TRIAL} size = 3, backfill_size = 2); {NEXT}", "backfill_size = 2", "backfill = DECISION"),
        (
            f"{TRIAL} size = 3, backfill = next_dose, backfill_size = 2); {NEXT}",
            "backfill = next_dose",
            "their own",
        ),
    ],
)
def test_a_slip_is_shown_in_its_place_with_its_remedy(text, place, words):
    (problem,) = problems(text)
    assert underlined(problem) == place
    assert words in f"{problem.message} {problem.advice}"


@pytest.mark.parametrize("setting", ["a", "events"])
@pytest.mark.parametrize(("opening", "closing"), ["()", "[]", ("-", ""), ("log(", ")"), ("1 + ", "")])
def test_a_setting_of_any_depth_is_refused_in_words(setting, opening, closing):
    assert problems(f"model beta({setting} = {opening * 2000}1{closing * 2000}, b = 1); {END}")[0].place
