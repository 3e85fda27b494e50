"""A rule that has every kind of statement, in the standard layout."""

EVERY_STATEMENT = """\
protocol "ABC-102, section 8";
doses a = 3, 4.5, 6 mg with b = 0, 400, 800 mg;
group "ABC-102" borrows from "A alone", "B alone";
model combination(
  a = blrm(reference = 6, prior = normal(mean = [logit(0.2), 0], sd = [2, 1]),
    between = lognormal(median = [0.25, 0.125], sd = log(4) / 1.96)),
  b = blrm(reference = 960, prior = normal(mean = [logit(0.2), 0], sd = [2, 1]),
    between = lognormal(median = [0.25, 0.125], sd = log(4) / 1.96)),
  interaction = linear(mean = 0, sd = 1.121, between = lognormal(median = 0.125, sd = 0.707)),
  window = 4 * 7);
model eff = beta(a = 0.5, b = 0.5, events = response);
trial cohorts(start = "3+400", size = [3, 3, 4], max_patients = 45,
  backfill = extra, backfill_size = 2);
waive "above-toxic-dose" because "section 8.3 allows a rechallenge";

define target   = P(0.16 <= tox < 0.33);
define overdose = P(tox >= 0.33);
define futile   = P(eff < 0.2);
define steps    = level(a) + level(b);
admissible where overdose <= 0.25 and not at_or_above(dlt >= 3);

decision next_dose {
  admissible where steps <= steps at current + 1;
  select highest target;
  ties highest dose, lowest a;
  stop when n >= 9 and target >= 0.5 "the MTD is found";
  else none "every combination is too toxic";
}

decision extra {
  eligible where n > 0 and not dose > dose at current;
  select lowest futile;
  ties lowest a, lowest b;
  else none;
}

decision mtd {
  eligible where n >= 6 and futile < 0.9;
  select highest target;
  ties lowest a, lowest b;
  else none "no MTD";
}
"""
