import pytest
from authoring.walked_rules import (
    BLRM,
    CLOSED,
    DOSES,
    ONE_UP,
    TRIAL,
    columns_of,
    decision_on,
    design,
    every_trial,
    patients_in,
    tiny_designs,
)
from helpers import command, outcome
from hypothesis import given, settings

import doserule
from doserule.simulation import budget

SOUND = design(CLOSED, ONE_UP)


def amended(text, old, new, **keywords):
    assert old in text
    return doserule.compare(doserule.parse(text), doserule.parse(text.replace(old, new)), **keywords)


def screen(folder, text, old, new):
    (folder / "a.rule").write_text(text)
    (folder / "b.rule").write_text(text.replace(old, new))
    status, out, _ = command("compare", folder / "a.rule", folder / "b.rule")
    return status, " ".join(out.split())


@settings(max_examples=12)
@given(tiny_designs, tiny_designs)
def test_a_proof_is_given_just_if_every_run_agrees_and_otherwise_the_shortest_trial(first, second):
    ours, theirs = ({course: outcome(one) for course, one in every_trial(rule)} for rule in (first, second))
    parting = [2 * len(course) for course in ours.keys() & theirs.keys() if ours[course] != theirs[course]]
    comparison = doserule.compare(first, second)
    assert comparison.proved == (not parting)
    if parting:
        assert patients_in(comparison.witness.csv()) == min(parting)
    if comparison.witness:
        one, other = (outcome(decision_on(rule, comparison.witness.csv())) for rule in (first, second))
        assert one != other


def test_a_rewording_is_proved_the_same(tmp_path):
    status, out = screen(tmp_path, SOUND, CLOSED, "not any(dlt > 1) or level < min(level where dlt > 1)")
    assert status == 0
    assert out.startswith("The outcomes are the same in all ") and "not a proof" not in out


def test_a_different_starting_dose_shows_on_the_empty_trial():
    comparison = amended(SOUND, "start = 10", "start = 20")
    assert patients_in(comparison.witness.csv()) == 0
    assert [one.doses for one in comparison.decisions[0].outcomes] == [["10"], ["20"]]


def test_so_does_a_first_dose_that_the_clauses_give():
    text = design(CLOSED, "level <= (if any(current) then level at current + 1 else 1)", head=DOSES)
    assert patients_in(amended(text, "else 1", "else 2").witness.csv()) == 0


def test_a_longer_trial_shows_where_the_shorter_is_full():
    comparison = amended(SOUND, "= 18", "= 21")
    assert patients_in(comparison.witness.csv()) == 18
    assert comparison.decisions[0].outcomes[0].label == "the trial is full"


def test_the_second_rules_own_trial_is_walked_too():
    text = design(CLOSED, ONE_UP, "n != 4")
    other = text.replace("size = 3", "size = [3, 4]").replace("n != 4", "true")
    comparison = doserule.compare(doserule.parse(text), doserule.parse(other))
    assert "4" in columns_of(comparison.witness.csv())["n"]
    assert len(comparison.walks) == 2 and not comparison.off_plan


@pytest.mark.parametrize(
    ("cap", "old", "new", "column", "last"),
    [
        ("level <= max(level where n > 0) + 1", "n > 0", "cohorts > 0", "backfill", "yes"),
        ("level <= level at current + (if n at current >= 3 then 1 else 0)", ">= 3", ">= 2", "n", "2"),
        (f"{ONE_UP} and (sum(pending) == 0 or dose <= dose at current)", "== 0", "<= 1", "dlt", "pending"),
    ],
)
def test_rules_that_agree_on_the_plan_may_part_one_step_off_it(tmp_path, cap, old, new, column, last):
    comparison = amended(design(CLOSED, cap), old, new)
    assert comparison.proved and comparison.off_plan and comparison.differs
    assert columns_of(comparison.witness.csv())[column][-1] == last
    status, out = screen(tmp_path, design(CLOSED, cap), old, new)
    assert status == 1 and "the same in all " in out and "not as planned" in out


def test_a_changed_prior_stays_a_difference_even_if_no_outcome_shows_it(tmp_path):
    text = design(ONE_UP, head=DOSES + TRIAL.replace("18", "6") + BLRM)
    status, out = screen(tmp_path, text, "-1.1", "-1.1001")
    assert status == 1 and out.startswith("The rules differ. The outcomes are the same in all ")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("doses", 'waive "short-cohort" because "section 8"; doses', "waiver"),
        ("mg;", "mg or between;", "doses"),
        ("size = 3", "size = [3, 3, 4]", "trial"),
    ],
)
def test_a_change_of_the_new_statements_is_a_difference(old, new, kind):
    assert [change.kind for change in amended(SOUND, old, new).changes] == [kind]


def test_two_models_variables_are_not_taken_for_each_other():
    head = (
        "model beta(a = 1, b = 1); model eff = beta(a = 1, b = 1, events = response); define p = mean(tox);"
    )
    comparison = amended(design("p < 0.9", head=head), "mean(tox)", "mean(eff)")
    assert [change.kind for change in comparison.changes] == ["definition"]


