"""A workbook is read as its author sees it."""

import datetime
import shutil
import warnings
import zipfile

import pytest
import xlsxwriter
from evidence.asking import CAPPED, FILES, UNCAPPED, listing, listing_refused, read, refused, values

HEADER = ["patient", "cohort", "dose", "dlt", "backfill"]
ROWS = [[1, 1, 10, "N"], [2, 2, 20, "N"], [3, 2, 20, "Y"]]


@pytest.fixture
def book(tmp_path):
    """Writes sheets of rows, from B2. `change` is given the workbook and its first sheet."""

    def write(change=None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d-mmm"}) as workbook:
            for name, rows in (sheets or {"Patients": [HEADER, *ROWS]}).items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows, 1):
                    sheet.write_row(number, 1, row)
            if change:
                change(workbook, workbook.worksheets()[0])
        return tmp_path / "book.xlsx"

    return write


def test_a_sheet_among_notes_is_found_and_named_with_no_warning(book):
    rows = [["Listing 16.2"], [*HEADER, "Dosed"], *([*row, "", datetime.date(2025, 1, 6)] for row in ROWS)]
    path = book(Cover=[["Study", "XYZ-101"], ["Author", "Statistics"]], Patients=rows)
    with warnings.catch_warnings(action="error"):
        evidence = listing(path)
    assert (values(evidence)["n"], evidence.account) == ([1, 2, 0], (0, "Patients", ("Dosed",), (2,)))


def test_a_sheet_that_holds_only_a_note_is_named_unless_its_name_could_be_a_patients(book):
    note = [["patient 7 had a DLT, not yet entered"]]
    path = book(Patients=[HEADER, *ROWS], Notes=note, Smith=note, Empty=[])
    for options in ({}, {"sheet": "Patients"}):
        (finding,) = listing(path, **options).findings
        assert finding.message.endswith("`Notes` and the 3rd were not read")


def test_a_hidden_table_is_named_unless_the_user_has_chosen_among_the_sheets(book):
    path = book(lambda book, _: book.worksheets()[1].hide(), Jan=[HEADER, ROWS[0]], Feb=[HEADER, *ROWS])
    assert "the 2nd (hidden) was not read" in listing(path).findings[0].message
    assert not listing(path, sheet="Jan").findings


def test_between_two_tables_the_user_chooses_whatever_their_headers(book):
    path = book(Jan=[HEADER, ROWS[0]], Feb=[["Subj", "Step", "Amount", "Tox"], *ROWS])
    assert "`Jan` and `Feb`\n  choose one with --sheet" in listing_refused(path)
    assert listing(path, sheet="jan").account.sheet == "Jan"
    assert "no sheet `Mar`" in listing_refused(path, sheet="Mar")
    columns = {"patient": "Subj", "cohort": "Step", "dose": "Amount", "dlt": "Tox"}
    assert values(listing(path, sheet="Feb", columns=columns))["dlt"] == [0, 1, 0]


def test_a_summary_has_the_sheet_option_unless_the_data_needs_it(book):
    path = book(Patients=[HEADER, *ROWS], Fit=[["dose", "cost"], [10, 1], [20, 2], [40, 3]])
    assert values(read(wants={"cost": None}, summary=path, sheet="Fit")) == {"cost": [1, 2, 3]}
    rule = "doses 10, 20, 40; eligible where cost < n; select highest dose; else none"
    found = values(listing(path, rule, summary=path, sheet="Patients"))
    assert (found["cost"], found["n"]) == ([1, 2, 3], [1, 2, 0])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _, sheet: sheet.set_row(4, None, None, {"hidden": True}), ":5: this row is hidden"),
        (lambda _, sheet: sheet.set_row(4, 0), ":5: this row is hidden"),
        (
            lambda book, sheet: sheet.write(3, 1, 2, book.add_format({"font_strikeout": True})),
            ":4: this row is struck out",
        ),
        (
            lambda _, sheet: [
                sheet.write_formula(5, column, "=1/0", None, "#DIV/0!") for column in (1, 2, 3, 4)
            ],
            ":6: `#DIV/0!` under `patient` is a spreadsheet's error",
        ),
        (
            lambda _, sheet: sheet.write_formula(4, 5, "=Old!A1", None, "#REF!"),
            ":5: `#REF!` under `backfill`",
        ),
        (lambda _, sheet: sheet.write_formula(4, 4, "=1"), ":5: a formula here has no saved value"),
        (
            lambda _, sheet: sheet.write_formula(9, 4, "=1", None, ""),
            ":10: a formula here has no saved value",
        ),
        (lambda _, sheet: sheet.merge_range("E4:E5", "Y"), ":5: this cell under `dlt` is merged"),
        (lambda _, sheet: sheet.merge_range("E4:F4", "Y"), ":4: this row has a cell that is merged across"),
        (lambda _, sheet: sheet.write_row(0, 1, [4, 3, 40, "Y"]), "no `dose` column"),
        (lambda _, sheet: sheet.write_row(0, 1, ["A4", 3, "40 mg", "Y"]), ":1: this line looks like a row"),
    ],
)
def test_what_a_sheet_hides_or_has_lost_is_refused(book, change, words):
    assert words in listing_refused(book(change))


def test_a_formula_gives_its_saved_value(book):
    path = book(lambda _, sheet: sheet.write_formula(2, 4, "=1", None, 1))
    assert values(listing(path))["dlt"] == [1, 1, 0]


def test_a_hidden_row_may_be_left_out_by_where_but_not_from_a_summary(book):
    def hide(_, sheet):
        sheet.set_row(3, None, None, {"hidden": True})

    path = book(hide, Arms=[["arm", "dose", "n", "dlt"], ["A", 10, 3, 0], ["B", 20, 3, 0]])
    assert values(listing(path, UNCAPPED, where={"arm": "A"}))["n"] == [3, 0, 0]
    assert ":4: this row is hidden" in refused(summary=path)


def test_a_merged_cell_gives_its_value_to_each_of_its_rows(book):
    def merge(_, sheet):
        for cells, value in (("C4:C5", 2), ("D4:D5", 20), ("F4:F5", "yes")):
            sheet.merge_range(cells, value)

    found = values(listing(book(merge)))
    assert (found["n"], found["current"]) == ([1, 2, 0], [True, False, False])


def test_a_workbook_that_declares_entities_is_refused(book, tmp_path):
    with zipfile.ZipFile(book()) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b"<workbook ", b'<!DOCTYPE a [<!ENTITY b "c">]><workbook ')
            )
    assert "document type" in listing_refused(tmp_path / "new.xlsx")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_format_shows_the_same_marks(suffix, tmp_path):
    path = shutil.copy(FILES / f"marked.{suffix}", tmp_path / f"MARKED.{suffix.upper()}")
    found = values(listing(path, CAPPED, sheet="merged"))
    assert (found["n"], found["current"]) == ([1, 2, 0], [True, False, False])
    assert ":3: this row is hidden" in listing_refused(path, sheet="hidden")
    assert ":3: this row is struck out" in listing_refused(path, sheet="struck")
    assert ":5: `#DIV/0!`" in listing_refused(path, sheet="broken")


def test_a_dose_typed_with_a_thousands_comma_is_the_candidate_that_it_can_be(book):
    path = book(Patients=[["dose", "dlt"], [2.5, "N"], ["1,000", "Y"]])
    assert values(read("2.5 1000", data=path))["dlt"] == [0, 1]
    assert "could be 1000 or 1" in refused("1 2.5 1000", data=path)
