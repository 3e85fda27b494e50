import pytest
from helpers import problems, underlined

import doserule
from doserule.language.compiler import compile_rule

SAFE, END = "admissible where overdose <= 0.25;", "select highest dose; else none"
DRUGS = "doses a = 1, 2 with b = 10, 20;"
BANDS = "define high = P(0.33 <= tox < 0.6); define top = P(tox >= 0.6); define low = P(tox < 0.33);"


def refused(text):
    """The one problem of a rule that a replay still compiles."""
    assert compile_rule(text, "case.rule", replay=True).decisions
    (problem,) = problems(text)
    return problem


@pytest.mark.parametrize(
    "body",
    [
        "P(0.33 <= tox < 0.6)",
        "P(tox < 0.33)",
        "high",
        "high + P(0.6 <= tox < 0.9)",
        "1 - low - top",
        "P(not tox > 0.9)",
    ],
)
def test_an_overdose_must_count_the_most_toxic_end(body):
    problem = refused(f"{BANDS} define overdose = {body}; {SAFE} {END}")
    assert (underlined(problem), "write `P(tox >= " in problem.advice) == (body, True)


@pytest.mark.parametrize(
    "body", ["P(0.33 <= tox <= 1)", "P(0.33 < tox < 1)", "high + top", "1 - low", "high + other"]
)
def test_an_overdose_may_be_put_together_from_bands(body):
    assert doserule.parse(f"{BANDS} define overdose = {body}; {SAFE} {END}")


@pytest.mark.parametrize(
    "cap",
    [
        "level <= max(level) + 1",
        "level <= 1 + max(level)",
        "level < max(level) + 2",
        "max(level) + 1 >= level",
        "level - max(level) <= 1",
        "level > max(level) + 1",
        "dose <= max(dose)",
        "dose <= 2 * top",
        "dose / max(dose) <= 2",
        "dose <= (if sum(dlt) == 0 then 2 else 1.5) * max(dose)",
        "dose <= least(2 * max(dose), 100)",
        "level <= (if sum(dlt) == 0 then max(level) + 1 else level at current)",
    ],
)
def test_a_cap_from_the_top_of_the_list_is_refused(cap):
    problem = refused(f"define top = max(dose); {SAFE} admissible where {cap}; {END}")
    assert (underlined(problem), "where n > 0" in problem.advice) == (cap, True)


def test_so_is_such_a_cap_on_one_drug():
    problem = refused(f"{DRUGS} admissible where level(a) <= max(level(a)) + 1; {END}")
    assert "max(level(a) where n > 0)" in problem.advice


@pytest.mark.parametrize(
    "condition",
    [
        "level < max(level)",
        "level >= max(level)",
        "level == max(level)",
        "level <= max(level) - 1",
        "dose <= 0.5 * max(dose)",
        "dose <= max(level)",
        "level <= max(level where n > 0) + 1",
        "level at current <= max(level) - 1",
        "level <= (if sum(dlt) == 0 then max(level) else level at current)",
    ],
)
def test_the_top_of_the_list_has_fair_uses(condition):
    assert doserule.parse(f"{SAFE} admissible where {condition}; {END}")


@pytest.mark.parametrize(
    "clauses",
    [
        f"admissible where dose <= dose at current or dlt == 0; {END}",
        f"admissible where dose <= (if dlt > 0 then 1 else 2) * (dose at current); {END}",
        f"define here = dose at current; eligible where dose <= here or dlt == 0; {END}",
        f"define cap = if dlt > 0 then dose at current else 80; eligible where dose <= cap; {END}",
        f"eligible where dose <= dose at current or (n at current >= 3 and dlt == 0); {END}",
        f"admissible where not (dose > dose at current and dlt > 0); {END}",
        "select highest dose; require dlt == 0 or dose <= dose at current else none; else none",
    ],
)
def test_a_bare_dlt_beside_the_current_dose_is_refused(clauses):
    problem = refused(clauses)
    assert (underlined(problem), "dlt at current" in problem.advice) == ("dlt", True)


@pytest.mark.parametrize(
    "clauses",
    [
        "eligible where dose <= dose at current or dlt at current == 0",
        "eligible where dose <= dose at current or (n > 0 and dlt == 0)",
        "eligible where dose <= dose at current or sum(dlt) == 0",
        "eligible where dose <= dose at current and dlt < 2",
        "eligible where dlt == 0 or dose <= 20",
        "define clean = dlt == 0; eligible where dose <= dose at current or clean",
        "eligible where dose <= dose at current * (if dlt > 0 then 1 else 2) at current",
    ],
)
def test_a_dlt_that_says_whose_it_is_compiles(clauses):
    assert doserule.parse(f"{clauses}; {END}")


@pytest.mark.parametrize(
    "limit", ["dlt < 2", "dlt == 0", "dlt / n <= 1 / 3", "dlt >= 3", "a <= a at current"]
)
def test_a_fallback_cannot_lose_a_limit_on_dlts_or_on_a_drug(limit):
    condition = f"not at_or_above({limit})" if ">" in limit else limit
    start = f"{DRUGS} {SAFE}"
    problem = refused(f"{start} eligible where {condition}; select all; else {END}")
    assert (underlined(problem), "`admissible`" in problem.advice) == (limit, True)
    assert doserule.parse(
        f"{start} admissible where {condition}; eligible where {condition}; select all; else {END}"
    )


@pytest.mark.parametrize("condition", ["dlt >= 1", "n == 3 and dlt == 1", "sum(dlt) < 5"])
def test_a_fallback_may_drop_what_only_picks_out_a_case(condition):
    assert doserule.parse(f"{SAFE} eligible where {condition}; select all; else {END}")


@pytest.mark.parametrize(
    "clauses",
    [
        f"eligible where overdose <= 25; {END}",
        f"eligible where dlt / n at current < 0.3; {END}",
        f"eligible where n > 0; select all; else {END}",
    ],
)
def test_a_replay_skips_the_older_refusals_too(clauses):
    assert refused(clauses).advice


def test_a_stop_may_ask_for_the_selected_doses_dlts():
    assert doserule.parse(
        'select highest dose; stop when dlt >= 1 and dose == dose at current "x"; else none'
    )


@pytest.mark.parametrize("name", ["eff", "Efficacy", "p_response", "responders", "eff1", "peff"])
def test_a_model_of_efficacy_is_never_fitted_to_the_dlts(name):
    rest = f"define gain = mean({name}); {SAFE} select highest gain; else none"
    statement = f"model {name} = beta(a = 1, b = 1)"
    problem = refused(f"{statement}; {rest}")
    assert (underlined(problem), "events = response" in problem.advice) == (statement, True)
    assert doserule.parse(f"model {name} = beta(a = 1, b = 1, events = responded); {rest}")


@pytest.mark.parametrize("model", ["beta(a = 1, b = 1, events = dlt)", "blrm(reference = 20)"])
def test_a_model_may_count_dlts_on_purpose_or_never_be_fitted(model):
    assert doserule.parse(f"model response = {model}; define rate = mean(response); {SAFE} {END}")
