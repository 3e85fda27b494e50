"""What the patients of a listing count as."""

import pytest
from evidence.asking import UNCAPPED, codes, listing, listing_refused, read, refused, values

import doserule
from doserule.evidence import ordered_doses
from doserule.trial.course import Borrowed, Cohort

ORDERED = {"current": None}
PRIOR = "reference = 20, prior = normal(mean = [-1, 0], sd = [2, 1])"
BETWEEN = "between = lognormal(median = [0.25, 0.125], sd = 0.7)"
CONTROL = (
    "define overdose = P(tox >= 0.33); admissible where overdose <= 0.25; select highest dose; else none"
)
TIMED = f"doses 10, 20, 40 mg; model blrm({PRIOR}, window = 28); {CONTROL}"
BORROWING = (
    f'doses 10, 20 mg; group "Ours" borrows from "01", "Old"; model blrm({PRIOR}, {BETWEEN}); {CONTROL}'
)
GRADED = "doses 10, 20, 40 mg; admissible where sum(g2) < 2 or dose <= 10; select highest dose; else none"
COMBINED = (
    "doses a = 3, 4.5 mg with b = 0, 400 mg/m2; admissible where dlt < 2; select highest dose; else none"
)


@pytest.mark.parametrize(
    "text",
    [
        "cohort,dose,n,dlt\n1,10,1,0\n9,30,1,1\n10,20,2,1\n11,30,0,\n",
        "Patient,Cohort,Dose,DLT\nS-7,10,20,No\nS-1,1,10,false\nS-4,9,30,Y\nS-5,10,20,1\n",
        "cohort;dose;dlt\nC10;20 mg;0\nC10;20 mg;1\nC1;10 mg;0\nC9;30 mg;1\n",
    ],
)
def test_cohorts_and_patients_in_any_order_give_the_same_counts(saved, text):
    assert values(read("10 20 30 40", wants=ORDERED, data=saved(text))) == {
        "n": [1, 2, 1, 0],
        "dlt": [0, 1, 1, 0],
        "current": [False, True, False, False],
        "cohorts": [1, 1, 1, 0],
        "last_n": [2] * 4,
        "last_dlt": [1] * 4,
    }


def test_backfill_counts_as_patients_but_not_as_a_cohort(saved):
    found = values(
        read(wants=ORDERED, data=saved("cohort,dose,n,dlt,backfill\n1,10,3,0,\n2,20,3,0,0\n,10,2,1,yes\n"))
    )
    assert (found["n"], found["dlt"], found["current"], found["cohorts"]) == (
        [5, 3],
        [1, 0],
        [False, True],
        [1, 1],
    )


def test_a_header_alone_is_refused_and_a_row_of_zeros_means_no_patients(saved):
    assert "no rows under the header" in refused("10 20", data=saved("cohort,dose,n,dlt\n"))
    data = saved("cohort,dose,n,dlt\n1,10,0,0\n")
    found = values(read("10 20", wants=ORDERED, data=data))
    assert (found["n"], found["current"]) == ([0, 0], [False, False])


def test_cohorts_without_an_order_matter_only_to_a_rule_that_asks_for_it(saved):
    data = saved("cohort,dose,n,dlt\nA,10,3,0\nB,20,3,1\n")
    assert values(read(data=data)) == {"n": [3, 3], "dlt": [0, 1]}
    assert ":2: `A` under `cohort` gives no order" in refused(wants=ORDERED, data=data)


