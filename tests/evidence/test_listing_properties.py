"""Whatever is added to a listing is read, or named and harmless, or refused."""

import csv
import io

from evidence.asking import listing, values
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.core.errors import DoseRuleError, Place
from doserule.evidence import InlineText
from doserule.render.terminal import screen

DOSES = ["10", "20", "40"]
RULE = """doses 10, 20, 40 mg; admissible where level <= level at current + 1;
    admissible where sum(g2) < 30 and pending < 30; select highest dose; else none"""
COLUMNS = ["patient", "cohort", "dose", "dlt", "g2"]
MEANINGFUL = [
    "evaluable",
    "Evaluable (Y/N)",
    "backfill",
    "Backfill?",
    "n",
    "pending",
    "unit",
    "subject",
    "DLT",
]
OTHER_HEADERS = [
    "arm",
    "Age",
    "sex",
    "Comments",
    "weight",
    "Visit date",
    "STUDYID",
    "DLTEVLFL",
    "followup",
    "",
]
CELLS = ["", "NA", "Y", "N", "0", "1", "3", "10", "20", "0.5", "pending", "mg", "ug", "A", "2025-01-06"]
CELLS += ["#REF!", "Total", "P1", "P99", "#P98", "# note", "A note on the table", "dose", "dlt"]


@st.composite
def listings(draw):
    """Rows of patients under COLUMNS, in cohorts of one to three."""
    rows = []
    for cohort, dose in enumerate(draw(st.lists(st.sampled_from(DOSES), min_size=1, max_size=3)), 1):
        for dlt in draw(st.lists(st.sampled_from(["N", "N", "Y", "pending"]), min_size=1, max_size=3)):
            rows.append([f"P{len(rows) + 1}", str(cohort), dose, dlt, draw(st.sampled_from("NY"))])
    return rows


def saved_as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return InlineText(text.getvalue(), Place("data.csv", 1))


def by_hand(header, rows):
    """The counts by dose that the manual promises, worked out with none of the reader."""
    counts = {name: [0, 0, 0] for name in ("n", "dlt", "pending", "g2")}
    names = [text.lower().split()[0] if text else "" for text in header]
    for row in rows:
        cell = dict(zip(names, row, strict=False))
        dose, size = DOSES.index(cell["dose"]), int(cell.get("n", 1))
        if cell.get("evaluable") in ("N", "0"):
            continue
        had_dlt = int({"Y": 1, "1": 1}.get(cell["dlt"], 0))
        is_waiting = "pending" in (cell["dlt"], cell.get("evaluable")) or cell.get("pending") in ("Y", "1")
        if is_waiting and not had_dlt:
            counts["pending"][dose] += size
        elif size:
            counts["n"][dose] += size
            counts["dlt"][dose] += had_dlt
            counts["g2"][dose] += cell["g2"] in ("Y", "1")
    return counts


def counts_of(evidence):
    return {name: values(evidence)[name] for name in ("n", "dlt", "pending", "g2")}


def shown(rows):
    return " ".join(screen(doserule.parse(RULE).run(data=saved_as_csv(rows))).split())


@settings(max_examples=300)
@given(listings(), st.sampled_from(MEANINGFUL + OTHER_HEADERS) | st.text("abdnt _", max_size=6), st.data())
def test_an_added_column_is_read_or_named_or_refused(rows, header, data):
    choices = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2))
    cells = [data.draw(st.sampled_from(choices)) for _ in rows]
    at = data.draw(st.integers(0, len(COLUMNS)))
    wider = [
        [*row[:at], cell, *row[at:]] for row, cell in zip([COLUMNS, *rows], [header, *cells], strict=True)
    ]
    try:
        evidence = listing(saved_as_csv(wider), RULE)
    except DoseRuleError as error:
        assert all(problem.place for problem in error.problems)
        return
    if header in MEANINGFUL or header.strip(" _") == "n":
        assert counts_of(evidence) == by_hand([text.strip(" _") for text in wider[0]], wider[1:])
        return
    assert evidence.course == listing(saved_as_csv([COLUMNS, *rows]), RULE).course
    if header.strip() or set(cells) - {"", "NA"}:
        label = header.strip() or f"column {at + 1}"
        assert evidence.account.passed_over == (label,)
        assert " ".join(label.split()) in shown(wider).split("passed over")[1]


ODD_ROWS = st.lists(st.sampled_from(CELLS), min_size=1, max_size=6)
NEAR_PATIENTS = st.tuples(
    st.sampled_from(["P99", "P99", "P1", "p01", "#P98", "", "Total"]),
    st.sampled_from(["1", "3", "10", "10", ""]),
    st.sampled_from([*DOSES, "30", ""]),
    st.sampled_from(["N", "Y", "pending", "1", ""]),
    st.sampled_from(["N", "Y"]),
).map(list)


@settings(max_examples=300)
@given(listings(), ODD_ROWS | NEAR_PATIENTS, st.booleans(), st.data())
def test_an_added_row_is_read_or_named_or_refused(rows, added, after_gap, data):
    at = data.draw(st.integers(0, len(rows) + 1))
    longer = [COLUMNS, *rows]
    longer[at:at] = [[], added] if after_gap else [added]
    try:
        evidence = listing(saved_as_csv(longer), RULE)
    except DoseRuleError as error:
        assert all(problem.place for problem in error.problems)
        return
    if evidence.course != listing(saved_as_csv([COLUMNS, *rows]), RULE).course:
        assert counts_of(evidence) == by_hand(COLUMNS, [*rows, added])
    elif any(added):
        line = at + 1 + after_gap
        assert evidence.account.skipped_lines == (line,)
        assert f"titles or notes: {line}." in shown(longer)


@given(listings(), st.randoms())
def test_the_order_of_the_rows_and_of_the_columns_changes_nothing(rows, random):
    order = random.sample(range(len(COLUMNS)), len(COLUMNS))
    shuffled = [[row[column] for column in order] for row in [COLUMNS, *random.sample(rows, len(rows))]]
    evidence = listing(saved_as_csv(shuffled), RULE)
    assert evidence.course == listing(saved_as_csv([COLUMNS, *rows]), RULE).course
    assert counts_of(evidence) == by_hand(COLUMNS, rows)
