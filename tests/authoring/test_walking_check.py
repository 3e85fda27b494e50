import json

import pytest
from authoring.walked_rules import (
    BLRM,
    CLOSED,
    DOSES,
    ONE_UP,
    TRIAL,
    WALK_CODES,
    columns_of,
    decision_on,
    design,
    every_trial,
    patients_in,
    tiny_designs,
)
from helpers import MAX_TARGET, command
from hypothesis import given, settings

import doserule
from doserule.authoring.witness import Witness
from doserule.simulation import budget

PAST_A_TOXIC_DOSE = design("dlt < 2", ONE_UP)
TWO_DRUGS = (
    'doses a = 1, 2 mg with b = 10, 20 mg; trial cohorts(start = "1+10", size = 3, max_patients = 12);'
)


def found(text, **keywords):
    findings = doserule.check(doserule.parse(text), **keywords).findings
    return {one.code: one for one in reversed(findings) if one.code in WALK_CODES}


@settings(max_examples=15)
@given(tiny_designs)
def test_check_finds_what_some_run_raises_on_the_shortest_trial_and_nothing_else(rule):
    shortest = {}
    for cohorts, decision in every_trial(rule):
        patients = sum(n for _, n, _ in cohorts)
        for code in ["can-be-undecided"] if decision.outcome == "undecided" else decision.alerts:
            shortest[code] = min(patients, shortest.get(code, patients))

    checks = doserule.check(rule)
    witnesses = {one.code: one.witness for one in checks.findings if one.witness}
    assert checks.rules[0].walk.complete
    assert {code: patients_in(witness) for code, witness in witnesses.items()} == shortest
    for code, witness in witnesses.items():
        decision = decision_on(rule, witness)
        assert decision.outcome == "undecided" if code == "can-be-undecided" else code in decision.alerts


@pytest.mark.parametrize(
    "head",
    [
        DOSES,
        'doses "=low", "mid, high", "top";',
        DOSES + "trial cohorts(start = 20, size = [2, 3], max_patients = 9);",
        DOSES
        + "define k = if sum(g2) == 0 then 2 else 3; trial cohorts(start = 10, size = k, max_patients = 9);",
        DOSES
        + TRIAL
        + "model eff = beta(a = 1, b = 1, events = response); define e = mean(eff); admissible where e > 0;",
        DOSES
        + TRIAL
        + 'group "ours" borrows from "theirs";'
        + BLRM.replace("0.25", "0.99").replace(
            "[2, 1])", "[2, 1]), between = lognormal(median = [0.25, 0.125], sd = 0.7)"
        ),
        DOSES + TRIAL + BLRM.replace("0.25", "0.99").replace("[2, 1])", "[2, 1]), window = 28"),
    ],
    ids=["plain", "labels", "sizes", "grades", "responses", "groups", "window"],
)
def test_the_saved_witness_raises_its_alert_in_run(tmp_path, head):
    rule, witness = tmp_path / "a.rule", tmp_path / "witness.csv"
    rule.write_text(design("dlt < 2", ONE_UP, head=head.replace("= 18", "= 9")))
    checked = command("check", rule, "--witness", witness, "--json")
    finding = next(one for one in json.loads(checked.out)["findings"] if one["witness"])
    assert (checked.status, witness.read_text()) == (1, finding["witness"])
    status, out, _ = command("run", rule, "--data", witness, "--json")
    assert status == 4
    assert finding["code"] in json.loads(out)["decisions"][0]["alerts"]


def test_a_witness_has_its_backfill_patients():
    head = (
        DOSES + "trial cohorts(start = 10, size = 3, max_patients = 15, backfill = more, backfill_size = 3);"
    )
    more = "decision more { eligible where n == 3 and dlt == 0; select lowest dose; else none; }"
    text = design("last_dlt == 0", ONE_UP, head=head, tail=more)
    witness = found(text)["above-toxic-dose"].witness
    assert "yes" in columns_of(witness)["backfill"]
    assert any(one.alerts for one in doserule.parse(text).run(data=columns_of(witness)).decisions)


def test_a_combination_above_a_toxic_one_is_found():
    steps = "level(a) + level(b) <= (level(a) + level(b)) at current + 1"
    choice = "select highest dose; ties highest a;"
    assert "above-toxic-dose" in found(design("dlt < 2", steps, head=TWO_DRUGS, select=choice))
    assert found(design(CLOSED, steps, head=TWO_DRUGS, select=choice)) == {}
    assert "cap-never-acts" in found(
        design(CLOSED, steps.replace("+ 1", "+ 2"), head=TWO_DRUGS, select=choice)
    )


