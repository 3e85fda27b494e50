import json
from functools import partial

import pytest
from helpers import command
from pytest import approx
from scipy.stats import betabinom
from simulated import DESIGNS, DOSES, UP, Treated, every_trial, run_on, step_by_run

import doserule
from doserule import paths

SO_FAR = {"cohort": [1], "dose": [20], "n": [2], "dlt": [0]}


def cohorts_of(path):
    return tuple(Treated(one.dose, one.n, one.dlt, one.kind == "backfill") for one in path.cohorts)


@pytest.mark.parametrize("name", DESIGNS)
def test_every_path_has_the_decision_and_the_probabilities_that_run_gives(name):
    rule = doserule.parse(DESIGNS[name])
    found = paths(rule, SO_FAR, cohorts=2)
    assert max(path.depth for path in found.paths) == 2
    for path in found.paths:
        cohorts = (("20", 2, 0), *cohorts_of(path))
        step = step_by_run(rule, cohorts)
        assert step.dose == (path.size and path.next_dose.doses[0])
        assert (set(step.sizes), step.backfill, step.alerts) == (
            set(path.sizes),
            path.backfill,
            set(path.alerts),
        )
        result = step.result
        assert (tuple(path.result.doses) if path.result else ()) == (
            result if isinstance(result, tuple) else ()
        )
        table = run_on(rule, cohorts).table
        assert path.n == [row.values["n"] for row in table]
        assert list(path.values) == (["overdose", "target"] if name == "model" else [])
        for column, values in path.values.items():
            assert values == approx([row.values[column] for row in table], abs=2e-6)


def test_enough_cohorts_from_the_start_list_every_possible_trial_in_order():
    rule = doserule.parse(DESIGNS["accelerated titration"])
    ended = [cohorts_of(path) for path in paths(rule, cohorts=50).paths if path.stop]
    assert ended == [trial.cohorts for trial in every_trial(rule)]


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
    assert "0/1 at 10 mg 50.0% stop [1] 0.2501" in " ".join(command(*arguments).out.split())
    assert json.loads(command(*arguments, "--json").out)["paths"][1]["values"]["overdose"][0] == approx(
        0.5001**2
    )


def test_a_trial_that_has_stopped_shows_no_empty_figures(tmp_path):
    (tmp_path / "d.csv").write_text("cohort,dose,n,dlt\n1,5,3,3\n")
    out = command("paths", "full-protocol", "--data", tmp_path / "d.csv").out
    assert "No further cohort follows" in out and "overdose" not in out


BETA = f"{DOSES} model beta(a = 1, b = 2); trial cohorts(start = 10, size = 2, max_patients = 9);"
STAY = "decision next_dose { select lowest dose; else none }"


def test_a_branch_has_the_predictive_probability_of_its_dlts():
    for path in paths(doserule.parse(BETA + STAY), cohorts=2).paths[1:]:
        last, events = path.cohorts[-1], path.dlt[0] - path.cohorts[-1].dlt
        others = path.n[0] - last.n - events
        assert path.probability == approx(betabinom.pmf(last.dlt, last.n, 1 + events, 2 + others), abs=1e-6)


def test_the_chance_of_backfill_patients_dlts_is_given_those_of_the_cohort_beside_them():
    text = BETA.replace("9);", "9, backfill = extra, backfill_size = 1);") + STAY
    found = paths(doserule.parse(text + STAY.replace("next_dose", "extra")), cohorts=1).paths[1:]
    assert [path.probability for path in found if path.dlt[0] == 3] == approx([betabinom.pmf(3, 3, 1, 2)])
    assert sum(path.probability for path in found) == approx(1)


def test_without_a_model_no_chance_is_claimed():
    assert {path.probability for path in paths(doserule.parse(DESIGNS["up and down"])).paths} == {None}


def test_other_cohort_sizes_replace_the_rules_and_are_cut_to_fit():
    found = paths(doserule.parse(BETA + STAY), cohorts=1, sizes=[12, 4.0]).paths
    assert found[0].sizes == [4, 9]
    assert [(path.n[0], path.dlt[0]) for path in found[1:]] == [(n, d) for n in (4, 9) for d in range(n + 1)]


