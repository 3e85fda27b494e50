"""Trial designs for the simulation tests, and a slow reference that takes every decision through `run`."""

from collections import Counter
from math import comb

import doserule
from doserule.simulation import simulate

DOSES = "doses 10, 20, 40 mg;"
SCENARIOS = {"scenario": ["mild", "harsh"], "10": [0.05, 0.3], "20": [0.2, 0.5], "40": [0.35, 0.7]}
UP = "decision next_dose { eligible where level <= level at current + 1; select highest dose; else none }"
TRIED = "decision mtd { eligible where n > 0; select highest dose; else none }"

# Between them, these read every column that depends on the order of cohorts, and end in every way.
DESIGNS = {
    "accelerated titration": f"""{DOSES}
        trial cohorts(start = 10, size = cohort_size, max_patients = 8);
        define cohort_size = if sum(dlt) == 0 and dose <= 20 then 1 else 3;
        admissible where dlt < 2;
        {UP} {TRIED}""",
    "up and down": f"""{DOSES}
        trial cohorts(start = 20, size = 2, max_patients = 7);
        define wanted = level at current + (if last_dlt / last_n >= 0.5 then -1 else 1);
        decision next_dose {{
          eligible where level <= wanted; select highest dose;
          require cohorts < 2 else none "settled"; else none "too toxic";
        }}
        decision mtd {{
          eligible where n > 0 and dlt / n < 0.5; select lowest dlt; ties all;
          require sum(dlt) > 0 else none "no DLT"; else none;
        }}""",
    "model": f"""{DOSES}
        model blrm(reference = 40, prior = normal(mean = [-1.1, 0], sd = [2, 1]));
        trial cohorts(start = 10, size = 2, max_patients = 6);
        define target = P(0.16 <= tox < 0.33); define overdose = P(tox >= 0.33);
        admissible where overdose <= 0.45;
        {UP}
        decision mtd {{ eligible where n > 0; select highest target; else none "too toxic" }}""",
    "often undecided": f"""{DOSES}
        trial cohorts(start = 10, size = cohort_size, max_patients = 7);
        decision next_dose {{ select lowest n + dlt - level / 2 * sum(dlt); ties lowest dose; else none }}
        decision mtd {{ eligible where n > 0; select lowest dlt; else none }}
        define cohort_size = if sum(dlt) < 2 then 2 else 1 + 0 / (n at mtd);""",
}


def exact(text, scenarios=SCENARIOS):
    return simulate(doserule.parse(text), scenarios, exact=True)


def run_on(rule, cohorts):
    """The trace after cohorts of (dose, n, dlt)."""
    cohorts = cohorts or [(rule.program.doses.labels[0], 0, 0)]
    data = {name: [cohort[i] for cohort in cohorts] for i, name in enumerate(("dose", "n", "dlt"))}
    return rule.run(data={**data, "cohort": list(range(1, len(cohorts) + 1))})


def step_by_run(rule, cohorts):
    """The next cohort as (dose, size), or else None; and the result as a tuple of doses, a label or None."""
    trial, trace = rule.program.trial, run_on(rule, cohorts)
    decisions = {decision.name: decision for decision in trace.decisions}
    following, result = decisions["next_dose"], decisions[trial.result]
    room = trial.max_patients - sum(n for _, n, _ in cohorts)
    if cohorts and following.outcome == "undecided":
        return None, None
    if cohorts and (following.outcome == "none" or room <= 0):
        return None, {"dose": tuple(result.doses), "none": result.label or "", "undecided": None}[
            result.outcome
        ]
    dose = following.doses[0] if cohorts else trace.table[trial.start].dose
    values = next(row.values for row in trace.table if row.dose == dose)
    size = values[trial.sizes[0].name] if hasattr(trial.sizes[0], "name") else trial.sizes[0].value
    return (None if size is None else (dose, min(int(size), room))), None


def every_trial(rule, cohorts=()):
    """Each course that a trial can take, with its result. Nothing is merged."""
    following, result = step_by_run(rule, cohorts)
    if following is None:
        yield cohorts, result
    else:
        for dlt in range(following[1] + 1):
            yield from every_trial(rule, (*cohorts, (*following, dlt)))


def expectations(trials, tox):
    """The probability of each result, and the mean counts, under DLT probabilities by dose."""
    sums = Counter()
    for cohorts, result in trials:
        chance = 1.0
        for dose, n, dlt in cohorts:
            chance *= comb(n, dlt) * tox[dose] ** dlt * (1 - tox[dose]) ** (n - dlt)
        for dose, n, dlt in cohorts:
            sums["n", dose] += chance * n
            sums["dlt", dose] += chance * dlt
        sums["size", sum(n for _, n, _ in cohorts)] += chance
        if isinstance(result, tuple):
            sums.update({("selected", dose): chance for dose in result})
            sums["several"] += chance * (len(result) > 1)
        else:
            sums["undecided" if result is None else ("none", result)] += chance
    return sums