def test_a_sound_design_has_no_finding_and_says_that_it_saw_every_state(tmp_path):
    (tmp_path / "a.rule").write_text(design(CLOSED, ONE_UP))
    status, out, _ = command("check", tmp_path / "a.rule")
    assert status == 0
    assert "no findings" in " ".join(out.split()) and "tried in all " in out


def test_the_screen_has_the_finding_and_its_trial(tmp_path):
    (tmp_path / "a.rule").write_text(PAST_A_TOXIC_DOSE)
    out = " ".join(command("check", tmp_path / "a.rule").out.split())
    assert "`next_dose` can give 20 mg, but that is above 10 mg, where 2 of 3 had a DLT" in out
    assert "cohort dose n dlt ------ ---- - --- 1 10 3 2" in out


def test_a_waived_alert_is_no_finding_and_hides_no_other():
    waiver = 'waive "above-toxic-dose" because "section 8";'
    assert found(waiver + PAST_A_TOXIC_DOSE).keys() == {"above-excluded-dose"}


def test_a_dose_that_a_full_trial_never_gives_raises_no_alert():
    assert found(PAST_A_TOXIC_DOSE.replace("= 18", "= 3")) == {}


@pytest.mark.parametrize(
    ("cap", "idle"),
    [
        ("dose <= 2 * max(dose where dlt < 2)", True),
        ("dose <= 8 * dose at current", True),
        ("not dose > 8 * dose at current", True),
        ("dose <= 4 * dose at current", False),
        ("not dose > 4 * dose at current", False),
        ("sum(n) < 9 or dose <= 40", False),
        ("pending == 0 or dose <= dose at current", False),
        ("level >= level at current - 3", False),
    ],
)
def test_a_cap_is_idle_only_if_lifting_it_changes_no_outcome(cap, idle):
    assert ("cap-never-acts" in found(design(CLOSED, cap))) == idle


def test_without_a_trial_a_cap_may_act_only_on_the_first_cohort():
    assert "cap-never-acts" not in found(design(CLOSED, "sum(n) > 0 or level <= 1", head=DOSES))


def test_each_arm_of_a_cap_is_judged_alone():
    cap = "if last_dlt > 0 then dose <= 20 * dose at current else dose <= 2 * dose at current"
    findings = doserule.check(doserule.parse(design(CLOSED, cap))).findings
    idle = [one.message.split("`")[1] for one in findings if one.code == "cap-never-acts"]
    assert idle == ["dose <= 20 * dose at current"]


@pytest.mark.parametrize("head", [DOSES + TRIAL, DOSES])
def test_a_trial_that_stays_low_with_no_dlt_is_found(head):
    text = design(CLOSED, "dose <= dose at current + 10", head=head)
    witness = found(text)["never-escalates"].witness
    assert columns_of(witness)["dose"] == ["10", "20", "20", "20"]
    assert decision_on(doserule.parse(text), witness).doses == ["20"]


def test_three_cohorts_at_a_dose_or_any_number_at_the_highest_are_no_stall():
    slow = "level <= level at current + (if n at current >= 9 then 1 else 0)"
    assert found(design(CLOSED, slow)) == {}
    assert "never-escalates" in found(design(CLOSED, slow.replace("9", "10")))
    assert found(design(CLOSED, ONE_UP, head=DOSES + TRIAL.replace("18", "24"))) == {}


def test_a_rule_that_only_picks_the_mtd_is_not_asked_to_escalate():
    assert (
        found(f"{DOSES} admissible where {CLOSED}; eligible where n >= 3; select highest dose; else none")
        == {}
    )


def test_a_starting_dose_that_the_prior_rules_out_is_found():
    text = design(ONE_UP, head=DOSES + TRIAL.replace("10", "80") + BLRM)
    assert decision_on(doserule.parse(text), found(text)["never-starts"].witness).outcome == "none"
    assert "never-starts" not in found(text.replace("start = 80", "start = 10"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (design(CLOSED, ONE_UP, select="select lowest dlt;"), "are tied"),
        (design("dlt / n < 0.3", ONE_UP), "divides by zero"),
        (design(CLOSED, ONE_UP, select="select all;"), "a cohort needs one dose"),
        ("define k = 3 * n / n;" + design(CLOSED, ONE_UP).replace("size = 3", "size = k"), "size is unknown"),
    ],
)
def test_a_trial_that_cannot_go_on_is_found_with_its_cause(text, words):
    assert words in found(text)["can-be-undecided"].message


def test_a_decision_that_only_follows_an_undecided_one_is_not_blamed():
    text = design(
        "dlt / n < 0.3", ONE_UP, tail="decision b { eligible where next_dose; select all; else none }"
    )
    findings = doserule.check(doserule.parse(text)).findings
    assert [one.message.split("`")[1] for one in findings if one.code == "can-be-undecided"] == ["next_dose"]


