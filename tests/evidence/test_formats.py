"""Files that the real tools wrote; `files/README.md` says which."""

import csv
import datetime
import re
import sys

import numpy as np
import pytest
import xlsxwriter
from evidence.asking import FILES, codes, read, refused, values

DOSES = "10 20 40"

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells:DeprecationWarning")


def written(name, *headers):
    with open(FILES / name, newline="") as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    return np.array([[float(row[header]) for row in rows] for header in headers])


@pytest.mark.parametrize(
    ("name", "chains"),
    [
        *(
            (f"{name}.rds", (8, 8))
            for name in ("mcmc_list", "draws_array", "draws_matrix", "draws_df", "draws_list")
        ),
        *((f"{name}.csv", (16,)) for name in ("write_csv2", "check_names", "x_doses", "unnamed")),
        *(
            (name, (16,))
            for name in ("matrix.rds", "list.rds", "write_table.txt", "outpost.xpt", "outpost.sas7bdat")
        ),
    ],
)
def test_every_form_of_one_jags_fit_gives_its_draws(name, chains):
    draws = read(DOSES, draws=FILES / name).draws
    assert draws.chains == chains
    assert draws.variables["tox"] == pytest.approx(written("draws_df.csv", "p[1]", "p[2]", "p[3]"), abs=1e-14)


@pytest.mark.parametrize(
    ("name", "columns"), [("pymc.nc", {}), ("arviz_wide.csv", {}), ("pymc_long.csv", {"tox": "p"})]
)
def test_every_form_of_one_pymc_fit_gives_its_draws(name, columns):
    draws = read(DOSES, draws=FILES / name, columns=columns).draws
    assert draws.chains == (8, 8)
    assert draws.variables["tox"].tolist() == written("pymc_long.csv", "p").reshape(16, 3).T.tolist()


def test_netcdf_axes_are_found_by_name_and_its_doses_are_checked(tmp_path):
    import xarray as xr

    array, path = np.random.default_rng(1).random((2, 5, 3)), tmp_path / "fit.nc"
    posterior = xr.Dataset({"p": (("arm", "draw", "chain"), array)}, {"arm": ["high", "low"]})
    stats = xr.Dataset({"diverging": (("chain", "draw"), np.eye(3, 5, dtype=bool))})
    xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats}).to_netcdf(path, engine="h5netcdf")
    evidence = read("low high", draws=path)
    assert evidence.draws.variables["tox"].tolist() == array[::-1].swapaxes(1, 2).reshape(2, 15).tolist()
    assert "3 divergent transitions in 15 draws" in evidence.findings[0].message
    assert "nor name them" in refused("10 20 30", draws=FILES / "pymc.nc")


@pytest.mark.parametrize("on_root", [False, True])
@pytest.mark.parametrize("dimension", ["dose", "p_dim_0"])
def test_netcdf_doses_follow_their_coordinate_wherever_the_file_keeps_it(tmp_path, on_root, dimension):
    import xarray as xr

    array, path = np.random.default_rng(1).random((1, 5, 3)), tmp_path / "fit.nc"
    posterior = xr.Dataset({"p": (("chain", "draw", dimension), array)})
    doses = {"dose": (dimension, [40, 20, 10])}
    groups = {"/": xr.Dataset(coords=doses), "posterior": posterior}
    labelled = posterior.assign_coords(doses)
    xr.DataTree.from_dict(groups if on_root else {"posterior": labelled}).to_netcdf(path, engine="h5netcdf")
    for source in (path, labelled):
        assert read(DOSES, draws=source).draws.variables["tox"].tolist() == array[0].T[::-1].tolist()


def test_generated_quantities_are_refused_since_they_may_hold_warm_up(saved):
    text = "# stan_version_major = 2\n# method = generate_quantities\np.1,p.2,p.3\n0.1,0.2,0.3\n"
    assert "run `sample`" in refused(DOSES, draws=saved(text))


