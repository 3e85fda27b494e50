"""Whatever a run writes must verify, alone and with its files, and with no remark."""

import json
import tomllib
from pathlib import Path

import pytest
from audit.kept import EVIDENCE, fresh, rule_file
from helpers import ROOT, command
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule import verify

FOLDER = ROOT / "tests" / "cases"
CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}")
    for path in sorted(FOLDER.glob("*.toml"))
    for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]
    if case.get("command", "run") == "run" and not {"refused", "or_refused"} & case.keys()
]
ROLES = ("--summary", "--draws", "--data")


@pytest.mark.parametrize("case", CASES)
def test_a_worked_case_verifies(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("case.rule").write_bytes(case["rule"].encode())
    arguments = [argument.replace("{here}", str(FOLDER)) for argument in case.get("args", [])]
    for role in {"summary", "draws", "data"} & case.keys():
        Path(f"{role}.csv").write_bytes(case[role].encode())
        arguments += [f"--{role}", f"{role}.csv"]
    assert command("run", "case.rule", "--trace", "trace.json", *arguments).status != 2
    assert verify("trace.json").difference is None

    files, option = [], ""
    for argument in arguments:
        option = argument if argument.startswith("--") else option
        if option in ROLES:
            files.append(argument)
    result = json.loads(command("verify", "trace.json", "--rule", "case.rule", "--json", *files).out)
    assert (result["difference"], result["remarks"], result["complete"]) == (None, [], True)


@pytest.mark.parametrize("name", EVIDENCE)
def test_a_trace_is_complete_only_with_the_rule_and_all_the_evidence(name):
    trace, rule, evidence = fresh(name), rule_file(name), EVIDENCE[name]
    assert verify(trace, rule=rule, **evidence).complete
    partial = [verify(trace, **evidence)]
    for role in evidence:
        partial.append(verify(trace, rule=rule, **{r: one for r, one in evidence.items() if r != role}))
    assert [(one.ok, one.complete, len(one.to_supply)) for one in partial] == [(True, False, 1)] * len(
        partial
    )


PATIENT = st.tuples(
    st.sampled_from(["no", "no", "no", "yes", "pending", "not evaluable"]), st.sampled_from(["no", "yes"])
)
COHORT = st.tuples(
    st.sampled_from([10, 20, 30, 40]), st.lists(PATIENT, min_size=1, max_size=3), st.booleans()
)


@settings(max_examples=60)
@given(st.lists(COHORT, min_size=1, max_size=4), st.sampled_from(["", "eligible where sum(pending) < 2;"]))
def test_any_course_of_a_trial_verifies(cohorts, clause):
    rows = [
        (
            number,
            dose,
            dlt.replace("not evaluable", ""),
            dlt != "not evaluable",
            g2,
            is_backfill and number > 1,
        )
        for number, (dose, patients, is_backfill) in enumerate(cohorts, 1)
        for dlt, g2 in patients
    ]
    data = dict(
        zip(["cohort", "dose", "dlt", "evaluable", "g2", "backfill"], zip(*rows, strict=True), strict=True)
    )
    data["patient"] = list(range(len(rows)))
    rule = doserule.parse(rule_file("listing").read_text().replace("  select", f"{clause} select"))
    trace = rule.run(data=data, add_doses=[30])
    for result in (verify(trace), verify(trace, data=data)):
        assert result.difference is None
        assert result.trace.decisions == trace.decisions
