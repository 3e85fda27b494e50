"""Seeded rules and evidence of any size, and files of them in each format."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtr

ONE_LINE = "eligible where overdose <= 0.25 and target >= 0.20; select highest dose; else none"
EVENTS = "define target = P(0.16 <= tox < 0.33); define overdose = P(tox >= 0.33);"
MAX_TARGET = "admissible where overdose <= 0.25; select highest target; ties lowest dose; else none"
CHAINS = 4


def amounts(doses: int) -> list[int]:
    return list(range(10, 10 * doses + 1, 10))


def long_rule(clauses: int) -> str:
    limits = (
        f"eligible where target - {i / 1000} * overdose >= {0.1 - i / 4000:.5f};" for i in range(clauses - 1)
    )
    return "\n".join(["admissible where overdose <= 0.25;", *limits, "select highest dose; else none"])


def model_rule(doses: int, prior_mean: float = -1.1) -> str:
    prior = f"normal(mean = [{prior_mean}, 0], sd = [2, 1])"
    model = f"model blrm(reference = {6 * doses}, prior = {prior});"
    return f"doses {', '.join(map(str, amounts(doses)))} mg; {model} {EVENTS} {MAX_TARGET}"


def tables(count: int, doses: int) -> dict[str, np.ndarray]:
    """Plausible summaries, as (tables, doses)."""
    random = np.random.default_rng(count)
    means = random.normal(-1.2, 0.7, (count, 1)) + random.uniform(1, 2.5, (count, 1)) * np.linspace(
        -1, 1, doses
    )
    overdose = ndtr((means - logit(0.33)) / 0.7)
    target = ndtr((means - logit(0.16)) / 0.7) - overdose
    return {"target": target.round(6), "overdose": overdose.round(6)}


def summary(doses: int) -> dict[str, list[float]]:
    return {
        "dose": amounts(doses),
        **{name: values[0].tolist() for name, values in tables(1, doses).items()},
    }


def data(doses: int, patients: int = 27) -> dict[str, list[int]]:
    """Cohorts of three that climb the lower two thirds of the doses."""
    levels = np.linspace(0, 2 * (doses - 1) / 3, patients // 3).round().astype(int)
    dlt = np.random.default_rng(patients).binomial(3, 0.4 * (levels + 1) / doses)
    cohorts = list(range(1, len(levels) + 1))
    return {
        "cohort": cohorts,
        "dose": (10 * levels + 10).tolist(),
        "n": [3] * len(levels),
        "dlt": dlt.tolist(),
    }


def random_trial(seed: int) -> tuple[int, dict[str, list[int]]]:
    """The number of doses, and cohorts of three that go up after no DLT and down after two."""
    random = np.random.default_rng(seed)
    doses, cohorts, level = int(random.integers(5, 13)), int(random.integers(6, 13)), 0
    ratios = np.arange(1, doses + 1) / (doses * random.uniform(0.5, 1))
    tox = expit(random.lognormal(0.3, 0.4) * np.log(ratios) - 1)
    given, dlts = [], []
    for _ in range(cohorts):
        given.append(amounts(doses)[level])
        dlts.append(int(random.binomial(3, tox[level])))
        level = min(max(level + (dlts[-1] == 0) - (dlts[-1] > 1), 0), doses - 1)
    return doses, {"cohort": list(range(1, cohorts + 1)), "dose": given, "n": [3] * cohorts, "dlt": dlts}


def parameters(draws: int) -> np.ndarray:
    """log alpha and log beta, autocorrelated."""
    shocks = np.random.default_rng(draws).standard_normal((2, draws))
    return lfilter([0.6], [1, -0.8], shocks) * [[0.5], [0.3]] + [[-1.0], [0.2]]


def tox(draws: int, doses: int = 10) -> np.ndarray:
    log_alpha, log_beta = parameters(draws)[..., None]
    return expit(log_alpha + np.exp(log_beta) * np.log(np.array(amounts(doses)) / (6 * doses)))


def table_file(path: Path, columns: dict) -> Path:
    frame = pd.DataFrame(columns)
    frame.to_excel(path, index=False) if path.suffix == ".xlsx" else frame.to_csv(path, index=False)
    return path


def draws_files(folder: Path, form: str, draws: int, doses: int = 10) -> list[Path]:
    """`form` is a text shape (wide, long, parameters, semicolons, stan, coda) or a file ending."""
    import polars as pl

    values, path = tox(draws, doses), folder / f"{form}-{draws}.{form if form in BINARY_FORMS else 'csv'}"
    wide = pl.DataFrame({f"p.{i + 1}": values[:, i] for i in range(doses)})
    chains = [
        folder / f"{form}-{draws}-chain{i + 1}.{'txt' if form == 'coda' else 'csv'}" for i in range(CHAINS)
    ]
    length = draws // CHAINS
    match form:
        case "wide":
            wide.write_csv(path, float_precision=6)
        case "semicolons":
            wide.write_csv(path, float_precision=6, separator=";", decimal_comma=True)
        case "long":
            columns = {
                "draw": np.arange(draws).repeat(doses),
                "dose": np.tile(amounts(doses), draws),
                "tox": values.ravel(),
            }
            pl.DataFrame(columns).write_csv(path, float_precision=6)
        case "parameters":
            pl.DataFrame(parameters(draws).T, ["log_alpha", "log_beta"]).write_csv(path, float_precision=6)
        case "stan":
            head = f"# method = sample (Default)\n#     num_samples = {length}\n#     save_warmup = false\n"
            for chain, part in zip(
                chains, wide.select(pl.lit(-1.0).alias("lp__"), pl.all()).iter_slices(length), strict=True
            ):
                chain.write_text(head + part.write_csv(float_precision=6))
            return chains
        case "coda":
            index = path.with_suffix(".txt")
            index.write_text(
                "".join(f"p[{i + 1}] {i * length + 1} {(i + 1) * length}\n" for i in range(doses))
            )
            for chain, part in zip(chains, np.split(values, CHAINS), strict=True):
                columns = {"iteration": np.tile(np.arange(1, length + 1), doses), "value": part.T.ravel()}
                pl.DataFrame(columns).write_csv(chain, include_header=False, separator=" ", float_precision=6)
            return [index, *chains]
        case "npy":
            np.save(path, values)
        case "parquet":
            wide.write_parquet(path)
        case "rds":
            import rdata

            rdata.write_rds(path, wide.to_pandas(), compression=None)
        case "xpt":
            import pyreadstat

            pyreadstat.write_xport(wide.rename(lambda name: name.replace(".", "")).to_pandas(), str(path))
        case "nc":
            import xarray

            posterior = xarray.Dataset(
                {"p": (("chain", "draw", "p_dim_0"), values.reshape(CHAINS, length, doses))}
            )
            posterior.to_netcdf(path, group="posterior", engine="h5netcdf")
    return [path]


BINARY_FORMS = ("npy", "parquet", "rds", "xpt", "nc")
TEXT_FORMS = ("wide", "semicolons", "long", "parameters", "stan", "coda")
