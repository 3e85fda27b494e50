"""Several drugs: their columns, and the partial order of their combinations."""

import itertools
import operator

import numpy as np
import pytest
from helpers import problems, underlined
from hypothesis import given
from hypothesis import strategies as st

import doserule
from doserule.core.values import TRUE, UNKNOWN, truths
from doserule.engine.selection import decide_batch

DOSES = "doses a = 1, 2, 4 mg with b = 0, 10 mg;"
GRID = list(itertools.product([1, 2, 4], [0, 10]))
LABELS = [f"{a}+{b}" for a, b in GRID]
END = "select all; else none"
marks = st.lists(st.booleans(), min_size=6, max_size=6)


def selected(clauses, **columns):
    program = doserule.parse(f"{DOSES} {clauses}; else none").program
    table = {
        name: truths(np.array(flags)) if isinstance(flags, list) else flags for name, flags in columns.items()
    }
    outcome = decide_batch(program, program.doses, {name: values[:, None] for name, values in table.items()})[
        "final"
    ]
    return "undecided" if outcome.undecided[0] else [LABELS[i] for i in np.flatnonzero(outcome.selected)]


def at_most(first, second):
    return all(map(operator.le, first, second))


def labels_where(test):
    return [label for label, dose in zip(LABELS, GRID, strict=True) if test(dose)]


def test_each_drug_is_a_column_of_amounts_and_of_levels():
    assert selected("eligible where a == 4 and level(b) == 1; select all") == ["4+0"]
    assert selected("eligible where level(a) + level(b) == 3; select all") == ["1+10", "2+0"]


@pytest.mark.parametrize("here", GRID)
@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("dose <= #", at_most),
        ("# >= dose", at_most),
        ("dose < #", lambda dose, here: at_most(dose, here) and dose != here),
        ("dose >= #", lambda dose, here: at_most(here, dose)),
        ("not dose > #", lambda dose, here: dose == here or not at_most(here, dose)),
        ("dose != #", operator.ne),
    ],
)
def test_one_combination_is_at_most_another_only_if_no_drug_is_higher(condition, holds, here):
    expected = labels_where(lambda dose: holds(dose, here))
    for other in (
        "dose at current",
        f'"{here[0]}.0 + {here[1]}"',
        "(if true then dose at current else dose)",
    ):
        clauses = f"eligible where {condition.replace('#', other)}; select all"
        assert selected(clauses, current=[dose == here for dose in GRID]) == expected


def test_a_comparison_with_an_unknown_combination_is_unknown():
    assert selected("eligible where dose <= dose at current; select all", current=[False] * 6) == "undecided"


@given(marks)
def test_the_highest_combinations_are_those_that_no_other_candidate_lies_above(open_doses):
    left = list(itertools.compress(GRID, open_doses))
    for end, beats in (("highest", lambda other, dose: at_most(dose, other)), ("lowest", at_most)):
        kept = [dose for dose in left if not any(beats(other, dose) for other in left if other != dose)]
        expected = labels_where(kept.__contains__)
        assert selected(f"eligible where open; select {end} dose; ties all", open=open_doses) == expected
        alone = "undecided" if len(kept) > 1 else expected
        assert selected(f"eligible where open; select {end} dose", open=open_doses) == alone


@given(marks)
def test_a_closed_combination_closes_all_that_lie_above_it(toxic):
    closed = list(itertools.compress(GRID, toxic))
    expected = labels_where(lambda dose: not any(at_most(other, dose) for other in closed))
    assert selected("admissible where not at_or_above(toxic); select all", toxic=toxic) == expected


def test_an_unknown_matters_only_above_it_and_only_where_nothing_else_closes_the_dose():
    toxic = -np.ones(6, np.int8)
    toxic[LABELS.index("2+10")] = UNKNOWN
    assert selected("eligible where not at_or_above(toxic); select all", toxic=toxic) == "undecided"
    toxic[LABELS.index("2+0")] = TRUE
    assert selected("eligible where not at_or_above(toxic); select all", toxic=toxic) == ["1+0", "1+10"]


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (f"{DOSES} eligible where level < 3; {END}", "level", "level(a) + level(b)"),
        (f"{DOSES} eligible where level(c) < 3; {END}", "level(c)", "`level(a)` or `level(b)`"),
        (f"{DOSES} eligible where n < 2 * dose; {END}", "dose", "use `a`"),
        (f"{DOSES} eligible where dose < 3; {END}", "dose < 3", '"1+0"'),
        (f'{DOSES} eligible where dose == "3+10"; {END}', '"3+10"', "not one of the doses"),
        (f"{DOSES} define top = max(dose where n > 0); {END}", "dose", "one drug at a time"),
        (f"{DOSES} define x = isotonic(dlt, n); {END}", "isotonic(dlt, n)", "partly ordered"),
        (f"{DOSES} define a = 1; {END}", "a", "the name of a drug"),
        (
            f"{DOSES} trial cohorts(start = 1+10, size = 3, max_patients = 9); {END}",
            "start = 1+10",
            "in quotes",
        ),
        (f"doses a = 1, 2; {END}", "a", "a single drug has no name"),
        (f"doses a = 1, 2 with A = 3; {END}", "A", "listed twice"),
        (f"doses a = 1, 2 with n = 3; {END}", "n", "another name"),
        (f"doses a = 2, 1 with b = 3; {END}", "1", "lowest first"),
        (f"doses a = 1 with b = low; {END}", "b = low", "must be amounts"),
        (f"doses a = 1, 2 and b = 3; {END}", "and", "with b = "),
        (f"doses a = 1, 2 mg, b = 3 mg; {END}", "=", "with b = "),
        (f"doses 1, 2 mg with b = 3 mg; {END}", "with", "doses a = "),
        (f"doses a = 1, 2 with b = 3 or between; {END}", "between", "one drug"),
        (f"eligible where level(a) < 3; {END}", "level", "plain `level`"),
    ],
)
def test_what_has_no_meaning_for_combinations_is_refused(text, place, words):
    (problem,) = problems(text)
    assert underlined(problem) == place
    assert words in f"{problem.message} {problem.advice}"


def test_too_many_combinations_are_refused_before_they_are_listed():
    amounts = ", ".join(map(str, range(1, 101)))
    (problem,) = problems(f"doses {' with '.join(f'd{i} = {amounts}' for i in range(9))}; {END}")
    assert "past the limit of 1,000" in problem.message


@pytest.mark.parametrize(
    ("ranking", "can_tie"),
    [
        ("highest dose", True),
        ("highest target; ties lowest a", True),
        ("highest level(a) + level(b)", True),
        ("highest target; ties lowest a, lowest level(b)", False),
        ("highest dose; ties lowest a", False),
        ("highest level(a) + level(b); ties lowest b", False),
    ],
)
def test_a_tie_rule_must_part_every_two_combinations(ranking, can_tie):
    found = doserule.parse(f"{DOSES} admissible where overdose <= 0.25; select {ranking}; else none").check()
    assert [(f.code, "lowest a, lowest b" in f.advice) for f in found] == (
        [("no-tie-rule", True)] if can_tie else []
    )


def test_a_combination_may_be_neither_above_nor_below_another():
    sideways = "not dose <= dose at current and not dose >= dose at current"
    assert doserule.parse(f"{DOSES} eligible where overdose <= 0.25 and {sideways}; {END}").check() == []
