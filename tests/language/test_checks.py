import numpy as np
import pytest
from design_rules import DESIGNS
from hypothesis import given
from hypothesis import strategies as st
from random_rules import conditions, numbers

from doserule.core.errors import DoseRuleError
from doserule.engine.selection import decide_batch
from doserule.language.checks import check
from doserule.language.compiler import compile_rule
from doserule.trial.doses import Doses

SAFE = "admissible where overdose <= 0.25;"
HIGHEST = "select highest dose; else none"
MTD = f"decision mtd {{ {SAFE} {HIGHEST} }}"
KNOWN = """
define target = P(0.16 <= tox < 0.33); define under = P(tox < 0.16); define below = P(tox < 0.33);
define excessive = P(0.33 <= tox < 0.6); define unacceptable = P(tox >= 0.6);
define q75 = quantile(tox, 0.75); define estimate = mean(tox); define spread = sd(tox);
define good = P(eff > 0.3 and tox < 0.33); define response = mean(eff);
define toxic = dlt >= 2; define out = n >= 3 and overdose > 0.95; define cutoff = 0.25;
define safe = overdose <= cutoff; define risky = overdose > cutoff;
define rate = isotonic(dlt / n, n where n > 0);
"""


def findings(text, doses=None):
    return check(compile_rule(text, "case.rule"), doses)


def codes(text, doses=None):
    return [finding.code for finding in findings(text, doses)]


def underlined(finding):
    return finding.place.excerpt[finding.place.column - 1 :][: finding.place.width]


def is_controlled(clauses):
    return "no-overdose-control" not in codes(f"{KNOWN} {MTD} decision last {{ {clauses}; else none }}")


@pytest.mark.parametrize("design", DESIGNS)
def test_the_usual_designs_get_no_finding(design):
    assert findings(DESIGNS[design]) == []


@pytest.mark.parametrize(
    "condition",
    [
        "overdose < 25%",
        "0.25 >= overdose",
        "not overdose > 0.25",
        "safe and n >= 3",
        "not (risky or n == 0)",
        "1 - overdose >= 0.75",
        "100 * overdose <= 25",
        "overdose <= 0.25 or (overdose <= 0.35 and n >= 6)",
        "overdose <= (if n >= 6 then 0.35 else 0.25)",
        "if n >= 6 then overdose <= 0.35 else safe",
        "if risky then false else n > 0",
        "q75 <= 0.33",
        "estimate + 2 * spread < 0.4",
        "below >= 0.75",
        "under + target >= 0.75",
        "underdose + target >= 0.75",
        "excessive + unacceptable <= 0.3",
        "good > 0.5",
        "dlt / n < 0.34",
        "n >= 6 and dlt <= 1",
        "rate <= 0.33",
        "not any(toxic) or level < min(level where toxic)",
        "not any(out) or dose < min(dose where out)",
        "not (any(out) and level >= min(level where out))",
        "count(toxic) == 0 or level <= min(level where toxic) - 1",
        "all(not out) or min(level where out) > level",
        "if any(toxic) then level < min(level where toxic) else true",
        "level < (if any(out) then min(level where out) else 99)",
        "not at_or_above(toxic)",
        "not at_or_above(out)",
        "logit(overdose) <= logit(0.25)",
        "round(overdose, 2) <= 0.25",
        "mtd and n >= 3",
        "mtd == true",
        "any(mtd) and level <= level at mtd",
        "level at mtd - 1 <= level <= level at mtd",
        "level == level at mtd - 1 or mtd",
        "level - level at mtd <= 0",
        "level < level at mtd + 1",
        "dose <= 0.5 * dose at mtd",
        "dose <= least(dose at mtd, 100)",
        "level <= max(level where safe)",
        "overdose <= overdose at mtd",
        "current and overdose at current <= 0.25",
    ],
)
def test_overdose_control_is_recognised(condition):
    assert is_controlled(f"eligible where {condition}; select highest dose")


