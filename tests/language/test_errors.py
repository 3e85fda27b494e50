import pytest
from helpers import MAX_TARGET, TABLE, problems, underlined
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.core.words import KEYWORDS

END = "; select highest dose; else none"
FALLBACK = "; select highest target; else select highest dose; else none"


@pytest.mark.parametrize(
    ("condition", "marked", "advice"),
    [
        ("n = 3", "=", "write `==`"),
        ("overdose =< 0.25", "=<", "write `<=`"),
        ("overdose < = 0.25", "=", "no space"),
        ("n <> 3", "<>", "write `!=`"),
        ("overdose <= 0,25", "0,25", "write `0.25`"),
        ("dose <= 1,000", "1,000", "write `1000`"),
        ("overdose <= least(0.3, 0,25)", "0,25", "write `0.25`"),
        ("n > 0 && dlt < 2", "&&", "write `and`"),
        ("n > 0 || dlt < 2", "||", "write `or`"),
        ("!current", "!", "write `not`"),
        ("n > 0 adn dlt < 2", "adn", "`and`"),
        ("n > 0, dlt < 2", ",", "`and`"),
        ("dose <= 20 mg", "mg", "without a unit"),
        ("target between 0.2 and 0.3", "between", "range"),
        ("target >= 0.2–0.3", "–", "minus"),
        ("overdose <= 25", "25", "write `25%` or `0.25`"),
        ("20 <= target", "20", "write `20%`"),
        ("max(overdose where n > 0) < -0.1", "-0.1", "from 0 to 1"),
        ("n > 0 and dlt < 2 or n > 5", "or", "a and (b or c)"),
        ("dlt / n at current < 0.3", "dlt / n at current", "`(dlt / n) at current`"),
        ("dlt >= 0.33 * n at current", "dlt >= 0.33 * n at current", "(n at current)"),
        ("(dlt + 1) / n at current < 0.3", "(dlt + 1) / n at current", "(n at current)"),
        ("dlt == 0 at current", "0 at current", "`dlt at current == 0`"),
        ("dose <= (DOSE)", "dose <= (DOSE)", "dose at current"),
        ("dose <= dose at current + 50%", "dose at current + 50%", "`1.5 * dose at current`"),
        ("dose >= dose at current - 25%", "dose at current - 25%", "`0.75 * dose at current`"),
        ("dose - dose at current <= 50%", "dose - dose at current <= 50%", "1.5 * dose"),
        ("target", "target", "compare it"),
        ("sum(n > 0) > 1", "n > 0", "count(n > 0)"),
        ('n == "3"', '"3"', ""),
        ("(n at level) == 3", "level", "parentheses"),
        ("mx(n) > 1", "mx", "`max`"),
        ("min(n, dlt) > 1", "min(n, dlt)", "`least`"),
        ("abs(n where n > 0) > 1", "n > 0", ""),
        ("P(tox > 0.3) < 0.25", "P(tox > 0.3)", "define NAME"),
        ("selected", "selected", "`require`"),
        ("eligible", "eligible", "`select`"),
        ('schedule == "weekly', '"', "close the text"),
        ("n < 1e999", "1e999", ""),
    ],
)
def test_a_slip_in_a_condition_is_underlined_with_advice(condition, marked, advice):
    (problem,) = problems(f"eligible where {condition}{END}")
    assert underlined(problem) == marked
    assert advice in problem.advice


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("eligible where n > 0\nselect highest dose; else none", "0", "`;` is missing"),
        ("select highest dose else none", "dose", "`;` is missing"),
        ("select highest dose", "select highest dose", "else none"),
        ("select highest dose; require n > 3 else none", "require n > 3 else none", "no dose qualifies"),
        ("select highest dose; require n > 3; else none", "3", "lacks its `else none`"),
        ("eligable where n > 0" + END, "eligable", "`eligible`"),
        ("select higest dose; else none", "higest", "`highest`"),
        ("select highest dose; eligible where n > 0; else none", "eligible", "must come before `select`"),
        ("eligible where n > 0; admissible where n > 1" + END, "admissible", "must come before `eligible`"),
        (
            "select highest n; require n > 1 else none; ties lowest dose; else none",
            "ties",
            "before `require`",
        ),
        ("select highest n; select lowest dose; else none", "select", "second `select`"),
        ("select all; ties lowest dose; else none", "lowest dose", "nothing can follow `all`"),
        ("select by paretto(n); else none", "paretto", "no selector"),
        ("eligible where n > 0; else none", "eligible where n > 0", "no `select`"),
        ("decision a { select all; else none", "a", "never closed"),
        ("decision a { define x = 1; select all; else none }", "define", "inside a decision"),
        ("decision a { select all; else none } eligible where n > 0", "eligible", "outside every decision"),
        ("decision a { select all; else none } admissible where n > 0", "admissible", "would not bind"),
        ("decision a { eligible where a; select all; else none }", "a", "cannot use itself"),
        ("eligible where x > 0; define x = n" + END, "x", "used before line 1"),
        ("define x = 1; define X = 2" + END, "X", "already defined"),
        ("define n = 1" + END, "n", "already has a meaning"),
        ("define cutoff = 25; admissible where overdose <= cutoff" + END, "cutoff", "25%"),
        ("define d = dose; eligible where sum(n where dose <= d) > 0" + END, "dose <= d", "with itself"),
        (
            "define step = 50%; eligible where dose <= dose at current + step" + END,
            "dose at current + step",
            "1.5",
        ),
        (
            "define step = if dose < 20 then 100% else 50%;"
            "eligible where dose <= dose at current + step at current" + END,
            "dose at current + step at current",
            "multiply",
        ),
        ("eligible where overdose <= (if n >= 6 then 0.35 else 25)" + END, "25", "25%"),
        ("define cap = least(30, 0.5); eligible where cap > overdose" + END, "30", "30%"),
        ("define a = P(tox > 0.6); eligible where a + target <= 25" + END, "25", "sum of probabilities"),
        ("eligible where dose <= 2 * dose" + END, "dose <= 2 * dose", "at current"),
        ("eligible where level <= level + 1" + END, "level <= level + 1", "at current"),
        (
            "define k = if n > 0 then 2 else 3; eligible where dose < k * dose" + END,
            "dose < k * dose",
            "itself",
        ),
        ("define x = P(tox > 33)" + END, "33", "33%"),
        ("define x = quantile(tox, 90)" + END, "90", "between 0 and 1"),
        ("define x = mean(n)" + END, "mean(n)", "varies from draw to draw"),
        ("define m = mean(tox); define x = P(tox > m)" + END, "P(tox > m)", "cannot use another"),
        ("doses 10, 5" + END, "5", "lowest first"),
        ("doses 10, 10.0" + END, "10.0", "twice"),
        ("doses 2,5, 10" + END, "2,5", "2.5"),
        ("doses 1 mg, 2 g" + END, "g", "one unit"),
        ("doses 1; doses 2" + END, "doses", "second"),
        ('doses "a", "b" unordered' + END, "dose", "unordered"),
        ('doses "a", "b" unordered; select highest level; else none', "level", "unordered"),
        ("doses D1, D2; eligible where 2 * dose > 3" + END, "dose", "`level`"),
        ('doses D1, D2; eligible where dose != "D22"' + END, '"D22"', "not one of the doses"),
        ("model blmr(reference = 1)" + END, "blmr", "`blrm`"),
        ("model blrm()" + END, "blrm", "`reference` is missing"),
        (
            "model blrm(reference = 1, prior = normal(mean = [0, 0], sd = [1, -1]))" + END,
            "sd = [1, -1]",
            "`sd`",
        ),
        ("doses 1, 2; trial cohorts(start = 3, size = 3, max_patients = 9)" + END, "start = 3", "not one of"),
        ("doses 1, 2; trial cohorts(start = 1, size = 2.5, max_patients = 9)" + END, "size = 2.5", "whole"),
    ],
)
def test_a_slip_in_a_statement_is_underlined_and_explained(text, marked, words):
    (problem,) = problems(text)
    assert underlined(problem) == marked
    assert words in f"{problem.message} {problem.advice}"


