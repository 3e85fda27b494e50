"""A run follows the `trial` statement: its start, its end, and what the rule gave before each cohort."""

import pytest
from helpers import BLRM, cohorts, decisions, outcome, problems

import doserule


def protocol(size="3", most=12, start=10, doses="10, 20, 40, 60 mg", cap="dose <= 2 * dose at current"):
    return doserule.parse(
        f"""doses {doses}; {BLRM}
        trial cohorts(start = {start}, size = {size}, max_patients = {most}, result = mtd);
        define overdose = P(tox >= 0.33);
        admissible where overdose <= 0.25;
        decision next_dose {{
          admissible where {cap}; select highest dose;
          stop when n >= 9 "the MTD is found"; else none "too toxic";
        }}
        decision mtd {{ eligible where n >= 3; select highest dose; else none "no MTD"; }}"""
    )


@pytest.mark.parametrize("cap", ["dose <= 2 * dose at current", "any(current) and level < 3", "true"])
def test_the_first_cohort_gets_the_starting_dose(cap):
    found = decisions(protocol(cap=cap).run(data=cohorts((10, 0, 0))))["next_dose"]
    assert (found.doses, found.settled_by, found.cohort_sizes) == (["10"], "start", [3])


def test_a_starting_dose_that_fails_overdose_control_is_not_given():
    found = decisions(protocol(start=60).run(data=cohorts((10, 0, 0))))["next_dose"]
    assert outcome(found) == "none: too toxic"


@pytest.mark.parametrize(("start", "is_given"), [(10, True), (60, False)])
@pytest.mark.parametrize(
    "limit",
    [
        "overdose <= (if sum(n) < 6 then 0.25 else 0.6)",
        "overdose <= 0.25 + 0.05 * sum(cohorts)",
        "overdose <= 0.25 or n >= 6",
        "not at_or_above(overdose > 0.25 and sum(dlt) < 9)",
    ],
)
def test_a_limit_that_depends_on_the_patients_so_far_holds_for_the_first_cohort(limit, start, is_given):
    rule = starting_at(start, limit)
    (found,) = rule.run(data=cohorts((10, 0, 0))).decisions
    assert outcome(found) == ([str(start)] if is_given else "none: too toxic")
    assert doserule.prior(rule).start.admissible is is_given
    assert ("never-starts" in [one.code for one in doserule.paths(rule, cohorts=1).findings]) is not is_given


@pytest.mark.parametrize(
    "cap",
    [
        "overdose < 0.01 or level <= count(n > 0) + 1",
        "overdose < 0.01 or dose <= max(dose where n > 0)",
        "dlt / n < 0.3",
    ],
)
def test_a_cap_that_needs_patients_does_not_keep_a_trial_from_starting(cap):
    assert starting_at(20, cap).run(data=cohorts((10, 0, 0))).decisions[0].doses == ["20"]


def starting_at(start, limit):
    return doserule.parse(
        f"""doses 10, 20, 40, 60 mg; {BLRM} trial cohorts(start = {start}, size = 3, max_patients = 12);
        define overdose = P(tox >= 0.33);
        decision next_dose {{ admissible where {limit}; select highest dose; else none "too toxic" }}"""
    )


@pytest.mark.parametrize(("most", "sizes"), [(30, [3, 4, 6]), (8, [3, 4, 5]), (4, [1])])
def test_the_next_cohort_is_cut_to_the_room_that_is_left(most, sizes):
    found = decisions(protocol("[3, 4, 4, 6]", most).run(data=cohorts((10, 3, 0))))
    assert found["next_dose"].cohort_sizes == sizes and found["mtd"].interim


def test_a_full_trial_places_no_cohort_and_its_result_is_final():
    found = decisions(protocol(most=6).run(data=cohorts((10, 3, 0), (20, 3, 0))))
    assert (outcome(found["next_dose"]), found["next_dose"].stopped) == ("none: the trial is full", False)
    assert (found["mtd"].doses, found["mtd"].interim) == (["20"], False)


def test_pending_patients_fill_a_trial_too():
    data = {"patient": list("abc"), "cohort": [1] * 3, "dose": [10] * 3, "dlt": ["N", "N", "pending"]}
    found = decisions(protocol(most=3, cap="true").run(data=data))
    assert found["next_dose"].outcome != "dose"


def test_a_stop_names_the_dose_at_which_it_held():
    data = cohorts((10, 3, 0), (20, 3, 0), (40, 3, 1), (40, 3, 1), (40, 3, 0))
    found = decisions(protocol(most=30).run(data=data))
    assert (found["next_dose"].stopped, found["next_dose"].stopped_at) == (True, ["40"])
    assert not found["mtd"].interim


def test_each_cohort_is_held_against_what_a_run_before_it_gave():
    rule, treated = protocol(most=30), [(10, 3, 0), (10, 3, 0), (40, 3, 3), (40, 3, 3), (10, 3, 3)]
    trace = rule.run(data=cohorts(*treated))
    for count, cohort in enumerate(trace.trial.cohorts):
        before = rule.run(data=cohorts(*treated[:count] or [(10, 0, 0)]))
        assert outcome(cohort.advised) == outcome(decisions(before)["next_dose"])
    assert [cohort.departure for cohort in trace.trial.cohorts] == [False, False, True, True, False]
    messages = [one.message for one in trace.findings if one.code == "departure"]
    assert messages[0] == "the 3rd cohort was given 40 mg, where the rule gave 20 mg"


def test_a_cohort_after_the_rule_gave_no_dose_is_a_departure():
    trace = protocol().run(data=cohorts((10, 3, 3), (10, 3, 0)))
    assert [one.message for one in trace.findings if one.code == "departure"] == [
        "the 2nd cohort was given 10 mg, where the rule gave no dose (too toxic)"
    ]


def test_an_added_dose_makes_no_departure_of_the_steps_before_it():
    rule = protocol(most=30, doses="10, 20, 40, 60 mg or between", cap="level <= level at current + 1")
    trace = rule.run(data=cohorts((10, 3, 0), (20, 3, 0), (40, 3, 2), (15, 3, 0)), add_doses=[15])
    assert [cohort.advised.doses for cohort in trace.trial.cohorts[:3]] == [["10"], ["20"], ["40"]]
    assert not any(cohort.departure for cohort in trace.trial.cohorts)
    assert (trace.rule.meaning, trace.options.add_doses) == (rule.digest, [15])


def test_a_cap_has_its_tipping_point():
    found = decisions(protocol().run(data=cohorts((10, 3, 0))))["next_dose"]
    (point,) = (one for one in found.tipping_points if "current" in one.text)
    assert (point.value, point.low.value, point.low.included, point.low.beyond.doses) == (2, 2, True, ["10"])
    assert (point.high.value, point.high.included, point.high.beyond.doses) == (4, False, ["40"])


@pytest.mark.parametrize("cutoff", ["01/02/2027", "2027-02-30", "last week"])
def test_a_cutoff_that_is_not_one_plain_date_is_refused(cutoff):
    (problem,) = problems("select all; else none", data=cohorts((10, 3, 0)), cutoff=cutoff)
    assert "year first" in problem.advice
