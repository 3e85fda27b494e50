"""The steps of a trial, small and large, through Python, the command and R."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import doserule
from benchmarks import inputs
from benchmarks.measure import DOSERULE, Command, duration, seconds

HEADER = ("work", "size", "Python", "command", "R")
R_PACKAGE = Path(__file__).parent.parent / "r"
Row = tuple[str, ...]
Job = Callable[[], object]

_PRIOR = "prior = normal(mean = [-1.4, 0], sd = [1.5, 0.8])"


def _rule(folder: Path, doses: int, patients: int, drugs: int = 1) -> Path:
    amounts = ", ".join(map(str, inputs.amounts(doses)))
    curve = f"blrm(reference = {8 * doses}, {_PRIOR})"
    head = f"doses {amounts} mg; model {curve};"
    start, step, ties = "10", "level", "lowest dose"
    if drugs == 2:
        head = f"doses a = {amounts} mg with b = {amounts} mg;"
        head += f"model combination(a = {curve}, b = {curve}, interaction = saturating(mean = 0, sd = 0.6));"
        start, step, ties = '"10+10"', "(level(a) + level(b))", "lowest a, lowest b"
    path = folder / f"{drugs}-{doses}-{patients}.rule"
    path.write_text(
        f"""{head} {inputs.EVENTS}
        trial cohorts(start = {start}, size = 3, max_patients = {patients});
        admissible where overdose <= 0.25 and not at_or_above(dlt >= 2 and dlt >= n / 2);
        decision next_dose {{
          admissible where {step} <= {step} at current + 1; select highest target; ties {ties}; else none
        }}"""
    )
    return path


def _listing(folder: Path, doses: int, patients: int, pending: int = 0, drugs: int = 1) -> Path:
    cohort = np.arange(patients) // 3
    dose = 10 * (1 + cohort * (doses // 2) // (cohort[-1] + 1))
    dlt = np.where(np.random.default_rng(patients).random(patients) < 0.1, "Y", "N").tolist()
    dlt[patients - pending :] = ["pending"] * pending
    amounts = {"dose": dose} if drugs == 1 else {"a": dose, "b": dose}
    columns = {"patient": [f"S{i}" for i in range(patients)], "cohort": cohort + 1, **amounts, "dlt": dlt}
    return inputs.table_file(folder / f"{drugs}-{doses}-{patients}-{pending}.csv", columns)


def _row(folder: Path, work: str, size: str, in_python: Job, command: Command, in_r: str = "") -> Row:
    times = [duration(one) for one in seconds(in_python, command, budget=0.5)]
    return work, size, *times, _in_r(folder, in_r) if in_r else ""


def _in_r(folder: Path, call: str) -> str:
    """Timed inside R, so that R's own start is left out."""
    if not shutil.which("Rscript"):
        return "no R"
    library = folder / "library"
    if not library.exists():
        library.mkdir()
        subprocess.run(
            ["R", "CMD", "INSTALL", f"--library={library}", R_PACKAGE], capture_output=True, check=True
        )
    script = f"library(doserule); options(doserule.command = '{DOSERULE}');"
    script += f"cat(min(replicate(2, system.time(suppressWarnings({call}))[['elapsed']])))"
    environment = {**os.environ, "R_LIBS": str(library)}
    done = subprocess.run(["Rscript", "-e", script], env=environment, capture_output=True, check=True)
    return duration(float(done.stdout))


def runs(folder: Path) -> Iterator[Row]:
    cases = {
        "`run`, a listing": [(7, 21, 0, 1), (40, 300, 0, 1)],
        "`run`, pending patients": [(7, 21, 2, 1), (12, 60, 9, 1)],
        "`run`, two drugs": [(3, 12, 0, 2), (8, 60, 0, 2)],
    }
    for work, sizes in cases.items():
        for doses, patients, pending, drugs in sizes:
            rule, data = _rule(folder, doses, 1000, drugs), _listing(folder, doses, patients, pending, drugs)
            size = f"{doses**drugs} doses, {patients} patients" + (f", {pending} pending" if pending else "")
            yield _row(
                folder,
                work,
                size,
                lambda rule=rule, data=data: doserule.load(rule).run(data=data).digest,
                Command("run", rule, "--data", data),
                f"run_rule('{rule}', data = read.csv('{data}'))",
            )


def reports(folder: Path) -> Iterator[Row]:
    for (option, write), (doses, patients) in itertools.product(
        (("html", doserule.report), ("docx", doserule.word_report)), ((7, 21), (40, 300))
    ):
        rule, data, out = (
            _rule(folder, doses, 1000),
            _listing(folder, doses, patients),
            folder / f"out.{option}",
        )
        yield _row(
            folder,
            f"`run --{option}`",
            f"{doses} doses, {patients} patients",
            lambda rule=rule, data=data, write=write: write(doserule.load(rule).run(data=data)),
            Command("run", rule, "--data", data, f"--{option}", out),
            f"run_rule('{rule}', data = '{data}', {option} = '{out}')",
        )


def records(folder: Path) -> Iterator[Row]:
    path = _rule(folder, 7, 1000)
    rule, files, previous = doserule.load(path), [], None
    for meeting in range(1, 31):
        data = {
            "cohort": range(1, meeting + 1),
            "dose": [10] * meeting,
            "n": [3] * meeting,
            "dlt": [0] * meeting,
        }
        trace = rule.run(data={name: list(cells) for name, cells in data.items()}, previous=previous)
        previous = doserule.adopt(trace, dose="10", by="the committee", reason="caution")
        for kind, record in (("trace", trace), ("adopted", previous)):
            files.append(folder / f"{kind}-{meeting}.json")
            files[-1].write_text(record.model_dump_json())
    choice = ("--dose", 10, "--by", "the committee", "--reason", "caution")
    for meetings in (3, 30):
        own, size = files[: 2 * meetings], f"{meetings} meetings"
        in_r = f"verify_trace(c({', '.join(repr(str(file)) for file in own)}))"
        yield _row(folder, "`verify`", size, partial(doserule.verify, own), Command("verify", *own), in_r)
        yield _row(
            folder,
            "`adopt`",
            size,
            partial(doserule.adopt, own[-2], dose="10", by="the committee", reason="caution"),
            Command("adopt", own[-2], *choice, "--out", folder / "again.json", "--force"),
        )


def designs(folder: Path) -> Iterator[Row]:
    for doses, patients, drugs in ((4, 15, 1), (12, 36, 1), (3, 18, 2)):
        rule, size = _rule(folder, doses, patients, drugs), f"{doses**drugs} doses, {patients} patients"
        jobs = {
            "prior": (partial(doserule.prior, rule), f"rule_prior('{rule}')"),
            "check": (partial(doserule.check, rule), f"check_rule('{rule}')"),
            "paths": (lambda rule=rule: doserule.paths(doserule.load(rule)), ""),
        }
        for name, (in_python, in_r) in jobs.items():
            yield _row(folder, f"`{name}`", size, in_python, Command(name, rule), in_r)
        yield _row(
            folder,
            "`simulate`, 20 random scenarios of 500 trials",
            size,
            lambda rule=rule: doserule.simulate(doserule.load(rule), random_scenarios=20, trials=500),
            Command("simulate", rule, "--random-scenarios", 20, "--trials", 500),
            f"simulate_rule('{rule}', trials = 500, random_scenarios = 20)",
        )


PARTS = (runs, reports, records, designs)
