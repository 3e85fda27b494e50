"""The example trial of three meetings, as records."""

from helpers import EXAMPLES

import doserule

FOLDER = EXAMPLES / "meetings"
RULE = FOLDER / "protocol.rule"
DATA = [FOLDER / f"data-{number}.csv" for number in (1, 2, 3)]
COMMITTEE = "Safety Review Committee"


def records():
    """Each trace, and then the decision adopted from it. The second overrules the rule."""
    rule, found = doserule.load(RULE), {}
    choices = [(20, None), (20, "Two patients had grade 2 rash"), (40, None)]
    previous = None
    for number, (data, (dose, reason)) in enumerate(zip(DATA, choices, strict=True), 1):
        trace = rule.run(data=data, previous=previous, cutoff=f"2026-0{number}-15")
        previous = doserule.adopt(trace, dose=dose, by=COMMITTEE, reason=reason)
        found |= {f"trace-{number}.json": trace, f"adopted-{number}.json": previous}
    return found


def saved(folder, named):
    for name, record in named.items():
        (folder / name).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return [folder / name for name in named]


def cohorts(*rows):
    """Trial data from (dose, n, dlt) for each cohort."""
    dose, n, dlt = zip(*rows, strict=True)
    return {"cohort": list(range(1, len(rows) + 1)), "dose": dose, "n": n, "dlt": dlt}