@pytest.mark.parametrize(
    "condition",
    [
        "target >= 0.2",
        "dose <= 100",
        "dose <= 2 * dose at current",
        "level <= max(level where n > 0) + 1",
        "overdose <= 1",
        "overdose < 100%",
        "1 - overdose >= 0",
        "below > 0",
        "excessive + unacceptable <= 1",
        "dlt <= n",
        "dlt / n <= 1",
        "overdose != 0.25",
        "overdose <= max(overdose where true)",
        "least(overdose, 0.2) <= 0.25",
        "0.25 <= overdose",
        "-overdose <= -0.25",
        "not safe",
        "risky",
        "below <= 0.25",
        "q75 >= 0.33",
        "excessive <= 0.25",
        "spread <= 0.1",
        "response <= 0.5",
        "efficacy - overdose >= 0",
        "safe or n >= 6",
        "safe or level == 1",
        "not (risky and n < 6)",
        "if n >= 6 then true else safe",
        "overdose <= (if n >= 6 then 1 else 0.25)",
        "(if n >= 6 then 0 else overdose) <= 0.25",
        "overdose at current <= 0.25",
        "any(safe)",
        "min(overdose where n > 0) <= 0.25",
        "not out",
        "not any(toxic) or level <= min(level where toxic)",
        "not any(toxic) or level < max(level where toxic)",
        "not any(toxic) or level > min(level where toxic)",
        "any(toxic) or level < min(level where toxic)",
        "not any(n >= 6) or level < min(level where n >= 6)",
        "not any(safe) or level < min(level where safe)",
        "not any(out and level == 1)",
        "not any(toxic where current)",
        "at_or_above(toxic)",
        "not at_or_above(n >= 6)",
        "log(overdose) <= 0",
        "not mtd",
        "mtd != true",
        "mtd or current",
        "any(mtd)",
        "level >= level at mtd",
        "level <= level at mtd + 1",
        "dose <= 1.5 * dose at mtd",
        "dose <= greatest(dose at mtd, 100)",
        "not any(mtd) or level <= level at mtd",
    ],
)
def test_what_lets_a_toxic_dose_through_is_no_control(condition):
    assert not is_controlled(f"eligible where {condition}; select highest dose")


@pytest.mark.parametrize(
    "condition",
    [
        "safe",
        "overdose at selected <= 0.25",
        "all(safe where selected)",
        "max(overdose where selected) < 0.3",
    ],
)
def test_a_requirement_can_be_the_control(condition):
    assert is_controlled(f"select highest dose; require {condition} else none")


def test_every_branch_needs_control():
    first = "admissible where n > 0; eligible where mtd; select highest dose; else"
    assert is_controlled(f"{first} eligible where safe; select lowest dose")
    assert not is_controlled(f"{first} select lowest dose")


def test_control_is_inherited_only_from_decisions_that_have_it():
    either = f"decision last {{ eligible where mtd or other; {HIGHEST} }}"
    assert codes(f"{MTD} decision other {{ {SAFE} {HIGHEST} }} {either}") == []
    assert codes(f"{MTD} decision other {{ {HIGHEST} }} {either}") == ["no-overdose-control"] * 2


def test_the_name_overdose_does_not_excuse_a_definition_that_points_the_wrong_way():
    assert codes(f"define overdose = 1 - mean(tox); {SAFE} {HIGHEST}") == ["no-overdose-control"]
    assert codes(f"define overdose = excessive + unacceptable; {SAFE} {HIGHEST}") == []


@pytest.mark.parametrize(
    ("condition", "place", "reason"),
    [
        ("overdose <= 0.25 or n >= 6", "overdose <= 0.25", "an alternative"),
        ("overdose >= 0.25", "overdose >= 0.25", "favours the more toxic doses"),
        ("overdose <= 1", "overdose <= 1", "can let the most toxic dose through"),
        ("n >= 3", "highest dose", "`final` has no overdose control"),
    ],
)
def test_a_lack_of_control_is_shown_at_its_cause(condition, place, reason):
    (finding,) = findings(f"eligible where {condition}; {HIGHEST}")
    assert (underlined(finding), reason in finding.message, bool(finding.advice)) == (place, True, True)


