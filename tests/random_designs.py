"""Small random trial designs, each held against the slow reference that goes through `run`."""

import numpy as np
from pytest import approx
from simulated import every_trial, expectations

import doserule
from doserule.simulation.walk import Walk

_CONDITIONS = (
    *("dlt < 2", "n < 3", "dlt <= n / 2", "streak < 2", "cohorts < 2", "pending == 0", "sum(dlt) < 2"),
    *("last_dlt < last_n or current", "not at_or_above(dlt >= 2)", "dlt / n < 1", "g2 < 1", "risk < 0.6"),
)
_GRIDS = {
    "doses 10, 20, 40 mg": "level",
    "doses low, high": "level",
    "doses a = 1, 2 with b = 0, 5": "2 * level(a) + level(b)",
}


def random_design(random):
    """A rule's text, and a seed for its scenario."""
    grid = random.choice(list(_GRIDS))
    start = random.choice(doserule.parse(f"{grid}; select all; else none").program.doses.labels)
    size = random.choice(["1", "2", "[1, 2]", "[2, 1, 1]", "planned", "[planned, 1]"])
    backfill = random.choice(
        ["", "", ", backfill = extra, backfill_size = 1", ", backfill = extra, backfill_size = 2"]
    )
    one, two, three, four = (random.choice(_CONDITIONS) for _ in range(4))
    most, ties = random.randint(1, 4), random.choice(["", "ties all;", "ties highest rank;"])
    text = f"""{grid}; model beta(a = 1, b = 2);
        trial cohorts(start = "{start}", size = {size}, max_patients = {most}, result = mtd{backfill});
        define risk = P(tox > 0.3); define rank = {_GRIDS[grid]};
        define planned = if sum(dlt) == 0 then 1 else 2;
        decision next_dose {{
          admissible where {one}; eligible where rank <= rank at current + 1; select highest rank;
          stop when not ({two}) "enough"; else none "too toxic";
        }}
        decision extra {{ eligible where not next_dose and ({three}); select lowest rank; else none }}
        decision mtd {{ eligible where n > 0 and ({four}); select lowest dlt; {ties} else none }}"""
    return text, random.randrange(1000)


def check_design(case):
    text, seed = case
    try:
        rule = doserule.parse(text)
    except doserule.DoseRuleError:
        return "refused"
    labels, outcomes = rule.program.doses.labels, ("g2",) if "g2" in text else ()
    rows = np.random.default_rng(seed).choice([0, 0.2, 0.5, 0.9, 1], (2, len(labels))).tolist()
    scenario = {
        "scenario": ["s", "s"],
        "outcome": ["dlt", "g2"],
        **dict(zip(labels, map(list, zip(*rows, strict=True)), strict=True)),
    }
    weighed = doserule.simulate(rule, scenario, exact=True)
    if any(finding.code == "never-starts" for finding in weighed.findings):
        return "start ruled out"
    tox, g2 = (dict(zip(labels, row, strict=True)) for row in rows)
    sums, [found] = expectations(every_trial(rule, outcomes=outcomes), tox, g2=g2), weighed.scenarios
    assert found.selected == approx([sums["selected", dose] for dose in labels])
    assert found.patients == approx([sums["n", dose] for dose in labels])
    assert found.undecided == approx(sums["undecided"])
    assert [alert.share for alert in found.alerts] == approx(
        [sums["alert", one.code] for one in found.alerts]
    )

    sampled = doserule.simulate(rule, scenario, trials=4000, seed=seed)
    assert sampled.scenarios[0].selected == approx(found.selected, abs=0.045)
    assert sum(len(batch.history) for batch in Walk(rule)) >= weighed.states >= sampled.states
    assert doserule.report(sampled) and doserule.report(doserule.paths(rule))
    return "agrees"
