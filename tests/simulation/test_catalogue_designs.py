"""The catalogue's interval designs, against printed tables and against their methods worked out apart."""

from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

import doserule

loaded = cache(doserule.load)
SMALL = {"20, 40, 60, 80, 120": "20, 40"}
"""Three doses are enough for a table, and keep a walk one patient at a time short."""


def changed(name, changes):
    text = doserule.load(name).text
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return doserule.parse(text)


def boundaries(table):
    """For each number of patients: the most DLTs that escalate, and the fewest that de-escalate and close."""
    by_size = {}
    for cell in table.cells:
        if cell.n >= 3:
            by_size.setdefault(cell.n, []).append(cell.action)
    return {
        n: (
            steps.count("escalate") - 1,
            n + 1 - steps.count("de-escalate") - steps.count("close"),
            steps.index("close"),
        )
        for n, steps in by_size.items()
    }


def test_boin_has_the_printed_table_for_a_target_of_30_percent():
    found = boundaries(doserule.step_table(doserule.load("boin-design")))
    printed = zip([0, 1, 2, 2, 3, 4], [2, 3, 4, 5, 6, 7], [3, 4, 5, 7, 8, 9], strict=True)
    assert [found[n] for n in range(3, 19, 3)] == list(printed)


def test_boin_has_the_printed_table_for_a_target_of_10_percent_and_cohorts_of_4():
    rule = changed("boin-design", {"= 0.30": "= 0.10", "1.4 *": "1.5 *", "= 30": "= 24"})
    found = boundaries(doserule.step_table(rule, sizes=[4]))
    assert [found[n] for n in (4, 8, 12)] == [(0, 1, 2), (0, 1, 3), (0, 2, 3)]


def test_the_keyboard_has_the_steps_of_the_published_figure_for_mtpi_2():
    """Figure 3 of Guo, Wang, Yang, Lynn and Ji (2017), as the tests of the R package escalation give it."""
    found = boundaries(doserule.step_table(changed("keyboard", {**SMALL, "= 30": "= 11"}), sizes=[1]))
    assert [found[n] for n in (3, 6, 9, 10)] == [(0, 2, 3), (1, 3, 4), (2, 4, 5), (2, 4, 6)]


@pytest.mark.parametrize("name", ["boin-design", "keyboard", "i3-plus-3"])
def test_an_interval_design_closes_a_dose_at_the_printed_counts(name):
    """For a target of 0.30 and a cutoff of 0.95, from the README of Lin and Yin's R code, IntervalDesign."""
    found = boundaries(doserule.step_table(changed(name, SMALL)))
    assert [found[n][2] for n in range(3, 31, 3)] == [3, 4, 5, 7, 8, 9, 10, 11, 12, 14]


def boin_step(n, dlt, target):
    """Whichever of three true rates makes the data most likely."""
    rates = {"escalate": 0.6 * target, "stay": target, "de-escalate": 1.4 * target}
    return max(rates, key=lambda step: dlt * log(rates[step]) + (n - dlt) * log(1 - rates[step]))


def keyboard_step(n, dlt, target):
    """By the strongest of all the keys. One that is cut off at 0 or 1 is scaled up to the full width."""
    edges = np.unique((target + 0.05 + 0.1 * np.arange(-10, 10)).round(9).clip(0, 1))
    cdf = beta(1 + dlt, 1 + n - dlt).cdf
    _, middle = max(
        ((cdf(high) - cdf(low)) / (high - low), (low + high) / 2) for low, high in pairwise(edges)
    )
    return "stay" if abs(middle - target) < 0.01 else "escalate" if middle < target else "de-escalate"


def i3_plus_3_step(n, dlt, target):
    low, high = (Fraction(str(target)) + side * Fraction(1, 20) for side in (-1, 1))
    if Fraction(dlt, n) < low:
        return "escalate"
    return "de-escalate" if Fraction(dlt, n) > high and Fraction(dlt - 1, n) >= low else "stay"


