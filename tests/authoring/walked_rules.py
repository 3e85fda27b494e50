"""Small designs to walk, and a slow walk of their trials that uses nothing but `run`."""

import csv
import io

from hypothesis import strategies as st

import doserule

DOSES = "doses 10, 20, 40, 80 mg;"
TRIAL = "trial cohorts(start = 10, size = 3, max_patients = 18);"
CLOSED = "not at_or_above(dlt >= 2)"
ONE_UP = "level <= level at current + 1"
BLRM = """model blrm(reference = 60, prior = normal(mean = [-1.1, 0], sd = [2, 1]));
    define overdose = P(tox >= 0.33); admissible where overdose <= 0.25;"""
WALK_CODES = {
    *("above-toxic-dose", "above-excluded-dose", "short-cohort"),
    *("cap-never-acts", "never-escalates", "never-starts", "can-be-undecided"),
}


def design(*conditions, head=DOSES + TRIAL, select="select highest dose;", tail=""):
    clauses = " ".join(f"admissible where {condition};" for condition in conditions)
    return f"{head} decision next_dose {{ {clauses} {select} else none; }} {tail}"


def columns_of(text):
    """A witness, read without the product's help."""
    header, *rows = csv.reader(io.StringIO(text))
    return {name: list(cells) for name, cells in zip(header, zip(*rows, strict=True), strict=True)}


def decision_on(rule, witness, name="next_dose"):
    return next(one for one in rule.run(data=columns_of(witness)).decisions if one.name == name)


def patients_in(witness):
    return sum(map(int, columns_of(witness)["n"]))


def every_trial(rule, cohorts=()):
    """Each course of a rule's trial, as (dose, n, dlt) by cohort, with what `next_dose` then gives."""
    doses, n, dlt = zip(*cohorts or [("10", 0, 0)], strict=True)
    data = {"cohort": list(range(1, len(n) + 1)), "dose": list(doses), "n": list(n), "dlt": list(dlt)}
    decision = rule.run(data=data).decisions[0]
    yield cohorts, decision
    for size in decision.cohort_sizes:
        for events in range(size + 1):
            yield from every_trial(rule, (*cohorts, (decision.doses[0], size, events)))


TINY = "doses 10, 20, 40 mg; trial cohorts(start = 10, size = 2, max_patients = 6);"
LIMITS = [
    "dlt < 2",
    "dlt == 0",
    CLOSED,
    "not at_or_above(dlt >= 1)",
    "sum(dlt) < 3",
    "dlt / n < 0.5",
    "n < 4",
]
CAPS = [
    ONE_UP,
    "level <= level at current + 2",
    "dose <= 2 * max(dose where n > 0)",
    "level <= level at current + (if last_dlt == 0 then 1 else 0)",
    "level <= level at current + 1 - last_dlt",
]
SELECTIONS = ["select highest dose;", "select lowest n;", "select lowest n; ties highest dose;"]
tiny_designs = st.builds(
    lambda limit, cap, select: doserule.parse(design(limit, cap, head=TINY, select=select)),
    *map(st.sampled_from, (LIMITS, CAPS, SELECTIONS)),
)