def test_a_walk_that_was_cut_short_is_no_proof_and_summaries_are_then_searched(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "WALKED_STATES", 1_000)
    status, out = screen(tmp_path, SOUND.replace("= 18", "= 60"), "dlt >= 2", "dlt > 1")
    assert status == 0 and "not a proof" in out
    text = design(ONE_UP, head=DOSES + TRIAL.replace("18", "45") + BLRM)
    assert amended(text, "<= 0.25", "< 0.25").witness.role == "summary"


def test_an_amendment_may_be_harmless_from_the_trial_so_far():
    text = design(CLOSED, ONE_UP, "dose <= 40 or sum(dlt) == 0")
    so_far = {"cohort": [1, 2, 3], "dose": [10, 20, 40], "n": [3, 3, 3], "dlt": [0, 0, 2]}
    assert not amended(text, "== 0", "<= 1").proved
    assert amended(text, "== 0", "<= 1", walk_from=so_far).proved


@pytest.mark.parametrize(
    "keywords", [{"ignore": ["age"]}, {"add_doses": [30]}, {"walk_from": {}, "data": {}}]
)
def test_an_option_that_would_do_nothing_is_refused(keywords):
    with pytest.raises(doserule.DoseRuleError):
        amended(SOUND, "2", "3", **keywords)


def test_a_comparison_gives_a_page():
    assert "The rules disagree on this trial data" in doserule.report(amended(SOUND, ">= 2", ">= 3"))


def boin_trial(patients):
    """The catalogue's final selection, after BOIN's escalation for a target of 0.30."""
    shared, selection = doserule.load("boin").text.split("eligible where")
    step = "if (dlt / n) at current <= 0.236 then 1 else if (dlt / n) at current >= 0.359 then -1 else 0"
    trial = f"trial cohorts(start = 10, size = 3, max_patients = {patients}, result = mtd);"
    return design(
        f"level <= greatest(1, level at current + ({step}))",
        head=f"doses 10, 20, 40, 60, 80 mg; {trial} {shared}",
        tail=f"decision mtd {{ eligible where {selection} }}",
    )


@pytest.mark.parametrize(("old", "new"), [("n + 1.1", "n + 1.101"), ("estimate <", "estimate <=")])
def test_slips_that_only_contrived_counts_show_are_proved_harmless_in_a_real_design(old, new):
    comparison = amended(boin_trial(30), old, new)
    assert comparison.proved and not comparison.differs
    assert amended(boin_trial(30), "0.30", "0.31").witness


def test_an_outcome_that_only_one_rule_reads_is_in_the_witness():
    comparison = amended(design(CLOSED, ONE_UP, "true"), "true", "sum(g2) < 2")
    assert columns_of(comparison.witness.csv())["g2"] == ["2"]


def test_the_empty_trial_is_written_at_a_dose_that_both_rules_have():
    other = SOUND.replace("doses 10,", "doses 15,").replace("start = 10", "start = 15")
    comparison = doserule.compare(doserule.parse(SOUND), doserule.parse(other))
    assert [one.doses for one in comparison.decisions[0].outcomes] == [["10"], ["15"]]


def waiting(limit, head=DOSES + TRIAL):
    return design(CLOSED, ONE_UP, head=head, select=f'select highest dose; require {limit} else none "wait";')


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((f"sum(pending) <= {most}", f"sum(pending) <= {most + 1}") for most in (1, 2, 3, 7)),
        ("sum(pending) <= 1", "pending at current <= 1"),
        ("sum(pending) <= sum(n)", "sum(pending) <= sum(n) + 1"),
    ],
)
def test_rules_that_wait_for_other_numbers_of_pending_patients_differ(old, new):
    comparison = amended(waiting(old), old, new)
    assert comparison.differs and comparison.off_plan
    one, other = (
        decision_on(doserule.parse(waiting(limit)), comparison.witness.csv()) for limit in (old, new)
    )
    assert one.outcome != other.outcome


def test_so_do_those_whose_model_learns_from_pending_patients():
    model = "model crm(skeleton = [0.05, 0.1, 0.2, 0.3], sd = 1, window = 28); define p = mean(tox);"
    text = waiting("sum(pending) <= 1 and p < 0.9", DOSES + TRIAL.replace("18", "9") + model)
    assert amended(text, "<= 1 and", "<= 2 and").differs


def test_a_large_cohort_is_tried_one_patient_short():
    cap = "level <= level at current + (if last_n >= 5 then 1 else 0)"
    text = design(CLOSED, cap, head=DOSES + TRIAL.replace("size = 3", "size = 5").replace("18", "20"))
    assert columns_of(amended(text, ">= 5", ">= 4").witness.csv())["n"][-1] == "4"


