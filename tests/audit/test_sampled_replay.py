"""A sampled model, replayed on a machine whose random numbers take another course."""

import json

import pytest
from audit.forging import fault, passes
from audit.kept import EVIDENCE, fresh, rule_file, text_of

import doserule
from doserule import verify
from doserule.inference.likelihood import Observations

THREE = {"dose": [10], "n": [3], "dlt": [0]}


def capped_at(cutoff):
    return doserule.parse(
        "doses 10, 20; model crm(skeleton = [0.1, 0.2], sd = 1); define overdose = P(tox >= 0.33);"
        f"admissible where overdose <= {cutoff:.5f}; select highest dose; else none"
    )


@pytest.fixture
def made_elsewhere(monkeypatch):
    def made(run, offset):
        seed = Observations.seed
        with monkeypatch.context() as patch:
            patch.setattr(Observations, "seed", lambda self, counts: seed(self, counts) + offset)
            return run()

    return made


@pytest.mark.parametrize("offset", [1, 2, 3])
@pytest.mark.parametrize("name", ["borrowing", "window", "sampled"])
def test_other_draws_pass_within_the_errors(name, offset, made_elsewhere):
    trace = made_elsewhere(lambda: fresh(name), offset)
    assert trace.model_dump()["table"] != json.loads(text_of(name))["table"]
    result = verify(trace, rule=rule_file(name), **EVIDENCE[name])
    assert (result.difference, result.remarks, result.complete) == (None, [], True)


@pytest.mark.parametrize(("moved", "is_honest"), [(3e-9, True), (1e-5, True), (0.02, False)])
def test_rounding_that_moves_only_the_curve_passes_and_a_forged_curve_does_not(moved, is_honest):
    trace = fresh("borrowing")
    points = [point.model_copy(update={"mean": point.mean + moved}) for point in trace.curve.points]
    elsewhere = trace.resealed(curve=trace.curve.model_copy(update={"points": points}))
    assert verify(elsewhere).ok == is_honest


def test_a_close_call_that_other_draws_tip_is_a_remark(made_elsewhere):
    near = capped_at(0.25).run(data=THREE).table[1].values["overdose"]
    for _ in range(2):  # The close call is sampled further, which moves the value.
        rule = capped_at(near)
        near = rule.run(data=THREE).table[1].values["overdose"]
    results = [verify(made_elsewhere(lambda: rule.run(data=THREE), offset)) for offset in range(1, 7)]
    assert [result.difference for result in results] == [None] * 6
    assert any("The new fit differs within the errors" in text for one in results for text in one.remarks)


def test_a_firm_dose_that_the_new_fit_does_not_give_is_provisional_and_needs_a_reason(made_elsewhere):
    def overdose(offset):
        return made_elsewhere(lambda: capped_at(0.25).run(data=THREE), offset).table[1].values["overdose"]

    low, *_, high = sorted(range(60), key=overdose)
    # Between the two fits, and too far from the trace's for its own reruns to cross.
    rule = capped_at(0.2 * overdose(low) + 0.8 * overdose(high))
    trace = made_elsewhere(lambda: rule.run(data=THREE), low)
    assert (trace.decisions[0].doses, trace.decisions[0].provisional) == (["20"], False)
    result = made_elsewhere(lambda: verify(trace, rule=rule, data=THREE), high)
    assert result.ok and result.trace.decisions[0].provisional
    with pytest.raises(doserule.DoseRuleError, match="provisional, so this needs a reason"):
        made_elsewhere(lambda: doserule.adopt(trace, dose=20, by="SRC"), high)


@pytest.mark.parametrize(("field", "factor"), [("values", 0.7), ("mcse", 20), ("mcse", 0)])
def test_a_value_beyond_its_error_or_an_implausible_error_is_a_fault(field, factor, tmp_path):
    document = json.loads(text_of("borrowing"))
    document["table"][3][field]["overdose"] *= factor
    assert fault(tmp_path, document).startswith(f"table[3].{field}.overdose")


def test_borrowed_patients_and_follow_up_cannot_be_changed(tmp_path):
    document = json.loads(text_of("borrowing"))
    document["trial"]["borrowed"][1]["dlt"] = 6
    assert "but the model gives" in fault(tmp_path, document)
    document = json.loads(text_of("window"))
    document["trial"]["cohorts"][1]["followup"] = [1]
    assert "but the model gives" in fault(tmp_path, document)


def test_other_draws_are_no_cover_for_another_outcome(made_elsewhere, tmp_path):
    for name, dose in (("borrowing", "2+20"), ("sampled", "10")):
        document = json.loads(made_elsewhere(lambda name=name: fresh(name), 1).model_dump_json())
        assert passes(tmp_path, document)
        document["decisions"][0]["doses"] = [dose]
        assert fault(tmp_path, document).startswith("decisions[0].doses")


def test_an_absurd_reference_dose_overflows_nothing():
    curve = "blrm(reference = 1e-30, prior = normal(mean = [-1, 0], sd = [2, 1]))"
    rule = doserule.parse(
        f"""doses a = 10, 20 mg with b = 10, 20 mg;
        model combination(a = {curve}, b = {curve}, interaction = linear(mean = 0, sd = 1));
        define overdose = P(tox >= 0.33); admissible where overdose <= 0.25; select all; else none"""
    )
    trace = rule.run(data={"a": [10], "b": [10], "n": [1], "dlt": [1]})
    assert "reference-far-from-doses" in [finding.code for finding in trace.findings] and verify(trace).ok
