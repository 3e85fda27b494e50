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


PROTOCOL = """protocol "ABC-101, section 9.4";
doses 5, 10, 20, 30, 45, 60, 80, 100, 130, 160 mg or between;
model blrm(reference = 80, prior = normal(mean = [-1.1, 0], sd = [2, 1]));
trial cohorts(start = 5, size = 3, max_patients = 36, result = mtd);

define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);

admissible where overdose <= 0.25;

decision next_dose {
  admissible where dose <= 2 * dose at current;
  select highest dose;
  stop when n >= 9 and target >= 0.5 "the MTD is found";
  else none "all doses are too toxic";
}

decision mtd {
  eligible where n >= 3;
  select highest target;
  ties lowest dose;
  require sum(dlt) >= 1 else none "the MTD was not reached";
  else none "no tested dose is safe enough";
}
"""
TWO_DRUGS = """protocol "ABC-102, section 8";
doses drug_a = 3, 4.5, 6, 8 mg with drug_b = 400, 600, 800 mg;
model combination(
  drug_a = blrm(reference = 6, prior = normal(mean = [logit(0.1), 0], sd = [1, 0.7])),
  drug_b = blrm(reference = 960, prior = normal(mean = [logit(0.1), 0], sd = [1, 0.7])),
  interaction = saturating(mean = 0, sd = 0.6));
trial cohorts(start = "3+400", size = [3, 4], max_patients = 45, result = mtd);
define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);
admissible where overdose <= 0.25;
decision next_dose {
  admissible where level(drug_a) + level(drug_b) <= (level(drug_a) + level(drug_b)) at current + 1;
  select highest target;
  ties lowest drug_a, lowest dose;
  else none "every combination is too toxic";
}
decision mtd {
  eligible where n >= 6;
  select highest target;
  ties lowest drug_a, lowest dose;
  else none "no MTD";
}
"""
STEP_UP = """doses 10, 20, 40, 60 mg;
decision next_dose {
  admissible where dlt < 2 and level <= level at current + 1;
  select highest dose;
  else none;
}
"""


def listing(*cohorts):
    """Each cohort is its dose, and a letter for each patient: DLT, None, Pending, or eXcluded."""
    patients = [(number, dose, one) for number, (dose, letters) in enumerate(cohorts, 1) for one in letters]
    return {
        "cohort": [number for number, _, _ in patients],
        "dose": [dose for _, dose, _ in patients],
        "dlt": [{"D": "yes", "N": "no", "P": "pending", "X": "no"}[one] for _, _, one in patients],
        "evaluable": ["no" if one == "X" else "yes" for _, _, one in patients],
    }


def meeting(*cohorts, rule=PROTOCOL, **options):
    return doserule.parse(rule, "abc-101.rule").run(data=listing(*cohorts), **options)


SO_FAR = [(5, "NNN"), (10, "NNNX"), (20, "NNN"), (30, "NNN"), (60, "DDN"), (45, "NNN")]


def thirty_doses():
    doses = ", ".join(str(5 * step) for step in range(1, 31))
    rule = PROTOCOL.replace("5, 10, 20, 30, 45, 60, 80, 100, 130, 160", doses)
    return meeting((5, "NNN"), (10, "NNN"), (20, "NNN"), (40, "NNN"), (80, "DNNNND"), (50, "NNN"), rule=rule)


def no_patients():
    return doserule.parse(PROTOCOL, "abc-101.rule").run(
        data={"cohort": [1], "dose": [5], "n": [0], "dlt": [0]}
    )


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
    "meeting": lambda: meeting(*SO_FAR, cutoff="2026-03-02"),
    "pending": lambda: meeting((5, "NNN"), (10, "NNN"), (20, "NNN"), (30, "NPP")),
    "stop": lambda: meeting(*SO_FAR[:4], (45, "NDN"), (45, "NNN"), (45, "DNN"), (45, "NND"), (45, "DNN")),
    "alert": lambda: meeting((10, "NNN"), (20, "NNN"), (40, "DDD"), rule=STEP_UP),
    "two-drugs": lambda: meeting(
        ("3+400", "NNN"), ("4.5+400", "NNNN"), ("4.5+600", "DNN"), ("6+400", "NDN"), rule=TWO_DRUGS
    ),
    "twelve-cohorts": lambda: meeting(
        *SO_FAR,
        (60, "NNN"),
        (80, "DNNX"),
        (80, "NND"),
        (100, "DDN"),
        (60, "NNN"),
        (60, "NP"),
        rule=PROTOCOL.replace("n >= 9", "n >= 18").replace("= 36", "= 48"),
    ),
    "thirty-doses": thirty_doses,
    "no-patients": no_patients,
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


def with_text_everywhere(text):
    """A trace with `text` in every place that a user or a foreign trace can fill."""
    trace = run(
        'protocol "§"; eligible where arm == "§" and target > 0.2; select highest target;'
        'require n > 9 else none "§"; else none',
        dose=["§", "B", "C", "D"],
        arm=["§", "§", "§", "x"],
    )

    def filled(part):
        if isinstance(part, dict):
            return {key: filled(value) for key, value in part.items()}
        if isinstance(part, list):
            return list(map(filled, part))
        return part.replace("§", text) if isinstance(part, str) else part

    document = trace.model_dump() | {"digest": "§", "created": "§", "unit": "§", "headers": {"arm": "§"}}
    document["findings"] = [{"code": "§", "message": "`target` at §", "line": None}]
    document["inputs"][-1]["name"] = "§"
    return type(trace).model_validate(filled(document))