def test_a_row_for_each_cohort_with_no_count_is_refused(saved):
    assert "no `n` column" in refused(data=saved("cohort,dose,dlt\n1,10,0\n2,20,1\n"))
    assert values(read(data=saved("cohort,dose,dlt\n1,10,0\n1,10,1\n")))["n"] == [2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("patient,dose,dlt\nSECRET-1,10,0\nsecret-1,10,0\n", ":3: this is the same patient as in line 2"),
        ("patient,dose,dlt\nSECRET-1,10,\n", "gives no outcome"),
        ("patient,dose,dlt\nSECRET-1,10,2\n", "a row is one patient"),
        ("patient,dose,dlt\nSECRET-1,25,0\n", "`25` is not among"),
        ("patient,dose,dlt\nSECRET-1,10\n", "2 cells"),
        ("SECRET-1,10,0\n", "no `dose` column"),
        ("dose,treated,dlt\n10,3,0\n", "--column n=HEADER"),
        ("dose,n,dlt\n10,3,yes\n", "does not say how many"),
        ("dose,n,dlt\n10,,0\n", "is unknown"),
        ("dose,n,dlt\n10,3,0.5\n", "is not a count"),
        ("dose,n\n10,3\n", "no `dlt` column"),
        ("cohort,dose,n,dlt\n1,10,3,0\n1,20,3,0\n", ":3: `1` under `cohort` is a cohort at two doses"),
        ("cohort,dose,n,dlt\n1,10,3,0\n,10,3,0\n", "has no cohort"),
        ("cohort,dose,n,dlt,backfill\n1,10,3,0,maybe\n", "not yes or no"),
    ],
)
def test_doubtful_data_is_refused_without_naming_a_patient(saved, text, words):
    message = refused("10 20", wants=ORDERED, data=saved(text))
    assert words in message
    assert "secret" not in message.lower()


def test_a_trace_has_neither_patients_nor_folders(saved):
    data = saved("usubjid,subjid,cohort,dose,dlt\nSECRET-1,1,1,10,0\nSECRET-2,1,2,20,1\n")
    summary = saved("dose,overdose\n10,0.2\n20,0.1\n", "summary.csv")
    rule = doserule.parse("admissible where overdose < 0.25 and dlt == 0; select highest dose; else none")
    trace = rule.run(data=data, summary=summary)
    assert list(trace.decisions[0].doses) == ["10"]
    assert "overdose-falls" in trace.model_dump_json()
    assert not any(word in trace.model_dump_json() for word in ("SECRET", data.parent.name))


def test_counts_cannot_come_from_both_a_summary_and_data():
    message = refused(summary={"dose": [10], "n": [3]}, data={"dose": [10], "dlt": [0]})
    assert "two sources for `n`" in message


@pytest.mark.parametrize(
    "text",
    [
        "patient,cohort,dose,dlt,evaluable / 1,1,10,N,Y / 2,1,10,Y,Y / 3,1,10,,N",
        "patient,cohort,dose,dlt,evaluable / 1,1,10,0,1 / 2,1,10,1,1 / 3,1,10,NE,0",
        "patient,cohort,dose,dlt,evaluable / 1,1,10,FALSE,TRUE / 2,1,10,TRUE,TRUE / 3,1,10,FALSE,FALSE",
        "cohort,dose,n,evaluable,dlt / 1,10,3,2,1",
        "cohort,dose,n,evaluable,dlt / 1,10,2,yes,1 / 1,10,1,no,",
    ],
)
def test_a_patient_who_is_not_evaluable_is_not_counted(text):
    evidence = listing(text)
    assert evidence.course.cohorts == (Cohort(0, n=2, dlt=1, not_evaluable=1),)
    assert (values(evidence)["n"], values(evidence)["last_n"]) == ([2, 0, 0], [2, 2, 2])


def test_a_cohort_with_nobody_evaluable_does_not_become_current():
    found = values(listing("patient,cohort,dose,dlt,evaluable / 1,1,10,N,Y / 2,2,20,,N"))
    assert found["current"] == [True, False, False]


def test_a_patient_who_is_not_evaluable_needs_no_planned_dose():
    evidence = listing("patient,cohort,dose,dlt,evaluable / 1,1,10,N,Y / 2,1,7.5,,N / 3,,,,N")
    assert (evidence.course.cohorts, evidence.account.left_out) == ((Cohort(0, 1, 0),), 2)


@pytest.mark.parametrize(
    "text",
    [
        "patient,cohort,dose,dlt / 1,1,20,Y / 2,1,20,Pending / 3,1,20,pending",
        "patient,cohort,dose,dlt,evaluable / 1,1,20,Y,pending / 2,1,20,N,pending / 3,1,20,pending,",
        "patient,cohort,dose,dlt,pending / 1,1,20,Y,Y / 2,1,20,N,Y / 3,1,20,,Y",
        "cohort,dose,n,dlt / 1,20,1,1 / 1,20,2,pending",
    ],
)
def test_a_pending_patient_is_never_one_with_no_dlt(text):
    found = values(listing(text))
    assert (found["n"], found["dlt"], found["pending"]) == ([0, 1, 0], [0, 1, 0], [0, 2, 0])