@pytest.mark.parametrize(
    "limit",
    [
        "overdose <= 0.25",
        "0.25 >= overdose",
        "not overdose > 0.25",
        "1 - overdose >= 0.75",
        "high < 0.1",
        "safe",
        "dose / dose at current <= 2",
        "level - level at current <= 1",
        "abs(level - level at current) <= 1",
        "0 < level <= 3",
        "n >= 6 or overdose <= 0.25",
        "safe == true",
        "(dose > 40) == false",
        "if dose > 40 then false else n > 0",
        "if safe then n > 0 else false",
        "dose * days <= 100",
        "low >= 0.75",
    ],
)
def test_a_fallback_may_not_lose_a_safety_limit_however_it_is_spelt(limit):
    head = "define high = P(tox > 0.6); define low = P(tox < 0.3); define safe = overdose < 0.3;"
    (problem,) = problems(f"{head} admissible where n > 0; eligible where {limit}{FALLBACK}")
    assert "would lose this safety limit" in problem.message and "`admissible`" in problem.advice
    assert doserule.parse(f"{head} admissible where {limit}; eligible where {limit}{FALLBACK}")


@pytest.mark.parametrize(
    "preference",
    [
        "efficacy / dose >= 0.01",
        "efficacy - 0.01 * dose > 0",
        "underdose > 0.9",
        "if dose < 20 then n > 2 else n > 5",
    ],
)
def test_a_fallback_may_drop_what_is_no_safety_limit(preference):
    head = (
        "define underdose = P(tox < 0.16); define overdose = P(tox > 0.33); admissible where overdose < 0.25;"
    )
    assert doserule.parse(f"{head} eligible where {preference}{FALLBACK}")


