"""Writes marked.xlsx, marked.xls and marked.ods here, as LibreOffice saves them."""

import subprocess
import tempfile
from pathlib import Path

import xlsxwriter

ROWS = [["patient", "cohort", "dose", "dlt", "backfill"], [1, 1, 10, "N"], [2, 2, 20, "N"], [3, 2, 20, "Y"]]

with tempfile.TemporaryDirectory() as folder:
    with xlsxwriter.Workbook(source := Path(folder, "marked.xlsx")) as book:
        merged, hidden, struck, broken = map(book.add_worksheet, ["merged", "hidden", "struck", "broken"])
        for sheet in book.worksheets():
            for number, row in enumerate(ROWS):
                sheet.write_row(number, 0, row)
        merged.merge_range("E3:E4", "yes")
        hidden.set_row(2, None, None, {"hidden": True})
        struck.write_row(2, 0, ROWS[2], book.add_format({"font_strikeout": True}))
        for column in range(4):
            broken.write_formula(4, column, "=1/0", None, "#DIV/0!")
    for suffix in ("xlsx", "xls", "ods"):
        options = ["--headless", "--convert-to", suffix, "--outdir", Path(__file__).parent]
        subprocess.run(
            ["soffice", f"-env:UserInstallation=file://{folder}/profile", *options, source], check=True
        )