def test_thinned_stan_warmup_is_dropped_and_counted():
    evidence = read(DOSES, draws=[FILES / "stan_1.csv", FILES / "stan_2.csv"])
    assert [(each.format, each.warmup_dropped) for each in evidence.inputs] == [("cmdstan", 9)] * 2
    assert evidence.draws.chains == (7, 7)
    assert (
        evidence.draws.variables["tox"][:, :7].tolist()
        == written("stan_1.csv", "p.1", "p.2", "p.3")[:, 9:].tolist()
    )
    assert read(DOSES, draws=FILES / "stan_fixed.csv").draws.chains == (4,)


@pytest.mark.parametrize("method", ["optimize", "variational", "pathfinder"])
def test_stan_output_that_is_no_sample_is_refused(method):
    assert f"`{method}` method" in refused(DOSES, draws=FILES / f"stan_{method}.csv")


def test_an_altered_stan_file_does_not_pass_unnoticed(saved):
    text = (FILES / "stan_1.csv").read_text()
    lines = text.splitlines(keepends=True)
    assert codes(read(DOSES, draws=saved("".join(lines[:-7])))) == ["unfinished-chain"]
    assert "9 of warm-up" in refused(DOSES, draws=saved("".join(lines[:-18])))
    assert "warm-up ends here" in refused(DOSES, draws=saved(text[text.index("lp__") :]))
    # The first replaces a warm-up row's flag, which does not count.
    diverged = text.replace(",3,0,8.1616309", ",3,1,8.1616309").replace(",7,0,8.6355035", ",7,1,8.6355035")
    assert "1 divergent transition in 7" in read(DOSES, draws=saved(diverged)).findings[0].message


def test_coda_files_are_read_by_their_index(saved):
    index, chains = FILES / "CODAindex.txt", [FILES / "CODAchain1.txt", FILES / "CODAchain2.txt"]
    evidence = read(DOSES, draws=[*chains, index])
    expected = np.hstack([np.loadtxt(chain)[8:, 1].reshape(3, 8) for chain in chains])
    assert (evidence.draws.variables["tox"].tolist(), len(evidence.inputs)) == (expected.tolist(), 3)
    lines = chains[0].read_text().splitlines()
    assert "31 values" in refused(DOSES, draws=[index, saved("\n".join(lines[:-1]))])
    assert ":32: the cell under `p[3]`" in refused(
        DOSES, draws=[index, saved("\n".join([*lines[:-1], "1008 NA"]))]
    )
    assert "no draws" in refused(DOSES, draws=index)
    assert "no index" in refused(DOSES, draws=chains)


@pytest.mark.parametrize(("line", "name", "place"), [(5, "[^`]+", 1), (9, r"p\[1\]", 9), (32, r"p\[3\]", 25)])
def test_coda_iterations_out_of_step_are_found_in_any_block(saved, monkeypatch, line, name, place):
    monkeypatch.setattr("doserule.evidence.draws.stream.BLOCK_BYTES", 100)
    monkeypatch.setattr("doserule.evidence.draws.row_slices.ROWS_AT_ONCE", 3)
    index, lines = FILES / "CODAindex.txt", (FILES / "CODAchain1.txt").read_text().splitlines()
    assert ":32: the cell" in refused(DOSES, draws=[index, saved("\n".join([*lines[:-1], "1008 NA"]))])
    lines[line - 1] = "1004 0.1"
    message = refused(DOSES, draws=[index, saved("\n".join(lines))])
    assert re.search(f":{place}: the iterations of `{name}`", message)


@pytest.mark.parametrize("name", ["outpost.xpt", "outpost.sas7bdat"])
@pytest.mark.parametrize("values_at_once", [1, 12, 20, 30])
def test_a_sas_file_read_in_parts_gives_the_same_draws(monkeypatch, name, values_at_once):
    whole = read(DOSES, draws=FILES / name).draws
    monkeypatch.setattr("doserule.evidence.formats.sas.VALUES_AT_ONCE", values_at_once)
    parts = read(DOSES, draws=FILES / name).draws
    assert (parts.variables["tox"].tolist(), parts.chains) == (whole.variables["tox"].tolist(), whole.chains)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["summary.rds", "summary.xlsx"])
