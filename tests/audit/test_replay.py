"""Honest traces pass, and forgeries that change several fields to agree do not."""

import numpy as np
import pytest
from audit.forging import document_of, fault, passes
from audit.kept import EVIDENCE, INPUTS, fresh
from helpers import MAX_TARGET, TABLE, run
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule import verify
from doserule.core.errors import Finding
from doserule.inference import direct
from doserule.rule import error_tables
from doserule.rule import rule as rule_module

DATA = {"dose": [10, 20], "n": [3, 3], "dlt": [0, 1]}
COUNTED = (
    "doses 10, 20; define overdose = P(tox >= 0.33); admissible where overdose <= 0.25;"
    "select highest dose; else none"
)
# Under beta(1, 1), one patient with no DLT gives P(tox >= 0.5) = 1/4.
AT_THE_CUTOFF = (
    "model beta(a = 1, b = 1); define overdose = P(tox >= 0.5); admissible where overdose <= 0.25;"
    "select highest dose; else none"
)


def called_stable(document):
    decision = document["decisions"][0]
    assert decision["stability"] == "unstable"
    decision["stability"] = "stable"
    decision["stability_check"] |= dict.fromkeys(["responsible", "times_more_draws", "draws_needed"])
    decision["stability_check"] |= {"alternatives": [], "responsible_doses": [], "distrusted": []}
    return document


def draws_with(overdoses, seed=0):
    """1,000 draws, of which so many are overdoses at each dose."""
    ranks = np.random.default_rng(seed).permutation(1000)[:, None]
    return np.where(ranks < overdoses, 0.5, 0.1) - ranks / 1e5


@pytest.fixture
def other_random_numbers(monkeypatch):
    def use(seed):
        monkeypatch.setattr(error_tables, "_SEED", seed)
        error_tables._kept_normal.cache_clear()

    yield use
    error_tables._kept_normal.cache_clear()


@settings(max_examples=40)
@given(
    st.sampled_from(
        [
            MAX_TARGET,
            "eligible where n > 0 and target > max(target) / 2; select all; else none",
            "define gain = target - overdose; select highest gain; require dlt < n else none; else none",
        ]
    ),
    st.lists(st.sampled_from([0, 0.1, 0.25, 0.251, 1, None]), min_size=8, max_size=8),
    st.sampled_from([{}, {"draws": [400] * 4}, {"ess": [90, None, 4e3, 250]}]),
    st.sampled_from([TABLE["dose"], [0.001, 1.125, 2.5, 1e9], ["60 mg", "10 mg", "5 mg", "20 mg"]]),
)
def test_every_honest_summary_trace_passes(text, shares, sizes, doses):
    columns = {"dose": doses, "target": shares[:4], "overdose": shares[4:], **sizes}
    trace = run(text, **columns)
    assert verify(trace).difference is None
    assert verify(trace, summary={**TABLE, **columns}).difference is None


@pytest.mark.parametrize("seed", range(3))
def test_honest_draws_pass_with_calculations_unnamed_functions_and_a_model_beside_them(seed):
    rule = doserule.parse(
        "doses 10, 20; model beta(a = 1, b = 1); define gain = P(tox < 0.2) - P(tox >= 0.4);"
        "define spread = sd(tox); define upper = quantile(tox, 0.9);"
        "define all_of_it = P(tox < 0.3) + P(tox >= 0.3);"
        "eligible where spread < 0.2 and upper < 0.7 and all_of_it > 0.999; select highest gain; else none"
    )
    draws = np.random.default_rng(seed).beta([1, 2], [4, 3 + seed], (2, 200, 2))
    for evidence in ({"draws": draws}, {"draws": draws, "data": DATA}, {"draws": draws[:, :2]}):
        trace = rule.run(**evidence)
        assert verify(trace).difference is None
        assert verify(trace, **evidence).difference is None


def test_other_random_numbers_pass_even_where_they_change_the_verdict(other_random_numbers):
    traces = []
    for seed in range(2, 14):
        other_random_numbers(seed)
        traces += [
            run(MAX_TARGET, overdose=[0.01, 0.08, x, 0.4], target=[0, 0.1, 0.5, 0.5], draws=[1000] * 4)
            for x in (0.2195, 0.245)
        ]
    other_random_numbers(1)
    assert {trace.decisions[0].stability for trace in traces[::2]} == {"stable", "unstable"}
    results = [verify(trace) for trace in traces]
    assert [result.difference for result in results] == [None] * len(traces)
    assert any("so near the limit" in line for result in results for line in result.not_checked)


def test_another_machines_fit_passes_within_the_errors(monkeypatch):
    calculate = direct.calculate

    def coarser(*arguments, **options):
        return [direct.Estimate(v + 2e-8, e + 3e-8) for v, e in calculate(*arguments, **options)]

    with monkeypatch.context() as patch:
        patch.setattr(direct, "calculate", coarser)
        trace = fresh("model")
    assert trace.table != fresh("model").table
    assert verify(trace, **EVIDENCE["model"]).difference is None


