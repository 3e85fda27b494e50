import json

import pytest
from helpers import MAX_TARGET, command
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.authoring import run_tests

TABLE = 'summary = """\ndose,target,overdose\n10,0.2,0.05\n20,0.4,0.20\n40,0.5,0.40\n"""\n'
HEAD = '[[example]]\nname = "case"\n'


def example(expect, rows=None, header="dose,target,overdose"):
    table = f'summary = """\n{header}\n' + "\n".join(rows.split()) + '\n"""\n' if rows else TABLE
    return f"{HEAD}{table}{expect}\n"


@pytest.fixture
def written(tmp_path):
    def write(tests, rule=MAX_TARGET + ' "too toxic"'):
        (tmp_path / "a.rule").write_text(rule, encoding="utf-8")
        (tmp_path / "a.test.toml").write_text(tests, encoding="utf-8")
        return tmp_path / "a.rule"

    return write


def gaps(path):
    results = run_tests(path)
    assert results.passed
    return [gap.message for gap in results.rules[0].gaps]


@pytest.mark.parametrize(
    ("expect", "rows", "passes"),
    [
        ("expect.final = 20", None, True),
        ('expect.FINAL = ["20.0"]', None, True),
        ("expect.final = 10", None, False),
        ("expect.final = [10, 20]", None, False),
        ('expect.final = "none"', None, False),
        ('expect.final = "none"', "10,0.2,0.5", True),
        ('expect.final = { none = "Too toxic" }', "10,0.2,0.5", True),
        ('expect.final = { none = "too weak" }', "10,0.2,0.5", False),
        ('expect.final = { none = "" }', "10,0.2,0.5", False),
        ('expect.final = "undecided"', "10,0.2,0.5", False),
        ('expect.final = "undecided"', "10,0.2,NA", True),
        ('expect.final = "none"', "10,0.2,NA", False),
        ('refused = "probability"', "10,0.2,25", True),
        ('refused = "repeated"', "10,0.2,25", False),
        ('refused = "test.toml"', "10,0.2,25", False),
        ('refused = "probability"', None, False),
        ('expect.final = "none"', "10,0.2,25", False),
    ],
)
def test_an_example_passes_only_on_the_outcome_that_it_states(written, expect, rows, passes):
    status, out, _ = command("test", written(example(expect, rows)))
    assert (status, "FAILED" in out) == (0 if passes else 1, not passes)


