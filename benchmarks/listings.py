"""Reading a listing, against the library call that only loads its cells."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import xlsxwriter

import doserule
from benchmarks.measure import duration, seconds
from doserule.evidence import gather

HEADER = ("listing", "doserule", "pandas", "ratio")
RULE = "doses 10, 20, 40 mg; admissible where level <= level at current + 1; select highest dose; else none"


def _rows(patients: int) -> list[list[object]]:
    rows: list[list[object]] = [["USUBJID", "Cohort No.", "Dose (mg)", "DLT", "Evaluable", "Age", "TRTSDT"]]
    for patient in range(patients):
        cohort = patient * min(patients // 3, 1000) // patients
        dlt, evaluable = "NY"[patient % 7 == 0], "YN"[patient % 7 == 1]
        rows.append(
            [f"S-{patient}", cohort + 1, 10 << cohort % 3, dlt, evaluable, 30 + patient % 50, "2025-01-06"]
        )
    return rows


def reading(folder: Path) -> Iterator[tuple[str, ...]]:
    needs, text, workbook = doserule.parse(RULE).needs, folder / "listing.csv", folder / "listing.xlsx"
    for patients in (30, 3_000, 100_000):
        rows = _rows(patients)
        with open(text, "w", newline="") as file:
            csv.writer(file).writerows(rows)
        with xlsxwriter.Workbook(workbook) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        for path, load in ((text, pd.read_csv), (workbook, partial(pd.read_excel, engine="calamine"))):
            ours, theirs = seconds(partial(gather, needs, data=path), partial(load, path), budget=0.3)
            work = f"{patients:,} patients, {path.suffix}"
            yield work, duration(ours), duration(theirs), f"{ours / theirs:.1f}× the time"


PARTS = (reading,)
