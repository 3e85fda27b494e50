"""The catalogue's rules with one token changed. As a script, it measures how many `compare` tells apart."""

import re
import sys
import time
from collections import Counter

import doserule
from doserule.authoring import compare
from doserule.rule.catalogue import catalogue

PAIRS = ["< <=", "> >=", "== !=", "+ -", "* /", "highest lowest", "and or", "min max", "any all", "dlt n"]
SWAPS = {old: new for a, b in map(str.split, PAIRS) for old, new in ((a, b), (b, a))} | {
    "sum": "max",
    "not": "",
}
TOKEN = re.compile(r'#.*|"[^"]*"|[0-9.]+|\w+|[<>=!]=|\S')


def replacement(token):
    if token.startswith('"'):
        return '"another label"'
    if token[0].isdigit():
        return str(int(token) + 1) if token.isdigit() else f"{float(token) + 0.001:.3f}"
    return SWAPS.get(token)


def mutants(rule):
    """Each mutant that compiles, with the line that was changed."""
    for token in TOKEN.finditer(rule.text):
        before, new = rule.text[: token.start()], replacement(token[0])
        if new is None or before.endswith("protocol "):
            continue
        text = before + new + rule.text[token.end() :]
        try:
            yield text.splitlines()[before.count("\n")].strip(), doserule.parse(text)
        except doserule.DoseRuleError:
            continue


if __name__ == "__main__":
    found, start = Counter(), time.process_time()
    for name in sys.argv[1:] or catalogue():
        rule = doserule.load(name)
        for line, mutant in mutants(rule):
            result = compare(rule, mutant)
            kind = "missed"
            if result.witness:
                kind = "witness off the plan" if result.off_plan else "witness"
            elif result.differs:
                kind = "statement only"
            elif result.proved:
                kind = "proved the same"
            found[kind] += 1
            if not result.witness:
                print(f"{kind}: {name}: {line} {[change.message for change in result.changes]}", flush=True)
    print(dict(found), f"in {time.process_time() - start:.0f} s of CPU time")