def test_a_finding_that_this_release_adds_is_no_fault_in_an_earlier_trace(monkeypatch):
    trace = fresh("model").resealed(code_digest="of an earlier release")
    monkeypatch.setattr(rule_module, "check", lambda *_: [Finding("a-new-check", "look")])
    result = verify(trace)
    assert [finding.code for finding in result.trace.findings] == ["a-new-check"]
    assert result.remarks == ["The replay finds `a-new-check`, which the trace does not have."]


def test_another_runs_outcome_and_steps_do_not_fit_this_table(tmp_path):
    honest, other = (document_of(run(MAX_TARGET, overdose=[0.01, 0.08, x, 0.4])) for x in (0.3, 0.2))
    assert "but the replay gives" in fault(tmp_path, {**other, "table": honest["table"]})


def test_unstable_cannot_become_stable_by_dropping_reruns_or_errors(tmp_path):
    document = called_stable(document_of(fresh("counts")))
    assert "of reruns" in fault(tmp_path, document)
    for row in document["table"]:
        row["mcse"] = dict.fromkeys(row["mcse"], 0.0)
    assert fault(tmp_path, document).startswith("table[0].mcse")
    for row in document["table"]:
        row["mcse"], row["draws"] = {}, {}
    document["decisions"][0]["stability_check"]["tables"] = 0
    assert "errors_unknown" in fault(tmp_path, document)


def test_a_close_call_in_draws_cannot_become_stable_even_without_the_draws(tmp_path):
    draws = draws_with([20, 245])
    document = called_stable(document_of(doserule.parse(COUNTED).run(draws=draws)))
    assert fault(tmp_path, document).startswith("decisions[0].stability:")
    assert "of reruns" in fault(tmp_path, document, draws=draws)


def test_a_milder_close_call_in_draws_is_left_open_until_the_draws_are_given(tmp_path):
    draws = draws_with([20, 229])
    document = called_stable(document_of(doserule.parse(COUNTED).run(draws=draws)))
    assert any("correlation of the draws" in line for line in passes(tmp_path, document).not_checked)
    assert "of reruns" in fault(tmp_path, document, draws=draws)


def test_draws_that_contradict_the_model_cannot_be_passed_off_as_trusted(tmp_path):
    trace = doserule.parse(f"model beta(a = 1, b = 1); {COUNTED}").run(draws=draws_with([0, 10]), data=DATA)
    assert verify(trace).ok
    assert "distrusted" in fault(tmp_path, {**called_stable(document_of(trace)), "findings": []})


def test_chains_that_disagree_are_found_again_in_the_draws(tmp_path):
    draws = np.stack([draws_with([0, 10]), draws_with([0, 10], seed=1) + 0.1])
    trace = doserule.parse(COUNTED).run(draws=draws)
    assert verify(trace).ok
    forged = {**called_stable(document_of(trace)), "findings": []}
    assert "distrusted" in fault(tmp_path, forged, draws=draws)


@pytest.mark.parametrize("origin", ["summary", "data", "draws", "rule"])
def test_a_models_columns_cannot_escape_the_refit_under_another_origin(origin, tmp_path):
    document = document_of(fresh("model"))
    if origin in ("summary", "draws"):
        document["inputs"].insert(1, {**document["inputs"][1], "role": origin})
    for column in document["columns"]:
        column["origin"] = origin if column["origin"] == "model" else column["origin"]
    for row in document["table"]:
        row["error"] = {}
    assert fault(tmp_path, document).startswith(("table", "columns"))


@pytest.mark.parametrize("error", [0.0, -1e-9, 0.1, None])
def test_a_models_errors_must_be_plausible(error, tmp_path):
    document = document_of(fresh("model"))
    document["table"][1]["error"]["overdose"] = error
    assert fault(tmp_path, document).startswith("table[1].error.overdose")


def test_tiny_errors_cannot_settle_what_the_model_leaves_open(tmp_path, monkeypatch):
    def calculating(error):
        estimate = direct.Estimate(np.array([[0.25 - 1e-9]]), np.array([[error]]))
        monkeypatch.setattr(direct, "calculate", lambda *_, **__: [estimate])

    calculating(1e-15)
    trace = doserule.parse(AT_THE_CUTOFF).run(data={"dose": [10], "n": [1], "dlt": [0]})
    assert trace.decisions[0].stability == "stable"
    calculating(1e-8)
    assert "with the model fitted again" in fault(tmp_path, document_of(trace))


def test_a_table_that_no_run_accepts_is_a_fault_though_no_step_uses_it(tmp_path):
    trace = run("doses 10, 20, 40, 60; define spare = overdose; select highest dose; else none")
    document = document_of(trace)
    document["table"][3]["values"] |= {"overdose": 1.5, "spare": 1.5}
    assert "no run accepts" in fault(tmp_path, document)
    document = document_of(trace)
    document["table"][0]["values"]["dlt"] = 4
    assert "more DLTs than patients" in fault(tmp_path, document)
    document = document_of(trace)
    assert "nothing for 10" in fault(tmp_path, {**document, "table": document["table"][1:]})
    assert "in order" in fault(tmp_path, {**document, "table": document["table"][::-1]})
    assert fault(tmp_path, {**document, "table": []}).startswith("table")


