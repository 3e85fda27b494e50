import csv
import json
import re

import numpy as np
import pytest
from authoring.mutants import mutants
from helpers import EXAMPLES, MAX_TARGET, REAL_TRIAL, TABLE, command, outcome
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.authoring import compare

MODEL = (EXAMPLES / "neuenschwander.rule").read_text(encoding="utf-8")
SMALL_MODEL = (EXAMPLES / "tutorial" / "mtd.rule").read_text(encoding="utf-8")
NO_PRIOR = re.sub(r"(?s)model blrm.*?;", "", MODEL)
DATA = {"dose": [10, 20], "n": [3, 6], "dlt": [0, 1]}


def highest(condition):
    return f"eligible where {condition}; select highest dose; else none"


def amended(text, old, new, **evidence):
    assert old in text
    return compare(doserule.parse(text), doserule.parse(text.replace(old, new)), **evidence)


def on_disk(folder, *texts):
    paths = [folder / f"{index}.rule" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    return paths


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (MAX_TARGET, "<=", "<"),
        (MAX_TARGET, "0.25", "0.2500001"),
        (MAX_TARGET, "ties lowest", "ties highest"),
        (MAX_TARGET, "ties lowest dose", "ties lowest overdose, highest dose"),
        (MAX_TARGET, "ties lowest dose;", ""),
        (MAX_TARGET, "else none", 'else none "too toxic"'),
        (
            highest("n >= 6"),
            "eligible where n >= 6; select highest dose;",
            "select highest dose; require n >= 6 else none;",
        ),
        (highest("dose <= 1.37 * dose at current"), "<=", "<"),
        (highest("dose <= 4 / 3 * max(dose where n > 0)"), "<=", "<"),
        (highest("dose <= 437.5"), "<=", "<"),
        (highest("level <= 12"), "<=", "<"),
        (highest("sum(n) >= 47"), ">=", ">"),
        (highest("dlt / n <= 0.33"), "<=", "<"),
        (highest("last_dlt < 2 and cohorts >= 3 and last_n == 4"), "< 2", "<= 2"),
        (highest("efficacy - 1.7 * overdose >= 0.137"), ">=", ">"),
        (highest("change >= -35.5"), ">=", ">"),
        (highest("abs(change) < 1"), "abs", ""),
        (highest("dose > 0"), ">", ">="),
        (highest("underdose < 0.5"), "underdose", "1 - target - overdose"),
        (highest("auc <= 12345 and cmax < 0.00071"), "cmax <", "cmax <="),
        (highest("overdose == 0.123 and target == 0.456 and n == 7 and dlt >= 2"), ">=", ">"),
        (highest('schedule == "weekly" and tolerated'), '"weekly"', '"daily"'),
        (highest('dose <= "DL3"'), "<=", "<"),
        ("select highest 0.37 * efficacy - 1.9 * overdose; ties lowest dose; else none", "lowest", "highest"),
        ("select highest dose; else none", "highest", "lowest"),
        ('doses "10+5", "20+5" unordered; select highest target; ties all; else none', "ties all;", ""),
        (NO_PRIOR, "<= 0.25", "< 0.25"),
        (NO_PRIOR, "tox >= 0.35", "tox >= 0.36"),
        (NO_PRIOR, "0.20 <= tox", "0.16 <= tox"),
        (highest("n > 0"), "n > 0", "cohorts > 0"),
        (SMALL_MODEL, "sd = [2, 1]", "sd = [1, 1]"),
        (SMALL_MODEL, "reference = 40", "reference = 20"),
    ],
    ids=lambda text: text[-30:],
)
def test_the_saved_witness_gives_two_outcomes_in_run(tmp_path, text, old, new):
    rules, witness = on_disk(tmp_path, text, text.replace(old, new)), tmp_path / "witness.csv"
    status, out, _ = command("compare", *rules, "--witness", witness, "--json")
    assert status == 1
    role = json.loads(out)["witness"]["role"]
    first, second = (outcome(doserule.load(rule).run(**{role: witness}).decisions[0]) for rule in rules)
    assert first != second


def test_the_witness_of_a_strict_cutoff_is_one_dose_on_the_cutoff():
    assert amended(MAX_TARGET, "<=", "<").witness.columns == {"dose": [1], "overdose": [0.25], "target": [0]}


@settings(max_examples=8)
@given(overdose=st.integers(1, 4999), target=st.integers(1, 4999), n=st.integers(2, 30))
def test_witnesses_are_tables_that_a_trial_could_give(overdose, target, n):
    condition = f"overdose <= {overdose / 1e4} and target >= {target / 1e4} and n >= {n} and dlt >= 1"
    witness = amended(
        f"doses 1, 2, 3; {highest(condition + ' and current')}", "target >=", "target >"
    ).witness
    table = {name: np.array(values) for name, values in witness.columns.items()}
    assert target / 1e4 in table["target"]
    assert (np.diff(table["overdose"]) >= 0).all()
    assert (table["target"] + table["overdose"] <= 1 + 1e-12).all()
    assert (table["dlt"] <= table["n"]).all()
    assert table["current"].sum() == 1


@pytest.mark.parametrize("name", ["utility", "crmpack-ncrm", "efficacy-plateau"])
def test_every_one_token_change_to_a_catalogue_rule_has_a_witness(name):
    rule = doserule.load(name)
    changed = list(mutants(rule))
    assert len(changed) >= 7
    assert [line for line, mutant in changed if not compare(rule, mutant).witness] == []


