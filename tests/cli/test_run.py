import hashlib
import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from helpers import EXAMPLES, MAX_TARGET, REAL_TRIAL, command

import doserule

REAL = ("run", "max-target", "--summary", REAL_TRIAL)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text, encoding="utf-8"):
    with open(name, "w", encoding=encoding) as file:
        file.write(text)
    return name


def process(*arguments, env=None, **more):
    argv = [sys.executable, "-m", "doserule", *map(str, arguments)]
    return subprocess.run(
        argv, env={**os.environ, **(env or {})}, stderr=subprocess.PIPE, check=False, **more
    )


def test_the_real_trial_gets_20_mg_and_25_mg_fails_overdose_control():
    status, out, err = command(
        "run", EXAMPLES / "neuenschwander.rule", "--data", EXAMPLES / "neuenschwander-2008-data.csv"
    )
    assert status == 0 and out.startswith("20 mg is recommended.\nNumerically stable")
    assert "`overdose <= 0.25` fails, with 0.372 at 25 mg" in " ".join(out.split())
    assert "no patient was given 20 mg" in out and not err


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ("10,4000,0.2,0.05\n20,4000,0.4,0.15", 0),
        ("10,4000,0.2,0.5\n20,4000,0.1,0.8", 0),
        ("10,4000,0.2,0.05\n20,4000,0.4,", 3),
        ("10,4000,0.2,0.05\n20,4000,0.4,0.249", 4),
        ("10,4000,0.2,0.05\n20,4000,0.4,24", 2),
    ],
)
def test_the_exit_status_tells_the_kind_of_outcome(rows, status):
    assert (
        command(
            "run", "max-target", "--summary", write("s.csv", f"dose,draws,target,overdose\n{rows}")
        ).status
        == status
    )


def test_undecided_outranks_provisional():
    rule = write("a.rule", f"decision a {{ {MAX_TARGET} }} decision b {{ select highest 1; else none }}")
    summary = write("s.csv", "dose,draws,target,overdose\n10,4000,0.2,0.05\n20,4000,0.4,0.249")
    assert command("run", rule, "--summary", summary).status == 3


def test_the_trace_is_the_json_and_stands_alone_without_directory_names(tmp_path):
    rule = tmp_path / write("protocol.rule", MAX_TARGET)
    status, out, _ = command("run", rule, "--summary", REAL_TRIAL, "--json", "--trace", "t.json")
    trace = json.loads(out)
    assert status == 0 and (tmp_path / "t.json").read_text() == out
    assert trace["rule"]["text"].strip() == MAX_TARGET
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in (rule, REAL_TRIAL)}
    assert {given["name"]: given["sha256"] for given in trace["inputs"]} == hashes
    assert abs((datetime.now(UTC) - datetime.fromisoformat(trace["created"])).total_seconds()) < 3600
    assert trace["versions"]["doserule"] == doserule.__version__
    assert tmp_path.name not in out and str(EXAMPLES) not in out


def test_an_existing_trace_is_kept_unless_forced(tmp_path):
    write("t.json", "earlier")
    status, out, err = command(*REAL, "--trace", "t.json", "--html", "r.html")
    assert (status, out) == (2, "") and "--force" in err
    assert os.listdir() == ["t.json"] and (tmp_path / "t.json").read_text() == "earlier"
    assert command(*REAL, "--trace", "t.json", "--force").status == 0
    assert os.listdir() == ["t.json"] and json.loads((tmp_path / "t.json").read_text())["format"] == 2


@pytest.mark.parametrize(
    "outputs",
    [
        ("--html", "s.csv"),
        ("--trace", "s.csv", "--force"),
        ("--html", "x", "--trace", "x"),
        ("--trace", "no/t.json"),
    ],
)
def test_an_output_that_would_lose_a_file_is_refused_before_anything_is_written(outputs, tmp_path):
    write("s.csv", REAL_TRIAL.read_text())
    assert command("run", "max-target", "--summary", "s.csv", *outputs).status == 2
    assert os.listdir() == ["s.csv"] and (tmp_path / "s.csv").read_text() == REAL_TRIAL.read_text()