@pytest.mark.parametrize(
    ("clauses", "can_tie"),
    [
        ("select highest target", True),
        ("select highest target; ties highest n", True),
        ("select lowest abs(level - level at current)", True),
        ("select highest least(dose, 40)", True),
        ("select highest dose * target", True),
        ("select highest sum(dlt) * level", True),
        ("select highest if n > 0 then level else 0", True),
        ("select highest if n > 0 then level else level + 1", True),
        ("eligible where current or level == 1; select highest target", True),
        ("eligible where n == 3; select highest target", True),
        ("select highest target; require current else none", True),
        ("eligible where n > 0; select highest dose; else select highest target", True),
        ("select highest target; ties highest n, lowest level", False),
        ("select highest target; ties all", False),
        ("select lowest 1 - 2 * dose", False),
        ("select highest n; ties highest if target < 0.3 then level else -level", False),
        ("select highest if any(dlt > 0) then -dose else dose", False),
        ("eligible where current and n >= 6; select highest target", False),
        ("eligible where level - level at current == 1; select highest target", False),
    ],
)
def test_a_tie_rule_is_asked_for_only_where_doses_can_tie(clauses, can_tie):
    assert codes(f"{SAFE} {clauses}; else none") == (["no-tie-rule"] if can_tie else [])


def test_an_earlier_decision_leaves_one_dose_unless_it_keeps_a_set():
    second = "decision b { eligible where a; select highest target; else none }"
    assert codes(f"{SAFE} decision a {{ {HIGHEST} }} {second}") == []
    assert codes(f"{SAFE} decision a {{ select all; else none }} {second}") == ["no-tie-rule"]


def test_unordered_doses_are_not_advised_to_rank_by_dose():
    (finding,) = findings(f'doses "1+1", "2+1" unordered; {SAFE} select highest target; else none')
    assert "ties all" in finding.advice


@pytest.mark.parametrize(
    "condition",
    [
        "target > 0.5 and target < 0.2",
        "0.5 < target < 0.2",
        "target >= 0.2 and not 0.2 <= target",
        "not (target < 0.5 or target > 0.2)",
        "(n == 3 or n == 6) and n > 6",
        "n >= 6 or (dlt == 0 and dlt == 1)",
        "overdose > 0.25",
        "target > 1",
        "n < 0",
        "dose > 40",
        "level == 4",
        "dose >= 20 and level < 2",
        "current and not current",
        'schedule == "weekly" and schedule == "daily"',
        "level > level at current and level at current > level",
        "false",
    ],
)
def test_a_condition_that_no_dose_can_meet_is_found_once(condition):
    assert codes(f"doses 10, 20, 40; {SAFE} eligible where {condition}; {HIGHEST}") == ["never-true"]


@pytest.mark.parametrize(
    "condition",
    [
        "target >= 0.1 * 3 and target <= 0.3",
        "target > 0.5 or target < 0.2",
        "n > 3 and n at current < 3",
        'schedule == "Weekly" and schedule == "weekly"',
        "any(n == 0) and any(n > 0)",
        "overdose >= 0.25",
        "dose <= (if dose > 100 then 150 else 40)",
    ],
)
def test_a_narrow_condition_is_not_called_impossible(condition):
    assert codes(f"doses 10, 20, 40; {SAFE} eligible where {condition}; {HIGHEST}") == []


def test_an_empty_interval_and_an_impossible_requirement_are_found():
    (finding,) = findings(f"define t = P(0.33 <= tox < 0.16); {SAFE} select highest t; ties all; else none")
    assert (finding.code, underlined(finding)) == ("never-true", "0.33 <= tox < 0.16")
    clauses = "eligible where n < 6; select highest dose; require n >= 6 else none; else none"
    assert codes(f"{SAFE} {clauses}") == ["never-true"]


