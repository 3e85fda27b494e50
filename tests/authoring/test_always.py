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
from helpers import MAX_TARGET, command, underlined
from hypothesis import given, settings

import doserule
from doserule.simulation import budget

SOUND = design(CLOSED, ONE_UP)
COHERENT = "last_dlt == 0 or dose <= dose at current"


def written(folder, holds, rule=SOUND, keys='decision = "next_dose"'):
    (folder / "a.rule").write_text(rule, encoding="utf-8")
    tests = f"[[always]]\nname = 'claim'\nholds = '{holds}'\n{keys}\n"
    (folder / "a.test.toml").write_text(tests, encoding="utf-8")
    return folder / "a.rule"


def tried(*arguments, **keywords):
    return doserule.run_tests(written(*arguments, **keywords)).rules[0].properties[0]


@settings(max_examples=12)
@given(tiny_designs)
def test_a_property_fails_just_if_some_run_breaks_it_and_on_the_shortest_trial(tmp_path_factory, rule):
    breaking = [
        2 * len(cohorts)
        for cohorts, decision in every_trial(rule)
        if cohorts and cohorts[-1][2] and any(int(dose) > int(cohorts[-1][0]) for dose in decision.doses)
    ]
    result = tried(tmp_path_factory.mktemp("always"), COHERENT, rule.text)
    assert result.proved == (not breaking)
    if breaking:
        assert patients_in(result.witness) == min(breaking)
        assert int(decision_on(rule, result.witness).doses[0]) > int(columns_of(result.witness)["dose"][-1])


def test_a_broken_property_exits_with_1_and_shows_its_trial(tmp_path):
    status, out, _ = command("test", written(tmp_path, COHERENT))
    out = " ".join(out.split())
    assert status == 1
    assert "a.test.toml:1: FAILED: claim `next_dose` gives 20 mg, where the condition is false" in out
    assert "1 10 3 1" in out and out.endswith("FAILED: 1 of 1 property of 1 rule.")


def test_the_place_of_a_failure_stays_whole_however_long_its_path(tmp_path):
    folder = tmp_path / ("long" * 25)
    folder.mkdir()
    assert f"{folder / 'a.test.toml'}:1:" in command("test", written(folder, COHERENT))[1]


@pytest.mark.parametrize(
    ("holds", "proved"),
    [
        (ONE_UP, True),
        ("dlt < 2", True),
        ("dlt < 1", False),
        ("admissible and eligible and next_dose and count(selected) == 1", True),
        ("count(admissible) == 1", False),
        ("sum(n) < 18", True),
        ("sum(n) < 15", False),
        ("streak < 3", False),
        ("sum(n) > 0 or dose == 10", True),
        ("sum(n) > 0 or dose == 20", False),
    ],
)
def test_a_property_is_asked_of_the_doses_that_run_gives(tmp_path, holds, proved):
    result = tried(tmp_path, holds)
    assert (result.passed, result.proved, result.witness is None) == (proved, proved, proved)


def test_an_unknown_value_is_no_proof(tmp_path):
    assert "unknown" in tried(tmp_path, "dlt / n <= 1").failure


def test_a_decision_that_never_selects_proves_nothing(tmp_path):
    rule = SOUND + "decision mtd { eligible where n > 99; select all; else none }"
    result = tried(tmp_path, "false", rule, 'decision = "mtd"')
    assert not result.passed and "never selects" in result.failure


def test_a_property_may_read_a_definition_that_no_decision_uses(tmp_path):
    rule = design(ONE_UP, head=DOSES + TRIAL + BLRM + "define rate = mean(tox);")
    assert tried(tmp_path, "rate < 0.33", rule).proved
    assert not tried(tmp_path, "rate < 0.1", rule).passed


def test_the_only_decision_need_not_be_named_and_a_plain_trial_stands_in(tmp_path):
    rule = f"{DOSES} admissible where {CLOSED}; select highest dose; else none # and no new line"
    result = tried(tmp_path, "final and dlt < 2", rule, "")
    assert result.proved and result.walk.plain


