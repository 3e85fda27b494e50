"""Each column of a listing is read, known to be harmless, set aside, or refused."""

import shlex

import pandas as pd
import polars as pl
import pytest
from evidence.asking import UNCAPPED, codes, listing, listing_refused, values
from helpers import EXAMPLES, command

import doserule

CLEAN = {
    "patient": ["P1", "P2", "P3", "P4"],
    "cohort": [1, 1, 2, 2],
    "dose": [10, 10, 20, 20],
    "dlt": [0, 0, 1, 0],
}
ARMS = "arm,dose,n,dlt / mono,10,3,0 / Combo,10,6,1 / combo,20,3,2 / triple,20,4,4"
ADAM = EXAMPLES / "listing" / "addlt.csv"


@pytest.mark.parametrize(
    "headers",
    [
        "Patient ID|Cohort No.|Dose (mg)|DLT (Y/N)",
        "SUBJECT_ID|cohort_number|dose_mg|dlt?",
        "Patient.No.|Cohort..|Dose..mg.|DLT..Y.N.",
        "Subject No|Cohort ID|Dose Level (mg)|DLTs",
        "Pt #|Cohort #|Dose, mg|DLT [yes/no]",
        "USUBJID|COHORT|Dose （mg）|DLT (1=yes, 0=no)",
    ],
)
def test_headers_are_read_as_people_type_them(headers):
    assert listing(dict(zip(headers.split("|"), CLEAN.values(), strict=True))).course == listing(CLEAN).course


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Age (years)", [61, 47, None, 70]),
        ("SEX", ["F", "M", "F", "U"]),
        ("Site ID", [101, 102, 101, 101]),
        ("Weight (kg)", [70, 81.5, 66, 90]),
        ("Comments", [None, "total dose given", None, None]),
        ("Seen", ["05JAN2025", "2025-01-07 10:00:00", "13/02/2025", None]),
        ("Consent date", [45662, 45664, "unknown", 45700]),
        ("TRTEDT", [23750, 23760, 23770, None]),
        ("Date of first visit", ["Jan 5", "Jan 7", None, "Feb 2"]),
        ("Investigator comments", ["no DLT", "DLT window complete", "DLT: colitis", None]),
        ("STUDYID", ["A1", "a1"] * 2),
        ("Part", [1] * 4),
        ("DLT window", [28] * 4),
        ("U", ["mg"] * 4),
        ("Obs", [1, 2, 3, 4]),
        ("Spare", [None] * 4),
    ],
)
def test_a_harmless_column_changes_nothing_and_is_named(header, cells):
    evidence = listing({**CLEAN, header: cells})
    assert (evidence.course, evidence.account.passed_over) == (listing(CLEAN).course, (header,))
    assert not evidence.findings


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("schedule", ["QD", "QD", "BID", "BID"]),
        ("group", ["A", "A", "B", "B"]),
        ("weight", [1, 1, 1, 0.1]),
        ("followup", [7] * 4),
        ("response", ["N", "Y", "N", "N"]),
        ("Backfilled", [None, "Y", None, None]),
        ("Not evaluable", ["Y"] * 4),
        ("DLTEVLFL", [0] * 4),
        ("Status", ["ongoing"] * 4),
        ("U", ["ug"] * 4),
        ("Amount in", ["micrograms"] * 4),
        ("DLT to date", [0, 1, 1, 0]),
        ("Dose No.", [1, 1, 2, 2]),
        ("Stratum", ["B", None, None, None]),
        ("No.", [3, 3, 6, 3]),
    ],
)
def test_any_other_column_is_refused_until_it_is_set_aside(header, cells):
    assert f"`{header}` is not read" in listing_refused({**CLEAN, header: cells})
    evidence = listing({**CLEAN, header: cells}, ignore=[header.upper()])
    assert (evidence.course, evidence.account.passed_over) == (listing(CLEAN).course, (header,))


def test_an_unnamed_column_is_harmless_only_as_row_names():
    assert listing(pd.DataFrame(CLEAN, index=[7, 3, 3, 9])).course == listing(pl.DataFrame(CLEAN)).course
    text = "dose,n,dlt, / 10,3,0,x / 20,3,0,"
    assert "--ignore 'column 4'" in listing_refused(text, UNCAPPED)
    assert listing(text, UNCAPPED, ignore="column 4").account.passed_over == ("column 4",)
    assert "only numbers the rows" in listing_refused(
        ",n,dlt / 1,3,0 / 2,3,0", UNCAPPED, columns={"dose": ""}
    )


@pytest.mark.parametrize("header", ["Dose units", "DOSEU", "unit"])
@pytest.mark.parametrize("unit", ["ug", "tablets"])
def test_a_column_of_units_is_held_against_the_rule_in_every_row(header, unit):
    data = {"dose": [10] * 1500, "dlt": [0] * 1500, header: ["mg"] * 1499 + [unit]}
    assert f"row 1500: a dose here is in {unit}" in listing_refused(data, UNCAPPED)


def test_a_unit_in_a_mapped_header_is_held_against_the_rule():
    assert "is in UG" in listing_refused("DOSE_UG,n,dlt / 10,3,0", UNCAPPED, columns={"dose": "dose ug"})


def test_the_options_in_a_refusal_can_be_pasted_and_the_trace_verifies(tmp_path):
    rule, trace = ADAM.with_name("xyz-101.rule"), tmp_path / "trace.json"
    refusal = command("run", rule, "--data", ADAM)
    assert (refusal.status, "XYZ-101-" in refusal.err) == (2, False)
    pasted = [line.split(": ")[-1].split(" or ")[0] for line in refusal.err.splitlines()[1:]]
    done = command("run", rule, "--data", ADAM, *shlex.split(" ".join(pasted)), "--trace", trace)
    assert (done.status, "20 mg is recommended" in done.out) == (0, True)
    assert not any(private in trace.read_text() for private in ("XYZ-101-0", "2025-0", "colitis"))
    assert command("verify", trace, "--rule", rule, "--data", ADAM).status == 0


