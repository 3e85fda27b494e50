"""Any trial under any shipped rule can be shown on the screen, as a page and in Word.

Run by hand: `PYTHONPATH=tests python tests/render/fuzz_reports.py SECONDS`.
"""

import io

import docx
from fuzzing import fuzz
from parsed_pages import Page
from shown_traces import PROTOCOL, STEP_UP, TWO_DRUGS, listing

import doserule
from doserule.render.terminal import screen
from doserule.rule.catalogue import catalogue

OUTCOMES = ("response", "g2")
WRITTEN = [doserule.parse(text) for text in (PROTOCOL, STEP_UP, TWO_DRUGS)]
RULES = [rule for rule in (*WRITTEN, *map(doserule.load, catalogue())) if rule.program.doses]


def random_trial(random):
    rule = random.choice(RULES)
    labels, count = rule.program.doses.labels, random.choice([1, 2, 3, 5, 8, 14, 40])
    treated, level = [], 0
    for number in range(count):
        letters = "NNNNNDX" if number < count - 2 else "NNNNDXPP"
        treated.append(
            (labels[level], "".join(random.choices(letters, k=random.choice([1, 3, 3, 4, 6, 15]))))
        )
        level = min(max(level + random.choice([-1, 0, 1, 1, 3]), 0), len(labels) - 1)
    return rule, treated


def shows(case):
    rule, treated = case
    data = listing(*treated)
    if rule.program.groups:
        data["group"] = [rule.program.groups.names[0]] * len(data["dose"])
    data |= {name: [("no", "yes")[row % 4 == 0] for row in range(len(data["dose"]))] for name in OUTCOMES}
    data["followup"] = [1 if outcome == "pending" else 1000 for outcome in data["dlt"]]
    unread = [name for name in (*OUTCOMES, "followup") if not is_read(rule, name)]
    try:
        trace = rule.run(data={name: column for name, column in data.items() if name not in unread})
    except doserule.DoseRuleError:
        return "refused"
    assert max(map(len, screen(trace).splitlines())) <= 80
    page = Page(doserule.report(trace)).root
    marked = {row.all("bdi")[0].text for row in page.all("tr", "chosen")}
    given = {label for decision in trace.decisions for label in decision.doses}
    assert marked == {trace.doses.named(i) for i, label in enumerate(trace.doses.labels) if label in given}
    if len(treated) % 4 == 2:
        assert docx.Document(io.BytesIO(doserule.word_report(trace))).tables
    return trace.decisions[0].outcome


def is_read(rule, name):
    return rule.needs.window if name == "followup" else name in rule.needs.outcomes


if __name__ == "__main__":
    fuzz(random_trial, shows)
