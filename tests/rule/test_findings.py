import pytest
from helpers import EXAMPLES, REAL_TRIAL

import doserule
from doserule.render.terminal import screen


def codes(trace):
    return [finding.code for finding in trace.findings]


def test_a_count_has_no_tipping_point_below_zero():
    rule = doserule.parse("eligible where dlt <= 0; select highest dose; else none")
    (point,) = rule.run(data={"dose": [10, 20], "n": [3, 3], "dlt": [0, 1]}).decisions[0].tipping_points
    assert (point.low, point.high.value, point.high.beyond.doses) == (None, 1, ["20"])


def test_the_real_trial_keeps_20_mg_for_a_cutoff_from_0_222_up_to_0_372():
    trace = doserule.load("highest-qualifying").run(summary=REAL_TRIAL)
    said = " ".join(screen(trace).split())
    assert "dose 20 if 0.25 were anything from 0.22153 to below 0.371965; next below is dose 15" in said


def test_a_reference_dose_in_another_unit_is_pointed_out():
    text, data = (EXAMPLES / "neuenschwander.rule").read_text(), EXAMPLES / "neuenschwander-2008-data.csv"
    assert "reference-far-from-doses" not in codes(doserule.parse(text).run(data=data))
    in_micrograms = doserule.parse(text.replace("reference = 250", "reference = 250000"))
    assert "reference-far-from-doses" in codes(in_micrograms.run(data=data))


@pytest.mark.parametrize(("ess", "stability"), [(99, "unstable"), (100, "stable")])
def test_a_summary_of_too_few_effective_draws_is_provisional(ess, stability):
    summary = {"dose": [10, 20], "overdose": [0.01, 0.9], "ess": [ess, ess]}
    assert doserule.load("ewoc").run(summary=summary).decisions[0].stability == stability


def test_a_threshold_beyond_all_values_tips_at_the_nearest():
    rule = doserule.parse("eligible where n >= 1e301; select highest dose; else none")
    (point,) = rule.run(summary={"dose": [1, 2], "n": [3, 6]}).decisions[0].tipping_points
    assert (point.low.value, point.high) == (6, None)
