import json
import math
import tomllib
from pathlib import Path

import pytest
from helpers import command

HERE = Path(__file__).parent
CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}")
    for pattern, parse in (("*.toml", tomllib.loads), ("*.json", json.loads))
    for path in sorted(HERE.glob(pattern))
    for case in parse(path.read_text(encoding="utf-8"))["case"]
]


def outcome(decision):
    if decision["outcome"] == "dose":
        return decision["doses"]
    return f"none: {decision['label']}" if decision["label"] else decision["outcome"]


def assert_honest_errors(table, values, tolerance):
    """`tolerance` is the error of the reference itself."""
    for name, wanted in values.items():
        for row, value in zip(table, wanted, strict=True):
            error = row["mcse"].get(name) or 0
            assert error <= 0.003 and row["values"][name] == pytest.approx(value, abs=4 * error + tolerance)


@pytest.mark.parametrize("case", CASES)
def test_a_worked_case_holds(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("case.rule").write_bytes(case["rule"].encode())
    arguments = [argument.replace("{here}", str(HERE)) for argument in case.get("args", [])]
    for role in {"summary", "draws", "data", "scenarios"} & case.keys():
        Path(f"{role}.csv").write_bytes(case[role].encode())
        arguments += [f"--{role}", f"{role}.csv"]
    status, out, err = command(case.get("command", "run"), "case.rule", "--json", *arguments)
    if "refused" in case or ("or_refused" in case and status == 2):
        assert status == 2
        words = case.get("refused", case.get("or_refused"))
        assert json.loads(out)["problems"]
        assert [word for word in words if word.lower() not in err.lower()] == []
        return

    expected = case.get("expect", {})
    usual = 4 if any(case.get("alerts", {}).values()) else 0
    assert status in case.get("exit", [3 if "undecided" in expected.values() else usual]), err
    result, tolerance = json.loads(out), case.get("tolerance", 1e-9)
    decisions = {decision["name"]: decision for decision in result.get("decisions", [])}
    assert {name: outcome(decisions[name]) for name in expected} == expected
    for name, stability in case.get("stability", {}).items():
        assert decisions[name]["stability"] == stability
    for name, alerts in case.get("alerts", {}).items():
        assert set(alerts) <= set(decisions[name]["alerts"]) and bool(alerts) == bool(
            decisions[name]["alerts"]
        )
    for key in ("interim", "stopped"):
        assert {name: decisions[name][key] for name in case.get(key, {})} == case.get(key, {})
    if "doses" in case:
        assert [row["dose"] for row in result["table"]] == case["doses"]
    if case.get("sampled"):
        assert_honest_errors(result["table"], case["values"], tolerance)
        return
    for field, limit in (("values", {"abs": tolerance}), ("mcse", {"rel": 0.02}), ("ess", {"rel": 0.02})):
        for name, wanted in case.get(field, {}).items():
            for row, value in zip(result["table"], wanted, strict=True):
                assert math.isnan(value) or row[field][name] == pytest.approx(value, **limit)
    codes = {finding["code"] for finding in result.get("findings", [])}
    assert set(case.get("findings", [])) <= codes and not set(case.get("no_findings", [])) & codes
    for index, wanted in enumerate(case.get("characteristics", [])):
        for field, value in wanted.items():
            patients = 30 if field in ("patients", "dlts") else 1
            assert result["scenarios"][index][field] == pytest.approx(value, abs=tolerance * patients)
