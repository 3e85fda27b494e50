import pytest
from evidence.asking import read, refused, values

import doserule
from doserule.core.errors import DoseRuleError
from doserule.evidence import read_scenarios
from doserule.trial.doses import Doses

ORDERED = {"current": None}


@pytest.mark.parametrize(
    "text",
    [
        "cohort,dose,n,dlt\n1,10,1,0\n9,30,1,1\n10,20,2,1\n11,30,0,\n",
        "Patient,Cohort,Dose,DLT\nS-7,10,20,No\nS-1,1,10,false\nS-4,9,30,Y\nS-5,10,20,1\n",
        "cohort;dose;dlt\nC10;20 mg;0\nC10;20 mg;1\nC1;10 mg;0\nC9;30 mg;1\n",
    ],
)
def test_cohorts_and_patients_in_any_order_give_the_same_counts(saved, text):
    assert values(read("10 20 30 40", wants=ORDERED, data=saved(text))) == {
        "n": [1, 2, 1, 0],
        "dlt": [0, 1, 1, 0],
        "current": [False, True, False, False],
        "cohorts": [1, 1, 1, 0],
        "last_n": [2] * 4,
        "last_dlt": [1] * 4,
    }


def test_backfill_counts_as_patients_but_not_as_a_cohort(saved):
    found = values(
        read(wants=ORDERED, data=saved("cohort,dose,n,dlt,backfill\n1,10,3,0,\n2,20,3,0,0\n,10,2,1,yes\n"))
    )
    assert (found["n"], found["dlt"], found["current"], found["cohorts"]) == (
        [5, 3],
        [1, 0],
        [False, True],
        [1, 1],
    )


def test_a_header_alone_is_refused_and_a_row_of_zeros_means_no_patients(saved):
    assert "no rows under the header" in refused("10 20", data=saved("cohort,dose,n,dlt\n"))
    data = saved("cohort,dose,n,dlt\n1,10,0,0\n")
    found = values(read("10 20", wants=ORDERED, data=data))
    assert (found["n"], found["current"]) == ([0, 0], [False, False])


def test_cohorts_without_an_order_matter_only_to_a_rule_that_asks_for_it(saved):
    data = saved("cohort,dose,n,dlt\nA,10,3,0\nB,20,3,1\n")
    assert values(read(data=data)) == {"n": [3, 3], "dlt": [0, 1]}
    assert ":2: `A` under `cohort` gives no order" in refused(wants=ORDERED, data=data)


def test_a_row_for_each_cohort_with_no_count_is_refused(saved):
    assert "no `n` column" in refused(data=saved("cohort,dose,dlt\n1,10,0\n2,20,1\n"))
    assert values(read(data=saved("cohort,dose,dlt\n1,10,0\n1,10,1\n")))["n"] == [2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("patient,dose,dlt\nSECRET-1,10,0\nsecret-1,10,0\n", ":3: this is the same patient as in line 2"),
        ("patient,dose,dlt\nSECRET-1,10,\n", "gives no outcome"),
        ("patient,dose,dlt\nSECRET-1,10,2\n", "a row is one patient"),
        ("patient,dose,dlt\nSECRET-1,25,0\n", "`25` is not among"),
        ("patient,dose,dlt\nSECRET-1,10\n", "2 cells"),
        ("SECRET-1,10,0\n", "no `dose` column"),
        ("dose,treated,dlt\n10,3,0\n", "--column n=HEADER"),
        ("dose,n,dlt\n10,3,yes\n", "does not say how many"),
        ("dose,n,dlt\n10,,0\n", "is unknown"),
        ("dose,n,dlt\n10,3,0.5\n", "is not a count"),
        ("dose,n\n10,3\n", "no `dlt` column"),
        ("cohort,dose,n,dlt\n1,10,3,0\n1,20,3,0\n", ":3: `1` under `cohort` is a cohort at two doses"),
        ("cohort,dose,n,dlt\n1,10,3,0\n,10,3,0\n", "has no cohort"),
        ("cohort,dose,n,dlt,backfill\n1,10,3,0,maybe\n", "not yes or no"),
    ],
)
def test_doubtful_data_is_refused_without_naming_a_patient(saved, text, words):
    message = refused("10 20", wants=ORDERED, data=saved(text))
    assert words in message
    assert "secret" not in message.lower()


def test_a_trace_has_neither_patients_nor_folders(saved):
    data = saved("usubjid,subjid,cohort,dose,dlt\nSECRET-1,1,1,10,0\nSECRET-2,1,2,20,1\n")
    summary = saved("dose,overdose\n10,0.2\n20,0.1\n", "summary.csv")
    rule = doserule.parse("admissible where overdose < 0.25 and dlt == 0; select highest dose; else none")
    trace = rule.run(data=data, summary=summary)
    assert list(trace.decisions[0].doses) == ["10"]
    assert "overdose-falls" in trace.model_dump_json()
    assert not any(word in trace.model_dump_json() for word in ("SECRET", data.parent.name))


def test_counts_cannot_come_from_both_a_summary_and_data():
    message = refused(summary={"dose": [10], "n": [3]}, data={"dose": [10], "dlt": [0]})
    assert "two sources for `n`" in message


@pytest.mark.parametrize(
    "text",
    [
        "scenario,2.5,10\nsafe,0.05,0.1\ntoxic,0.3,0.5\n",
        "Truths\n\ncurve;10 mg;2,5 mg;note\nsafe;10%;5%;\ntoxic;50%;30%;steep\n",
        '"","scenario","X2.5","X10"\n"1","safe",0.05,0.1\n"2","toxic",0.3,0.5\n',
        '"","2.5","10"\n"safe",0.05,0.1\n"toxic",0.3,0.5\n',
    ],
)
def test_scenarios_are_put_in_dose_order(saved, text):
    scenarios = read_scenarios(saved(text), Doses(("2.5", "10"), "mg"))
    assert (scenarios.names, scenarios.tox.tolist()) == (("safe", "toxic"), [[0.05, 0.1], [0.3, 0.5]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("scenario,10\na,0.1\n", "nothing for 20"),
        ("scenario,10,20,40\na,0.1,0.2,0.3\n", "`40` is not among"),
        ("scenario,10,20\na,0.1,\n", ":2: the cell under `20` is unknown"),
        ("scenario,10,20\na,10,20\n", "not a probability"),
        ("scenario,10,20\na,0.1,0.2\na,0.1,0.2\n", ":3: the scenario `a` is repeated"),
        ("10,20\n0.1,0.2\n", "no column names the scenarios"),
    ],
)
def test_a_scenario_has_a_name_and_a_probability_at_each_dose(saved, text, words):
    with pytest.raises(DoseRuleError) as caught:
        read_scenarios(saved(text), Doses(("10", "20")))
    assert words in str(caught.value)
