"""Damage good files and decide from them: the only outcomes allowed are a result and a located refusal.

Run by hand, on Linux: python tests/evidence/fuzz_readers.py SECONDS [READER...]
Inputs run in child processes, so that a crash, a hang or a grab of memory is counted like any fault.
"""

import gzip
import io
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import doserule
from doserule.evidence import Needs, gather
from doserule.evidence.scenarios import read_scenarios
from doserule.trial.doses import Doses, Drug

FILES = Path(__file__).parent / "files"
SECONDS_AN_INPUT, MEMORY_CAP, MEMORY_ALLOWED = 20, 4 << 30, 1 << 30
RULE = """doses 10, 20, 40; define overdose = P(tox > 0.33); admissible where overdose <= 0.25;
    select highest dose; else none"""
DATA_RULE = "admissible where dlt < 2 and level <= level at current; select highest dose; else none"
SUMMARY = (
    b'Title\nDose (mg),"(0.33,1]",draws,ess,n,dlt\n10,2%,400,90,3,0\n20,0.2,400,NA,3,1\n40,.5,400,80,0,0\n'
)
DATA = b"patient;cohort;dose;dlt;backfill\nS1;C1;2,5 mg;no;\nS2;C2;10 mg;1;no\nS3;C3;2,5 mg;0;yes\n"
LISTING = (
    b"Listing 16.2\nUSUBJID,Group,Cohort No.,A (mg),B,DLT (Y/N),Evaluable,Follow-up,G2,Arm,Age,TRTSDT,Notes\n"
    b"S-01,old,,2.5,0,Y,Y,,N,X,61,2025-01-06,\nS-02,ours,1,3,400,N,Y,28,Y,X,47,2025-01-09,late\n"
    b"S-03,ours,1,3,400,,N,,,X,70,2025-01-14,\nS-04,ours,2,6,400,pending,,7,,X,55,2025-02-18,\n"
    b"S-05,ours,1,6,800,N,Y,28,N,Z,55,2025-02-18,\n\nSource: the clinical database\n"
)
LISTING_NEEDS = Needs(
    Doses.combining([Drug("a", (3, 6), "mg"), Drug("b", (400, 800), "mg")]),
    {"current": None, "streak": None, "g2": None},
    frozenset(),
    {},
    frozenset(),
    frozenset(),
    groups=("ours", "old"),
    window=28,
)
SCENARIOS = {
    "wide.csv": b"scenario,outcome,3+400,3+800,6+400,6+800\ns,dlt,.1,.2,.3,40%\ns,g2,.5,.6,.7,.8\n",
    "long.csv": b"scenario,a,b,dlt\ns,3,400,.1\ns,6,400,.3\ns,3,800,.2\ns,6,800,.4\n",
}
WORDS = [bytes([byte]) for byte in b",;\t |\"'#%.-\r\n\0[]()019e"] + [
    *(b"NA", b"inf", b"1e999", b"9" * 30, b"1,250", b"dose", b"tox", b"chain", b"draw", b"p[1]", b"# "),
    *(b"pending", b"Total", b"#REF!", b"+", b" mg", b' hidden="1"', b"999999"),
    *(b"\xff\xfe", b"\xef\xbb\xbf", "²٣µ−\u2028".encode(), b"\xff" * 4, b"\x7f\xff\xff\xff", b"\0" * 4),
]
WORKBOOK_PARTS = ("sheet", "shared", "book", "styles", "content")
PIECES = st.sampled_from(WORDS) | st.binary(max_size=4)
EDITS = st.lists(st.tuples(st.randoms(use_true_random=True), PIECES), min_size=1, max_size=4)


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def samples():
    """For each reader: the kind of evidence, and files by name."""

    def files(*names):
        return {name: (FILES / name).read_bytes() for name in names}

    draws = np.random.default_rng(1).random((12, 3))
    return {
        "text": ("summary", {"summary.csv": SUMMARY}),
        "data": ("data", {"data.csv": DATA}),
        "listing": ("listing", {"listing.csv": LISTING}),
        "sheets": ("data", files("marked.xlsx", "marked.ods", "marked.xls")),
        "scenarios": ("scenarios", SCENARIOS),
        "streamed": ("draws", files("draws_df.csv", "write_csv2.csv", "write_table.txt", "pymc_long.csv")),
        "stan": ("draws", files("stan_1.csv", "stan_fixed.csv")),
        "coda": ("draws", files("CODAindex.txt", "CODAchain1.txt")),
        "npy": ("draws", {"draws.npy": written(lambda file: np.save(file, draws))}),
        "rds": ("draws", files("draws_df.rds", "mcmc_list.rds", "draws_array.rds", "list.rds")),
        "xlsx": ("summary", files("summary.xlsx")),
        "nc": ("draws", files("pymc.nc")),
        "parquet": ("draws", {"draws.parquet": written(pd.DataFrame(draws).add_prefix("p").to_parquet)}),
        "xpt": ("draws", files("outpost.xpt")),
        "sas7bdat": ("draws", files("outpost.sas7bdat")),
    }


