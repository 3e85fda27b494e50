"""`doserule verify`: its exit codes, and what it shows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import docx
from audit.forging import written
from audit.kept import INPUTS, KEPT, text_of
from helpers import ROOT, command

import doserule

COUNTS = KEPT / "counts.json"


def test_a_sound_trace_exits_0_and_says_what_was_and_was_not_checked():
    done = command("verify", COUNTS, "--rule", INPUTS / "counts.rule", "--summary", INPUTS / "counts.csv")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("Verified")
    checked, not_checked = " ".join(done.out.split()).split("Not checked")
    assert "Provisional: 40 mg" in checked
    assert "means the same as counts.rule" in checked
    assert "A digest is not a signature" in not_checked
    assert max(map(len, done.out.splitlines())) <= 80


def test_a_fault_exits_1_and_what_cannot_be_checked_exits_2():
    done = command("verify", COUNTS, "--rule", "highest-qualifying", "--json")
    result = json.loads(done.out)
    assert (done.status, result["ok"], result["difference"]["where"]) == (1, False, "rule.text")
    assert command("verify", COUNTS, "--summary", INPUTS / "labelled.csv").status == 1
    assert command("verify", INPUTS / "counts.csv").status == 2
    assert command("verify", COUNTS, "--summary", INPUTS / "absent.csv").status == 2
    assert command("verify", COUNTS, "--column", "a=b").status == 2
    assert command("verify", COUNTS, "--html", COUNTS).status == 2


def test_the_report_has_the_replays_wording_and_the_verdict(tmp_path):
    document = json.loads(COUNTS.read_bytes())
    document["rule"]["reading"] = ["Any dose will do."]
    document["findings"][0]["message"] = "Any dose will do."
    assert command("verify", written(tmp_path, document), "--html", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Partly verified" in page
    assert "40 mg is recommended" in page
    assert "Any dose will do" not in page


def test_a_failed_trace_recommends_nothing_and_its_text_stays_text(tmp_path):
    document = json.loads(COUNTS.read_bytes())
    document["decisions"][0]["name"] = "<script>\x1b[2J\x9b"
    done = command("verify", written(tmp_path, document), "--html", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert done.status == 1
    assert "&lt;script&gt;" in page
    for text in (done.out, page):
        assert "FAILED" in text
        assert "recommended" not in text
        assert not {"\x1b", "\x9b"} & set(text)


def test_a_result_is_saved_with_its_tables_and_written_for_word(tmp_path):
    done = command("verify", COUNTS, "--json", "--save", tmp_path / "v.json", "--docx", tmp_path / "v.docx")
    saved = json.loads((tmp_path / "v.json").read_bytes())
    assert saved["result"] == json.loads(done.out)
    assert (saved["result"]["ok"], saved["result"]["complete"]) == (True, False)
    assert saved["tables"]["statements"]["kind"][:2] == ["to_supply", "to_supply"]
    assert "Partly verified" in "".join(docx.Document(tmp_path / "v.docx").element.itertext())


def test_one_trace_takes_one_rule_and_one_summary():
    for option, value in (("--rule", INPUTS / "counts.rule"), ("--summary", INPUTS / "counts.csv")):
        assert command("verify", option, value, COUNTS).status == 0
        assert command("verify", COUNTS, option, value, option, value).status == 2


def test_the_right_file_that_cannot_be_read_here_is_no_fault_of_the_trace(tmp_path):
    trace = written(tmp_path, json.loads(text_of("model")))
    (tmp_path / "cohorts.xlsx").write_bytes((INPUTS / "cohorts.csv").read_bytes())
    assert command("verify", trace, "--data", tmp_path / "cohorts.xlsx").status == 2


def test_the_code_digest_follows_the_source_and_not_its_folder_or_line_ends(tmp_path):
    def digest_of_copy():
        code = "from doserule.core.installation import code_digest; print(code_digest())"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()

    shutil.copytree(Path(doserule.__file__).parent, tmp_path / "doserule")
    shutil.copytree(ROOT / "grammar", tmp_path / "doserule" / "grammar", dirs_exist_ok=True)
    source = tmp_path / "doserule" / "engine" / "selection.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    stated = json.loads(text_of("model"))["code_digest"]
    assert digest_of_copy() == stated
    source.write_bytes(source.read_bytes() + b"#")
    assert digest_of_copy() != stated