@pytest.mark.parametrize(
    ("tests", "line", "words"),
    [
        (example("expct.final = 20"), 9, "did you mean `expect`"),
        (example(""), 1, "expects nothing"),
        (example("expect = {}"), 1, "expects nothing"),
        (example('refused = " "'), 9, "`refused` cannot be given like this"),
        (example("expect = 20"), 9, "name the decision"),
        (example("expect.final = true"), 9, "not an outcome"),
        (example("expect.final = []"), 9, "not an outcome"),
        (example('expect.final = { non = "x" }'), 9, "not an outcome"),
        (example("expect.final = 20") + example("expect.mtd = 20"), 18, "no decision `mtd`"),
        (example("expect.final = 10\nexpect.Final = 20"), 9, "expected twice"),
        (example('expect.final = 20\nrefused = "x"'), 10, "keep one of the two"),
        (example("expect.final = none"), 9, "not valid TOML"),
        (example('alerts.final = ["above-toxic"]'), 9, "did you mean `above-toxic-dose`"),
        (example("alerts.mtd = []"), 9, "no decision `mtd`"),
        (example('alerts.final = "short-cohort"'), 9, "as in `alerts.final"),
        (example("expect.final = 20\nignore = [1]"), 10, "write a list"),
        (example("expect.final = 20\nwhere.arm = true"), 10, "where.arm"),
        (HEAD + "expect.final = 20", 1, "no evidence"),
        (HEAD + 'data = "gone.csv"\nrefused = "cannot read"', 3, "there is no file"),
        (f"[[example]]\n{TABLE}expect.final = 20", 1, "no `name`"),
        ("\n[[examples]]\nname = 'x'", 2, "did you mean `example`"),
        ("[example]\nname = 'x'", 1, "[[example]]"),
        ("example = [{ name = 'x' }]", None, "expects nothing"),
        ('["a (at line 99"]\n' * 2, 2, "not valid TOML"),
        ('["a (at line 9, column 9)"]\n' * 2, 2, "not valid TOML"),
        ("# to do", None, "no examples"),
        ("x = " + "[" * 5000, None, "not valid TOML"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and len(value) < 50 else "",
)
def test_a_faulty_test_file_is_refused_at_its_place(written, tests, line, words):
    with pytest.raises(doserule.DoseRuleError) as refused:
        run_tests([written(tests)])
    assert [problem.place.line for problem in refused.value.problems if words in str(problem)] == [line]


@settings(max_examples=40)
@given(
    start=st.integers(0, 110), length=st.integers(1, 12), filler=st.sampled_from(["", "=", '"', "\n[", "1"])
)
def test_a_damaged_file_never_passes_a_wrong_expectation(tmp_path_factory, start, length, filler):
    folder, text = tmp_path_factory.mktemp("damaged"), example("expect.final = 77")
    (folder / "a.rule").write_text(MAX_TARGET)
    (folder / "a.test.toml").write_text(text[:start] + filler + text[start + length :])
    status, _, err = command("test", folder)
    assert status in (1, 2)
    assert "please report this" not in err


def test_a_path_without_tests_is_never_a_pass(tmp_path):
    assert command("test", tmp_path).status == 2
    (tmp_path / "a.rule").write_text(MAX_TARGET)
    for path in (tmp_path, tmp_path / "a.rule", tmp_path / "b.rule"):
        assert command("test", "ewoc", path).status == 2


def test_a_folder_names_its_untested_rules(written, tmp_path):
    written(example("expect.final = 20"))
    (tmp_path / "b.rule").write_text(MAX_TARGET)
    document = json.loads(command("test", tmp_path, "--json").out)
    assert (document["passed"], document["without_tests"]) == (True, [str(tmp_path / "b.rule")])


def test_evidence_may_lie_beside_the_test_file_under_other_headers(written, tmp_path):
    (tmp_path / "fit.csv").write_text("dose,target,POVER\n10,0.3,0.1\n")
    tests = HEAD + 'summary = "fit.csv"\ncolumns.overdose = "POVER"\nexpect.final = 10'
    assert run_tests([written(tests)]).passed


def test_a_bad_cell_is_shown_at_its_line_in_the_test_file(written):
    path = written(example("expect.final = 10", "10,0.2,0.1 20,0.3,high"))
    assert "a.test.toml:6: " in run_tests([path]).rules[0].examples[0].refusal


def test_coverage_names_the_missing_boundary_tie_and_outcome(written):
    assert gaps(written(example("expect.final = 20"))) == [
        "`final` never ends in its last `else none`",
        "`overdose <= 0.25` is never tried on its boundary",
        "`lowest dose` never breaks a tie",
    ]


def test_a_boundary_at_a_dose_that_is_ruled_out_anyway_is_not_exercised(written):
    rule = "admissible where overdose <= 0.25; eligible where target >= 0.2; select highest dose; else none"
    missed = gaps(written(example("expect.final = 10", "10,0.3,0.1 20,0.2,0.6 40,0.1,0.7"), rule))
    assert "`target >= 0.2` is never tried on its boundary" in missed
    assert "`target >= 0.2` never fails where it counts" in missed


def test_a_require_is_exercised_only_at_the_selected_dose(written):
    rule = "select highest dose; require target >= 0.2 else none; else none"
    missed = gaps(written(example("expect.final = 20", "10,0.2,0 20,0.3,0"), rule))
    assert "`target >= 0.2` is never tried on its boundary" in missed
    assert "`final` never ends in the `none` of `target >= 0.2`" in missed


def test_a_decision_that_no_example_states_is_not_exercised(written):
    rule = "decision a { select highest dose; else none } decision b { select lowest dose; else none }"
    missed = gaps(written(example("expect.a = 40"), rule))
    assert "`b` never ends in a dose from `lowest dose`" in missed
    assert not any("highest dose" in message for message in missed)


@pytest.mark.parametrize(
    ("dose", "passes"), [("20 mg", True), ("20.0MG", True), ("10 mg", False), ("20 g", False)]
)
def test_an_expected_dose_may_carry_the_unit_of_the_doses(written, dose, passes):
    path = written(example(f'expect.final = "{dose}"'), "doses 10, 20, 40 mg;" + MAX_TARGET)
    assert run_tests(path).passed == passes


STOPPING = """doses 10, 20, 40 mg or between; admissible where dlt < 2; select highest dose;
    stop when n >= 6 "enough"; else none "too toxic";"""


def with_data(rows, keys, header="dose,n,dlt"):
    return example(keys, rows, header).replace("summary =", "data =")


@pytest.mark.parametrize(
    ("rows", "keys", "passes"),
    [
        ("40,6,0", 'expect.final = "stop"', True),
        ("40,6,0", 'expect.final = { stop = "enough" }', True),
        ("40,6,0", 'expect.final = { none = "enough" }', True),
        ("40,6,0", 'expect.final = { stop = "too toxic" }', False),
        ("10,3,2 20,3,2 40,3,2", 'expect.final = "stop"', False),
        ("20,9,2", 'alerts.final = ["above-excluded-dose"]', True),
        ("20,3,2", 'alerts.final = ["above-excluded-dose"]', False),
        ("20,9,2", "expect.final = 40\nalerts.final = []", False),
        ("20,3,0", "alerts.final = []", True),
        ("30,3,0 40,3,2", "add_doses = [30]\nexpect.final = 30", True),
        ("30,3,0 40,3,2", "expect.final = 30", False),
    ],
)
def test_an_example_can_expect_a_stop_or_alerts_and_add_a_dose(written, rows, keys, passes):
    status, out, _ = command("test", written(with_data(rows, keys), STOPPING))
    assert (status, "FAILED" in out) == (0 if passes else 1, not passes)


def test_an_example_can_choose_rows_and_set_columns_aside(written):
    keys = 'where.arm = "A"\nignore = ["batch"]\nexpect.final = 20'
    tests = with_data("40,3,2,A,7 20,3,0,A,8 20,3,3,B,9", keys, "dose,n,dlt,arm,batch")
    assert run_tests(written(tests, STOPPING)).passed
    assert not run_tests(written(tests.replace('where.arm = "A"', ""), STOPPING)).passed


@pytest.mark.parametrize(("dose", "passes"), [("2+10", True), ("2.0 + 10 mg", True), ("1+10", False)])
def test_an_expected_combination_is_spelt_as_people_type_it(written, dose, passes):
    rule = "doses a = 1, 2 mg with b = 10, 20 mg; eligible where n > 0; select highest dose; else none"
    assert run_tests(written(with_data("2+10,3,0", f'expect.final = "{dose}"'), rule)).passed == passes


def test_draws_may_stand_in_the_test_file(written):
    tests = example("expect.final = 10", "0.1,0.5 0.2,0.6", "10,20").replace("summary =", "draws =")
    assert run_tests(
        written(tests, "define overdose = P(tox > 0.33); " + MAX_TARGET.replace("target", "dose"))
    ).passed


@pytest.mark.parametrize(
    ("limit", "is_asked"), [("log(2) / 2", False), ("sqrt(0.09)", True), ("0.3141592", True)]
)
def test_a_boundary_that_no_example_could_equal_is_no_gap(written, limit, is_asked):
    missed = gaps(written(example("expect.final = 20"), MAX_TARGET.replace("0.25", limit)))
    assert any("boundary" in message for message in missed) == is_asked
