import pytest

from doserule.core.errors import DoseRuleError, Place
from doserule.evidence import InlineText
from doserule.evidence.scenarios import read_scenarios
from doserule.trial.doses import Doses, Drug

TWO_DRUGS = Doses.combining([Drug("a", (3, 4.5), "mg"), Drug("b", (400, 800), "mg")])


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
        ("scenario,outcome,10,20\na,g2,0.1,0.2\n", "`a` has no row for `dlt`"),
        ("scenario,outcome,10,20\na,dlt,0,0\na,g2,0,0\nb,dlt,0,0\n", "`b` has no row for `g2`"),
        ("scenario,outcome,10,20\na,dlt,0,0\na,DLT,0,0\n", ":3: the scenario `a` is repeated"),
        ("scenario,outcome,10,20\na,,0,0\n", ":2: this outcome has no name"),
        ("scenario,dose,dlt\na,10,0.1\na,20,0.2\nb,10,0.1\n", ":4: the scenario `b` has nothing for 20"),
        ("scenario,dose,dlt\na,10,0.1\na,10,0.2\n", ":3: the scenario `a` has 10 twice"),
        ("scenario,dose,p\na,10,0.1\na,20,0.2\n", "no `dlt` column"),
        ("10,20\n0.1,0.2\n", "no column names the scenarios"),
    ],
)
def test_a_scenario_has_a_name_and_a_probability_at_each_dose(saved, text, words):
    with pytest.raises(DoseRuleError) as caught:
        read_scenarios(saved(text), Doses(("10", "20")))
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "scenario,outcome,3+400,3+800,4.5+400,4.5+800\ns,dlt,.1,.2,.3,.4\ns,response,.5,.6,.7,.8\n",
        "Outcome;Name;4,5 + 800;3 mg+800;4,5+400;3,0+400\nResponse;s;80%;60%;70%;50%\nDLT;s;,4;,2;,3;,1\n",
        '"scenario","outcome","X3.400","X3.800","X4.5.400","X4.5.800"\ns,tox,.1,.2,.3,.4\ns,response,.5,.6,.7,.8\n',
        "scenario,B (mg),a,dlt,response\ns,400,3,.1,.5\ns,400,4.5,.3,.7\ns,800,3,.2,.6\ns,800,4.5,.4,.8\n",
        "scenario,dose,dlt,response\ns,4.5+800,.4,.8\ns,3+400,.1,.5\ns,4.5+400,.3,.7\ns,3+800,.2,.6\n",
    ],
)
def test_each_outcome_has_its_curve_over_the_combinations(saved, text):
    scenarios = read_scenarios(saved(text), TWO_DRUGS)
    assert (scenarios.names, scenarios.tox.tolist()) == (("s",), [[0.1, 0.2, 0.3, 0.4]])
    assert {name: each.tolist() for name, each in scenarios.outcomes.items()} == {
        "response": [[0.5, 0.6, 0.7, 0.8]]
    }


def test_a_fault_in_an_inline_table_is_placed_in_the_file_that_holds_it():
    with pytest.raises(DoseRuleError, match=r"^my\.toml:301: `2` under `20`"):
        read_scenarios(InlineText("scenario,10,20\na,0.1,2\n", Place("my.toml", 300)), Doses(("10", "20")))
