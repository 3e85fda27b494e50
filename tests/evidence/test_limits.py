"""Small files that stand for vast tables are refused before they are unpacked."""

import bz2
import gzip
import lzma
import tracemalloc
import zipfile

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from evidence.asking import FILES, read, refused, values

from doserule.evidence import maxima

DOSES = "10 20 40"


@pytest.mark.parametrize("packing", [gzip, bz2, lzma])
def test_an_rds_file_is_read_up_to_its_unpacked_limit(saved, monkeypatch, packing):
    content = gzip.decompress((FILES / "summary.rds").read_bytes())
    path = saved(packing.compress(content), "summary.rds")
    monkeypatch.setattr(maxima, "UNPACKED_BYTES", len(content))
    assert values(read(summary=path))["overdose"] == [0.05, None, 0.6]
    monkeypatch.setattr(maxima, "UNPACKED_BYTES", len(content) - 1)
    assert "unpacked" in refused(summary=path)
    assert "did not write it" in refused(summary=saved(gzip.compress(gzip.compress(b"X\n")), "twice.rds"))


def test_sizes_that_are_only_declared_are_refused(tmp_path):
    assert "sequence" in refused(DOSES, draws=FILES / "long_sequence.rds")
    with open(tmp_path / "a.npy", "wb") as file:
        header = {"descr": "|V0", "fortran_order": False, "shape": (10**8, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "empty" in refused(DOSES, draws=tmp_path / "a.npy")
    for draws, words in ((10**7, "declares more"), (10**9, "limit of 500,000,000")):
        with h5netcdf.File(tmp_path / "a.nc", "w") as root:
            root.dimensions = {"chain": 4, "draw": draws, "dose": 3}
            root.create_variable("p", ("chain", "draw", "dose"), "f8", chunks=True)
        assert words in refused(DOSES, draws=tmp_path / "a.nc")
    assert "over all the chains" in refused(DOSES, draws=np.broadcast_to(0.1, (10_000, 1, 501)))
    assert "more chains than the limit" in refused(DOSES, draws=np.broadcast_to(0.1, (10_001, 1, 3)))


def peak_memory(draws):
    tracemalloc.start()
    try:
        read("10", draws=draws)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_long_column_in_single_precision_takes_few_times_the_memory_of_its_values():
    draws = np.random.default_rng(1).random((1_000_000, 1), np.float32)
    assert peak_memory(draws) < 3 * 8 * draws.size


def test_utf16_text_is_never_held_whole(saved, monkeypatch):
    monkeypatch.setattr("doserule.evidence.draws.stream.BLOCK_BYTES", 10_000)
    content = ("10,note\n" + f"0.1,{'x' * 200}\n" * 10_000).encode("utf-16")
    read("10", draws=saved("10\n0.1\n".encode("utf-16")))  # So that no import is measured.
    assert peak_memory(saved(content)) < len(content) / 2


def test_a_parquet_summary_has_a_summarys_limit(tmp_path, monkeypatch):
    pd.DataFrame({"dose": ["D1", "D2"], "overdose": ["1%", None]}).to_parquet(path := tmp_path / "a.parquet")
    monkeypatch.setattr(maxima, "TABLE_CELLS", 4)
    assert values(read(summary=path)) == {"overdose": [0.01, None]}
    monkeypatch.setattr(maxima, "TABLE_CELLS", 3)
    assert "limit of 3" in refused(summary=path)


def test_short_rows_are_not_padded_without_limit(saved):
    assert "cells" in refused(summary=saved("dose,overdose" + "," * 5_000 + "\n10,0.1" * 5_000))


def packed(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def test_repeats_in_a_workbook_count_only_where_they_hold_values(tmp_path):
    def ods(last_cell):
        rows = "".join(
            f'<table:table-row><table:table-cell office:value-type="string" office:string-value="{text}"/>'
            "</table:table-row>"
            for text in ("dose", "10")
        )
        rows += '<table:table-row table:number-rows-repeated="1000000">'
        rows += f'<table:table-cell table:number-columns-repeated="1024"{last_cell}/></table:table-row>'
        parts = {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="a">{rows}</table:table>',
        }
        return packed(tmp_path / "a.ods", parts)

    assert read(summary=ods("")).doses.labels == ("10",)
    assert "limit" in refused(summary=ods(' office:value-type="float" office:value="1"'))
    parts = {"xl/sharedStrings.xml": "x" * 10**6, "xl/worksheets/a.xml": '<c t="s"><v>0</v></c>' * 201}
    assert "unpacked" in refused(summary=packed(tmp_path / "a.xlsx", parts))


def test_measuring_a_damaged_parquet_file_does_not_end_the_process():
    assert "cannot read this as a .parquet file" in refused(DOSES, draws=FILES / "damaged.parquet")
