"""Lark's parser for the grammar.

Building its tables takes a quarter of a whole command, so they ship ready made, as JSON: Lark's own
cache is a pickle. Run this module after a change to the grammar, to write them again.
"""

import json
from functools import cache
from hashlib import sha256
from typing import Any

import lark
from lark import Lark, Token, Tree

from doserule.core.files import shipped

_GRAMMAR, _TABLES = shipped("grammar") / "doserule.lark", shipped("grammar") / "tables.json"


@cache
def parser() -> Lark:
    """From the ready tables, if they were made from this grammar by this version of Lark."""
    ready = json.loads(_TABLES.read_bytes(), object_hook=_with_number_keys)
    if ready["made_from"] != _sources():
        return _built()
    loaded: Lark = Lark.load(ready)
    return loaded


def _built() -> Lark:
    return Lark(
        _GRAMMAR.read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        maybe_placeholders=False,
        tree_class=_tree,
    )


def _tree(rule: str, children: list[Any]) -> Tree[Token]:
    """Lark names a rule by a Token, which is many times slower to compare than a plain text."""
    return Tree(str(rule), children)


def _sources() -> dict[str, str]:
    return {
        "lark": lark.__version__,
        "grammar": sha256(_GRAMMAR.read_text(encoding="utf-8").encode()).hexdigest(),
    }


def _with_number_keys(entries: dict[str, Any]) -> dict[Any, Any]:
    """JSON made texts of the numbers of states, tokens and rules."""
    if entries and next(iter(entries)).isdigit():
        return {int(key): value for key, value in entries.items()}
    return entries


def _write_tables() -> None:
    data, memo = _built().memo_serialize([lark.lexer.TerminalDef, lark.grammar.Rule])
    del data["options"]["tree_class"]
    document = {"made_from": _sources(), "data": data, "memo": memo}
    _TABLES.write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    _write_tables()
