"""`verify` on a trial's records."""

import json
import re
import shutil
import subprocess

import pytest
from audit.forging import changes, document_of
from audit.meetings import COMMITTEE, DATA, RULE, cohorts, records, saved
from helpers import ROOT, command
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.records.seal import digest_of

RECORDS = records()


def fault(named, **given):
    result = doserule.verify(list(named.values()), **given)
    assert not result.ok
    assert result.meetings == []
    return result.difference.message


def without(*names):
    return {name: record for name, record in RECORDS.items() if name not in names}


@settings(max_examples=5)
@given(st.permutations(list(RECORDS.values())))
def test_the_log_gives_what_the_rule_gave_what_was_adopted_and_what_was_then_given(shuffled):
    log = doserule.verify(shuffled).tables()["meetings"]
    assert log["dose"] == ["20", "40", "40"]
    assert log["adopted"] == ["20", "20", "40"]
    assert log["marks"] == [None, "differs", None]
    assert log["given"] == ["20", "20", None]


def test_it_is_complete_only_with_the_rule_and_every_meetings_data():
    def verified(**given):
        result = doserule.verify(list(RECORDS.values()), **given)
        assert (result.ok, result.remarks) == (True, [])
        return result

    assert verified(rule=RULE, data=DATA[::-1]).complete
    assert not verified(data=DATA).complete
    partly = verified(rule=RULE, data=DATA[1:])
    assert (partly.complete, partly.to_supply) == (False, ["--data, with data-1.csv"])


def test_a_file_or_a_rule_that_no_meeting_used_is_a_fault(tmp_path):
    (tmp_path / "other.csv").write_bytes(DATA[0].read_bytes() + b"\n")
    assert "other.csv is not the data file of any" in fault(RECORDS, data=[*DATA, tmp_path / "other.csv"])
    assert "is not the rule in" in fault(RECORDS, rule="full-protocol")


def test_an_amended_rule_passes_when_each_version_is_given():
    amended = doserule.parse(RULE.read_text().replace("<= 0.25", "<= 0.3"))
    chain = {**RECORDS, "trace-4.json": amended.run(data=DATA[2], previous=RECORDS["adopted-3.json"])}
    assert "is not the rule in" in fault(chain, rule=RULE)
    assert doserule.verify(list(chain.values()), rule=[amended, RULE], data=DATA).complete


@pytest.mark.parametrize("name", list(RECORDS)[:-1])
def test_a_missing_link_fails(name):
    assert "is not among the records" in fault(without(name))


def test_a_link_that_is_replaced_by_an_honest_record_fails():
    other = doserule.adopt(RECORDS["trace-2.json"], dose=40, by=COMMITTEE)
    assert "is not among the records" in fault({**RECORDS, "adopted-2.json": other})
    assert "only one can hold" in fault({**RECORDS, "other.json": other})


def test_a_fork_or_an_unlinked_trace_fails():
    rule = doserule.load(RULE)
    fork = rule.run(data=DATA[2], previous=RECORDS["adopted-1.json"])
    assert "not one chain" in fault({**RECORDS, "fork.json": fork})
    assert "not one chain" in fault({**RECORDS, "loose.json": rule.run(data=DATA[2])})


def test_an_adopted_decision_alone_needs_its_trace():
    assert "is not among the records" in doserule.verify(RECORDS["adopted-1.json"]).difference.message


def test_a_record_given_twice_counts_once():
    assert len(doserule.verify([*RECORDS.values(), *RECORDS.values()]).meetings) == 3


def test_a_dose_above_the_adopted_one_is_marked_though_the_run_followed_the_trace(tmp_path):
    rule = doserule.load(RULE)
    first = rule.run(data=cohorts((10, 3, 0)))
    named = {"a.json": first, "b.json": doserule.adopt(first, dose=10, by="SRC", reason="rash")}
    named["c.json"] = rule.run(data=cohorts((10, 3, 0), (20, 3, 0)), previous=first)
    out = " ".join(command("verify", *saved(tmp_path, named)).out.split())
    assert "Then given: 20 mg (ABOVE what was adopted)" in out
    assert "That b.json is the original: no later record holds its digest" in out


