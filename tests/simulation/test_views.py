import json
import re
from xml.etree import ElementTree

import pytest
from helpers import command
from simulated import DESIGNS

import doserule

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
    chart = ElementTree.fromstring(re.search(r"(?s)<svg viewBox.*?</svg>", page)[0])
    selected = json.loads(done.out)["scenarios"][0]["selected"]
    bars = [bar for bar in chart.iter("rect") if bar.get("x") == chart.find("rect").get("x")][:3]
    assert [float(bar.get("width")) / 150 for bar in bars] == pytest.approx(selected, abs=1e-4)
    assert {"underdose", "target", "overdose"} <= {text.text for text in chart.iter("text")}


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
    shares = re.findall(r"([0-9.]+)%", re.search(r"(?m)^mild .*", done.out)[0])
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.3)