def test_each_way_of_the_pending_patients_begins_its_own_paths():
    data = {"cohort": [1, 1], "dose": [10, 10], "dlt": ["no", "pending"]}
    found = paths(doserule.parse(BETA + STAY), data, cohorts=1)
    roots = [path for path in found.paths if path.depth == 0]
    assert [(path.n[0], path.dlt[0], path.cohorts[0].kind) for path in roots] == [
        (2, 0, "pending"),
        (2, 1, "pending"),
    ]
    assert [path.probability for path in roots] == approx([0.75, 0.25])
    assert "1/1 pending at 10 mg" in doserule.report(found)


def test_an_added_dose_is_among_the_next_doses():
    rule = doserule.parse(BETA.replace("40 mg", "40 mg or between") + UP)
    assert paths(rule, cohorts=1, add_doses=[15]).paths[1].next_dose.doses == ["15"]


def test_a_short_cohort_so_far_raises_its_alert_even_if_the_rule_never_reads_current():
    rule = doserule.parse(BETA + "decision next_dose { select lowest n; ties lowest dose; else none }")
    assert paths(rule, {"cohort": [1], "dose": [10], "n": [1], "dlt": [0]}).paths[0].alerts == [
        "short-cohort"
    ]


def test_a_stop_after_pending_patients_shows_no_figure_of_their_dose_as_the_last_cohorts(tmp_path):
    (tmp_path / "a.rule").write_text(DESIGNS["model"])
    (tmp_path / "d.csv").write_text("cohort,dose,n,dlt\n1,10,3,0\n1,10,1,pending\n2,20,2,0\n")
    rows = command("paths", tmp_path / "a.rule", "--data", tmp_path / "d.csv").out.splitlines()
    assert [row.split()[-2] for row in rows if "pending at" in row] == ["stop", "stop"]


def test_paths_start_from_the_dose_that_run_gives_on_a_close_call():
    data = {"cohort": [1, 2, 3, 4], "dose": ["10+100", "10+200", "10+300", "20+300"]}
    data |= {"n": [3] * 4, "dlt": [0, 0, 1, 0]}
    trace = doserule.load("combination").run(data=data)
    now = paths("combination", data, cohorts=1).paths[0]
    assert trace.effort > 1
    assert now.next_dose.doses == trace.decisions[0].doses == ["20+300"]


@pytest.mark.parametrize("pending", [0, 1])
@pytest.mark.parametrize("look_ahead", [paths, partial(doserule.simulate, random_scenarios=1, trials=1)])
def test_looking_ahead_says_when_todays_fit_cannot_be_trusted(look_ahead, pending):
    rule = """doses 10, 20, 40, 60 mg; define x = mean(1 * tox); model blrm(reference = 10, prior = [
        normal(weight = 0.99, mean = [-2.66, 0.11], sd = [0.1, 0.15], correlation = 0.87),
        normal(weight = 0.01, mean = [2.68, 0.89], sd = [1, 0.15], correlation = 0.66)]);
        trial cohorts(start = 10, size = 1, max_patients = 500);
        decision next_dose { select lowest x; else none }"""
    data = {"cohort": [1, 2, 3], "dose": [20, 40, 40], "n": [250, 250, 1], "dlt": [162, 90, "pending"]}
    found = look_ahead(
        doserule.parse(rule), data={name: cells[: 2 + pending] for name, cells in data.items()}
    )
    assert "fit-not-converged" in [finding.code for finding in found.findings]


@pytest.mark.parametrize(("dlts", "is_trusted"), [(3, True), (50, False)])
def test_a_simulation_distrusts_the_fit_of_borrowed_patients_as_a_run_does(dlts, is_trusted):
    rule = doserule.parse(f"""{DOSES} group "new" borrows from "old"; define x = mean(tox);
        model blrm(reference = 20, prior = normal(mean = [-3, 0], sd = [0.1, 0.1]),
          between = lognormal(median = [0.05, 0.05], sd = 0));
        trial cohorts(start = 10, size = 1, max_patients = 2);
        decision next_dose {{ select lowest x; else none }}""")
    data = {"group": ["old"], "cohort": [1], "dose": [20], "n": [60], "dlt": [dlts]}
    for found in (rule.run(data=data), doserule.simulate(rule, random_scenarios=1, trials=1, data=data)):
        assert ("fit-not-converged" not in [finding.code for finding in found.findings]) == is_trusted
