"""Tables of draws under random headers give a decision or a refusal, and never an error of our own.

Run by hand: python tests/evidence/fuzz_draw_tables.py SECONDS
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from fuzzing import fuzz

import doserule
from doserule.core.errors import Place
from doserule.evidence import InlineText

DOSES = ["", "doses 10, 20 mg;", "doses 1, 2;", "doses a = 1, 2 mg with b = 10 mg;", 'doses "D1", "D2";']
SCORES = ["P(tox > 0.3)", "mean(tox / (1 - tox))", "sd(eff)", "median(tox)", "P(eff > 0.3 and tox < 0.3)"]
SHAPES = ["1,2", "X1,X2", "p[1],p[2]", "10,20", "dose,tox", "a,b,tox", "1+10,2+10", "eff[1],eff[2]"]
OTHERS = ["", "arm", "k", "chain", "draw", "eff", "alpha0", "V3", "b (mg)", "divergent__", "slope", "dose"]


def make(random):
    headers = [*random.choice(SHAPES).split(","), *random.sample(OTHERS, random.randint(0, 2))]
    rows = random.choice([1, 2, 12, 240])
    fitting = {"dose": random.choice([[10, 20], [1, 2], ["D1", "D2"]]), "a": [1, 2], "b": [10]}
    columns = []
    for header in headers:
        cells = fitting.get(header) or [round(random.random(), 3) for _ in range(rows)]
        if random.random() < 0.2:
            cells = random.choice([[0], [0, 1], ["A", "B"], ["", 1], range(rows), ["TRUE"], [1e300, 0.1]])
        columns.append([str(cells[row % len(cells)]) for row in range(rows)])
    rule = f"{random.choice(DOSES)} define score = {random.choice(SCORES)}; select lowest score; else none"
    return rule, "\n".join(map(",".join, [headers, *zip(*columns, strict=True)]))


def check(case):
    try:
        trace = doserule.parse(case[0]).run(draws=InlineText(case[1], Place("draws.csv")))
    except doserule.DoseRuleError:
        return "refusal"
    assert doserule.verify(trace).ok
    return trace.decisions[0].stability


if __name__ == "__main__":
    fuzz(make, check)