def test_a_definition_is_used_if_a_decision_or_the_trial_needs_it():
    trial = "doses 10, 20; trial cohorts(start = 10, size = k, max_patients = 9); define j = 3; define k = j;"
    found = findings(f"{trial} define a = 1; define b = a; {SAFE} decision next_dose {{ {HIGHEST} }}")
    assert [(f.code, underlined(f)) for f in found] == [("unused-define", "a"), ("unused-define", "b")]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("target = P(0.2 <= tox < 0.35)", "overdose = P(tox >= 0.33)", True),
        ("target = P(tox > 0.2 and not tox > 0.35)", "overdose = P(0.1 < tox)", True),
        ("underdose = P(tox < 0.2)", "target = P(0.16 <= tox < 0.33)", True),
        ("band = P(0.2 <= tox < 0.35)", "excess = P(tox >= 0.33)", True),
        ("target = P(0.2 <= tox <= 0.33)", "overdose = P(tox >= 0.33)", False),
        ("target = P(0.2 <= tox <= 0.3)", "overdose = P(tox > 0.33)", False),
        ("target = P(0.25 < tox < 0.35); define overdose = P(tox > 0.35)", "stop = P(tox > 0.3)", False),
        ("excessive = P(0.33 <= tox < 0.6)", "overdose = P(tox >= 0.33)", False),
        ("unacceptable = P(tox >= 0.6)", "overdose = P(tox >= 0.33)", False),
    ],
)
def test_intervals_may_touch_or_nest_but_not_overlap(first, second, overlap):
    assert ("intervals-overlap" in codes(f"define {first}; define {second}; {HIGHEST}")) == overlap


@pytest.mark.parametrize(
    ("cap", "stuck"),
    [
        ("dose <= 1.33 * dose at current", True),
        ("dose < 4 / 3 * dose at current", True),
        ("not dose > max(dose where n > 0) * 1.33", True),
        ("dose / (dose at current) <= 1.33", True),
        ("dose - dose at current <= 5", True),
        ("n > 0 or dose <= 1.33 * dose at current", True),
        ("dose <= (if dose at current < 30 then 2 else 1.33) * dose at current", True),
        ("if sum(dlt) == 0 then dose <= 1.3 * dose at current else dose <= 1.2 * dose at current", True),
        ("dose <= (1.33 * dose) at current", True),
        ("dose <= dose at current * (if dose < 30 then 2 else 1.33) at current", True),
        ("(dose > 35) at current or level == 1", True),
        ("dose <= dose at current * (if dose < 40 then 1.5 else 1.25) at current", False),
        ("dose <= 4 / 3 * dose at current", False),
        ("dose <= (if sum(dlt) == 0 then 2 else 1.2) * dose at current", False),
        ("dose <= (if dose at current < 40 then 1.5 else 1.25) * dose at current", False),
        ("dose <= 1.2 * dose at current or level == level at current + 1", False),
        ("dose <= least(2 * dose at current, 40)", False),
        ("dose <= dose at current", False),
        ("level <= level at current + 1", False),
    ],
)
def test_a_cap_must_allow_each_step_of_the_grid(cap, stuck):
    found = findings(f"doses 30, 40, 50 mg; {SAFE} eligible where {cap}; {HIGHEST}")
    assert [(f.code, "from 30 mg to 40 mg" in f.message) for f in found] == (
        [("unreachable-dose", True)] if stuck else []
    )


def test_a_cap_is_tried_on_the_doses_of_the_evidence_and_from_the_starting_dose():
    rule = f"{SAFE} decision next_dose {{ eligible where dose <= 2 * dose at current; {HIGHEST} }}"
    assert codes(rule) == []
    assert codes(rule, Doses(("1", "5", "10"))) == ["unreachable-dose"]
    assert codes(f"doses 1, 5, 10; trial cohorts(start = 5, size = 3, max_patients = 9); {rule}") == []


@pytest.mark.parametrize(
    ("aggregate", "found"),
    [
        ("max(efficacy)", True),
        ("min(abs(target - 0.3))", True),
        ("max(efficacy where admissible)", False),
        ("max(efficacy where true)", False),
        ("max(dlt / n)", False),
        ("max(dose)", False),
        ("sum(efficacy)", False),
    ],
)
def test_an_extreme_of_an_estimate_must_say_which_doses_count(aggregate, found):
    rule = f"{SAFE} eligible where efficacy >= {aggregate}; {HIGHEST}"
    assert codes(rule) == (["aggregate-over-all-doses"] if found else [])


def test_definitions_that_double_up_do_not_take_exponential_time():
    chain = "".join(f"define c{i + 1} = c{i} or c{i}; define x{i + 1} = x{i} + x{i};" for i in range(40))
    rule = (
        f"doses 1, 2; define c0 = overdose < 0.3; define x0 = dose; {chain} eligible where c40 and x40 > 0;"
    )
    assert codes(rule + HIGHEST) == []


