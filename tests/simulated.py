"""Trial designs for the simulation tests, and a slow reference that takes every decision through `run`."""

from collections import Counter
from itertools import product
from math import comb, prod
from typing import NamedTuple

import doserule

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
    "varying sizes": f"""{DOSES}
        trial cohorts(start = 10, size = [1, 2, 2], max_patients = 5);
        decision next_dose {{
          eligible where level <= level at current + (if last_dlt == 0 then 1 else 0); select highest dose;
          stop when streak >= 2 "settled"; else none;
        }} {TRIED}""",
    "backfill": f"""{DOSES}
        trial cohorts(start = 10, size = 2, max_patients = 9, backfill = extra, backfill_size = 2);
        admissible where dlt < 2; {UP}
        decision extra {{
          eligible where any(next_dose) and level < max(level where next_dose) and n > 0;
          select highest dose; else none;
        }} {TRIED}""",
}
GRADES = f"""{DOSES}
    trial cohorts(start = 10, size = cohort_size, max_patients = 4);
    model eff = beta(a = 1, b = 1, events = response);
    define cohort_size = if sum(dlt) + sum(g2) == 0 then 1 else 2;
    define rate = mean(eff);
    admissible where dlt < 2; {UP}
    decision mtd {{ eligible where n > 0; select highest rate; ties lowest dose; else none }}"""


class Treated(NamedTuple):
    dose: str
    n: int
    dlt: int
    backfill: bool = False
    others: tuple = ()
    """Pairs of an outcome and its count."""


def exact(text, scenarios=SCENARIOS, **options):
    return doserule.simulate(doserule.parse(text), scenarios, exact=True, **options)


def run_on(rule, cohorts, outcomes=()):
    """The trace after some `Treated`."""
    nobody = Treated(rule.program.doses.labels[0], 0, 0, others=tuple((name, 0) for name in outcomes))
    cohorts = [Treated(*cohort) for cohort in cohorts] or [nobody]
    data = {name: [getattr(cohort, name) for cohort in cohorts] for name in ("dose", "n", "dlt")}
    data["cohort"] = [sum(not one.backfill for one in cohorts[: end + 1]) for end in range(len(cohorts))]
    if any(cohort.backfill for cohort in cohorts):
        data["backfill"] = ["yes" if cohort.backfill else "no" for cohort in cohorts]
    for name in outcomes:
        data[name] = [dict(cohort.others)[name] for cohort in cohorts]
    return rule.run(data=data)


class Step(NamedTuple):
    dose: str | None
    """Of the next cohort, if there is one."""
    sizes: tuple = ()
    backfill: str | None = None
    result: tuple | str | None = None
    """Where the trial ends: its doses, the label of its `none`, or None if it is undecided."""
    alerts: frozenset = frozenset()


def step_by_run(rule, cohorts, outcomes=()):
    trial, trace = rule.program.trial, run_on(rule, cohorts, outcomes)
    decisions = {decision.name: decision for decision in trace.decisions}
    following, result = decisions["next_dose"], decisions[trial.result]
    room = trial.max_patients - sum(cohort[1] for cohort in cohorts)
    if cohorts and (following.outcome == "none" or room <= 0):
        outcome = {"dose": tuple(result.doses), "none": result.label or "", "undecided": None}[result.outcome]
        return Step(None, result=outcome, alerts=frozenset(result.alerts))
    if cohorts and following.outcome == "undecided":
        return Step(None)
    dose = following.doses[0] if cohorts else trace.table[trial.start].dose
    values = next(row.values for row in trace.table if row.dose == dose)
    sizes = [values[size.name] if hasattr(size, "name") else size.value for size in trial.sizes]
    if None in sizes:
        return Step(None)
    sizes, alerts, beside = tuple(min(int(size), room) for size in sizes), following.alerts, None
    if trial.backfill and decisions[trial.backfill].doses and min(sizes) < room:
        [beside], alerts = decisions[trial.backfill].doses, [*alerts, *decisions[trial.backfill].alerts]
    return Step(dose, sizes, beside, alerts=frozenset(alerts))


class Whole(NamedTuple):
    cohorts: tuple
    result: tuple | str | None
    share: float
    """The probability of its cohort sizes."""
    alerts: frozenset


def every_trial(rule, cohorts=(), outcomes=(), share=1.0, alerts=frozenset()):
    """Each course that a trial can take, as a `Whole`. Nothing is merged."""
    step, trial = step_by_run(rule, cohorts, outcomes), rule.program.trial
    if step.dose is None:
        yield Whole(cohorts, step.result, share, alerts | step.alerts)
    for size, times in Counter(step.sizes).items():
        groups = [_turning_out(step.dose, size, False, outcomes)]
        added = min(trial.backfill_size, trial.max_patients - size - sum(cohort[1] for cohort in cohorts))
        if step.backfill and added:
            groups.append(_turning_out(step.backfill, added, True, outcomes))
        for more in product(*groups):
            part = share * times / len(step.sizes)
            yield from every_trial(rule, (*cohorts, *more), outcomes, part, alerts | step.alerts)


def _turning_out(dose, size, backfill, outcomes):
    for dlt, *counts in product(range(size + 1), repeat=1 + len(outcomes)):
        yield Treated(dose, size, dlt, backfill, tuple(zip(outcomes, counts, strict=True)))


def expectations(trials, tox, known=0, **truths):
    """The probability of each result, and the mean counts. The first `known` cohorts have happened."""
    sums, truths = Counter(), {"dlt": tox, **truths}
    for cohorts, result, share, alerts in trials:
        chance = share * prod(
            comb(one.n, count)
            * truths[name][one.dose] ** count
            * (1 - truths[name][one.dose]) ** (one.n - count)
            for one in cohorts[known:]
            for name, count in (("dlt", one.dlt), *one.others)
        )
        for one in cohorts:
            for name, count in (("n", one.n), ("dlt", one.dlt), *one.others):
                sums[name, one.dose] += chance * count
        sums["size", sum(one.n for one in cohorts)] += chance
        sums.update({("alert", code): chance for code in alerts})
        if isinstance(result, tuple):
            sums.update({("selected", dose): chance for dose in result})
            sums["several"] += chance * (len(result) > 1)
        else:
            sums["undecided" if result is None else ("none", result)] += chance
    return sums
