import pytest
from every_statement import EVERY_STATEMENT
from helpers import ROOT
from pygments.token import Comment, Error, Keyword, Name, Number, String

from doserule.language.highlighting import DoseRuleLexer


def kinds(text):
    return [(word, kind) for kind, word in DoseRuleLexer().get_tokens(text) if word.strip()]


def test_every_character_of_a_sound_rule_is_known():
    texts = [path.read_text(encoding="utf-8") for path in ROOT.glob("rules/*.rule")]
    for text in (*texts, EVERY_STATEMENT, "doses 1 µg/m^2; eligible where x ≤ −1; else none “a”"):
        assert Error not in dict(kinds(text)).values()


@pytest.mark.parametrize(
    ("text", "word", "kind"),
    [
        ('Stop When n > 1 "x"', "Stop When", Keyword),
        ("eligible where stop", "stop", Name),
        ("doses a = 1 with b = 2", "with", Keyword),
        ("doses 1, 2 or between", "or between", Keyword),
        ("doses 1; eligible where a or between", "between", Name),
        ('group "A" borrows from "B"', "group", Keyword),
        ('eligible where group == "A"', "group", Name),
        ("define overdose = P(tox > 33%)", "overdose", Name.Variable),
        ("define overdose = P(tox > 33%)", "P", Name.Function),
        ("define overdose = P(tox > 33%)", "33%", Number),
        ('else none "a # b" # c', '"a # b"', String),
        ('else none "a # b" # c', "# c", Comment.Single),
    ],
)
def test_a_word_is_coloured_by_its_place(text, word, kind):
    assert dict(kinds(text))[word] is kind
