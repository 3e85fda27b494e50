import numpy as np
import pytest
from design_rules import TEN_DOSES
from simulated import DESIGNS, DOSES, UP, Treated, every_trial, step_by_run

import doserule
from doserule.simulation import budget
from doserule.simulation.walk import Walk, walkable_decisions
from doserule.trial.course import Cohort, Course
from doserule.trial.history import History

HIGHEST = "select highest dose; else none"


def courses(walk):
    """The shortest trial behind each state, with its batch and its place there."""
    for batch in walk:
        for index in range(len(batch.history)):
            yield walk.course(batch, index), batch, index


def counts(cohorts):
    doses = sorted({one[0] for one in cohorts})
    return tuple(
        (dose, *(sum(one[k] for one in cohorts if one[0] == dose) for k in (1, 2))) for dose in doses
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_the_walk_meets_every_trial_and_no_other(name):
    rule = doserule.parse(DESIGNS[name])
    fewest, prefixes = {}, set()
    for trial in every_trial(rule):
        ends = [end for end, one in enumerate(trial.cohorts) if not one.backfill]
        for cohorts, end in enumerate([*ends, len(trial.cohorts)]):
            key = counts(trial.cohorts[:end])
            prefixes.add(trial.cohorts[:end])
            fewest[key] = min(cohorts, fewest.get(key, cohorts))

    walk, labels, walked = Walk(rule), rule.program.doses.labels, {}
    for course, batch, index in courses(walk):
        cohorts = tuple(Treated(labels[one.dose], one.n, one.dlt, one.backfill) for one in course.cohorts)
        assert cohorts in prefixes
        assert (History.of_course(course, 3, batch.history.places).rows == batch.history.rows[index]).all()
        length = sum(not one.backfill for one in cohorts)
        walked[counts(cohorts)] = min(length, walked.get(counts(cohorts), length))
    assert walked == fewest
    assert walk.complete and not walk.plain


def test_the_plain_trial_rises_under_a_third_and_falls_after_a_dlt():
    walk, seen = Walk(doserule.parse(f"{DOSES} {HIGHEST}")), set()
    for course, batch, _ in courses(walk):
        if batch.patients > 9:
            break
        if batch.patients == 9:
            seen.add(tuple((one.dose, one.dlt) for one in course.cohorts)[:2])
            first, second, third = course.cohorts
            here = [one for one in (first, second) if one.dose == second.dose]
            assert third.dose <= second.dose + (sum(one.dlt for one in here) < len(here))
            assert third.dose >= second.dose - (second.dlt > 0)
    assert walk.plain and {first for first, _ in seen} == {(0, dlt) for dlt in range(4)}
    assert {first for first, second in seen if second[0] == 1} == {(0, 0)}


def test_the_plain_trial_of_two_drugs_raises_one_at_a_time():
    rule = doserule.parse("doses a = 1, 2 with b = 10, 20, 30; select highest a; ties highest b; else none")
    reached = set()
    for course, batch, _ in courses(Walk(rule)):
        if batch.patients > 6:
            break
        reached.update(rule.program.doses.labels[one.dose] for one in course.cohorts)
    assert reached == {"1+10", "1+20", "2+10"}


def test_past_its_budget_the_walk_samples_whole_trials_and_says_so():
    rule = doserule.parse(TEN_DOSES)
    walk = Walk(rule, most_states=400)
    longest = [course for course, batch, _ in courses(walk) if batch.patients == 30]
    assert not walk.complete and 0 < walk.complete_to < 30 and walk.states < 1000
    assert any(not any(one.dlt for one in course.cohorts) for course in longest)
    cohorts = [Treated(rule.program.doses.labels[one.dose], one.n, one.dlt) for one in longest[-1].cohorts]
    assert all(step_by_run(rule, cohorts[:at]).dose == one.dose for at, one in enumerate(cohorts))


def test_a_walk_that_runs_out_of_time_ends_and_claims_no_proof(monkeypatch):
    monkeypatch.setattr(budget, "WALKED_SECONDS", 0)
    walk = Walk(doserule.parse(TEN_DOSES))
    assert sum(len(batch.history) for batch in walk) == walk.states < 1000
    assert not walk.complete and walk.complete_to < 30


def test_another_rule_is_decided_in_the_same_states():
    other = doserule.parse(f"{DOSES} eligible where streak == 2; {HIGHEST}")
    for batch in Walk(doserule.parse(DESIGNS["up and down"]), others=[other]):
        [decided] = batch.others[0].decided.values()
        assert np.array_equal(decided.outcomes.selected, batch.history.columns()["streak"] == 2)


def test_a_walk_from_the_trial_so_far_begins_with_each_way_of_its_pending_patients():
    walk = Walk(doserule.parse(DESIGNS["model"]), course=Course((Cohort(1, 1, 0, pending=2),)))
    found = [course.cohorts for course, _, _ in courses(walk)]
    assert found[:3] == [(Cohort(1, 3, dlt),) for dlt in range(3)]
    assert all(cohorts[0].n == 3 for cohorts in found) and len(found) > 3


def test_a_decision_that_needs_an_exposure_is_not_walked_nor_one_that_uses_it():
    text = f"""{DOSES} {UP}
        decision exposed {{ eligible where auc < 5; {HIGHEST} }}
        decision both {{ eligible where exposed; {HIGHEST} }}
        decision active {{ eligible where n > 0 and shrinkage / n > 0.2 and g2 < 2; {HIGHEST} }}"""
    assert [one.name for one in walkable_decisions(doserule.parse(text).program)] == ["next_dose", "active"]
