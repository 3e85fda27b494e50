"""One trace for each kind of result that the terminal and the report must show well."""

from functools import cache

from helpers import EXAMPLES, MAX_TARGET, run

import doserule

THREE_DECISIONS = """protocol "ABC-101, section 9.4";
doses 10, 20, 40, 60, 80 mg;
model blrm(reference = 60, prior = normal(mean = [-1.1, 0], sd = [2, 1]));

define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);

admissible where overdose <= 0.25;  # binds every decision

decision next_dose {
  admissible where dose <= 2 * dose at current;
  select highest target;
  ties lowest dose;
  else none "all doses too toxic";
}

decision mtd {
  eligible where next_dose and current;
  select highest dose;
  require n >= 6 else none "fewer than 6 patients at the dose";
  require target >= 0.5 or sum(n) >= 15 else none "too little evidence";
  else none "no dose confirmed";
}

decision backfill {
  eligible where n >= 3 and dose < dose at current;
  select all;
  else none;
}
"""
COHORTS = {"cohort": [1, 2, 3], "dose": [10, 20, 40], "n": [3, 3, 3], "dlt": [0, 0, 0]}
LONG_LABELS = [f"Compound XR-4471 {10 * i} mg twice daily + carboplatin, days 1 to 14" for i in range(1, 31)]


def real_trial():
    rule = doserule.load(EXAMPLES / "neuenschwander.rule")
    return rule.run(data=EXAMPLES / "neuenschwander-2008-data.csv")


def long_labels():
    listing = ",\n  ".join(f'"{label}"' for label in LONG_LABELS)
    summary = {
        "dose": LONG_LABELS,
        "target": [0.5 - abs(i - 12) / 40 for i in range(30)],
        "overdose": [(i / 30) ** 2 for i in range(30)],
        "ess": [4000] * 30,
    }
    return doserule.parse(f"doses\n  {listing};\n{MAX_TARGET}").run(summary=summary)


def many_conditions():
    markers = {f"biomarker_response_{i}": [i + 0.123, i + 1.456, i + 2.789, i + 9.5] for i in range(14)}
    clauses = [f"eligible where {name} <= {i + 3} + 0 * level;" for i, name in enumerate(markers)]
    return run("\n".join([*clauses, "select highest target; ties lowest dose; else none"]), **markers)


_MAKERS = {
    "dose": real_trial,
    "none": lambda: run(f'{MAX_TARGET} "all doses too toxic"', overdose=[0.3, 0.45, 0.6, 0.8], ess=[900] * 4),
    "tie": lambda: run(
        "admissible where overdose <= 0.25;\nselect highest target;\nelse none",
        target=[0.1, 0.42, 0.42, 0.45],
    ),
    "provisional": lambda: run(MAX_TARGET, overdose=[0.01, 0.08, 0.2496, 0.4], draws=[1000] * 4),
    "three-decisions": lambda: doserule.parse(THREE_DECISIONS, "abc-101.rule").run(data=COHORTS),
    "long-labels": long_labels,
    "many-conditions": many_conditions,
    "counts": lambda: doserule.parse(
        "doses 10, 20, 40, 60 mg;\neligible where n >= 6 and dlt <= 1;\nselect highest dose;\nelse none"
    ).run(data={"dose": [10, 20, 40], "n": [3, 6, 5], "dlt": [0, 1, 2]}),
    "unordered": lambda: doserule.parse(
        'doses "10+5", "20+5", "10+8" unordered;\nadmissible where risk < 0.3;\n'
        "eligible where auc >= 150;\nselect highest auc;\nelse none"
    ).run(summary={"dose": ["10+5", "20+5", "10+8"], "risk": [0.1, 0.4, 0.2], "auc": [120, 310, 245.5]}),
}
KINDS = list(_MAKERS)


@cache
def shown_trace(kind):
    return _MAKERS[kind]()
