"""Opening a trace: honest copies, damaged ones, and files that are no trace."""

import json

import jsonschema
import pandas
import polars
import pytest
import rfc8785
from audit.forging import document_of, fault, passes, written
from audit.kept import EVIDENCE, FORMAT_1, INPUTS, KEPT, SCHEMAS, fresh, schema, text_of
from audit.meetings import records
from helpers import run

import doserule
from doserule import load_trace, verify
from doserule.records.opening import RECORD_BYTES

TEXT = (KEPT / "counts.json").read_text(encoding="utf-8")


def saved(folder, content):
    path = folder / "copy.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("name", "outcomes"),
    {
        "counts": [(["40"], "unstable")],
        "draws": [(["20"], "stable")],
        "model": [(["20"], "stable")],
        "decisions": [(["20"], "stable"), ([], "stable")],
        "undecided": [([], "unknown")],
        "labelled": [(["DL2"], "unknown")],
    }.items(),
)
def test_format_1_traces_open_and_verify(name, outcomes):
    path = KEPT / f"{name}.json"
    assert [(one.doses, one.stability) for one in load_trace(path).decisions] == outcomes
    assert verify(path).difference is None
    assert verify(path, rule=INPUTS / f"{name}.rule", **EVIDENCE[name]).difference is None


def validator(kind):
    published = json.loads(SCHEMAS[kind].read_text())
    assert published == schema(kind), "run `python tests/audit/kept.py`"
    return jsonschema.Draft202012Validator(published)


def test_the_published_schemas_are_the_models_and_fit_old_and_new_records():
    of_traces = validator(doserule.Trace)
    for name in FORMAT_1:
        of_traces.validate(json.loads((KEPT / f"{name}.json").read_bytes()))
    for name in EVIDENCE:
        of_traces.validate(json.loads(text_of(name)))
    assert not of_traces.is_valid({**json.loads(TEXT), "decisions": [{}]})
    for record in records().values():
        validator(type(record)).validate(document_of(record))


def test_a_format_has_all_its_own_keys_and_none_of_anothers(tmp_path):
    old, new = json.loads(TEXT), json.loads(text_of("counts"))
    old["decisions"][0]["alerts"] = []
    assert fault(tmp_path, old).startswith("decisions[0].alerts: the record does not fit")
    del new["decisions"][0]["alerts"]
    assert fault(tmp_path, new).startswith("decisions[0].alerts: the record does not fit")


@pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame])
def test_every_record_gives_tidy_tables(frame):
    chain = list(records().values())
    results = [*map(fresh, ("listing", "draws", "labelled")), *chain[-2:], verify(chain), verify(chain[0])]
    for result in results:
        for name, columns in result.tables().items():
            assert list(frame(columns).columns) == list(columns), name
    tables = results[0].tables()
    assert tables["table"]["dose"] == ["10", "20", "30", "40", "60"]
    assert (tables["cohorts"]["pending"], tables["cohorts"]["g2"]) == ([0, 0, 0, 1], [1, 0, 0, 1])
    assert results[1].tables()["decisions"]["dose"] == ["20"]


@pytest.mark.parametrize(
    "copy",
    [
        json.dumps(json.loads(TEXT), indent=7, sort_keys=True),
        rfc8785.dumps(json.loads(TEXT)),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace('"format": 1,', '"format": 1.0,'),
    ],
    ids=["reordered", "canonical", "windows", "utf-16", "respelt"],
)
def test_a_copy_with_the_same_content_passes(copy, tmp_path):
    assert verify(saved(tmp_path, copy)).ok


