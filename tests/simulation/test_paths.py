import json

import pytest
from helpers import command
from pytest import approx
from simulated import DESIGNS, DOSES, UP, every_trial, run_on, step_by_run

import doserule
from doserule.simulation import paths

SO_FAR = {"cohort": [1], "dose": [20], "n": [2], "dlt": [0]}


def cohorts_of(path):
    return tuple((cohort.dose, cohort.n, cohort.dlt) for cohort in path.cohorts)


@pytest.mark.parametrize("name", DESIGNS)
def test_every_path_has_the_decision_and_the_probabilities_that_run_gives(name):
    rule = doserule.parse(DESIGNS[name])
    found = paths(rule, SO_FAR, cohorts=2)
    assert max(len(path.cohorts) for path in found.paths) == 2
    for path in found.paths:
        cohorts = (("20", 2, 0), *cohorts_of(path))
        following, result = step_by_run(rule, cohorts)
        assert following == (path.size and (path.next_dose.doses[0], path.size))
        assert (tuple(path.result.doses) if path.result else ()) == (
            result if isinstance(result, tuple) else ()
        )
        table = run_on(rule, cohorts).table
        assert path.n == [row.values["n"] for row in table]
        assert list(path.values) == ["overdose", "target"] * (name == "model")
        for column, values in path.values.items():
            assert values == approx([row.values[column] for row in table], abs=2e-6)


def test_enough_cohorts_from_the_start_list_every_possible_trial_in_order():
    rule = doserule.parse(DESIGNS["accelerated titration"])
    ended = [cohorts_of(path) for path in paths(rule, cohorts=50).paths if path.stop]
    assert ended == [cohorts for cohorts, _ in every_trial(rule)]


def test_a_trial_that_is_already_full_has_no_further_cohort():
    [path] = paths(doserule.parse(DESIGNS["model"]), {**SO_FAR, "n": [300]}).paths
    assert (path.n, path.stop, path.result.doses) == ([0, 300, 0], "max_patients", ["20"])


def test_a_set_of_next_doses_is_shown_and_not_followed():
    text = f"{DOSES} trial cohorts(start = 10, size = 1, max_patients = 9);"
    rule = doserule.parse(text + "decision next_dose { select lowest n; ties all; else none }")
    rows = [(path.next_dose.doses, path.stop) for path in paths(rule, cohorts=3).paths]
    assert rows == [(["10"], None), *[(["20", "40"], "several_doses")] * 2]


def test_the_order_of_cohorts_is_never_guessed():
    with pytest.raises(doserule.DoseRuleError, match="`cohort` column"):
        paths(doserule.parse(DESIGNS["model"]), {"dose": [10], "n": [3], "dlt": [0]})


def test_too_many_rows_are_refused_with_the_depth_that_fits():
    rule = doserule.parse(f"{DOSES} trial cohorts(start = 10, size = 30, max_patients = 900); {UP}")
    with pytest.raises(doserule.DoseRuleError, match="--cohorts 2 or fewer"):
        paths(rule, cohorts=30)


def test_the_table_never_rounds_a_probability_onto_its_cutoff(tmp_path):
    (tmp_path / "a.rule").write_text(f"""{DOSES} model beta(a = 1, b = 1);
        trial cohorts(start = 10, size = 1, max_patients = 9);
        define overdose = P(tox >= 0.4999); admissible where overdose <= 0.25; {UP}""")
    (tmp_path / "d.csv").write_text("cohort,mg,n,dlt\n1,10,0,0\n")
    arguments = "paths", tmp_path / "a.rule", "--data", tmp_path / "d.csv", "--column", "dose=mg"
    assert "0/1 at 10 mg stop [1] 10 mg 0.2501" in " ".join(command(*arguments).out.split())
    assert json.loads(command(*arguments, "--json").out)["paths"][1]["values"]["overdose"][0] == approx(
        0.5001**2
    )


def test_a_trial_that_has_stopped_shows_no_empty_figures(tmp_path):
    (tmp_path / "d.csv").write_text("cohort,dose,n,dlt\n1,5,3,3\n")
    out = command("paths", "full-protocol", "--data", tmp_path / "d.csv").out
    assert "No further cohort follows" in out and "overdose" not in out
