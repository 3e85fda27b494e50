"""Each row of a listing is read once, named as a note, or refused."""

import pytest
from evidence.asking import UNCAPPED, codes, listing, listing_refused, read, refused, values

from doserule.evidence import maxima

COHORTS = "cohort,dose,n,dlt / 1,10,3,0 / 2,20,3,1"
PATIENTS = "patient,cohort,dose,dlt / P-001,1,10,N / P-002,1,10,N"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{COHORTS} / 2,20,3,1", ":4: this is the same cohort as in line 3"),
        (f"{COHORTS} / 02,20 mg,4,1", "same cohort"),
        (f"{COHORTS} / Subtotal,20,3,1", ":4: `Subtotal` under `cohort` marks a total"),
        (f"{COHORTS} / All cohorts,20,6,1", "marks a total"),
        (f"{COHORTS} / ,20 mg Total,3,1", "marks a total"),
        (f"{COHORTS} / Cumulative,20,6,1", ":4: `Cumulative` under `cohort` is labelled unlike the others"),
        (f"{COHORTS} / 3,20,3,0 / 2+3,20,6,1", "its counts are their sum"),
        (f"{COHORTS} / Cohort 2,20,3,1", "its counts are their sum"),
        (f"# 3,40,3,3 / {COHORTS}", ":1: this line looks like a row of data"),
        (f"{PATIENTS} / P-002 (continued),1,10,N", "same patient"),
        ("patient,dose,dlt / 101001,10,N / 101-001,10,N", "same patient"),
        ("dose,patient,dlt / 10,A,N / 10,#B,N", ":3: this row is marked with `#`"),
        ("patient,dose,dlt,backfill / 1,10,N,#N/A", "`#N/A` under `backfill`"),
        ("cohort,dose,Patient No.,dlt / 1,10,3,0 / 2,20,4,1", "`Patient No.` may count its patients"),
        ("cohort,dose,n,dlt / A1,10,3,0 / A2,20,3,0 / B1,10,3,2", "may be a cohort of another arm"),
        ("id,cohort,dose,dlt / 1,1A,10,N / 2,1B,10,N / 3,2A,20,N / 4,2B,20,Y", "of another arm"),
        ("patient,cohort,dose,n,dlt / A,1,10,1,0 / B,1,10,1,0 / ,1,10,2,0", ":4: `2` under `n` is several"),
        (f"{COHORTS} / ,20,3,1", ":4: this row has no cohort"),
        ("dose,n,dlt,note / 10,3,0, / 10,3,0, / 10,6,0,Sub-total", "marks a total"),
        (f"{COHORTS} / #3,40,3,3", ":4: this row is marked with `#`"),
        (f"{COHORTS} / # 3,40,3,3", "starts with #"),
        (f"{COHORTS} / #REF!,,,", "`#REF!` under `cohort` is a spreadsheet's error"),
        (f"{COHORTS} / Arm B,,, / 3,10,3,0", ":4: "),
        (f"{COHORTS} / {COHORTS}", ":4: the header is repeated"),
        (f"3,40,3,3 / {COHORTS}", "no `dose` column"),
        (f"{PATIENTS} / p2,1,10,N", ":4: this is the same patient as in line 3"),
        (f"{PATIENTS} / P 001,2,20,N", "same patient"),
        (f"{PATIENTS} / ,1,10,Y", ":4: this row has no patient"),
        (f"{PATIENTS} / //P-003,1,10,N", "marked with `//`"),
        (f"{PATIENTS} / Total,1,10,0", "marks a total"),
        (f"{PATIENTS} /  / P-003", "1 cell"),
        (f"A-007,2,20,Y / {PATIENTS}", ":1: this line looks like a row of data"),
        ("Patient No.,Subject,dose,dlt / 1,A,10,N / 2,A,10,N", "same patient"),
        ("patient,dose,dlt / ,mg,Y/N / 1,10,N", ":2: this is a row of units"),
        ("N,patient,dose,dlt / 1,A,10,0 / 2,B,10,0", ":3: `2` under `N` is several patients"),
        ("N,dose,dlt / 1,10,0 / 2,10,0 / 3,10,1", "may number the rows"),
    ],
)
def test_a_row_that_may_not_be_new_patients_is_refused_whatever_the_rule(text, words):
    assert words in listing_refused(text, UNCAPPED)


@pytest.mark.parametrize(
    ("text", "options", "n"),
    [
        ("patient,dose,dlt / #1,10,N / #2,10,N", {}, 2),
        ("usubjid,subjid,dose,dlt / 1-1,1,10,N / 2-1,1,10,N", {}, 2),
        ("patient,dose,dlt / 1-11,10,N / 11-1,10,N", {}, 2),
        ("cohort,site,dose,n,dlt / 1,A,10,2,0 / 1,B,10,2,0", {}, 4),
        ("cohort,arm,dose,n,dlt / 1,A,10,3,0 / 1,B,10,3,0", {"ignore": ["arm"]}, 6),
        ("dose,n,dlt / 10,3,0 / 10,3,0", {}, 6),
        ("cohort,dose,n,dlt / 1,10,3,0 / 1b,10,3,0 / Expansion,10,9,1", {}, 15),
        ("cohort,dose,n,dlt / Cohort A,10,3,0 / Cohort B,10,3,0", {}, 6),
        ("Patient No.,cohort,dose,dlt / 1,1,10,N / 2,2,10,N", {}, 2),
        ("N,dose,dlt / 1,10,0 / 2,10,0 / 3,10,1", {"ignore": ["N"]}, 3),
        ("N,dose,dlt / 1,10,0 / 2,10,0 / 3,10,1", {"columns": {"n": "N"}}, 6),
    ],
)
def test_rows_that_only_look_alike_all_count(text, options, n):
    assert values(listing(text, UNCAPPED, **options))["n"][0] == n


