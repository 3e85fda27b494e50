"""The parser's ready tables are those of the grammar."""

import json
from hashlib import sha256

import lark
from helpers import ROOT

import doserule
from doserule.language.parser_tables import parser


def test_the_tables_were_made_from_the_grammar_as_it_stands():
    grammar = (ROOT / "grammar" / "doserule.lark").read_text(encoding="utf-8")
    made_from = json.loads((ROOT / "grammar" / "tables.json").read_text(encoding="utf-8"))["made_from"]
    assert made_from["grammar"] == sha256(grammar.encode()).hexdigest(), "run `make tables`"


def test_another_version_of_lark_builds_a_parser_that_reads_every_rule_alike(monkeypatch):
    paths = sorted((ROOT / "rules").glob("*.rule"))
    ready, digests = parser(), [doserule.load(path).digest for path in paths]
    monkeypatch.setattr(lark, "__version__", "0")
    parser.cache_clear()
    assert parser() is not ready and parser().source_path != "<deserialized>"
    assert [doserule.load(path).digest for path in paths] == digests
    parser.cache_clear()
