import subprocess
import sys

import numpy as np
import pytest
from evidence.asking import codes, read, refused, values

import doserule
from doserule.core.files import decode
from doserule.core.intervals import Interval
from doserule.core.values import Type

EVENTS = {"target": (Interval(0.16, 0.33, True),), "overdose": (Interval(0.33, 1, False, True),)}
HIGHEST = "admissible where overdose <= 0.25; select highest dose; else none"


@pytest.mark.parametrize(
    "text",
    [
        "dose,overdose\n2.5,0.125\n1000,0.5\n",
        "\ufeffStudy 101, part A;;\r\n;;\r\n Dose (mg) ;OVERDOSE;\r\n1000;0,5;\r\n2,5;0,125;\r\n;;\r\n",
        "sep=;\ndose;overdose\n2,5;0,125\n1.000;0,5",
        'dose,overdose\n2.5,0.125\n"1,000",0.5\n',
        'dose,overdose\n"2,5","0,125"\n1\xa0000,"0,5"\n',
        "dose\toverdose\r2.5 mg\t12.5%\r1000mg\t50 %\r",
        "dose,overdose (%)\n2.5,12.5\n1e3,50\n",
        '"dose" "overdose"\n"1" 2.5 0.125\n"2" 1000 0.5\n',
        'Exported,2024\nN,27\n\nnotes,dose,overdose\n"a\nb",2.5,0.125\n  \n?,1000,.5\n# fitted today\n',
    ],
)
def test_respellings_of_a_summary_give_the_same_values(saved, text):
    evidence = read(summary=saved(text))
    assert (evidence.doses.labels, values(evidence)) == (("2.5", "1000"), {"overdose": [0.125, 0.5]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_unit_survives_each_encoding(saved, encoding):
    assert read(summary=saved("Dose (µg/m²),overdose\n5,0.1\n".encode(encoding))).doses.unit == "µg/m²"


@pytest.mark.parametrize("text", ["a≤b\n", "x ≥ 1", "é", "# coding: cp1252\nn ≥ 3", "“a”", ""])
def test_valid_utf8_is_never_read_as_another_encoding(text):
    assert decode(text.encode(), "x") == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dose;n\n1.000;3\n", ":2: the dose `1.000` could be 1000 or 1"),
        ("dose;overdose\n1.125;0,2\n", "could be 1125 or 1.125"),
        ('dose,n\n"1,125",3\n', "could be 1125 or 1.125"),
        ("dose,overdose\n10,0.1\n20,0,2\n", ":3: this row has 3 cells"),
        ("dose,overdose\n10,0,1\n20,0,2\n", ":2: this row has 3 cells"),
        ("dose,target,overdose\n10,0.1,0.1\n20,0.2", ":3: this row has 2 cells"),
        ('dose,overdose,note\n10,0.1,"a\n20,0.2,b\n', ":2: a cell has no end"),
        ("dose,overdose\n10,0.1\n# 20,0.2\n", ":3: this line starts with #"),
        ("dose,overdose,Overdose\n10,0.1,0.2\n", ":1: two sources for `overdose`"),
        ("dose,overdose,overdose_count,draws\n10,0.1,1,10\n", "two sources for `overdose`"),
        ("dose,overdose (%)\n10,0.1\n20,0.4\n", "may be proportions"),
        ("dose,overdose\n10,<0.01\n", ":2: `<0.01` under `overdose` is not a number"),
        ("dose,overdose\n10,Inf\n", "is infinite"),
        ("dose,overdose\n10,25\n", "is not a probability"),
        ("dose,overdose_count\n10,25\n", "nothing says of how many"),
        ("dose,overdose,draws\n10,0.1,0\n", "is no number of draws"),
        ("dose,n\n10,2.5\n", "is not a count"),
        ("dose,n,dlt\n10,3,4\n", "more DLTs than patients"),
        ("dose,level\n10,0\n20,1\n", "two sources for `level`"),
        ("dose,n\n10,3\n20,3\nTotal,6\n", ":4: `Total` is not a dose"),
        ("dose,n\nlow,3\nhigh,3\nTotal,6\n", ":4: `Total` is not a dose"),
        ("dose,n\nD1,3\nD01,3\n", "D01 repeats D1"),
        ("dose,n\nDL-1,3\nDL-2,3\n", "may or may not be a minus"),
        ("dose (mg),n\n500 ug,3\n", "in ug, but this table has mg"),
        ("dose,unit\n500,ug\n1,mg\n", ":3: a dose here is in mg"),
        ("dose,overdose\nD1,0.3\nD2,0.1\n", "may not be in this order"),
        ('"",overdose\n"1",0.1\n', "--column dose="),
        ("dose,overdose\n", "no rows"),
        ("", "empty"),
        ("dose\n" + "\n".join(map(str, range(1001))), "limit of 1,000"),
    ],
    ids=lambda value: value[:40],
)
def test_a_doubtful_summary_is_refused_at_its_place(saved, text, words):
    assert words in refused(summary=saved(text))


