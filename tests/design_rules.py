"""Whole rules of well-known designs."""

BLRM = """\
protocol "ABC-101, section 9.4";
doses 10, 20, 40, 60, 80 mg;
model blrm(reference = 60, prior = normal(mean = [-1.1, 0], sd = [2, 1], correlation = 0));

define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);

admissible where overdose <= 0.25;                # binds every decision below

decision proposal {
  admissible where dose <= 2 * dose at current;   # a safety limit, so not "eligible"
  select highest target;
  ties lowest dose;
  else none "all doses too toxic";
}

decision mtd {
  eligible where proposal and current;
  select highest dose;
  require sum(dlt) >= 1 else none "no DLT seen";
  require n >= 6 else none "fewer than 6 patients at the dose";
  require target >= 0.5 or sum(n) >= 15 else none "too little evidence";
  else none "no dose confirmed";
}
"""

BOIN = """\
doses D1, D2, D3, D4, D5;
model beta(a = 1, b = 1);
define overdose = P(tox > 0.3);
define eliminated = n >= 3 and overdose > 0.95;
define kept = not any(eliminated) or level < min(level where eliminated);
define rate = (dlt + 0.05) / (n + 0.1);
define estimate = isotonic(rate, (n + 1.1) / (rate * (1 - rate)) where kept and n > 0);
admissible where kept;
eligible where n > 0;
select lowest abs(estimate - 0.3);
ties highest if estimate < 0.3 then level else -level;
else none
"""

THREE_PLUS_THREE = """\
doses 10, 20, 40, 60, 80, 120 mg;
trial cohorts(start = 10, size = 3, max_patients = 36);
define too_toxic = dlt >= 2;
admissible where not any(too_toxic) or level < min(level where too_toxic);
define step = level - level at current;
decision next_dose {
  eligible where (step == 0 and n == 3 and dlt == 1)
              or (step == 1 and n == 0 and (dlt at current == 0 or n at current == 6))
              or (step == -1 and n == 3 and too_toxic at current);
  select highest dose;
  else none "stop";
}
decision mtd { eligible where n > 0; select highest dose; else none "too toxic" }
"""

DESIGNS = {"blrm": BLRM, "boin": BOIN, "3+3": THREE_PLUS_THREE}

TEN_DOSES = """\
doses 5, 10, 20, 30, 45, 60, 80, 100, 130, 160 mg;
model blrm(reference = 80, prior = normal(mean = [-1.1, 0], sd = [2, 1]));
trial cohorts(start = 5, size = 3, max_patients = 30, result = mtd);
define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);
admissible where overdose <= 0.25;
decision next_dose {
  admissible where dose <= 2 * dose at current;
  select highest dose;
  stop when n >= 9 and target >= 0.5 "the MTD is well estimated";
  else none "all doses are too toxic";
}
decision mtd { eligible where n >= 3; select highest target; ties lowest dose; else none "no MTD" }
"""

WHOLE_BOIN = """\
doses 10, 20, 40, 60 mg;
model beta(a = 1, b = 1);
trial cohorts(start = 10, size = 3, max_patients = 18);
define overdose = P(tox > 0.3);
define seen = (dlt / n) at current;
define step = if seen <= 0.236 then 1 else if seen >= 0.359 then -1 else 0;
admissible where not at_or_above(n >= 3 and overdose > 0.95);
decision next_dose {
  admissible where level <= greatest(1, level at current + step);
  select highest dose;
  else none "too toxic";
}
decision mtd { eligible where n >= 3 and dlt <= 0.3 * n; select highest dose; else none "no MTD" }
"""