def test_pending_and_streak_stay_a_summarys_or_the_rules_own():
    data = "cohort,dose,n,dlt / 1,10,3,0 / 2,10,3,pending"
    rule = "doses 10, 20; eligible where pending + streak < 9; select highest dose; else none"
    assert values(listing(data, rule))["streak"] == [2, 0]
    found = values(listing(data, rule, summary={"dose": [10, 20], "pending": [5, 6], "streak": [7, 8]}))
    assert (found["pending"], found["streak"]) == ([5, 6], [7, 8])
    evidence = listing(data, f"define pending = n < 3; {UNCAPPED}")
    assert ("pending" in evidence.columns, evidence.course.pending) == (False, 3)


def test_an_outcome_is_summed_over_the_patients_who_count():
    evidence = listing(
        "patient,dose,dlt,evaluable,G2 (Y/N) / 1,10,N,Y,Y / 2,10,N,N,Y / 3,20,Y,Y,N / "
        "4,20,pending,Y,Y / 5,20,pending,Y, / 6,20,pending,Y,N",
        GRADED,
    )
    assert values(evidence)["g2"] == [1, 0, 0]
    assert evidence.course.cohorts[1].pending_outcomes == {"g2": (1, 2)}


def test_backfill_stands_after_the_cohort_of_its_number_or_else_last():
    rows = ",10,1,0,Y / C3,40,3,0,N / C2,10,2,0,Y / C2,20,3,0,N / C1,10,3,0,N"
    cohorts = listing(f"cohort,dose,n,dlt,backfill / {rows}", UNCAPPED).course.cohorts
    assert [(each.dose, each.n, each.backfill) for each in cohorts] == [
        (0, 3, False),
        (1, 3, False),
        (0, 2, True),
        (2, 3, False),
        (0, 1, True),
    ]


def test_a_patient_inside_the_window_is_pending_unless_they_had_a_dlt():
    rows = "1,10,N,28 / 2,10,N,40 / 3,10,Y, / 4,10,Y,3 / 5,10,N,14 / 6,10,pending,3.5"
    (cohort,) = listing(f"patient,dose,dlt,Follow-up (days) / {rows}", TIMED).course.cohorts
    assert (cohort.n, cohort.dlt, cohort.pending, cohort.followup) == (4, 2, 2, (3.5, 14))


def test_other_groups_feed_only_the_model_and_may_be_at_any_amount():
    evidence = listing(
        "group,patient,dose,dlt / old,1,2.5,Y / 1,1,20,N / Ours,1,10,N / Old,2,2.50,N", BORROWING
    )
    assert values(evidence) == {"n": [1, 0], "dlt": [0, 0]}
    assert evidence.course.borrowed == (Borrowed("01", (20,), 1, 0), Borrowed("Old", (2.5,), 2, 1))


def test_history_may_come_as_counts_beside_our_own_patients():
    text = "group,patient,cohort,dose,n,dlt / Old,,,5,6,1 / 01,,,5,3,0 / Ours,A,1,10,1,0 / Ours,{},1,10,1,0"
    assert listing(text.format("B"), BORROWING).course.cohorts == (Cohort(0, 2, 0),)
    assert "same patient" in listing_refused(text.format("A"), BORROWING)


def test_a_borrowed_group_with_no_rows_is_a_finding():
    evidence = listing("group,dose,n,dlt / Old,5,3,1", BORROWING)
    assert (values(evidence)["n"], codes(evidence)) == ([0, 0], ["group-without-patients"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b,n,dlt / 4.5,0,3,1 / 3,400,2,0",
        "B (mg/m2);A_mg;n;dlt / 0;4,5;3;1 / 400;3,0;2;0",
        "dose,n,dlt / 4.50 + 0,3,1 / 3 mg+400 mg/m²,2,0",
        "dose,a,b,n,dlt / 4.5+0,4.5 mg,0,3,1 / 3+400,3,400,2,0",
    ],
)
def test_a_combination_is_named_by_its_drugs_or_by_its_label(text):
    assert values(listing(text, COMBINED)) == {"n": [0, 2, 3, 0], "dlt": [0, 0, 1, 0]}