@pytest.mark.parametrize(
    ("labels", "ordered", "order"),
    [
        (["100", "25 mg", "9"], "9 25 100", "amount"),
        (["D10", "d2", "D1"], "D1 d2 D10", "label number"),
        (["DL1", "DL-1", "DL-2", "DL0"], "DL-2 DL-1 DL0 DL1", "label number"),
        ([1, -1, 0], "-1 0 1", "label number"),
        (["2a", "1b", "1a"], "2a 1b 1a", "row"),
    ],
)
def test_doses_are_ordered_by_amount_then_label_number_then_row(labels, ordered, order):
    doses = read(summary={"dose": labels}).doses
    assert (doses.labels, doses.order) == (tuple(ordered.split()), order)


def test_the_summary_must_have_the_doses_and_unit_of_the_protocol():
    assert "nothing for 40 mg" in refused("10 20 40", unit="mg", summary={"dose": [10, 20]})
    assert "row 2: the dose `25`" in refused("10 20", summary={"dose": [10, 25]})
    assert "the rule has mg" in refused("10", unit="mg", summary={"Dose (ug)": [10]})
    assert read("10", unit="µg", summary={"Dose (mcg)": [10]}).doses.unit == "µg"


def test_columns_take_the_type_that_the_rule_uses_and_others_are_never_read(saved):
    text = "dose,level,code,open,flag,auc,junk,junk\n20,2,007,No,0,NA,inf,1\n10,1,1,yes,1,1.5,x,\n"
    wants = {"code": Type.TEXT, "open": Type.TRUTH, "flag": Type.TRUTH, "auc": None, "absent": None}
    assert values(read(wants=wants, summary=saved(text))) == {
        "code": ["1", "007"],
        "open": [True, False],
        "flag": [1.0, 0.0],
        "auc": [1.5, None],
    }


def test_a_dlt_rate_is_not_the_dlt_count(saved):
    assert values(read(summary=saved("dose,n,DLT (%)\n10,50,2\n"))) == {"n": [50]}


def test_only_one_dose_is_current():
    summary = {"dose": [1, 2], "current": [True, True]}
    assert "second current dose" in refused(wants={"current": Type.TRUTH}, summary=summary)


def test_a_mapping_renames_a_header_and_must_meet_one():
    summary = {"dose": [10], "target": [0.1], "overdose": [0.2], "POVER": [0.3]}
    swapped = read(summary=summary, columns={"target": "overdose", "overdose": "target"})
    assert values(swapped) == {"target": [0.2], "overdose": [0.1]}
    assert "two sources" in refused(summary=summary, columns={"overdose": "pover"})
    assert "did you mean `pover`" in refused(summary=summary, columns={"n": "povr"})


def test_row_names_serve_as_doses_only_where_no_column_does(saved):
    summary, data = saved('"",overdose\n"20",0.2\n"10",0.1\n'), saved('"",dose,dlt\n"1",20,1\n', "data.csv")
    evidence = read(summary=summary, data=data, columns={"dose": ""})
    assert values(evidence) == {"overdose": [0.1, 0.2], "n": [0, 1], "dlt": [0, 1]}


@pytest.mark.parametrize("headers", [("(0.16,0.33]", "(0.33,1]"), ("P([16%, 33%))", "[0,33;Inf)")])
def test_interval_headers_supply_the_definitions_with_those_limits(headers):
    summary = {"dose": [10], headers[1]: [0.1], headers[0]: [0.4]}
    assert values(read(events=EVENTS, summary=summary)) == {"target": [0.4], "overdose": [0.1]}


def test_an_interval_with_other_limits_cannot_be_mapped_to_a_definition():
    summary = {"dose": [10], "target": [0.4], "(0.35,1]": [0.1]}
    assert "0.33" in refused(events=EVENTS, summary=summary)
    assert "0.33" in refused(events=EVENTS, summary=summary, columns={"overdose": "(0.35,1]"})


def test_disjoint_events_may_pass_one_by_rounding_alone():
    assert read(events=EVENTS, summary={"dose": [1], "target": [0.67], "overdose": [0.34]}).columns
    assert "sum to 1.02" in refused(
        events=EVENTS, summary={"dose": [1], "target": [0.68], "overdose": [0.34]}
    )
    overlapping = {**EVENTS, "target": (Interval(0.16, 0.5),)}
    assert read(events=overlapping, summary={"dose": [1], "target": [0.9], "overdose": [0.9]}).columns


def test_monte_carlo_error_rests_on_ess_before_draws():
    summary = {"dose": [20, 10], "draws": [1000, 400], "overdose_count": [500, 80]}
    assert read(summary=summary).columns["overdose"].mcse == pytest.approx([0.02, 0.0158114])
    assert read(summary=summary | {"ess": [100, None]}).columns["overdose"].mcse == pytest.approx(
        [0.04, 0.05]
    )


def test_rounding_is_known_for_written_values_alone(saved):
    column = read(summary=saved("dose,overdose\n1,0.2\n2,25.0%\n3,0.3123456789\n")).columns["overdose"]
    assert column.rounding == pytest.approx([0.005, 0.0005, 0])
    assert read(summary={"dose": [1], "overdose": [0.25]}).columns["overdose"].rounding is None