@pytest.mark.parametrize("target", [0.25, 0.3])
@pytest.mark.parametrize(
    ("name", "method"),
    [("boin-design", boin_step), ("keyboard", keyboard_step), ("i3-plus-3", i3_plus_3_step)],
)
def test_every_step_up_to_30_patients_is_that_of_the_method(name, method, target):
    table = doserule.step_table(changed(name, {**SMALL, "= 0.30": f"= {target}"}), sizes=[1])
    assert table.complete and len(table.cells) == sum(range(2, 32))
    for cell in table.cells:
        is_eliminated = cell.n >= 3 and beta(1 + cell.dlt, 1 + cell.n - cell.dlt).sf(target) > 0.95
        assert cell.action == ("close" if is_eliminated else method(cell.n, cell.dlt, target)), cell


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(1, 12), st.floats(0, 0.8)), min_size=1, max_size=5))
def test_the_interval_designs_select_the_mtd_as_the_rule_boin_does(cohorts):
    data = {"dose": [10, 20, 40, 60, 80][: len(cohorts)], "cohort": list(range(1, len(cohorts) + 1))}
    data |= {"n": [n for n, _ in cohorts], "dlt": [round(n * rate) for n, rate in cohorts]}
    [expected] = loaded("boin").run(data=data).decisions
    for name in ("boin-design", "keyboard", "i3-plus-3", "boin-backfill"):
        assert loaded(name).run(data=data).decisions[-1].doses == expected.doses


def bf_boin_dose(n, dlt, current):
    """The next dose's index before any elimination, by pooling each run of doses in turn."""

    def step(first, last):
        rule = boin_step(n[first : last + 1].sum(), dlt[first : last + 1].sum(), 0.3)
        return {"escalate": 1, "stay": 0, "de-escalate": -1}[rule]

    own = step(current, current)
    conflicts = [dose for dose in range(current) if step(dose, dose) < own or step(dose, dose) == -1]
    first = max(conflicts, default=current)
    if step(first, current) >= 0:
        return current + step(first, current)
    return max((dose for dose in range(first, current) if step(first, dose) >= 0), default=max(0, first - 1))


def test_boin_with_backfill_takes_the_lower_of_bf_boins_step_and_the_current_doses_own():
    random = np.random.default_rng(1)
    n = random.integers(1, 13, (3000, 5))
    dlt, current = random.binomial(n, 0.3), random.integers(4, size=3000)
    columns = {"n": n, "dlt": dlt, "current": np.arange(5) == current[:, None], "excess": np.zeros(n.shape)}
    found = loaded("boin-backfill").run_batch(columns)["next_dose"].selected.argmax(axis=1)
    own = [
        max(0, dose - 1 + bf_boin_dose(np.array([3, a[dose]]), np.array([0, b[dose]]), 1))
        for a, b, dose in zip(n, dlt, current, strict=True)
    ]
    pooled = list(map(bf_boin_dose, n, dlt, current))
    assert found.tolist() == list(map(min, pooled, own)) != pooled
    assert set(found - current) == {-3, -2, -1, 0, 1}


@pytest.mark.parametrize("name", ["boin-design", "keyboard", "i3-plus-3", "boin-backfill"])
def test_an_interval_design_takes_a_dose_just_above_its_target_as_correct(name):
    rule = loaded(name)
    truth = dict(zip(rule.program.doses.labels, ([0.05], [0.12], [0.31], [0.5], [0.6], [0.7]), strict=False))
    [found] = doserule.simulate(name, {"scenario": ["s"], **truth}, trials=1).scenarios
    assert found.correct_doses == ["40"]


def test_three_plus_three_is_not_cut_short_on_a_protocols_ten_doses():
    both = doserule.simulate(
        ["full-protocol", "three-plus-three"], random_scenarios=5, trials=300, same_doses=True
    )
    for found in both.designs[1].scenarios:
        assert [stop.share for stop in found.stops if stop.reason == "max_patients"] == [0]


def test_the_pair_for_comparison_leaves_out_the_inactive_dose_and_the_toxic_one():
    truth = {"scenario": ["s"] * 2, "outcome": ["dlt", "response"]}
    truth |= {"10": [0, 0], "20": [0, 1], "40": [0, 1], "80": [1, 1]}
    [found] = doserule.simulate(doserule.load("two-for-comparison"), truth, exact=True).scenarios
    assert (found.selected, found.several) == ([0, 1, 1, 0], 1)