def test_a_score_does_not_stand_in_for_a_limit():
    (problem,) = problems(
        f"admissible where efficacy - overdose > 0; eligible where overdose < 0.25{FALLBACK}"
    )
    assert underlined(problem) == "overdose < 0.25"


def test_a_limit_that_an_or_gets_round_does_not_keep_a_firm_one():
    (problem,) = problems(
        f"admissible where overdose <= 0.3 or n > 5; eligible where overdose <= 0.25{FALLBACK}"
    )
    assert underlined(problem) == "overdose <= 0.25"


@pytest.mark.parametrize(
    "condition",
    [
        "dose <= 2 * dose at current",
        "dlt / (n at current) < 1",
        "(dlt / n) at current < 1",
        "dlt at current / n at current < 1",
        "dose <= factor * dose at current",
        "dose <= (1 + 50%) * dose at current",
        "dose / dose at current <= 150%",
        "overdose <= overdose at current + 5%",
        "overdose <= 2.2 - 1.2",
        "target + 2 * overdose <= 2",
        "(dose - dose at current) / dose <= 50%",
    ],
)
def test_forms_that_act_as_they_read_compile(condition):
    assert doserule.parse(f"define factor = if sum(dlt) > 0 then 1.5 else 2; eligible where {condition}{END}")


def test_all_of_a_files_errors_come_at_once():
    text = (
        "eligable where n > 0\neligible where n = 3 and overdose <= 25\nselect highest target > 0;\nelse non"
    )
    found = [(p.place.line, underlined(p)) for p in problems(text)]
    assert found == [(1, "eligable"), (2, "="), (2, "25"), (2, "25"), (3, "target > 0"), (4, "non")]


def test_a_misspelt_column_shows_its_place_and_the_likely_one(tmp_path):
    path = tmp_path / "posterior.csv"
    path.write_text("dose,overdose\n10,0.1\n")
    (problem,) = problems(f"# limit\nadmissible where overdos <= 0.25{END}", summary=path)
    assert str(problem).splitlines() == [
        "case.rule:2:18: there is no column `overdos` in posterior.csv",
        "  admissible where overdos <= 0.25; select highest dose; else none",
        "                   ^^^^^^^",
        "  did you mean `overdose`?",
    ]


def test_types_are_checked_against_the_evidence():
    (problem,) = problems(f"eligible where auc{END}", summary={**TABLE, "auc": [1.5, 2, 3, 4]})
    assert underlined(problem) == "auc" and "is a number" in problem.message
    labelled = {**TABLE, "dose": ["D1", "D2", "D3", "D4"]}
    (problem,) = problems(f"eligible where dose <= 2{END}", summary=labelled)
    assert "no amounts" in problem.message