def test_a_plain_trial_in_place_of_the_rules_own_proves_nothing(tmp_path):
    head = (
        DOSES + "define k = if auc > 5 then 3 else 4; trial cohorts(start = 10, size = k, max_patients = 36);"
    )
    text = design(CLOSED, ONE_UP, "sum(n) <= 36", head=head)
    assert not amended(text, "<= 36", "<= 30").proved
    _, out = screen(tmp_path, text, "<= 36", "<= 30")
    assert "set aside, since its cohort size reads `auc`" in out and "not a proof" in out


def in_both_orders(first, second, **keywords):
    rules = [doserule.parse(first), doserule.parse(second)]
    return [doserule.compare(*rules, **keywords), doserule.compare(*rules[::-1], **keywords)]


@pytest.mark.parametrize("role", ["data", "walk_from"])
@pytest.mark.parametrize(("header", "columns"), [("g2", None), ("Grade two", {"g2": "Grade two"})])
def test_the_data_may_have_a_column_that_only_one_rule_reads(role, header, columns):
    data = {"cohort": [1, 2], "dose": [10, 20], "n": [3, 3], "dlt": [0, 0], header: [0, 2]}
    stricter = design(CLOSED, ONE_UP, "not at_or_above(g2 >= 2)")
    one, other = in_both_orders(SOUND, stricter, columns=columns, **{role: data})
    assert [outcome.doses for outcome in one.decisions[0].outcomes] == [["40"], ["10"]]
    assert one.decisions[0].outcomes == other.decisions[0].outcomes[::-1]
    with pytest.raises(doserule.DoseRuleError, match="`g3` is not read"):
        in_both_orders(SOUND, stricter, columns=columns, **{role: {**data, "g3": [0, 1]}})


def test_a_summarys_column_may_be_named_for_one_rule_alone():
    summary = {"dose": [10, 20], "AUC last": [1, 9]}
    rules = (design(limit, head="") for limit in ("true", "auc < 5"))
    assert all(one.differs for one in in_both_orders(*rules, summary=summary, columns={"auc": "AUC last"}))


ALONE = design(ONE_UP, head=DOSES + TRIAL.replace("18", "6") + BLRM)
BORROWING = 'group "X" borrows from "Y";' + ALONE.replace(
    "sd = [2, 1])", "sd = [2, 1]), between = lognormal(median = [0.25, 0.125], sd = 0.7)"
)
TWO_GROUPS = {"group": ["Y", "X"], "cohort": [1, 1], "dose": [10, 10], "n": [30, 3], "dlt": [20, 0]}


@pytest.mark.parametrize("role", ["data", "walk_from"])
@pytest.mark.parametrize("where", [None, {"Group": ["X", "Y"]}])
def test_only_the_rule_that_borrows_is_given_the_borrowed_patients(role, where):
    one, other = in_both_orders(ALONE, BORROWING, where=where, **{role: TWO_GROUPS})
    assert [outcome.doses for outcome in one.decisions[0].outcomes] == [["20"], []]
    assert one.decisions[0].outcomes == other.decisions[0].outcomes[::-1]


def test_rules_that_borrow_from_other_groups_are_compared_on_data_but_not_walked_from_it():
    other = BORROWING.replace('"Y"', '"Z"')
    assert all(one.decisions[0].differs for one in in_both_orders(BORROWING, other, data=TWO_GROUPS))
    with pytest.raises(doserule.DoseRuleError, match="different groups' patients"):
        in_both_orders(BORROWING, other, walk_from=TWO_GROUPS)
    with pytest.raises(doserule.DoseRuleError, match="no group of the rule"):
        in_both_orders(BORROWING, other, data={**TWO_GROUPS, "group": ["W", "X"]})


@pytest.mark.parametrize(
    "keywords", [{"data": None}, {"summary": None}, {"add_doses": []}, {"cutoff": None}, {"progress": True}]
)
def test_a_keyword_that_gives_nothing_is_as_if_left_out(keywords):
    so_far = {"cohort": [1], "dose": [10], "n": [3], "dlt": [0]}
    assert amended(SOUND, ">= 2", "> 1", walk_from=so_far, **keywords).proved
    assert amended(SOUND, ">= 2", "> 1", **keywords).proved


@pytest.mark.parametrize("others", [{}, {"data": {"dose": [10], "n": [3], "dlt": [0]}}])
def test_a_mistyped_keyword_is_named(others):
    with pytest.raises(doserule.DoseRuleError, match="did you mean `summary`"):
        amended(SOUND, "2", "3", sumary={"dose": [10]}, **others)
    with pytest.raises(doserule.DoseRuleError, match="did you mean `columns`"):
        doserule.check(doserule.parse(SOUND), colums={}, **others)


def test_a_column_that_every_run_reads_is_never_set_aside():
    data = {"cohort": [1, 1], "dose": [10, 10], "dlt": ["no", "no"], "evaluable": ["yes", "no"]}
    text = design("n < 2", ONE_UP, select="select lowest dose;")
    comparison, _ = in_both_orders(text, "define spare = evaluable;" + text, data=data)
    assert comparison.decisions[0].outcomes[0].doses == ["10"]