def test_rules_that_act_alike_get_a_count_of_tables_and_no_proof(tmp_path):
    first = 'define p = P(tox > 0.3); eligible where p <= 0.25; select highest dose; else none "Toxic"'
    second = 'define q = P(0.3 < tox); admissible where not q > 25%; select lowest -level; else none "toxic"'
    status, out, err = command("compare", *on_disk(tmp_path, first, second), "--witness", tmp_path / "w.csv")
    assert status == 0
    assert "not a proof" in out
    assert int(out.split(" tables")[0].split()[-1].replace(",", "")) > 100_000
    assert "was not written" in err
    assert not (tmp_path / "w.csv").exists()


TRIAL = "doses 1, 2; trial cohorts(start = 1, size = 3, max_patients = 9); "
ONE = "decision next_dose { select highest dose; else none }"


@pytest.mark.parametrize(
    ("text", "old", "new", "kind"),
    [
        ("doses 1, 2; define e = mean(tox); select lowest e; else none", "mean", "median", "definition"),
        (
            "doses 1; define a = 0.3; define e = quantile(tox + a, 0.9); " + highest("e < 1"),
            "0.3",
            "0.4",
            "definition",
        ),
        ("doses 1; " + MAX_TARGET, "doses 1;", "doses 1; define overdose = P(tox > 0.5);", "definition"),
        ("doses 1; model blrm(reference = 1); " + MAX_TARGET, "= 1", "= 2", "model"),
        ("doses 1, 2 mg; " + MAX_TARGET, "2 mg", "3 mg", "doses"),
        ("doses 1, 2 mg; " + MAX_TARGET, "mg", "g", "doses"),
        (TRIAL + ONE, "= 9", "= 12", "trial"),
        ("doses 1;" + ONE, "next_dose", "mtd", "decision"),
        ("doses 1;" + ONE, "}", "} decision mtd { select all; else none }", "decision"),
        (ONE + ONE.replace("next_dose", "b"), ONE + ONE.replace("next_dose", "b"), MAX_TARGET, "decision"),
        (highest("u > 0"), "eligible", "define u = efficacy - overdose; eligible", "evidence"),
        (highest("u > 0"), "u > 0", 'u == "x"', "evidence"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_change_that_no_summary_shows_is_still_a_difference(text, old, new, kind):
    comparison = amended(text, old, new)
    assert comparison.differs
    assert {change.kind for change in comparison.changes} == {kind}
    assert comparison.statements


def test_changed_doses_are_shown_on_trial_data():
    text = doserule.load("three-plus-three").text
    comparison = amended(text, "10, 20, 40", "10, 15, 20, 40")
    assert comparison.witness.columns == {"cohort": [1], "dose": ["10"], "n": [3], "dlt": [0]}
    assert [one.doses for one in comparison.decisions[0].outcomes] == [["20"], ["15"]]


def test_a_summary_cannot_clear_a_changed_prior_or_interval():
    assert amended(MODEL, "2.15", "2.16", summary=REAL_TRIAL).differs
    assert amended(MODEL, "tox >= 0.35", "tox >= 0.351", summary=REAL_TRIAL).differs


def test_data_do_try_a_changed_prior_or_interval():
    assert not amended(SMALL_MODEL, "-1.1", "-1.11", data=DATA).differs
    assert not amended(SMALL_MODEL, "tox >= 0.33", "tox >= 0.331", data=DATA).differs
    assert amended(SMALL_MODEL, "tox >= 0.33", "tox >= 0.01", data=DATA).decisions[0].differs


@pytest.mark.parametrize(
    ("old", "new", "stage"),
    [
        ("0.25", "0.20", "admissible"),
        ("select", "eligible where n >= 6; select", "eligible"),
        ("highest target", "lowest target", "select"),
        ("else none", "require n >= 6 else none; else none", "require"),
    ],
)
def test_with_evidence_it_says_where_the_rules_part(old, new, stage):
    (pair,) = amended(MAX_TARGET, old, new, summary=TABLE).decisions
    assert (pair.outcomes[0].doses, pair.differs, pair.parting.stage) == (["40"], True, stage)


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ("10,0.3,0.1,9999", 0),
        ("10,0.1,0.1,9999", 1),
        ("10,0.3,NA,9999", 3),
        ("10,0.3,0.249,99", 4),
        ("10,3,0,9", 2),
    ],
)
def test_exit_codes_with_evidence(tmp_path, rows, status):
    rules = on_disk(tmp_path, MAX_TARGET, highest("overdose <= 0.25 and target >= 0.2"))
    (tmp_path / "fit.csv").write_text(f"dose,target,overdose,ess\n{rows}\n")
    assert command("compare", *rules, "--summary", tmp_path / "fit.csv").status == status


def test_a_witness_holds_no_formula_for_a_spreadsheet(tmp_path):
    text = 'doses "@low", "-high"; ' + highest('arm == "=sum(a1)"')
    rules, witness = on_disk(tmp_path, text, text.replace("highest", "lowest")), tmp_path / "w.csv"
    assert command("compare", *rules, "--witness", witness).status == 1
    rows = list(csv.reader(witness.read_text().splitlines()))
    assert rows[1:] == [[" @low", " =sum(a1)"], [" -high", " =sum(a1)"]]


def test_a_witness_replaces_no_rule_and_no_other_file_without_force(tmp_path):
    first, second, data = on_disk(tmp_path, MAX_TARGET, highest("true"), "dose,n,dlt")
    assert command("compare", first, second, "--witness", first, "--force").status == 2
    assert command("compare", first, second, "--witness", data).status == 2
    assert (first.read_text(), data.read_text()) == (MAX_TARGET, "dose,n,dlt")
    assert command("compare", first, second, "--witness", data, "--force").status == 1
    assert "overdose" in data.read_text()


def test_the_json_keeps_its_count_of_tables():
    comparison = amended(MAX_TARGET, "<=", "<")
    assert json.loads(comparison.model_dump_json())["tables"] == comparison.tried > 0
    assert comparison.tables()["decisions"]["outcome"] == ["dose", "none"]