@pytest.mark.parametrize(
    ("name", "field", "column", "figure"),
    [
        ("decisions", "ess", "overdose", 5e-324),
        ("draws", "values", "estimate", -1e308),
        ("draws", "mcse", "estimate", 1e308),
    ],
)
def test_figures_that_overflow_are_faults(name, field, column, figure, tmp_path):
    document = document_of(fresh(name))
    document["table"][0][field][column] = figure
    assert fault(tmp_path, document).startswith("table")


def test_a_dropped_finding_is_a_fault_and_under_another_release_it_is_still_shown(tmp_path):
    document = document_of(fresh("counts"))
    document["findings"] = [one for one in document["findings"] if one["code"] != "no-tie-rule"]
    document["versions"]["doserule"] = "0.0.1"
    assert "`no-tie-rule`" in fault(tmp_path, document)
    result = passes(tmp_path, {**document, "code_digest": "of an earlier release"})
    assert "`no-tie-rule`" in result.remarks[0]
    assert "no-tie-rule" in [finding.code for finding in result.trace.findings]


def test_the_protocols_rule_may_differ_in_layout_but_not_in_a_dose():
    trace, text = fresh("model"), (INPUTS / "model.rule").read_text()
    assert verify(trace, rule=doserule.parse("# Section 9\n" + text.upper().replace("\n", " "))).ok
    amended = doserule.parse(text.replace("20, 40", "20, 30, 40"), "amended.rule")
    assert verify(trace, rule=amended).difference.details == [
        "only in the trace, line 1: doses 10, 20, 40 mg",
        "only in amended.rule, line 1: doses 10, 20, 30, 40 mg",
    ]


def test_evidence_may_be_renamed_reordered_or_given_in_part(tmp_path):
    trace, evidence = fresh("draws"), EVIDENCE["draws"]
    (tmp_path / "renamed.csv").write_bytes(evidence["data"].read_bytes())
    assert verify(trace, draws=evidence["draws"][::-1], data=tmp_path / "renamed.csv").ok
    for role, missing in (("draws", "--data"), ("data", "--draws")):
        result = verify(trace, **{role: evidence[role]})
        assert result.ok
        assert missing in " ".join(result.to_supply)
        assert f"--{role}" not in " ".join(result.to_supply)


def test_other_evidence_is_a_fault_even_if_it_has_the_same_values_or_none(tmp_path):
    trace, other = fresh("draws"), tmp_path / "other.csv"
    for content in (EVIDENCE["draws"]["data"].read_bytes() + b"\n", b"not a table"):
        other.write_bytes(content)
        assert "other.csv is not the data file" in verify(trace, data=other).difference.message
    assert "used 2 files" in verify(trace, draws=EVIDENCE["draws"]["draws"][:1]).difference.message
    assert "used no summary" in verify(trace, summary=other).difference.message


def test_a_trace_of_other_values_cannot_borrow_a_files_hash(tmp_path):
    rule = doserule.load(INPUTS / "undecided.rule")
    document = document_of(rule.run(summary={"dose": [1, 2.5, 5], "overdose": [0.02, 0.25, 0.25]}))
    document["inputs"] = document_of(fresh("undecided"))["inputs"]
    assert "--summary, with undecided.csv" in passes(tmp_path, document).to_supply
    assert fault(tmp_path, document, **EVIDENCE["undecided"]).startswith("table[2].values.overdose")


def test_a_file_with_the_values_of_a_run_from_python_passes_without_its_hash():
    rule = doserule.load(INPUTS / "undecided.rule")
    trace = rule.run(summary={"dose": [1, 2.5, 5], "overdose": [0.02, 0.25, None]})
    assert "The file hash of" in " ".join(verify(trace, **EVIDENCE["undecided"]).not_checked)


def test_a_run_that_read_another_column_as_overdose_is_shown_to_have():
    evidence = {"summary": {"dose": [10, 20], "p_over": [0.1, 0.6], "p_under": [0.7, 0.1]}}
    rule = doserule.parse("admissible where overdose <= 0.25; select highest dose; else none")
    result = verify(rule.run(**evidence, columns={"overdose": "p_under"}), rule=rule, **evidence)
    assert "That the run was right to read `overdose` from the header “p_under”." in result.not_checked


def test_a_recorded_header_that_the_file_lacks_is_the_traces_fault_and_not_the_reviewers(tmp_path):
    document = {**document_of(fresh("counts")), "headers": {"overdose": "another"}}
    assert fault(tmp_path, document, **EVIDENCE["counts"]).startswith("options: the evidence does not fit")
    with pytest.raises(doserule.DoseRuleError, match="--column"):
        verify(fresh("counts"), **EVIDENCE["counts"], columns={"overdose": "another"})