def damaged(content, random, piece, in_place):
    """Packed files are mostly damaged inside, where their checksums do not protect the parser."""
    if content.startswith(b"\x1f\x8b") and random.random() < 0.9:
        return gzip.compress(damaged(gzip.decompress(content), random, piece, True))
    if content.startswith(b"PK") and random.random() < 0.9:
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
            victim = random.choice([n for n in old.namelist() if any(part in n for part in WORKBOOK_PARTS)])
            for name in old.namelist():
                part = old.read(name)
                new.writestr(name, damaged(part, random, piece, False) if name == victim else part)
        return buffer.getvalue()
    start = random.randrange(len(content) + 1)
    length = len(piece) if in_place else random.choice([0, 0, 1, 1, 2, 8, 60])
    return content[:start] + piece + (b"" if random.random() < 0.02 else content[start + length :])


def decide(rule, role, path):
    index, chain = path.with_name("CODAindex.txt"), path.with_name("CODAchain1.txt")
    columns = {"tox": "p"} if path.name in ("pymc_long.csv", "pymc.nc") else None
    try:
        if role == "listing":
            gather(LISTING_NEEDS, data=path, where={"arm": "X"})
        elif role == "scenarios":
            read_scenarios(path, LISTING_NEEDS.doses)
        else:
            sheet = "merged" if path.stem == "marked" else None
            rule.run(
                **{role: [index, chain] if path in (index, chain) else path}, columns=columns, sheet=sheet
            )
    except doserule.DoseRuleError as error:
        return "refusal" if all(p.place or "--column" in p.message for p in error.problems) else "no-place"
    except BaseException:
        traceback.print_exc(-2)
        return "traceback"
    return "result"


def batch(rule, role, files, folder, number):
    """In a child. It logs each outcome, and stops at a fault with the damaged file still in place."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    @seed(number)
    @settings(max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(sorted(files)), EDITS)
    def attempt(name, edits):
        content = files[name]
        for random, piece in edits:
            with suppress(Exception):  # An earlier edit may have broken the packing.
                content = damaged(content, random, piece, not name.endswith((".csv", ".txt")))
        (folder / name).write_bytes(content)
        signal.alarm(SECONDS_AN_INPUT)
        found = decide(rule, role, folder / name)
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 > MEMORY_ALLOWED:
            found = "memory"
        print(found, file=log, flush=True)
        if found not in ("result", "refusal"):
            os._exit(1)
        (folder / name).write_bytes(files[name])

    with open(folder / "log", "w") as log:
        attempt()
    os._exit(0)


def fuzz(role, files, seconds, kept):
    rule, counts = doserule.parse(DATA_RULE if role == "data" else RULE), Counter()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        folder = Path(tempfile.mkdtemp(dir=kept))
        for name, content in files.items():
            (folder / name).write_bytes(content)
        assert all(decide(rule, role, folder / name) == "result" for name in files)
        if not (child := os.fork()):
            batch(rule, role, files, folder, counts.total())
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        counts.update((folder / "log").read_text().split())
        if code < 0:
            counts["hang" if code == -signal.SIGALRM else "crash"] += 1
        if code:
            print(f"fault (status {code}) on a file in {folder}", flush=True)
        else:
            shutil.rmtree(folder)
    return counts


if __name__ == "__main__":
    readers, kept, faults = samples(), Path(tempfile.mkdtemp(prefix="fuzz-")), 0
    for reader in sys.argv[2:] or readers:
        counts = fuzz(*readers[reader], float(sys.argv[1]), kept)
        faults += counts.total() - counts["result"] - counts["refusal"]
        print(reader, dict(counts), flush=True)
    sys.exit(bool(faults))