def test_titles_and_notes_are_named_by_their_lines():
    evidence = listing(
        f"Study 101 / Cut-off,2025-05-01 / {COHORTS} / # checked /  / Source: the clinical database"
    )
    assert (evidence.course, evidence.account.skipped_lines) == (listing(COHORTS).course, (1, 2, 6, 8))
    assert codes(listing(f"{PATIENTS} /  / * the second was not evaluable")) == ["remark-on-patient"]
    assert codes(listing(f"{PATIENTS} / # the second had a DLT, not yet entered")) == ["remark-on-patient"]
    assert not codes(listing(f"{PATIENTS} /  / DLT: dose-limiting toxicity"))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1,20,6,1 / -1,10,3,0", ":3: `-1` under `cohort` may be a dose level"),
        ("Cohort 1,20,6,1 / Cohort -1,10,3,0", "may be a dose level"),
        ("1,20,6,1 / 0,10,3,0", "may be a dose level"),
        ("DL1,10,6,0 / DL2,20,3,2", "names a dose"),
        ("10 mg,10,6,0 / 20 mg,20,3,2", "names a dose"),
        ("1,10,3,0 / 2a,20,3,0 / 2b,20,3,0", "gives no order"),
    ],
)
def test_a_cohort_that_is_named_for_its_dose_gives_no_order(rows, words):
    assert words in listing_refused(f"cohort,dose,n,dlt / {rows}")
    evidence = listing(f"cohort,dose,n,dlt / {rows}", UNCAPPED)
    assert (evidence.course.ordered, evidence.account.passed_over) == (False, ("cohort",))


@pytest.mark.parametrize("labels", [("0", "1"), ("C-1", "C-2"), ("Cohort 9", "cohort 10"), ("1A", "2A")])
def test_cohort_labels_that_differ_in_one_number_give_the_order(labels):
    text = "cohort,dose,n,dlt / {},20,3,2 / {},10,3,0".format(*labels)
    assert values(listing(text))["current"] == [True, False, False]


def test_a_return_to_a_dose_under_its_old_cohort_number_is_refused():
    cohorts = [1, 1, 1, 2, 2, 2, 1, 1, 1]
    data = {"cohort": cohorts, "dose": [10 * cohort for cohort in cohorts], "dlt": [0] * 9}
    assert "row 7: `1` under `cohort` comes again" in listing_refused(data)
    dated = "id,cohort,dose,dlt,TRTSDT / 1,1,10,N,2025-01-06 / 3,1,10,N,2025-03-06 / 2,2,20,Y,2025-02-06"
    assert ":3: by `TRTSDT`, this row was treated after the last cohort" in listing_refused(dated)
    assert values(listing(dated, ignore=["TRTSDT"]))["current"] == [False, True, False]


def test_past_the_limit_on_cohorts_there_is_no_order(monkeypatch):
    monkeypatch.setattr(maxima, "COHORTS", 2)
    assert listing(COHORTS).course.ordered
    assert "more cohorts than the limit of 2" in listing_refused(f"{COHORTS} / 3,10,3,0")


@pytest.mark.parametrize(
    ("stated", "doses", "labels"),
    [
        (None, ("0.5", "1.000", "20"), ("0.5", "1", "20")),
        (None, ("1.000", "2.500"), ("1", "2.5")),
        ("1.25 10", ("10", "1.250"), ("1.25", "10")),
        ("500 1000", ("500", '"1,000"'), ("500", "1000")),
        (None, ("１０", "２０"), ("10", "20")),
    ],
)
def test_the_other_doses_settle_a_separator(saved, stated, doses, labels):
    text = "dose,n,dlt\n" + "".join(f"{dose},3,0\n" for dose in doses)
    evidence = read(stated, data=saved(text))
    assert (evidence.doses.labels, set(values(evidence)["n"])) == (labels, {3})


@pytest.mark.parametrize("stated", [None, "500 750 1000", "1 500 750 1000"])
def test_a_point_among_whole_doses_may_separate_thousands(saved, stated):
    assert "`1.000` could be 1000 or 1" in refused(stated, data=saved("dose,dlt\n500,0\n750,0\n1.000,0\n"))
    assert "could be" in refused(stated, summary=saved("dose,overdose\n500,0.1\n750,0.1\n1.000,0.2\n"))


@pytest.mark.parametrize(
    "label", ["Grand Total", "Subtotal", "All patients", "Pooled", "Sum:", "Whole study"]
)
def test_a_label_unlike_the_others_is_no_dose(label):
    assert "is not a dose like the others" in refused(summary={"dose": ["DL1", "DL2", label]})