def test_factors_and_missing_values_from_r_keep_their_meaning(name):
    evidence = read(wants={"overdose": None, "open": None}, summary=FILES / name)
    assert evidence.doses.labels == ("10", "20", "40")
    assert values(evidence) == {"overdose": [0.05, None, 0.6], "open": [True, None, False], "n": [None, 6, 3]}


def test_the_row_names_of_an_r_matrix_can_be_its_doses():
    evidence = read(summary=FILES / "summary_matrix.rds", columns={"dose": ""})
    assert values(evidence) == {"overdose": [0.05, None, 0.6]}


def test_pandas_and_polars_files_give_their_frames_draws(tmp_path):
    import pandas as pd
    import polars as pl

    cells = {"chain": [1, 0, 1, 0], "20": [0.5, 0.25, 0.6, 0.33], "10": [0.1, 0.2, 0.3, 0.4]}
    pd.DataFrame(cells, index=[7, 5, 3, 4]).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame(cells).to_csv(tmp_path / "b.tsv", sep="\t")
    pl.DataFrame(cells).cast({"20": pl.Float32}).write_parquet(tmp_path / "c.parquet")
    pl.DataFrame(cells).write_excel(tmp_path / "d.xlsx")
    for source in (*tmp_path.iterdir(), pd.DataFrame(cells).set_index("chain"), pl.DataFrame(cells)):
        assert read(draws=source).draws.variables["tox"].tolist() == [
            [0.2, 0.4, 0.1, 0.3],
            [0.25, 0.33, 0.5, 0.6],
        ]


def test_npy_is_read_in_either_memory_order_and_never_unpickled(tmp_path):
    array, path = np.asfortranarray([[0.1, 0.2], [0.3, 0.4]]), tmp_path / "draws.npy"
    np.save(path, array)
    assert read("10 20", draws=path).draws.variables["tox"].tolist() == array.T.tolist()
    np.save(path, array.astype(object))
    assert "cannot read this as a .npy file" in refused("10 20", draws=path)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(2, 2, None, book.add_format({"num_format": "0%"}))
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return path


def test_a_workbook_gives_its_one_table_and_guesses_nothing(tmp_path):
    path, table = tmp_path / "book.xlsx", [["Study 101"], ["dose", "overdose"], [10, 0.25]]
    assert values(read(summary=workbook(path, notes=[["fitted today"]], fit=table))) == {"overdose": [0.25]}
    assert "`old` and `new`" in refused(summary=workbook(path, old=table, new=table))
    assert "proportions" in refused(summary=workbook(path, fit=[["dose", "overdose (%)"], [10, 0.4]]))
    dated = workbook(path, fit=[*table, [20, datetime.date(2024, 1, 5)]])
    assert "book.xlsx:6: `2024-01-05` under `overdose` is a date" in refused(summary=dated)
    assert "`2024-01-05` is a date" in refused(
        summary=workbook(path, fit=[["dose"], [datetime.date(2024, 1, 5)]])
    )
    assert "limit" in refused(summary=workbook(path, fit={0: ["dose"] * 2000, 1_000_000: [10]}))


@pytest.mark.parametrize(
    "name", ["summary.xlsx", "draws_df.rds", "pymc.nc", "outpost.sas7bdat", "mcarray.rds"]
)
def test_half_a_file_is_refused(saved, name):
    content = (FILES / name).read_bytes()
    assert "cannot read this as a" in refused(DOSES, draws=saved(content[: len(content) // 2], name))


def test_jags_samples_are_refused_since_their_doses_come_first():
    assert "coda.samples()" in refused(DOSES, draws=FILES / "mcarray.rds")


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "doserule.evidence.formats.sas", raising=False)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert 'pip install ".[sas]"' in refused(DOSES, draws=FILES / "outpost.xpt")