@pytest.mark.parametrize(
    ("rule", "text", "words"),
    [
        (UNCAPPED, "patient,dose,dlt,evaluable / 1,10,Y,N", ":2: this patient had a DLT, and is marked"),
        (UNCAPPED, "patient,dose,dlt,evaluable / 1,10,G4 rash,N", "may be a DLT"),
        (UNCAPPED, "patient,dose,dlt,evaluable / 1,10,N,", "under `evaluable` is not yes or no"),
        (UNCAPPED, "patient,dose,dlt / 1,10,NE", "gives no outcome"),
        (UNCAPPED, "dose,n,evaluable,dlt / 10,3,1,0", "may mean one patient or all 3"),
        (UNCAPPED, "dose,n,evaluable,dlt / 10,3,4,0", "more patients than the row has"),
        (UNCAPPED, "dose,n,evaluable,dlt / 10,3,2,3", "more DLTs than evaluable patients"),
        (UNCAPPED, "dose,n,dlt,pending / 10,3,0,1", "may or may not be among the patients of `n`"),
        (UNCAPPED, "dose,n,dlt / 10,100000,pending", "more pending patients than the limit"),
        (UNCAPPED, "dose,n,dlt / 10,1e300,0", "is not a count"),
        (UNCAPPED, "dose,n,dlt / 30,3,0", "--add-dose 30"),
        (GRADED, "patient,dose,dlt,g2 / 1,10,N,", "under `g2` gives no outcome"),
        (GRADED, "patient,dose,dlt,g2 / 1,10,N,pending", "under `g2` gives no outcome"),
        (GRADED, "patient,dose,dlt,g2 / 1,10,N,2", "more events than"),
        (GRADED, "patient,dose,dlt,Grade 2 / 1,10,N,Y", "if one is the rule's `g2`: --column g2=HEADER"),
        (TIMED, "patient,dose,dlt / 1,10,N", "no `followup` column"),
        (TIMED, "patient,dose,dlt,followup / 1,10,N,", "gives no follow-up"),
        (TIMED, "patient,dose,dlt,followup / 1,10,N,-1", "no length of time"),
        (TIMED, "patient,dose,dlt,followup / 1,10,pending,30", "covers the whole window"),
        (BORROWING, "dose,n,dlt / 10,3,0", "no `group` column"),
        (BORROWING, "group,dose,n,dlt / Olde,10,3,0", "`Olde` under `group` is no group"),
        (BORROWING, "group,dose,n,dlt / Old,10,3,0 / ,20,3,0", ":3: the cell under `group` is no group"),
        (BORROWING, "group,dose,n,dlt / Ours,15,3,0", "`15` is not among"),
        (BORROWING, "group,dose,n,dlt / Old,DL1,3,0", "is not an amount"),
        (BORROWING, "group,dose,n,dlt / Old,5 ug,3,0", "in ug, but the rule has mg"),
        (BORROWING, "group,dose,n,dlt / Old,800,3,0 / Old,1.120,3,0", "could be 1120 or 1.12"),
        (BORROWING, "group,dose,n,dlt / Old,5,3,pending", "another group is pending"),
        (COMBINED, "a,n,dlt / 3,3,0", "no column for `b`"),
        (COMBINED, "a,b,n,dlt / 3,,3,0", "write 0 where the drug is not given"),
        (COMBINED, "a,b (mg),n,dlt / 3,400,3,0", "in mg, but the rule has mg/m2"),
        (COMBINED, "dose,n,dlt / 3+400 mg,3,0", "`b` is in mg here"),
        (COMBINED, "dose,a,b,n,dlt / 3+0,3,400,3,0", "but the drugs' columns say `3+400`"),
    ],
)
def test_a_cell_that_does_not_say_how_its_patients_count_is_refused(rule, text, words):
    assert words in listing_refused(text, rule)


def test_a_list_of_doses_is_put_in_order_with_the_way_back():
    doses, order = ordered_doses(["20 mg", 5, "10"], None)
    assert (doses.labels, doses.unit, order) == (("5", "10", "20"), "mg", [1, 2, 0])