@given(st.lists(conditions([], 2), min_size=1, max_size=3), numbers([], 2))
def test_what_the_check_rules_out_never_happens(clauses, score):
    eligible = "".join(f"eligible where {text};" for text, _ in clauses)
    try:
        program = compile_rule(f"doses 5, 10, 20; {eligible} select highest dose; else none", "case.rule")
        ranking = compile_rule(f"doses 5, 10, 20; select highest {score[0]}; else none", "case.rule")
    except DoseRuleError:
        return
    draw = np.random.default_rng(1).choice
    shares = [0, 0.05, 0.2, 0.25, 0.3, 0.5, 1]
    table = {"target": draw(shares, (3, 500)), "risk": draw(shares, (3, 500)), "n": draw([0.0, 3], (3, 500))}
    if any(finding.message.startswith("no dose can meet") for finding in check(program)):
        assert not decide_batch(program, program.doses, table)["final"].selected.any()
    if "no-tie-rule" not in [finding.code for finding in check(ranking)]:
        as_set = compile_rule(
            ranking.source.text.replace("; else none", "; ties all; else none"), "case.rule"
        )
        assert decide_batch(as_set, program.doses, table)["final"].selected.sum(axis=0).max() <= 1


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("P(tox < 0.16)", False),
        ("quantile(tox, 0.975)", False),
        ("dlt / n", False),
        ("sum(n)", False),
        ("efficacy - 0.5 * overdose", False),
        ("0.2", True),
        ("dlt >= 2", True),
        ("2 * dose at current", True),
        ("max(level where n > 0) + 1", True),
        ("if sum(dlt) == 0 then 2 else 1.5", True),
    ],
)
def test_a_figure_may_be_there_only_to_be_shown_but_a_limit_may_not(body, found):
    assert codes(f"define x = {body}; {SAFE} {HIGHEST}") == (["unused-define"] if found else [])


def test_a_constant_is_used_by_a_figure_that_is_shown():
    assert codes(f"define low = 0.16; define underdose = P(tox < low); {SAFE} {HIGHEST}") == []


def test_a_decision_cannot_stop_another():
    rule = f"{SAFE} decision stop {{ {HIGHEST} }} decision next_dose {{ eligible where not stop; {HIGHEST} }}"
    (finding,) = findings(rule)
    assert (finding.code, "stop when" in finding.advice) == ("decision-used-as-stop", True)


@pytest.mark.parametrize(("events", "controls"), [("dlt", True), ("response", False)])
def test_a_further_model_is_overdose_control_only_if_it_is_of_the_dlts(events, controls):
    model = f"model raw = beta(a = 1, b = 1, events = {events}); define high = P(raw > 0.3);"
    assert (codes(f"{model} admissible where high <= 0.95; {HIGHEST}") == []) == controls


def test_a_stop_that_always_holds_is_found():
    (finding,) = findings(f'{SAFE} select highest dose; stop when n >= 0 "x"; else none')
    assert "`stop when n >= 0` holds at every dose" in finding.message


@pytest.mark.parametrize(
    ("clauses", "controlled"),
    [
        ("eligible where a <= a at mtd and b <= b at mtd;", True),
        ("eligible where a at mtd >= a; eligible where level(b) < level(b) at mtd;", True),
        ("eligible where (a <= a at mtd and b == b at mtd) or overdose <= 0.1;", True),
        ("eligible where a <= a at mtd;", False),
        ("eligible where a <= a at mtd or b <= b at mtd;", False),
        ("eligible where a <= a at mtd and b >= b at mtd;", False),
        ("eligible where a <= a at mtd and b <= (a at mtd);", False),
        ("eligible where a <= a at mtd and b <= b at other;", False),
        ("eligible where a <= a at current and b <= b at current;", False),
        ("eligible where not (a <= a at mtd and b <= b at mtd);", False),
    ],
)
def test_a_cap_on_every_drug_at_one_controlled_combination_is_overdose_control(clauses, controlled):
    choice = "select highest target; ties lowest a, lowest b; else none;"
    text = f"""doses a = 10, 20 mg with b = 100, 200 mg;
        decision mtd {{ admissible where overdose <= 0.25; {choice} }}
        decision other {{ admissible where overdose <= 0.1; {choice} }}
        decision low {{ {clauses} {choice} }}"""
    assert ("no-overdose-control" not in codes(text)) == controlled