def test_past_its_budget_the_walk_claims_no_more_than_it_did(monkeypatch, tmp_path):
    monkeypatch.setattr(budget, "WALKED_STATES", 1_000)
    late = design("sum(n) > 40 or " + CLOSED, ONE_UP, "dose <= 9 * dose at current").replace("= 18", "= 60")
    (tmp_path / "a.rule").write_text(late)
    checks = doserule.check(tmp_path / "a.rule")
    walk, findings = checks.rules[0].walk, {one.code: one for one in checks.findings}
    assert not walk.complete and walk.complete_to < 40 < patients_in(findings["above-toxic-dose"].witness)
    assert "that were tried" in findings["cap-never-acts"].message
    assert "a sample of the rest" in " ".join(command("check", tmp_path / "a.rule").out.split())


def test_decisions_that_need_a_summary_are_named_and_the_rest_are_walked():
    tail = "decision rp2d { eligible where auc < 100; select highest dose; else none }"
    checks = doserule.check(doserule.parse(PAST_A_TOXIC_DOSE.replace("18)", "18, result = rp2d)") + tail))
    assert checks.rules[0].walk.left_out == ["rp2d"]
    assert any(one.witness for one in checks.findings if one.code == "above-toxic-dose")


@pytest.mark.parametrize(("text", "words"), [(MAX_TARGET, "`doses`"), (DOSES + MAX_TARGET, "trial data")])
def test_a_rule_that_cannot_be_walked_says_why(text, words):
    [rule] = doserule.check(doserule.parse(text)).rules
    assert rule.walk is None and words in rule.not_walked
    with pytest.raises(doserule.DoseRuleError, match=words):
        doserule.check(doserule.parse(text), data={"dose": [10], "n": [3], "dlt": [0]})


def test_a_reference_dose_in_another_unit_is_found_without_evidence():
    text = design(ONE_UP, head=DOSES + TRIAL.replace("18", "6") + BLRM.replace("60", "60000"))
    assert "reference-far-from-doses" in [one.code for one in doserule.check(doserule.parse(text)).findings]


def test_from_a_trial_so_far_the_witness_continues_it():
    data = {"cohort": [1, 2, 2], "dose": [10, 20, 20], "n": [3, 2, 1], "dlt": [1, 1, "pending"]}
    witness = columns_of(found(PAST_A_TOXIC_DOSE, data=data)["above-toxic-dose"].witness)
    assert (witness["dose"], witness["dlt"]) == (["10", "20"], ["1", "2"])


def test_the_result_gives_tables_a_page_and_a_saved_file(tmp_path):
    (tmp_path / "a.rule").write_text(PAST_A_TOXIC_DOSE.replace("10, 20, 40, 80 mg", '10, "<b>", "c"'))
    checks = doserule.check(tmp_path / "a.rule", "ewoc")
    assert checks.tables()["findings"]["code"] == [one.code for one in checks.findings]
    assert "&lt;b&gt;" in doserule.report(checks) and "<b>" not in checks._repr_html_()
    command("check", tmp_path / "a.rule", "ewoc", "--save", tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["tables"] == checks.tables()


@pytest.mark.parametrize(("patients", "is_reported"), [(6, False), (18, True)])
def test_what_no_run_confirms_has_no_witness_and_is_dropped_once_every_suspect_is_cleared(
    monkeypatch, patients, is_reported
):
    sound = doserule.parse(design(CLOSED, ONE_UP))
    monkeypatch.setattr(Witness, "run", lambda witness, _: sound.run(data=columns_of(witness.csv())))
    text = design("dlt < 2", ONE_UP, head=DOSES + TRIAL.replace("18", str(patients)))
    finding = found(text).get("above-toxic-dose")
    assert (finding is not None) == is_reported
    if finding:
        assert finding.witness is None and "did not confirm" in finding.message


@pytest.mark.parametrize(
    ("code", "clears"),
    [("escalates-after-dlts", "last_dlt <= 1"), ("pending-taken-as-safe", "(n + pending) at current >= 3")],
)
def test_a_slip_whose_trial_run_refuses_is_still_reported(monkeypatch, code, clears):
    text = design(CLOSED, f"level <= level at current + (if {clears} then 1 else 0)")
    monkeypatch.setattr(Witness, "run", lambda _, rule: rule.run())
    [finding] = [one for one in doserule.check(doserule.parse(text)).findings if one.code == code]
    assert finding.witness is None and "`run` refuses that trial" in finding.message