def test_an_error_cannot_drive_the_terminal():
    (problem,) = problems(f"eligible where \x1b[2J{END}")
    assert "\x1b" not in str(problem) and "\\x1b" in str(problem)


@pytest.mark.parametrize(
    ("build", "within", "past"),
    [
        (lambda k: f"eligible where {'(' * k}n > 0{')' * k}{END}", 99, 100),
        (lambda k: f"eligible where {'not ' * k}n > 0{END}", 98, 99),
        (lambda k: f"eligible where n{' + 1' * k} > 0{END}", 98, 99),
        (
            lambda k: (
                "define d0 = n;"
                + "".join(f"define d{i + 1} = d{i} + d{i};" for i in range(k))
                + f"eligible where d{k} > 0{END}"
            ),
            48,
            49,
        ),
        (lambda k: "".join(f"decision d{i} {{ select all; else none }}" for i in range(k)), 100, 101),
        (lambda k: MAX_TARGET.ljust(k), 200_000, 200_001),
    ],
)
def test_a_rule_runs_up_to_each_limit_and_is_refused_past_it(build, within, past):
    assert doserule.parse(build(within)).run(summary=TABLE).decisions[-1].outcome == "dose"
    assert any(word in problems(build(past))[0].message for word in ("limit", "levels deep"))


def test_the_number_of_doses_is_limited():
    def rule(count):
        return f"doses {', '.join(map(str, range(1, count + 1)))}{END}"

    assert doserule.parse(rule(1000)).run(summary={"dose": range(1, 1001)}).decisions[0].doses == ["1000"]
    assert "limit of 1,000 doses" in problems(rule(1001))[0].message


WORDS = [
    *KEYWORDS,
    *[
        ";",
        ";",
        ";",
        "(",
        ")",
        "{",
        "}",
        "[",
        "]",
        ",",
        "=",
        "<=",
        "==",
        "+",
        "-",
        "*",
        "/",
        "%",
        '"',
        "'",
        "#",
        "\n",
        "0",
        "0.25",
        "1e400",
        "n",
        "dose",
        "tox",
        "P",
        "max",
        "x",
        "blrm",
        "cohorts",
    ],
]
SOUND = """doses 1 , 2 mg ; define x = P ( tox > 0.3 ) ; decision a { admissible where x <= 0.25 ;
    select highest n at current ; require n > 1 else none ; else select all ; else none }"""


@st.composite
def damaged(draw):
    words = SOUND.split()
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(words) - 1))
        words[start : start + draw(st.integers(0, 2))] = draw(st.lists(st.sampled_from(WORDS), max_size=2))
    return " ".join(words)


@settings(max_examples=600)
@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS)).map(" ".join), damaged()))
def test_any_text_compiles_or_gives_located_errors(text):
    try:
        assert doserule.parse(text, "case.rule").explain()
    except doserule.DoseRuleError as error:
        assert str(error).startswith("case.rule:")
        assert all(p.place.line >= 1 and p.place.column >= 1 for p in error.problems[:50])


def test_another_name_for_a_posterior_definition_cannot_be_supplied_too():
    text = "define high = P(tox > 0.33); define overdose = high; eligible where overdose < 0.25" + END
    (problem,) = problems(text, summary={"dose": [1], "high": [0.3], "overdose": [0.1]})
    assert "`overdose`" in problem.message


@pytest.mark.parametrize("make", [doserule.parse, doserule.format_rule, doserule.Rule, doserule.load])
@pytest.mark.parametrize("given", [None, b"select all; else none"])
def test_what_is_no_rule_is_refused(make, given):
    with pytest.raises(doserule.DoseRuleError):
        make(given)


def test_a_rule_whose_name_is_not_unicode_still_gives_a_trace():
    trace = doserule.parse("select all; else none", "caf\udce9.rule").run(summary={"dose": [1]})
    assert '"caf?.rule"' in trace.model_dump_json()
