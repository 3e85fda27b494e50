"""Evidence that invites a wrong reading is read rightly, or refused."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from evidence.asking import FILES, UNCAPPED, listing, read, refused, values

import doserule
from doserule.core.intervals import Interval
from doserule.evidence.guesses import read_guesses
from doserule.trial.doses import Doses

DOSES = "10 20 40"
TOX = [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]
SHUFFLED = {"40": TOX[2], "10": TOX[0], "20": TOX[1]}
FRAME = pd.DataFrame(SHUFFLED)
DATASET = xr.Dataset({"p": (("chain", "draw", "dose"), FRAME.to_numpy()[None])}, {"dose": [40, 10, 20]})


@pytest.mark.parametrize(
    "draws",
    [
        FILES / "named_doses.rds",
        {"tox": FRAME},
        {"tox": pl.DataFrame(SHUFFLED)},
        {"tox": pl.DataFrame(np.array(TOX).T)},
        [FRAME[:1], FRAME[1:]],
        DATASET,
        DATASET.transpose("dose", "draw", "chain"),
    ],
)
def test_labelled_draws_follow_their_labels_and_not_their_positions(draws):
    assert read(DOSES, draws=draws).draws.variables["tox"].tolist() == TOX


def test_labels_and_masks_are_never_dropped():
    assert "labels" in refused(DOSES, draws=[row for _, row in FRAME.iterrows()])
    assert "masks" in refused(DOSES, draws=[np.ma.masked_greater(np.array(TOX).T, 0.5)])
    columns = {"dose": pd.Series([10, 20]), "overdose": pd.Series([0.6, 0.1]).sort_values()}
    assert "index" in refused(summary=columns)


def test_a_netcdf_fill_value_is_a_missing_draw(tmp_path):
    path = tmp_path / "draws.nc"
    DATASET.where(DATASET < 0.6).to_netcdf(path, engine="h5netcdf", encoding={"p": {"_FillValue": 0.0}})
    assert "missing draw" in refused(DOSES, draws=path)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("over", "0,0,1"), ("y_rep", "0,1,3"), ("log_lik", "-1.5,-2,-1"), ("p_eff", ".1,.2,.3")],
)
def test_outcomes_likelihoods_and_efficacy_are_never_guessed_to_be_toxicity(saved, name, cells):
    family = f"{name}[1],{name}[2],{name}[3]"
    draws = read(DOSES, draws=saved(f"log_alpha,log_beta,{family}\n-1,0.5,{cells}\n")).draws
    assert (draws.variables, draws.parameters["log_alpha"].tolist()) == ({}, [-1])
    assert "--column" in refused(DOSES, draws=saved(f"{family}\n{cells}\n"))


@pytest.mark.parametrize(
    "text",
    [
        '"p[1]" "p[2]" "p[3]"\n0,1 0,3 0,5\n0,2 0,4 0,6\n',
        "p.1\tp.2\tp.3\n1\t0.1\t0.3\t0.5\n2\t0.2\t0.4\t0.6\n",
        "# 10,20,40\n1.0e-01,3.0e-01,5.0e-01\n2.0e-01,4.0e-01,6.0e-01\n",
        '"X10.mg","X20.mg","X40.mg"\n0.1,0.3,0.5\n0.2,0.4,0.6\n',
    ],
)
def test_draws_are_read_as_write_table_and_savetxt_leave_them(saved, text):
    assert read(DOSES, draws=saved(text)).draws.variables["tox"].tolist() == TOX


def test_commas_in_the_headers_of_write_table_separate_nothing(saved):
    summary = saved('"mean" "P([0,0.16))" "P([0.33,1])"\n"10" 0.1 0.8 0.02\n')
    evidence = read(summary=summary, events={"overdose": (Interval(0.33),)}, columns={"dose": ""})
    assert values(evidence) == {"overdose": [0.02]}


def test_four_decimals_show_the_decimal_mark(saved):
    draws = read(DOSES, draws=saved("log_alpha\tlog_beta\n-1.2345\t1.1234\n-1.234\t1.2345\n")).draws
    assert draws.parameters["log_alpha"].tolist() == [-1.2345, -1.234]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('"10",0.1,0.02\n"20",0.2,0.03', "3 cells"),
        ("D1,0.1\n#D2,0.2", "`#D2` is not a dose"),
        ("D1,0.1\nD2,0.1\nMean,0.1", "`Mean` is not a dose"),
        ("1 g BID,0.1\n500 mg BID,0.1", "is in mg, but another is in g"),
    ],
)
def test_rows_that_would_give_a_wrong_dose_are_refused(saved, rows, words):
    assert words in refused(summary=saved(f"dose,overdose\n{rows}\n"))


def test_trial_data_gives_no_guessed_order_and_counts_no_patient_twice(saved):
    text = "id,cohort,dose,n,dlt\nA,1.9,10,1,0\n{},20,1,0\nC,3,20,0,0\n"
    assert ":3: `1.10`" in refused(wants={"current": None}, data=saved(text.format("B,1.10")))
    assert "same patient" in refused(data=saved(text.format("A,2")))


def test_no_patient_and_no_directory_reaches_a_trace(tmp_path):
    folder = tmp_path / "SECRET-site"
    folder.mkdir()
    (folder / "rule.rule").write_text(
        "doses 10, 20, 40; define overdose = P(tox > 0.33);"
        "admissible where overdose <= 0.25 and level <= level at current and cost < 20%;"
        "select highest dose; else none"
    )
    (folder / "data.csv").write_text(
        "SECRET listing\nsubject,cohort,dose,dlt,note\nSECRET-1,SECRET1,10,0,SECRET\nSECRET-2,SECRET2,20,0,\n"
    )
    (folder / "summary.csv").write_text("dose,cost (%),by\n10,5,SECRET\n20,6,\n40,7,\n")
    (folder / "stan.csv").write_text(
        f"# num_samples = 9\n# file = {folder}\n"
        "lp__,divergent__,p.1,p.2,p.3\n-1,1,0.4,0.1,0.5\n-1,0,0.4,0.2,0.6\n"
    )
    trace = doserule.load(folder / "rule.rule").run(
        data=folder / "data.csv", summary=folder / "summary.csv", draws=folder / "stan.csv"
    )
    assert {"unfinished-chain", "percent-column", "overdose-falls"} <= {each.code for each in trace.findings}
    assert "secret" not in trace.model_dump_json().lower()


def test_a_transport_file_that_lost_its_last_rows_is_refused(saved):
    assert "cut off" in refused(DOSES, draws=saved((FILES / "outpost.xpt").read_bytes()[:-100], "post.xpt"))


@pytest.mark.parametrize("unit", ["mg.", "ｍｇ"])
def test_a_unit_is_known_with_a_full_stop_and_in_wide_letters(unit):
    for text in (f"dose,unit,dlt / 20,{unit},Y", f"dose,dlt / 20 {unit},Y"):
        assert values(listing(text, UNCAPPED))["dlt"] == [0, 1, 0]


def test_draws_may_be_headed_in_wide_digits_or_in_words():
    assert read("2.5 10", draws={"10": [0.3], "２．５": [0.1]}).draws.variables["tox"].tolist() == [
        [0.1],
        [0.3],
    ]
    assert read("10", draws={"Log Alpha": [-1], "Log Beta": [0.5]}).draws.parameters["log_beta"] == [0.5]


def test_the_default_index_of_a_frame_is_no_column_of_a_listing():
    assert not listing(pd.DataFrame({"dose": [10], "n": [3], "dlt": [0]}), UNCAPPED).account.passed_over


def test_guesses_may_have_a_column_of_remarks():
    guesses = {"dose": [10, 20], "5%": [0.01, 0.05], "95%": [0.3, 0.6], "Remarks": ["agreed", None]}
    assert [guess.rate for guess in read_guesses(guesses, Doses(("10", "20")))[0]] == [0.01, 0.3, 0.05, 0.6]