def accepted_edits(folder, name, reseal, step=1, others=None):
    """The fields of one record that can be changed, the rest of the chain being as it was."""
    document, path = document_of(RECORDS[name]), folder / name
    others, accepted = others or list(without(name).values()), []
    for count, field in enumerate(changes(document)):
        if count % step or (reseal and field == "digest"):
            continue
        path.write_text(json.dumps({**document, "digest": digest_of(document)} if reseal else document))
        try:
            if doserule.verify([path, *others]).ok:
                accepted.append(field)
        except doserule.DoseRuleError:
            assert field == "format"
    return accepted


@pytest.mark.parametrize("name", RECORDS)
def test_every_edit_to_any_record_is_caught(name, tmp_path):
    assert accepted_edits(tmp_path, name, reseal=False) == []


@pytest.mark.parametrize("name", list(RECORDS)[:-1])
def test_resealing_an_edit_breaks_the_next_link(name, tmp_path):
    assert accepted_edits(tmp_path, name, reseal=True, step=20) == []


def test_in_the_last_record_only_a_signature_can_guard_who_and_when(tmp_path):
    accepted = accepted_edits(tmp_path, "adopted-1.json", reseal=True, others=[RECORDS["trace-1.json"]])
    assert [field for field in accepted if not re.fullmatch(r"created|versions.*|adopted\.by", field)] == []
    log = doserule.verify(list(RECORDS.values()))
    assert any(RECORDS["adopted-3.json"].digest in line for line in log.not_checked)


def test_a_higher_dose_cannot_lose_its_marks_or_its_reason():
    trace = RECORDS["trace-1.json"]
    adoption = doserule.adopt(trace, dose=40, by="SRC", reason="PK")
    for change, where in (({"marks": ["differs"]}, "adopted.marks"), ({"reason": None}, "adopted.reason")):
        forged = adoption.resealed(adopted=adoption.adopted.model_copy(update=change))
        assert doserule.verify([trace, forged]).difference.where.endswith(where)


def test_a_trace_cannot_misreport_the_last_meeting():
    trace = RECORDS["trace-3.json"]
    adopted = trace.previous.adopted.model_copy(update={"dose": "40", "marks": []})
    forged = trace.resealed(previous=trace.previous.model_copy(update={"adopted": adopted}))
    assert "What the trace says of the last meeting" in " ".join(doserule.verify(forged).not_checked)
    assert "but <adopted decision> gives" in fault({**without("adopted-3.json"), "trace-3.json": forged})


def test_the_command_prints_the_trial_and_writes_its_log(tmp_path):
    paths = saved(tmp_path, RECORDS)
    data = [part for path in DATA for part in ("--data", path)]
    done = command("verify", *sorted(paths), "--rule", RULE, *data, "--html", tmp_path / "log.html")
    assert (done.status, done.out[:9]) == (0, "Verified:")
    page = (tmp_path / "log.html").read_text(encoding="utf-8")
    for text in (done.out, page):
        assert text.index("Meeting 1") < text.index("Meeting 2") < text.index("grade 2 rash")
    assert all(record.digest in page for record in RECORDS.values())

    paths[2].write_text(paths[2].read_text().replace('"pending": 1', '"pending": 0'))
    done = command("verify", *paths, "--html", tmp_path / "log.html")
    assert (done.status, "at trace-2.json: digest" in done.out) == (1, True)
    assert "Meeting 1" not in (tmp_path / "log.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
def test_the_manuals_commands_sign_a_record_and_catch_a_resealed_edit(tmp_path):
    page = (ROOT / "docs" / "reviewing.md").read_text(encoding="utf-8")
    sign, check = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)

    def status(script):
        return subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, capture_output=True, check=False
        ).returncode

    adoption = RECORDS["adopted-3.json"]
    saved(tmp_path, {"adopted-3.json": adoption})
    assert status("ssh-keygen -q -t ed25519 -N '' -f chair_key") == 0
    assert (status(sign), status(check)) == (0, 0)
    saved(tmp_path, {"adopted-3.json": adoption.resealed(created="2020-01-01T00:00:00Z")})
    assert status(check) != 0