def test_overdose_that_falls_with_the_amount_is_a_finding_even_if_unused():
    assert codes(read(wants={}, summary={"dose": [1, 2, 3], "overdose": [0.3, None, 0.1]})) == [
        "overdose-falls"
    ]
    assert codes(read(wants={}, summary={"dose": [1, 2], "overdose": ["high", "low"]})) == []


def test_float32_means_its_shortest_decimal():
    rule = doserule.parse(HIGHEST.replace("0.25", "0.33"))
    trace = rule.run(summary={"dose": np.float32([0.1, 0.3]), "overdose": np.float32([0.1, 0.33])})
    assert list(trace.decisions[0].doses) == ["0.3"]


def test_frames_give_unknown_for_every_kind_of_missing_value():
    import pandas as pd
    import polars as pl

    cells = {
        "dose": ["D2", "D1"],
        "overdose": [0.33, None],
        "n": [None, 3],
        "open": [True, None],
        "arm": [None, "a"],
    }
    wants = {"overdose": None, "open": None, "arm": Type.TEXT}
    expected = {"overdose": [None, 0.33], "open": [None, True], "arm": ["a", None], "n": [3, None]}
    nullable = pd.DataFrame(cells).convert_dtypes().astype({"overdose": "Float32", "dose": "category"})
    narrow = pl.DataFrame(cells).cast({"overdose": pl.Float32, "arm": pl.Categorical})
    for frame in (
        cells,
        pd.DataFrame(cells),
        nullable,
        nullable.set_index("dose"),
        pl.DataFrame(cells),
        narrow,
    ):
        assert values(read(wants=wants, summary=frame)) == expected


@pytest.mark.parametrize(
    "summary", [3, {"dose": 10}, {"dose": [1, 2], "n": [3]}, {}, {"dose": [[1], [2]], "n": [[], []]}]
)
def test_an_object_that_is_no_table_is_refused(summary):
    assert refused(summary=summary)


def test_a_csv_summary_loads_no_other_reader(saved):
    path = saved("dose,overdose\n10,0.1\n")
    code = f"import doserule, sys; doserule.parse({HIGHEST!r}).run(summary=sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True)
    heavy = {"doserule.evidence.draws", "doserule.evidence.formats", "python_calamine", "pandas", "tqdm"}
    assert not heavy & set(loaded.stdout.split())


@pytest.mark.parametrize("header", ["", "X", "...1", "Unnamed: 0"])
@pytest.mark.parametrize("rows", ["1,0.1 2,0.2 3,0.3", "0,0.1 1,0.2 2,0.3", "3,0.3 1,0.1 2,0.2"])
def test_row_numbers_count_the_rules_doses_and_are_never_doses_themselves(saved, header, rows):
    given = {
        "summary": saved("\n".join([f'"{header}",overdose', *rows.split()])),
        "columns": {"dose": header},
    }
    for doses in ("2 3 15", "1 2 3", "low mid high"):
        assert values(read(doses, **given)) == {"overdose": [0.1, 0.2, 0.3]}
    assert "`doses` statement" in refused(**given)
    assert "number 4" in refused("1 2 3 4", **given)


def test_the_numbers_of_rows_picked_from_a_larger_table_are_no_doses(saved):
    given = {"summary": saved('"",overdose\n"4",0.1\n"5",0.2\n'), "columns": {"dose": ""}}
    assert "`doses` statement" in refused(**given)
    assert values(read("4 5", **given)) == {"overdose": [0.1, 0.2]}


@pytest.mark.parametrize(
    ("header", "matches"), [("0.167", True), ("0.1667", True), ("0.17", False), ("0.166", False)]
)
def test_an_interval_header_may_round_its_limits_as_r_does(header, matches):
    given = {
        "events": {"target": (Interval(1 / 6, 1 / 3),)},
        "summary": {"dose": [1], f"({header},0.333]": [0.4]},
    }
    if matches:
        assert values(read(**given)) == {"target": [0.4]}
    else:
        assert "the rule's limits" in refused(**given)


def test_a_summary_of_combinations_may_have_a_column_for_each_drug():
    rule = doserule.parse(
        "doses a = 1, 2 mg with b = 10, 20 mg; eligible where a + b < 22; select highest score; else none"
    )
    summary = {"B (mg)": [10, 10, 20, 20], "a": [1, 2, 1, 2], "score": [1, 2, 3, 4]}
    assert rule.run(summary=summary).decisions[0].doses == ["1+20"]


@pytest.mark.parametrize("role", ["summary", "draws"])
@pytest.mark.parametrize("last", ["SECRET-2,10,0", "SECRET-2,20,0,1", "SECRET-2,,0", "SECRET-2,20,pending"])
def test_a_patient_file_given_by_mistake_is_refused_without_an_identifier(saved, role, last):
    assert "SECRET" not in refused(**{role: saved(f"patient,dose,dlt\nSECRET-1,10,0\n{last}\n")})
