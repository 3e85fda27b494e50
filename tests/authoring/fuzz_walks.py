"""`python tests/authoring/fuzz_walks.py [SECONDS] [SEED]` walks random designs with check, test and compare.

Each must end in a result or a refusal, and `run` must confirm whatever a walk finds.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import doserule

DOSES = [
    ("doses 10, 20, 40, 80 mg;", "10", "level"),
    ('doses "low", "mid", "-top";', '"mid"', "level"),
    ("doses 5 mg;", "5", "level"),
    ("doses a = 0, 1, 2 mg with b = 10, 20 mg;", '"1+10"', "(level(a) + level(b))"),
]
TRIALS = [
    "size = 3, max_patients = 12, result = next_dose",
    "size = [1, 2, 2], max_patients = 7, result = mtd",
    "size = planned, max_patients = 8, result = mtd",
    "size = 2, max_patients = 11, result = mtd, backfill = more, backfill_size = 2",
]
CONDITIONS = [
    *(
        "dlt < 2",
        "not at_or_above(dlt >= 2)",
        "risk <= 0.6",
        "dlt / n < 0.4",
        "n < 6",
        "n > 0",
        "cohorts < 3",
    ),
    *("streak < 2", "sum(g2) < 2", "sum(pending) == 0", "last_dlt < last_n", "sum(dlt) < 4", "true"),
    *("STEP <= STEP at current + 1", "STEP <= max(STEP where n > 0) + 1", "STEP >= STEP at current - 1"),
    *("last_dlt == 0 or dose <= dose at current", "not any(current) or STEP <= 3"),
    *("(n + pending) at current >= 3 or dose <= dose at current", "risk <= (if n >= 3 then 0.5 else 0.7)"),
    *("count(dlt > 0) < 2", "max(risk) < 0.9999"),
]
STOPS = ["n >= 4", "n == 3", "dlt >= 2", "death > 0 or sum(dlt) > 3"]
SELECTIONS = ["highest dose", "lowest dose", "all", "lowest n; ties highest dose", "lowest abs(risk - 0.3)"]


def random_rule(choose, doses):
    statement, start, step = doses
    trial = f"trial cohorts(start = {start}, {choose.choice(TRIALS)});" if choose.random() < 0.9 else ""
    text = f"""{statement} {trial} model beta(a = 1, b = 2); define risk = P(tox > 0.3);
        define planned = if sum(dlt) == 0 then 1 else 3;"""
    for name in ("next_dose", "more", "mtd"):
        clauses = "".join(
            f"admissible where {one};" for one in choose.sample(CONDITIONS, choose.randint(1, 2))
        )
        stop = f'stop when {choose.choice(STOPS)} "enough";' if choose.random() < 0.3 else ""
        text += f"decision {name} {{ {clauses} select {choose.choice(SELECTIONS)}; {stop} else none; }}"
    return text.replace("STEP", step)


def tried(choose, folder):
    """What came of each command on one design."""
    doses = choose.choice(DOSES)
    text, holds = random_rule(choose, doses), choose.choice(CONDITIONS).replace("STEP", doses[2])
    other = text.replace(choose.choice(CONDITIONS[:13]), choose.choice(CONDITIONS[:13]))
    if choose.random() < 0.3:
        other = random_rule(choose, choose.choice(DOSES))
    if choose.random() < 0.3:
        cut = choose.randrange(len(holds))
        holds = holds[:cut] + choose.choice(["", ";", "}", "(", "#", '"', "\n"]) + holds[cut + 1 :]
    (folder / "a.rule").write_text(text)
    (folder / "b.rule").write_text(other)
    (folder / "a.test.toml").write_text(f"[[always]]\nname = 'x'\ndecision = 'mtd'\nholds = '''{holds} '''")
    calls = {
        "check": lambda: doserule.check(folder / "a.rule"),
        "test": lambda: doserule.run_tests(folder / "a.rule"),
        "compare": lambda: doserule.compare(folder / "a.rule", folder / "b.rule"),
    }
    for name, call in calls.items():
        try:
            result = call()
        except doserule.DoseRuleError:
            yield f"{name} refused"
            continue
        result.tables()
        said = doserule.report(result)
        assert "seems to" not in said and "seem to" not in said, result.model_dump_json()
        yield f"{name} ran"


if __name__ == "__main__":
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    end, counts = time.process_time() + seconds, Counter()
    with tempfile.TemporaryDirectory() as scratch:
        while time.process_time() < end:
            try:
                counts.update(tried(random.Random(seed), Path(scratch)))
            except Exception:
                print(
                    f"seed {seed}",
                    *(file.read_text() for file in sorted(Path(scratch).iterdir())),
                    sep="\n\n",
                )
                raise
            seed += 1
    print(dict(counts))