def test_a_property_may_start_from_patients(tmp_path):
    keys = 'data = """\ncohort,dose,n,dlt\n1,10,3,0\n2,20,3,2\n"""'
    assert tried(tmp_path, "dose == 10", keys=keys).proved


def test_a_walk_that_was_cut_short_is_no_proof(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "WALKED_STATES", 1_000)
    result = tried(tmp_path, ONE_UP, SOUND.replace("= 18", "= 60"))
    assert result.passed and not result.proved
    assert "a sample of the rest" in " ".join(command("test", tmp_path).out.split())


@pytest.mark.parametrize(
    ("holds", "marked", "words"),
    [
        ("dose <= dose at curent", "curent", "did you mean `current`"),
        ("dose + 1", "dose + 1", "a condition"),
        ("dlt = 0", "=", "=="),
        ("n > 0 and dlt > 0 or current", "or", "parentheses"),
        ("dlt == 0 or dose <= dose at current", "dlt", "dlt at current"),
        ("true; select all", "true; select all", "more than one condition"),
        ("pending == 0", "pending", "prove nothing"),
        ("P(tox > 0.3) < 0.5", "P(tox > 0.3)", "`define`"),
    ],
)
def test_a_faulty_condition_is_refused_where_it_stands(tmp_path, holds, marked, words):
    with pytest.raises(doserule.DoseRuleError) as refused:
        tried(tmp_path, holds)
    [problem] = refused.value.problems
    assert problem.place.file.endswith("a.test.toml") and problem.place.line == 3
    assert marked in underlined(problem) and words in str(problem)


@pytest.mark.parametrize(
    ("rule", "keys", "words"),
    [
        (SOUND, 'decision = "next_dos"', "did you mean `next_dose`"),
        (SOUND + "decision b { select all; else none }", "", "no `decision`"),
        (SOUND, 'decison = "next_dose"', "did you mean `decision`"),
        (SOUND, 'ignore = ["age"]', "there is none"),
        (MAX_TARGET, "", "states its `doses`"),
        (DOSES + MAX_TARGET, "", "more than trial data"),
    ],
)
def test_a_property_that_cannot_be_tried_is_never_a_pass(tmp_path, rule, keys, words):
    status, _, err = command("test", written(tmp_path, "true", rule, keys))
    assert status == 2 and words in err


def test_the_results_give_tables_and_a_page(tmp_path):
    results = doserule.run_tests([written(tmp_path, COHERENT), "ewoc"])
    assert results.tables()["properties"]["passed"] == [False]
    assert all(results.tables()["examples"]["passed"])
    assert "The shortest trial that breaks it" in doserule.report(results)


@pytest.mark.parametrize("holds", ["not waiting", "not waiting and sum(pending) == 0", "ready"])
def test_a_definition_does_not_hide_that_nobody_is_pending(tmp_path, holds):
    head = DOSES + TRIAL + "define waiting = sum(pending) > 0; define ready = not waiting;"
    with pytest.raises(doserule.DoseRuleError, match="prove nothing"):
        tried(tmp_path, holds, design(CLOSED, ONE_UP, head=head))


@pytest.mark.parametrize(
    ("setting", "tail", "reason"),
    [
        ("size = k", "", "its cohort size reads `auc`"),
        (
            "size = 3, backfill = extra, backfill_size = 3",
            "decision extra { eligible where k > 3; select lowest dose; else none; }",
            "no decision `extra` runs on trial data alone",
        ),
    ],
)
def test_a_trial_that_was_set_aside_is_no_proof(tmp_path, setting, tail, reason):
    head = f"define k = if auc > 5 then 3 else 4; trial cohorts(start = 10, {setting}, max_patients = 36);"
    result = tried(tmp_path, "sum(n) <= 30", design(CLOSED, ONE_UP, head=DOSES + head, tail=tail))
    assert result.passed and not result.proved
    for arguments in (("test", tmp_path), ("check", tmp_path / "a.rule")):
        assert f"set aside, since {reason}" in " ".join(command(*arguments).out.split())