def test_a_refusal_shows_no_value_that_could_name_a_patient():
    assert "Secret" not in listing_refused({**CLEAN, "Who": [f"Secret {letter}" for letter in "ABCD"]})
    assert "SECRET" not in listing_refused("SECRET-1,1,10,N / SECRET-2,1,10,N")


def test_where_keeps_the_rows_with_any_of_its_values_and_counts_the_rest():
    evidence = listing(ARMS, UNCAPPED, where={"Arm": "COMBO"})
    assert (values(evidence)["n"], evidence.account.left_out) == ([6, 3, 0], 7)
    assert values(listing(ARMS, UNCAPPED, where={"arm": ["mono", "triple"], "dose": 20.0}))["n"] == [0, 4, 0]


def test_rows_that_where_leaves_out_may_hold_anything():
    text = "PARAMCD,patient,dose,dlt,SAFFL / DLT,1,10,N,Y / AE,1,15,3,Y / DLT,2,,,"
    evidence = listing(text, UNCAPPED, where={"PARAMCD": "DLT", "SAFFL": "yes"})
    assert (values(evidence)["n"], evidence.account.left_out) == ([1, 0, 0], 2)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (ARMS, {}, "--where arm=mono, "),
        (ARMS, {"where": {"arm": ["mono", "kombo"]}}, "no row has `kombo`"),
        (ARMS, {"where": {"arn": "mono"}}, "`arn`, which is no header"),
        (ARMS, {"where": {"arm": "mono", "dose": 20}}, "no row meets all"),
        (ARMS, {"where": {"dlt": 0}}, "by their outcome"),
        (ARMS, {"where": "arm=mono"}, "must map headers to values"),
        (ARMS, {"where": {"arm": []}}, "needs a value"),
        (ARMS, {"ignore": ["arm", "arms"]}, "no input has the header `arms`"),
        (ARMS, {"ignore": [3]}, "must list headers"),
        (ARMS, {"ignore": ["arm", "dlt"]}, "no `dlt` column"),
        (ARMS, {"columns": {"group": "arm"}}, "nothing reads `group`"),
        (ARMS, {"columns": {"evaluble": "arm"}}, "did you mean `evaluable`"),
        (ARMS, {"columns": {"cohort": "arm"}, "ignore": ["arm"]}, "that --ignore sets aside"),
        (ARMS, {"sheet": "Patients"}, "is a workbook"),
        (f"{ARMS} / ,20,3,3", {"where": {"arm": "triple"}}, ":6: the cell under `arm` does not say"),
        (f"{ARMS} / #REF!,20,3,3", {"where": {"arm": "triple"}}, ":6: `#REF!` under `arm`"),
        ("patient,dose,dlt / 1,10,N / 2,10,N", {"where": {"patient": 1}}, "could identify a patient"),
        ("MRN,dose,dlt / 1,10,N / 2,10,N / 3,10,N / 4,10,N", {"where": {"MRN": 1}}, "could identify"),
        ("seen,dose,dlt / 2025-01-05,10,N", {"where": {"seen": "2025-01-05"}}, "could identify"),
        ("id,dose,dlt,DLTEVLFL / 1,10,N,Y / 2,10,Y,N", {"where": {"DLTEVLFL": "Y"}}, ":3: --where on"),
        ("id,dose,dlt,EVALFL / 1,10,N,Y / 2,10,pending,", {"where": {"EVALFL": "Y"}}, "or may have one"),
        ("id,dose,dlt,DLT (Y/N) / 1,10,0,Y", {}, "two sources for `dlt`"),
        ("dose,n,DLT (%) / 10,3,0", {"columns": {"dlt": "DLT (%)"}}, "is a rate"),
        ("dose,treated,dlt / 10,3,0 / 20,3,0", {}, "`treated` may hold the number of patients"),
    ],
)
def test_an_option_that_does_not_do_what_it_says_is_refused(text, options, words):
    assert words in listing_refused(text, UNCAPPED, **options)


def test_a_mapping_must_be_read_from_the_input_that_has_its_header():
    summary = {"dose": [10, 20, 40], "flag": ["Y", "N", "Y"]}
    assert "nothing reads `evaluable`" in listing_refused(
        CLEAN, summary=summary, columns={"evaluable": "flag"}
    )
    with pytest.raises(doserule.DoseRuleError, match="there is no --data"):
        doserule.parse(UNCAPPED).run(summary=summary, where={"flag": "Y"})


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Notes", "Ms Secret: not evaluable"),
        ("Comment", "backfill"),
        ("Remarks", "DLT on day 9"),
        ("DLT date", "2025-01-06"),
        ("DLT description", "colitis"),
    ],
)
def test_a_remark_that_contradicts_the_counts_is_a_finding_without_its_words(header, cell):
    (finding,) = listing({**CLEAN, header: [None, cell, cell, None]}).findings
    assert (finding.code, finding.message) == (
        "remark-on-patient",
        f"`{header}` casts doubt on patients who count as having no DLT: see row 2",
    )


def test_a_pending_patient_who_is_left_out_is_a_finding():
    assert codes(listing("id,dose,dlt,evaluable / 1,10,pending,N", UNCAPPED)) == ["pending-not-evaluable"]