def test_a_report_never_replaces_a_trace(tmp_path):
    command(*REAL, "--trace", "t.json")
    before = (tmp_path / "t.json").read_text()
    assert command(*REAL, "--html", "t.json").status == 2
    assert (tmp_path / "t.json").read_text() == before
    assert [command(*REAL, "--html", "r.html").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("run", "max-target"), "--summary"),
        (("run", "max-targt", "--summary", REAL_TRIAL), "did you mean `max-target`"),
        (("run", "gone.rule", "--summary", REAL_TRIAL), "gone.rule: cannot read"),
        (("run", "max-target", "--summary", "gone.csv"), "gone.csv"),
        (("run", "max-target", "--draws", REAL_TRIAL), "define overdose"),
        ((*REAL, "--summary", REAL_TRIAL), "given twice"),
        ((*REAL, "--column", "overdose"), "NAME=HEADER"),
        (("rules", "nothing"), "no rule `nothing`"),
        (("frobnicate",), "invalid choice"),
    ],
)
def test_bad_usage_is_refused_with_advice(arguments, words):
    status, out, err = command(*arguments)
    assert (status, out) == (2, "") and words in err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_rule_file_reads_alike_in_each_encoding(encoding):
    rule = write(
        "a.rule",
        "# Überdosis\r\neligible where overdose > 1%\xa0and false; select all; else none “trop élevé”",
        encoding,
    )
    trace = json.loads(command("run", rule, "--summary", REAL_TRIAL, "--json").out)
    assert trace["decisions"][0]["label"] == "trop élevé"


def test_a_console_that_is_not_utf_8_gets_plain_signs_and_whole_json():
    rule = write(
        "a.rule", "doses 1, 2 µg; eligible where overdose ≤ 0.25; select highest dose; else none “无”"
    )
    arguments = ("run", rule, "--summary", write("s.csv", "dose,overdose\n1,0.1\n2,0.3"))
    done = process(*arguments, env={"PYTHONIOENCODING": "ascii"}, stdout=subprocess.PIPE)
    assert (
        done.returncode == 0 and b"1 ug is recommended" in done.stdout and b"overdose <= 0.25" in done.stdout
    )
    done = process(*arguments, "--json", env={"PYTHONIOENCODING": "cp437"}, stdout=subprocess.PIPE)
    assert json.loads(done.stdout)["unit"] == "µg"


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = process(*REAL, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_a_refusal():
    with open("/dev/full", "w") as full:
        done = process(*REAL, "--json", stdout=full)
    assert done.returncode == 2 and b"No space left" in done.stderr and b"Traceback" not in done.stderr


def test_a_write_that_fails_midway_leaves_the_earlier_trace_whole(tmp_path):
    resource = pytest.importorskip("resource")
    write("t.json", "earlier")
    done = process(
        *REAL,
        "--trace",
        "t.json",
        "--force",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert done.returncode == 2 and b"t.json: cannot write" in done.stderr
    assert os.listdir() == ["t.json"] and (tmp_path / "t.json").read_text() == "earlier"


def test_a_kill_during_a_write_leaves_the_earlier_trace_whole(tmp_path):
    write("t.json", "earlier")
    script = "import os, sys, doserule.cli; os.fsync = lambda _: os._exit(9); doserule.cli.main(sys.argv[1:])"
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, REAL), "--trace", "t.json", "--force"], check=False
    )
    assert done.returncode == 9 and (tmp_path / "t.json").read_text() == "earlier"


def test_a_printed_catalogue_rule_is_that_rule():
    names = [line.split()[0] for line in command("rules").out.splitlines() if not line.startswith(" ")]
    assert {"max-target", "highest-qualifying"} <= set(names)
    for name in names:
        assert doserule.parse(command("rules", name).out).digest == doserule.load(name).digest


def test_fmt_rewrites_files_only_if_all_of_them_compile(tmp_path):
    sound, broken = write("a.rule", MAX_TARGET), write("b.rule", "select")
    assert command("fmt", sound, "--check").status == 1
    assert command("fmt", sound, broken).status == 2
    assert (tmp_path / sound).read_text() == MAX_TARGET
    assert command("fmt", sound).status == 0
    assert command("fmt", sound, "--check") == (0, "", "")
    assert (tmp_path / sound).read_text().count("\n") >= 4


def test_check_lists_the_columns_and_run_records_its_findings():
    rule = write(
        "a.rule", "define t = P(tox < 0.3); admissible where overdose <= 0.25; select highest t; else none"
    )
    status, out, _ = command("check", rule)
    assert status == 1 and "needs overdose," in out and "needs t," in out and "a.rule:1:" in out
    trace = doserule.load(rule).run(summary={"dose": [1, 2], "overdose": [0.1, 0.2], "t": [0.5, 0.4]})
    assert [finding.code for finding in trace.findings] == ["no-tie-rule"]


def test_check_says_where_each_column_comes_from():
    out = command("check", "decider-mtd").out
    assert "needs overdose and target, from --summary\n" in out
    assert "needs dlt and n, from --data or --summary\n" in out
    assert "needs current, from --data with a `cohort` column\n" in out


def test_a_file_without_its_option_gets_a_usage_that_works():
    status, _, err = command("run", "max-target", "trial.csv")
    assert status == 2 and err.startswith("usage: doserule run RULE [--summary FILE]")
