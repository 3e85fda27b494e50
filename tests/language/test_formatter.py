import itertools
import re

import pytest
from design_rules import BLRM, DESIGNS
from every_statement import EVERY_STATEMENT
from hypothesis import given, settings
from hypothesis import strategies as st
from random_rules import rules

from doserule.core.errors import DoseRuleError
from doserule.core.source import Source
from doserule.language import formatter
from doserule.language.compiler import compile_rule
from doserule.language.meaning import meaning_digest
from doserule.language.syntax import tokens_of

END = "select highest dose;\nelse none;\n"
MIXTURE = """doses 1, 2.5 mg/m^2; model blrm(reference = 250, prior = [normal(weight = 80%,
mean = [-2.5, 0.3], sd = [0.5, 0.3]), normal(weight = 0.2, mean = [0, 0], sd = [2, 1])]);
select all; else none 'a "b" # c'"""


def formatted(text):
    return formatter.format_rule(text, "case.rule")


def test_the_full_example_is_in_the_standard_layout():
    assert formatted(BLRM) == BLRM


def test_a_combination_design_is_in_the_standard_layout():
    assert formatted(EVERY_STATEMENT) == EVERY_STATEMENT


def test_contextual_words_get_small_letters_only_where_they_are_keywords():
    text = "DOSES 1,2 mg OR Between; Waive 'short-cohort' BECAUSE 'x';"
    text += "select all; STOP WHEN When>Stop 'a'; else none"
    assert formatted(text) == (
        'doses 1, 2 mg or between;\nwaive "short-cohort" because "x";\nselect all;\n'
        'stop when When > Stop "a";\nelse none;\n'
    )


def test_pasted_text_gets_small_keywords_and_plain_signs():
    pasted = "Eligible Where Overdose ≤ 25 % AND\xa0AUC≥−1;;Select Highest Dose; Else None “Bayes’ − rule”"
    assert formatted(pasted) == (
        'eligible where overdose <= 25% and AUC >= -1;\nselect highest dose;\nelse none "Bayes’ − rule";\n'
    )


def test_labels_units_and_the_authors_names_keep_their_capitals():
    assert formatted("DOSES N,D2;decision MTD{SELECT ALL;else none}") == (
        "doses N, D2;\ndecision MTD {\n  select all;\n  else none;\n}\n"
    )
    assert formatted(f"doses 1,2 mL / m ^ 2; define X=p (TOX>.3);{END}").startswith(
        "doses 1, 2 mL/m^2;\ndefine X = P(tox > .3);\n"
    )


def test_a_long_condition_breaks_at_its_outermost_joints():
    arm = "(target >= 0.5 and efficacy >= 0.2 and n >= 6)"
    text = f'select highest dose; require {arm} or {arm} else none "too little evidence"; else none'
    assert formatted(text).splitlines()[1:4] == [
        f"require {arm}",
        f"    or {arm}",
        '  else none "too little evidence";',
    ]


def test_a_long_list_is_filled():
    lines = formatted(f"doses {','.join(map(str, range(100, 140)))} mg; {END}").splitlines()
    assert [line.split()[-1] for line in lines[:3]] == ["114,", "129,", "mg;"]
    assert max(map(len, lines)) == 80


def test_blank_lines_are_kept_singly_and_not_at_the_edges():
    text = "\n\n# top\n\n\ndecision a {\n\nselect all;\n\n\nelse none\n\n# last\n\n}\n\n\n# end\n\n"
    assert formatted(text) == "# top\n\ndecision a {\n  select all;\n\n  else none;\n\n  # last\n}\n\n# end\n"


def test_a_comment_stays_with_its_part_of_a_condition():
    text = f"eligible where overdose <= 0.25 and # EWOC\n# enough patients\nn >= 6 # six\n; {END}"
    assert formatted(text).splitlines()[:3] == [
        f"{'eligible where overdose <= 0.25':50}# EWOC",
        "  # enough patients",
        f"{'  and n >= 6;':50}# six",
    ]


def test_a_rule_that_does_not_compile_is_refused():
    with pytest.raises(DoseRuleError, match="needs parentheses"):
        formatted(f"eligible where a and b or c; {END}")


def test_a_change_of_meaning_is_refused(monkeypatch):
    monkeypatch.setattr(formatter, "PLAIN_SIGNS", {"≤": "<"})
    with pytest.raises(DoseRuleError, match="would change the meaning"):
        formatted(f"eligible where overdose ≤ 0.25; {END}")


def words_of(text):
    source = Source("case.rule", text)
    return [source.text[token.start_pos : token.end_pos] for token in tokens_of(source)]


@st.composite
def untidy_rules(draw):
    """A rule with line breaks and numbered comments between any of its words."""
    text = draw(st.sampled_from([*DESIGNS.values(), MIXTURE]) | rules().map(lambda rule: rule[0]))
    try:
        compile_rule(text, "case.rule")
    except DoseRuleError:
        text = MIXTURE
    random, count = draw(st.randoms(use_true_random=True)), itertools.count()
    odd = ["\n", "\r\n\n\n", "\t", ' #<>; "and\n', "\n  #<> }\n", " #<>\n\n#<>  \n\n"]
    gaps = [" "] * draw(st.sampled_from([2, 20, 200])) + odd
    text = "".join(random.choice(gaps) + word for word in [*words_of(text), ";", ""])
    return re.sub("#<>", lambda _: f"#<{next(count)}>", text)


def comment_places(text):
    """Each comment, in order, with how many words other than punctuation stand before it."""
    source = Source("case.rule", text)
    starts = [t.start_pos for t in tokens_of(source) if t.lower() not in (";", ",", "and", "or")]
    found = re.finditer(r"#<\d+>.*", source.text)
    return [(m[0].rstrip(), sum(start < m.start() for start in starts)) for m in found]


@settings(max_examples=60)
@given(untidy_rules())
def test_formatting_keeps_meaning_and_comments_and_is_idempotent(text):
    once = formatted(text)
    assert meaning_digest(compile_rule(once, "a")) == meaning_digest(compile_rule(text, "b"))
    assert comment_places(once) == comment_places(text)
    assert formatted(once) == once
    assert not re.search(r"[ \t]\n|\n\n\n|^\n|\n\n\Z", once)


@pytest.mark.parametrize("text", [*DESIGNS.values(), MIXTURE], ids=[*DESIGNS, "mixture"])
def test_the_layout_does_not_depend_on_the_authors_line_breaks(text):
    assert formatted("\n".join(words_of(text))) == formatted(" ".join(words_of(text)))