def test_a_large_number_passes_when_a_copy_spells_it_in_full(tmp_path):
    trace = run("select highest cells; else none", cells=[1e19, 1e20, 2.0**53, 5])
    assert verify(saved(tmp_path, rfc8785.dumps(document_of(trace)))).ok


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        ('"g", "unit": "mg"', 'the key "unit" stands twice'),
        ("NaN", "no run writes"),
        ("-1e999", "no run writes"),
        ("9" * 10_000, "no run writes"),
        ("9" * 30, "does not match the digest"),
        ('"\\ud800"', "no run writes"),
        ("[" * 300 + "]" * 300, "does not match the digest"),
    ],
    ids=range(7),
)
def test_a_damaged_trace_is_a_fault(unit, message, tmp_path):
    path = saved(tmp_path, TEXT.replace('"unit": "mg"', f'"unit": {unit}'))
    assert message in verify(path).difference.message
    with pytest.raises(doserule.DoseRuleError, match=message):
        load_trace(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a whole JSON document"),
        (TEXT[:2000], "not a whole JSON document"),
        ("[1]", "not a trace"),
        ('{"rules": [], "findings": []}', "not a trace"),
        ("[" * 1_000_000, "nested too deeply"),
        ('{"format": 3, "digest": ""}', "has format 3"),
    ],
    ids=range(6),
)
def test_what_is_no_trace_of_this_format_is_refused(content, message, tmp_path):
    with pytest.raises(doserule.DoseRuleError, match=message):
        verify(saved(tmp_path, content))


def test_an_oversize_file_is_refused_unread(tmp_path):
    with open(tmp_path / "large.json", "wb") as file:
        file.truncate(RECORD_BYTES + 1)
    with pytest.raises(doserule.DoseRuleError, match="larger than the limit"):
        verify(tmp_path / "large.json")


@pytest.mark.parametrize("change", [{"approved": True}, {"format": True}, {"format": "1"}, {"table": None}])
def test_a_resealed_trace_must_fit_the_schema(change, tmp_path):
    assert "does not fit its schema" in fault(tmp_path, {**json.loads(TEXT), **change})


def test_a_trace_in_memory_is_checked_like_a_file():
    trace = fresh("counts")
    assert verify(trace)
    assert not verify(trace.model_copy(update={"unit": "g"}))


def test_a_rule_that_no_longer_compiles_is_a_fault(tmp_path):
    document = json.loads(TEXT)
    document["rule"]["text"] += "select select"
    assert "does not compile" in fault(tmp_path, document)


def test_a_missing_plug_in_is_named_with_its_distribution(tmp_path):
    document = json.loads(TEXT)
    document["plugins"] = [{"kind": "selector", "name": "absent", "distribution": "acme", "version": "2.1"}]
    assert fault(tmp_path, document).startswith("plugins")
    document["rule"]["text"] = "select by absent(target); else none"
    with pytest.raises(doserule.DoseRuleError, match=r"selector `absent`, from acme 2\.1"):
        verify(written(tmp_path, document))


def test_a_built_in_does_not_stand_in_for_a_missing_plug_in_of_its_name(tmp_path):
    document = document_of(run("select highest sqrt(target); else none"))
    document["plugins"] = [{"kind": "function", "name": "sqrt", "distribution": "acme", "version": "2.1"}]
    with pytest.raises(doserule.DoseRuleError, match="function `sqrt`, from acme"):
        verify(written(tmp_path, document))


def test_a_later_releases_versions_wording_and_findings_pass_and_its_wording_is_not_shown(tmp_path):
    trace = fresh("undecided")
    document = document_of(trace)
    document["versions"] = {"doserule": "9.0", "numpy": "4.0"}
    document["rule"]["reading"] = ["Give 5 mg."]
    document["decisions"][0]["cause"] = "give 5 mg"
    document["findings"][0]["message"] = "give 5 mg"
    document["findings"].append(
        {"code": "from-a-later-check", "message": "give 5 mg", "line": 1, "safety": True}
    )
    result = passes(tmp_path, document, **EVIDENCE["undecided"])
    assert "ive 5 mg" not in result.trace.model_dump_json()
    assert result.trace.rule.reading == trace.rule.reading
    assert result.remarks == ["The trace has 1 finding that the replay does not make. None is shown."]
