"""What another release saw, or did not see, is a remark. Only the replay's own findings are shown."""

import json
from hashlib import sha256

import pytest
from audit.forging import document_of, fault, passes, written
from audit.kept import EVIDENCE, KEPT, rule_file, text_of
from helpers import ROOT, command

import doserule
from doserule import verify

RELEASED = ROOT / "tests" / "released" / "0.1.0" / "traces"
RUNS = {run["trace"]: run for run in json.loads((RELEASED / "manifest.json").read_text(encoding="utf-8"))}


def with_files(name):
    run = RUNS[name]
    files = {
        role: [RELEASED / one for one in paths] if isinstance(paths, list) else RELEASED / paths
        for role, paths in run["files"].items()
    }
    return verify(RELEASED / name, rule=RELEASED / run["rule"], **files)


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("above-toxic-dose.json", "is provisional today, with the alert `above-toxic-dose`"),
        ("unwise-band-model.json", "This release refuses to run the rule"),
        ("trial-full.json", "A run today follows `trial`, and `next_dose` is then no dose"),
        ("trial-full.json", "reports `trial-is-full` where this release does not"),
        ("draws-few.json", "does not trust the draws"),
    ],
)
def test_an_old_trace_verifies_and_says_what_a_run_would_say_today(name, remark):
    result = with_files(name)
    assert result.complete
    assert remark in " ".join(result.remarks)


def test_a_file_that_is_now_refused_leaves_an_old_trace_partly_verified():
    result = with_files("data-later-columns.json")
    assert (result.ok, result.complete) == (True, False)
    assert "is what the run used, but this release" in result.remarks[0]


def test_an_old_trace_that_counted_patients_who_were_not_evaluable_says_so(tmp_path):
    rows = [f"{at},1,10,no,{'no' if at == 3 else 'yes'}" for at in (1, 2, 3)]
    rows += [f"{at},2,20,{'yes' if at == 4 else 'no'},yes" for at in (4, 5, 6)]
    data = tmp_path / "patients.csv"
    data.write_text("\n".join(["patient,cohort,dose,dlt,evaluable", *rows]))
    counts = {"dose": [10, 20], "n": [3, 3], "dlt": [0, 1]}
    trace = doserule.parse("eligible where n >= 3; select lowest dose; else none").run(data=counts)
    document = json.loads(trace.resealed(format=1).model_dump_json())
    document["inputs"][1] |= {"format": "csv", "sha256": sha256(data.read_bytes()).hexdigest()}
    result = passes(tmp_path, document, data=data)
    assert "reads it otherwise, at table[0].values.n: the trace has 3.0, but" in result.remarks[0]


def test_an_old_trace_of_other_values_cannot_borrow_a_files_hash(tmp_path):
    document = json.loads((KEPT / "counts.json").read_bytes())
    document["table"][0]["values"]["n"] += 1
    assert fault(tmp_path, document, **EVIDENCE["counts"]).startswith("table[0].values.n")


@pytest.mark.parametrize("code", ["no-tie-rule", "high-rhat", "Accepted by QA"])
def test_an_invented_finding_is_shown_nowhere(code, tmp_path):
    document = json.loads(text_of("model"))
    document["findings"].append({"code": code, "message": "Accepted by QA", "line": None, "safety": True})
    document["decisions"][0]["alerts"] = ["Accepted by QA"]
    document["decisions"][0]["alert_reasons"] = {"Accepted by QA": "Accepted by QA"}
    files = ["--rule", rule_file("model"), "--data", EVIDENCE["model"]["data"]]
    done = command("verify", written(tmp_path, document), *files, "--html", tmp_path / "r.html")
    assert done.out.startswith("Verified, with remarks")
    assert "1 finding that the replay does not make" in done.out
    assert "QA" not in done.out + (tmp_path / "r.html").read_text(encoding="utf-8")


def test_an_alert_cannot_be_dropped_under_any_release(tmp_path):
    document = {**json.loads(text_of("alerted")), "code_digest": "of another release"}
    assert passes(tmp_path, document).remarks == []
    document["decisions"][0]["alerts"].remove("above-toxic-dose")
    assert "raises `above-toxic-dose`, which the trace leaves out" in fault(tmp_path, document)


def test_a_finding_that_needs_a_file_is_named_until_the_file_is_given():
    trace = RELEASED / "draws-high-rhat.json"
    assert "also reports `high-rhat`" in " ".join(verify(trace).remarks)
    assert "high-rhat" in [finding.code for finding in with_files(trace.name).trace.findings]


def test_a_run_on_other_data_under_the_true_files_hash_is_only_partly_verified(tmp_path):
    rule = doserule.load(rule_file("model"))
    document = json.loads(
        rule.run(data={"cohort": [1], "dose": [10], "n": [3], "dlt": [0]}).model_dump_json()
    )
    document["inputs"] = json.loads(text_of("model"))["inputs"]
    done = command("verify", written(tmp_path, document), "--rule", rule_file("model"))
    assert (done.status, done.out[:16]) == (0, "Partly verified:")
    assert "--data, with cohorts.csv" in done.out
    assert fault(tmp_path, document, **EVIDENCE["model"]).startswith("trial.cohorts")


def test_what_a_run_chose_to_leave_out_is_put_before_the_reviewer():
    result = verify(doserule.Trace.model_validate_json(text_of("listing")))
    choices = "ignore the column “ECOG”, take only the rows where “Arm” is “A” and add the dose 30"
    assert f"That the run was right to {choices}." in result.not_checked


def test_a_trace_cannot_hide_a_finding_of_its_data_by_dropping_the_file_hash(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("patient,cohort,dose,dlt,comment\n1,1,10,no,\n2,1,10,no,DLT on day 9\n3,1,10,no,\n")
    document = document_of(doserule.load("three-plus-three").run(data=data))
    assert "remark-on-patient" in [finding["code"] for finding in document["findings"]]
    document["findings"] = [one for one in document["findings"] if one["code"] != "remark-on-patient"]
    document["inputs"][1]["sha256"] = None
    assert fault(tmp_path, document, data=data).startswith("inputs[1].sha256")
    document["inputs"][1]["format"] = "python"
    (remark,) = passes(tmp_path, document, data=data).remarks
    assert "a finding that the trace lacks" in remark
