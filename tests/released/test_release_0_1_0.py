"""What release 0.1.0 compiled, wrote and documented must keep working."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import doserule

RELEASE = Path(__file__).parent / "0.1.0"
TRACES = RELEASE / "traces"
MANUAL = RELEASE / "manual"


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def each(argument, entries, key):
    return pytest.mark.parametrize(argument, entries, ids=[entry[key] for entry in entries])


RULES = read(RELEASE / "rules.json")
RUNS = read(TRACES / "manifest.json")


@pytest.fixture(autouse=True)
def beside_the_traces(monkeypatch):
    monkeypatch.chdir(TRACES)


@each("rule", [rule for rule in RULES if not rule.get("unwise")], "name")
def test_a_rule_keeps_its_digest(rule):
    assert doserule.parse(rule["text"]).digest == rule["digest"]


@each("rule", [rule for rule in RULES if rule.get("unwise")], "name")
def test_an_unwise_rule_keeps_its_digest_in_a_trace(rule):
    assert doserule.load_trace(rule["trace"]).rule.meaning == rule["digest"]
    result = doserule.verify(rule["trace"])
    assert result.ok, result.difference


@each("run", RUNS, "trace")
def test_a_trace_verifies_alone_and_is_reported(run):
    result = doserule.verify(run["trace"])
    assert result.ok, result.difference
    digest = read(TRACES / run["trace"])["digest"]
    assert digest in doserule.report(doserule.load_trace(run["trace"]))
    assert digest in doserule.report(result.trace)


@each("run", RUNS, "trace")
def test_a_trace_verifies_with_its_rule_and_evidence(run):
    given = {}
    if not run.get("unwise"):
        given["rule"] = run["rule"]
    if not run.get("evidence_now_refused"):
        given |= run.get("files") or run["objects"]
    result = doserule.verify(run["trace"], **given)
    assert result.ok, result.difference


@each("run", RUNS, "trace")
def test_a_loaded_trace_is_written_as_it_was(run):
    trace = doserule.load_trace(run["trace"])
    assert json.loads(trace.model_dump_json()) == read(TRACES / run["trace"])
    result = doserule.verify(trace)
    assert result.ok, result.difference


@pytest.mark.parametrize("page", sorted(MANUAL.glob("*.txt")), ids=lambda page: page.stem)
def test_the_manuals_python_runs_unchanged(page, tmp_path):
    shutil.copytree(MANUAL / "examples", tmp_path / "examples")
    shutil.copy(page, tmp_path / "example.py")
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
