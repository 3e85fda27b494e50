import csv
import io
import json
import re

import docx
import numpy as np
import pytest
from design_rules import WHOLE_BOIN
from helpers import command
from simulated import DESIGNS, SCENARIOS, exact

import doserule
from doserule.records.characteristics import Characteristics
from doserule.render.report import word_report
from doserule.render.shapes import Box
from doserule.render.simulation_charts import dose_chart

HOSTILE = "<script>x</script>\x1b[2J"


@pytest.fixture
def simulated(tmp_path):
    def run(text, *options, name="mild", tox="0.05,0.2,0.35"):
        (tmp_path / "a.rule").write_text(text)
        (tmp_path / "s.csv").write_text(f"scenario,10,20,40\n{name},{tox}\n")
        page = tmp_path / "a.html"
        done = command(
            "simulate", tmp_path / "a.rule", "--scenarios", tmp_path / "s.csv", "--html", page, *options
        )
        assert done.status == 0, done.err
        return done, page.read_text(encoding="utf-8")

    return run


@pytest.mark.parametrize("name", DESIGNS)
def test_the_terminal_and_the_appendix_show_the_figures_of_the_json(name, simulated):
    document = json.loads(simulated(DESIGNS[name], "--trials", 1000, "--seed", 5, "--json")[0].out)
    assert (document["seed"], document["rule"]["meaning"]) == (5, doserule.parse(DESIGNS[name]).digest)
    done, page = simulated(DESIGNS[name], "--trials", 1000, "--seed", 5)
    [found] = document["scenarios"]
    errors = found["standard_errors"]
    shares = zip(
        [*found["selected"], found["undecided"]], [*errors["selected"], errors["undecided"]], strict=True
    )
    for share, error in shares:
        assert all(f"{share:.1%} ({100 * error:.2f})" in view for view in (done.out, page))
    assert max(map(len, done.out.splitlines())) <= 80
    assert document["rule"]["meaning"] in page


def test_a_bar_is_as_long_as_its_share_and_its_band_is_written_beside_it(simulated):
    done, page = simulated(DESIGNS["model"], "--exact", "--json")
    [found] = Characteristics.model_validate_json(done.out).scenarios
    chart = dose_chart(Characteristics.model_validate_json(done.out), found)
    bars = [shape for shape in chart.shapes if isinstance(shape, Box)]
    chosen = [bar.width for bar in bars if bar.x == bars[0].x]
    assert np.array(chosen) / sum(chosen) == pytest.approx([*found.selected, found.none])
    assert all(f">{band}</text>" in page for band in ("underdose", "target", "overdose"))


def test_a_rare_undecided_trial_is_never_rounded_away(simulated):
    done, page = simulated(DESIGNS["often undecided"], "--exact", tox="0.00001,0.00001,0.99999")
    assert "Some trials end undecided" in done.out
    assert "Some trials end undecided" in page
    rare = DESIGNS["accelerated titration"].replace("dlt < 2", "1 / (1 - dlt) > 0")
    assert re.search(r"undecided +<0\.1%", simulated(rare, "--exact", tox="1e-9,0,0")[0].out)


def test_a_users_text_stays_text(simulated):
    text = 'protocol "</title><script>";' + DESIGNS["model"].replace("too toxic", "<script>")
    done, page = simulated(text, "--exact", name=HOSTILE)
    assert "<script" not in page
    assert "\x1b" not in page + done.out


def test_the_summary_accounts_for_every_trial_and_for_an_overdose_made_of_parts(simulated):
    done, _ = simulated(
        "doses 10, 20, 40; model beta(a = 1, b = 3); trial cohorts(start = 10, size = 3, max_patients = 9);"
        "define underdose = P(tox < 0.1); define excessive = P(0.3 < tox <= 0.6);"
        "define unacceptable = P(tox > 0.6); define overdose = excessive + unacceptable;"
        "decision next_dose { admissible where overdose < 0.5; select lowest underdose; ties lowest dose;"
        "else none }",
        "--exact",
    )
    assert re.search(r"underdose +excessive +unacceptable +another", done.out)
    assert "no overdose (0.3, 1]" in " ".join(done.out.split())
    shares = re.findall(r"([0-9.]+)%", re.search(r"(?m)^mild .*", done.out)[0])
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.3)


def test_an_alert_stands_in_the_summary_with_its_share(simulated):
    done, page = simulated(DESIGNS["accelerated titration"], "--exact")
    share = exact(DESIGNS["accelerated titration"]).scenarios[0].alerts[0].share
    for view in (" ".join(done.out.split()), page):
        assert f"Up to {share:.1%} of trials" in view and "above-toxic-dose" in view


def test_the_courses_file_has_every_cohort_and_no_formula(simulated, tmp_path):
    file = tmp_path / "courses.csv"
    done, _ = simulated(DESIGNS["backfill"], "--trials", 50, "--json", "--courses", file, name="=1+1")
    rows = list(csv.DictReader(file.read_text().splitlines()))
    [found] = json.loads(done.out)["scenarios"]
    assert {row["scenario"] for row in rows} == {"'=1+1"}
    assert {row["backfill"] for row in rows} == {"yes", "no"}
    assert sum(int(row["dlt"]) for row in rows) == pytest.approx(50 * found["dlts"])
    assert "courses" not in json.loads(done.out)


RESULTS = {
    "one rule": lambda: exact(DESIGNS["model"]),
    "side by side": lambda: doserule.simulate(
        [doserule.parse(text, name) for name, text in DESIGNS.items()], SCENARIOS, trials=20, courses=True
    ),
    "random": lambda: exact(DESIGNS["model"], None, random_scenarios=3),
    "paths": lambda: doserule.paths(doserule.parse(DESIGNS["backfill"])),
    "table": lambda: doserule.step_table(doserule.parse(WHOLE_BOIN)),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_has_a_page_a_word_file_a_notebook_view_and_tidy_tables(kind):
    found = RESULTS[kind]()
    digest = getattr(found, "designs", [found])[-1].rule.meaning
    assert digest in doserule.report(found) and digest in found._repr_html_()
    assert docx.Document(io.BytesIO(word_report(found))).tables
    lengths = [{len(column) for column in table.values()} for table in found.tables().values()]
    assert all(len(own) == 1 for own in lengths) and max(lengths[0]) > 0


def test_trials_that_fill_up_with_no_dose_are_pointed_out():
    text = doserule.load("three-plus-three").text
    for patients, is_short in ((12, True), (120, False)):
        rule = doserule.parse(text.replace("= 120", f"= {patients}"))
        page = doserule.report(doserule.simulate(rule, random_scenarios=3, exact=True))
        assert (f"reach its {patients} patients and give no dose" in page) == is_short


def test_doses_in_no_band_are_not_added_up_where_a_result_has_several():
    text = """doses 10, 20, 40 mg; model beta(a = 1, b = 1); define overdose = P(tox > 0.5);
        trial cohorts(start = 10, size = 1, max_patients = 1, result = last);
        decision next_dose {{ select lowest dose; else none }} decision last {{ select {}; else none }}"""
    truth = {"scenario": ["s"], "10": [0.1], "20": [0.2], "40": [0.3]}
    for selector, is_shown in (("highest dose", True), ("all", False)):
        page = doserule.report(doserule.simulate(doserule.parse(text.format(selector)), truth, exact=True))
        assert (">another<" in page) == is_shown and "300.0%" not in page
