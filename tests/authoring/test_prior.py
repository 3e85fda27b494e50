"""`prior` shows a rule's prior, and fits one to guesses."""

import json

import numpy as np
import pytest
from helpers import BLRM, command
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import doserule

DOSES = [10, 20, 40, 60, 80]
CLAUSES = """define overdose = P(tox >= 0.33);
decision next_dose { admissible where overdose <= 0.25 and dose <= 2 * dose at current;
select highest dose; else none }"""


def rule(model=BLRM, start=10):
    trial = f"trial cohorts(start = {start}, size = 3, max_patients = 30);"
    return doserule.parse(f"doses 10, 20, 40, 60, 80 mg; {model} {trial} {CLAUSES}")


def drawn(mean, sd, correlation=0.0, reference=60):
    """Each dose's DLT rate, by plain simulation."""
    first, second = np.random.default_rng(1).standard_normal((2, 400_000))
    log_alpha = mean[0] + sd[0] * (correlation * second + np.sqrt(1 - correlation**2) * first)
    return expit(log_alpha + np.outer(np.log(np.array(DOSES) / reference), np.exp(mean[1] + sd[1] * second)))


def refusal(*arguments, **keywords):
    with pytest.raises(doserule.DoseRuleError) as refused:
        doserule.prior(*arguments, **keywords)
    return str(refused.value)


def test_each_figure_agrees_with_draws_from_the_prior():
    table, tox = doserule.prior(rule()).tables()["table"], drawn([-1.1, 0], [2, 1])
    expected = {
        "mean": tox.mean(axis=1),
        **dict(zip(("low", "median", "high"), np.quantile(tox, [0.025, 0.5, 0.975], axis=1), strict=True)),
        "underdose": (tox < 0.16).mean(axis=1),
        "overdose": (tox >= 0.33).mean(axis=1),
    }
    for name, values in expected.items():
        assert table[name] == pytest.approx(values, abs=0.004), name


@pytest.mark.parametrize("start", DOSES)
def test_the_start_is_admissible_just_where_a_run_gives_it(start):
    design = rule(start=start)
    (first,) = design.run(data={"cohort": [1], "dose": [10], "n": [0], "dlt": [0]}).decisions
    assert doserule.prior(design).start.admissible == (first.doses == [str(start)]) == (start <= 20)


def test_borrowed_patients_move_the_prior_and_the_trials_own_do_not():
    model = BLRM.replace("));", "), between = lognormal(median = [0.25, 0.125], sd = 0.5));")
    design = rule(f'group "new" borrows from "old"; {model}')
    data = {"group": ["old"], "dose": [10], "n": [12], "dlt": [9]}
    borrowed = doserule.prior(design, data=data)
    assert doserule.prior(design).start.admissible and not borrowed.start.admissible
    with_own = doserule.prior(
        design, data={"group": ["old", "new"], "dose": [10, 10], "n": [12, 30], "dlt": [9, 0]}
    )
    assert with_own.curve == borrowed.curve and with_own.borrowed == 12
    assert "own-patients-left-out" in [finding.code for finding in with_own.findings]


def test_data_is_refused_where_the_rule_borrows_none():
    assert "borrows no patients" in refusal(rule(), data={"dose": [10], "n": [3], "dlt": [0]})


@settings(max_examples=5)
@given(st.floats(-2, 0), st.floats(-0.5, 0.5), st.floats(0.5, 2), st.floats(0.3, 1), st.floats(-0.5, 0.5))
def test_guesses_that_come_from_a_prior_are_met_by_the_line_to_paste(alpha, beta, sd, slope_sd, correlation):
    tox = drawn([alpha, beta], [sd, slope_sd], correlation)[[0, 3, 4]]
    low, median, high = np.quantile(tox, [0.025, 0.5, 0.975], axis=1)
    guesses = {"dose": [10, 60, 80], "2.5%": low, "median": median, "q0.975": high}
    fit = doserule.prior(rule("model blrm(reference = 60);"), guesses=guesses).fit
    table = doserule.prior(rule(fit.statement)).tables()["table"]
    for name, values in (("low", low), ("median", median), ("high", high)):
        assert np.array(table[name])[[0, 3, 4]] == pytest.approx(values, abs=0.01)


def test_guesses_that_no_curve_meets_are_a_finding():
    guesses = {"dose": [10, 20, 80], "5%": [0.01, 0.5, 0.51], "95%": [0.05, 0.7, 0.71]}
    assert "guesses-not-met" in [finding.code for finding in doserule.prior(rule(), guesses=guesses).findings]


@pytest.mark.parametrize(
    "text",
    [
        "Dose (mg);5%;95%\n10;0,01;0,3\n60;0,1;0,6\n",
        "dose,q5,q95,comment\n60,10%,60%,top\n10,1%,30%,\n",
        '"","dose","X5.","X95."\n"1",10,0.01,0.3\n"2",60,0.1,0.6\n',
        "dose,quantile,rate\n10,0.05,0.01\n10,95%,0.3\n60,0.05,0.1\n60,0.95,0.6\n",
    ],
)
def test_guesses_are_read_as_people_write_them(text, tmp_path):
    (tmp_path / "guesses.csv").write_text(text)
    read = doserule.prior(rule(), guesses=tmp_path / "guesses.csv").tables()["guesses"]
    assert list(zip(read["dose"], read["quantile"], read["guess"], strict=True)) == [
        ("10", 0.05, 0.01),
        ("10", 0.95, 0.3),
        ("60", 0.05, 0.1),
        ("60", 0.95, 0.6),
    ]


@pytest.mark.parametrize(
    ("guesses", "words"),
    [
        ({"dose": [10, 60], "lower": [0.01, 0.1], "upper": [0.3, 0.6]}, "which quantile"),
        ({"dose": [10, 60], "5%": [1, 10], "95%": [30, 60]}, "between 0 and 1"),
        ({"dose": [10], "5%": [0.01], "50%": [0.1], "75%": [0.2], "95%": [0.3]}, "too few"),
        ({"dose": [10, 60], "5%": [0.3, 0.6], "95%": [0.01, 0.1]}, "no higher"),
        ({"dose": [10, 60], "5%": [0.1, 0.01], "95%": [0.3, 0.6]}, "falls"),
        ({"dose": [10, 65], "5%": [0.01, 0.1], "95%": [0.3, 0.6]}, "not among"),
        ({"dose": [10] * 101, "5%": [0.01] * 101, "95%": [0.3] * 101}, "limit of 200"),
    ],
)
def test_unclear_guesses_are_refused(guesses, words):
    assert words in refusal(rule(), guesses=guesses)


def test_the_command_prints_and_reports_the_prior(tmp_path):
    status, out, _ = command("prior", "full-protocol", "--html", tmp_path / "prior.html")
    assert status == 0 and out.startswith("The starting dose, 5 mg, is admissible")
    assert "<svg" in (tmp_path / "prior.html").read_text(encoding="utf-8")
    assert json.loads(command("prior", "full-protocol", "--json").out)["start"]["admissible"] is True
